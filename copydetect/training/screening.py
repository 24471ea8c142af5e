"""Fits the screen, which keeps candidates that are hardly ever a source from being matched."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from copydetect.decision.screen import Screen
from copydetect.training.cases import TrainingCase
from copydetect.training.samples import REUSED
from copydetect.training.trials import TrialQuery

Glanced = tuple[dict[str, float], bool]  # what the screen reads of a candidate, and whether it is a source
_MISSED = 0.03  # of the sources that the MDE flags
_CUT = -6.0  # log odds: one in 400
_SURE = 0.99  # of the candidates that are no source, so many are less similar than one that is always matched


def glanced(query: TrialQuery, screen: Screen) -> Iterator[Glanced]:
    """Of all the query's candidates whose truth is known. Nothing is matched, and the screen's weights play no part."""
    glances = screen.glances(query.subject.description, [one.subject.description for one in query.retrieved])
    for one, own in zip(query.retrieved, glances, strict=True):
        if one.label:
            yield own[0].features, one.label <= REUSED


def new_screen(candidates: Sequence[Glanced]) -> Screen:
    """For an encoder whose similarities no screen has met. With nothing to learn from, it drops no candidate."""
    source = np.array([is_source for _, is_source in candidates], bool)
    if source.all() or not source.any():
        return Screen({}, 0.0, _CUT, 0.0)
    names = list(candidates[0][0])
    rows = np.array([[features[name] for name in names] for features, _ in candidates])
    scaler = StandardScaler().fit(rows)
    model = LogisticRegression(C=10, max_iter=1000).fit(scaler.transform(rows), source)
    weights = model.coef_[0] / scaler.scale_
    bias = float(model.intercept_[0] - weights @ scaler.mean_)
    sure = float(np.quantile(rows[~source, names.index("similarity")], _SURE))
    return Screen(dict(zip(names, weights.tolist(), strict=True)), bias, _CUT, sure)


def fit_screen(screen: Screen, flagged: Sequence[TrainingCase]) -> Screen:
    """A tuned encoder's similarities may lie lower. The screen never lets through less than it did."""
    logits = [screen.logit(case.glance) for case in flagged if case.reused and case.glance]
    return replace(screen, cut=min(screen.cut, float(np.quantile(logits, _MISSED)))) if logits else screen


def fit_landmarks(screen: Screen, flagged: Sequence[TrainingCase]) -> Screen:
    """How few landmarks are plenty in this shop: the fewest that bring a source to light, and no innocent pair.

    The usual number has to do for print and stamps too, which share a few with any of their kind.
    """
    doubtful = [
        case
        for case in flagged
        if case.glance
        and screen.logit(case.glance) < screen.likely
        and screen.landmarks <= case.landmarks < Screen.plenty
    ]
    innocent = max((case.landmarks for case in doubtful if not case.reused), default=0)
    fewest = min((case.landmarks for case in doubtful if case.landmarks > innocent), default=Screen.plenty)
    return replace(screen, plenty=fewest)
