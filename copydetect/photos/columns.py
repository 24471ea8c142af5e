"""Which of a manifest's columns, or of a request's names, holds which field."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from copydetect.errors import CopydetectError, Unclear
from copydetect.photos.claim import TEXT_FIELDS

_PHOTO = re.compile(r"photos?(\d*)")
_PHOTO_PLACE = re.compile(r"photos?(\d*)(?:url|link|path|file|filename)s?(\d*)")
# For each other field, the names that stand for it, in order of preference, as `key` gives them.
_NAMES = {
    **{name: (name, f"{name}id", f"{name}(no|number)") for name in TEXT_FIELDS},
    "submitted_at": ("submittedat(utc)?", "submitted(on|date)?"),
    "source": ("source",),
    "shoot": ("shoot",),
}


def key(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def find_columns(header: Sequence[str], mapped: Mapping[str, Sequence[str]]) -> dict[str, list[int]]:
    """The positions of each field that the header has. The user's own mapping comes first."""
    keys = [key(name) for name in header]
    wanted = {field: {key(name) for name in names} for field, names in mapped.items()}
    found = {field: [at for at, name in enumerate(keys) if name in names] for field, names in wanted.items()}
    taken = {at for positions in found.values() for at in positions}
    if "photo" not in mapped:
        found["photo"] = _photo_columns({at: name for at, name in enumerate(keys) if at not in taken})
    for field, patterns in _NAMES.items():
        for pattern in patterns:
            if field not in mapped and not found.get(field):
                found[field] = [at for at, name in enumerate(keys) if at not in taken and re.fullmatch(pattern, name)]
    return {field: positions for field, positions in found.items() if positions}


def _photo_columns(keys: Mapping[int, str]) -> list[int]:
    """Beside `photo`, `Photo URL` is the same picture again, and `Photo URL 2` is another."""
    plain = {at: found[1] for at, name in keys.items() if (found := _PHOTO.fullmatch(name))}
    places = {at: found[1] + found[2] for at, name in keys.items() if (found := _PHOTO_PLACE.fullmatch(name))}
    given = {*plain.values(), *([""] if "1" in plain.values() else [])}
    return sorted([*plain, *(at for at, number in places.items() if number not in given)])


def check_columns(header: Sequence[str], found: Mapping[str, list[int]], mapped: Mapping[str, Sequence[str]]) -> None:
    if not header:
        raise CopydetectError("it is empty: a manifest needs a header with a photo column")
    names = ", ".join(repr(name[:40]) for name in header[:20] if name)
    keys = {key(name) for name in header}
    for field, wanted in mapped.items():
        for name in wanted:
            if key(name) not in keys:
                raise CopydetectError(f"--column {field}={name} names none of its columns: {names}")
    if "photo" not in found:
        raise Unclear(f"no photo column among {names}: rename one to photo", "--column photo=NAME")
    for field, positions in found.items():
        if field != "photo" and len(positions) > 1:
            first, second = (f"'{header[at]}' (column {at + 1})" for at in positions[:2])
            raise CopydetectError(f"both {first} and {second} could be the {field}: rename one")
