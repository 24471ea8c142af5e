"""Gathers the evidence for a query and its candidates: match, align, and compare the pixels."""

import itertools
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from cachetools import cached

from copydetect.decision.agreement import agreement, strength
from copydetect.decision.colours import colours
from copydetect.decision.screen import glances
from copydetect.decision.spread import cells_of, rarity, spread
from copydetect.decision.verdicts import Subject
from copydetect.decision.view_cache import ViewCache
from copydetect.embedding.description import Pairing
from copydetect.embedding.framing import unframed
from copydetect.locator.quads import project
from copydetect.matching import geometry
from copydetect.matching.alignment import Alignment, by_corners, refine
from copydetect.matching.ensemble import EnsembleMatch, Pool
from copydetect.matching.interface import Pose
from copydetect.matching.views import View

# Of `strength`: below the first a pair is plainly unaligned, and above the second plainly aligned.
_HOPELESS, _CONVINCING = 0.05, 0.5
_WITNESS_INLIERS, _PROMISING_INLIERS = 12, 15

Share = Callable[[Callable[[int], Any], Iterable[int]], Iterable[Any]]  # like `map`, perhaps on several threads


@dataclass(frozen=True, eq=False)
class Evidence:
    """`features` is what the MDE reads. `homography` is from view `a` to view `b`."""

    features: dict[str, float]
    pairing: Pairing
    a: View
    b: View
    pool: Pool
    homography: np.ndarray

    @property
    def strength(self) -> float:
        return strength(self.features)


class Examiner:
    def __init__(self, ensemble: EnsembleMatch) -> None:
        self.ensemble, self.views = ensemble, ViewCache(ensemble.matchers[0])

    def examine(
        self,
        query: Subject,
        candidates: Sequence[Subject],
        pairings: Sequence[Sequence[Pairing]],
        *,
        long_shots: Sequence[Sequence[Pairing]] | None = None,
        in_the_running: Callable[[dict[str, float]], bool] = lambda features: True,
        exhaustive: bool = False,
        share: Share = map,
    ) -> list[Evidence | None]:
        """Tries each candidate's `pairings` until one convinces. One with none is at most a witness.

        Its `long_shots` are tried only if the cheapest matcher finds something. No witness is heard about a pair
        that isn't `in_the_running` even with all its inliers taken as rare.
        """
        photo = cache(query.load)

        @cached({}, condition=threading.Condition())
        def own(number: int) -> View:
            return self.views.view(query, number) if query.archived else View(photo(), query.description.quads[number])

        @cache
        def quick_look(number: int, pairing: Pairing) -> Pool:
            sketch = self.views.sketch(candidates[number], pairing.other_view)
            return self.ensemble.cheapest().pool(own(pairing.view), sketch, (pairing.turns,))

        def best_of(number: int) -> Evidence | None:
            candidate, best = candidates[number], None
            unlikely = long_shots[number] if long_shots else ()
            promising = (one for one in unlikely if _is_promising(quick_look(number, one)))
            for pairing in itertools.chain(pairings[number], promising):
                inner = _inner(query, pairing.view), _inner(candidate, pairing.other_view)
                other = self.views.view(candidate, pairing.other_view)
                evidence = self._pair(own(pairing.view), other, pairing, inner, exhaustive)
                if best is None or evidence.strength > best.strength:
                    best = evidence
                if best.strength > _CONVINCING:
                    break
            return best

        found: list[Evidence | None] = list(share(best_of, range(len(candidates))))

        @cache
        def testimony(number: int) -> np.ndarray:
            """The cells of the query that this candidate matches. A copy matches them all, which tells nothing."""
            if evidence := found[number]:
                return _matched_cells(evidence.a, evidence.pool)[: 0 if evidence.strength > _CONVINCING else None]
            pairing = query.description.pairings(candidates[number].description)[0]
            return _matched_cells(own(pairing.view), quick_look(number, pairing))

        def completed(number: int, evidence: Evidence) -> Evidence:
            cells = _matched_cells(evidence.a, evidence.pool)
            in_doubt = len(cells) and (evidence.strength < _CONVINCING or evidence.features["framed"])
            others = [other for other in range(len(candidates)) if other != number]
            witnesses: list[np.ndarray] | None = None
            if in_doubt and others:
                heard = in_the_running(evidence.features | rarity(cells, []))
                witnesses = list(share(testimony, others)) if heard else [cells]
            return replace(evidence, features=evidence.features | rarity(cells, witnesses))

        return [evidence and completed(number, evidence) for number, evidence in enumerate(found)]

    def examine_alone(self, a: Subject, b: Subject) -> Evidence:
        """One pair with no archive behind it. Nothing is cached."""
        pairings = [
            glance.pairing for glance in glances(a.description, unframed([a.description, b.description])[1:])[0]
        ]
        evidence = Examiner(self.ensemble).examine(a, [b], [pairings], exhaustive=True)[0]
        assert evidence
        return evidence

    def _pair(
        self, a: View, b: View, pairing: Pairing, inner: tuple[np.ndarray, np.ndarray], exhaustive: bool
    ) -> Evidence:
        pool = self.ensemble.pool(a, b, (pairing.turns,), exhaustive=exhaustive)
        guesses = [by_corners(a, b, Pose(pairing.turns, mirrored)) for mirrored in (False, True)]
        if pool.homography is not None and geometry.finite_over(pool.homography, a.outline):
            guesses.insert(0, pool.homography)
        tried: list[tuple[Alignment, dict[str, float]]] = []
        for guess in guesses:
            alignment = refine(a, b, guess, shrink=4)
            tried.append((alignment, agreement(a, b, alignment.homography, inner)))
            if strength(tried[-1][1]) > _CONVINCING:
                break
        rough, agreed = max(tried, key=lambda one: strength(one[1]))
        alignment = Alignment(rough.homography, 0.0)
        if strength(agreed) > _HOPELESS:
            alignment = refine(a, b, rough.homography, shrink=2)
            closer = agreement(a, b, alignment.homography, inner)
            if strength(closer) > strength(agreed) - 0.01:
                agreed = closer
            else:
                alignment = replace(alignment, homography=rough.homography)
        if strength(agreed) <= _CONVINCING:  # one label in two places settles the geometry as well as one scene does
            pool = self.ensemble.completed(a, b, pool)
        features = {
            "similarity": pairing.similarity,
            "rough_tracked": rough.tracked,
            "fine_tracked": alignment.tracked,
            "detail": float(np.log(min(a.detail, b.detail, 400) / 400)),
            "contrast": float(np.log((min(a.contrast, b.contrast) + 1) / 50)),
            "framed": float(all(len(quads) for quads in inner)),
            **colours(a, b, pool),
            **agreed,
            **spread(pool, a, b),
        }
        return Evidence(features, pairing, a, b, pool, alignment.homography)


def _is_promising(pool: Pool) -> bool:
    return max(pool.support, int(pool.epipolar.sum())) >= _PROMISING_INLIERS


def _matched_cells(a: View, pool: Pool) -> np.ndarray:
    """The cell of the query's photo for each inlier; none if there are too few to be more than chance."""
    points = pool.matches.a[pool.epipolar]
    return cells_of(project(a.to_photo, points[: 0 if len(points) < _WITNESS_INLIERS else None]), a.photo_size)


def _inner(subject: Subject, view: int) -> np.ndarray:
    return subject.description.quads[1:] if view == 0 else subject.description.quads[:0]
