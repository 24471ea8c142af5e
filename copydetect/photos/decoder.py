"""The one decoder: from a file of any supported format to upright sRGB pixels."""

import errno
import hashlib
import io
import math
import stat
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from copydetect.errors import CopydetectError
from copydetect.photos import colour, formats
from copydetect.photos.claim import path_text
from copydetect.photos.limits import MAX_PHOTO_BYTES, MAX_PIXELS

PhotoSource = Path | str | bytes | Image.Image | np.ndarray

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDE = 1024
_LONG = 2.5  # longer than any phone's screen: a panorama or a scrolling screenshot
_DRAFT_SLACK = 0.9  # lets a 4032-pixel JPEG decode at a quarter, 1008, where 1024 was asked for
_STRIP_PIXELS = 4_000_000
_HUGE_PIXELS = 64_000_000
_one_huge_photo = threading.Lock()  # each may take a gigabyte, however many threads are decoding
_TOO_MANY_PIXELS = f"more pixels than the limit of {MAX_PIXELS // 10**6} million"


class UnreadablePhoto(CopydetectError):
    """A file that can't be decoded. `cause` is the message without the file's name."""

    def __init__(self, cause: str, name: str = "") -> None:
        super().__init__(f"{name}: {cause}" if name else cause)
        self.cause = cause


@dataclass(frozen=True, eq=False)
class Photo:
    pixels: np.ndarray = field(repr=False)  # uint8 (H, W, 3), RGB, upright and reduced
    size: tuple[int, int]  # (width, height), upright, at full size
    digest: str  # SHA-256 of the file's bytes, or of the pixels if there is no file


def decode(source: PhotoSource, max_side: int = _SIDE) -> Photo:
    """Reads a photo, reduced to at most `max_side` pixels a side, or to about `max_side`² pixels if it is very long.

    An array is uint8, (H, W) grey, (H, W, 3) RGB or (H, W, 4) RGBA. Raises UnreadablePhoto.
    """
    if isinstance(source, Path | str | bytes):
        data = read_bytes(source)
        with opened(data, "" if isinstance(source, bytes) else path_text(source)) as file:
            return Photo(*render(file, max_side), hashlib.sha256(data).hexdigest())
    with _explained(b"", ""):
        image = _as_image(source)
        pixels, size = render(image, max_side, draft=False)
        digest = hashlib.sha256(f"{image.mode}{size}".encode() + image.tobytes() + pixels.tobytes())
    return Photo(pixels, size, digest.hexdigest())


@contextmanager
def opened(data: bytes, name: str = "") -> Iterator[Image.Image]:
    """A file's image, for `render`. Whatever fails within the block raises UnreadablePhoto."""
    with _explained(data, name), Image.open(io.BytesIO(data), formats=formats.FORMATS) as image:
        colour.mend_transparent_colour(image)
        yield image


@contextmanager
def _explained(data: bytes, name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # on damaged files, Pillow's parsers raise nearly every built-in error
        if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE):
            raise  # Pillow couldn't import a plugin, which says nothing about the photo
        raise UnreadablePhoto(cause_of(error, data), name) from error


def room_for(pixels: int) -> AbstractContextManager[object]:
    """To be held while a photo of so many pixels is decoded."""
    return _one_huge_photo if pixels > _HUGE_PIXELS else nullcontext()


def read_bytes(source: PhotoSource) -> bytes:
    """A photo's file, if it is within the limit; an image or an array as a PNG. Raises UnreadablePhoto."""
    if isinstance(source, bytes):
        _check_length(len(source), "")
        return source
    if not isinstance(source, Path | str):
        buffer = io.BytesIO()
        Image.fromarray(decode(source, max_side=MAX_PIXELS).pixels).save(buffer, "PNG", compress_level=1)
        return buffer.getvalue()
    name = path_text(source)
    try:
        status = Path(source).stat()
        if not stat.S_ISREG(status.st_mode):  # reading a pipe would wait for ever
            raise UnreadablePhoto("a folder, not a photo" if stat.S_ISDIR(status.st_mode) else "not a file", name)
        _check_length(status.st_size, name)
        return Path(source).read_bytes()
    except OSError as error:
        raise UnreadablePhoto((error.strerror or str(error)).lower(), name) from error


def _check_length(length: int, name: str) -> None:
    if length == 0:
        raise UnreadablePhoto("the file is empty", name)
    if length > MAX_PHOTO_BYTES:
        raise UnreadablePhoto(f"{length / 2**20:,.0f} MB is over the limit of {MAX_PHOTO_BYTES >> 20} MB", name)


