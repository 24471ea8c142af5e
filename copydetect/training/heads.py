"""Fits the MDE's classifiers, and the bars that their scores must clear."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

from copydetect.decision.mde import Bar, Head

_FOLDS = 4
_TAIL_SCORES = 30
_CHAMPIONS_QUERIES = 1000
_WEIGHTS = ("direct", "hidden", "hidden_bias", "output", "bias")


def blank_head(names: Sequence[str], rows: np.ndarray, units: int) -> Head:
    rng = np.random.default_rng(0)
    hidden = rng.normal(0, len(names) ** -0.5, (len(names), units))
    zeros = np.zeros(units)
    return Head(tuple(names), rows.mean(0), rows.std(0) + 0.05, np.zeros(len(names)), hidden, zeros, zeros, 0.0)


def fit_head(
    start: Head, rows: np.ndarray, right: np.ndarray, stiffness: float, *, keep: bool, worth: np.ndarray | float = 1.0
) -> Head:
    """Logistic loss, each row at its `worth`, with a pull on the weights: to `start` if it is kept, else to nothing."""
    first = {name: torch.tensor(getattr(start, name), dtype=torch.float64) for name in _WEIGHTS}
    weights = {name: value.clone().requires_grad_() for name, value in first.items()}
    standard, labels = torch.tensor((rows - start.centre) / start.scale), torch.tensor(right, dtype=torch.float64)
    optimiser = torch.optim.LBFGS(list(weights.values()), max_iter=150, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        hidden = torch.tanh(standard @ weights["hidden"] + weights["hidden_bias"])
        logits = standard @ weights["direct"] + hidden @ weights["output"] + weights["bias"]
        pull = sum(((weights[name] - keep * first[name]) ** 2).sum() for name in _WEIGHTS if keep or name != "bias")
        misfit = functional.binary_cross_entropy_with_logits(logits, labels, torch.tensor(worth), reduction="sum")
        total = misfit + stiffness * pull
        total.backward()
        return total

    optimiser.step(loss)
    fitted = {name: value.detach().numpy() for name, value in weights.items()}
    return replace(start, bias=float(fitted.pop("bias")), **fitted)  # type: ignore[arg-type]


def held_out(
    start: Head,
    rows: np.ndarray,
    right: np.ndarray,
    folds: np.ndarray,
    stiffness: float,
    *,
    keep: bool,
    worth: np.ndarray,
) -> np.ndarray:
    """Each row's log odds under a head that was fitted without its fold."""
    logits = np.zeros(len(rows))
    for fold in range(_FOLDS):
        own = folds % _FOLDS == fold
        head = fit_head(start, rows[~own], right[~own], stiffness, keep=keep, worth=worth[~own])
        logits[own] = head.logits(rows[own])
    return logits


def fit_bar(best_wrong: np.ndarray, share: float, archive_size: int) -> Bar:
    """`best_wrong` is each query's highest wrong log odds. An exponential tail reaches shares too small to count."""
    top = np.sort(best_wrong)[::-1][: max(3, min(_TAIL_SCORES, len(best_wrong) // 8))]
    tail = float(np.clip((top[:-1] - top[-1]).mean(), 0.3, 2.0)) if len(top) > 1 else 1.0
    return Bar(float(top[-1] + tail * np.log(len(top) / len(best_wrong) / share)), tail, archive_size)


def trust(queries: float) -> float:
    """How much a fit on so many queries counts beside the champion's, from 0 to 1."""
    return queries / (queries + _CHAMPIONS_QUERIES)


def steadied(bar: Bar, queries: float, champion: Bar) -> Bar:
    """A bar from few `queries` is mostly chance, so it moves the champion's only a little."""
    weight = trust(queries)
    level = bar.rarer(champion.archive_size / bar.archive_size).level
    return Bar(
        champion.level + weight * (level - champion.level),
        champion.tail + weight * (bar.tail - champion.tail),
        champion.archive_size,
    )
