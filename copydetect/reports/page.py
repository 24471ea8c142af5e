"""The report of `scan` and `check`: one HTML file that needs nothing else, not even scripts."""

import base64
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TextIO

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from copydetect.attachments import read_attachment
from copydetect.detector import Detector
from copydetect.detector.pixels import LOST
from copydetect.photos import Photo
from copydetect.photos.claim import TEXT_FIELDS
from copydetect.reports.evidence import draw_evidence
from copydetect.reports.findings import RELATIONS, SIGNALS, Cluster, Link, RunSummary, Side
from copydetect.reports.wording import FILTERS

# With these, a report stays small enough to send by mail, however much was found.
EVIDENCE_PICTURES, EVIDENCE_PER_GROUP = 150, 3
THUMBNAILS, THUMBNAILS_PER_GROUP = 1500, 12
_THUMBNAIL_SIDE = 144


@dataclass(frozen=True)
class _Row:
    """A photo in a group's table, with its links to other rows, which are numbered from 1."""

    photo: Side
    thumbnail: str
    links: list[tuple[int, Link]]


@dataclass(frozen=True)
class _Card:
    cluster: Cluster
    rows: list[_Row]
    evidence: list[tuple[int, int, str]]  # the rows of the query and the reference, and their picture


def write_report(
    stream: TextIO, summary: RunSummary, detector: Detector, title: str, advance: Callable[[], object] = lambda: None
) -> None:
    """`detector` holds the photos, and `advance` is called for each group drawn."""
    environment = Environment(
        loader=PackageLoader("copydetect.reports"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters.update(FILTERS)
    reused, reopened = (summary.ranked(within_one_order=own) for own in (False, True))
    painter = _Painter(detector, [*reused, *reopened], advance)
    stream.writelines(
        environment.get_template("report.html").generate(
            title=title,
            summary=summary,
            reused=reused,
            reopened=reopened,
            cards=painter.cards,
            relations=RELATIONS,
            signal_names=SIGNALS,
            fields=TEXT_FIELDS,
            release=detector.release.id,
            written=datetime.now(UTC),
        )
    )


class _Painter:
    """Draws groups one at a time. Every group gets one evidence picture before any gets a second."""

    def __init__(self, detector: Detector, clusters: Sequence[Cluster], advance: Callable[[], object]) -> None:
        self._detector, self._advance = detector, advance
        self._per_group = min(EVIDENCE_PER_GROUP, max(1, EVIDENCE_PICTURES // max(1, len(clusters))))
        self._evidence_left, self._thumbnails_left = EVIDENCE_PICTURES, THUMBNAILS

    def cards(self, clusters: Sequence[Cluster]) -> Iterator[_Card]:
        for cluster in clusters:
            yield self._card(cluster)
            self._advance()

    def _card(self, cluster: Cluster) -> _Card:
        numbers = {photo: number for number, photo in enumerate(cluster.photos, 1)}
        shown = min(len(numbers), THUMBNAILS_PER_GROUP, self._thumbnails_left)
        self._thumbnails_left -= shown
        matched = {side: side for link in cluster.links for side in (link.query, link.reference)}  # with their parts
        rows = {
            photo: _Row(photo, self._thumbnail(matched[photo]) if number <= shown else "", [])
            for photo, number in numbers.items()
        }
        for link in cluster.links:
            earlier, later = sorted((link.query, link.reference), key=numbers.__getitem__)
            rows[later].links.append((numbers[earlier], link))
        # An altered copy has more to show than the same file again.
        telling = sorted(cluster.links, key=lambda link: (not link.judgement.changed, -link.judgement.score))
        telling = telling[: min(self._per_group, self._evidence_left)]
        self._evidence_left -= len(telling)
        evidence = [(numbers[link.query], numbers[link.reference], self._evidence(link)) for link in telling]
        return _Card(cluster, list(rows.values()), [shown for shown in evidence if shown[2]])

    def _photo(self, side: Side) -> Photo | None:
        try:
            return self._detector.photo(side.digest) if side.digest else read_attachment(side.source).photo(side.part)
        except LOST:  # forgotten, removed or damaged
            return None

    def _thumbnail(self, side: Side) -> str:
        if not (photo := self._photo(side)):
            return ""
        picture = Image.fromarray(photo.pixels)
        picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
        return _data_address(picture)

    def _evidence(self, link: Link) -> str:
        a, b = self._photo(link.query), self._photo(link.reference)
        if not a or not b:
            return ""
        judgement = self._detector.release.explain(a, b, link.judgement)
        return _data_address(draw_evidence(a, b, judgement, names=(link.query.label, link.reference.label), width=1000))


def _data_address(picture: Image.Image) -> str:
    buffer = io.BytesIO()
    picture.save(buffer, "WEBP", quality=72)
    return "data:image/webp;base64," + base64.b64encode(buffer.getvalue()).decode()
