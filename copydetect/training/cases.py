"""Pairs with their evidence and their truth: what the MDE learns from."""

import itertools
import os
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from copydetect.decision import Subject
from copydetect.decision.evidence import Examiner
from copydetect.decision.screen import glances
from copydetect.decision.spread import rarity
from copydetect.photos import Claim
from copydetect.release.encoder import Encoder
from copydetect.training.corpus import Corpus
from copydetect.training.trials import Picture, Retrieved, Trial, retrieve, subject

# A query's rivals are its nearest wrong candidates, and any others that lead the crowd by this much.
_RIVALS, _RIVAL = 2, 0.08


class Case(NamedTuple):
    """`query` tells the candidates of one query from another's. Cases of one `group` are held out together.

    `glance` is what the screen reads, and `features` what the heads do. Either is empty where it wasn't gathered.
    """

    glance: dict[str, float]
    features: dict[str, float]
    right: bool
    query: Picture
    group: str
    claims: tuple[Claim, Claim]


@dataclass(frozen=True)
class Cases:
    cases: tuple[Case, ...]
    archive_size: int

    @property
    def features(self) -> list[dict[str, float]]:
        return [case.features for case in self.cases]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.cases[0].features)

    @property
    def right(self) -> np.ndarray:
        return np.array([case.right for case in self.cases], bool)

    @property
    def second_shot(self) -> np.ndarray:
        return np.array([case.query.second_shot for case in self.cases], bool)

    @property
    def reviewed(self) -> np.ndarray:
        """People's pairs come from no retrieval, so they have no `glance`."""
        return np.array([not case.glance for case in self.cases], bool)

    @property
    def fold(self) -> np.ndarray:
        return np.array([zlib.crc32(case.group.encode()) for case in self.cases])

    def rows(self, names: Sequence[str], *, alone: bool = False) -> np.ndarray:
        """(N, len(names)). `alone` gives the evidence as it would be with no archive."""
        unknown = rarity(np.zeros(0, int), None) if alone else {}
        return np.array([[unknown.get(name, row[name]) for name in names] for row in self.features])

    def where(self, kept: np.ndarray) -> "Cases":
        return replace(self, cases=tuple(itertools.compress(self.cases, kept)))

    def examined(self) -> "Cases":
        return replace(self, cases=tuple(case for case in self.cases if case.features))

    def joined(self, other: "Cases") -> "Cases":
        return replace(self, cases=self.cases + other.cases)

    def best_wrong(self, logits: np.ndarray) -> np.ndarray:
        """For each query, the highest log odds of a candidate that isn't its source."""
        best: dict[Picture, float] = {}
        for case, logit in zip(self.cases, logits, strict=True):
            if not case.right:
                best[case.query] = max(logit, best.get(case.query, -np.inf))
        return np.array(list(best.values()))


def gather(encoder: Encoder, examiner: Examiner, trial: Trial) -> Cases:
    """Every candidate has the screen's features. Only the source and its closest rivals are worth the rest."""

    def examine(retrieved: tuple[Picture, Subject, list[Retrieved]]) -> list[Case]:
        picture, query, candidates = retrieved
        group, others = trial.corpus.examples[picture.number].group, [one.subject for one in candidates]
        glanced = glances(query.description, [other.description for other in others])
        rivals = [one for one in candidates if one.is_source is False]
        chosen = [
            [glance.pairing for glance in own]
            if one.is_source is not False or one.similarity >= min(_RIVAL, rivals[:_RIVALS][-1].similarity)
            else []
            for one, own in zip(candidates, glanced, strict=True)
        ]
        return [
            Case(
                own[0].features,
                found.features if found else {},
                one.is_source,
                picture,
                group,
                (query.claim, one.subject.claim),
            )
            for one, own, found in zip(candidates, glanced, examiner.examine(query, others, chosen), strict=True)
            if one.is_source is not None
        ]

    cases: list[Case] = []
    queries = retrieve(encoder, trial)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        while batch := list(itertools.islice(queries, 64)):
            cases += itertools.chain.from_iterable(pool.map(examine, batch))
    # Trials number their pictures alike, so one trial's views must not be there for the next.
    examiner.views.clear()
    return Cases(tuple(cases), len(trial.references))


def gather_reviewed(encoder: Encoder, examiner: Examiner, corpus: Corpus, most: int) -> Cases:
    """The pairs that people decided, up to `most` of each kind."""
    trial = Trial(corpus, (), (), corpus)
    cases = []
    for pairs, right, second_shot in (
        (corpus.copies, True, False),
        (corpus.same_scene, True, True),
        (corpus.rejected, False, False),
    ):
        # Listed second shots are labels, not reviews, unless people have also turned pairs down.
        for a, b in corpus.numbered(pairs)[: most if corpus.rejected or not second_shot else 0]:
            picture = Picture(a, source=b if right else None, second_shot=second_shot)
            query, other = subject(encoder, trial, picture, query=True), subject(encoder, trial, Picture(b))
            if query.description.sufficient and other.description.sufficient:
                features = examiner.examine_alone(query, other).features
                cases.append(Case({}, features, right, picture, corpus.examples[a].group, (query.claim, other.claim)))
    return Cases(tuple(cases), 1)
