"""A shard: 32-byte codes that are all scanned, and 8-bit vectors that re-rank the best. Built once, never changed.

It has no inverted lists: a badly edited copy lies so far from its source that too many of them had to be visited.
"""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from copydetect.embedding import DIMENSION
from copydetect.embedding.description import as_probes, unit
from copydetect.index.apart import hosted
from copydetect.index.batch import Batch

CONTENT = DIMENSION - 2  # a vector's last two values carry its normalisation, and say nothing of where it lies
DEPTH = 32  # of the search that a shard is tuned for
_LAYOUT = "PQ64x4fs,Refine(SQ8)"
_FEWEST_TRAINING, _MOST_TRAINING = 1000, 20_000
_TUNING_QUERIES = 500
_COPY_COSINES = (0.4, 0.8)  # of the copies that a shard is tuned to find
_FEWEST_RERANKED, _MOST_RERANKED = 8 * DEPTH, 128 * DEPTH


def training_size(photos: int) -> int:
    """How many of a shard's photos it should be trained on."""
    return min(photos, _MOST_TRAINING)


def build_shard(file: Path, batches: Iterable[Batch], sample: np.ndarray, recall: float) -> None:
    """`sample` holds the vectors of `training_size` photos, drawn at random."""
    draft = hosted(_Draft, sample)
    for batch in batches:
        if len(batch.ids):  # FAISS's fast scan crashes on none
            draft.add(batch)
    draft.write(file, recall)


def open_shard(file: Path) -> Any:
    """The 8-bit vectors are memory-mapped, but on Windows."""
    import faiss

    if sys.platform == "win32":  # where a mapped file can't be deleted, and FAISS opens only paths in ASCII
        with file.open("rb") as stream:
            return faiss.read_index(faiss.PyCallbackIOReader(stream.read))
    return faiss.read_index(str(file), faiss.IO_FLAG_MMAP_IFC)


class _Draft:
    def __init__(self, sample: np.ndarray) -> None:
        import faiss

        self._sample = sample
        self._codes: Any = faiss.index_factory(DIMENSION, _LAYOUT, faiss.METRIC_INNER_PRODUCT)
        self._codes.train(np.resize(sample, (max(len(sample), _FEWEST_TRAINING), DIMENSION)))  # FAISS refuses too few
        self._index = faiss.IndexIDMap(self._codes)

    def add(self, batch: Batch) -> None:
        self._index.add_with_ids(batch.vectors, batch.ids)

    def write(self, file: Path, recall: float) -> None:
        import faiss

        self._codes.k_factor = _to_rerank(self._codes, self._sample, recall) / DEPTH
        with file.open("wb") as stream:  # through Python, so that a full disk is an OSError
            faiss.write_index(self._index, faiss.PyCallbackIOWriter(stream.write))  # type: ignore[attr-defined]


def _to_rerank(codes: Any, sample: np.ndarray, recall: float) -> int:
    """How many of the codes' best must be re-ranked to hold the nearest vector, for `recall` of some simulated copies.

    An edit is taken to move a vector at random, in the directions in which the photos themselves differ.
    """
    if codes.ntotal <= _FEWEST_RERANKED:
        return _FEWEST_RERANKED
    rng = np.random.default_rng(0)
    copies = as_probes(rng.permutation(sample)[:_TUNING_QUERIES])
    sources, cosines = copies[:, :CONTENT], rng.uniform(*_COPY_COSINES, (len(copies), 1))
    moves = rng.standard_normal((len(sources), len(sources)), np.float32) @ (sources - sources.mean(0))
    copies[:, :CONTENT] = cosines * unit(sources) + np.sqrt(1 - cosines**2) * unit(moves)
    codes.k_factor = _MOST_RERANKED
    ranks = (codes.base_index.search(copies, _MOST_RERANKED)[1] == codes.search(copies, 1)[1]).argmax(1) + 1
    return max(_FEWEST_RERANKED, int(np.quantile(ranks, recall, method="higher")))
