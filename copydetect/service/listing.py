"""Which matches or cases a request asks for, in the API and in the queue alike."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from copydetect.archive import CaseFilter, ClaimStatus, Decision, MatchFilter, Relation
from copydetect.archive.cases.values import CaseOrder
from copydetect.decision import Verdict
from copydetect.service.fields import Moment, Text

Status = Literal["queue", "unsure", "confirmed", "rejected", "same_order", "all", "ignored", "backfill"]
CaseTab = Literal["queue", "decided", "pending", "incomplete", "waiting", "refused", "paid", "clear", "all"]
Offset = Annotated[int, Field(ge=0, lt=2**31)]


class _Filters(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt filter would list everything

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in values.items() if value != ""}


class CaseListing(_Filters):
    """Every filter that is given must hold."""

    status: CaseTab = Field("queue", description="`decided` is pending with no match left to review")
    search: Text = Field("", description="Part of a claim, customer or order, in any case")
    customer: Text = ""
    currency: Text = ""
    reviewer: Text = Field("", description="Who made the last decision, on a match or on the claim")
    decided_since: Moment | None = None
    decided_until: Moment | None = None
    sort: CaseOrder = "amount"

    def filter(self) -> CaseFilter:
        status = "pending" if self.status == "decided" else self.status
        return CaseFilter(
            queued={"queue": True, "decided": False}.get(self.status),
            statuses=tuple(one for one in ClaimStatus if one == status),
            search=self.search,
            customer=self.customer,
            currency=self.currency.upper(),
            reviewer=self.reviewer,
            decided_since=self.decided_since,
            decided_until=self.decided_until,
            sort=self.sort,
        )


class MatchListing(_Filters):
    """Every filter that is given must hold. A claim's fields may be on either side of the pair."""

    status: Status = Field("all", description="`queue` is what is undecided and holds a claim")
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
    reviewer: Text = Field("", description="Who made the decision that stands")
    decided_since: Moment | None = None
    decided_until: Moment | None = None

    def filter(self) -> MatchFilter:
        return MatchFilter(
            queue=self.status == "queue",
            same_order=self.status == "same_order",
            backfilled=self.status == "backfill",
            ignored=self.status == "ignored",
            decisions=tuple(decision for decision in Decision if decision == self.status),
            verdicts=(Verdict(self.verdict),) if self.verdict else (),
            relations=(self.relation,) if self.relation else (),
            claim=self.claim,
            customer=self.customer,
            order=self.order,
            search=self.search,
            min_score=self.min_score,
            since=self.since,
            until=self.until,
            reviewer=self.reviewer,
            decided_since=self.decided_since,
            decided_until=self.decided_until,
            newest_first=self.sort == "newest",
        )
