"""The page of one pair, and its decisions."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Form, Query, Request, Response
from fastapi.responses import HTMLResponse

from copydetect.archive import CaseStep, Decision, Pair, Review, Stale
from copydetect.photos.claim import TEXT_FIELDS
from copydetect.photos.ids import id_key
from copydetect.reports.evidence import align_pair
from copydetect.service.access import REVIEWERS, Caller
from copydetect.service.fields import Note
from copydetect.service.pages.navigation import PairList, Place
from copydetect.service.pages.notices import Back, LastStep, StepId, TheNotice, undone
from copydetect.service.pages.overlays import matcher_lines, sides
from copydetect.service.pages.rings import Ring
from copydetect.service.rendering import render
from copydetect.service.routing import Id, router
from copydetect.service.state import Service, TheService

pages, viewer = ROUTERS = router(REVIEWERS, page=True), router(REVIEWERS, page=True, costly=True)

Asked = Annotated[PairList, Query()]


@pages.get("/pairs/{id}")
def pair_page(
    request: Request, id: Id, listing: Asked, service: TheService, caller: Caller, notice: TheNotice
) -> Response:
    return _page(request, service.pair(id), listing, service, caller.name, notice=notice)


def _page(request: Request, pair: Pair, listing: PairList, service: Service, reviewer: str, **more: Any) -> Response:
    ends = pair.query, pair.reference
    later, earlier = pair.reuse.claim.submitted_at, pair.original.claim.submitted_at
    ring, reviews = Ring.around(service.archive, record=pair.reuse.id), service.archive.reviews.history(pair.id)
    values: dict[str, Any] = {
        "pair": pair,
        "sides": sides(pair),
        "gap": later - earlier if later and earlier and later > earlier else None,
        "shared": [name for name in TEXT_FIELDS if len({id_key(getattr(end.claim, name)) for end in ends}) == 1],
        "linked": ring.summary if len(ring.pairs) > 1 else "",
        "reviews": reviews,
        "note": undone_note(reviews, reviewer),
        "listing": listing,
        "place": Place.of(pair, listing, service.archive),
    }
    return render(request, "pair.html", **values | more)


def undone_note(history: Sequence[Review | CaseStep], reviewer: str) -> str:
    """The note that the reviewer has just taken back, to decide again with."""
    for step, undo in zip(history[-2:-1], history[-1:], strict=False):
        if undo.undo and reviewer == (undo.reviewer if isinstance(undo, Review) else undo.by):
            return step.note
    return ""


@pages.post("/pairs/{id}/review")
def decide(
    request: Request,
    id: Id,
    listing: Asked,
    service: TheService,
    caller: Caller,
    decision: Annotated[Decision, Form()],
    replaces: StepId = 0,
    note: Annotated[Note, Form()] = "",
) -> Response:
    try:
        review = service.archive.reviews.decide(id, decision, caller.name, note, replaces or None)
    except Stale as stale:
        told = {"status_code": 409, "complaint": str(stale), "note": note}
        return _page(request, service.pair(id), listing, service, caller.name, **told)
    place = Place.of(service.pair(id), listing, service.archive)
    return LastStep("pair", id, review.id, 1, f"/pairs/{id}{listing.query()}").leading_to(place.after or place.list)


@pages.post("/pairs/{id}/undo")
def undo(id: Id, service: TheService, caller: Caller, step: StepId = 0, back: Back = "") -> Response:
    service.archive.reviews.undo_own(step or service.pair(id).review or 0, caller.name)
    return undone(back or f"/pairs/{id}")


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
