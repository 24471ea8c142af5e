"""Where a snapshot's photos come from: a folder, or the archive."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from copydetect.archive import Archive
from copydetect.photos import Claim, Listing, UnreadablePhoto, read_bytes


@dataclass(frozen=True)
class Source:
    """A record, not yet read. `digest` is empty unless it is known without reading."""

    name: str
    claim: Claim
    shoot: str
    read: Callable[[], bytes]
    digest: str = ""


def from_archive(archive: Archive) -> Iterator[Source]:
    """Without the PDFs and videos, as the recipes are made for photos."""
    for record in (record for record in archive.records.all() if record.digest == record.file):
        yield Source(record.name, record.claim, record.shoot, partial(archive.read, record.digest), record.digest)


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
