"""From entries to descriptions. A photo that the archive knows is neither decoded nor described again."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from more_itertools import chunked

from copydetect.archive import Record, uploads
from copydetect.archive.photos import digest_of, put_photo
from copydetect.archive.records import Arrival, Standing
from copydetect.archive.rows import record_key
from copydetect.attachments import Part, Reading, read_attachment
from copydetect.detector.runtime import NO_PICTURE, Runtime, encoder_of
from copydetect.embedding import Description
from copydetect.photos import Entry, Photo, UnreadablePhoto, decode, read_bytes

if TYPE_CHECKING:
    from copydetect.release import Release

_BATCH = 8  # pictures that are described at once


@dataclass(eq=False)
class JobPicture:
    """A photo, a page or a frame. `source` is empty for one that `load` gets from the archive."""

    part: Part
    load: Callable[[], Photo]
    source: Path | bytes = b""
    description: Description | None = None
    photo: Photo | None = None

    @classmethod
    def of(cls, part: Part, source: Path | bytes, photo: Photo | None = None) -> JobPicture:
        return cls(part, partial(decode, source), source, photo=photo)

    @property
    def sufficient(self) -> bool:
        return bool(self.description and self.description.sufficient)

    @property
    def described(self) -> Description:
        assert self.description
        return self.description

    def pixels(self) -> Photo:
        self.photo = self.photo or self.load()
        return self.photo


@dataclass
class Job:
    """One entry on its way to an answer. It has no pictures if it can't be read, and no digest if its file can't.

    It is `stale` if the archive may know less of the file than its `reading` has.
    """

    entry: Entry
    digest: str = ""
    pictures: list[JobPicture] = field(default_factory=list)
    reading: Reading = field(default_factory=Reading)
    standing: Standing | None = None
    stale: bool = False
    error: str = ""
    timings: dict[str, float] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return record_key(self.entry, self.digest)

    @property
    def insufficient(self) -> bool:
        return all(picture.description and not picture.sufficient for picture in self.pictures)

    def arrival(self) -> Arrival:
        found = {
            one.part.digest: Arrival(Entry("", one.source), one.part.digest, one.part.size, one.description)
            for one in self.pictures
        }
        own = found.pop(
            self.digest, Arrival(self.entry, self.digest, (0, 0), self.pictures[0].description and NO_PICTURE)
        )
        return replace(own, entry=self.entry, reading=self.reading, pictures=tuple(found.values()))

    def lightened(self) -> Job:
        """Lets go of the pixels, and of all that only a search needs."""
        for picture in self.pictures:
            picture.photo, picture.description = None, picture.description and replace(picture.description, page=None)
        return self


def archived_pictures(runtime: Runtime, record: Record, encoder: str = "") -> list[JobPicture]:
    """With the descriptions that the `encoder` has stored."""
    parts = runtime.archive.readings.parts(record) or [Part(record.digest, record.size)]
    stored = runtime.archive.vectors.descriptions(encoder, [part.digest for part in parts])
    return [JobPicture(part, partial(runtime.pixels.get, part.digest), b"", stored.get(part.digest)) for part in parts]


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
        unstored: dict[str, tuple[Path | bytes, bytes]] = {}
        for job in jobs:
            try:
                self._read(job, unstored)
            except UnreadablePhoto as error:
                job.pictures, job.error = [], error.cause
        archive = self.runtime.archive
        with timed("store", *(job for job in jobs if job.digest in unstored)):
            uploads.begin(archive.database, unstored)
            for digest, (source, data) in unstored.items():
                put_photo(archive.store, digest, source, data)
        self._describe([job for job in jobs if any(picture.description is None for picture in job.pictures)])
        for picture in (picture for job in jobs for picture in job.pictures if not self.query):
            picture.photo = None
        return jobs

    def commit(self, jobs: list[Job], owner: str) -> None:
        """The jobs that are new join the archive, and each readable one gets its standing."""
        archive = self.runtime.archive
        if new := [job for job in jobs if job.pictures and (job.stale or not job.standing)]:
            with timed("store", *new):
                arrivals = [job.arrival() for job in new]
                standings = archive.records.add(arrivals, self.encoder, owner=owner, to_check=self.query)
            for job, standing in zip(new, standings, strict=True):
                job.standing = standing
            self.runtime.note_growth(self.encoder)
        for job in jobs:
            # A path that couldn't be opened says nothing about the claim, and may work next time.
            received = job.digest or isinstance(job.entry.source, bytes)
            if job.error and received and job.entry.claim.claim and self.query and self.release:
                archive.answers.store_unreadable(job.entry, job.digest, job.error, owner, self.release.id)

    def _read(self, job: Job, unstored: dict[str, tuple[Path | bytes, bytes]]) -> None:
        """`unstored` gets what is to be kept: by digest, where it came from and its bytes."""
        archive, source = self.runtime.archive, job.entry.source
        with timed("decode", job):
            data = read_bytes(source)
            job.digest = digest_of(data)
        contents = {job.digest: (source, data)}
        known = archive.vectors.known(self.encoder, contents)
        job.standing = archive.records.standing(job.key) if known else None
        stored = archive.readings.of(job.digest) if known else None
        if stored and not (stored.parts or stored.unread):
            job.reading, job.pictures = stored, [JobPicture.of(Part(job.digest, known[job.digest][0]), source)]
        else:  # pages and frames are taken out anew, which mends a lost one, and may get further than last time
            with timed("decode", job):
                attachment = read_attachment(data, job.digest)
            contents = {one.part.digest: (one.data, one.data) for one in attachment.pictures} | contents
            job.pictures = [
                JobPicture.of(one.part, contents[one.part.digest][0], one.photo) for one in attachment.pictures
            ]
            job.reading, job.stale = attachment.reading, True
            known = archive.vectors.known(self.encoder, contents) if job.reading.parts else known
        for picture in job.pictures if self._will_do(job) else ():
            picture.description = known.get(picture.part.digest, (None, None))[1]
        for digest, content in contents.items() if self.keep else ():
            if digest in known:
                with timed("store", job):
                    archive.losses.heal(digest, content[1])
            else:
                unstored[digest] = content

    def _describe(self, jobs: list[Job]) -> None:
        """Each content once, however often the batch has it."""
        if not (jobs and self.release):
            return
        due = [picture for job in jobs for picture in job.pictures if picture.description is None]
        described: dict[str, Description] = {}
        with timed("describe", *jobs):
            for some in chunked({picture.part.digest: picture for picture in due}.values(), _BATCH):
                photos, share = [picture.pixels() for picture in some], self.runtime.workers.share
                found = self.release.describe(photos, self.query, findable=self.keep, share=share)
                described |= zip((picture.part.digest for picture in some), found, strict=True)
        for picture in due:
            picture.description = described[picture.part.digest]

    def _will_do(self, job: Job) -> bool:
        """A stored description lacks a query's quarter turns. That is no loss where the verdict is settled already:
        by another record with the same bytes, or by this record's own stored answer.
        """
        return not self.query or not job.standing or (self.keep and job.standing.answered)
