"""The files and the lines in which commands give their results."""

import os
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from copydetect.cli.console import note, progress, say
from copydetect.detector import Detector
from copydetect.errors import CopydetectError
from copydetect.photos import Listing
from copydetect.reports.findings import RELATIONS, Link, RunSummary
from copydetect.reports.page import write_report
from copydetect.signals import Signal


@contextmanager
def replacing(path: Path, inputs: Iterable[Path]) -> Iterator[Path]:
    """A place to write `path`'s new content. It takes the place of the old only if the block ends well."""
    if path.exists() and not path.is_file() and not path.is_dir():  # such as /dev/stdout
        yield path
        return
    if path.is_dir():
        raise CopydetectError(f"{path} is a folder: name a file to write")
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise CopydetectError(f"{path} is one of the inputs, and would be overwritten: name another file")
    real = path.resolve()
    partial = real.with_name(f"._{os.getpid()}{real.suffix}")  # a name that a search passes over
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
    except OSError as error:
        raise CopydetectError(f"{path} can't be written: {error.strerror}") from error
    try:
        yield partial
        partial.replace(real)
    finally:
        partial.unlink(missing_ok=True)


@dataclass(frozen=True)
class Streams:
    csv: TextIO | None
    report: TextIO | None


@contextmanager
def opened(arguments: Namespace, listing: Listing) -> Iterator[Streams]:
    """Opens `--csv` and `--report` before the work, so that a wrong path costs no time."""

    @contextmanager
    def stream(path: Path | None) -> Iterator[TextIO | None]:
        if path is None:
            yield None
            return
        photos = (entry.source for entry in listing.entries if isinstance(entry.source, Path))
        with (
            replacing(path, [*listing.manifests, *arguments.paths, *photos]) as partial,
            partial.open("w", encoding="utf-8", newline="") as file,
        ):
            yield file

    if arguments.csv and arguments.report and arguments.csv.resolve() == arguments.report.resolve():
        raise CopydetectError(f"--csv and --report both name {arguments.csv}: give each its own file")
    with stream(arguments.csv) as csv, stream(arguments.report) as report:
        yield Streams(csv, report)
    for path in filter(None, (arguments.csv, arguments.report)):
        note(f"Wrote {path}")


def report(stream: TextIO, summary: RunSummary, detector: Detector, title: str) -> None:
    with progress(total=len(summary.clusters), label="Drawing evidence") as bar:
        write_report(stream, summary, detector, title, bar.update)


def line(link: Link) -> str:
    order = {"unknown": ["direction unknown"], "reference_is_later": ["the second is the later photo"]}
    facts = [f"{link.judgement.verdict} {link.judgement.score:.2f}", RELATIONS[link.relation]]
    facts += order.get(link.direction, [])
    query, reference = (
        f"{side.label} (claim {side.claim.claim})" if side.claim.claim else side.label
        for side in (link.query, link.reference)
    )
    reasons = f": {', '.join(link.judgement.reasons)}" if link.judgement.reasons else ""
    return f"{query} matches {reference} [{', '.join(facts)}]{reasons}"


def say_signals(name: str, signals: Iterable[Signal]) -> None:
    for signal in signals:
        say(f"{name} has the signal {signal.kind}: {signal.detail}")


def leftovers(summary: RunSummary) -> str:
    """The end of a summary line: what wasn't judged."""
    parts = (
        (len(summary.unreadable), "unreadable"),
        (len(summary.partly_read), "read in part"),
        (len(summary.insufficient), "blank or too small"),
        (len(summary.unsupported), "unsupported"),
        (len(summary.uncompared), "not compared with a photo whose file is lost"),
    )
    return "".join(f"; {number:,} {label}" for number, label in parts if number)
