"""From the paths that a user names to photos with their claims, and to all that is amiss with them."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from copydetect.errors import CopydetectError
from copydetect.photos import folders, formats, tables, zips
from copydetect.photos.claim import Claim, Entry, path_text
from copydetect.photos.decoder import UnreadablePhoto
from copydetect.photos.limits import MAX_PHOTOS_PER_CLAIM
from copydetect.photos.lookup import Lookup
from copydetect.photos.manifest import ManifestRow, is_link, read_manifest, read_same_scene, split_photos
from copydetect.photos.options import ListingOptions
from copydetect.photos.paths import ClaimsFromPaths

_MANIFESTS = tuple(f"manifest{suffix}" for suffix in tables.SUFFIXES)
_SAME_SCENE = "same_scene.csv"


@dataclass(frozen=True)
class MissingPhoto:
    """A photo, or a folder, that should be there and can't be had."""

    id: str
    cause: str
    claim: Claim = field(default_factory=Claim)


@dataclass
class Listing:
    """`unsupported` pairs a file with its kind. `unlisted` are entries that the manifest or the rule gave no claim."""

    entries: list[Entry] = field(default_factory=list)
    missing: list[MissingPhoto] = field(default_factory=list)
    unsupported: list[tuple[str, str]] = field(default_factory=list)
    unlisted: list[str] = field(default_factory=list)
    manifests: list[Path] = field(default_factory=list)
    _passed_over: set[str] = field(default_factory=set, repr=False)
    _labels: list[Path] = field(default_factory=list, repr=False)

    @property
    def short(self) -> set[str]:
        """The claims with a file that is missing, or that can't be read for its format."""
        return self._passed_over | {missing.claim.claim for missing in self.missing}

    @property
    def same_scene(self) -> list[tuple[Path, Path]]:
        """The files that a same_scene.csv pairs. Read only when asked for, as detection has no use for them."""
        pairs = []
        for labels in self._labels:
            lookup = Lookup((labels.parent, file) for file in folders.walk(labels.parent, (), lambda *_: None))
            for a, b in read_same_scene(labels, ListingOptions(flags=False)):
                with suppress(UnreadablePhoto):  # a photo that is gone takes its labels with it
                    pairs.append((lookup.find(a, [labels.parent]), lookup.find(b, [labels.parent])))
        return pairs


@contextmanager
def list_photos(
    paths: Iterable[Path | str], manifest: Path | str | None = None, options: ListingOptions | None = None
) -> Iterator[Listing]:
    """The photos at `paths`, each a photo, a folder, a ZIP or a manifest. A ZIP's stay unpacked until the block ends.

    Without `manifest`, each folder's own is used. With it, only those of its photos are listed that lie in `paths`.
    """
    options = options or ListingOptions(flags=False)
    search = _Search(options)
    with ExitStack() as stack:
        for path in map(Path, paths):
            search.add(path, stack)
        yield search.finish(Path(manifest) if manifest else None)


@dataclass(frozen=True)
class _Root:
    """A folder that is searched, and what the user calls it: for a ZIP, the two differ."""

    folder: Path
    shown: Path

    @property
    def unpacked(self) -> bool:
        return self.folder != self.shown

    def name(self, file: Path) -> str:
        return path_text(self.shown / file.relative_to(self.folder) if self.unpacked else file)


