"""Pages from templates, and the words and pictures in them."""

import base64
import io
import re
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader
from PIL import Image

from copydetect.archive import COUNTED, Case, Record
from copydetect.reports.findings import SIGNALS
from copydetect.reports.wording import FILTERS, counted
from copydetect.service.fields import NOTE_LENGTH

_OWN_PAGE = re.compile(r"/([a-z]+(/[a-z0-9]+)*)?(\?[!-~]*)?")
_WORDS = {
    "queue": "To review",
    "decided": "Awaiting outcome",
    "backfill": "From history",
    "unknown": "Relation unknown",
    "distinct": "No match",
    "min_score": "Lowest score",
    "min_amount": "Lowest amount",
    "submitted_at": "Submitted",
    "ordered_at": "Ordered",
    **{kind.value: name for kind, name in SIGNALS.items()},
}


def render(request: Request, template: str, *, status_code: int = 200, **values: Any) -> Response:
    values = {"login": getattr(request.state, "login", None), "previous": previous_page(request), **values}
    return HTMLResponse(_templates.get_template(template).render(values), status_code)


def picture_path(record: Record, size: str = "") -> str:
    """Of the page or the frame that the record stands for."""
    query = {"size": size, "part": record.digest if record.part else ""}
    return f"/v1/photos/{record.id}?{urlencode({name: text for name, text in query.items() if text})}".rstrip("?")


def own_page(address: str) -> str:
    """`address` if it is a path on this site, or else the queue's."""
    return address if _OWN_PAGE.fullmatch(address) else "/"


def address_of(request: Request) -> str:
    return f"{request.url.path}?{request.url.query}".rstrip("?")


def previous_page(request: Request) -> str:
    host, _, rest = request.headers.get("referer", "").partition("://")[2].partition("/")
    return own_page(f"/{rest}") if host == request.headers.get("host") else "/"


def label(photo: Record | Case) -> str:
    """What a reviewer calls a photo or a case: by its claim, or else by its file."""
    if isinstance(photo, Case):
        return photo.claim or f"Photo {photo.cover or photo.id}"
    return photo.claim.claim or Path(photo.name).name or photo.name


def lasting(time: timedelta) -> str:
    for unit in ("day", "hour", "minute"):
        if (number := time // timedelta(**{f"{unit}s": 1})) > 0:
            return counted(number, unit)
    return "under a minute"


def capped(count: int) -> str:
    return f"{count:,}{'+' if count == COUNTED else ''}"


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}." if text else ""


def words(name: str) -> str:
    return _WORDS.get(name) or name.replace("_", " ").capitalize()


def jpeg(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=88, subsampling=0)
    return buffer.getvalue()


def _inline(picture: Image.Image) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg(picture)).decode()}"


_templates = Environment(
    loader=PackageLoader("copydetect.service"), autoescape=True, trim_blocks=True, lstrip_blocks=True, auto_reload=False
)
_templates.filters.update(FILTERS, label=label, lasting=lasting, inline=_inline, sentence=sentence, words=words)
_templates.filters.update(picture=picture_path, capped=capped)
_templates.globals.update(NOTE_LENGTH=NOTE_LENGTH)
