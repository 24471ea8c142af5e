"""Which pairs are about one picture. A collage holds several, and its pairs must not tie their senders together."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from networkx.utils import UnionFind

from copydetect.archive import Pair, Record
from copydetect.locator.quads import area, corners, project, shared_area
from copydetect.reports.evidence import shared_region
from copydetect.reports.findings import is_first

_TOUCHING = 0.25  # of the smaller region: tiles of a collage overlap less, and two crops of one photo more
_MOSTLY = 0.7  # of a photo: more than the largest tile of a collage
Item = TypeVar("Item")


def connected(items: Sequence[Item], keys: Callable[[Item], Iterable[Hashable]]) -> list[list[Item]]:
    """Groups the items that have a key in common, directly or through others."""
    linked = UnionFind()
    for number, item in enumerate(items):
        linked.union(("item", number), *keys(item))
    groups = defaultdict(list)
    for number, item in enumerate(items):
        groups[linked["item", number]].append(item)
    return list(groups.values())


def ends(pair: Pair) -> tuple[Record, Record]:
    return pair.query, pair.reference


def other_end(pair: Pair, record: Record) -> Record:
    return pair.reference if pair.query.id == record.id else pair.query


def records_of(pairs: Iterable[Pair]) -> list[Record]:
    """The catalogue's first, then by date, then those without one."""
    records = {record.id: record for pair in pairs for record in ends(pair)}
    return sorted(records.values(), key=lambda record: (record.claim.precedence(), record.id))


@dataclass(frozen=True)
class ReusedPicture:
    """`cover` is the earliest photo that is mostly this picture."""

    pairs: Sequence[Pair]
    cover: Record

    @cached_property
    def records(self) -> list[Record]:
        return records_of(self.pairs)

    @cached_property
    def first(self) -> Record | None:
        """The photo that was sent first, if the dates tell."""
        earliest, *others = self.records
        return earliest if is_first(earliest.claim, [other.claim for other in others]) else None

    def pairs_of(self, record: Record) -> list[Pair]:
        return [pair for pair in self.pairs if record.id in (pair.query.id, pair.reference.id)]


def pictures_of(pairs: Sequence[Pair]) -> list[ReusedPicture]:
    regions: dict[Hashable, dict[int, np.ndarray]] = defaultdict(dict)  # by sheet, then by pair
    for pair in pairs:
        for record, region in zip(ends(pair), _regions(pair), strict=True):
            regions[_sheet(record)][pair.id] = region
    parts = {record: _parts(shared) for record, shared in regions.items()}

    def keys(pair: Pair) -> list[Hashable]:
        found = {_sheet(record): parts[_sheet(record)][pair.id] for record in ends(pair)}
        return [(record, None if None in found.values() else part) for record, part in found.items()]

    def cover(group: list[Pair]) -> Record:
        mostly = {
            record.id
            for pair in group
            for record in ends(pair)
            if area(regions[_sheet(record)][pair.id]) >= _MOSTLY * record.size[0] * record.size[1]
        }
        return min(records_of(group), key=lambda record: record.id not in mostly)

    return [ReusedPicture(group, cover(group)) for group in connected(pairs, keys)]


def _sheet(record: Record) -> Hashable:
    """Each picture of a PDF or a TIFF stands alone, while a video's frames are of one scene."""
    return record.id, record.digest if record.part and record.part.page else ""


def _regions(pair: Pair) -> tuple[np.ndarray, np.ndarray]:
    """What the photos share, in the pixels of the query and of the reference. All of both, if that isn't known."""
    homography = pair.judgement.homography
    region = shared_region(pair.query.size, pair.reference.size, homography)
    if region is None or homography is None:
        return corners(*pair.query.size), corners(*pair.reference.size)
    return region, project(homography, region)


def _parts(regions: dict[int, np.ndarray]) -> dict[int, int | None]:
    """For each pair of one photo, the number of the part that it is about, or None if it spans several."""
    seeds: list[np.ndarray] = []
    parts: dict[int, int | None] = {}
    for id, region in sorted(regions.items(), key=lambda item: area(item[1])):
        touched = [number for number, seed in enumerate(seeds) if shared_area(seed, region) >= _TOUCHING * area(seed)]
        if not touched:
            touched = [len(seeds)]
            seeds.append(region)
        parts[id] = touched[0] if len(touched) == 1 else None
    return parts
