"""Rings: the claims and customers that shared photos connect."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Self

from more_itertools import flatten, unique_everseen

from copydetect.archive import Archive, Direction, MatchFilter, Pair, Record
from copydetect.archive.values import CATALOGUE
from copydetect.photos.ids import id_key
from copydetect.reports.wording import counted
from copydetect.service.pages.pictures import ReusedPicture, connected, ends, other_end, pictures_of, records_of

MOST_PAIRS = 2000
LINKING = MatchFilter(unrejected=True, across=True, newest_first=True)


def claim_of(record: Record) -> Hashable:
    """A photo without a claim counts as a claim of its own."""
    return id_key(record.claim.claim) or record.id


def _ties(*records: Record) -> list[Hashable]:
    sent = [record for record in records if record.case_id]
    return [key for record in sent for key in (record.case_id, id_key(record.claim.customer)) if key]


@dataclass(frozen=True)
class Outline:
    """A ring as far as the newest pairs show it: one of its records, the number of its customers, and its cases."""

    record: int
    customers: int
    cases: set[int]

    @classmethod
    def latest(cls, archive: Archive) -> tuple[list[Self], bool]:
        """The ring of most customers first, then of most claims. Also tells whether there are older pairs."""
        pairs = archive.matches.senders(LINKING, MOST_PAIRS + 1)
        sent = [own for pair in pairs[:MOST_PAIRS] if (own := [sender for sender in pair if sender.case_id])]
        groups = connected(sent, lambda senders: (key for one in senders for key in (one.case_id, one.customer) if key))
        rings = (list(flatten(group)) for group in groups)
        outlines = [
            cls(own[0].record, len({one.customer for one in own} - {""}), {one.case_id or 0 for one in own})
            for own in rings
        ]
        return sorted(outlines, key=lambda one: (one.customers, len(one.cases)), reverse=True), len(pairs) > MOST_PAIRS


@dataclass(frozen=True)
class Ring:
    """A reopened ticket links nobody, and neither does the catalogue picture that two people copied."""

    pairs: Sequence[Pair]
    truncated: bool = False

    @classmethod
    def around(cls, archive: Archive, *, claim: str = "", customer: str = "", record: int = 0) -> Self:
        links = archive.matches.links(claim, customer, record, MOST_PAIRS, across=True)
        return cls(links.pairs, links.truncated)

    @classmethod
    def whole(cls, archive: Archive, outlines: Sequence[Outline]) -> list[Self]:
        """In their order. Two outlines may turn out to be of one ring."""
        links = archive.matches.links_of([outline.record for outline in outlines], MOST_PAIRS)
        # One walk serves all, unless they are too large for it.
        groups = [] if links.truncated else connected(links.pairs, lambda pair: _ties(*ends(pair)))
        known = {end.id: ring for ring in map(cls, groups) for end in ring.records}
        for outline in outlines:
            if outline.record not in known:
                ring = cls.around(archive, record=outline.record)
                known |= {outline.record: ring} | {end.id: ring for end in ring.records}
        return [ring for ring in unique_everseen((known[outline.record] for outline in outlines), id) if ring.pairs]

    @cached_property
    def records(self) -> list[Record]:
        return records_of(self.pairs)

    @cached_property
    def pictures(self) -> list[ReusedPicture]:
        return sorted(pictures_of(self.pairs), key=lambda picture: picture.records[0].claim.precedence())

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

    def is_first(self, record: Record) -> bool:
        firsts = [picture.first for picture in self.pictures if picture.pairs_of(record)]
        return all(first and claim_of(first) == claim_of(record) for first in firsts)

    def sources(self, record: Record) -> list[tuple[Pair, Record]]:
        """The photos that `record` matches and isn't known to have come before, with their pairs."""
        own = (pair for pair in self.pairs if record.id in (pair.query.id, pair.reference.id))
        later = (pair for pair in own if pair.reuse.id == record.id or pair.direction is Direction.UNKNOWN)
        return [(pair, other_end(pair, record)) for pair in later]
