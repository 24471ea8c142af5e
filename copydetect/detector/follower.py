"""One encoder's index, kept in step with the archive by replaying the change log."""

import logging
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from copydetect.archive import Archive
from copydetect.archive.changes import ChangeKind
from copydetect.archive.shards import Shard
from copydetect.detector.sharding import Sharding, batch_of, gaps
from copydetect.index import Index
from copydetect.storage import Damaged, Missing, Unavailable

log = logging.getLogger(__name__)
_ATTEMPTS = 4


class Follower:
    """`on_forget` hears the digests of forgotten photos. With no `sharding`, every vector is searched exactly."""

    def __init__(
        self, archive: Archive, encoder: str, sharding: Sharding | None, on_forget: Callable[[Collection[str]], None]
    ) -> None:
        self._archive, self._encoder, self._sharding, self._on_forget = archive, encoder, sharding, on_forget
        self._index: Index | None = None
        self._seen = 0
        self._lock = threading.Lock()

    def at(self, change: int) -> Index:
        """The index, with at least every change up to this one."""
        with self._lock:
            if self._index and self._seen < change:
                self._replay(self._index, change)
            if not self._index:
                self._index, self._seen = self._load()
            return self._index

    def _replay(self, index: Index, last: int) -> None:
        for page in self._archive.changes.between(self._encoder, self._seen, last):
            if any(change.kind is ChangeKind.SHARDS for change in page):
                self._index = None
                return
            forgotten = [change for change in page if change.kind is ChangeKind.FORGET]
            index.add(batch_of([(change.vector_id, change.description) for change in page if change.description]))
            index.remove([change.vector_id for change in forgotten])
            self._on_forget([change.digest for change in forgotten])
            self._seen = page[-1].number
        self._seen = last

    def _load(self) -> tuple[Index, int]:
        last, shards, index = self._open_shards()
        # Those forgotten after `last` too, which does no harm.
        since = min([self._seen or last, *(shard.built_at for shard in shards)])
        forgotten = self._archive.changes.forgotten(self._encoder, since)
        index.remove([change.vector_id for change in forgotten])
        self._on_forget([change.digest for change in forgotten])
        for span in gaps(shards, last):
            for page in self._archive.vectors.between(self._encoder, *span):
                index.add(batch_of(page))
        return index, last

    def _open_shards(self) -> tuple[int, list[Shard], Index]:
        """The last change, and the shards as of then or later."""
        for _ in range(_ATTEMPTS):
            last = self._archive.changes.head().change
            if not self._sharding:
                return last, [], Index()
            shards = self._archive.shards.of(self._encoder)
            files = [self._file(shard, self._sharding) for shard in shards]
            if all(files):
                with suppress(RuntimeError):  # FAISS's word for a file that was replaced this very moment
                    return last, shards, Index(list(filter(None, files)))
        raise Unavailable("The index's files are damaged again as soon as they are rebuilt: check the storage.")

    def _file(self, shard: Shard, sharding: Sharding) -> Path | None:
        try:
            return self._archive.shards.file(shard)
        except (Missing, Damaged) as error:
            if shard in self._archive.shards.of(self._encoder):  # not merely replaced a moment ago
                log.warning("The index file %s: rebuilding it from the database.", error)
                sharding.rebuild(shard)
            return None
