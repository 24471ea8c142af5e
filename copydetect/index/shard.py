"""A shard: 32-byte codes that are all scanned, and 8-bit vectors that re-rank the best. Built once, never changed.

It has no inverted lists: a badly edited copy lies so far from its source that too many of them had to be visited.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from copydetect.embedding import DIMENSION
from copydetect.embedding.description import as_probes, unit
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
    codes: Any = faiss.index_factory(DIMENSION, _LAYOUT, faiss.METRIC_INNER_PRODUCT)
    codes.train(np.resize(sample, (max(len(sample), _FEWEST_TRAINING), DIMENSION)))  # FAISS refuses too few
    index = faiss.IndexIDMap(codes)
    for batch in batches:
        if len(batch.ids):  # FAISS's fast scan crashes on none
            index.add_with_ids(batch.vectors, batch.ids)
    codes.k_factor = _to_rerank(codes, sample, recall) / DEPTH
    with file.open("wb") as stream:  # through Python, so that a full disk is an OSError
        faiss.write_index(index, faiss.PyCallbackIOWriter(stream.write))  # type: ignore[attr-defined]


def open_shard(file: Path) -> faiss.Index:
    """The 8-bit vectors are memory-mapped."""
    return faiss.read_index(str(file), faiss.IO_FLAG_MMAP_IFC)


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
