"""Choosing the ten photos that a query is verified against."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from heapq import nlargest, nsmallest
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from copydetect.archive import Archive, Candidate, Record
from copydetect.archive.holders import Asker, Holder
from copydetect.embedding import Description
from copydetect.embedding.description import MUTED
from copydetect.embedding.framing import lacks_photo, unframed
from copydetect.embedding.landmarks import Landmarks
from copydetect.embedding.spotting import Spotted, standing_out
from copydetect.index import DEPTH, Index

CANDIDATES = 10
ALIKE = 3  # places for one photo, however often it was sent
# The search deepens while the claim's own photos or one photo's twins fill it. A claim holds up to 1,000 photos.
_DEPTHS = (DEPTH, 256, 2048, 8192)
_TWIN_COSINE = 0.97
# Places for the sheets whose ink agrees best. The embedding keeps the rest: a chat's text says nothing of its photo.
_BY_INK = 5
# The search for a form's sheets deepens while they are this share of what it was asked for.
_FORM_DEPTHS, _FORM_SHARE = (256, 2048), 1 / 16
_SAME_INK = 0.5  # of the best agreement: with more, a sheet is likely one more copy
# Places for the most similar photos that share a field with the claim, however many strangers are more similar.
_BY_FIELD = {"order": 1, "customer": 3, "product": 1}
# Places for the photos that share the most landmarks, if those are at least this many.
_BY_LANDMARKS, _LANDMARKS = 3, 5
# They are counted for so many of the most similar, and for so many of each view's far list, which echo it the most.
_REREAD, _ECHOING = 50, 16
_FAR, _FAR_IN_ALL = 1024, 2048  # photos in one view's list, and in all of a query's

Ranked = tuple[float, Holder, Description]  # with its similarity


class Shortlist(NamedTuple):
    """`query` has learnt its baseline from the search."""

    query: Description
    candidates: tuple[Candidate, ...]


def find_candidates(
    archive: Archive, index: Index, encoder: str, query: Description, asker: Asker, skip: Collection[int] = ()
) -> Shortlist:
    """The most similar first, by the stored vectors and not the compressed ones. One record stands for each file.

    Paperwork is the exception: the sheets whose ink agrees best come before the rest, the best first. A few
    places go to the photos of the claim's own order, customer and product, which leave the baseline as it is, and a few
    to those that share the most landmarks, as the source of a close-up, a second shot or a heavy edit does.
    """
    found: dict[Holder, Description] = {}
    asked: set[int] = set()

    def fetch(nearest: set[int]) -> dict[Holder, Description]:
        new = nearest - asked
        asked.update(new)
        return archive.holders.first(encoder, new, asker)

    for depth in _DEPTHS:
        nearest, more = search_views(index, query, depth)
        found |= fetch(nearest)
        others = unframed([query, *found.values()])[1:]
        query = query.among(others)
        ranked = [
            (query.similarity(other), id, other)
            for id, other in zip(found, others, strict=True)
            if id.record not in skip
        ]
        families = _families(sorted(ranked, key=_order))
        if not more or sum(min(len(family), ALIKE) for family in families) >= CANDIDATES:
            break
    reread = {id: other for _, id, other in nsmallest(_REREAD, ranked, key=_order)}
    settled = asked - {id.vector for _, id, _ in ranked if id not in reread}
    if more and (echoing := _echoing(archive, index, query, settled)):
        found |= fetch(echoing)
        far = [id for id in found if id.vector in echoing and id.record not in skip]
        reread |= zip(far, unframed([query, *(found[id] for id in (*far, *reread))])[1:], strict=False)
    inks = {id: ink for id, ink in _by_ink(index, query, found, fetch).items() if id.record not in skip}
    related = _by_landmarks(query, reread, bool(inks)) if len(reread) > CANDIDATES else []
    related += _by_field(archive, encoder, query, asker, found, fetch, skip)
    records = archive.holders.records({*inks, *related, *(id for family in families for _, id, _ in family)})
    read = _best_by_ink({id: ink for id, ink in inks.items() if id in records}, records)
    listed = list(dict.fromkeys([*read, *_best_by_embedding(families, records, asker)]))[:CANDIDATES]
    # The ink's choices and the embedding's first keep their places.
    due = {*list(dict.fromkeys([*listed[: len(read) + 1], *(id for id in related if id in records)]))[:CANDIDATES]}
    spare = [id for id in listed if id not in due][: CANDIDATES - len(due)]
    listed = [id for id in dict.fromkeys([*listed, *related]) if id in due or id in spare]
    # What a form's sheets share is no frame, as it is most of a copy too. A page around another photo is one.
    sheets = [id for id in read if not lacks_photo(query, found[id])]
    muted = {id: other for _, id, other in ranked}
    if deeper := [id for id in listed if id not in muted and id not in sheets]:
        muted |= zip(deeper, unframed([query, *(found[id] for id in (*deeper, *muted))])[1:], strict=False)
    best = [(query.similarity(found[id]), id, found[id]) for id in sheets]
    best += sorted(((query.similarity(muted[id]), id, muted[id]) for id in listed if id not in sheets), key=_order)
    candidates = tuple(Candidate(records[id], similarity, other) for similarity, id, other in best)
    return Shortlist(replace(query, page=None), candidates)


def _echoing(archive: Archive, index: Index, query: Description, settled: set[int]) -> set[int]:
    """In a large archive hundreds of strangers may be more similar than a source, whose landmarks still tell it."""
    depth, chosen = min(_FAR, _FAR_IN_ALL // len(query.vectors)), set[int]()
    for probes, own in zip(np.split(query.probes, len(query.vectors)), query.landmarks, strict=False):
        ids = [id for id in index.search(probes, depth)[0] if id not in settled]
        stored = archive.vectors.landmarks(ids)
        echoes = dict(zip(stored, own.echoes(list(stored.values())).tolist(), strict=True))
        chosen.update(nlargest(_ECHOING, filter(echoes.get, ids), key=echoes.__getitem__))
    return chosen


def _by_landmarks(query: Description, others: dict[Holder, Description], inked: bool) -> list[Holder]:
    """One of any twins. Where the ink has chosen among sheets it decides, as all of a form share their landmarks."""
    by_view: dict[int, dict[Holder, Landmarks]] = defaultdict(dict)
    for id, other in others.items():
        counts = query.landmarks and other.landmarks and not (inked and other.signature)
        if counts and (pairing := query.pairings(other)[0]).similarity > MUTED:
            by_view[pairing.view][id] = other.landmarks[pairing.other_view]
    shared: list[Ranked] = [
        (count, id, others[id])
        for view, theirs in by_view.items()
        for id, count in zip(theirs, query.landmarks[view].shared_with_each(list(theirs.values())), strict=True)
        if count >= _LANDMARKS
    ]
    return [family[0][1] for family in _families(sorted(shared, key=_order))[:_BY_LANDMARKS]]


def _by_field(
    archive: Archive,
    encoder: str,
    query: Description,
    asker: Asker,
    found: dict[Holder, Description],
    fetch: Callable[[set[int]], dict[Holder, Description]],
    skip: Collection[int],
) -> list[Holder]:
    """The photos that have a place by `_BY_FIELD`, one of any twins. All that were looked at are added to `found`.

    A product may have far more photos than are looked up, so those that the index found compete too.
    """
    of_product, chosen = archive.holders.of_product(asker.fields.product, found), []
    for name, places in _BY_FIELD.items():
        if vectors := archive.holders.sharing(name, encoder, asker):
            found |= fetch(vectors)
            ids = [id for id in found if id.vector in vectors or (name == "product" and id in of_product)]
            others = zip(ids, unframed([query, *(found[id] for id in ids)])[1:], strict=True)
            ranked = [(query.similarity(other), id, other) for id, other in others if id.record not in skip]
            chosen += [family[0][1] for family in _families(sorted(ranked, key=_order))[:places]]
    return chosen


def _by_ink(
    index: Index,
    query: Description,
    found: dict[Holder, Description],
    fetch: Callable[[set[int]], dict[Holder, Description]],
) -> dict[Holder, float]:
    """The sheets of the query's form whose details agree with it, by how much, the best first.

    The embedding can't read, so the source may be anywhere among that form's sheets. All are added to `found`.
    """

    def spot(others: dict[Holder, Description]) -> dict[Holder, Spotted]:
        signatures = {id: other.signature for id, other in others.items() if other.signature}
        spotted = query.page.spot(list(signatures.values())) if query.page else []
        return {id: one for id, one in zip(signatures, spotted, strict=False) if one.same_form}

    if not (siblings := spot(found)):
        return {}
    likeness = np.mean([(query.probes @ found[id].vectors.T).max(1) for id in siblings], axis=0)
    probe = query.probes[likeness.argmax(), None]
    for searched, depth in pairwise((DEPTH, *_FORM_DEPTHS)):
        if len(siblings) < _FORM_SHARE * searched:
            break
        deeper = fetch(set(index.search(probe, depth)[0]))
        siblings |= spot(deeper)
        found |= deeper
    return standing_out(siblings)


def _best_by_ink(inks: dict[Holder, float], records: dict[Holder, Record]) -> list[Holder]:
    """Of a sheet that was sent many times, the earliest has a place."""
    if not inks:
        return []
    best = list(inks)
    copies = [id for id in best if inks[id] >= _SAME_INK * inks[best[0]]]
    earliest = min(copies, key=lambda id: records[id].precedence)
    return list(dict.fromkeys([*best[: _BY_INK - 1], earliest, *best]))[:_BY_INK]


def _best_by_embedding(families: list[list[Ranked]], records: dict[Holder, Record], asker: Asker) -> list[Holder]:
    """The ten that deserve a place, the asker's own bytes first."""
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
    places: Counter[int] = Counter()  # a video's frames get no more than one photo's twins
    ordered = [id for _, id, _ in (*chosen, *sorted(spare, key=_order))]
    listed = []
    for id in ordered:
        places[id.record] += 1
        if places[id.record] <= ALIKE:
            listed.append(id)
    return listed[:CANDIDATES]


def search_views(index: Index, query: Description, depth: int = DEPTH) -> tuple[set[int], bool]:
    """Each view has a search of its own, or an advert in a screenshot would crowd out the photo beside it."""
    searches = [index.search(probes, depth) for probes in np.split(query.probes, len(query.vectors))]
    return {id for ids, _ in searches for id in ids}, any(more for _, more in searches)


def _order(member: Ranked) -> tuple[float, int]:
    return -member[0], member[1].record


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
