"""Totals by week, and who has most at stake. None reads more than the latest claims."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import sqlalchemy as sa
from more_itertools import chunked
from networkx.utils import UnionFind

from copydetect.archive.cases.queue import cases_by_id
from copydetect.archive.cases.values import HELD, Case, ClaimStatus, Finding
from copydetect.archive.database import PAGE, Database
from copydetect.archive.schema import cases, matches, records
from copydetect.archive.values import Decision, Relation

_WEIGHED = 2000  # claims of each status that holds, the latest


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


@dataclass(frozen=True)
class Stake:
    """The held `claims` of a customer or a ring. `case` is the largest, and a ring's `customers` are all of them."""

    case: Case
    customers: tuple[str, ...]
    claims: int
    amounts: dict[str, Decimal]


@dataclass(frozen=True)
class Stakes:
    """`truncated` means that older held claims were left out."""

    customers: tuple[Stake, ...]
    rings: tuple[Stake, ...]
    truncated: bool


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

    def stakes(self, limit: int = 10) -> Stakes:
        """Currencies aren't converted: each stake is ranked by its largest sum."""
        latest = sa.select(*cases.c["id", "customer", "sent", "amount", "currency"]).order_by(cases.c.moment.desc())
        with self._database.read() as connection:
            each = [
                connection.execute(latest.where(cases.c.status == one.value).limit(_WEIGHED + 1)).all() for one in HELD
            ]
            held = [case for some in each for case in some[:_WEIGHED]]
            by_customer = _grouped((case.customer, case) for case in held if case.customer)
            customers = [(own, [_customer(own[0])]) for own in by_customer.values()]
            rings, truncated = _rings(connection, held), any(len(some) > _WEIGHED for some in each)
            return Stakes(_ranked(connection, customers, limit), _ranked(connection, rings, limit), truncated)


def _add_totals(connection: sa.Connection, weeks: dict[int, Week], within: sa.ColumnElement[bool]) -> None:
    keys = cases.c.week, cases.c.finding, cases.c.status, cases.c.currency
    sums = sa.func.count(), sa.func.count().filter(cases.c.unchecked == 0), sa.func.sum(cases.c.stake)
    query = sa.select(*keys, *sums).where(within).group_by(*keys)
    for day, finding, status, currency, claims, checked, amount in connection.execute(query):
        week = weeks[day]
        week.claims += claims
        week.checked += claims if finding else checked
        week.flagged += claims if finding else 0
        week.reviewed += claims if finding in (Finding.CONFIRMED, Finding.REJECTED) else 0
        week.confirmed += claims if finding == Finding.CONFIRMED else 0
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


def _rings(connection: sa.Connection, held: list[sa.Row]) -> list[tuple[list[sa.Row], list[str]]]:
    """The held cases that their pairs connect, each group with its customers, where those are several."""
    # The catalogue links nobody: two people who copied it have nothing else in common.
    linking = matches.c.holds, matches.c.decision.is_distinct_from(Decision.REJECTED.value)
    ends = sa.union(
        *(
            sa.select(matches.c.case_id, records.c.case_id.label("end"))
            .join_from(matches, records, records.c.id == end)
            .where(matches.c.case_id.in_(sa.bindparam("ids", expanding=True)), *linking)
            .where(matches.c.relation != Relation.CATALOGUE.value)
            for end in (matches.c.query_id, matches.c.reference_id)
        )
    ).subquery()
    query = sa.select(ends.c.case_id, *cases.c["id", "customer", "sent"]).join_from(
        ends, cases, cases.c.id == ends.c.end
    )
    linked = [
        row for some in chunked(held, PAGE) for row in connection.execute(query, {"ids": [one.id for one in some]})
    ]
    rings = UnionFind()
    for row in linked:
        rings.union(row.case_id, row.id, row.customer or row.id)
    for case in held:
        rings.union(case.id, case.customer or case.id)
    members = _grouped((rings[case.id], case) for case in held)
    customers = _grouped((rings[row.id], row) for row in linked if row.customer)
    named = {ring: sorted({row.customer: _customer(row) for row in rows}.values()) for ring, rows in customers.items()}
    return [(members[ring], names) for ring, names in named.items() if len(names) > 1]


def _ranked(connection: sa.Connection, groups: list[tuple[list[sa.Row], list[str]]], limit: int) -> tuple[Stake, ...]:
    def amounts(held: list[sa.Row]) -> dict[str, Decimal]:
        by_currency = _grouped((case.currency, case) for case in held if case.amount)
        return {str(currency): sum((case.amount for case in own), Decimal()) for currency, own in by_currency.items()}

    top = sorted(groups, key=lambda group: (max(amounts(group[0]).values(), default=0), len(group[0])), reverse=True)
    largest = [max(held, key=lambda case: case.amount or 0).id for held, _ in top[:limit]]
    shown = cases_by_id(connection, largest)
    return tuple(
        Stake(shown[id], tuple(customers), len(held), amounts(held))
        for id, (held, customers) in zip(largest, top, strict=False)
    )


def _grouped(keyed: Iterable[tuple[Hashable, sa.Row]]) -> dict[Hashable, list[sa.Row]]:
    groups = defaultdict(list)
    for key, row in keyed:
        groups[key].append(row)
    return groups


def _customer(case: sa.Row) -> str:
    return (case.sent or {}).get("customer", case.customer)
