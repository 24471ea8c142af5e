"""A PDF's pages, and the photos on them, by PDFium. This build of it runs no scripts, and fetches nothing."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from copydetect.attachments import images, looks
from copydetect.attachments.attachment import SIDE, Finding, Picture
from copydetect.photos import UnreadablePhoto, decode, limits
from copydetect.photos.decoder import cause_of
from copydetect.signals import Provenance
from copydetect.signals.credentials import has_credentials, of_credentials
from copydetect.signals.programs import named_programs

if TYPE_CHECKING:
    from pypdfium2 import PdfDocument, PdfImage, PdfPage

# A page's own pictures are compared only as a part of it. They are small, narrow, drawn, or in its head.
_LEAST_SHARE = 0.04  # of the page: 5 cm square on A4
_LEAST_PIXELS = 100  # on the shorter side
_BANNER = 3  # times as long as wide
_HEAD = 0.25  # of a page with text, from its top
_LARGE = 0.1  # of the page: no logo in its head, and no stamp or security print, is as large
_FULL = 0.95  # of the page


def read(data: bytes) -> Iterator[Finding]:
    import pypdfium2 as pdfium

    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        cause = "locked with a password" if locked else "damaged or cut off"
        raise UnreadablePhoto(f"the PDF is {cause}") from error
    with closing(document):
        yield Provenance(tuple(named_programs(document.get_metadata_value(key) for key in ("Creator", "Producer"))))
        yield from _pages(document)
        if b"%%EOF" not in data[-2048:]:  # PDFium makes what it can of the rest, and doesn't tell
            yield "the end of the PDF is missing, and with it perhaps pages or pictures"
        attached = (document.get_attachment(at).get_name() for at in range(document.count_attachments()))
        if any(not name.lower().endswith(".xml") for name in attached):  # an electronic invoice's XML has no picture
            yield "the files attached to the PDF were not read"


def _pages(document: PdfDocument) -> Iterator[Finding]:
    pages, seen, blank = len(document), set(), None
    for number in range(1, min(pages, limits.MAX_PAGES) + 1):
        try:
            with closing(document[number - 1]) as page:
                for found in _page(page, number):
                    if isinstance(found, Picture) and looks.is_blank(found.decoded().pixels):
                        blank = blank or found
                        continue
                    if isinstance(found, Picture):
                        seen.add(found.part.digest)
                    if len(seen) > limits.MAX_PICTURES:
                        yield f"the rest, from page {number}, was not read: the limit is {limits.MAX_PICTURES} pictures"
                        return
                    yield found
        except Exception as error:  # the next page may be whole
            yield f"page {number} was not read: {cause_of(error, b'')}"
    if blank and not seen:
        yield blank
    if pages > limits.MAX_PAGES:
        yield f"the pages from {limits.MAX_PAGES + 1} to {pages:,} were not read: the limit is {limits.MAX_PAGES} pages"


def _page(page: PdfPage, number: int) -> Iterator[Finding]:
    """Its photos and then itself. A page that shows one picture and nothing else, as a scan does, is that picture."""
    from pypdfium2 import raw

    drawn = [
        one
        for one in page.get_objects()
        if one.type != raw.FPDF_PAGEOBJ_FORM
        and raw.FPDFTextObj_GetTextRenderMode(one) != raw.FPDF_TEXTRENDERMODE_INVISIBLE  # as a scanner's OCR is
    ]
    placed = [one for one in drawn if one.type == raw.FPDF_PAGEOBJ_IMAGE]
    for width, height in (image.get_px_size() for image in placed):
        if width * height > limits.MAX_PIXELS:
            raise UnreadablePhoto(f"a picture of {width} × {height} is over the limit on pixels")
    alone = bool(placed) and drawn[-1] is placed[-1] and (len(drawn) == 1 or _place(placed[-1], page)[0] > _FULL)
    if alone and len(placed) == 1 and not raw.FPDFPage_GetAnnotCount(page):
        picture, provenance = _picture(placed[0], number)
        yield from (provenance, picture)
        return
    has_text = any(one.type == raw.FPDF_PAGEOBJ_TEXT for one in drawn)
    for image in placed:
        if not _is_furniture(image, page, has_text):
            picture, provenance = _picture(image, number)
            printed = picture.part.paperwork and has_text and _place(image, page)[0] < _LARGE
            if not (printed or looks.is_drawing(picture.decoded().pixels)):
                yield from (provenance, picture)
    rendered = page.render(SIDE / max(page.get_size())).to_pil().convert("RGB")
    words = page.get_textpage().get_text_bounded().split() if has_text else []
    checksums = tuple(sorted({zlib.crc32(word.encode(errors="replace")) for word in words}))
    yield Picture.of(rendered, page=number, paperwork=looks.is_paperwork(np.asarray(rendered)), words=checksums)


def _place(image: PdfImage, page: PdfPage) -> tuple[float, float]:
    """The share of the page that it covers, and how far down the page its lower edge is."""
    bounds, inner = image.get_bounds(), image
    while inner := inner.container:
        bounds = inner.get_matrix().on_rect(*bounds)
    (left, bottom, right, top), box = bounds, page.get_bbox()
    width, height = box[2] - box[0], box[3] - box[1]
    return (right - left) * (top - bottom) / (width * height), (box[3] - bottom) / height


def _is_furniture(image: PdfImage, page: PdfPage, has_text: bool) -> bool:
    short, long = sorted(image.get_px_size())
    share, depth = _place(image, page)
    if short < _LEAST_PIXELS or not has_text:
        return short < _LEAST_PIXELS or share < _LEAST_SHARE / 4
    return share < _LEAST_SHARE or long > _BANNER * short or (depth < _HEAD and share < _LARGE)


def _picture(image: PdfImage, page: int) -> tuple[Picture, Provenance]:
    """A JPEG comes out as it went in, with its metadata."""
    picture, provenance = None, Provenance()
    if image.get_filters(skip_simple=True) == ["DCTDecode"]:
        data = bytes(image.get_data(decode_simple=True))
        with suppress(UnreadablePhoto):  # PDFium shows what there is of a damaged one
            found = list(images.read(data))
            signed = [of_credentials(data)] if has_credentials(data) else []
            provenance = Provenance.joined([*signed, *(one for one in found if isinstance(one, Provenance))])
            if image.get_metadata().bits_per_pixel < 32:  # the PDF says whether CMYK is inverted
                picture = next(one for one in found if isinstance(one, Picture))
    picture = picture or Picture.of(Image.fromarray(decode(image.get_bitmap().to_pil(), SIDE).pixels))
    photo = picture.decoded()
    part = replace(picture.part, page=page, paperwork=looks.is_paperwork(photo.pixels))
    return Picture(part, picture.data, photo), provenance
