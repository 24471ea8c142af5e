"""What the archive hands out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import Enum, StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from copydetect.decision import Judgement, Verdict
from copydetect.photos.ids import id_key
from copydetect.signals import Provenance, Signal, SignalKind

if TYPE_CHECKING:
    from copydetect.archive.cases.values import CaseStep
    from copydetect.attachments import Part
    from copydetect.embedding import Description
    from copydetect.photos import Claim

CATALOGUE = "catalogue"


class Unconditional(Enum):
    ANY = "any"


ANY = Unconditional.ANY
Replaces = int | None | Unconditional  # the id of the decision that its maker saw standing, or None if they saw none


def in_utc(moment: datetime) -> datetime:
    """A time without a zone is taken as UTC."""
    return moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)


class Relation(StrEnum):
    """What two matching photos' claims have to do with each other."""

    SAME_ORDER = "same_order"
    SAME_CUSTOMER = "same_customer"
    OTHER_CUSTOMER = "other_customer"
    CATALOGUE = "catalogue"
    UNKNOWN = "unknown"

    @classmethod
    def between(cls, a: Claim, b: Claim) -> Relation:
        if CATALOGUE in (a.source, b.source):
            return cls.CATALOGUE
        customers, orders = ({id_key(getattr(a, name)), id_key(getattr(b, name))} for name in ("customer", "order"))
        # Before the order: one order number under two accounts must not slip out of the review queue.
        if all(customers) and len(customers) == 2:
            return cls.OTHER_CUSTOMER
        if all(orders) and len(orders) == 1:
            return cls.SAME_ORDER
        return cls.SAME_CUSTOMER if all(customers) else cls.UNKNOWN


class Direction(StrEnum):
    """Which photo of a pair came later, and so is the reuse."""

    QUERY_IS_LATER = "query_is_later"
    REFERENCE_IS_LATER = "reference_is_later"
    UNKNOWN = "unknown"

    @classmethod
    def between(cls, query: Claim, reference: Claim) -> Direction:
        if reference.source == CATALOGUE:
            return cls.QUERY_IS_LATER
        if query.submitted_at is None or reference.submitted_at is None:
            return cls.UNKNOWN
        asked, found = in_utc(query.submitted_at), in_utc(reference.submitted_at)
        if asked == found:
            return cls.UNKNOWN
        return cls.QUERY_IS_LATER if asked > found else cls.REFERENCE_IS_LATER


class Decision(StrEnum):
    CONFIRMED = "confirmed"
    REJECTED = "rejected"
    UNSURE = "unsure"


class Role(StrEnum):
    SUBMIT = "submit"
    REVIEW = "review"
    ADMIN = "admin"


@dataclass(frozen=True)
class Record:
    """One photo of one claim. `name` is the id that it came with: its path, or an upload's file name.

    A file with pages or frames stands for one of them, its `part`: the first, or in a match the one that matched.
    `digest` and `size` are that picture's, and `file` is the digest of what was sent.
    """

    id: int
    name: str
    digest: str
    size: tuple[int, int]
    claim: Claim
    shoot: str
    owner: str
    added_at: datetime
    case_id: int | None = None
    file: str = ""
    part: Part | None = None
    provenance: Provenance = field(default_factory=Provenance)
    unread: str = ""
    painted: str = ""

    def showing(self, part: Part | None) -> Record:
        return replace(self, digest=part.digest, size=part.size, part=part) if part else self

    @property
    def signals(self) -> tuple[Signal, ...]:
        painted = [Signal(SignalKind.ALTERED_WITHIN_CLAIM, self.painted)] if self.painted else []
        return *self.provenance.signals_for(self.claim.ordered_at), *painted

    @property
    def precedence(self) -> tuple[bool, datetime, int]:
        """Sorts the likeliest original first. A photo without a date counts from when it was added."""
        return *self.claim.precedence(self.added_at), self.id


@dataclass(frozen=True)
class Candidate:
    """A record that retrieval puts forward."""

    record: Record
    similarity: float
    description: Description


@dataclass(frozen=True)
class Match:
    """A candidate and its judgement, flagged or not. `id` names the stored pair, which only flagged ones have."""

    reference: Record
    relation: Relation
    direction: Direction
    judgement: Judgement
    id: int | None = None
    ignored: int | None = None  # the entry of the ignore list that is all that the two share
    part: Part | None = None  # the query's page or frame

    @classmethod
    def of(cls, query: Claim, reference: Record, judgement: Judgement, **more: Any) -> Match:
        claim = reference.claim
        return cls(reference, Relation.between(query, claim), Direction.between(query, claim), judgement, **more)

    @property
    def compared(self) -> bool:
        """False if the candidate's file is lost, so that nothing is known but that the two look alike."""
        return self.judgement.verdict != "unreadable"


def verdict_of(matches: Sequence[Match], otherwise: Verdict, settled: Sequence[Settled] = ()) -> Verdict:
    """A photo that copies any other is a copy, even if a second shot of its scene scores higher."""
    found = {match.judgement.verdict for match in matches} | {pair.verdict for pair in settled if pair.told}
    return next((verdict for verdict in (Verdict.COPY, Verdict.SAME_SCENE) if verdict in found), otherwise)


