"""What stages hand to each other: names of things in the data registry and MLflow, which any worker can reach.

Airflow stores these between tasks, and can only rebuild flat dataclasses: none may hold another. It stores them by
module and class name, so a run that waits for approval during an upgrade needs both to stay.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Request:
    """The parameters of a retraining. None means the preset's value or, for the last two, the champion's."""

    photos: str | None = None
    dataset: str | None = None
    preset: str = "quick"
    start: str = "champion"
    steps: int | None = None
    gamma: float | None = None
    margin_s: float | None = None
    margin_d: float | None = None
    profile: str | None = None
    flag_share: float | None = None


@dataclass(frozen=True)
class DatasetVersion:
    tag: str
    hash: str
    """DVC's hash of the whole folder, as data.dvc pins it."""
    summary: str = ""


@dataclass(frozen=True)
class Artifact:
    """A folder kept with an MLflow run."""

    run: str
    path: str
    key: str = ""
    """A fingerprint of all that it was made from."""
    summary: str = ""


@dataclass(frozen=True)
class GateDecision:
    """The gate's decision on a candidate."""

    passed: bool
    outcome: str
    candidate: str
    champion: str
    """The id of the release that it was compared with, or "" if there was none."""
    report: str
    """The address of the report."""
    summary: str


Decision = GateDecision  # its name in the DAG runs of copydetect 0.1.0


@dataclass(frozen=True)
class ModelVersion:
    number: int
    release: str
    summary: str = ""


@dataclass(frozen=True)
class Health:
    """What the daily look at the champion found."""

    retrain: bool
    summary: str
    preset: str = "quick"
    steps: int | None = None
    """The retraining's, as in `Request`."""
