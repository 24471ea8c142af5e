"""Which photos of a split become an EPID set's references, reused queries and honest queries."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path
from typing import Protocol

from copydetect.errors import CopydetectError


class SourcePhoto(Protocol):
    @property
    def path(self) -> Path: ...
    @property
    def group(self) -> str: ...
    @property
    def category(self) -> str: ...


class PhotoSet(Protocol):
    """What EPID reads of `copydetect.training.corpus.Corpus`, which lies a layer above."""

    @property
    def examples(self) -> Sequence[SourcePhoto]: ...
    @property
    def copies(self) -> Sequence[tuple[Path, Path]]: ...
    @property
    def same_scene(self) -> Sequence[tuple[Path, Path]]: ...
    @property
    def rejected(self) -> Sequence[tuple[Path, Path]]: ...


@dataclass(frozen=True)
class PlannedQuery:
    """`photo` is what gets edited. An honest query has no `source`, and `unknown` are the references of its group.

    `natural` marks the second photo of a labelled pair, and as many honest queries: EPID-easy leaves them unedited.
    """

    photo: SourcePhoto
    source: SourcePhoto | None
    natural: bool
    unknown: tuple[SourcePhoto, ...] = ()


@dataclass(frozen=True)
class EpidPlan:
    references: tuple[SourcePhoto, ...]
    queries: tuple[PlannedQuery, ...]


def token(*parts: object) -> str:
    """Twelve hex digits that depend on `parts` alone: an id, a seed, or a place in a shuffle."""
    return hashlib.sha256("/".join(map(str, parts)).encode("utf-8", "surrogateescape")).hexdigest()[:12]


def name_of(photo: SourcePhoto) -> str:
    """The same wherever the dataset lies, and different for two files called IMG_0001.jpg."""
    return token(photo.group, *photo.path.parts[-2:])


def _in_turn(groups: Iterable[list[SourcePhoto]]) -> list[SourcePhoto]:
    """The first photo of each group, then the second, so that no large group fills a capped set."""
    return [photo for photo in chain.from_iterable(zip_longest(*groups)) if photo is not None]


def _groups(photos: list[SourcePhoto], links: list[tuple[SourcePhoto, SourcePhoto]]) -> dict[str, list[SourcePhoto]]:
    """The photos of each group. Groups that a labelled pair links share one list."""
    groups = defaultdict(list)
    for photo in photos:
        groups[photo.group].append(photo)
    for a, b in links:
        if groups[a.group] is not groups[b.group]:
            joined = groups[a.group] + groups[b.group]
            groups.update({photo.group: joined for photo in joined})
    return groups


def plan(corpus: PhotoSet, *, seed: int, queries: int, references: int) -> EpidPlan:
    """At most `queries` queries, half of them honest, and `references` references.

    An honest query's whole group stays out of the references. Labelled pairs make up to half of the reused queries,
    and photos that a reviewer cleared are the first honest ones.
    """
    if queries < 2 or references < 1:
        raise CopydetectError("an EPID set needs at least two queries and one reference")
    photos = sorted(corpus.examples, key=lambda photo: token(seed, name_of(photo)))
    by_path = {photo.path: photo for photo in photos}

    def known(pairs: Iterable[tuple[Path, Path]]) -> list[tuple[SourcePhoto, SourcePhoto]]:
        found = [(by_path[a], by_path[b]) for a, b in pairs if a != b and a in by_path and b in by_path]
        return sorted(found, key=lambda pair: token(seed, *map(name_of, pair)))

    labelled = known([*corpus.copies, *corpus.same_scene])
    groups = _groups(photos, labelled)
    distinct = list({id(members): members for members in groups.values()}.values())
    if len(distinct) < 2:
        raise CopydetectError(f"an EPID set needs two unrelated photos, and this split has {len(distinct)}: add photos")

    # A third of the groups at most are held out: first those with a cleared photo, last those with a labelled pair.
    cleared = {id(groups[b.group]) for _, b in known(corpus.rejected)}
    wanted = {id(groups[a.group]) for a, _ in known(corpus.rejected) + labelled}
    distinct.sort(key=lambda members: (id(members) in wanted, id(members) not in cleared))
    held_out = min(queries // 2, max(1, len(distinct) // 3))
    honest, archive = _in_turn(distinct[:held_out])[: queries // 2], _in_turn(distinct[held_out:])

    room, eligible = min(queries - queries // 2, references), {photo.path for photo in archive}
    pairs: list[tuple[SourcePhoto, SourcePhoto]] = []
    for a, b in labelled:
        if len(pairs) < room // 2 and {a.path, b.path} <= eligible:
            pairs.append((a, b))
            eligible -= {a.path, b.path}
    rest = [photo for photo in archive if photo.path in eligible][: references - len(pairs)]
    kept = [a for a, _ in pairs] + rest
    reused = pairs + [(photo, photo) for photo in rest[: room - len(pairs)]]

    paths, natural = {photo.path for photo in kept}, round(len(honest) * len(pairs) / len(reused))
    planned = [
        PlannedQuery(b, a, a is not b, tuple(m for m in groups[a.group] if m.path in paths and m is not a))
        for a, b in reused
    ]
    return EpidPlan(tuple(kept), (*planned, *(PlannedQuery(p, None, n < natural) for n, p in enumerate(honest))))
