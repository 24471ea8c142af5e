"""All that `evaluate` found out about a candidate, as a folder for the gate to read."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from copydetect.evaluation import Evaluation


@dataclass(frozen=True)
class Performance:
    """How one release did. `reviews` tells for each reviewed pair whether the release agrees with the reviewer.

    By the kind of query, `caught` has for each reused one the score at which its source was flagged, or 0. `cleared`
    tells for each honest one whether it was left unflagged. Both are empty until the candidate passes on the test sets.
    """

    release: str
    encoder: str
    flag_share: float
    evaluation: Evaluation
    reviews: tuple[bool, ...] = ()
    profile: str = ""
    caught: dict[str, list[float]] = field(default_factory=dict)
    cleared: dict[str, list[bool]] = field(default_factory=dict)

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self.evaluation.save(folder / "evaluation.json")
        rest = {name: value for name, value in vars(self).items() if name != "evaluation"}
        (folder / "performance.json").write_text(json.dumps(rest))

    @classmethod
    def load(cls, folder: Path) -> "Performance":
        rest = json.loads((folder / "performance.json").read_text())
        rest["reviews"] = tuple(rest["reviews"])
        return cls(**rest, evaluation=Evaluation.load(folder / "evaluation.json"))


@dataclass(frozen=True)
class ChangedVerdict:
    """A recent photo that the candidate would judge otherwise. `picture` is a file of the assessment, or empty."""

    photo: str
    claim: str
    before: str
    after: str
    picture: str = ""


@dataclass(frozen=True)
class Assessment:
    """`index_recall` is None until the replay, and after it if the archive is small enough to be searched exactly."""

    candidate: Performance
    champion: Performance | None
    dataset: str = ""
    notes: tuple[str, ...] = ()
    index_recall: float | None = None
    replayed: int = 0
    changes: tuple[ChangedVerdict, ...] = ()
    champion_version: str = ""
    references: int = 0

    def save(self, folder: Path) -> None:
        self.candidate.save(folder / "candidate")
        if self.champion:
            self.champion.save(folder / "champion")
        rest = asdict(replace(self, candidate=None, champion=None))  # type: ignore[arg-type]
        (folder / "assessment.json").write_text(json.dumps(rest))

    @classmethod
    def load(cls, folder: Path) -> "Assessment":
        saved = json.loads((folder / "assessment.json").read_text())
        saved |= {
            side: Performance.load(folder / side) for side in ("candidate", "champion") if (folder / side).exists()
        }
        saved |= {
            "notes": tuple(saved["notes"]),
            "changes": tuple(ChangedVerdict(**change) for change in saved["changes"]),
        }
        return cls(**saved)
