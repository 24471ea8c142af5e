"""Shards and the exact remainder, searched as one."""

import threading
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from copydetect.embedding import DIMENSION
from copydetect.index.apart import hosted
from copydetect.index.batch import Batch
from copydetect.index.shard import open_shard


class Index:
    """Adds go to the exact part. A shard's deleted photos are only hidden, so neither rewrites a file. Thread-safe."""

    def __init__(self, shards: Sequence[Path] = ()) -> None:
        self._parts = hosted(_Parts, shards)

    def add(self, batch: Batch) -> None:
        self._parts.add(batch)

    def remove(self, ids: Collection[int]) -> None:
        if ids:
            self._parts.remove(list(ids))

    def search(self, probes: np.ndarray, depth: int) -> tuple[dict[int, float], bool]:
        """Up to `depth` photos near any of the (P, DIMENSION) probes, the nearest first, with approximate scores.

        Also tells whether a deeper search could find more.
        """
        return self._parts.search(probes, depth)


class _Parts:
    def __init__(self, shards: Sequence[Path]) -> None:
        import faiss

        self._exact = faiss.IndexIDMap(faiss.IndexFlatIP(DIMENSION))
        # In the caller's thread, and with their own ids. FAISS's type stubs lack most of this class.
        self._shards: Any = faiss.IndexShards(DIMENSION, False, False)  # type: ignore[call-arg]
        for file in shards:
            self._shards.add_shard(open_shard(file))
        self._hidden: set[int] = set()
        self._lock = threading.Lock()

    def add(self, batch: Batch) -> None:
        with self._lock:
            self._exact.add_with_ids(batch.vectors, batch.ids)

    def remove(self, ids: list[int]) -> None:
        with self._lock:
            self._exact.remove_ids(np.array(ids, np.int64))  # type: ignore[arg-type]
            self._hidden.update(ids)

    def search(self, probes: np.ndarray, depth: int) -> tuple[dict[int, float], bool]:
        with self._lock:
            found = [self._exact.search(probes, depth)]
        if self._shards.count():
            found.append(self._shards.search(probes, depth))
        scores, ids = (np.concatenate(part, axis=1) for part in zip(*found, strict=True))
        more = any((own[:, -1] >= 0).any() for _, own in found)  # FAISS pads with -1
        # Past the last of one probe's results there may be photos that would beat another probe's.
        floor = max((own[:, -1].max() for own, labels in found if (labels[:, -1] >= 0).any()), default=-np.inf)
        order = np.argsort(-scores, axis=None, kind="stable")
        nearest: dict[int, float] = {}
        for id, score in zip(ids.flat[order].tolist(), scores.flat[order].tolist(), strict=True):
            if id < 0 or score < floor:
                break
            if len(nearest) == depth:
                return nearest, True
            if id not in self._hidden:
                nearest.setdefault(id, score)
        return nearest, bool(more)
