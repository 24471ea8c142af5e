"""Where a snapshot's photos come from: a folder, or the archive."""

import hashlib
import heapq
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from copydetect.archive import Archive, Record
from copydetect.photos import Claim, Listing, UnreadablePhoto, read_bytes
from copydetect.photos.ids import id_key


@dataclass(frozen=True)
class Source:
    """A record, not yet read. `digest` is empty unless it is known without reading."""

    name: str
    claim: Claim
    shoot: str
    read: Callable[[], bytes]
    digest: str = ""


def from_archive(archive: Archive, most: int, wanted: Collection[str]) -> Iterator[Source]:
    """The records of the `wanted` digests, and a sample of `most` others.

    The sample is the claims with the lowest hashes, so a claim leaves it only when a new one takes its place.
    PDFs and videos are left out, as the recipes are made for photos.
    """
    chosen: list[Record] = []

    def others() -> Iterator[Record]:
        for record in archive.records.all():
            if record.digest != record.file:
                continue
            if record.digest in wanted:
                chosen.append(record)
            else:
                yield record

    sample = heapq.nsmallest(most, others(), key=_lot)
    for record in sorted(chosen + sample, key=lambda record: record.id):
        yield Source(record.name, record.claim, record.shoot, partial(archive.read, record.digest), record.digest)


def _lot(record: Record) -> bytes:
    # Not the hash that chooses a split, whose lowest values all mean training.
    return hashlib.sha256(f"sample {id_key(record.claim.claim) or record.shoot or record.digest}".encode()).digest()


def from_listing(listing: Listing, folder: Path) -> Iterator[Source]:
    """Names are relative to the folder, so that moving it makes no new version."""

    def relative(name: str) -> str:
        return name.removeprefix(f"{folder}/")

    for entry in listing.entries:
        yield Source(relative(entry.id), entry.claim, entry.shoot, partial(read_bytes, entry.source))
    for missing in listing.missing:
        yield Source(relative(missing.id), Claim(), "", partial(_refuse, missing.cause))


def _refuse(cause: str) -> bytes:
    raise UnreadablePhoto(cause)
