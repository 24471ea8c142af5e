"""Gathers the evidence for a query and its candidates: match, align, and map the two pictures."""

import itertools
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from cachetools import cached

from copydetect.decision.agreement import agreement, strength
from copydetect.decision.colours import colours
from copydetect.decision.evidence import Evidence, MatchedViews, evidence_of
from copydetect.decision.maps import LocalFeatures
from copydetect.decision.reading import Proofreader
from copydetect.decision.spread import spread
from copydetect.decision.verdicts import Subject
from copydetect.decision.view_cache import ViewCache
from copydetect.embedding.description import Pairing
from copydetect.matching import geometry
from copydetect.matching.alignment import Alignment, by_corners, refine
from copydetect.matching.ensemble import EnsembleMatch, Pool
from copydetect.matching.interface import Pose
from copydetect.matching.pair import AlignedPair
from copydetect.matching.views import View

Share = Callable[[Callable[[int], Any], Iterable[int]], Iterable[Any]]  # like `map`, perhaps on several threads


@dataclass(frozen=True)
class Cascade:
    """How far a pair is examined. A release pins these, as its MDE has learnt from pairs that were examined so.

    The first four are levels of `agreement.strength`.
    """

    unaligned: float = 0.05  # under it, the alignment isn't sharpened
    faint: float = 0.12  # under it, a pair with no more matches than chance gives is hopeless
    aligned: float = 0.2  # over it, the pictures are compared at their own resolution
    settled: float = 0.5  # over it, no other matcher, pose or pair of views is tried
    inliers: int = 15  # of the cheapest matcher: more than chance gives
    coherent: int = 20  # matches that keep their neighbours: likewise

    def is_hopeless(self, match: MatchedViews) -> bool:
        pool = match.pool
        by_chance = max(pool.support, pool.epipolar.sum()) < self.inliers and pool.coherent.sum() < self.coherent
        return bool(match.strength < self.faint and by_chance)


class Plan(NamedTuple):
    """A candidate's pairs of views: those to match, and those to match only if the cheapest matcher finds something.

    With `negative`, the first is also tried as a colour negative.
    """

    likely: Sequence[Pairing]
    unlikely: Sequence[Pairing] = ()
    negative: bool = True


