"""The feed of events. A webhook's body is one of them."""

from datetime import datetime
from typing import Annotated, Literal, Self

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field

from copydetect import archive
from copydetect.archive import ClaimStatus, Relation
from copydetect.decision import Verdict
from copydetect.service.access import ANY_ROLE, REVIEWERS, Caller
from copydetect.service.routing import router
from copydetect.service.state import TheService

reading = router(ANY_ROLE)
ROUTERS = (reading,)


class LaterMatch(BaseModel):
    id: int
    claim: str = Field(description="The later claim")
    verdict: Verdict
    score: float
    relation: Relation
    review_page: str


class EventData(BaseModel):
    claim: str
    status: ClaimStatus = Field(description="As it was at the event")
    previous: ClaimStatus | None = Field(None, description="For a change of status, the one that was last announced")
    match: LaterMatch | None = Field(None, description="For a later match")
    case_page: str


class Event(BaseModel):
    id: int = Field(description="Rises in the order in which things happened, with gaps")
    type: Literal["claim.status_changed", "claim.matched"]
    timestamp: datetime
    data: EventData

    @classmethod
    def of(cls, event: archive.Event) -> Self:
        match = event.match_id and event.data["match"] | {"review_page": f"/pairs/{event.match_id}"}
        data = event.data | {"match": match, "case_page": f"/cases/{event.case_id}"}
        return cls.model_validate({"id": event.id, "type": event.type, "timestamp": event.at, "data": data})


class EventPage(BaseModel):
    events: list[Event]
    next: str = Field(description="The path to ask next, at once if there were events and else after a while")


class EventListing(BaseModel):
    model_config = ConfigDict(extra="forbid")

    after: int = Field(0, ge=0, lt=2**63, description="The id of the last event that was read")
    limit: int = Field(100, ge=1, le=500)


@reading.get("/v1/events")
def list_events(asked: Annotated[EventListing, Query()], service: TheService, caller: Caller) -> EventPage:
    """Changes of status, and later matches to an earlier claim. A submit token reads those of its own claims."""
    events = service.archive.events.after(asked.after, asked.limit, None if caller.role in REVIEWERS else caller.name)
    last = events[-1].id if events else asked.after
    return EventPage(events=list(map(Event.of, events)), next=f"/v1/events?after={last}&limit={asked.limit}")
