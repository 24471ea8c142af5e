"""The CSV of `scan` and `check`."""

import csv
import json
from collections.abc import Iterable, Sequence
from typing import TextIO

from copydetect.attachments import place_fields
from copydetect.decision import Verdict
from copydetect.photos import Claim
from copydetect.photos.claim import TEXT_FIELDS
from copydetect.reports.findings import Link, Side

CLAIM_FIELDS = (*TEXT_FIELDS, "submitted_at", "source")
_FIRST_COLUMNS = (
    *("query_id", "reference_id", "score", "verdict", "relation"),
    *(f"{side}_{name}" for side in ("query", "reference") for name in CLAIM_FIELDS),
    *("direction", "reasons", "query_extra", "reference_extra"),
)
_IN_TIME = ("id", "claim", "customer", "order", "submitted_at")
# After a caller's own columns, so that every column of an earlier release keeps its place.
_LAST_COLUMNS = (
    *(f"{side}_{name}" for side in ("later", "earlier") for name in _IN_TIME),
    *(f"{side}_{name}" for side in ("query", "reference") for name in ("page", "second", "signals", "unread")),
)
COLUMNS = (*_FIRST_COLUMNS, *_LAST_COLUMNS)


def cell(text: str) -> str:
    """Text that a spreadsheet shows, where it would otherwise run it as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")) else text


def claim_fields(claim: Claim) -> dict[str, str]:
    moment = claim.submitted_at.isoformat() if claim.submitted_at else ""
    return {name: moment if name == "submitted_at" else getattr(claim, name) for name in CLAIM_FIELDS}


class PairTable:
    """Writes the header at once, and rows as they come. `more` names columns of the caller's own."""

    def __init__(self, stream: TextIO, more: Sequence[str] = ()) -> None:
        self._writer = csv.DictWriter(stream, [*_FIRST_COLUMNS, *more, *_LAST_COLUMNS])
        self._writer.writeheader()

    def write(self, link: Link, **more: str) -> None:
        self._row(
            link.judgement.verdict,
            link.judgement.score,
            link.judgement.reasons,
            relation=link.relation,
            direction=link.direction,
            **_side("query", link.query),
            **_side("reference", link.reference),
            **_in_time(link),
            **more,
        )

    def write_alone(self, photo: Side, verdict: Verdict, cause: str = "", score: float = 0.0) -> None:
        """The row of a photo that has no candidate, or whose match has been forgotten."""
        self._row(verdict, score, [cause], **_side("query", photo))

    def _row(self, verdict: Verdict, score: float, reasons: Iterable[str], /, **texts: str) -> None:
        texts |= {"verdict": verdict, "reasons": "; ".join(reasons)}
        # In full: rounding would tie scores near 0 and 1, and lose their order.
        self._writer.writerow({"score": repr(float(score))} | {name: cell(text) for name, text in texts.items()})


def _in_time(link: Link) -> dict[str, str]:
    sides = zip(("later", "earlier"), link.in_time or (), strict=False)
    cells = (item for side, photo in sides for item in _side(side, photo).items())
    return {name: text for name, text in cells if name in _LAST_COLUMNS}


def _side(side: str, photo: Side) -> dict[str, str]:
    claim = photo.claim
    texts = {
        "id": photo.name,
        **claim_fields(claim),
        "extra": json.dumps(dict(claim.extra), ensure_ascii=False) if claim.extra else "",
        **{name: "" if value is None else f"{value:g}" for name, value in place_fields(photo.part).items()},
        "signals": "; ".join(f"{signal.kind}: {signal.detail}" for signal in photo.signals),
        "unread": photo.unread,
    }
    return {f"{side}_{name}": text for name, text in texts.items()}
