"""The customers and the rings whose held claims are worth most."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Self

from more_itertools import map_reduce

from copydetect.archive import Archive, Case, CaseFilter
from copydetect.archive.cases.values import HELD
from copydetect.photos.ids import id_key
from copydetect.service.pages.groups import amounts, cases_of
from copydetect.service.pages.rings import Ring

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
        each = [archive.cases.page(CaseFilter(statuses=(one,), sort="newest"), _WEIGHED + 1) for one in HELD]
        named = (case for some in each for case in some[:_WEIGHED] if case.customer)
        by_customer = map_reduce(named, lambda case: id_key(case.customer))
        customers = _ranked(Stake([held[0].customer], held) for held in by_customer.values())
        latest, cut = Ring.latest(archive)
        rings = _of_rings(archive, [ring for ring in latest if len(ring.customers) != 1])
        if cut:
            rings = _of_rings(archive, Ring.whole(archive, (stake.ring for stake in rings if stake.ring)))
        return cls(customers, rings, cut or any(len(some) > _WEIGHED for some in each))


def _of_rings(archive: Archive, rings: Sequence[Ring]) -> list[Stake]:
    cases = cases_of(archive, (record for ring in rings for record in ring.records))
    held = {id: case for id, case in cases.items() if case.status in HELD}
    ids = ({record.case_id for record in ring.records} for ring in rings)
    return _ranked(
        Stake(ring.customers, [held[id] for id in sorted(held.keys() & own)], ring)
        for ring, own in zip(rings, ids, strict=True)
    )


def _ranked(stakes: Iterable[Stake]) -> list[Stake]:
    """Currencies aren't converted: each stake is ranked by its largest sum."""
    some = (stake for stake in stakes if stake.held)
    return sorted(some, key=lambda one: (-max(one.amounts.values(), default=0), -len(one.held)))[:_LISTED]
