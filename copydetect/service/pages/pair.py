"""The page of one pair, and its decisions."""

from datetime import timedelta
from typing import Annotated

from fastapi import Form, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from copydetect.archive import Decision, Pair
from copydetect.photos.claim import TEXT_FIELDS
from copydetect.photos.ids import id_key
from copydetect.reports.evidence import align_pair
from copydetect.service.access import REVIEWERS, Caller
from copydetect.service.fields import NOTE_LENGTH, Note
from copydetect.service.pages.navigation import Place, QueueListing
from copydetect.service.pages.overlays import matcher_lines, sides
from copydetect.service.pages.rings import Ring
from copydetect.service.rendering import counted, render
from copydetect.service.routing import Id, router
from copydetect.service.state import TheService

pages, viewer = ROUTERS = router(REVIEWERS, page=True), router(REVIEWERS, page=True, costly=True)

Asked = Annotated[QueueListing, Query()]


@pages.get("/pairs/{id}")
def pair_page(request: Request, id: Id, listing: Asked, service: TheService) -> Response:
    pair = service.pair(id)
    ends = pair.query, pair.reference
    ring = Ring.of(service.archive.matches.links(record=pair.query.id))
    return render(
        request,
        "pair.html",
        pair=pair,
        sides=sides(pair),
        gap=_gap(pair),
        shared=[name for name in TEXT_FIELDS if len({id_key(getattr(end.claim, name)) for end in ends}) == 1],
        extra_fields=list(dict.fromkeys([*pair.reuse.claim.extra, *pair.original.claim.extra])),
        linked=ring.summary if len(ring.pairs) > 1 else "",
        reviews=service.archive.reviews.history(id),
        note_length=NOTE_LENGTH,
        listing=listing,
        place=Place.of(id, listing, service.archive),
        decided=listing.just_decided(service.archive),
    )


def _gap(pair: Pair) -> str:
    later, earlier = pair.reuse.claim.submitted_at, pair.original.claim.submitted_at
    for unit in ("day", "hour", "minute"):
        if later and earlier and (number := (later - earlier) // timedelta(**{f"{unit}s": 1})) > 0:
            return counted(number, unit)
    return ""


@pages.post("/pairs/{id}/review")
def decide(
    id: Id,
    listing: Asked,
    service: TheService,
    caller: Caller,
    decision: Annotated[Decision, Form()],
    note: Annotated[Note, Form()] = "",
) -> Response:
    service.archive.reviews.decide(id, decision, caller.name, note)
    notice = {"decided": id, "decided_at": listing.at}
    return RedirectResponse(
        Place.of(id, listing, service.archive, **notice).after or f"/{listing.query(**notice)}", 303
    )


@pages.post("/pairs/{id}/undo")
def undo(id: Id, listing: Asked, service: TheService, caller: Caller) -> Response:
    service.undo(id, caller.name)
    return RedirectResponse(f"/pairs/{id}{listing.query(at=listing.at)}", 303)


@viewer.get("/pairs/{id}/aligned")
async def aligned(request: Request, id: Id, service: TheService) -> Response:
    def drawn() -> Response:
        pair = service.pair(id)
        view = align_pair(*service.photos(pair), pair.judgement, side=1100)
        if view is None:
            return HTMLResponse("These two photos can’t be laid over each other.")
        left, right = (view.a, view.b) if pair.reuse is pair.query else (view.b, view.a)
        return render(request, "aligned.html", sides=sides(pair), left=left, right=right, boxes=view.boxes)

    return await service.show(drawn)


@viewer.get("/pairs/{id}/lines")
async def lines(request: Request, id: Id, service: TheService) -> Response:
    def drawn() -> Response:
        pair = service.pair(id)
        matches = service.detector.release.explain(*service.photos(pair), pair.judgement).matches
        return render(request, "lines.html", matchers=matcher_lines(pair, matches) if matches else [])

    return await service.work(drawn)
