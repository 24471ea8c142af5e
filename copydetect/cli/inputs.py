"""Turns the flags of `scan`, `add` and `check` into photos, and says what is amiss with them."""

import os
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from copydetect.cli.console import count, note
from copydetect.detector import Result
from copydetect.errors import CopydetectError
from copydetect.photos import Listing, ListingOptions, list_photos
from copydetect.reports.findings import RunSummary
from copydetect.settings import Workspace

_NAMED = 20  # of files that are merely passed over; the report names them all


def user_downloads() -> Path:
    """The cache of `scan --download`, which leaves the workspace alone."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "copydetect" / "downloads"


@contextmanager
def listed(arguments: Namespace, workspace: Workspace, downloads: Path) -> Iterator[Listing]:
    columns: dict[str, list[str]] = {}
    for field, name in arguments.column:
        columns.setdefault(field, []).extend([name] if name else [])
    options = ListingOptions(
        columns=columns,
        encoding=arguments.encoding,
        sheet=arguments.sheet,
        date_order=arguments.date_order,
        timezone=_zone(arguments.timezone) if arguments.timezone else None,
        catalogue=arguments.catalogue,
        claim_from=arguments.claim_from,
        downloads=downloads if arguments.download else None,
        skip=(workspace.var, workspace.root / "mlruns", downloads),
        documents=True,
    )
    with list_photos(arguments.paths, arguments.manifest, options) as listing:
        _tell(listing)
        if not listing.entries:
            _refuse(listing, ", ".join(map(str, arguments.paths)))
        for missing in listing.missing:
            _note_unreadable(missing.id, missing.cause)
        yield listing


def tally(summary: RunSummary, result: Result) -> None:
    summary.note(result)
    if result.error:
        _note_unreadable(result.entry.id, result.error)
    if result.unread:
        note(f"read in part: {result.entry.id}: {result.unread}")


def _note_unreadable(name: str, cause: str) -> None:
    note(f"unreadable: {name}: {cause}")


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise CopydetectError(f"--timezone: '{name}' is unknown; write it like Europe/Berlin") from None


def _tell(listing: Listing) -> None:
    if listing.unsupported:
        kinds = Counter(kind for _, kind in listing.unsupported)
        heading = "Unsupported, and passed over: " + ", ".join(count(number, kind) for kind, number in kinds.items())
        _name(heading, [name for name, _ in sorted(listing.unsupported, key=lambda file: file[1] == "other file")])
    if listing.unlisted:
        _name(f"Not listed, so taken to have no claim: {count(len(listing.unlisted), 'photo')}", listing.unlisted)
    if (
        len(listing.entries) > 1
        and len(claims := {entry.claim.claim for entry in listing.entries}) == 1
        and any(claims)
    ):
        note(f"All these photos are of claim {claims.pop()}, so none is reported against another of them.")


def _name(heading: str, names: Sequence[str]) -> None:
    note(heading)
    for name in names[:_NAMED]:
        note(f"  {name}")
    if len(names) > _NAMED:
        note(f"  and {len(names) - _NAMED:,} more, which --report names")


def _refuse(listing: Listing, place: str) -> None:
    if not listing.missing:
        raise CopydetectError(f"no photos in {place}: name a folder of JPEG, PNG, HEIC or other photos")
    *others, last = listing.missing
    for missing in others:
        _note_unreadable(missing.id, missing.cause)
    raise CopydetectError(f"{last.id}: {last.cause}")
