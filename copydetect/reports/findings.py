"""What `scan` and `check` found, in the one shape that the text, the CSV and the HTML report are written from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Self

from copydetect.archive import CATALOGUE, Direction, Match, Pair, Record, Relation
from copydetect.attachments import Part, placed
from copydetect.decision import Judgement, Verdict
from copydetect.detector import Result, Scan
from copydetect.photos import Claim, Listing, money
from copydetect.photos.ids import id_key
from copydetect.signals import Signal, SignalKind

RELATIONS = {
    Relation.SAME_ORDER: "same order",
    Relation.SAME_CUSTOMER: "same customer",
    Relation.OTHER_CUSTOMER: "other customer",
    Relation.CATALOGUE: "catalogue photo",
    Relation.UNKNOWN: "relation unknown",
}
SIGNALS = {
    SignalKind.GENERATED: "Generated",
    SignalKind.EDITED: "Edited",
    SignalKind.TAKEN_BEFORE_ORDER: "Taken before the order",
    SignalKind.ALTERED_WITHIN_CLAIM: "Altered within the claim",
}


def is_first(claim: Claim, others: Sequence[Claim]) -> bool:
    """Whether the dates put `claim` before the others who sent its photo. Those without a date have no say."""
    if claim.source == CATALOGUE:
        return True
    rivals = [other for other in others if not claim.claim or id_key(other.claim) != id_key(claim.claim)]
    dates = [other.submitted_at for other in rivals if other.submitted_at]
    if not claim.submitted_at or not dates or any(other.source == CATALOGUE for other in rivals):
        return False
    return claim.submitted_at < min(dates)


@dataclass(frozen=True)
class Side:
    """One photo of a match: in the archive under `digest`, or still at `source`.

    One file is one side, whichever `part` of it a match shows.
    """

    name: str
    claim: Claim
    digest: str = field(default="", compare=False)
    source: Path | bytes = field(default=b"", repr=False)
    file: str = ""
    part: Part | None = field(default=None, compare=False)
    signals: tuple[Signal, ...] = field(default=(), compare=False)
    unread: str = field(default="", compare=False)

    @classmethod
    def of(cls, photo: Record | Result, part: Part | None = None) -> Self:
        if isinstance(photo, Result):
            entry = photo.entry
            return cls(entry.id, entry.claim, "", entry.source, "", part, photo.signals, photo.unread)
        return cls(photo.name, photo.claim, photo.digest, b"", photo.file, photo.part, photo.signals, photo.unread)

    @property
    def label(self) -> str:
        return placed(self.name, self.part)


@dataclass(frozen=True)
class Link:
    """Two photos and their judgement, whose A is `query`."""

    query: Side
    reference: Side
    relation: Relation
    direction: Direction
    judgement: Judgement

    @classmethod
    def of(cls, query: Record | Result, match: Match | Pair) -> Self:
        sides = Side.of(query, match.part), Side.of(match.reference)
        return cls(*sides, match.relation, match.direction, match.judgement)

    @property
    def apart(self) -> bool:
        """Within one order, with nothing painted on."""
        return self.relation is Relation.SAME_ORDER and not self.judgement.changed

    @property
    def in_time(self) -> tuple[Side, Side] | None:
        """The later photo and the earlier, if the dates tell."""
        if self.direction is Direction.UNKNOWN:
            return None
        later_first = self.direction is Direction.QUERY_IS_LATER
        return (self.query, self.reference) if later_first else (self.reference, self.query)


@dataclass(frozen=True)
class Cluster:
    """Photos that match, earliest first, and the links that join them."""

    photos: tuple[Side, ...]
    links: tuple[Link, ...]

    @property
    def best(self) -> Link:
        return max(self.links, key=lambda link: link.judgement.score)

    @property
    def within_one_order(self) -> bool:
        return all(link.apart for link in self.links)

    @property
    def dated(self) -> bool:
        """Whether the first photo is known to be the original."""
        return is_first(self.photos[0].claim, [photo.claim for photo in self.photos[1:]])

    @property
    def undated(self) -> int:
        return sum(not photo.claim.submitted_at and photo.claim.source != CATALOGUE for photo in self.photos)


@dataclass(frozen=True)
class Totals:
    """The claims that sent a photo later than another did, and those whose place in time is unknown."""

    later: int
    later_amounts: dict[str, Decimal]
    unknown: int
    unknown_amounts: dict[str, Decimal]


def _claim_key(side: Side) -> str | Side:
    return id_key(side.claim.claim) or side


@dataclass
class RunSummary:
    """All that one run has to tell. `unreadable` and `unsupported` pair a file with its cause or its kind.

    `uncompared` pairs a photo with its candidates whose stored files are lost, and `partly_read` one with what of
    it wasn't read.
    """

    photos: int = 0
    clusters: list[Cluster] = field(default_factory=list)
    unreadable: list[tuple[str, str]] = field(default_factory=list)
    unsupported: list[tuple[str, str]] = field(default_factory=list)
    insufficient: list[str] = field(default_factory=list)
    unlisted: list[str] = field(default_factory=list)
    uncompared: list[tuple[str, str]] = field(default_factory=list)
    partly_read: list[tuple[str, str]] = field(default_factory=list)
    signalled: list[Side] = field(default_factory=list)

    @classmethod
    def of(cls, listing: Listing) -> Self:
        """What is known before any photo is read."""
        missing = [(photo.id, photo.cause) for photo in listing.missing]
        return cls(len(listing.entries) + len(missing), [], missing, listing.unsupported, [], listing.unlisted)

    def note(self, result: Result) -> None:
        """Keeps a photo that wasn't judged, not whole or not against all its candidates, and one with a signal."""
        if result.unread:
            self.partly_read.append((result.entry.id, result.unread))
        if result.signals:
            self.signalled.append(Side.of(result))
        if result.uncompared:
            self.uncompared.append((result.entry.id, ", ".join(match.reference.name for match in result.uncompared)))
        if result.verdict is Verdict.UNREADABLE:
            self.unreadable.append((result.entry.id, result.error))
        elif result.verdict is Verdict.INSUFFICIENT:
            self.insufficient.append(result.entry.id)

    def totals(self) -> "Totals":
        links = [link for cluster in self.clusters for link in cluster.links if not link.apart]
        later = [link.in_time[0] for link in links if link.in_time]
        undated = [side for link in links if not link.in_time for side in (link.query, link.reference)]
        sure = {_claim_key(side): side.claim for side in later}
        placed = sure.keys() | {_claim_key(cluster.photos[0]) for cluster in self.clusters if cluster.dated}
        unsure = {key: side.claim for side in undated if (key := _claim_key(side)) not in placed}
        return Totals(len(sure), money.totals(sure.values()), len(unsure), money.totals(unsure.values()))

    def ranked(self, *, within_one_order: bool) -> list[Cluster]:
        chosen = (cluster for cluster in self.clusters if cluster.within_one_order == within_one_order)
        return sorted(chosen, key=lambda cluster: -cluster.best.judgement.score)


def clusters_of_scan(scan: Scan) -> list[Cluster]:
    return [
        Cluster(tuple(map(Side.of, group.records)), tuple(Link.of(pair.query, pair) for pair in group.pairs))
        for group in scan.groups
    ]


def clusters_of_check(result: Result) -> list[Cluster]:
    """A checked photo with what it matches: those of its own order apart from the others."""
    links = [Link.of(result, match) for match in result.matches if match.judgement.verdict.flagged]
    parts = (tuple(link for link in links if link.apart == own) for own in (False, True))
    return [
        Cluster(_earliest_first([*(link.reference for link in part), part[0].query]), part) for part in parts if part
    ]


def _earliest_first(sides: Iterable[Side]) -> tuple[Side, ...]:
    return tuple(sorted(sides, key=lambda side: side.claim.precedence()))
