"""Pairs with their evidence and their truth: what the MDE learns from."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from copydetect.decision import Subject
from copydetect.decision.agreement import strength
from copydetect.decision.evidence import Evidence
from copydetect.decision.examiner import Examiner, Plan
from copydetect.decision.judge import examine_alone
from copydetect.decision.network import Kind
from copydetect.decision.reading import READING
from copydetect.decision.screen import Glance, Screen
from copydetect.photos import Claim, decode
from copydetect.release.encoder import Encoder
from copydetect.training.corpus import Corpus, Example
from copydetect.training.samples import DISTINCT, REUSED, Label
from copydetect.training.trials import Labelled, TrialQuery

# Of a real photo's wrong candidates, so many of the nearest are examined, and up to twice as many with this margin.
_HARD_NEGATIVES, _MARGIN = 2, 0.08
_RELATIVES = 2
_UNSEEN, _SAME_INK = 0.12, 0.9  # of `agreement.strength`, and of the ink's median agreement


@dataclass(frozen=True, eq=False)
class TrainingCase:
    """`maps` is float16 (len(names[0]), CELLS, CELLS), and `features` float32 (len(names[1]),).

    `query` tells one query's candidates from another's. `glance` is what the screen read, if retrieval listed the pair,
    and `landmarks` the most that it counted.
    """

    names: tuple[tuple[str, ...], tuple[str, ...]]
    maps: np.ndarray
    features: np.ndarray
    label: Label
    query: str = ""
    honest: bool = False
    glance: dict[str, float] | None = None
    claims: tuple[Claim, Claim] = (Claim(), Claim())
    landmarks: int = 0

    @property
    def reused(self) -> bool:
        return self.label <= REUSED


def is_seen(case: TrainingCase) -> bool:
    """Whether the pair shows its truth.

    A copy that doesn't agree with its source would teach that heavy edits alone speak for reuse, and a sheet whose
    details were cut off that no copy of a sheet is certain.
    """
    found = dict(zip(case.names[1], case.features.tolist(), strict=True))
    legible = found["ink_0.5"] > _SAME_INK and found["resolution"] > 0
    unseen = {Kind.COPY: strength(found) < _UNSEEN, Kind.SAME_FORM: legible and not found[READING[0]]}
    return not any(hidden and case.label == {kind} for kind, hidden in unseen.items())


def case_of(evidence: Evidence, label: Label, **about: Any) -> TrainingCase:
    maps, features = (tuple(sorted(named)) for named in (evidence.maps, evidence.features))
    stacked = np.stack([evidence.maps[name] for name in maps]).astype(np.float16)
    values = np.array([evidence.features[name] for name in features], np.float32)
    return TrainingCase((maps, features), stacked, values, label, **about)


def gather(queries: Iterable[TrialQuery], screen: Screen, examiner: Examiner) -> Iterator[TrainingCase]:
    """Each query's sources, its nearest relatives, and its hardest negatives: by similarity, or by landmarks."""
    for query in queries:
        ranks = {one.subject.digest: rank for rank, one in enumerate(query.retrieved)}
        relatives = sorted(
            query.relatives,
            key=lambda one: (not REUSED & (one.label or DISTINCT), ranks.get(one.subject.digest, len(ranks))),
        )
        related = {one.subject.digest for one in query.relatives}
        wrong = [one for one in query.retrieved if one.label and one.subject.digest not in related]
        most = 2 * _HARD_NEGATIVES if query.honest else int(query.origin.real or query.number % 4 == 0)
        ranks_of_hard = {
            rank for rank, one in enumerate(wrong[:most]) if rank < _HARD_NEGATIVES or one.similarity >= _MARGIN
        }
        glanced = _glanced(query, relatives[:_RELATIVES], screen)
        if query.honest:
            shared = (_landmarks(glanced[one.subject.digest]) for one in wrong)
            ranks_of_hard |= {rank for rank, count in enumerate(shared) if count >= screen.landmarks}
        hard = [wrong[rank] for rank in sorted(ranks_of_hard)]
        yield from _examined(query, [*relatives[:_RELATIVES], *hard], glanced, examiner)


