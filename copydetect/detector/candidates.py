"""Choosing the ten photos that a query is verified against."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from copydetect.archive import Archive, Candidate
from copydetect.archive.holders import Asker
from copydetect.embedding import Description
from copydetect.embedding.framing import unframed
from copydetect.index import DEPTH, Index

CANDIDATES = 10
ALIKE = 3  # places for one photo, however often it was sent
# The search deepens while the claim's own photos or one photo's twins fill it. A claim holds up to 1,000 photos.
_DEPTHS = (DEPTH, 256, 2048, 8192)
_TWIN_COSINE = 0.97

Ranked = tuple[float, int, Description]  # with its similarity and its record's id


class Shortlist(NamedTuple):
    """`query` has learnt its crowd from the search."""

    query: Description
    candidates: tuple[Candidate, ...]


def find_candidates(
    archive: Archive, index: Index, encoder: str, query: Description, asker: Asker, skip: Collection[int] = ()
) -> Shortlist:
    """The most similar first, by the stored vectors and not the compressed ones. One record stands for each file."""
    found: dict[int, Description] = {}
    asked: set[int] = set()
    for depth in _DEPTHS:
        nearest, more = search_views(index, query, depth)
        found |= archive.holders.first(encoder, nearest - asked, asker)
        asked |= nearest
        others = unframed([query, *found.values()])[1:]
        query = query.among(others)
        ranked = [
            (query.similarity(other), id, other) for id, other in zip(found, others, strict=True) if id not in skip
        ]
        families = _families(sorted(ranked, key=_order))
        if not more or sum(min(len(family), ALIKE) for family in families) >= CANDIDATES:
            break
    records = archive.holders.records([id for family in families for _, id, _ in family])
    chosen: list[Ranked] = []
    spare: list[Ranked] = []
    for family in families:
        if not (family := [member for member in family if member[1] in records]):
            continue
        same_bytes = [member for member in family if records[member[1]].digest == asker.digest]
        earliest = min(family, key=lambda member: records[member[1]].precedence)
        by_merit = list({member[1]: member for member in (*same_bytes, family[0], earliest, *family)}.values())
        chosen += by_merit[:ALIKE]
        spare += by_merit[ALIKE:]
    chosen.sort(key=lambda member: (records[member[1]].digest != asker.digest, _order(member)))
    best = sorted([*chosen, *sorted(spare, key=_order)][:CANDIDATES], key=_order)
    return Shortlist(query, tuple(Candidate(records[id], similarity, other) for similarity, id, other in best))


def search_views(index: Index, query: Description, depth: int = DEPTH) -> tuple[set[int], bool]:
    """Each view has a search of its own, or an advert in a screenshot would crowd out the photo beside it."""
    searches = [index.search(probes, depth) for probes in np.split(query.probes, len(query.vectors))]
    return {id for ids, _ in searches for id in ids}, any(more for _, more in searches)


def _order(member: Ranked) -> tuple[float, int]:
    return -member[0], member[1]


def _families(ranked: list[Ranked]) -> list[list[Ranked]]:
    """Twins together, such as one photo saved many times. Every view must agree: a shared frame makes no twins."""
    shapes = [other.content for _, _, other in ranked]
    families: list[list[Ranked]] = []
    remaining = list(range(len(ranked)))
    while remaining and len(families) < CANDIDATES:
        own = shapes[remaining[0]]
        peers = [number for number in remaining if shapes[number].shape == own.shape]
        agreement = np.einsum("pvd,vd->pv", np.stack([shapes[number] for number in peers]), own).min(1)
        twins = {remaining[0], *np.compress(agreement >= _TWIN_COSINE, peers).tolist()}
        families.append([ranked[number] for number in sorted(twins)])
        remaining = [number for number in remaining if number not in twins]
    return families
