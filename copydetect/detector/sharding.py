"""Moving vectors from exact search into compressed shards."""

import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from pathlib import Path

import numpy as np

from copydetect.archive import Archive
from copydetect.archive.shards import Shard
from copydetect.archive.vectors import Stored
from copydetect.index import Batch, build_shard, training_size
from copydetect.settings.stores import IndexSettings
from copydetect.storage import Unavailable

Span = tuple[int, int]
# A new shard takes in the one before it unless that is this many times as large, which keeps the shards few.
_MERGE_RATIO = 4


def batch_of(stored: Sequence[Stored]) -> Batch:
    return Batch.of((id, description.indexed) for id, description in stored)


def gaps(shards: Sequence[Shard], last: int) -> list[Span]:
    """The ids up to `last` that none of the shards covers."""
    firsts = [1, *(shard.last + 1 for shard in shards)]
    lasts = [*(min(shard.first - 1, last) for shard in shards), last]
    return [(first, last) for first, last in zip(firsts, lasts, strict=True) if first <= last]


class Sharding:
    """Any number of processes may build at once: of two shards that overlap, only the first is published."""

    def __init__(self, archive: Archive, settings: IndexSettings) -> None:
        self._archive, self._settings = archive, settings
        self.cancelled = threading.Event()

    def grow(self, encoder: str, *, wait: bool = True) -> None:
        """Until no stretch of more than `exact_up_to` photos is left to exact search."""
        with self._archive.database.lock("sharding", wait=wait) as taken:
            while taken and (plan := self._next(encoder)):
                self._build(encoder, *plan)

    def build_part(self, encoder: str, part: int, parts: int) -> int:
        """One worker's share of a new index. Returns how many shards it built."""
        ids, size = (
            self._archive.vectors.ids(encoder, 1, self._archive.changes.head().change),
            self._settings.shard_size,
        )
        built = 0
        for start in range(part * size, len(ids), parts * size):
            own = ids[start : start + size]
            covered = any(shard.first <= own[-1] and shard.last >= own[0] for shard in self._archive.shards.of(encoder))
            if not covered and (len(own) == size or len(own) > self._settings.exact_up_to):
                built += self._build(encoder, (own[0], own[-1]), ())
        return built

    def rebuild(self, shard: Shard) -> None:
        """From the database, and so without what has been forgotten since."""
        with self._archive.lock(f"shard-{shard.encoder}"):
            if shard in self._archive.shards.of(shard.encoder):
                self._build(shard.encoder, (shard.first, shard.last), [shard])

    def purge(self) -> None:
        """Rebuild the shards that still hide a forgotten photo."""
        for shard in self._archive.shards.all():
            forgotten = self._archive.changes.forgotten(shard.encoder, shard.built_at)
            if any(shard.first <= change.vector_id <= shard.last for change in forgotten):
                self.rebuild(shard)

    def _next(self, encoder: str) -> tuple[Span, list[Shard]] | None:
        shards, most = self._archive.shards.of(encoder), self._settings.shard_size
        for first, last in gaps(shards, self._archive.changes.head().change):
            if self._archive.vectors.count(encoder, first, last) <= self._settings.exact_up_to:
                continue
            ids = self._archive.vectors.ids(encoder, first, last)[:most]
            photos, merged = len(ids), []
            for shard in (shard for shard in reversed(shards) if shard.last < first):
                between = self._archive.vectors.count(encoder, shard.last + 1, first - 1)
                if shard.photos >= _MERGE_RATIO * photos or photos + between + shard.photos > most:
                    break
                first, photos = shard.first, photos + between + shard.photos
                merged.append(shard)
            return ((first, ids[-1]), merged) if ids else None
        return None

    def _build(self, encoder: str, span: Span, replacing: Sequence[Shard]) -> bool:
        archive = self._archive
        built_at = archive.changes.head().change
        ids = archive.vectors.ids(encoder, *span)
        drawn = np.random.default_rng(0).choice(ids, training_size(len(ids)), replace=False)
        sample = batch_of(archive.vectors.by_id(sorted(drawn.tolist()))).vectors
        try:
            archive.scratch.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=archive.scratch) as folder:
                file = Path(folder, "shard.faiss")
                batches = map(batch_of, archive.vectors.between(encoder, *span))
                build_shard(file, batches, sample, self._settings.recall, self._stop_if_cancelled)
                return archive.shards.publish(file, encoder, span, len(ids), built_at, replacing)
        except OSError as error:
            raise Unavailable(f"An index can't be built in {archive.scratch}: {error.strerror or error}.") from error

    def _stop_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise CancelledError
