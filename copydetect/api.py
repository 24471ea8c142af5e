"""The Python API, which `import copydetect` gives."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from copydetect.archive import Archive
from copydetect.attachments import Part, place_fields, read_attachment
from copydetect.decision import Judgement, Verdict
from copydetect.detector import Detector
from copydetect.detector.comparing import compare_files
from copydetect.detector.loading import load_release
from copydetect.errors import CopydetectError
from copydetect.photos import Entry, ListingOptions, PhotoSource, UnreadablePhoto, list_photos, read_bytes
from copydetect.photos.date_order import DateOrder
from copydetect.release import STARTER, Release
from copydetect.settings import Workspace
from copydetect.signals import Signal

__all__ = ["Comparison", "CopydetectError", "Findings", "Reuse", "Verdict", "compare", "scan"]


@dataclass(frozen=True)
class Comparison:
    """The answer for photos A and B.

    `score` runs from 0 to 1. `homography` is 3×3, from A's pixels to B's, both upright and at full size. `changed`
    are the regions in which A differs, as (left, top, right, bottom) in A's pixels.

    Of a PDF, a TIFF, a video or an animation, the picture that was judged is on a `page` or at a `second`: A's, and
    then B's. `unread` says what of the two files `compare` could not read.
    """

    verdict: Verdict
    score: float
    reasons: tuple[str, ...]
    inliers: int
    mirrored: bool
    changed: tuple[tuple[int, int, int, int], ...]
    homography: np.ndarray | None = field(repr=False, compare=False)
    page: int | None = None
    second: float | None = None
    reference_page: int | None = None
    reference_second: float | None = None
    unread: str = ""

    @property
    def flagged(self) -> bool:
        return self.verdict.flagged


@dataclass(frozen=True)
class Reuse:
    """`photo`, the comparison's A, matches `original`. Without `direction_known`, either may be the earlier."""

    photo: str
    original: str
    relation: str
    direction_known: bool
    comparison: Comparison


@dataclass(frozen=True)
class Findings:
    """Each group holds photos that match, earliest first. `skipped` says why a file, or a part of it, wasn't judged.

    `signals` has the files with any, each signal with its `kind` and `detail`.
    """

    groups: tuple[tuple[str, ...], ...]
    pairs: tuple[Reuse, ...]
    skipped: Mapping[str, str]
    signals: Mapping[str, tuple[Signal, ...]] = field(default_factory=dict)


def compare(a: PhotoSource, b: PhotoSource, *, workspace: Path | str | None = None) -> Comparison:
    """Whether `a` reuses `b`. Each is a path, a file's bytes, a Pillow image or a uint8 RGB array.

    The starter release judges, or that of `workspace`. Raises CopydetectError if a photo can't be read.
    """
    first, second = read_attachment(a), read_attachment(b)
    found = compare_files(_release(workspace), first, second)
    return _comparison(found.judgement, found.a.part, found.b.part, found.unread)


def scan(
    photos: Path | str | Iterable[PhotoSource] | Mapping[str, PhotoSource],
    *,
    manifest: Path | str | None = None,
    date_order: DateOrder | None = None,
    workspace: Path | str | None = None,
) -> Findings:
    """All reuse within a folder or a ZIP, or among the photos of a list or a dictionary. Nothing is stored.

    A photo is called by its key in a dictionary, else by its path, else by its place in the list, such as "#0".
    `date_order` settles a manifest's dates such as 26/03/04, as `--date-order` does.
    """
    paths, entries, skipped = _sorted_out(photos)
    options = ListingOptions(date_order=date_order, flags=False, documents=True)
    with list_photos(paths, manifest, options) as listing, Detector.temporary(_release(workspace)) as detector:
        found = detector.scan([*listing.entries, *entries])
    skipped |= {missing.id: missing.cause for missing in listing.missing}
    skipped |= {name: f"unsupported: {kind}" for name, kind in listing.unsupported}
    skipped |= {result.entry.id: result.error for result in found.unreadable}
    skipped |= {result.entry.id: "blank or too small to judge" for result in found.insufficient}
    skipped |= {record.name: record.unread for record in found.remarked if record.unread}
    return Findings(
        tuple(tuple(record.name for record in group.records) for group in found.groups),
        tuple(
            Reuse(
                pair.query.name,
                pair.reference.name,
                pair.relation.value,
                pair.direction.value != "unknown",
                _comparison(pair.judgement, pair.query.part, pair.reference.part),
            )
            for group in found.groups
            for pair in group.pairs
        ),
        skipped,
        {record.name: record.signals for record in found.remarked if record.signals},
    )


def release_in(workspace: Workspace) -> Release:
    """The workspace's live release; the starter where there is no archive, and none is made."""
    folder = STARTER
    if workspace.settings.archive.url or (workspace.var / "archive").exists():
        with Archive.open(workspace) as archive:
            if live := archive.releases.live():
                folder = archive.releases.folder(live.release)
    return load_release(workspace.settings, folder)


def _release(workspace: Path | str | None) -> Release:
    return _starter() if workspace is None else release_in(Workspace.open(workspace))


@cache
def _starter() -> Release:
    return Release.starter()


def _sorted_out(
    photos: Path | str | Iterable[PhotoSource] | Mapping[str, PhotoSource],
) -> tuple[list[Path | str], list[Entry], dict[str, str]]:
    """The paths to search, the photos that are at hand, and the causes for those that are no photos."""
    if isinstance(photos, bytes | np.ndarray | Image.Image):
        raise CopydetectError("scan takes a folder or several photos: put them in a list")
    if isinstance(photos, Path | str):
        if not Path(photos).exists():
            raise CopydetectError(f"{photos}: no such file or folder")
        return [photos], [], {}
    paths: list[Path | str] = []
    if not isinstance(photos, Mapping):
        listed = list(photos)
        paths = [photo for photo in listed if isinstance(photo, Path | str)]
        photos = {f"#{place}": photo for place, photo in enumerate(listed) if not isinstance(photo, Path | str)}
    entries, skipped = [], {}
    for name, photo in photos.items():
        try:
            entries.append(
                Entry(name, Path(photo) if isinstance(photo, Path | str) else read_bytes(photo), origin=name)
            )
        except UnreadablePhoto as error:
            skipped[name] = error.cause
    return paths, entries, skipped


def _comparison(found: Judgement, a: Part | None, b: Part | None, unread: str = "") -> Comparison:
    more: dict[str, Any] = place_fields(a) | place_fields(b, "reference_") | {"unread": unread}
    return Comparison(
        found.verdict,
        found.score,
        found.reasons,
        found.inliers,
        found.mirrored,
        found.changed,
        found.homography,
        **more,
    )
