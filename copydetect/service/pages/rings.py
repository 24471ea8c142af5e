"""Rings: the claims and customers that shared photos connect."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Self

from more_itertools import unique_everseen
from networkx.utils import UnionFind

from copydetect.archive import Links, Pair, Record
from copydetect.archive.values import CATALOGUE
from copydetect.photos.ids import id_key
from copydetect.service.rendering import counted


def claim_of(record: Record) -> Hashable:
    """A photo without a claim counts as a claim of its own."""
    return id_key(record.claim.claim) or record.id


def connected(pairs: Sequence[Pair], keys: Callable[[Record], Iterable[Hashable]]) -> list[list[Pair]]:
    """Groups the pairs whose records have a key in common, directly or through others."""
    linked = UnionFind()
    for pair in pairs:
        linked.union(("pair", pair.id), *keys(pair.query), *keys(pair.reference))
    groups = defaultdict(list)
    for pair in pairs:
        groups[linked["pair", pair.id]].append(pair)
    return list(groups.values())


@dataclass(frozen=True)
class Ring:
    pairs: Sequence[Pair]
    truncated: bool = False

    @classmethod
    def of(cls, links: Links) -> Self:
        return cls(links.pairs, links.truncated)

    @classmethod
    def among(cls, pairs: Sequence[Pair]) -> list[Self]:
        """The ring of most customers first, then of most claims."""

        def keys(record: Record) -> list[Hashable]:
            return [("claim", claim_of(record)), ("customer", id_key(record.claim.customer) or record.id)]

        rings = [cls(group) for group in connected(pairs, keys)]
        return sorted(rings, key=lambda ring: (len(ring.customers), len(ring.timeline)), reverse=True)

    @cached_property
    def records(self) -> list[Record]:
        """The catalogue's first, then by date, then those without one."""
        records = {record.id: record for pair in self.pairs for record in (pair.query, pair.reference)}
        return sorted(records.values(), key=lambda each: (each.claim.precedence(), each.id))

    @cached_property
    def timeline(self) -> list[list[Record]]:
        """The records of each claim."""
        claims = defaultdict(list)
        for record in self.records:
            claims[claim_of(record)].append(record)
        return list(claims.values())

    @cached_property
    def customers(self) -> list[str]:
        return list(unique_everseen(filter(None, (record.claim.customer for record in self.records)), id_key))

    @property
    def dates(self) -> list[datetime]:
        return sorted(record.claim.submitted_at for record in self.records if record.claim.submitted_at)

    @property
    def summary(self) -> str:
        claims = [records for records in self.timeline if records[0].claim.source != CATALOGUE]
        return "".join(
            (
                "Over " if self.truncated else "",
                counted(len(claims), "linked claim"),
                f" from {counted(len(self.customers), 'customer')}" if self.customers else "",
                ", and the catalogue" if len(claims) < len(self.timeline) else "",
            )
        )

    def reuses(self, record: Record) -> list[Pair]:
        """The pairs in which `record` is the later photo."""
        return [pair for pair in self.pairs if pair.reuse.id == record.id]
