"""The customers and the rings whose held claims are worth most."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from heapq import nlargest
from typing import Self

from more_itertools import map_reduce

from copydetect.archive import Archive, Case
from copydetect.archive.cases.values import HELD, CaseAmount
from copydetect.service.pages.groups import amounts, cases_of
from copydetect.service.pages.rings import Outline, Ring

_WEIGHED = 2000  # claims of each status that holds, the latest
_LISTED = 10


@dataclass(frozen=True)
class Stake:
    """The `held` claims of a customer, or of a `ring`."""

    customers: Sequence[str]
    held: Sequence[Case]
    ring: Ring | None = None

    @property
    def largest(self) -> Case:
        return max(self.held, key=lambda case: case.amount or 0)

    @cached_property
    def amounts(self) -> dict[str, Decimal]:
        return amounts(self.held)


@dataclass(frozen=True)
class Stakes:
    """`truncated` means that older claims or matches were left out."""

    customers: list[Stake]
    rings: list[Stake]
    truncated: bool

    @classmethod
    def of(cls, archive: Archive) -> Self:
        each = [archive.cases.latest_amounts(status, _WEIGHED + 1) for status in HELD]
        named = (case for some in each for case in some[:_WEIGHED] if case.customer)
        by_customer = map_reduce(named, lambda case: case.customer).values()
        cases = (archive.cases.by_id([case.id for case in own]) for own in nlargest(_LISTED, by_customer, _weight))
        customers = [Stake([held[-1].customer], held) for own in cases if (held := list(own.values()))]
        outlines, cut = Outline.latest(archive)
        rings = _of_rings(archive, [outline for outline in outlines if outline.customers != 1])
        return cls(customers, rings, cut or any(len(some) > _WEIGHED for some in each))


def _of_rings(archive: Archive, outlines: Sequence[Outline]) -> list[Stake]:
    held = archive.cases.held_amounts({id for outline in outlines for id in outline.cases})
    heaviest = nlargest(_LISTED, outlines, lambda outline: _weight([held[id] for id in outline.cases if id in held]))
    stakes = (
        Stake(ring.customers, [case for case in cases_of(archive, ring.records).values() if case.status in HELD], ring)
        for ring in Ring.whole(archive, heaviest)
    )
    return nlargest(_LISTED, (stake for stake in stakes if stake.held), lambda stake: _weight(stake.held))


def _weight(held: Sequence[Case] | Sequence[CaseAmount]) -> tuple[Decimal, int]:
    """Currencies aren't converted: each stake is ranked by its largest sum."""
    sums: defaultdict[str, Decimal] = defaultdict(Decimal)
    for case in held:
        sums[case.currency] += case.amount or 0
    return max(sums.values(), default=Decimal()), len(held)
