"""The parameters of a retraining, described once for Airflow's form and for the command's flags."""

import math
from collections.abc import Mapping
from typing import Any

from copydetect.errors import CopydetectError
from copydetect.matching.profiles import PROFILES
from pipelines.presets import SIZES
from pipelines.references import Request

CHAMPION, BACKBONE = "champion", "backbone"


def _optional(kind: str, title: str, description: str, **limits: object) -> dict[str, Any]:
    return {"type": ["null", kind], "title": title, "description": description, **limits}


FORM: dict[str, dict[str, Any]] = {
    "photos": _optional("string", "Photo folder", "Photos to train on, with any manifest. Empty takes the archive."),
    "dataset": _optional("string", "Dataset version", "An existing version, such as v3, in place of a new snapshot."),
    "preset": {
        "type": "string",
        "enum": list(SIZES),
        "title": "Preset",
        "description": "quick takes minutes, cpu an hour or two, paper a GPU. smoke only tries the machinery.",
    },
    "start": {
        "type": "string",
        "title": "Starting weights",
        "description": f"{CHAMPION}, {BACKBONE} (the hub's), a model version's number, or a release folder.",
    },
    "steps": _optional(
        "integer", "Training steps", "Empty takes the preset's. 0 keeps the starting weights.", minimum=0
    ),
    "gamma": _optional("number", "γ", "Weight of the second triplet. Empty is 0.4.", minimum=0, maximum=1),
    "margin_s": _optional(
        "number", "margin_s", "Between look-alikes and the rest. Empty is 0.05.", minimum=0, maximum=2
    ),
    "margin_d": _optional("number", "margin_d", "Between copies and look-alikes. Empty is 0.1.", minimum=0, maximum=2),
    "profile": _optional(
        "string",
        "Matcher profile",
        "Empty keeps the champion's. paper uses SuperGlue, whose weights forbid commercial use.",
        enum=[None, *PROFILES],
    ),
    "flag_share": _optional(
        "number",
        "Share of honest photos that may be flagged",
        "0.005 is one in 200. Empty keeps the champion's.",
        minimum=0.00001,
        maximum=0.5,
    ),
}
"""JSON Schemas, by the names of the fields of `Request`."""

VERSION = _optional("integer", "Model version", "Its number in MLflow, such as 3.", minimum=1)


def as_text(field: Mapping[str, Any]) -> dict[str, Any]:
    """The field for Airflow, whose form clamps a number, and sends what it can't read as empty. Text arrives as typed.

    With `examples`, the form shows a plain box for the first type. The API goes on taking numbers.
    """
    if "minimum" not in field:
        return dict(field)
    return {**field, "type": ["null", "string", field["type"][-1]], "examples": []}


def read_number(field: Mapping[str, Any], text: str) -> float:
    """Raises ValueError, with what the number must be."""
    whole = "integer" in field["type"]
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not field["minimum"] <= value <= field.get("maximum", math.inf) or (whole and not value.is_integer()):
        lowest = f"{field['minimum']:f}".rstrip("0").rstrip(".")
        limits = f"from {lowest} to {field['maximum']}" if "maximum" in field else f"of {lowest} or more"
        raise ValueError(f"must be a {'whole ' * whole}number {limits}, not {text!r}")
    return int(value) if whole else value


def _read(field: Mapping[str, Any], value: object) -> Any:
    if value is None or not (text := str(value).strip()):
        return None
    try:
        return read_number(field, text) if "minimum" in field else text
    except ValueError as error:
        raise CopydetectError(f"{field['title']} {error}.") from None


def read_request(form: Mapping[str, Any]) -> Request:
    values = {name: _read(field, form.get(name)) for name, field in FORM.items()}
    return Request(**{name: value for name, value in values.items() if value is not None})


def read_promotion(sent: Mapping[str, Any]) -> int | None:
    """The version to make live, or None to roll back. The form always sends `rollback`, and a program need not."""
    version = _read(VERSION, sent.get("version"))
    if version and sent.get("rollback"):
        raise CopydetectError("Both a model version and a rollback are asked for: choose one.")
    if not version and not sent.get("rollback", True):
        raise CopydetectError("Give a model version, or switch on Roll back.")
    return version


def only_refits(request: Request) -> bool:
    """Whether it sets the profile or the flag share, and nothing about training."""
    training = request.steps, request.gamma, request.margin_s, request.margin_d
    return bool(request.profile or request.flag_share) and request.start == CHAMPION and set(training) == {None}


def names_a_folder(start: str) -> bool:
    return start not in (CHAMPION, BACKBONE) and not start.isdecimal()


def require_sense(request: Request) -> None:
    if request.photos and request.dataset:
        raise CopydetectError("Both a photo folder and a dataset version are given: give one, or neither.")
    if request.steps == 0 and request.start == BACKBONE:
        raise CopydetectError("With 0 steps the backbone would stay untrained: start from a release, or give steps.")
