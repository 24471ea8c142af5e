"""What a detector answered on a benchmark, and the figures that follow from it."""

import json
import math
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from copydetect.evaluation import metrics
from copydetect.evaluation.metrics import share
from copydetect.evaluation.proportion import Proportion


@dataclass(frozen=True)
class Prediction:
    """One of a query's candidates. `right` is None where the benchmark doesn't know."""

    reference: str
    score: float
    similarity: float
    flagged: bool
    right: bool | None


@dataclass(frozen=True)
class Outcome:
    """One query. `sources` counts its true pairs, and `seconds` is set if it was checked on its own and timed."""

    query: str
    sources: int
    predictions: tuple[Prediction, ...]
    track: str = ""
    edits: tuple[str, ...] = ()
    category: str = ""
    seconds: float | None = None


@dataclass(frozen=True)
class Figures:
    """A figure with nothing to count, such as `accused` without honest queries, is NaN."""

    queries: int
    reused: int
    honest: int
    micro_ap: float
    recall_at_p80: float
    recall_at_p90: float
    recall_at_p99: float
    recall_at_ten: float  # true pairs among the candidates
    caught: float  # true pairs flagged
    accused: float  # honest queries flagged with anything
    misled: float  # reused queries flagged with a wrong source


class RankedPairs:
    """The scored pairs of all queries in rank order. Each measure takes `times` (Q,): how often each query counts."""

    def __init__(self, outcomes: tuple[Outcome, ...]) -> None:
        scored = [(n, p) for n, outcome in enumerate(outcomes) for p in outcome.predictions if p.right is not None]
        table = np.array([(n, p.score, p.right, p.flagged) for n, p in scored], float).reshape(-1, 4)
        table = table[metrics.ranking(table[:, 1], table[:, 2])]
        self.query, self.score = table[:, 0].astype(int), table[:, 1]
        self.right, self.flagged = table[:, 2] > 0, table[:, 3] > 0
        self.sources = np.array([outcome.sources for outcome in outcomes], int)
        self.honest = self.sources == 0
        self.best = np.full(len(outcomes), -math.inf)
        np.maximum.at(self.best, self.query, self.score)
        self.wrongly_flagged = np.isin(np.arange(len(outcomes)), self.query[self.flagged & ~self.right])

    def _recall(self, chosen: np.ndarray, times: np.ndarray) -> float:
        return Proportion(times[self.query[chosen]].sum(), times @ self.sources)

    def micro_ap(self, times: np.ndarray) -> float:
        return share(metrics.precision_at_hits(self.right.repeat(times[self.query])).sum(), times @ self.sources)

    def recall_at_ten(self, times: np.ndarray) -> float:
        return self._recall(self.right, times)

    def caught(self, times: np.ndarray) -> float:
        return self._recall(self.right & self.flagged, times)

    def accused(self, times: np.ndarray) -> float:
        return Proportion(times @ (self.wrongly_flagged & self.honest), times @ self.honest)

    def misled(self, times: np.ndarray) -> float:
        return Proportion(times @ (self.wrongly_flagged & ~self.honest), times @ ~self.honest)

    def recall_at_flag_rate(self, times: np.ndarray, rate: float) -> float:
        honest = self.best[self.honest].repeat(times[self.honest])
        if not len(honest):
            return math.nan
        return self._recall(self.right & (self.score > metrics.flag_threshold(honest, rate)), times)


@dataclass(frozen=True)
class Evaluation:
    """`unreadable` has a line for each photo that couldn't be decoded. Such a query counts as having no candidate."""

    outcomes: tuple[Outcome, ...]
    unreadable: tuple[str, ...] = ()

    @property
    def tracks(self) -> list[str]:
        return sorted({outcome.track for outcome in self.outcomes})

    @property
    def edits(self) -> list[str]:
        return sorted({edit for outcome in self.outcomes for edit in outcome.edits})

    @property
    def categories(self) -> list[str]:
        return sorted({outcome.category for outcome in self.outcomes} - {""})

    @cached_property
    def pool(self) -> RankedPairs:
        return RankedPairs(self.outcomes)

    def where(self, *, track: str | None = None, edit: str | None = None, category: str | None = None) -> "Evaluation":
        """The queries, reused and honest, that have all the given properties."""
        return Evaluation(
            tuple(
                outcome
                for outcome in self.outcomes
                if track in (None, outcome.track)
                and edit in (None, *outcome.edits)
                and category in (None, outcome.category)
            )
        )

    def retrieval(self) -> "Evaluation":
        """The same candidates, scored by the embedding's similarity alone. Retrieval flags nothing."""
        return Evaluation(
            tuple(
                replace(o, predictions=tuple(replace(p, score=p.similarity, flagged=False) for p in o.predictions))
                for o in self.outcomes
            )
        )

    def figures(self) -> Figures:
        pool, once = self.pool, np.ones(len(self.outcomes), int)
        ranked = pool.score, pool.right, int(pool.sources.sum())
        return Figures(
            queries=len(self.outcomes),
            reused=int((~pool.honest).sum()),
            honest=int(pool.honest.sum()),
            micro_ap=metrics.micro_ap(*ranked),
            recall_at_p80=metrics.recall_at_precision(*ranked, 0.8),
            recall_at_p90=metrics.recall_at_precision(*ranked, 0.9),
            recall_at_p99=metrics.recall_at_precision(*ranked, 0.99),
            recall_at_ten=pool.recall_at_ten(once),
            caught=pool.caught(once),
            accused=pool.accused(once),
            misled=pool.misled(once),
        )

    def recall_at_flag_rate(self, rate: float) -> float:
        """The share of true pairs caught by the lowest threshold that flags at most `rate` of the honest queries."""
        return self.pool.recall_at_flag_rate(np.ones(len(self.outcomes), int), rate)

    def latency(self) -> tuple[float, float]:
        """The median and the 95th percentile of the timed queries, in seconds."""
        seconds = [outcome.seconds for outcome in self.outcomes if outcome.seconds is not None]
        p50, p95 = np.percentile(seconds, (50, 95)) if seconds else (math.nan, math.nan)
        return float(p50), float(p95)

    def metrics(self) -> dict[str, float]:
        """Every defined figure under a flat name, such as `difficult.micro_ap` or `all.latency_p50`."""
        flat = dict(zip(("all.latency_p50", "all.latency_p95"), self.latency(), strict=True))
        for name, part in {**{track: self.where(track=track) for track in self.tracks}, "all": self}.items():
            retrieval = part.retrieval().figures()
            flat |= {f"{name}.{figure}": float(value) for figure, value in asdict(part.figures()).items()}
            flat[f"{name}.retrieval_micro_ap"] = retrieval.micro_ap
            flat[f"{name}.retrieval_recall_at_p90"] = retrieval.recall_at_p90
        return {name: value for name, value in flat.items() if not math.isnan(value)}

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> "Evaluation":
        saved = json.loads(path.read_text(encoding="utf-8"))
        for outcome in saved["outcomes"]:
            outcome["edits"] = tuple(outcome["edits"])
            outcome["predictions"] = tuple(Prediction(**fields) for fields in outcome["predictions"])
        return cls(tuple(Outcome(**outcome) for outcome in saved["outcomes"]), tuple(saved["unreadable"]))