def _landmarks(glances: Iterable[Glance]) -> int:
    return max(glance.landmarks or 0 for glance in glances)


def cases_of(
    query: TrialQuery, chosen: Sequence[Labelled], screen: Screen, examiner: Examiner
) -> Iterator[TrainingCase]:
    return _examined(query, chosen, _glanced(query, chosen, screen), examiner)


def _subjects(query: TrialQuery, chosen: Sequence[Labelled]) -> dict[str, Subject]:
    """By digest. One that retrieval listed is described as retrieval left it."""
    return {one.subject.digest: one.subject for one in (*chosen, *query.retrieved)}


def _glanced(query: TrialQuery, chosen: Sequence[Labelled], screen: Screen) -> dict[str, list[Glance]]:
    """At those, and at all that retrieval listed."""
    subjects = _subjects(query, chosen)
    glances = screen.glances(query.subject.description, [one.description for one in subjects.values()])
    return dict(zip(subjects, glances, strict=True))


def _examined(
    query: TrialQuery, chosen: Sequence[Labelled], glanced: Mapping[str, list[Glance]], examiner: Examiner
) -> Iterator[TrainingCase]:
    """Every fourth query is examined exhaustively, as `compare` would."""
    subjects, listed = _subjects(query, chosen), {one.subject.digest for one in query.retrieved}
    digests = [one.subject.digest for one in chosen]
    plans = [Plan([glance.pairing for glance in glanced[digest]]) for digest in digests]
    others = [subjects[digest] for digest in digests]
    examined = examiner.examine(query.subject, others, plans, exhaustive=query.number % 4 == 1)
    for one, digest, evidence in zip(chosen, digests, examined, strict=True):
        assert evidence and one.label
        glance = glanced[digest][0].features if digest in listed else None
        shared = _landmarks(glanced[digest])
        yield case_of(
            evidence, one.label, query=query.subject.digest, honest=query.honest, glance=glance, landmarks=shared
        )


def best_honest_odds(cases: Sequence[TrainingCase], odds: Iterable[float]) -> list[float]:
    """For each honest query, the highest log odds among its candidates."""
    best: dict[str, float] = {}
    for case, own in zip(cases, odds, strict=True):
        if case.honest:
            best[case.query] = max(own, best.get(case.query, own))
    return list(best.values())


def labelled_pairs(corpus: Corpus, most: int) -> list[tuple[Example, Example, Label]]:
    """The pairs that were listed or reviewed, up to `most` of each kind."""
    kinds: Sequence[tuple[tuple, Label]] = (
        (corpus.copies, REUSED),
        (corpus.same_scene, frozenset({Kind.SAME_SCENE})),
        (corpus.rejected, DISTINCT),
    )
    return [
        (corpus.examples[a], corpus.examples[b], label)
        for pairs, label in kinds
        for a, b in corpus.numbered(pairs)[:most]
    ]


def gather_pairs(
    pairs: Iterable[tuple[Example, Example, Label]],
    encoder: Encoder,
    screen: Screen,
    examiner: Examiner,
    edit: Callable[[np.ndarray], np.ndarray] | None = None,
) -> Iterator[TrainingCase]:
    """With an `edit` for the first of each pair, a few real pairs go further."""
    for a, b, label in pairs:
        photos = [decode(a.path), decode(b.path)]
        if edit:
            photos[0] = decode(edit(photos[0].pixels))
        first, second = (
            Subject(photo.digest, encoder.describe([photo], query)[0], lambda photo=photo: photo, example.claim)  # type: ignore[misc]
            for photo, example, query in zip(photos, (a, b), (True, False), strict=True)
        )
        if first.description.sufficient and second.description.sufficient:
            evidence = examine_alone(first, second, screen, examiner)
            yield case_of(evidence, label, query=f"{a.path} {b.path}", claims=(a.claim, b.claim))
