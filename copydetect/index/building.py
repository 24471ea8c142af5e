"""Building a shard, and tuning it on simulated copies."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from copydetect.embedding import DIMENSION
from copydetect.embedding.description import as_probes, unit
from copydetect.index.apart import hosted
from copydetect.index.batch import Batch
from copydetect.index.shard import HEADER, MAGIC, ROW, Reranked

CONTENT = DIMENSION - 2  # a vector's last two values carry its normalisation, and say nothing of where it lies
DEPTH = 32  # of the search that a shard is tuned for
SCANNED_WHOLE = 2**20  # vectors. Up to here a scan of all the codes costs little beside judging, and misses no list
_CODES = "PQ64x4"
_FEWEST_TRAINING, _MOST_TRAINING = 1000, 5000
_A_LIST = 40  # vectors that each list's centre is trained on; FAISS warns of fewer
_AT_ONCE = 2**14
_TUNING_QUERIES = 500
_COPY_COSINES = (0.4, 0.8)  # of the copies that re-ranking is tuned to find
# The least, likeliest and greatest cosine of the copies that lists are tuned to find. Of 240 edited training photos,
# those whose source was nearest among 60,000 vectors had a median of 0.8, and one in fifty lay under 0.55.
_LISTED_COSINES = (0.5, 0.8, 1.0)
_FEWEST_RERANKED, _MOST_RERANKED = 8 * DEPTH, 128 * DEPTH


def training_size(photos: int) -> int:
    """How many of a shard's photos it should be trained on."""
    return min(photos, _MOST_TRAINING)


def build_shard(
    file: Path, batches: Iterable[Batch], sample: np.ndarray, recall: float, pause: Callable[[], object] = lambda: None
) -> None:
    """`sample` holds the vectors of `training_size` photos, drawn at random. `pause` may raise to stop the work."""
    draft = hosted(_Draft, file, sample)
    for batch in batches:
        pause()
        draft.store(batch)
    for first in range(0, draft.train(), _AT_ONCE):
        pause()
        draft.encode(first)
    draft.finish(recall)


class _Draft:
    """The rows go to the file as they come, so only the codes take memory."""

    def __init__(self, file: Path, sample: np.ndarray) -> None:
        import faiss

        self._file, self._sample, self._count = file, sample, 0
        self._training = np.resize(sample, (max(len(sample), _FEWEST_TRAINING), DIMENSION))  # FAISS refuses too few
        self._quantiser: Any = faiss.index_factory(DIMENSION, "SQ8")
        self._quantiser.train(self._training)
        self._centres: np.ndarray | None = None
        file.write_bytes(bytes(HEADER.itemsize))

    def store(self, batch: Batch) -> None:
        rows = np.empty(len(batch.ids), ROW)
        rows["id"], rows["code"] = batch.ids, self._quantiser.sa_encode(batch.vectors)
        with self._file.open("ab") as stream:
            stream.write(rows.data)
        self._count += len(rows)

    def train(self) -> int:
        """Returns the number of vectors."""
        import faiss

        if self._count <= SCANNED_WHOLE:
            self._codes: Any = faiss.index_factory(DIMENSION, f"{_CODES}fs", faiss.METRIC_INNER_PRODUCT)
        else:
            lists = math.isqrt(self._count)
            points = self._spread(_A_LIST * lists)
            points[:, CONTENT:] = 0
            means: Any = faiss.Kmeans(DIMENSION, lists, niter=8, spherical=True)
            means.train(points)
            self._centres = means.centroids
            self._codes = faiss.index_factory(DIMENSION, f"IVF{lists},{_CODES}np", faiss.METRIC_INNER_PRODUCT)
            self._codes.by_residual = False
            self._codes.quantizer.add(self._centres)
        self._codes.train(self._training)
        return self._count

    def encode(self, first: int) -> None:
        from faiss.contrib.ivf_tools import add_preassigned

        rows = np.fromfile(self._file, ROW, _AT_ONCE, offset=HEADER.itemsize + first * ROW.itemsize)
        vectors = self._quantiser.sa_decode(np.ascontiguousarray(rows["code"]))
        if self._centres is None:
            self._codes.add(vectors)
        else:  # NumPy's BLAS is three times as quick as the one in FAISS's wheels
            add_preassigned(self._codes, vectors, (vectors @ self._centres.T).argmax(1))

    def finish(self, recall: float) -> None:
        import faiss

        codes, rng = self._codes, np.random.default_rng(0)
        sources = rng.permutation(self._sample)[:_TUNING_QUERIES]
        if self._centres is not None:
            codes = faiss.IndexIVFPQFastScan(self._codes)  # type: ignore[attr-defined]
            copies = _copies(sources, rng.triangular(*_LISTED_COSINES, (len(sources), 1)), rng)
            codes.nprobe = _to_visit(self._centres, sources, copies, recall)
        reranked = _FEWEST_RERANKED
        if self._count > reranked:
            copies = _copies(sources, rng.uniform(*_COPY_COSINES, (len(sources), 1)), rng)
            reranked = max(reranked, _to_rerank(Reranked(codes, self._quantiser, self._rows(), 0), copies, recall))
        with self._file.open("r+b") as stream:  # through Python, so that a full disk is an OSError
            stream.write(np.array([(MAGIC, self._count, reranked)], HEADER).data)
            stream.seek(0, 2)
            for index in (codes, self._quantiser):
                faiss.write_index(index, faiss.PyCallbackIOWriter(stream.write))  # type: ignore[attr-defined]

    def _rows(self) -> np.ndarray:
        return np.memmap(self._file, ROW, "r", HEADER.itemsize, (self._count,))

    def _spread(self, count: int) -> np.ndarray:
        places = np.sort(np.random.default_rng(0).choice(self._count, count, replace=False))
        return self._quantiser.sa_decode(np.ascontiguousarray(self._rows()[places]["code"]))


def _copies(sources: np.ndarray, cosines: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Probes. An edit is taken to move a vector at random, in the directions in which the photos themselves differ."""
    copies, content = as_probes(sources), sources[:, :CONTENT]
    moves = rng.standard_normal((len(content), len(content)), np.float32) @ (content - content.mean(0))
    copies[:, :CONTENT] = cosines * unit(content) + np.sqrt(1 - cosines**2) * unit(moves)
    return copies


def _to_visit(centres: np.ndarray, sources: np.ndarray, copies: np.ndarray, recall: float) -> int:
    """How many lists must be visited to reach the source's, for `recall` of the copies."""
    nearness = copies @ centres.T
    own = np.take_along_axis(nearness, (sources @ centres.T).argmax(1)[:, None], 1)
    return int(np.quantile((nearness >= own).sum(1), recall, method="higher"))


def _to_rerank(shard: Reranked, copies: np.ndarray, recall: float) -> int:
    """How many of the codes' best must be re-ranked to hold the nearest vector, for `recall` of the copies."""
    ranks = [
        (shard.vectors(shard.rows[places[places >= 0]]) @ copy).argmax() + 1
        for copy, places in zip(copies, shard.codes.search(copies, _MOST_RERANKED)[1], strict=True)
        if places[0] >= 0
    ]
    return int(np.quantile(ranks, recall, method="higher"))