class Examiner:
    def __init__(
        self, ensemble: EnsembleMatch, local_features: LocalFeatures, proofreader: Proofreader, cascade: Cascade
    ) -> None:
        self.ensemble, self.views = ensemble, ViewCache(ensemble.matchers[0])
        self._networks, self._cascade = (local_features, proofreader), cascade

    def examine(
        self,
        query: Subject,
        candidates: Sequence[Subject],
        plans: Sequence[Plan],
        *,
        exhaustive: bool = False,
        sparing: bool = False,
        share: Share = map,
    ) -> list[Evidence | None]:
        """None for a candidate that had no pair of views worth matching or, if `sparing`, only a hopeless one."""
        photo, cascade = cache(query.load), self._cascade

        @cached({}, condition=threading.Condition())
        def own(number: int, inverted: bool) -> View:
            if inverted:
                return own(number, False).negative(self.ensemble.matchers[0])
            return self.views.view(query, number) if query.archived else View(photo(), query.description.quads[number])

        def has_inliers(candidate: Subject, pairing: Pairing, inverted: bool) -> bool:
            sketch = self.views.sketch(candidate, pairing.other_view)
            pool = self.ensemble.cheapest().pool(own(pairing.view, inverted), sketch, (pairing.turns,))
            return max(pool.support, int(pool.epipolar.sum())) >= cascade.inliers

        def best_match(number: int) -> MatchedViews | None:
            candidate, (likely, unlikely, negative) = candidates[number], plans[number]
            as_negative = [*likely, *unlikely][:1] if negative else []
            tries = itertools.chain(
                ((pairing, False) for pairing in likely),
                ((pairing, False) for pairing in unlikely if has_inliers(candidate, pairing, False)),
                ((pairing, True) for pairing in as_negative if has_inliers(candidate, pairing, True)),
            )
            best = None
            for pairing, inverted in tries:
                views = own(pairing.view, inverted), self.views.view(candidate, pairing.other_view)
                pair = AlignedPair(photo(), candidate.load(), *views, np.eye(3), inverted)
                inner = _inner(query, pairing.view), _inner(candidate, pairing.other_view)
                match = self._matched(pair, pairing, inner, exhaustive)
                if best is None or match.strength > best.strength:
                    best = match
                if best.strength > cascade.settled:
                    break
            return best

        matches: list[MatchedViews | None] = list(share(best_match, range(len(candidates))))
        # A candidate that has the query's inliers and not its pixels shows what in it is a product's or a page's.
        partial = {
            number: match.points
            for number, match in enumerate(matches)
            if match and match.strength < cascade.settled and len(match.points) >= cascade.inliers
        }

        def mapped(number: int) -> Evidence | None:
            if not (match := matches[number]) or (sparing and cascade.is_hopeless(match)):
                return None
            customer = candidates[number].claim.customer
            common = [
                points
                for other, points in partial.items()
                if other != number and not (customer and candidates[other].claim.customer == customer)
            ]
            aligned = match.strength > cascade.aligned
            return evidence_of(match, (query, candidates[number]), common, *self._networks, aligned=aligned)

        return list(share(mapped, range(len(candidates))))

    def without_cache(self) -> "Examiner":
        return Examiner(self.ensemble, *self._networks, self._cascade)

    def _matched(
        self, pair: AlignedPair, pairing: Pairing, inner: tuple[np.ndarray, np.ndarray], exhaustive: bool
    ) -> MatchedViews:
        a, b = pair.a, pair.b
        pool = self.ensemble.pool(a, b, (pairing.turns,), exhaustive=exhaustive)
        rough, agreed = self._rough(a, b, pool, pairing, inner)
        alignment = Alignment(rough.homography, 0.0)
        if strength(agreed) > self._cascade.unaligned:
            alignment = refine(a, b, rough.homography, shrink=2)
            closer = agreement(a, b, alignment.homography, inner)
            if strength(closer) > strength(agreed) - 0.01:
                agreed = closer
            else:
                alignment = replace(alignment, homography=rough.homography)
        if strength(agreed) <= self._cascade.settled:  # one label in two places settles the geometry as a scene does
            pool = self.ensemble.completed(a, b, pool)
        features = {
            "rough_tracked": rough.tracked,
            "fine_tracked": alignment.tracked,
            "detail": float(np.log(min(a.detail, b.detail, 400) / 400)),
            "contrast": float(np.log((min(a.contrast, b.contrast) + 1) / 50)),
            **colours(a, b, pool),
            **agreed,
            **spread(pool, a, b),
        }
        return MatchedViews(pairing, replace(pair, homography=alignment.homography), pool, features, strength(agreed))

    def _rough(
        self, a: View, b: View, pool: Pool, pairing: Pairing, inner: tuple[np.ndarray, np.ndarray]
    ) -> tuple[Alignment, dict[str, float]]:
        """The best of the matches' transform and the two that go corner to corner."""
        guesses = [by_corners(a, b, Pose(pairing.turns, mirrored)) for mirrored in (False, True)]
        if pool.homography is not None and geometry.finite_over(pool.homography, a.outline):
            guesses.insert(0, pool.homography)
        tried: list[tuple[Alignment, dict[str, float]]] = []
        for guess in guesses:
            alignment = refine(a, b, guess, shrink=4)
            tried.append((alignment, agreement(a, b, alignment.homography, inner)))
            if strength(tried[-1][1]) > self._cascade.settled:
                break
        return max(tried, key=lambda one: strength(one[1]))


def _inner(subject: Subject, view: int) -> np.ndarray:
    return subject.description.quads[1:] if view == 0 else subject.description.quads[:0]
