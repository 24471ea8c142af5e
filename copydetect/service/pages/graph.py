"""A ring as a picture: shared photos on the left, joined to those who sent them on the right. Units are SVG's."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from copydetect.archive import Decision, Record
from copydetect.archive.values import CATALOGUE
from copydetect.photos.ids import id_key
from copydetect.service.pages.rings import Ring, connected
from copydetect.service.rendering import label

_WIDTH, _PHOTO, _SENDER_WIDTH, _SENDER_HEIGHT, _GAP = 520, 112, 210, 52, 18


@dataclass(frozen=True)
class PhotoNode:
    """A photo and all that match it, shown by the earliest."""

    record: Record
    pair: int
    y: float
    x: float = 1
    side: float = _PHOTO


@dataclass(frozen=True)
class SenderNode:
    name: str
    claims: list[str]
    query: dict[str, str]
    chosen: bool
    y: float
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
        groups = [Ring(pairs) for pairs in connected(ring.pairs, lambda record: [record.id])]
        groups.sort(key=lambda group: ring.records.index(group.records[0]))
        row_of = {record.id: row for row, group in enumerate(groups) for record in group.records}
        sent: dict[tuple[str, str], list[Record]] = defaultdict(list)
        for record in ring.records:
            field, name = _sender(record)
            sent[field, id_key(name)].append(record)
        confirmed = {
            record.id
            for pair in ring.pairs
            for record in (pair.query, pair.reference)
            if pair.decision is Decision.CONFIRMED
        }

        height = max(len(groups) * (_PHOTO + _GAP), len(sent) * (_SENDER_HEIGHT + _GAP))
        photos = [
            PhotoNode(group.records[0], group.pairs[0].id, (row + 0.5) * height / len(groups) - _PHOTO / 2)
            for row, group in enumerate(groups)
        ]
        senders, edges = [], []
        # Each sender stands level with their photos, as far as may be, so that few edges cross.
        in_order = sorted(sent.items(), key=lambda item: fmean(row_of[record.id] for record in item[1]))
        for row, ((field, key), records) in enumerate(in_order):
            name, own = _sender(records[0])[1], {id_key(record.claim.claim) for record in records} - {""}
            claims = [label(record) for record in records] if field in ("customer", "") else ["No customer given"]
            sender = SenderNode(
                name,
                list(dict.fromkeys(claims)),
                {field: name} if field in ("customer", "claim") else {},
                (field, key) == ("customer", id_key(customer)) or id_key(claim) in own,
                (row + 0.5) * height / len(sent) - _SENDER_HEIGHT / 2,
            )
            senders.append(sender)
            for photo in sorted({row_of[record.id] for record in records}):
                agreed = any(record.id in confirmed for record in records if row_of[record.id] == photo)
                edges.append(Edge(_curve(photos[photo], sender), agreed))
        return cls(photos, senders, edges, height)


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