@dataclass(frozen=True)
class Settled:
    """A decided pair whose other photo has been forgotten. `told` means that it was part of this photo's answer."""

    id: int
    verdict: Verdict
    score: float
    decision: Decision
    reviewer: str
    decided_at: datetime
    told: bool


@dataclass(frozen=True)
class Answer:
    """What a photo was told when it joined. `release` is empty if it was added without a check."""

    name: str
    claim: Claim
    owner: str
    record: Record | None
    verdict: Verdict
    matches: tuple[Match, ...]
    release: str
    error: str = ""
    settled: tuple[Settled, ...] = ()
    signals: tuple[Signal, ...] = ()
    unread: str = ""


@dataclass(frozen=True)
class Review:
    """One step in a pair's history. `decision` is what stands after it; an undo may leave none."""

    id: int
    match_id: int
    decision: Decision | None
    reviewer: str
    note: str
    at: datetime
    undo: bool = False
    batch: int = 0  # the id of the first of the reviews that were made at once


@dataclass(frozen=True)
class Pair:
    """Two records that match. The judgement's A is `query`, the photo whose check found the pair."""

    id: int
    query: Record
    reference: Record
    relation: Relation
    direction: Direction
    judgement: Judgement
    release: str
    found_at: datetime
    decision: Decision | None = None
    review: int | None = None  # the id of the one that stands
    reviewer: str = ""
    decided_at: datetime | None = None
    holds: bool = False  # it holds the later photo's claim, until it is rejected
    ignored: int | None = None

    @property
    def apart(self) -> bool:
        """Within one order and with nothing painted on, as when a ticket is reopened."""
        return self.relation is Relation.SAME_ORDER and not self.judgement.changed

    @property
    def part(self) -> Part | None:
        return self.query.part

    @property
    def reuse(self) -> Record:
        """The later photo; the query where the direction is unknown."""
        return self.reference if self.direction is Direction.REFERENCE_IS_LATER else self.query

    @property
    def original(self) -> Record:
        return self.query if self.direction is Direction.REFERENCE_IS_LATER else self.reference


@dataclass(frozen=True)
class MatchFilter:
    """Every field that is set must hold. Claim fields may be on either side of the pair."""

    queue: bool = False  # undecided, and holding a claim
    same_order: bool = False
    backfilled: bool = False
    ignored: bool = False  # the ignored pairs, which are otherwise left out
    decisions: tuple[Decision | None, ...] = ()  # None stands for undecided
    across: bool = False  # not `Pair.apart`
    unrejected: bool = False
    verdicts: tuple[Verdict, ...] = ()
    relations: tuple[Relation, ...] = ()
    claim: str = ""
    customer: str = ""
    order: str = ""
    search: str = ""  # part of a claim, customer or order, in any case
    min_score: float = 0.0
    since: datetime | None = None
    until: datetime | None = None
    reviewer: str = ""
    decided_since: datetime | None = None
    decided_until: datetime | None = None
    newest_first: bool = False  # otherwise the most confident first


@dataclass(frozen=True)
class Neighbours:
    """A pair's place in a list, or the place that it would have. `ahead` counts those before it, up to COUNTED."""

    ahead: int
    total: int
    listed: bool
    before: int | None
    after: int | None


@dataclass(frozen=True)
class Links:
    """The records that some pairs connect, earliest first, and those pairs."""

    records: tuple[Record, ...]
    pairs: tuple[Pair, ...]
    truncated: bool


class Sender(NamedTuple):
    """What ties a record to others of its case or its customer, who is named as `id_key` gives it."""

    record: int
    case_id: int | None  # none for the catalogue
    customer: str


@dataclass(frozen=True)
class Token:
    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None = None


@dataclass(frozen=True)
class Login:
    """A browser's session. `csrf` is the value that its forms must send back."""

    token: Token
    csrf: str


@dataclass(frozen=True)
class Live:
    """A release's turn at being live. `version` is the model registry's, and empty until it is registered."""

    release: str
    encoder: str
    version: str = ""
    lineage: dict[str, Any] = field(default_factory=dict)
    since: datetime | None = None
    alias_pending: bool = False


@dataclass(frozen=True)
class Forgotten:
    """`digests` are the photos whose bytes are gone; `kept` counts those that another claim still holds.

    `notes` are the reviews of other pairs that still mention them, and `steps` the same of other claims. `ignored` are
    the entries of the ignore list that were cut from their photos. `in_log` means that a reader, such as a backup, has
    kept SQLite from emptying its log of them.
    """

    records: int = 0
    matches: int = 0
    digests: tuple[str, ...] = ()
    kept: int = 0
    dataset_versions: tuple[str, ...] = ()
    notes: tuple[Review, ...] = ()
    in_log: bool = False
    steps: tuple[CaseStep, ...] = ()
    ignored: tuple[int, ...] = ()
