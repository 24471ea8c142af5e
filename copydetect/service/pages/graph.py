"""A ring as a picture: shared photos on the left, joined to those who sent them on the right. Units are SVG's."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Self

from copydetect.archive import Decision, Record
from copydetect.archive.values import CATALOGUE
from copydetect.photos.ids import id_key
from copydetect.service.pages.pictures import ends
from copydetect.service.pages.rings import Ring
from copydetect.service.rendering import label

_WIDTH, _PHOTO, _SENDER_WIDTH, _SENDER_HEIGHT, _GAP = 580, 112, 290, 52, 18
_ALIKE = 6  # nodes for those who sent just the same photos; the last stands for all the rest
_LOWEST = 210  # that a node lies below the top of its share of the height, so that the first is in view


@dataclass(frozen=True)
class PhotoNode:
    record: Record
    pair: int
    y: float
    x: float = 1
    side: float = _PHOTO


@dataclass(frozen=True)
class SenderNode:
    """`sent` has the rows of their photos, and whether a match of each is confirmed."""

    name: str
    claims: list[str]
    query: dict[str, str]
    chosen: bool
    sent: dict[int, bool]
    y: float = 0
    x: float = _WIDTH - _SENDER_WIDTH - 1
    width: float = _SENDER_WIDTH
    height: float = _SENDER_HEIGHT


@dataclass(frozen=True)
class Edge:
    path: str
    confirmed: bool


@dataclass(frozen=True)
class Graph:
    photos: list[PhotoNode]
    senders: list[SenderNode]
    edges: list[Edge]
    height: float
    width: float = _WIDTH

    @classmethod
    def of(cls, ring: Ring, *, claim: str = "", customer: str = "") -> Self:
        """The sender of `claim`, or `customer`, is picked out."""
        # Each sender stands level with their photos, as far as may be, so that few edges cross.
        senders = sorted(_folded(_senders(ring, claim, customer)), key=lambda sender: fmean(sender.sent))
        height = max(len(ring.pictures) * (_PHOTO + _GAP), len(senders) * (_SENDER_HEIGHT + _GAP))

        def middle(row: int, rows: int) -> float:
            return row * height / rows + min(height / rows / 2, _LOWEST)

        photos = [
            PhotoNode(picture.cover, picture.pairs[0].id, middle(row, len(ring.pictures)) - _PHOTO / 2)
            for row, picture in enumerate(ring.pictures)
        ]
        senders = [replace(each, y=middle(row, len(senders)) - _SENDER_HEIGHT / 2) for row, each in enumerate(senders)]
        edges = [Edge(_curve(photos[row], each), agreed) for each in senders for row, agreed in each.sent.items()]
        return cls(photos, senders, edges, height)


def _senders(ring: Ring, claim: str, customer: str) -> Iterator[SenderNode]:
    records: dict[tuple[str, str], list[Record]] = defaultdict(list)
    sent: dict[tuple[str, str], dict[int, bool]] = defaultdict(dict)
    for record in ring.records:
        records[_key(record)].append(record)
    for row, picture in enumerate(ring.pictures):
        for pair in picture.pairs:
            for rows in (sent[_key(record)] for record in ends(pair)):
                rows[row] = rows.get(row, False) or pair.decision is Decision.CONFIRMED
    for key, own in records.items():
        field, name = _sender(own[0])
        claims = [label(record) for record in own] if field in ("customer", "") else ["No customer given"]
        chosen = key == ("customer", id_key(customer)) or id_key(claim) in {id_key(r.claim.claim) for r in own} - {""}
        query = {field: name} if field in ("customer", "claim") else {}
        yield SenderNode(name, list(dict.fromkeys(claims)), query, chosen, sent[key])


def _folded(senders: Iterator[SenderNode]) -> Iterator[SenderNode]:
    alike = defaultdict(list)
    for sender in senders:
        alike[frozenset(sender.sent)].append(sender)
    for rows, some in alike.items():
        rest = [sender for sender in some[_ALIKE - 1 :] if not sender.chosen] if len(some) > _ALIKE + 1 else []
        yield from (sender for sender in some if sender not in rest)
        if rest:
            sent = {row: all(sender.sent[row] for sender in rest) for row in sorted(rows)}
            yield SenderNode(f"{len(rest):,} more senders", [sender.name for sender in rest], {}, False, sent)


def _key(record: Record) -> tuple[str, str]:
    field, name = _sender(record)
    return field, id_key(name)


def _sender(record: Record) -> tuple[str, str]:
    """The field that stands for whoever sent the photo, and its value."""
    claim = record.claim
    if claim.source == CATALOGUE:
        return "", "The shop’s catalogue"
    if claim.customer:
        return "customer", claim.customer
    return ("claim", claim.claim) if claim.claim else (f"photo {record.id}", label(record))


def _curve(photo: PhotoNode, sender: SenderNode) -> str:
    x0, y0, x1, y1 = photo.x + photo.side, photo.y + photo.side / 2, sender.x, sender.y + sender.height / 2
    middle = (x0 + x1) / 2
    return f"M{x0:.0f},{y0:.0f} C{middle:.0f},{y0:.0f} {middle:.0f},{y1:.0f} {x1:.0f},{y1:.0f}"
