"""Releases in memory, each with the index of its own vectors."""

from __future__ import annotations

import logging
import threading
from collections.abc import Collection, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakSet

from cachetools import LRUCache

from copydetect.archive import Archive
from copydetect.archive.changes import LogPosition
from copydetect.detector.follower import Follower
from copydetect.detector.ignoring import Ignoring
from copydetect.detector.loading import load_release
from copydetect.detector.pixels import LOST, Pixels
from copydetect.detector.sharding import Sharding
from copydetect.detector.workers import Workers
from copydetect.embedding import Description
from copydetect.errors import CopydetectError
from copydetect.index import Index
from copydetect.photos import decode
from copydetect.settings import Settings

if TYPE_CHECKING:
    from copydetect.release import Release

log = logging.getLogger(__name__)
NO_PICTURE = Description.from_bytes(b"")  # of a file that only holds pictures, which are described in its place
_KEPT = 2  # the live release, and the one before it


@dataclass(frozen=True)
class Searcher:
    """A release and its index, caught up. They are only ever handed out together."""

    release: Release
    index: Index


def encoder_of(release: Release) -> str:
    """An `Encoder` may stand in for a release where nothing is judged."""
    return getattr(release, "encoder_id", release.id)


class Runtime:
    def __init__(self, archive: Archive, settings: Settings) -> None:
        self.archive, self.settings = archive, settings
        self.pixels = Pixels(archive)
        self.ignoring = Ignoring(archive, self.pixels)
        self.sharding = Sharding(archive, settings.index)
        self.workers = Workers(settings.detection.threads)
        self._releases: LRUCache[str, Release] = LRUCache(_KEPT)
        self._followers: LRUCache[tuple[str, bool], Follower] = LRUCache(_KEPT)
        self._in_use: WeakSet[Release] = WeakSet()
        self._loading, self._lock = threading.Lock(), threading.Lock()
        self._background = ThreadPoolExecutor(1, "sharding")
        self._following = ThreadPoolExecutor(1, "following")
        self._growing: Future[None] | None = None
        self._grown_at = 0

    def close(self) -> None:
        """Waits for a shard that is being built."""
        try:
            self._background.shutdown()
        finally:
            self.sharding.cancelled.set()
            self._following.shutdown(cancel_futures=True)
            self.workers.close()

    def release(self, id: str) -> Release:
        """One that the archive holds."""
        with self._lock:
            found = self._releases.get(id)
        if not found:
            with self._loading:  # apart, so that those who need another release don't wait for this one
                with self._lock:
                    found = self._releases.get(id)
                found = found or load_release(self.settings, self.archive.releases.folder(id))
                self.keep(found)
        return found

    def keep(self, release: Release) -> None:
        with self._lock:
            self._releases[release.id] = release

    def searcher(self, release: Release, *, exact: bool = False) -> Searcher:
        """With every photo that has been committed so far, whichever release it came in under."""
        encoder = encoder_of(release)
        head = self.complete(release)
        with self._lock:
            self._in_use.add(release)
            if (encoder, exact) not in self._followers:
                sharding = None if exact else self.sharding
                self._followers[encoder, exact] = Follower(
                    self.archive, encoder, sharding, self.forget, self._following
                )
            follower = self._followers[encoder, exact]
        return Searcher(release, follower.at(head.change))

    def follow(self) -> None:
        """Bring the indexes in memory up to date, so that the claim after a lull doesn't have to."""
        with self._lock:
            followers = list(self._followers.values())
        for follower in followers:
            follower.at(self.archive.changes.head().change)

    def complete(self, release: Release) -> LogPosition:
        """Describe the files that the release has no vectors of. As a rule there are none."""
        encoder = encoder_of(release)
        head = self.archive.changes.head(encoder)
        if head.embedded_to is not None and head.embedded_to >= head.file:
            return head
        self.embed(release)
        return self.archive.changes.head(encoder)

    def embed(self, release: Release, part: int = 0, parts: int = 1) -> int:
        """Returns how many files it described. What is done stays done if it is interrupted."""
        encoder, vectors = encoder_of(release), self.archive.vectors
        vectors.use(encoder)
        head = self.archive.changes.head(encoder)
        span = head.embedded_to or 0, head.file
        count = 0
        batches = self.workers.batches(vectors.lacking(encoder, *span, part, parts))
        for described in self.workers.map(partial(self._describe, release), batches):
            vectors.put(encoder, described)
            count += len(described)
        if parts == 1:
            vectors.mark_complete(encoder, *span)
        return count

    def sweep(self, release: Release, entry: int) -> None:
        """Clear the pairs that an entry of the ignore list explains."""
        [description] = release.describe([self.ignoring.picture(entry)], True)
        if description.sufficient:
            self.ignoring.sweep(entry, description, self.searcher(release).index)

    def note_growth(self, encoder: str) -> None:
        """Now and then, have the index grow in the background."""
        change = self.archive.changes.head().change
        with self._lock:
            due = change - self._grown_at > self.settings.index.exact_up_to // 10
            if due and (not self._growing or self._growing.done()):
                self._grown_at, self._growing = change, self._background.submit(self._grow, encoder)

    def forget(self, digests: Collection[str]) -> None:
        """Drop what this process remembers of these photos."""
        if digests:
            self.pixels.forget(digests)
            self.archive.vectors.forget_landmarks()
            with self._lock:
                releases = [
                    release for release in (*self._in_use, *self._releases.values()) if hasattr(release, "forget")
                ]
            for release in releases:
                release.forget(digests)

    def _grow(self, encoder: str) -> None:
        try:
            self.sharding.grow(encoder, wait=False)
        except CancelledError:
            return
        except CopydetectError as error:
            log.warning("The index could not grow, so search stays exact and slower. %s", error)
        except Exception:  # nobody waits for this thread
            log.exception("The index could not grow, so search stays exact and slower.")

    def _describe(self, release: Release, files: Sequence[tuple[int, str]]) -> dict[int, Description | None]:
        photos, known = {}, self.archive.vectors.known(encoder_of(release), [digest for _, digest in files])
        wrappers = {id: NO_PICTURE for id, digest in files if digest in known and not any(known[digest][0])}
        for id, digest in (file for file in files if file[0] not in wrappers):
            try:
                photos[id] = decode(self.archive.read(digest))
            except LOST as error:
                if self.archive.records.held([digest]):
                    log.warning("A photo is left out of the index. %s", error)
        described = dict(zip(photos, release.describe(list(photos.values())), strict=True)) if photos else {}
        return {id: described.get(id) for id, _ in files} | wrappers
