"""MatchListing, exporting and reviewing matches."""

from itertools import chain
from typing import Annotated

from fastapi import Query, Request
from fastapi.responses import StreamingResponse
from pydantic import Field

from copydetect.service.access import REVIEWERS, Caller
from copydetect.service.api.inputs import NewReview, NewReviews
from copydetect.service.api.outputs import MadeReviews, MatchGroup, MatchPage, Review, ReviewedMatch, StoredMatch
from copydetect.service.export import export
from copydetect.service.listing import MatchListing, Offset
from copydetect.service.routing import Id, router
from copydetect.service.state import TheService

reviewing = router(REVIEWERS)
ROUTERS = (reviewing,)


class PagedListing(MatchListing):
    limit: int = Field(50, ge=1, le=500)
    offset: Offset = 0


class CsvResponse(StreamingResponse):
    media_type = "text/csv"


@reviewing.get("/v1/matches")
def list_matches(
    request: Request, asked: Annotated[PagedListing, Query()], service: TheService, caller: Caller
) -> MatchPage:
    """Flagged pairs, the most confident first."""
    matches, which = service.archive.matches, asked.filter()
    total, end = matches.count(which), asked.offset + asked.limit
    return MatchPage(
        matches=[StoredMatch.of_pair(pair, caller) for pair in matches.page(which, asked.limit, asked.offset)],
        total=total,
        next=f"/v1/matches?{request.url.include_query_params(offset=end).query}" if end < total else None,
    )


@reviewing.get("/v1/matches.csv", response_class=CsvResponse)
def export_matches(asked: Annotated[MatchListing, Query()], service: TheService) -> CsvResponse:
    """All the pairs that fit the filters, with their decisions, for a spreadsheet."""
    headers = {"Content-Disposition": f'attachment; filename="matches-{asked.status}.csv"'}
    chunks = export(service.archive, asked.filter())
    first = next(chunks)  # here, while a failure can still be answered as one
    return CsvResponse(chain([first], chunks), headers=headers)


@reviewing.get("/v1/matches/{id}")
def read_match(id: Id, service: TheService, caller: Caller) -> ReviewedMatch:
    """A pair, with who decided what, and when."""
    pair = service.pair(id)
    return ReviewedMatch.of_pair(
        pair, caller, reviews=[Review.of(each) for each in service.archive.reviews.history(id)]
    )


@reviewing.post("/v1/matches/{id}/reviews")
def review_match(id: Id, review: NewReview, service: TheService, caller: Caller) -> Review:
    """Records a decision under the token's name. It replaces any earlier one, which stays in the history."""
    return Review.of(service.archive.reviews.decide(id, review.decision, caller.name, review.note, review.seen))


@reviewing.get("/v1/matches/{id}/group")
def read_group(id: Id, service: TheService, caller: Caller) -> MatchGroup:
    """The pair, and those that lead from its photos to others and on from there, but not through the catalogue."""
    group = service.archive.matches.group(service.pair(id).reuse.id)
    return MatchGroup(matches=[StoredMatch.of_pair(pair, caller) for pair in group.pairs], truncated=group.truncated)


@reviewing.post("/v1/reviews")
def review_matches(review: NewReviews, service: TheService, caller: Caller) -> MadeReviews:
    """One decision for several pairs, such as a group's. If one is stale or gone, none is decided."""
    seen = {match.id: match.seen for match in review.matches}
    made = service.archive.reviews.decide_all(seen, review.decision, caller.name, review.note)
    return MadeReviews(reviews=list(map(Review.of, made)))


@reviewing.post("/v1/matches/{id}/undo")
def undo_review(id: Id, service: TheService, caller: Caller) -> Review:
    """Takes back the standing decision."""
    return Review.of(service.undo(id, caller.name))