def _as_image(source: object) -> Image.Image:
    if isinstance(source, Image.Image):
        return source
    if not isinstance(source, np.ndarray):
        raise UnreadablePhoto(f"expected a path, bytes, a Pillow image or an array, not {type(source).__name__}")
    if source.dtype != np.uint8 or source.ndim < 2 or source.shape[2:] not in ((), (3,), (4,)):
        raise UnreadablePhoto(f"expected uint8 (H, W), (H, W, 3) or (H, W, 4), not {source.dtype} {source.shape}")
    return Image.fromarray(source)


def cause_of(error: Exception, data: bytes) -> str:
    """Why a file's decoder failed, in the user's words."""
    if isinstance(error, UnreadablePhoto):
        return error.cause
    if isinstance(error, Image.DecompressionBombError):
        return _TOO_MANY_PIXELS
    if isinstance(error, MemoryError):
        return "too large for the memory that is free"
    if not isinstance(error, UnidentifiedImageError):
        detail = " ".join(str(error).split())
        return "the file is cut off" if "truncated" in detail.lower() else f"the file is damaged or cut off ({detail})"
    head = data[: formats.HEAD]
    if formats.starts_like_photo(head):
        return "the file is damaged or cut off (its header can't be read)"
    if kind := formats.other_kind(head):
        return f"a {kind}, not a photo"
    return "not a JPEG, PNG, WebP, HEIC, AVIF, GIF, TIFF or BMP photo"


def render(image: Image.Image, max_side: int = _SIDE, *, draft: bool = True) -> tuple[np.ndarray, tuple[int, int]]:
    """A `Photo`'s pixels and size, of the image's current frame. With `draft`, a JPEG is left reduced."""
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise UnreadablePhoto(f"{width} × {height} is {_TOO_MANY_PIXELS}")
    if width * height == 0:
        raise UnreadablePhoto("the photo has no pixels")
    with room_for(width * height):
        drafted = None
        # JPEG only: HEIC's draft is an embedded thumbnail, which need not show what the photo shows.
        if draft and image.format in ("JPEG", "MPO") and _fit(image.size, max_side) != image.size:
            drafted = image.draft(None, _fit(image.size, round(max_side * _DRAFT_SLACK)))
        image.load()
        if not drafted:
            width, height = image.size  # a HEIC's may change as it loads
        target = _fit((width, height), max_side)
        if target[0] > image.width or target[1] > image.height:
            target = image.size
        reduced = _reduce(image, drafted[1][2:] if drafted else image.size, target)
    reduced = colour.to_srgb(reduced, image.info.get("icc_profile"))
    orientation = _orientation(image)
    if orientation in _UPRIGHT:
        reduced = reduced.transpose(_UPRIGHT[orientation])
    return np.array(reduced), (height, width) if orientation >= 5 else (width, height)


def _fit(size: tuple[int, int], max_side: int) -> tuple[int, int]:
    long, short = max(size), min(size)
    scale = max_side / (math.sqrt(long * short) if long > _LONG * short else long)
    scale = min(scale, 1, 16 * max_side / long)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _reduce(image: Image.Image, extent: tuple[float, float], target: tuple[int, int]) -> Image.Image:
    """Flattens, then shrinks the part up to `extent` to `target`; a large image by strips, so as not to copy it."""
    white = colour.white_level(image)
    factor = int(min(extent[0] / target[0], extent[1] / target[1]) / 1.5)
    if factor < 2:
        return colour.flatten(image, white).resize(target, Image.Resampling.BICUBIC, box=(0, 0, *extent))
    rows = factor * max(1, _STRIP_PIXELS // (image.width * factor))
    strips = [
        colour.flatten(image.crop((0, top, image.width, min(top + rows, image.height))), white).reduce(factor)
        for top in range(0, image.height, rows)
    ]
    joined = Image.new(strips[0].mode, (strips[0].width, sum(strip.height for strip in strips)))
    for number, strip in enumerate(strips):
        joined.paste(strip, (0, number * rows // factor))
    return joined.resize(target, Image.Resampling.BICUBIC, box=(0, 0, extent[0] / factor, extent[1] / factor))


def _orientation(image: Image.Image) -> int:
    """The EXIF orientation still to apply to a loaded image. Loading a TIFF or a HEIC has used theirs up."""
    try:
        orientation = int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # broken EXIF, which viewers ignore
        return 1
    return orientation if orientation in _UPRIGHT else 1