class _Search:
    def __init__(self, options: ListingOptions) -> None:
        self.options = options
        self.listing = Listing()
        self.roots: list[_Root] = []
        self.files: dict[Path, _Root] = {}
        self.named: set[Path] = set()  # files given one by one
        self.manifests: dict[Path, _Root] = {}
        self.failed: set[Path] = set()
        self.claimed: set[str] = set()  # real paths that a manifest lists
        self.seen: set[tuple[str, str]] = set()
        self.from_paths = ClaimsFromPaths(options.claim_from) if options.claim_from else None

    def add(self, path: Path, stack: ExitStack) -> None:
        beside = _Root(path.parent, path.parent)
        if path.is_dir():
            self._walk(_Root(path, path))
        elif not path.exists():
            self.listing.missing.append(MissingPhoto(path_text(path), "no such file or folder"))
        elif path.suffix.lower() == ".zip":
            root = _Root(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="copydetect-"))), path)
            for file, cause in zips.unpack(path, root.folder).items():
                self.failed.add(file)
                self.listing.missing.append(MissingPhoto(root.name(file), cause))
            self._walk(root)
        elif path.suffix.lower() in tables.SUFFIXES:
            self.manifests[path] = beside
        else:
            self.files.setdefault(path, beside)
            self.named.add(path)

    def _walk(self, root: _Root) -> None:
        def unreadable(folder: Path, cause: str) -> None:
            self.listing.missing.append(MissingPhoto(root.name(folder), f"the folder can't be read ({cause})"))

        self.roots.append(root)
        found = list(folders.walk(root.folder, self.options.skip, unreadable))
        sheets = [file for file in found if file.suffix.lower() in tables.SUFFIXES and file.name.lower() != _SAME_SCENE]
        manifests = [file for file in sheets if file.name.lower() in _MANIFESTS]
        if root.unpacked and not manifests and len(sheets) == 1:  # a help desk names its export as it likes
            manifests = sheets
        for folder in dict.fromkeys(file.parent for file in manifests):  # of manifest.csv and .xlsx, the first
            self.manifests[min(file for file in manifests if file.parent == folder)] = root
        for file in found:
            if file.name.lower() == _SAME_SCENE:
                self.listing._labels.append(file)
            elif file not in self.manifests:
                self.files.setdefault(file, root)

    @cached_property
    def _by_real_path(self) -> dict[str, Path]:
        return {os.path.realpath(file): file for file in reversed(self.files)}

    def finish(self, manifest: Path | None) -> Listing:
        if manifest:
            self.claimed.add(os.path.realpath(manifest))
            self._read(manifest, _Root(manifest.parent, manifest.parent), given=True)
        else:
            for file, root in self.manifests.items():
                self._read(file, root, given=False)
        unclaimed = Claim(source="catalogue" if self.options.catalogue else "claim")
        for file, root in self.files.items():
            if not self.claimed or os.path.realpath(file) not in self.claimed:
                entry = self._enter(file, root, root.name(file), unclaimed)
                if entry and not entry.claim.claim and (manifest or self.manifests or self.from_paths):
                    self.listing.unlisted.append(entry.id)
        sizes = Counter(entry.claim.claim for entry in self.listing.entries if entry.claim.source == "claim")
        for claim, size in sizes.items():
            if claim and size > MAX_PHOTOS_PER_CLAIM:
                raise CopydetectError(
                    f"claim {claim!r} has {size:,} photos, and the limit is {MAX_PHOTOS_PER_CLAIM:,}: check that "
                    f"the manifest {'or --claim-from ' if self.options.flags else ''}gives each claim its own id"
                )
        return self.listing

    def _read(self, manifest: Path, home: _Root, *, given: bool) -> None:
        """Enters a manifest's photos. One that is `given` may describe far more than the paths hold."""
        rows = read_manifest(manifest, self.options, home.name(manifest))
        self.listing.manifests.append(manifest)
        bases = [manifest.parent, *(root.folder for root in (self.roots if given else [home]))]
        files = (
            (root.folder if given else manifest.parent, file)
            for file, root in self.files.items()
            if given or (root is home and file.is_relative_to(manifest.parent))
        )
        lookup = Lookup(files, {row.claim.claim for row in rows})
        whole = bool(self.roots or self.manifests)  # else only single photos were asked for
        linked: list[tuple[str, ManifestRow]] = []
        for row, name in _photos(rows, bases, lookup):
            if is_link(name):
                linked.append((name, row))
                continue
            try:
                file = lookup.find(name, bases, row.claim.claim)
                real = os.path.realpath(file)
                if home.unpacked and not Path(real).is_relative_to(home.folder.resolve()):
                    raise UnreadablePhoto("not in the ZIP")
            except UnreadablePhoto as error:
                path = manifest.parent / name.replace("\\", "/")
                if whole and path not in self.failed:
                    shown = home.name(path) if path.is_relative_to(home.folder) else name
                    cause = f"{error.cause} (row {row.number} of {manifest.name})"
                    self.listing.missing.append(MissingPhoto(shown, cause, row.claim))
                continue
            file = file if file in self.files else self._by_real_path.get(real, file)
            if file in self.files or not given or self.manifests:
                root = self.files.get(file, home)
                self.claimed.add(real)
                self._enter(file, root, root.name(file), row.claim, row.shoot)
        if whole and linked:
            self._download(linked, home)

    def _download(self, linked: Sequence[tuple[str, ManifestRow]], home: _Root) -> None:
        files: dict[str, Path | str] = {}
        if self.options.downloads:
            from copydetect.photos import links

            files = links.download(list(dict.fromkeys(link for link, _ in linked)), self.options.downloads)
        remedy = "add --download to fetch it" if self.options.flags else "put its file in the export, and name that"
        for link, row in linked:
            file = files.get(link, f"a link: {remedy}")
            if isinstance(file, Path):
                self._enter(file, home, link, row.claim, row.shoot)
            else:
                self.listing.missing.append(MissingPhoto(link, file, row.claim))

    def _enter(self, file: Path, root: _Root, name: str, claim: Claim, shoot: str = "") -> Entry | None:
        listed = bool(claim.claim)
        if self.from_paths:
            claim = self.from_paths.fill(claim, name, root.shown)
        if file not in self.named and (kind := formats.unsupported_kind(file, documents=self.options.documents)):
            self.listing.unsupported.append((name, kind))
            if listed or kind != "other file":  # a claim's folder may hold the shop's own notes
                self.listing._passed_over.add(claim.claim)
            return None
        origin = ""
        if is_link(name):
            origin = name
        elif root.unpacked:
            origin = path_text(root.shown.resolve() / file.relative_to(root.folder))
        entry = Entry(name, file, claim, shoot, origin)
        if (key := (claim.claim, entry.place)) in self.seen:
            return None
        self.seen.add(key)
        self.listing.entries.append(entry)
        return entry


def _photos(rows: Iterable[ManifestRow], bases: Sequence[Path], lookup: Lookup) -> Iterator[tuple[ManifestRow, str]]:
    for row in rows:
        for cell, label in zip(row.photos, row.labels, strict=True):
            for name in split_photos(label)[:1] if label else ():
                with suppress(
                    UnreadablePhoto
                ):  # a link's text comes before its target, if it names a file that is here
                    lookup.find(name, bases, row.claim.claim)
                    cell = label
            names = split_photos(cell)
            is_one_odd_name = names != [cell] and Lookup.exact(cell, bases)
            yield from ((row, name) for name in ([cell] if is_one_odd_name else names))
