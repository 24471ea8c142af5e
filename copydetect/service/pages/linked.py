"""Linked claims: the list of rings, and the page of one."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from copydetect.archive import CATALOGUE, Archive
from copydetect.photos.ids import id_key
from copydetect.service.access import REVIEWERS
from copydetect.service.fields import Text
from copydetect.service.listing import Offset
from copydetect.service.pages.graph import Graph
from copydetect.service.pages.groups import cases_of, held
from copydetect.service.pages.navigation import Pager
from copydetect.service.pages.pictures import records_of
from copydetect.service.pages.rings import LINKING, MOST_PAIRS, Outline, Ring
from copydetect.service.rendering import label, render
from copydetect.service.routing import router
from copydetect.service.state import TheService

pages = router(REVIEWERS, page=True)
ROUTERS = (pages,)

_SPELLINGS = 200  # pairs in which to look for an id


class Asked(BaseModel):
    claim: Text = ""
    customer: Text = ""
    search: Text = ""  # either of the two, in any case
    match: int | None = Field(None, ge=1, lt=2**31)
    at: Offset = 0


@pages.get("/linked")
def linked_page(request: Request, asked: Annotated[Asked, Query()], service: TheService) -> Response:
    archive, search = service.archive, asked.claim or asked.customer or asked.search
    claim, customer = asked.claim or asked.search, asked.customer or asked.search
    if asked.match:
        record = service.pair(asked.match).reuse
        ring, search, claim = Ring.around(archive, record=record.id), label(record), record.claim.claim
    elif search:
        ring = _ring(archive, claim, customer)
        if asked.search and not ring.pairs:
            claim, customer = (_as_stored(archive, name, search) for name in ("claim", "customer"))
            ring = _ring(archive, claim, customer)
    else:
        return _list(request, archive, asked.at)
    answers = archive.answers.of_claim(claim) or archive.answers.of_customer(customer)
    settled = [(answer.record, pair) for answer in answers for pair in answer.settled]
    told: dict[str, Any] = {"settled": settled, "waiting": archive.unchecked.waiting()}
    if not ring.pairs:
        unchecked = sum(not answer.release and answer.claim.source != CATALOGUE for answer in answers)
        return render(request, "rings.html", search=search, unchecked=unchecked, **told)
    graph, cases = Graph.of(ring, claim=claim, customer=customer), cases_of(archive, ring.records)
    at_stake = held(cases.values())
    return render(request, "linked.html", ring=ring, graph=graph, cases=cases, held=at_stake, **told)


def _ring(archive: Archive, claim: str, customer: str) -> Ring:
    ring = Ring.around(archive, claim=claim) if claim else Ring(())
    return Ring.around(archive, customer=customer) if customer and not ring.pairs else ring


def _as_stored(archive: Archive, field: str, text: str) -> str:
    """The id that differs from `text` only in case, if a linked claim has one."""
    pairs = archive.matches.page(replace(LINKING, search=text), limit=_SPELLINGS)
    ids = (getattr(record.claim, field) for record in records_of(pairs))
    return next((id for id in ids if id_key(id).casefold() == id_key(text).casefold()), text)


def _list(request: Request, archive: Archive, at: int) -> Response:
    rings, cut = Outline.latest(archive)
    pager = Pager.of(at, len(rings), lambda at: f"/linked?at={at}")
    shown = Ring.whole(archive, rings[pager.first - 1 : pager.last])
    waiting = archive.unchecked.waiting()
    return render(request, "rings.html", rings=shown, pager=pager, cut=MOST_PAIRS if cut else 0, waiting=waiting)
