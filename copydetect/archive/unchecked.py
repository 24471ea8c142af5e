"""The photos that were added without a check, and what a backfill has found among them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from copydetect.archive import schema, searching
from copydetect.archive.cases import rules, status
from copydetect.archive.cases.events import announce_matches
from copydetect.archive.database import Database, Transaction
from copydetect.archive.matches import pairs_where
from copydetect.archive.records import STANDINGS, Standing, standing_of
from copydetect.archive.schema import cases, matches, records, state

_UNCHECKED: Any = sa.literal_column(f"({schema.UNCHECKED})")  # as its index spells it
_PLACE = sa.tuple_(records.c.moment, records.c.id)
_IN_ORDER = sa.select(records.c.moment, records.c.id).where(_UNCHECKED).order_by(*_PLACE.clauses)
_AT_ONCE = 100


class Position(NamedTuple):
    """A record's place in date order."""

    moment: datetime
    id: int


@dataclass(frozen=True)
class Portion:
    """One worker's photos: of those from `start` and before `end`, every `parts`th."""

    start: Position | None = None
    end: Position | None = None
    part: int = 0
    parts: int = 1


@dataclass(frozen=True)
class Waiting:
    """`photos` is counted up to COUNTED, and the earliest of them dates from `since`."""

    photos: int
    since: datetime


class Unchecked:
    def __init__(self, database: Database) -> None:
        self._database = database

    def waiting(self) -> Waiting | None:
        with self._database.read() as connection:
            first = connection.execute(_IN_ORDER.limit(1)).first()
            return Waiting(searching.count(connection, records, [_UNCHECKED]), first.moment) if first else None

    def count(self, portion: Portion = Portion()) -> int:
        return self._database.scalar(sa.select(sa.func.count()).select_from(records).where(*_within(portion)))

    def cuts(self, size: int) -> list[Position]:
        """Where each run of `size` photos starts."""
        numbered = sa.func.row_number().over(order_by=_PLACE.clauses).label("number")
        every = _IN_ORDER.order_by(None).add_columns(numbered).subquery()
        query = sa.select(every.c.moment, every.c.id).where((every.c.number - 1) % size == 0).order_by(every.c.number)
        return [Position(*row) for row in self._database.rows(query)]

    def pages(self, portion: Portion) -> Iterator[tuple[list[Standing], int]]:
        """In date order, each page with the id of the archive's last record at that time."""
        query = remaining = STANDINGS.where(*_within(portion)).order_by(*_PLACE.clauses).limit(_AT_ONCE)
        while rows := self._database.rows(remaining):
            yield list(map(standing_of, rows)), self._database.scalar(sa.select(state.c.records))
            remaining = query.where(_place(rows[-1].moment, rows[-1].id) < _PLACE)

    def hold(self, since: datetime) -> int:
        """Treat as live what backfills have found in the claims dated since then. Returns how many that holds."""
        quiet = (sa.exists().where(table.c.case_id == cases.c.id, table.c.quiet) for table in (records, matches))
        held = 0
        for page in self._database.pages(
            sa.select(cases.c.id).where(cases.c.moment >= since, sa.or_(*quiet)), cases.c.id
        ):
            with self._database.write() as transaction:
                held += hold(transaction, [row.id for row in page])
        return held


def hold(transaction: Transaction, case_ids: Collection[int]) -> int:
    """Put these cases' quiet pairs and signals to today's rules, and send their events. Returns how many are held."""
    photos, pairs = (sa.and_(table.c.case_id.in_(case_ids), table.c.quiet) for table in (records, matches))
    found = pairs_where(transaction.connection, pairs)
    transaction.execute(records.update().where(photos).values(quiet=False))
    transaction.execute(matches.update().where(pairs).values(quiet=False))
    held = rules.apply(transaction, matches.c.id.in_([pair.id for pair in found]))
    held |= rules.apply_signals(transaction, records.c.case_id.in_(case_ids))
    status.refresh(transaction, case_ids)
    announce_matches(transaction, found)
    return len(held)


def _place(moment: datetime, id: int) -> sa.Tuple:
    return sa.tuple_(sa.literal(moment, schema.Moment), sa.literal(id, sa.BigInteger))


def _within(portion: Portion) -> Iterator[sa.ColumnElement[bool]]:
    yield _UNCHECKED
    if portion.start:
        yield _place(*portion.start) <= _PLACE
    if portion.end:
        yield _place(*portion.end) > _PLACE
    if portion.parts > 1:
        yield records.c.id % portion.parts == portion.part
