"""The overview: results by week, and where most is at stake."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Annotated

from fastapi import Query, Request, Response

from copydetect.archive import CaseFilter, Week
from copydetect.photos import Claim
from copydetect.photos.money import totals
from copydetect.service.access import REVIEWERS
from copydetect.service.pages.stakes import Stakes
from copydetect.service.rendering import render
from copydetect.service.routing import router
from copydetect.service.state import TheService

pages = router(REVIEWERS, page=True)
ROUTERS = (pages,)


@dataclass(frozen=True)
class Chart:
    """A bar a week for each series, one on top of the other. None is a week without a figure."""

    title: str
    about: str
    series: dict[str, list[float | None]]
    brief: Callable[[float], str]
    exact: Callable[[float], str]

    @property
    def totals(self) -> list[float | None]:
        weeks = zip(*self.series.values(), strict=True)
        return [None if None in values else sum(filter(None, values)) for values in weeks]

    @property
    def highest(self) -> int:
        """The week whose figure is shown even where there is no room for all."""
        return self.totals.index(max(self.totals, key=lambda total: total or 0))

    def height(self, value: float | None) -> float:
        """In per cent of the highest bar."""
        return 100 * max(value or 0, 0) / max(1e-9, *(total or 0 for total in self.totals))


def charts(weeks: Sequence[Week]) -> Iterator[Chart]:
    def shares(title: str, about: str, parts: list[tuple[int, int]]) -> Chart:
        values = [part / whole if whole else None for part, whole in parts]
        return Chart(title, about, {title: values}, _percent, "{:.1%}".format)

    yield Chart("Claims", "By the week they came in", {"Claims": [w.claims for w in weeks]}, _brief, "{:,}".format)
    yield shares("Flagged", "Of the claims checked", [(week.flagged, week.checked) for week in weeks])
    yield shares("Confirmed", "Of the claims reviewed", [(week.confirmed, week.reviewed) for week in weeks])
    waits = [None if week.wait is None else week.wait / timedelta(hours=1) for week in weeks]
    yield Chart("Time in the queue", "On average", {"Time in the queue": waits}, _hours, _hours)
    for currency in sorted({currency for week in weeks for currency in (*week.held, *week.refused)}):
        amounts: dict[str, list[float | None]] = {
            name: [float(getattr(week, name.lower()).get(currency, 0)) for week in weeks]
            for name in ("Refused", "Held")
        }
        yield Chart(f"Amounts in {currency or 'no stated currency'}", "", amounts, _brief, "{:,.2f}".format)


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def _brief(number: float) -> str:
    for size, letter in ((1e9, "bn"), (1e6, "m"), (1e3, "k")):
        if number >= 0.9995 * size:
            return f"{number / size:.{1 if number < 9.95 * size else 0}f}{letter}"
    return f"{number:.0f}"


def _hours(hours: float) -> str:
    return f"{hours * 60:.0f} min" if hours < 1 else f"{hours:.0f} h" if hours < 48 else f"{hours / 24:.0f} d"


def _summed(amounts: Iterator[dict[str, Decimal]]) -> dict[str, Decimal]:
    return totals(Claim(amount=amount, currency=currency) for each in amounts for currency, amount in each.items())


@pages.get("/overview")
def overview_page(request: Request, service: TheService, weeks: Annotated[int, Query(ge=1, le=53)] = 12) -> Response:
    overview = service.archive.overview
    found = overview.weeks(weeks)
    return render(
        request,
        "overview.html",
        count=weeks,
        weeks=found,
        charts=list(charts(found)),
        held=_summed(week.held for week in found),
        refused=_summed(week.refused for week in found),
        queued=service.archive.cases.count(CaseFilter(queued=True)),
        age=overview.queue_age(),
        waiting=service.archive.unchecked.waiting(),
        stakes=Stakes.of(service.archive),
    )
