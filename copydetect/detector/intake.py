"""From entries to descriptions. Bytes that the archive knows are neither decoded nor described again."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from copydetect.archive import uploads
from copydetect.archive.photos import digest_of, put_photo
from copydetect.archive.records import Arrival, Standing
from copydetect.archive.rows import record_key
from copydetect.detector.runtime import Runtime, encoder_of
from copydetect.embedding import Description
from copydetect.photos import Entry, Photo, UnreadablePhoto, decode, read_bytes

if TYPE_CHECKING:
    from copydetect.release import Release


@dataclass
class Job:
    """One entry on its way to an answer. It has no size if it can't be read, and no digest if its file can't."""

    entry: Entry
    digest: str = ""
    size: tuple[int, int] | None = None
    description: Description | None = None
    photo: Photo | None = None
    standing: Standing | None = None
    error: str = ""
    timings: dict[str, float] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return record_key(self.entry, self.digest)

    def pixels(self) -> Photo:
        self.photo = self.photo or decode(self.entry.source)
        return self.photo


@contextmanager
def timed(step: str, *jobs: Job) -> Iterator[None]:
    """The jobs share the block's time."""
    start = time.perf_counter()
    yield
    for job in jobs:
        job.timings[step] = job.timings.get(step, 0.0) + (time.perf_counter() - start) / len(jobs)


@dataclass(frozen=True)
class Intake:
    """With `keep`, new bytes go into the store. With `query`, descriptions are to be searched with."""

    runtime: Runtime
    release: Release | None
    keep: bool
    query: bool

    @property
    def encoder(self) -> str:
        return encoder_of(self.release) if self.release else ""

    def read(self, entries: Sequence[Entry]) -> list[Job]:
        jobs = [Job(entry) for entry in entries]
        first: dict[str, Job] = {}
        unstored: list[tuple[Job, bytes]] = []
        for job in jobs:
            try:
                self._read(job, first, unstored)
            except UnreadablePhoto as error:
                job.size, job.error = None, error.cause
        self._put(unstored)
        fresh = [job for job in first.values() if job.description is None]
        if fresh and self.release:
            with timed("describe", *fresh):
                described = self.release.describe([job.pixels() for job in fresh], self.query)
            for job, description in zip(fresh, described, strict=True):
                job.description = description
        for job in jobs:
            if job.size and not job.description and job.digest in first:
                job.description = first[job.digest].description
            if not self.query:
                job.photo = None
        return jobs

    def commit(self, jobs: list[Job], owner: str) -> None:
        """The jobs that are new join the archive, and each readable one gets its standing."""
        archive = self.runtime.archive
        new = [(job, job.size) for job in jobs if job.size and not job.standing]
        if new:
            arrivals = [Arrival(job.entry, job.digest, size, job.description) for job, size in new]
            with timed("store", *(job for job, _ in new)):
                standings = archive.records.add(arrivals, self.encoder, owner=owner, to_check=self.query)
            for (job, _), standing in zip(new, standings, strict=True):
                job.standing = standing
            self.runtime.note_growth(self.encoder)
        for job in jobs:
            # A path that couldn't be opened says nothing about the claim, and may work next time.
            received = job.digest or isinstance(job.entry.source, bytes)
            if job.error and received and job.entry.claim.claim and self.query and self.release:
                archive.answers.store_unreadable(job.entry, job.digest, job.error, owner, self.release.id)

    def _put(self, unstored: list[tuple[Job, bytes]]) -> None:
        archive = self.runtime.archive
        with timed("store", *(job for job, _ in unstored)):
            uploads.begin(archive.database, [job.digest for job, _ in unstored])
            for job, data in unstored:
                put_photo(archive.store, job.digest, job.entry.source, data)

    def _read(self, job: Job, first: dict[str, Job], unstored: list[tuple[Job, bytes]]) -> None:
        """`first` has the job that decoded each of the batch's contents, and `unstored` the bytes to be kept."""
        archive = self.runtime.archive
        with timed("decode", job):
            data = read_bytes(job.entry.source)
            job.digest = digest_of(data)
        if known := archive.vectors.known(self.encoder, [job.digest]).get(job.digest):
            if self.keep:
                with timed("store", job):
                    archive.losses.heal(job.digest, data)
            job.size = known[0]
            job.standing = archive.records.standing(job.key)
            if self._will_do(job) and (known[1] or not self.release):
                job.description = known[1]
                return
        if twin := first.get(job.digest):
            job.size, job.photo = twin.size, twin.photo
            return
        with timed("decode", job):
            job.photo = decode(data)
        if self.keep and not known:
            unstored.append((job, data))
        job.size, first[job.digest] = job.photo.size, job

    def _will_do(self, job: Job) -> bool:
        """A stored description lacks a query's quarter turns. That is no loss where the verdict is settled already:
        by another record with the same bytes, or by this record's own stored answer.
        """
        return not self.query or not job.standing or (self.keep and job.standing.answered)
