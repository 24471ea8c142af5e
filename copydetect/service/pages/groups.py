"""What a case page shows of a claim's matches: for each photo, the groups that one decision each can cover."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Self

from copydetect.archive import Answer, Archive, Case, ClaimStatus, Decision, Pair, Record
from copydetect.archive.cases.values import HELD
from copydetect.photos import Claim
from copydetect.photos.money import totals
from copydetect.service.pages.overlays import ShownPhoto, sides
from copydetect.service.pages.pictures import ReusedPicture, other_end, pictures_of

_OPEN = (None, Decision.UNSURE)


def cases_of(archive: Archive, records: Iterable[Record]) -> dict[int, Case]:
    return archive.cases.by_id({record.case_id for record in records if record.case_id})


def amounts(cases: Iterable[Case]) -> dict[str, Decimal]:
    return totals(Claim(amount=case.amount, currency=case.currency) for case in cases)


def held(cases: Iterable[Case]) -> dict[str, Decimal]:
    return amounts(case for case in cases if case.status in HELD)


@dataclass(frozen=True)
class MatchGroup:
    """One of the claim's photos, and all the others that show the same picture."""

    photo: Record
    picture: ReusedPicture
    truncated: bool

    @cached_property
    def own(self) -> list[Pair]:
        return self.picture.pairs_of(self.photo)

    @cached_property
    def open(self) -> list[Pair]:
        """What a decision on the whole group covers. It overrules no colleague."""
        return [pair for pair in self.picture.pairs if pair.decision in _OPEN]

    @property
    def own_open(self) -> list[Pair]:
        return [pair for pair in self.own if pair.decision in _OPEN]

    @property
    def urgency(self) -> tuple[bool, bool, float]:
        """Sorts first what holds the claim and is undecided."""
        waiting = [pair for pair in self.own if pair.decision is None]
        return not any(pair.holds for pair in waiting), not waiting, -self.shown.judgement.score

    @cached_property
    def shown(self) -> Pair:
        """The pair for the large view: one that is still open, and with the earliest photo."""
        return min(self.own_open or self.own, key=lambda pair: other_end(pair, self.photo).precedence)

    @property
    def sides(self) -> list[ShownPhoto]:
        return sorted(sides(self.shown), key=lambda side: side.record.id != self.photo.id)

    @property
    def members(self) -> list[tuple[Record, Pair]]:
        """Every other photo, with its pair with this one if there is one, or else with any."""
        pairs = {end.id: pair for pair in (*self.picture.pairs, *self.own) for end in (pair.query, pair.reference)}
        return [(record, pairs[record.id]) for record in self.picture.records if record.id != self.photo.id]


@dataclass(frozen=True)
class Matched:
    """`others` are the photos in no group, each with its rejected pairs."""

    groups: list[MatchGroup]
    others: list[tuple[Answer, list[Pair]]]
    pairs: list[Pair]  # all those of the claim's own photos

    @classmethod
    def of(cls, archive: Archive, answers: Sequence[Answer]) -> Self:
        groups, others, pairs = [], [], []
        for answer in answers:
            own: list[Pair] = []
            if photo := answer.record:
                links = archive.matches.group(photo.id)
                own = [pair for pair in links.pairs if photo.id in (pair.query.id, pair.reference.id)]
                pictures = pictures_of([pair for pair in links.pairs if pair.decision is not Decision.REJECTED])
                groups += [MatchGroup(photo, each, links.truncated) for each in pictures if each.pairs_of(photo)]
                pairs += own
            if all(pair.decision is Decision.REJECTED for pair in own):
                others.append((answer, own))
        return cls(sorted(groups, key=lambda group: group.urgency), others, pairs)

    @property
    def records(self) -> list[Record]:
        return [record for group in self.groups for record in group.picture.records]

    def held_alike(self, case: Case, cases: dict[int, Case]) -> list[Case]:
        """The other claims that a confirmed pair of these groups holds, and that have nothing left to decide."""
        confirmed = [group for group in self.groups if any(pair.decision is Decision.CONFIRMED for pair in group.own)]
        pairs = (pair for group in confirmed for pair in group.picture.pairs if pair.decision is Decision.CONFIRMED)
        ids = {pair.reuse.case_id for pair in pairs if pair.holds} - {case.id}
        return [
            each for id, each in cases.items() if id in ids and each.status is ClaimStatus.PENDING and not each.queued
        ]
