"""Choosing a file's reader, and gathering what it finds."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from copydetect.attachments import images, pdf, video
from copydetect.attachments.attachment import Attachment, Finding, Part, Picture, Reading
from copydetect.attachments.isolation import isolated
from copydetect.photos import PhotoSource, UnreadablePhoto, decode, formats, read_bytes
from copydetect.photos.claim import path_text
from copydetect.photos.decoder import room_for
from copydetect.signals import Provenance
from copydetect.signals.credentials import has_credentials, of_credentials


def read_attachment(source: PhotoSource, digest: str = "") -> Attachment:
    """Raises UnreadablePhoto unless the file gives at least one picture. `digest` spares hashing it again."""
    if not isinstance(source, Path | str | bytes):
        photo = decode(source)
        return Attachment(photo.digest, (Picture(Part(photo.digest, photo.size), b"", photo),))
    data = read_bytes(source)
    digest = digest or hashlib.sha256(data).hexdigest()
    pictures: dict[str, Picture] = {}
    provenance: list[Provenance] = []
    unread: list[str] = []
    try:
        for found in _findings(data, digest):
            if isinstance(found, Picture):
                pictures.setdefault(found.part.digest, found)
            elif isinstance(found, Provenance):
                provenance.append(found)
            else:
                unread.append(found)
    except UnreadablePhoto as error:
        place = next((picture.part.place for picture in reversed(pictures.values())), "")
        unread.append(f"what follows {place} was not read: {error.cause}" if place else error.cause)
    if not pictures:
        name = path_text(source) if isinstance(source, Path | str) else ""
        raise UnreadablePhoto("; ".join(unread) or "the file holds no picture", name)
    if has_credentials(data):
        try:
            provenance[:0] = isolated(_credentials, data)
        except UnreadablePhoto as error:
            unread.append(f"its Content Credentials were not read: {error.cause}")
    first = next(iter(pictures.values()))
    kept = [replace(one, part=replace(one.part, follows=one.part.page != first.part.page)) for one in pictures.values()]
    parts = tuple(picture.part for picture in kept if picture.part.place)
    return Attachment(digest, tuple(kept), Reading(parts, Provenance.joined(provenance), "; ".join(unread)))


def _findings(data: bytes, digest: str) -> Iterator[Finding]:
    head = data[: formats.HEAD]
    if images.is_plain(data):
        yield from images.read(data, digest)
    elif formats.is_video(head):
        yield from isolated(video.read, data)
    elif formats.starts_like_photo(head):
        [pixels] = isolated(images.count_pixels, data)
        with room_for(pixels):
            yield from isolated(images.read, data)
    elif formats.is_pdf(data):
        yield from isolated(pdf.read, data)
    else:
        raise UnreadablePhoto(formats.why_not_read(head))


def _credentials(data: bytes) -> Iterator[Provenance]:
    yield of_credentials(data)
