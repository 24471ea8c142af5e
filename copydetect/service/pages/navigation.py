"""Where a reviewer is in a list. It all travels in the address, so any replica can answer, and Back works."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlencode

from pydantic import ConfigDict, Field

from copydetect.archive import Archive, Pair
from copydetect.service.listing import MatchListing, Offset, Status

PAGE_SIZE = 50
_DRIFT = 5  # places that a pair may have moved since its list was shown, as others review and claims arrive


class QueueListing(MatchListing):
    model_config = ConfigDict(extra="ignore")

    status: Status = "queue"
    at: Offset = 0  # the place in the list, of a pair or of a page's first
    decided: int | None = Field(None, ge=1, lt=2**31)  # the pair just decided, which can be undone from here
    decided_at: Offset = 0

    @property
    def filters(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(MatchListing.model_fields), exclude_defaults=True)

    @property
    def narrowed(self) -> bool:
        return bool(self.filters.keys() - {"status", "sort"})

    def query(self, **changes: Any) -> str:
        values = {name: value for name, value in (self.filters | changes).items() if value}
        return f"?{urlencode(values)}" if values else ""

    def just_decided(self, archive: Archive) -> Pair | None:
        pair = archive.matches.get(self.decided) if self.decided else None
        return pair if pair and pair.decision else None


@dataclass(frozen=True)
class Place:
    """A pair's neighbours, as addresses. One that has left the list has those around the place that it had."""

    at: int
    total: int
    listed: bool
    before: str | None
    after: str | None

    @classmethod
    def of(cls, id: int, listing: QueueListing, archive: Archive, **more: Any) -> Self:
        start = max(0, listing.at - _DRIFT)
        page = archive.matches.page(listing.filter(), limit=2 * _DRIFT + 1, offset=start)
        ids = {place: pair.id for place, pair in enumerate(page.pairs, start)}
        at = next((place for place in ids if ids[place] == id), None)
        listed, at = at is not None, listing.at if at is None else at

        def address(place: int) -> str | None:
            return f"/pairs/{ids[place]}{listing.query(at=place, **more)}" if place in ids else None

        return cls(at, page.total, listed, address(at - 1), address(at + listed))


@dataclass(frozen=True)
class Pager:
    first: int
    last: int
    total: int
    before: str | None
    after: str | None

    @classmethod
    def of(cls, at: int, total: int, address: Callable[[int], str]) -> Self:
        """The page that holds place `at`, or the last if the list has shrunk since."""
        start = max(0, min(at, total - 1)) // PAGE_SIZE * PAGE_SIZE
        end = min(start + PAGE_SIZE, total)
        before = address(start - PAGE_SIZE) if start else None
        return cls(start + 1, end, total, before, address(end) if end < total else None)
