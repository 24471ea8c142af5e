"""A shard: 32-byte codes in memory, and 8-bit vectors on disk that re-rank the best. Built once, never changed.

Its file has a `HEADER`, a `ROW` for each vector, and then two FAISS indexes: the codes, and the rows' quantiser.
"""

import mmap
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from copydetect.embedding import DIMENSION

MAGIC = b"cdshard2"
HEADER = np.dtype([("magic", "S8"), ("vectors", "<i8"), ("reranked", "<i8")])
ROW = np.dtype([("id", "<i8"), ("code", "u1", (DIMENSION,))])


class Nearest(NamedTuple):
    """Vectors by falling score, each with its photo's id."""

    ids: np.ndarray
    scores: np.ndarray

    @classmethod
    def among(cls, ids: np.ndarray, scores: np.ndarray, count: int) -> "Nearest":
        order = np.argsort(-scores, kind="stable")[:count]
        return cls(ids[order], scores[order])


class Plain:
    """A FAISS index that knows its photos' ids: the exact part, or a shard of format 1."""

    def __init__(self, index: Any) -> None:
        self.index = index

    def search(self, probes: np.ndarray, count: int) -> Nearest:
        scores, ids = self.index.search(probes, count)
        return Nearest.among(ids[ids >= 0], scores[ids >= 0], count)  # FAISS pads with -1


class Reranked(NamedTuple):
    """`codes` knows a vector by its place in `rows`. Of each probe's best by those, `reranked` are read."""

    codes: Any
    quantiser: Any
    rows: np.ndarray
    reranked: int

    def search(self, probes: np.ndarray, count: int) -> Nearest:
        places = np.unique(self.codes.search(probes, max(count, self.reranked))[1])
        rows = self.rows[places[places >= 0]]
        return Nearest.among(rows["id"], (self.vectors(rows) @ probes.T).max(1), count)

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        return self.quantiser.sa_decode(np.ascontiguousarray(rows["code"]))


def open_shard(file: Path) -> Plain | Reranked:
    """The rows are memory-mapped, but on Windows, where a mapped file can't be deleted."""
    import faiss

    with file.open("rb") as stream:
        # Through Python, since on Windows FAISS opens only paths in ASCII.
        reader = faiss.PyCallbackIOReader(stream.read)  # type: ignore[attr-defined]
        if not stream.peek().startswith(MAGIC):
            windows = sys.platform == "win32"
            return Plain(faiss.read_index(reader) if windows else faiss.read_index(str(file), faiss.IO_FLAG_MMAP_IFC))
        [(_, vectors, reranked)] = np.frombuffer(stream.read(HEADER.itemsize), HEADER).tolist()
        if sys.platform == "win32":
            rows = np.frombuffer(stream.read(vectors * ROW.itemsize), ROW)
        else:
            mapped = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
            mapped.madvise(mmap.MADV_RANDOM)  # reading ahead would fill the memory with rows that nobody asked for
            rows = np.frombuffer(mapped, ROW, vectors, HEADER.itemsize)
            stream.seek(HEADER.itemsize + rows.nbytes)
        return Reranked(faiss.read_index(reader), faiss.read_index(reader), rows, reranked)
