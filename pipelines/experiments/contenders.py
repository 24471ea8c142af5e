"""What `bench` compares: the detector, the detector without its cascade, and the textbook pipeline."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from copydetect.decision.examiner import Examiner
from copydetect.detector import Detector, Result
from copydetect.detector.loading import load_release
from copydetect.errors import CopydetectError
from copydetect.evaluation.run import Found, found_in
from copydetect.photos import Entry
from copydetect.release import Encoder
from copydetect.settings import Workspace
from pipelines.experiments.stopwatch import Stopwatch

NAMES = ("copydetect", "exhaustive", "textbook")
_STEPS = {"describe": "embed", "judge": "decide"}


class Absent(CopydetectError):
    """A baseline can't be had on this machine."""


@dataclass(frozen=True)
class Setup:
    """`dinov2` is the textbook's network: its name on the hub, or a folder."""

    workspace: Workspace
    release: Path
    dinov2: str


class Contender(Protocol):
    def add(self, entries: Sequence[Entry]) -> None: ...

    def check(self, entries: Sequence[Entry], *, add: bool = False) -> list[list[Found]]:
        """Each entry's candidates. With `add`, it joins the archive after its check."""


@dataclass(frozen=True)
class Ours:
    detector: Detector
    exhaustive: bool
    stopwatch: Stopwatch

    def add(self, entries: Sequence[Entry]) -> None:
        for result in self.detector.add(entries):
            self._count(result)

    def check(self, entries: Sequence[Entry], *, add: bool = False) -> list[list[Found]]:
        results = self.detector.check(entries, add=add, exhaustive=self.exhaustive)
        return [found_in(self._count(result)) for result in results]

    def _count(self, result: Result) -> Result:
        for step, seconds in result.timings.items():
            self.stopwatch.add(_STEPS.get(step, step), seconds)
        return result


@contextmanager
def contender(name: str, setup: Setup, stopwatch: Stopwatch) -> Iterator[Contender]:
    """Newly loaded, with an empty archive and empty caches."""
    if name == "textbook":
        yield _textbook(setup, stopwatch)
        return
    threads = setup.workspace.settings.detection.threads
    with (
        Detector.temporary(load_release(setup.workspace.settings, setup.release), threads=threads) as detector,
        stopwatch.watching(Encoder, "views_of", "inner_photo", within="embed"),
        stopwatch.watching(Examiner, "examine", "match", within="decide"),
    ):
        yield Ours(detector, name == "exhaustive", stopwatch)


def _textbook(setup: Setup, stopwatch: Stopwatch) -> Contender:
    try:
        from pipelines.experiments.textbook import Textbook

        return Textbook(setup.dinov2, setup.workspace.settings.detection, stopwatch)
    except ModuleNotFoundError as error:
        raise Absent(f"it needs {error.name}, from the matchers extra") from error
    except (OSError, ValueError) as error:
        raise Absent(f"{setup.dinov2} can't be loaded: check the connection, or name a folder with --dinov2") from error
