"""What others rely on, as text under snapshots/. After adding to it: UPDATE_SNAPSHOTS=1 pytest tests/test_interfaces.py

A line that goes from a snapshot, or changes, is a broken promise.
"""

import argparse
import dataclasses
import enum
import inspect
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import copydetect
from copydetect.reports.table import COLUMNS
from copydetect.service.app import create_app
from pipelines.cli.main import build_parser

# Each has a line of its own, so that the line which an earlier release promised stays as it is.
LATER_KEYWORDS = {"scan": ("date_order",)}
LATER_CHOICES = {"date_order": ("ymd",), "parts": ("vectors", "backfill", "pages", "writers")}


def assert_as_promised(name, lines):
    path, text = Path(__file__).parent / "snapshots" / name, "\n".join(lines) + "\n"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text, "utf-8")
    assert text == path.read_text("utf-8")


def flags(parser):
    yield parser.prog
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for _, command in sorted(action.choices.items()):
                yield from flags(command)
        elif action.dest != "help":
            later = LATER_CHOICES.get(action.dest, ())
            facts = {
                "nargs": action.nargs,
                "choices": action.choices and [choice for choice in action.choices if choice not in later],
                "default": action.default,
            }
            told = [
                f"{fact}={value}" for fact, value in facts.items() if value not in (None, "", [], argparse.SUPPRESS)
            ]
            name = "/".join(action.option_strings) or f"<{action.metavar or action.dest}>"
            yield " ".join([parser.prog, name, *told, *["required"] * action.required])
            yield from (f"{parser.prog} {name} {choice}" for choice in later if choice in action.choices)


def test_the_commands_and_their_flags():
    assert_as_promised("commands.txt", flags(build_parser()))


def test_the_columns_of_the_csv():
    assert_as_promised("columns.txt", COLUMNS)


def described(name, value):
    if dataclasses.is_dataclass(value):
        yield from (
            f"{name}.{field.name}: {inspect.formatannotation(field.type)}" for field in dataclasses.fields(value)
        )
    elif isinstance(value, enum.EnumType):
        yield from (f"{name}.{member.name} = {member.value}" for member in value)
    elif inspect.isfunction(value):
        signature, later = inspect.signature(value), LATER_KEYWORDS.get(name, ())
        yield f"{name}{signature.replace(parameters=[p for p in signature.parameters.values() if p.name not in later])}"
        yield from (f"{name}(*, {signature.parameters[keyword]})" for keyword in later)
    else:
        yield f"{name}({value.__base__.__name__})"
    yield from (f"{name}.{key}" for key, member in vars(value).items() if isinstance(member, property))


def test_the_python_api():
    lines = (line for name in copydetect.__all__ for line in described(name, getattr(copydetect, name)))
    assert_as_promised("api.txt", (re.sub(r"\b[a-z][a-z_.]*\.(?=[A-Z])", "", line) for line in lines))


def test_the_openapi_schema(workspace):
    schema = create_app(workspace).openapi()
    del schema["info"]["version"]
    assert_as_promised("openapi.json", [json.dumps(schema, indent=1, sort_keys=True, ensure_ascii=False)])


def test_help_imports_nothing_heavy():
    code = "import sys; from pipelines.cli.main import build_parser; build_parser().format_help(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, check=True).stdout.split()
    assert "argparse" in loaded
    assert not {"numpy", "torch", "pydantic", "sqlalchemy", "fastapi", "PIL", "mlflow", "airflow"} & set(loaded)
