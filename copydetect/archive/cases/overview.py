"""Totals by week, and the age of the queue."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import sqlalchemy as sa

from copydetect.archive.cases.values import HELD, ClaimStatus, ReviewState
from copydetect.archive.database import Database
from copydetect.archive.schema import cases


@dataclass
class Week:
    """Counts of the claims that date from one week, in UTC. `held` and `refused` are by currency, as things stand now.

    `queued` are still in the queue, and `wait` is the mean time there of all that have been in it.
    """

    start: date
    claims: int = 0
    checked: int = 0
    flagged: int = 0
    reviewed: int = 0
    confirmed: int = 0
    held: dict[str, Decimal] = field(default_factory=dict)
    refused: dict[str, Decimal] = field(default_factory=dict)
    queued: int = 0
    wait: timedelta | None = None


class Overview:
    def __init__(self, database: Database) -> None:
        self._database = database

    def weeks(self, count: int = 12) -> list[Week]:
        """Oldest first, up to the last week so far that has a claim."""
        now = datetime.now(UTC)
        with self._database.read() as connection:
            if not (
                last := connection.scalar(sa.select(sa.func.max(cases.c.week)).where(cases.c.week <= now.toordinal()))
            ):
                return []
            weeks = {day: Week(date.fromordinal(day)) for day in range(last - 7 * (count - 1), last + 1, 7)}
            within = cases.c.week.between(min(weeks), last)
            _add_totals(connection, weeks, within)
            _add_waits(connection, weeks, within, now)
        return list(weeks.values())

    def queue_age(self) -> timedelta | None:
        since = self._database.scalar(sa.select(sa.func.min(cases.c.queued_at)).where(cases.c.queued))
        return datetime.now(UTC) - since if since else None


def _add_totals(connection: sa.Connection, weeks: dict[int, Week], within: sa.ColumnElement[bool]) -> None:
    keys = cases.c.week, cases.c.finding, cases.c.status, cases.c.currency
    sums = sa.func.count(), sa.func.count().filter(cases.c.unchecked == 0), sa.func.sum(cases.c.stake)
    query = sa.select(*keys, *sums).where(within).group_by(*keys)
    for day, finding, status, currency, claims, checked, amount in connection.execute(query):
        week = weeks[day]
        week.claims += claims
        week.checked += claims if finding else checked
        week.flagged += claims if finding else 0
        week.reviewed += claims if finding in (ReviewState.CONFIRMED, ReviewState.REJECTED) else 0
        week.confirmed += claims if finding == ReviewState.CONFIRMED else 0
        if amount and status in (*HELD, ClaimStatus.REFUSED):
            amounts = week.held if status in HELD else week.refused
            amounts[currency] = amounts.get(currency, 0) + amount


def _add_waits(
    connection: sa.Connection, weeks: dict[int, Week], within: sa.ColumnElement[bool], now: datetime
) -> None:
    so_far = sa.literal(now.timestamp(), sa.Double) - sa.extract("epoch", cases.c.queued_at)
    totals = sa.func.count().filter(cases.c.queued), sa.func.avg(sa.func.coalesce(cases.c.waited, so_far))
    query = sa.select(cases.c.week, *totals).where(within, cases.c.queued_at.is_not(None)).group_by(cases.c.week)
    for day, queued, seconds in connection.execute(query):
        weeks[day].queued, weeks[day].wait = queued, timedelta(seconds=float(seconds))
