"""Two files against each other, with no archive: the verdict is that of their most alike pictures."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

from copydetect.attachments import Attachment, Picture, place_fields
from copydetect.decision import Judgement, Verdict

if TYPE_CHECKING:
    from copydetect.release import Release

_MOST_PAIRS = 10  # as many as a photo has candidates
_OTHER_PAGES = Judgement(Verdict.DISTINCT, 0.0, reasons=("pages with other text",))


@dataclass(frozen=True)
class Compared:
    """The judgement is of the pictures `a` and `b`. `unread` tells what of the two files had no part in it."""

    judgement: Judgement
    a: Picture
    b: Picture
    unread: str

    @property
    def places(self) -> dict[str, Any]:
        return place_fields(self.a.part) | place_fields(self.b.part, "reference_")


def compare_files(release: Release, a: Attachment, b: Attachment) -> Compared:
    sides = zip(("the first file", "the second file"), (a.reading.unread, b.reading.unread), strict=True)
    unread = "; ".join(f"in {name}, {what}" for name, what in sides if what)
    pairs = [(one, other) for one, other in product(a.pictures, b.pictures) if one.part.may_match(other.part)]
    if not pairs:
        return Compared(_OTHER_PAGES, a.pictures[0], b.pictures[0], unread)
    if len(pairs) > 1:
        pictures = {picture.part.digest: picture for picture in (*a.pictures, *b.pictures)}
        described = {digest: release.describe([one.decoded()], True)[0] for digest, one in pictures.items()}
        pairs.sort(key=lambda pair: -described[pair[0].part.digest].similarity(described[pair[1].part.digest]))
    found: list[Compared] = []
    for one, other in pairs[:_MOST_PAIRS]:
        found.append(Compared(release.compare(one.decoded(), other.decoded()), one, other, unread))
        if found[-1].judgement.verdict is Verdict.COPY:
            break
    return min(found, key=lambda one: (list(Verdict).index(one.judgement.verdict), -one.judgement.score))
