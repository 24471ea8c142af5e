"""Where a snapshot's photos come from: a folder, or the archive."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path

from copydetect.archive import Archive, Record, sampling
from copydetect.attachments.attachment import placed
from copydetect.photos import Claim, Listing, UnreadablePhoto, read_bytes

_PARTS = 3  # of one file


@dataclass(frozen=True)
class Source:
    """A record, not yet read. `digest` is empty unless it is known without reading."""

    name: str
    claim: Claim
    shoot: str
    read: Callable[[], bytes]
    digest: str = ""


def from_archive(archive: Archive, most: int, wanted: Iterable[Record]) -> Iterator[Source]:
    """The `wanted` pictures, and a stable sample of `most` of the archive's."""
    sample = (picture for record in sampling.sample(archive.database, most) for picture in _pictures(archive, record))
    chosen = {(one.id, one.digest): one for one in chain(wanted, islice(sample, most))}
    for _, record in sorted(chosen.items()):
        # With no claim to group them, one file's pictures would be each other's negatives.
        shoot = record.shoot or (record.file if record.part and not record.claim.claim else "")
        read = partial(archive.read, record.digest)
        yield Source(placed(record.name, record.part), record.claim, shoot, read, record.digest)


def _pictures(archive: Archive, record: Record) -> list[Record]:
    """A photo, or a few of a file's pages or frames. Not the terms that follow every invoice."""
    if not record.part:
        return [record]
    parts = [part for part in archive.readings.parts(record) if not (part.paperwork and part.follows)]
    return [record.showing(part) for part in sorted(parts, key=lambda part: part.digest)[:_PARTS]]


def copy_ignore_list(archive: Archive, folder: Path) -> list[Record]:
    """Returns the records that entries were cut from."""
    cut_from: list[Record] = []
    for digest, picture, record in sampling.ignored_pictures(archive.database):
        folder.mkdir(exist_ok=True)
        (folder / f"{digest}.png").write_bytes(picture)
        cut_from += filter(None, [record])
    return cut_from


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
