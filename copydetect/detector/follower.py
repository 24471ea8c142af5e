"""One encoder's index, kept in step with the archive by replaying the change log."""

import logging
import threading
from collections.abc import Callable, Collection
from concurrent.futures import CancelledError, Executor, Future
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
_FAR_BEHIND = 20_000  # changes, which take longer to replay than the shards that have them take to open


class Follower:
    """`on_forget` hears the digests of forgotten photos. With no `sharding`, every vector is searched exactly.

    A new shard is fetched, checked and opened in the `background`. Until then its photos are searched where they were.
    """

    def __init__(
        self,
        archive: Archive,
        encoder: str,
        sharding: Sharding | None,
        on_forget: Callable[[Collection[str]], None],
        background: Executor | None = None,
    ) -> None:
        self._archive, self._encoder, self._sharding, self._on_forget = archive, encoder, sharding, on_forget
        self._background = background
        self._index = Index()
        self._files: dict[Shard, Path] = {}
        self._seen: int | None = None
        self._resharded = self._adopted = 0  # the last change of the shards, and the change as of which we have them
        self._adopting: Future[None] | None = None
        self._lock, self._fetching = threading.Lock(), threading.Lock()

    def at(self, change: int) -> Index:
        """The index, with at least every change up to this one."""
        if self._seen is None or change - self._seen > _FAR_BEHIND:
            self._adopt(change - _FAR_BEHIND)
        with self._lock:
            self._replay(change)
            due = self._resharded > self._adopted
            if due and self._background and (not self._adopting or self._adopting.done()):
                self._adopting = self._background.submit(self._adopt_unasked)
        if due and not self._background:
            self._adopt(self._resharded)
        return self._index

    def _replay(self, last: int) -> None:
        assert self._seen is not None
        for page in self._archive.changes.between(self._encoder, self._seen, last) if self._seen < last else ():
            forgotten = [change for change in page if change.kind is ChangeKind.FORGET]
            self._index.add(batch_of([(change.vector_id, change.description) for change in page if change.description]))
            self._index.remove([change.vector_id for change in forgotten])
            self._on_forget([change.digest for change in forgotten])
            self._resharded = max([self._resharded, *(one.number for one in page if one.kind is ChangeKind.SHARDS)])
            self._seen = page[-1].number
        self._seen = max(self._seen, last)

    def _adopt_unasked(self) -> None:
        try:
            self._adopt(self._resharded)
        except CancelledError:
            return
        except Exception:  # nobody waits for this thread, and the next search has it try again
            log.exception("A new index file could not be opened, so search goes on without it, and slower.")

    def _adopt(self, change: int) -> None:
        """Take up the shards as of this change or later, and whatever has happened outside them."""
        with self._fetching:
            if self._seen is not None and self._adopted >= change:
                return
            fetched, files = self._fetch()
            with self._lock:
                seen = self._seen or 0
                # Shards only grow, unless the encoder's vectors have been dropped.
                grown = not seen or (files and all(any(_within(old, new) for new in files) for old in self._files))
                index, after, known = (self._index, seen, self._files) if grown else (Index(), 0, {})
                # Those forgotten after `fetched` too, which does no harm.
                since = min([seen or fetched, *(shard.built_at for shard in files if shard not in known)])
                forgotten = self._archive.changes.forgotten(self._encoder, since)
                index.remove([one.vector_id for one in forgotten])
                self._on_forget([one.digest for one in forgotten])
                index.use(list(files.values()), [(shard.first, shard.last) for shard in files])
                for first, end in gaps(list(files), last := max(fetched, seen)):
                    for page in self._archive.vectors.between(self._encoder, max(first, after + 1), end):
                        index.add(batch_of(page))
                self._index, self._files, self._seen, self._adopted = index, files, last, fetched

    def _fetch(self) -> tuple[int, dict[Shard, Path]]:
        """The last change, and the shards as of then or later. Only the new ones are read."""
        for _ in range(_ATTEMPTS):
            last = self._archive.changes.head().change
            if not self._sharding:
                return last, {}
            shards = self._archive.shards.of(self._encoder)
            files = {shard: self._files.get(shard) or self._open(shard, self._sharding) for shard in shards}
            if all(files.values()):
                return last, {shard: file for shard, file in files.items() if file}
        raise Unavailable("The index's files are damaged again as soon as they are rebuilt: check the storage.")

    def _open(self, shard: Shard, sharding: Sharding) -> Path | None:
        try:
            file = self._archive.shards.file(shard)
        except (Missing, Damaged) as error:
            if shard in self._archive.shards.of(self._encoder):  # not merely replaced a moment ago
                log.warning("The index file %s: rebuilding it from the database.", error)
                sharding.rebuild(shard)
            return None
        with suppress(FileNotFoundError, RuntimeError):  # replaced this very moment; the second is FAISS's word for it
            self._index.open(file)
            return file
        return None


def _within(old: Shard, new: Shard) -> bool:
    return new.first <= old.first and old.last <= new.last
