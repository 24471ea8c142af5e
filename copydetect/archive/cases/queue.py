"""Finding and listing cases, and handing each reviewer their own."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from more_itertools import chunked

from copydetect.archive import searching
from copydetect.archive.cases import status
from copydetect.archive.cases.values import HELD, Case, CaseAmount, CaseFilter, ClaimStatus
from copydetect.archive.database import PAGE, Database, Transaction
from copydetect.archive.errors import NotFound
from copydetect.archive.rows import is_id
from copydetect.archive.schema import cases, matches, records, unreadable
from copydetect.photos.ids import id_key

IN_HAND = timedelta(minutes=15)
_LOOKED_AT = 50  # free cases, for one that shares no pair with a colleague's
# Each column, and whether it falls.
_ORDERS: dict[str, tuple[tuple[sa.Column[Any], bool], ...]] = {
    "amount": ((cases.c.stake, True), (cases.c.score, True), (cases.c.id, False)),
    "score": ((cases.c.score, True), (cases.c.stake, True), (cases.c.id, False)),
    "oldest": ((cases.c.moment, False), (cases.c.id, False)),
    "newest": ((cases.c.moment, True), (cases.c.id, True)),
}
_AMOUNTS = sa.select(*cases.c[CaseAmount._fields])
_QUEUE = CaseFilter(queued=True)


class Cases:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, id: int) -> Case | None:
        return self.by_id([id]).get(id)

    def by_id(self, ids: Collection[int]) -> dict[int, Case]:
        with self._database.read() as connection:
            return cases_by_id(connection, ids)

    def of_claim(self, claim: str) -> Case | None:
        rows = self._database.rows(sa.select(cases).where(cases.c.claim == key)) if (key := id_key(claim)) else []
        return next(map(case_of, rows), None)

    def page(self, which: CaseFilter, limit: int = 50, offset: int = 0) -> list[Case]:
        with self._database.read() as connection:
            ids = connection.scalars(_ordered(connection, which).limit(limit).offset(offset)).all()
            found = cases_by_id(connection, ids)
        return [found[id] for id in ids]

    def latest_amounts(self, status: ClaimStatus, limit: int) -> list[CaseAmount]:
        latest = _AMOUNTS.where(cases.c.status == status.value).order_by(cases.c.moment.desc(), cases.c.id.desc())
        return [CaseAmount(*row) for row in self._database.rows(latest.limit(limit))]

    def held_amounts(self, ids: Collection[int]) -> dict[int, CaseAmount]:
        """Of those among these cases that are held."""
        pages = (_AMOUNTS.add_columns(cases.c.status).where(cases.c.id.in_(some)) for some in chunked(ids, PAGE))
        return {
            row.id: CaseAmount(*row[:-1]) for page in pages for row in self._database.rows(page) if row.status in HELD
        }

    def count(self, which: CaseFilter) -> int:
        """Up to `searching.COUNTED`."""
        with self._database.read() as connection:
            return searching.count(connection, cases, [*_tab(which), *_filters(connection, which)])

    def counts(self, tabs: Sequence[CaseFilter]) -> list[int]:
        """The same for filters that differ only in `queued` and `statuses`."""
        with self._database.read() as connection:
            return searching.count_tabs(connection, cases, [*_filters(connection, tabs[0])], [*map(_tab, tabs)])

    def next_for(self, reviewer: str, which: CaseFilter = _QUEUE, after: int | None = None) -> Case | None:
        """Hands the reviewer the case that they have in hand, else the first that nobody has.

        With `after`, it is the next one after that case, or from the top. Either way they let go of any other.
        """
        while True:
            with self._database.read() as connection:  # a search must not keep the writers waiting
                chosen = _free(connection, reviewer, which, after)
            unchanged = sa.select(cases).where(cases.c.id == chosen, *_tab(which))
            with self._database.write() as transaction:
                row = transaction.execute(unchanged).first()
                if chosen and not (row and case_of(row).assignee in ("", reviewer)):
                    continue
                _assign(transaction, chosen, reviewer)
                return cases_by_id(transaction.connection, [chosen])[chosen] if chosen else None

    def take(self, id: int, reviewer: str) -> Case:
        """The reviewer gets the case in hand, if it is in the queue and no colleague has it."""
        with self._database.write() as transaction:
            if not (case := cases_by_id(transaction.connection, [id]).get(id)):
                raise NotFound(f"There is no case {id}.")
            if case.queued and case.assignee in ("", reviewer):
                _assign(transaction, id, reviewer)
            return cases_by_id(transaction.connection, [id])[id]

    def close(self, claims: Collection[str], *, whole: bool = True) -> None:
        """Note that all that was sent for these claims has been checked, and whether every file that they name came."""
        arrived = status.Arrived.ALL if whole else status.Arrived.SHORT
        for some in chunked({id_key(claim) for claim in claims} - {""}, PAGE):
            with self._database.write() as transaction:
                due = sa.select(cases.c.id).where(cases.c.claim.in_(some), cases.c.intake != arrived.value)
                status.refresh(transaction, transaction.execute(due).scalars().all(), arrived)

    def mend(self) -> int:
        """Work out again every case that disagrees with its photos, pairs and outcome. Returns how many did."""
        caseless = (
            sa.select(table.c.case_id).where(table.c.case_id > 0, ~sa.exists().where(cases.c.id == table.c.case_id))
            for table in (records, unreadable)
        )
        wrong = [row.case_id for row in self._database.rows(sa.union(*caseless))]
        for page in self._database.pages(sa.select(cases.c.id), cases.c.id):
            with self._database.read() as connection:
                wrong += status.out_of_step(connection, [row.id for row in page], datetime.now(UTC))
        for some in chunked(wrong, PAGE):
            with self._database.write() as transaction:
                status.refresh(transaction, some)
        return len(wrong)


def cases_by_id(connection: sa.Connection, ids: Collection[int]) -> dict[int, Case]:
    """Those that exist, by rising id."""
    pages = (sa.select(cases).where(cases.c.id.in_(some)) for some in chunked(sorted(filter(is_id, ids)), PAGE))
    return {row.id: case_of(row) for page in pages for row in connection.execute(page.order_by(cases.c.id))}


def case_of(row: sa.Row) -> Case:
    in_hand = row.assignee and row.assigned_until > datetime.now(UTC)
    read: dict[str, Any] = {
        "status": ClaimStatus(row.status),
        "reviewer": row.reviewer or "",
        "assignee": row.assignee if in_hand else "",
    }
    return Case(**{field.name: row._mapping[field.name] for field in fields(Case)} | (row.sent or {}) | read)


def _free(connection: sa.Connection, reviewer: str, which: CaseFilter, after: int | None) -> int | None:
    listed, colleagues = _ordered(connection, which).limit(_LOOKED_AT), _with_colleagues(connection, reviewer)
    own = connection.scalars(sa.select(cases.c.id).where(cases.c.assignee == reviewer)).all()
    tries = [listed.where(cases.c.id.in_(own)), listed]
    if after and is_id(after):
        passed = connection.execute(sa.select(cases).where(cases.c.id == after)).first()
        tries = [*([listed.where(_after(which, passed))] if passed else []), listed.where(cases.c.id != after)]
    ids = next(
        filter(None, (connection.scalars(query.where(cases.c.id.not_in(colleagues))).all() for query in tries)), []
    )
    linked = _linked(connection, colleagues) if colleagues and len(ids) > 1 else set()
    return min(ids, key=lambda id: id in linked, default=None)


def _with_colleagues(connection: sa.Connection, reviewer: str) -> list[int]:
    held = sa.select(cases.c.id, cases.c.assignee).where(
        cases.c.assignee.is_not(None), cases.c.assigned_until > datetime.now(UTC)
    )
    return [row.id for row in connection.execute(held) if row.assignee != reviewer]


def _linked(connection: sa.Connection, ids: Collection[int]) -> set[int]:
    """The cases that share a pair with one of these. A decision on a whole group would cover them too."""
    own, other = records.alias(), records.alias()
    ends = matches.c.query_id, matches.c.reference_id
    queries = (
        sa.select(other.c.case_id).where(own.c.case_id.in_(ids), near == own.c.id, far == other.c.id)
        for near, far in (ends, ends[::-1])
    )
    return set(connection.scalars(sa.union(*queries)))


def _assign(transaction: Transaction, id: int | None, reviewer: str) -> None:
    transaction.execute(cases.update().where(cases.c.assignee == reviewer).values(assignee=None, assigned_until=None))
    if id:
        transaction.update(cases, [{"id": id, "assignee": reviewer, "assigned_until": transaction.now + IN_HAND}])


def _tab(which: CaseFilter) -> Iterator[sa.ColumnElement[bool]]:
    if which.queued is not None:
        yield cases.c.queued if which.queued else ~cases.c.queued
    if which.statuses:
        yield cases.c.status.in_([str(one) for one in which.statuses])


def _filters(connection: sa.Connection, which: CaseFilter) -> Iterator[sa.ColumnElement[bool]]:
    yield from searching.containing(connection, cases, which.search)
    if which.customer:
        yield cases.c.customer == id_key(which.customer)
    if which.currency:
        yield cases.c.currency == which.currency
    if which.reviewer:
        yield cases.c.reviewer == which.reviewer
    if which.decided_since:
        yield cases.c.decided_at >= which.decided_since
    if which.decided_until:
        yield cases.c.decided_at < which.decided_until


def _ordered(connection: sa.Connection, which: CaseFilter) -> sa.Select:
    order = (column.desc() if falls else column.asc() for column, falls in _ORDERS[which.sort])
    return searching.listed(connection, cases, _tab(which), _filters(connection, which)).order_by(*order)


def _after(which: CaseFilter, case: sa.Row) -> sa.ColumnElement[bool]:
    later: sa.ColumnElement[bool] = sa.false()
    for column, falls in reversed(_ORDERS[which.sort]):
        value = case._mapping[column]
        later = sa.and_(column <= value if falls else column >= value, sa.or_(column != value, later))
    return later
