"""Photos and evidence. Every picture is drawn anew from pixels, so none carries its file's metadata."""

from typing import Annotated, Literal

from fastapi import HTTPException, Query, Request, Response
from PIL import Image

from copydetect.archive import Record, Token
from copydetect.attachments import placed
from copydetect.photos import decode
from copydetect.reports.evidence import draw_evidence
from copydetect.service.access import ANY_ROLE, Caller, may_see
from copydetect.service.rendering import jpeg, label
from copydetect.service.routing import Id, router
from copydetect.service.state import TheService

showing, explaining = ROUTERS = router(ANY_ROLE), router(ANY_ROLE, costly=True)

_SIDES = {"small": 256, "medium": 1280, "large": 4096}


class JpegResponse(Response):
    media_type = "image/jpeg"


@showing.get("/v1/photos/{id}", response_class=JpegResponse)
async def read_photo(
    request: Request,
    id: Id,
    service: TheService,
    caller: Caller,
    size: Literal["small", "medium", "large"] = "medium",
    part: Annotated[str, Query(description="A page or a frame, as a match's `picture` names it; else the first")] = "",
) -> Response:
    """The photo, upright, at most 256, 1280 or 4096 pixels a side. A submit token reads only those that it sent."""

    def shown() -> Response:
        record = service.record(id)
        _require_sight(caller, record)
        if part:
            parts = {one.digest: one for one in service.archive.readings.parts(record)}
            if part not in parts:
                raise HTTPException(404, f"Photo {id} has no such page or frame.")
            record = record.showing(parts[part])
        # A browser may keep it, but has to ask each time: the login may have ended, or the claim been forgotten.
        headers = {"ETag": f'"{record.digest}"', "Cache-Control": "private, no-cache"}
        if record.digest in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers=headers)
        pixels = decode(service.archive.read(record.digest), _SIDES[size]).pixels
        return JpegResponse(jpeg(Image.fromarray(pixels)), headers=headers)

    return await service.show(shown)


@explaining.get("/v1/matches/{id}/evidence", response_class=JpegResponse)
async def read_evidence(id: Id, service: TheService, caller: Caller) -> Response:
    """Both photos, their matching points, and what changed. A submit token must have sent them both."""

    def drawn() -> Response:
        pair = service.pair(id)
        _require_sight(caller, pair.query, pair.reference)
        a, b = service.photos(pair)
        judgement = service.detector.release.explain(a, b, pair.judgement)
        first, second = (placed(label(record), record.part) for record in (pair.query, pair.reference))
        return JpegResponse(jpeg(draw_evidence(a, b, judgement, names=(first, second))))

    return await service.work(drawn)


def _require_sight(caller: Token, *records: Record) -> None:
    if not all(may_see(caller, record.owner) for record in records):
        raise HTTPException(403, "This shows a photo that the token didn't send. Reading it needs the role review.")
