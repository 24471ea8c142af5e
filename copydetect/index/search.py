"""Shards and the exact remainder, searched as one."""

import threading
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from copydetect.embedding import DIMENSION
from copydetect.index.apart import hosted
from copydetect.index.batch import Batch
from copydetect.index.shard import Nearest, Plain, Reranked, open_shard

_A_PHOTO = 3  # vectors asked for each photo that is wanted, since several of one photo's may be near


class Index:
    """Adds go to the exact part. A shard's deleted photos are only hidden, so neither rewrites a file. Thread-safe."""

    def __init__(self, shards: Sequence[Path] = ()) -> None:
        self._parts = hosted(_Parts)
        self.use(shards)

    def open(self, shard: Path) -> None:
        """Do the slow part of `use` for one file. Raises FileNotFoundError."""
        self._parts.open(shard)

    def use(self, shards: Sequence[Path], spans: Sequence[tuple[int, int]] = ()) -> None:
        """Search these shards from now on. The ids that they span, both ends included, leave the exact part."""
        self._parts.use(shards, spans)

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
    def __init__(self) -> None:
        import faiss

        self._exact = Plain(faiss.IndexIDMap(faiss.IndexFlatIP(DIMENSION)))
        self._opened: dict[Path, Plain | Reranked] = {}
        self._shards: list[Plain | Reranked] = []
        self._hidden: set[int] = set()
        self._lock = threading.Lock()

    def open(self, file: Path) -> None:
        if file not in self._opened:
            self._opened[file] = open_shard(file)

    def use(self, files: Sequence[Path], spans: Sequence[tuple[int, int]]) -> None:
        import faiss

        self._opened = {file: self._opened.get(file) or open_shard(file) for file in files}
        with self._lock:
            self._shards = list(self._opened.values())
            for first, last in spans:
                self._exact.index.remove_ids(faiss.IDSelectorRange(first, last + 1))

    def add(self, batch: Batch) -> None:
        with self._lock:
            self._exact.index.add_with_ids(batch.vectors, batch.ids)

    def remove(self, ids: list[int]) -> None:
        with self._lock:
            self._exact.index.remove_ids(np.array(ids, np.int64))
            self._hidden.update(ids)

    def search(self, probes: np.ndarray, depth: int) -> tuple[dict[int, float], bool]:
        count = _A_PHOTO * depth
        with self._lock:
            found, shards = [self._exact.search(probes, count)], self._shards
        found += [shard.search(probes, count) for shard in shards]
        ids, scores = map(np.concatenate, zip(*found, strict=True))
        merged = Nearest.among(ids, scores, count)
        nearest: dict[int, float] = {}
        for id, score in zip(merged.ids.tolist(), merged.scores.tolist(), strict=True):
            if len(nearest) == depth:
                return nearest, True
            if id not in self._hidden:
                nearest.setdefault(id, score)
        return nearest, len(merged.ids) == count
