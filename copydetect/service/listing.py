"""Which matches a request asks for, in the API and in the queue alike."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from copydetect.archive import Decision, MatchFilter, Relation
from copydetect.decision import Verdict
from copydetect.service.fields import Moment, Text

Status = Literal["queue", "unsure", "confirmed", "rejected", "same_order", "all"]
Offset = Annotated[int, Field(ge=0, lt=2**31)]


class MatchListing(BaseModel):
    """Every filter that is given must hold. A claim's fields may be on either side of the pair."""

    model_config = ConfigDict(extra="forbid")  # a misspelt filter would list everything

    status: Status = Field("all", description="`queue` is what is undecided and not within one order")
    search: Text = Field("", description="Part of a claim, customer or order, in any case")
    claim: Text = ""
    customer: Text = ""
    order: Text = ""
    verdict: Literal["copy", "same_scene"] | None = None
    relation: Relation | None = None
    min_score: float = Field(0, ge=0, le=1)
    since: Moment | None = Field(None, description="Found at this time or later")
    until: Moment | None = Field(None, description="Found before this time")
    sort: Literal["score", "newest"] = "score"

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in values.items() if value != ""}

    def filter(self) -> MatchFilter:
        relation = Relation.SAME_ORDER if self.status == "same_order" else self.relation
        return MatchFilter(
            queue=self.status == "queue",
            decisions=tuple(decision for decision in Decision if decision == self.status),
            verdicts=(Verdict(self.verdict),) if self.verdict else (),
            relations=(relation,) if relation else (),
            claim=self.claim,
            customer=self.customer,
            order=self.order,
            search=self.search,
            min_score=self.min_score,
            since=self.since,
            until=self.until,
            newest_first=self.sort == "newest",
        )
