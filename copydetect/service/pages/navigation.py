"""Where a reviewer is in a list. It all travels in the address, so any replica can answer, and Back works."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlencode

from pydantic import BaseModel, ConfigDict, Field

from copydetect.archive import COUNTED, Archive, Pair
from copydetect.service.listing import CaseListing, CaseTab, MatchListing, Offset, Status

PAGE_SIZE = 50


class _InAddress(BaseModel):
    model_config = ConfigDict(extra="ignore")

    at: Offset = 0  # a place on the list's page

    @property
    def filters(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"at"}, exclude_defaults=True)

    @property
    def narrowed(self) -> bool:
        return bool(self.filters.keys() - {"status", "sort"})

    def query(self, **changes: Any) -> str:
        values = {name: value for name, value in (self.filters | changes).items() if value}
        return f"?{urlencode(values)}" if values else ""


class ClaimList(CaseListing, _InAddress):
    model_config = _InAddress.model_config

    status: CaseTab = "queue"

    @property
    def address(self) -> str:
        return f"/{self.query(at=self.at)}"

    def address_of(self, case: int) -> str:
        return f"/cases/{case}{self.query(at=self.at)}"


class PairList(MatchListing, _InAddress):
    model_config = _InAddress.model_config

    status: Status = "queue"
    case: int | None = Field(None, ge=1, lt=2**31)  # a pair was opened from this case, and leads back to it
    of: str = Field("", pattern=r"^(\?[!-~]*)?$")  # the query of that case's own list


@dataclass(frozen=True)
class Place:
    """A pair's neighbours and its list, as addresses. They go by the sort key, so rows that come and go skip none."""

    list: str
    at: int | None = None  # if the pair is in the list
    total: int = 0
    before: str | None = None
    after: str | None = None

    @classmethod
    def of(cls, pair: Pair, listing: PairList, archive: Archive) -> Self:
        if listing.case:
            return cls(f"/cases/{listing.case}{listing.of}")
        near = archive.matches.neighbours(listing.filter(), pair)
        before, after = (f"/pairs/{id}{listing.query()}" if id else None for id in (near.before, near.after))
        page, at = near.ahead // PAGE_SIZE * PAGE_SIZE, near.ahead if near.listed and near.ahead < COUNTED else None
        return cls(f"/pairs{listing.query(at=page)}", at, near.total, before, after)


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
