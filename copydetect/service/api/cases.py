"""The queue of claims, and the rules that fill it."""

from datetime import datetime
from typing import Annotated, Self

from fastapi import Query, Request
from pydantic import BaseModel, ConfigDict, Field

from copydetect.archive import COUNTED, Case, ClaimStatus, HoldRule
from copydetect.service.access import ADMINS, REVIEWERS, Caller
from copydetect.service.listing import CaseListing, Offset
from copydetect.service.routing import router
from copydetect.service.state import TheService

reviewing, ruling = ROUTERS = router(REVIEWERS), router(ADMINS)

Days = Annotated[int, Field(ge=0, le=3660)]


class ListedCase(BaseModel):
    """A claim as the queue has it. A photo without a claim is a case of its own."""

    claim: str
    customer: str
    order: str
    amount: float | None
    currency: str
    status: ClaimStatus
    queued: bool
    score: float = Field(description="The best of the matches that hold it")
    undecided: int = Field(description="How many of those await a reviewer")
    assignee: str = Field(description="Who has it in hand")
    reviewer: str = Field(description="Who made the last decision, on a match or on the claim")
    decided_at: datetime | None
    case_page: str

    @classmethod
    def of(cls, case: Case) -> Self:
        return cls(**vars(case), case_page=f"/cases/{case.id}")


class CasePage(BaseModel):
    cases: list[ListedCase]
    total: int = Field(description=f"Counted up to {COUNTED:,}")
    next: str | None = Field(description="The next page's path")


class PagedCaseListing(CaseListing):
    limit: int = Field(50, ge=1, le=500)
    offset: Offset = 0


class HoldRules(BaseModel):
    model_config = ConfigDict(extra="forbid")

    rules: list[HoldRule] = Field(max_length=50, description="A match holds a claim if any of them fits it")


class NewHoldRules(HoldRules):
    days: Days = Field(0, description="They also apply to the claims without an outcome that came in these last days")


class TrialHoldRules(HoldRules):
    days: Days = Field(30, description="They are tried on the claims that came in these last days")


class RulesPreview(BaseModel):
    claims: int
    truncated: bool = Field(description="There were more claims, and the latest were taken")
    held_now: int
    held_then: int
    newly_held: list[ListedCase] = Field(description="The latest hundred")
    released: list[ListedCase] = Field(description="The latest hundred")


@reviewing.get("/v1/cases")
def list_cases(request: Request, asked: Annotated[PagedCaseListing, Query()], service: TheService) -> CasePage:
    """By default the queue, the largest amount first."""
    cases, which = service.archive.cases, asked.filter()
    found, end = cases.page(which, asked.limit + 1, asked.offset), asked.offset + asked.limit
    return CasePage(
        cases=list(map(ListedCase.of, found[: asked.limit])),
        total=cases.count(which),
        next=f"/v1/cases?{request.url.include_query_params(offset=end).query}" if found[asked.limit :] else None,
    )


@reviewing.post("/v1/cases/next")
def take_next_case(asked: Annotated[CaseListing, Query()], service: TheService, caller: Caller) -> ListedCase | None:
    """Hands the caller a case that no colleague has, for 15 minutes. Null if there is none."""
    case = service.archive.cases.next_for(caller.name, asked.filter())
    return ListedCase.of(case) if case else None


@reviewing.get("/v1/rules")
def read_rules(service: TheService) -> HoldRules:
    """Which matches hold a claim."""
    return HoldRules(rules=list(service.archive.rules.get()))


@ruling.post("/v1/rules/preview")
def preview_rules(trial: TrialHoldRules, service: TheService) -> RulesPreview:
    """What these rules would have done with recent claims. Changes nothing."""
    preview = service.archive.rules.preview(trial.rules, trial.days)
    listed = {name: list(map(ListedCase.of, getattr(preview, name))) for name in ("newly_held", "released")}
    return RulesPreview(**vars(preview) | listed)


@ruling.put("/v1/rules")
def set_rules(chosen: NewHoldRules, service: TheService) -> HoldRules:
    """Replaces the rules, on every replica at once."""
    service.archive.rules.set(chosen.rules, chosen.days)
    return read_rules(service)
