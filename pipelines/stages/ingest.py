"""Taking claim exports from the inbox into the archive.

An export is a ZIP or a folder at the top of the inbox. Nothing there is ever moved or deleted: the archive notes
what each export held, and it is taken again only if that changes.
"""

import shutil
import tempfile
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path

from fsspec import AbstractFileSystem, url_to_fs

from copydetect.archive import Archive
from copydetect.detector import Detector
from copydetect.errors import CopydetectError
from copydetect.photos import Entry, ListingOptions, list_photos
from copydetect.settings import Workspace
from copydetect.storage import Unavailable

SETTLED = timedelta(minutes=1)
"""An export that was written to more recently may still be arriving."""
AT_ONCE = 100


def waiting(workspace: Workspace, now: datetime | None = None) -> list[str]:
    files, inbox = _inbox(workspace)
    try:
        found = files.ls(inbox, detail=True)
    except FileNotFoundError:  # as an S3 prefix is, while it is empty
        if "://" in workspace.settings.lifecycle.inbox and files.exists(inbox.partition("/")[0]):
            return []
        raise CopydetectError(f"The inbox {inbox} doesn't exist: make it, or change lifecycle.inbox.") from None
    except PermissionError as error:
        raise CopydetectError(f"The inbox {inbox} can't be listed (in S3 that takes s3:ListBucket): {error}") from error
    names = [Path(entry["name"]).name for entry in found if entry["name"].rstrip("/") != inbox]
    exports = []
    with Archive.open(workspace) as archive:
        for name in sorted(name for name in names if not name.startswith(".")):
            contents, written = _contents(files, f"{inbox}/{name}")
            if (
                written
                and written < (now or datetime.now(UTC)) - SETTLED
                and archive.notes.get(_note(name)) != contents
            ):
                exports.append(name)
    return exports[:AT_ONCE]


def ingest(workspace: Workspace, export: str) -> str:
    """Check and add one export's photos. One that can't be understood fails once, and then waits to be mended."""
    files, inbox = _inbox(workspace)
    place = f"{inbox}/{export}"
    contents, _ = _contents(files, place)
    with Detector.open(workspace) as detector, tempfile.TemporaryDirectory() as scratch:
        detector.warm()
        _download(files, place, Path(scratch) / export)
        try:
            with list_photos([Path(scratch) / export], options=ListingOptions(flags=False, documents=True)) as listing:
                entries = [_at_home(entry, scratch, inbox) for entry in listing.entries]
                results = detector.check(entries, add=True, short=listing.short)
                counts = Counter(str(result.verdict) for result in results)
                counts.update(missing=len(listing.missing), unsupported=len(listing.unsupported))
        except Unavailable:
            raise
        except CopydetectError as error:
            detector.archive.notes.set(_note(export), contents)
            raise CopydetectError(str(error).replace(scratch, inbox)) from error
        detector.archive.notes.set(_note(export), contents)
    return f"{export}: {', '.join(f'{count:,} {what}' for what, count in counts.items() if count) or 'no photos'}"


def _inbox(workspace: Workspace) -> tuple[AbstractFileSystem, str]:
    inbox, storage = workspace.settings.lifecycle.inbox, workspace.settings.storage
    if not inbox:
        raise CopydetectError("There is no inbox: set lifecycle.inbox to a folder or to s3://bucket/prefix.")
    if not inbox.startswith("s3://"):
        files, path = url_to_fs(str(workspace.root / inbox))
    else:
        secret = storage.secret_key and storage.secret_key.get_secret_value()
        files, path = url_to_fs(
            inbox,
            endpoint_url=storage.endpoint,
            key=storage.access_key,
            secret=secret,
            client_kwargs={"region_name": storage.region},
            use_listings_cache=False,
        )
    return files, path.rstrip("/")


def _contents(files: AbstractFileSystem, place: str) -> tuple[str, datetime | None]:
    """A hash of the export's names, sizes and times, and when it was last written to."""
    listed = [
        (name, info["size"], info.get("LastModified") or datetime.fromtimestamp(info["mtime"], UTC))
        for name, info in sorted(files.find(place, detail=True).items())
    ]
    return sha256(repr(listed).encode()).hexdigest(), max((time for *_, time in listed), default=None)


def _download(files: AbstractFileSystem, place: str, copy: Path) -> None:
    """File by file, since fsspec's `get` would take brackets in a name for a pattern."""
    for name in files.find(place):
        target = copy / name.removeprefix(place).lstrip("/")
        if name.endswith("/") or ".." in target.parts:  # S3 allows both in a key
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        with files.open(name) as source, target.open("wb") as file:
            shutil.copyfileobj(source, file)


def _at_home(entry: Entry, scratch: str, inbox: str) -> Entry:
    """Named by its place in the inbox, so that taking it twice makes one record."""
    name = entry.id.replace(scratch, inbox, 1)
    return replace(entry, id=name, origin=name)


def _note(export: str) -> str:
    return f"ingested {sha256(export.encode(errors='surrogateescape')).hexdigest()[:32]}"
