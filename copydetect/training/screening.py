"""Fits the screen, which keeps candidates that are hardly ever a source from being matched."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from copydetect.decision.screen import Screen
from copydetect.training.cases import TrainingCase

_MISSED = 0.03  # of the sources that the MDE flags


def fit_screen(screen: Screen, flagged: Sequence[TrainingCase]) -> Screen:
    """A new encoder's similarities may lie lower. The screen never lets through less than the champion's does."""
    logits = [screen.logit(case.glance) for case in flagged if case.reused and case.glance]
    return replace(screen, cut=min(screen.cut, float(np.quantile(logits, _MISSED)))) if logits else screen
