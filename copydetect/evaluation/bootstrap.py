"""Whether a candidate beats the champion on the same queries, by more than the luck of which queries were drawn."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

import numpy as np

from copydetect.errors import CopydetectError
from copydetect.evaluation.results import Evaluation, RankedPairs

Measure = Literal["micro_ap", "recall_at_ten", "recall_at_flag_rate", "caught", "accused", "misled"]

# Resampling can't show a kind of failure that was never seen, so on a handful of queries its interval is too narrow.
FEWEST_QUERIES = 20


class Finding(StrEnum):
    BETTER = "better"
    NO_WORSE = "no worse"
    WORSE = "worse"
    TOO_LITTLE_DATA = "too little data"


@dataclass(frozen=True)
class Difference:
    """`low` and `high` bound the candidate's gain, which is positive when it is better, also for `accused`.

    `queries` counts those that the measure is a share of. With fewer than FEWEST_QUERIES the bounds are NaN.
    """

    measure: str
    candidate: float
    champion: float
    low: float
    high: float
    queries: int
    finding: Finding


def paired_bootstrap(
    candidate: Evaluation,
    champion: Evaluation,
    measure: Measure = "micro_ap",
    *,
    tolerance: float = 0.02,
    confidence: float = 0.95,
    flag_rate: float = 0.01,
    resamples: int = 1000,
    seed: int = 0,
) -> Difference:
    """Draws the queries again and again, the same ones for both sides, and takes the interval of the gain.

    Better: the interval lies above 0. No worse: it rules out a loss of `tolerance`. Worse: it lies below 0 and
    doesn't rule that out. Otherwise there is too little data to tell.
    """
    sides = [tuple(sorted(side.outcomes, key=lambda outcome: outcome.query)) for side in (candidate, champion)]
    if [(o.query, o.sources) for o in sides[0]] != [(o.query, o.sources) for o in sides[1]]:
        raise CopydetectError("the two evaluations have different queries: evaluate both on one benchmark")
    ours, theirs = RankedPairs(sides[0]), RankedPairs(sides[1])

    def value(pool: RankedPairs, times: np.ndarray) -> float:
        if measure == "recall_at_flag_rate":
            return pool.recall_at_flag_rate(times, flag_rate)
        return float(getattr(pool, measure)(times))

    times = np.ones(len(ours.sources), int)
    values = value(ours, times), value(theirs, times)
    queries = int((ours.honest if measure == "accused" else ~ours.honest).sum())
    if queries < FEWEST_QUERIES or math.isnan(values[0]):
        return Difference(measure, *values, math.nan, math.nan, queries, Finding.TOO_LITTLE_DATA)

    rng, gains = np.random.default_rng(seed), np.empty(resamples)
    # Reused and honest queries are drawn apart, because a benchmark fixes how many of each it has.
    strata = np.flatnonzero(ours.honest), np.flatnonzero(~ours.honest)
    for n in range(resamples):
        times = np.bincount(np.concatenate([rng.choice(s, len(s)) for s in strata]), minlength=len(times))
        gains[n] = value(ours, times) - value(theirs, times)
    sign = -1 if measure in ("accused", "misled") else 1
    low, high = np.quantile(sign * gains, [(1 - confidence) / 2, (1 + confidence) / 2]).tolist()
    return Difference(measure, *values, low, high, queries, _finding(low, high, tolerance))


def _finding(low: float, high: float, tolerance: float) -> Finding:
    if low > 0:
        return Finding.BETTER
    if low >= -tolerance:
        return Finding.NO_WORSE
    return Finding.WORSE if high < 0 else Finding.TOO_LITTLE_DATA
