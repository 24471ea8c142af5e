"""The kinds of value that requests carry, checked where they enter."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Literal

from fastapi import UploadFile
from pydantic import AfterValidator, BeforeValidator, StringConstraints, ValidationInfo
from starlette.datastructures import UploadFile as ParsedFile

from copydetect.errors import CopydetectError
from copydetect.photos import Claim, Entry
from copydetect.photos.dates import parse_date
from copydetect.photos.fields import read_moment, read_source
from copydetect.photos.ids import read_id, tidy_id
from copydetect.photos.limits import MAX_FIELD_LENGTH

NOTE_LENGTH = 4000
_NO_MOMENT = "isn't a date, or can be read in two ways: write it like 2026-03-04T09:30:00Z"


def storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("contains a NUL character: remove it")
    return text


def _id(text: str, info: ValidationInfo) -> str:
    try:
        return read_id(str(info.field_name), text)
    except CopydetectError as error:
        raise ValueError(str(error)) from None


def _reading(read: Callable[[str], object], complaint: str) -> BeforeValidator:
    def checked(value: object) -> object:
        try:
            return read(value) if isinstance(value, str) else value
        except CopydetectError:
            raise ValueError(complaint) from None

    return BeforeValidator(checked)


def _file(value: object) -> object:
    if not isinstance(value, ParsedFile):
        raise ValueError("must be the file itself, as a multipart part with a file name; a link is never fetched")
    return value


# What is looked up: N/A stays as it is, since an empty filter would fit everything.
Text = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=MAX_FIELD_LENGTH),
    AfterValidator(storable),
    AfterValidator(tidy_id),
]
ClaimField = Annotated[Text, AfterValidator(_id)]
Source = Annotated[Literal["claim", "catalogue"], _reading(read_source, "must be 'claim' or 'catalogue'")]
SubmittedAt = Annotated[datetime | None, _reading(read_moment, _NO_MOMENT)]
Note = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=NOTE_LENGTH),
    AfterValidator(storable),
    # A browser counts a line break as one character, and sends two.
    BeforeValidator(lambda note: note.replace("\r\n", "\n") if isinstance(note, str) else note),
]
Moment = Annotated[datetime, _reading(parse_date, _NO_MOMENT)]
Upload = Annotated[UploadFile, BeforeValidator(_file)]


def name_of(upload: UploadFile) -> str:
    """A label and no more: the archive keeps bytes under their hash."""
    return re.sub(r"[\x00-\x1f\x7f]", " ", upload.filename or "").strip()[-MAX_FIELD_LENGTH:] or "photo"


def entry_of(upload: UploadFile, claim: Claim) -> Entry:
    """Reads the upload into memory, so call it in a worker."""
    return Entry(name_of(upload), upload.file.read(), claim)
