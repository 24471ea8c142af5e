"""Finds the file that a manifest means, when the manifest was written on another computer."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from more_itertools import map_reduce

from copydetect.photos.decoder import UnreadablePhoto
from copydetect.photos.ids import tidy_id

_Parts = tuple[str, ...]
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")


class Lookup:
    """The files of some folders, by the ends of their paths, in any case and Unicode form."""

    def __init__(self, files: Iterable[tuple[Path, Path]], claims: Collection[str] = ()) -> None:
        """`files` are pairs of a searched folder and a file in it, read only if a path isn't found as it is written.

        A file in a folder named after one of the `claims` fits no other claim: lending it would make an honest
        customer's photo a copy of itself.
        """
        self._files, self._claims = files, claims
        self._by_length: dict[int, dict[_Parts, list[Path]]] = {}
        self._by_claim: dict[_Parts, dict[str, list[Path]]] = {}

    def find(self, name: str, bases: Sequence[Path], claim: str = "") -> Path:
        """The file at `name` from the first base that has one, else the only one that fits. Raises UnreadablePhoto."""
        if exact := self.exact(name, bases, claim):
            return exact
        name = name.replace("\\", "/")
        wanted = _folded(part for part in name.split("/") if part not in ("", "."))
        ends = [wanted[start:] for start in range(len(wanted) if _ABSOLUTE.match(name) else 1)]
        fitting = next((self._by_path[end] for end in ends if end in self._by_path), None)
        if fitting is None and wanted:
            owned = self._ending_in(wanted)
            fitting = owned.get(claim) or owned.get("")
        if not fitting:
            raise UnreadablePhoto("no such file")
        if len(fitting) > 1:
            raise UnreadablePhoto(f"{len(fitting)} files have this name: give its folder too")
        return fitting[0]

    @cached_property
    def _by_path(self) -> dict[_Parts, list[Path]]:
        return dict(map_reduce(self._files, lambda at: _folded(at[1].relative_to(at[0]).parts), lambda at: at[1]))

    def _ending_in(self, end: _Parts) -> dict[str, list[Path]]:
        """The files whose paths end so, by each folder that they lie in. Under "" are those that are no claim's."""
        if len(end) not in self._by_length:
            by_end = self._by_length[len(end)] = {}
            for parts, files in self._by_path.items():
                by_end.setdefault(parts[-len(end) :], []).extend(files)
        if end not in self._by_claim:
            owned = self._by_claim[end] = {}
            for file in self._by_length[len(end)].get(end, ()):
                folders = [tidy_id(folder) for folder in file.parts[:-1]]
                is_free = not any(folder in self._claims for folder in folders[: len(file.parts) - len(end)])
                for folder in {*filter(None, folders), *([""] if is_free else [])}:
                    owned.setdefault(folder, []).append(file)
        return self._by_claim[end]

    @staticmethod
    def exact(name: str, bases: Sequence[Path], claim: str = "") -> Path | None:
        spellings = dict.fromkeys([name, name.replace("\\", "/")])
        paths = [base / spelling for base in bases for spelling in spellings]
        if claim:
            paths += [base / claim / name for base in bases]
        return next(filter(os.path.isfile, paths), None)  # unlike Path.is_file, false for a name that is too long


def _folded(parts: Iterable[str]) -> _Parts:
    return tuple(unicodedata.normalize("NFC", part).casefold() for part in parts)
