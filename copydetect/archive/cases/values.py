"""A case, and what is asked and told of cases."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any, Literal, NamedTuple


class ClaimOutcome(StrEnum):
    """What the shop does about a claim. It says nothing of whether its photos match."""

    PAID = "paid"
    REFUSED = "refused"
    WAITING = "waiting"


class ClaimStatus(StrEnum):
    """A claim's outcome. Without one it is pending while a match holds it, else incomplete or clear."""

    CLEAR = "clear"
    PENDING = "pending"
    INCOMPLETE = "incomplete"
    PAID = "paid"
    REFUSED = "refused"
    WAITING = "waiting"


HELD = (ClaimStatus.PENDING, ClaimStatus.WAITING)


class ReviewState(StrEnum):
    """What reviewers have made of the pairs that hold a claim, or held it."""

    NONE = ""
    OPEN = "open"
    CONFIRMED = "confirmed"
    REJECTED = "rejected"


@dataclass(frozen=True)
class Case:
    """A claim, or a photo that has none. Each field is that of the first photo that has it."""

    id: int
    claim: str
    customer: str
    order: str
    product: str
    owner: str
    amount: Decimal | None
    currency: str
    moment: datetime  # when it was submitted if it is `dated`, and else when it was added
    dated: bool
    status: ClaimStatus
    queued: bool  # somebody has to look at it
    queued_at: datetime | None
    score: float  # the best of its `pairs`
    pairs: int  # those that hold it, and aren't rejected
    undecided: int
    photos: int
    unread: int  # photos that couldn't be read, or compared with a look-alike
    unchecked: int  # photos that were added without a check
    cover: int | None  # the record to show for it
    step: int | None  # that of the outcome which stands
    reviewer: str  # who made the last decision, on a pair or on the claim
    decided_at: datetime | None
    assignee: str  # who has it in hand now


class CaseAmount(NamedTuple):
    """The little of a case that it takes to weigh thousands. `customer` is as `id_key` gives it."""

    id: int
    customer: str
    amount: Decimal | None
    currency: str


CaseOrder = Literal["amount", "score", "oldest", "newest"]


@dataclass(frozen=True)
class CaseFilter:
    """Every field that is set must hold."""

    queued: bool | None = None
    statuses: tuple[ClaimStatus, ...] = ()
    search: str = ""  # part of a claim, customer or order, in any case
    customer: str = ""
    currency: str = ""
    reviewer: str = ""
    decided_since: datetime | None = None
    decided_until: datetime | None = None
    sort: CaseOrder = "amount"


StepKind = Literal["outcome", "undo", "correction"]


@dataclass(frozen=True)
class CaseStep:
    """One step in a case's history. `outcome` is what stands after it, and `changes` has each field's old and new."""

    id: int
    case_id: int
    kind: StepKind
    outcome: ClaimOutcome | None
    changes: dict[str, list[Any]]
    by: str
    note: str
    at: datetime
    batch: int  # the id of the first of the steps that were taken at once

    @property
    def undo(self) -> bool:
        return self.kind == "undo"
