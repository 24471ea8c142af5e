"""Tells photos from the other files that lie among them."""

import stat
from collections.abc import Set
from pathlib import Path

import pillow_heif
from PIL import Image, PngImagePlugin

from copydetect.photos.limits import MAX_PIXELS

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit refuses a 200-megapixel phone photo
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # editors leave metadata over Pillow's megabyte

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "TIFF", "BMP")  # no other parser ever sees a customer's file
PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".avif", ".heic", ".heif", ".hif", ".gif", ".bmp"}
    | {".tif", ".tiff"}
)
_VIDEO_SUFFIXES = frozenset({".mp4", ".mov", ".m4v", ".3gp", ".3g2", ".webm", ".mkv"})
DOCUMENT_SUFFIXES = _VIDEO_SUFFIXES | {".pdf"}  # of the files that hold pictures, and are none themselves
_UNSUPPORTED: dict[str, Set[str]] = {
    "video": _VIDEO_SUFFIXES | {".avi", ".wmv", ".mpg", ".mpeg", ".mts"},
    "PDF": {".pdf"},
    "ZIP": {".zip"},
    "raw file": {".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".raf", ".orf", ".rw2", ".pef", ".srw", ".raw"},
}
KNOWN_SUFFIXES = PHOTO_SUFFIXES.union(*_UNSUPPORTED.values())
_LITTER = frozenset(
    {".ds_store", "thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", ".appledouble"}
    | {".localized", ".nomedia", ".thumbnails", ".spotlight-v100", ".fseventsd", ".git", ".gitkeep", ".dvc", ".venv"}
)
HEAD = 1024  # bytes that tell a file's format: viewers look this far for a PDF's header


def is_litter(name: str) -> bool:
    """Whether an operating system or an office program left this file or folder."""
    return name.lower() in _LITTER or name.startswith(("._", "~$", ".~lock.", ".Trash"))


def starts_like_photo(head: bytes) -> bool:
    Image.init()
    return any(accept is not None and accept(head) is True for _, accept in (Image.OPEN[name] for name in FORMATS))


def is_pdf(head: bytes) -> bool:
    return b"%PDF-" in head and not starts_like_photo(head)


def is_video(head: bytes) -> bool:
    """Whether it is an MP4, a MOV, a 3GP, a WebM or a Matroska file. HEIC, AVIF and Canon's raw files start alike."""
    boxed = head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide") and head[8:12] != b"crx "
    return (boxed or head.startswith(b"\x1aE\xdf\xa3")) and not starts_like_photo(head)


def why_not_read(head: bytes) -> str:
    """For a file that is no photo, no PDF, and no video that can be read."""
    kind = other_kind(head)
    if kind == "video":
        return "a video, but not an MP4, a MOV or a WebM"
    return f"a {kind}, not a photo" if kind else "not a JPEG, PNG, WebP, HEIC, AVIF, GIF, TIFF, BMP, PDF or video"


def other_kind(head: bytes) -> str | None:
    """What a file that is no photo is instead, going by its first bytes."""
    if is_pdf(head):
        return "PDF"
    if is_video(head) or head[8:12] == b"AVI ":
        return "video"
    if head.lstrip().lower().startswith((b"<!doctype", b"<html", b"<?xml")):
        return "web page"
    return None


def unsupported_kind(path: Path, *, documents: bool) -> str | None:
    """None for a file to read, else what it is: a video, a PDF, a ZIP, a raw file or some other file."""
    suffix = path.suffix.lower()
    if suffix in PHOTO_SUFFIXES or (documents and suffix in DOCUMENT_SUFFIXES):
        return None
    named = next((kind for kind, suffixes in _UNSUPPORTED.items() if suffix in suffixes), None)
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # opening a pipe would wait for ever
            return "other file"
        with path.open("rb") as file:
            head = file.read(HEAD)
    except OSError:
        return named  # it may be a photo, and decoding will name the cause
    if named == "raw file" and not head.startswith(b"\xff\xd8"):  # most start like a TIFF, and hold a small preview
        return named
    if starts_like_photo(head) or (documents and named != "ZIP" and (is_pdf(head) or is_video(head))):
        return None
    return named or other_kind(head) or "other file"
