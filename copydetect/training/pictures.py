"""Reads training photos from disk and edits them."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from copydetect.augment import Edited, edit
from copydetect.augment.canvas import Rng, between
from copydetect.augment.table6 import recompress
from copydetect.locator.quads import sides
from copydetect.photos import decode
from copydetect.training.corpus import Corpus

_CACHED = 1536  # about 1 GB, whatever the dataset's size


def _decode(path: Path) -> np.ndarray:
    return decode(path, max_side=560).pixels


_cached = lru_cache(_CACHED)(_decode)


def read(path: Path) -> np.ndarray:
    """Small enough to edit quickly."""
    return _cached(path)


def share_cache(processes: int) -> None:
    """Keep this process to its share of the cache, as one of so many."""
    global _cached
    _cached = lru_cache(_CACHED // processes)(_decode)


def edited(pixels: np.ndarray, corpus: Corpus, rng: Rng, tiers: Sequence[str]) -> Edited:
    """A copy as it would arrive: edited, then saved as a JPEG."""
    copy = edit(pixels, rng, tiers, lambda: read(corpus.examples[rng.integers(len(corpus.examples))].path))
    return copy.painted(saved(copy.pixels, rng))


def saved(pixels: np.ndarray, rng: Rng) -> np.ndarray:
    """As a JPEG of some usual quality."""
    return recompress(pixels, between(rng, 55, 95))


def shaken(quad: np.ndarray, rng: Rng, share: float) -> np.ndarray:
    """The quad as a locator might find it, each corner off by about `share` of its size."""
    return (quad + rng.normal(0, share, (4, 2)) * sides(quad)).astype(np.float32)
