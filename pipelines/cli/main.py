"""The `copydetect` command: the detector's commands and the lifecycle's, joined."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import copydetect
from copydetect import cli
from copydetect.cli.console import hush_file_warnings, note
from copydetect.errors import CopydetectError
from copydetect.service import commands as service_commands
from pipelines.cli import commands as lifecycle_commands
from pipelines.experiments import commands as experiment_commands

INTERRUPTED = 130  # what a shell reports for Ctrl-C
_EXTRAS = {
    "lifecycle": (
        "airflow augly dvc great_expectations httpx jsonschema kornia matplotlib mlflow pandas psutil scipy sklearn"
    ),
    "distributed": "asyncpg boto3 botocore celery dvc_s3 psycopg psycopg2 redis s3fs",
    "matchers": "transformers",
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="copydetect",
        description="Finds reused photos in refund claims. Start with: copydetect scan FOLDER --report report.html",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {copydetect.__version__}")
    parser.set_defaults(workspace=None)
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for commands in (cli, service_commands, lifecycle_commands, experiment_commands):
        commands.register(subparsers)
    _add_workspace(parser)
    return parser


def _add_workspace(parser: argparse.ArgumentParser) -> None:
    """Gives a command and all its subcommands `--workspace`, so that it may stand anywhere on the line."""
    parser.allow_abbrev = False  # or each abbreviation would be a promise that a new flag could break
    parser.add_argument(
        "--workspace",
        type=Path,
        metavar="FOLDER",
        default=argparse.SUPPRESS,
        help="the folder with the settings and the archive (default: $COPYDETECT_WORKSPACE, else the current one)",
    )
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                _add_workspace(command)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name in another script, on an ASCII terminal
    hush_file_warnings()
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (CopydetectError, OSError) as error:
        note(f"copydetect: {error}")
        return 1
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if not (extra := next((name for name, packages in _EXTRAS.items() if package in packages.split()), None)):
            raise
        note(f"copydetect: this needs {package}, from the {extra} extra: in the checkout, pip install '.[{extra}]'")
        return 1
    except KeyboardInterrupt:
        note("copydetect: stopped. Run the same command again to carry on.")
        return INTERRUPTED
    return status


if __name__ == "__main__":
    sys.exit(main())
