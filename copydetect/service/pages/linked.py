"""Linked claims: the list of rings, and the page of one."""

from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from copydetect.archive import MatchFilter, Relation
from copydetect.service.access import REVIEWERS
from copydetect.service.fields import Text
from copydetect.service.listing import Offset
from copydetect.service.pages.graph import Graph
from copydetect.service.pages.navigation import Pager
from copydetect.service.pages.rings import Ring
from copydetect.service.rendering import label, render
from copydetect.service.routing import router
from copydetect.service.state import Service, TheService

pages = router(REVIEWERS, page=True)
ROUTERS = (pages,)

_LISTED_MATCHES = 2000  # the list is drawn from the newest; a ring's own page goes back any distance


class Asked(BaseModel):
    claim: Text = ""
    customer: Text = ""
    search: Text = ""  # either of the two
    match: int | None = Field(None, ge=1, lt=2**31)
    at: Offset = 0


@pages.get("/linked")
def linked_page(request: Request, asked: Annotated[Asked, Query()], service: TheService) -> Response:
    links, search = service.archive.matches.links, asked.claim or asked.customer or asked.search
    claim, customer = asked.claim or asked.search, asked.customer or asked.search
    if asked.match:
        record = service.pair(asked.match).reuse
        ring, search, claim = Ring.of(links(record=record.id)), label(record), record.claim.claim
    elif search:
        ring = Ring.of(links(claim=claim)) if claim else Ring(())
        if customer and not ring.pairs:
            ring = Ring.of(links(customer=customer))
    else:
        return _list(request, service, asked.at)
    answers = service.archive.answers.of_claim(claim) or service.archive.answers.of_customer(customer)
    settled = [(answer.record, pair) for answer in answers for pair in answer.settled]
    if not ring.pairs:
        return render(request, "rings.html", search=search, settled=settled)
    graph = Graph.of(ring, claim=claim, customer=customer)
    return render(request, "linked.html", ring=ring, graph=graph, settled=settled)


def _list(request: Request, service: Service, at: int) -> Response:
    across_orders = tuple(relation for relation in Relation if relation is not Relation.SAME_ORDER)
    newest = MatchFilter(unrejected=True, relations=across_orders, newest_first=True)
    page = service.archive.matches.page(newest, limit=_LISTED_MATCHES)
    rings = Ring.among(page.pairs)
    pager = Pager.of(at, len(rings), lambda at: f"/linked?at={at}")
    cut = _LISTED_MATCHES if page.total > _LISTED_MATCHES else 0
    return render(request, "rings.html", rings=rings[pager.first - 1 : pager.last], pager=pager, cut=cut)
