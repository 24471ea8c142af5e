"""Puts a benchmark through the one detector, on a temporary archive of its references."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from copydetect.detector import Detector, Result, Retrieved
from copydetect.evaluation.benchmark import Benchmark, Query
from copydetect.evaluation.results import Evaluation, Outcome, Prediction
from copydetect.photos import Claim, Entry
from copydetect.release import Encoder, Release

Progress = Callable[[int], object]  # told of each photo done, as tqdm's `update` is
Answer = TypeVar("Answer", Result, Retrieved)


class Found(NamedTuple):
    """A candidate, by its id in the benchmark."""

    reference: str
    score: float
    similarity: float
    flagged: bool


def evaluate(
    release: Release,
    benchmark: Benchmark,
    *,
    timed: int = 0,
    exhaustive: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """The whole detector's answers. `timed` queries, spread over the benchmark, are checked alone for their latency."""
    with Detector.temporary(release, threads=threads) as detector:
        sheet = Scoresheet(benchmark, progress)
        sheet.fill_archive(detector)
        alone = benchmark.queries[:: max(1, len(benchmark.queries) // max(1, timed))][:timed]
        together = [query for query in benchmark.queries if query not in alone]
        for result in sheet.read(detector.check(map(entry_of, together), exhaustive=exhaustive)):
            sheet.score(result.entry.id, found_in(result))
        # Last, so that no timed query pays for the first call of a network.
        for query in alone:
            start = time.perf_counter()
            (result,) = sheet.read(detector.check([entry_of(query)], exhaustive=exhaustive))
            sheet.score(query.id, found_in(result), time.perf_counter() - start)
    return sheet.evaluation()


def evaluate_retrieval(
    release: Release | Encoder,
    benchmark: Benchmark,
    *,
    landmarks: bool = True,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """The candidates alone, scored by similarity: what `evaluate(...).retrieval()` gives, without any matching."""
    with Detector.temporary(release, threads=threads) as detector:
        sheet = Scoresheet(benchmark, progress)
        sheet.fill_archive(detector)
        for retrieved in sheet.read(detector.retrieve(map(entry_of, benchmark.queries), landmarks=landmarks)):
            found = [Found(each.record.name, each.similarity, each.similarity, False) for each in retrieved.candidates]
            sheet.score(retrieved.entry.id, found)
    return sheet.evaluation()


def entry_of(query: Query) -> Entry:
    """Each photo is a claim of its own, so that one file can be both a query and its source."""
    return Entry(query.id, query.path, Claim(f"query {query.id}"))


def reference_entries(benchmark: Benchmark) -> list[Entry]:
    return [
        Entry(name, path, replace(benchmark.claims.get(name, Claim()), claim=f"reference {name}"))
        for name, path in benchmark.references.items()
    ]


def found_in(result: Result) -> list[Found]:
    judged = [(match.reference.name, match.judgement) for match in result.matches]
    return [Found(name, found.score, found.similarity, found.verdict.flagged) for name, found in judged]


class Scoresheet:
    """Marks a detector's answers against a benchmark's truth."""

    def __init__(self, benchmark: Benchmark, progress: Progress | None = None) -> None:
        self._benchmark, self._progress = benchmark, progress
        self._answers: dict[str, tuple[tuple[Prediction, ...], float | None]] = {}
        self._unreadable: list[str] = []

    def fill_archive(self, detector: Detector) -> None:
        deque(self.read(detector.add(reference_entries(self._benchmark))), maxlen=0)

    def read(self, answers: Iterable[Answer]) -> Iterator[Answer]:
        for answer in answers:
            if answer.error:
                self._unreadable.append(f"{answer.entry.place}: {answer.error}")
            if self._progress:
                self._progress(1)
            yield answer

    def score(self, query: str, found: Iterable[Found], seconds: float | None = None) -> None:
        predictions = tuple(
            Prediction(name, float(score), float(similarity), bool(flagged), self._benchmark.is_right(query, name))
            for name, score, similarity, flagged in found
        )
        self._answers[query] = predictions, seconds

    def evaluation(self) -> Evaluation:
        sources = Counter(query for query, _ in self._benchmark.truth)
        outcomes = tuple(
            Outcome(query.id, sources[query.id], predictions, query.track, query.edits, query.category, seconds)
            for query in self._benchmark.queries
            for predictions, seconds in [self._answers[query.id]]
        )
        return Evaluation(outcomes, tuple(self._unreadable))
