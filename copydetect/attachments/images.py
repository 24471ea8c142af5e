"""The photo formats: one picture as a rule, but every page of a TIFF and the frames of an animation."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from PIL import ExifTags, Image

from copydetect.attachments import frames, looks
from copydetect.attachments.attachment import SIDE, Finding, Part, Picture
from copydetect.photos import Photo, UnreadablePhoto, limits
from copydetect.photos.decoder import cause_of, opened, render
from copydetect.signals.metadata import of_image

_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")  # a HEIC's or a JPEG's further pictures are shown by no viewer
_PREVIEW_OR_MASK = 0b101  # bits of a TIFF page's NewSubfileType


def is_plain(data: bytes) -> bool:
    """Whether it is a JPEG or a still PNG. Their decoders are trusted with the process, which spares a copy."""
    if data.startswith(b"\x89PNG"):
        return data.find(b"acTL", 0, data.find(b"IDAT")) < 0
    return data.startswith(b"\xff\xd8")


def count_pixels(data: bytes) -> Iterator[int]:
    with opened(data) as image:
        yield image.width * image.height


def read(data: bytes, digest: str = "") -> Iterator[Finding]:
    """The file itself stands for its first picture."""
    with opened(data) as image:
        photo = Photo(*render(image), digest or hashlib.sha256(data).hexdigest())
        own = Picture(Part(photo.digest, photo.size), data, photo)
        yield of_image(image)
        if image.format == "TIFF" and getattr(image, "is_animated", False):
            yield from _pages(image, own)
        elif image.format in _ANIMATED and getattr(image, "is_animated", False):
            yield from _animation(image, replace(own, part=replace(own.part, second=0.0)))
        else:
            yield own


def _pages(image: Image.Image, own: Picture) -> Iterator[Finding]:
    yield replace(own, part=replace(own.part, page=1, paperwork=looks.is_paperwork(own.decoded().pixels)))
    page = 1
    for index in count(1):
        try:
            image.seek(index)
        except EOFError:
            return
        if image.getexif().get(ExifTags.Base.NewSubfileType, 0) & _PREVIEW_OR_MASK:
            continue
        if (page := page + 1) > limits.MAX_PAGES:
            yield f"the pages from {page} on were not read: the limit is {limits.MAX_PAGES} pages"
            return
        try:
            pixels, _ = render(image, SIDE)
        except Exception as error:  # the next page may be whole
            yield f"page {page} was not read: {cause_of(error, b'')}"
            continue
        yield of_image(image)
        if not looks.is_blank(pixels):
            yield Picture.of(Image.fromarray(pixels), page=page, paperwork=looks.is_paperwork(pixels))


def _animation(image: Image.Image, own: Picture) -> Iterator[Finding]:
    chooser, second = frames.Chooser(), 0.0
    chooser.offer(own.decoded().pixels, second, own)
    try:
        for index in count(1):
            second += image.info.get("duration", 0) / 1000
            image.seek(index)
            if index >= limits.MAX_ANIMATION_FRAMES:
                raise UnreadablePhoto(f"the limit is {limits.MAX_ANIMATION_FRAMES} frames")
            chooser.offer(render(image, SIDE)[0], second)
    except EOFError:
        pass
    except Exception as error:
        yield f"the frames from {round(second, 2):g} s on were not read: {cause_of(error, b'')}"
    yield from chooser.chosen()
