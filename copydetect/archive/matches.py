"""The flagged pairs: the review queue, and the claims that they link."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, cast

import sqlalchemy as sa
from more_itertools import chunked

from copydetect.archive import searching
from copydetect.archive.cases import rules
from copydetect.archive.database import PAGE, Database, Transaction
from copydetect.archive.rows import is_id, parts_of, parts_row, records_by_id, search_text
from copydetect.archive.schema import ignored, matches, records
from copydetect.archive.values import (
    CATALOGUE,
    Decision,
    Direction,
    Links,
    Match,
    MatchFilter,
    Neighbours,
    Pair,
    Record,
    Relation,
    Sender,
)
from copydetect.decision import Judgement
from copydetect.photos.ids import id_key

_UNREJECTED = matches.c.decision.is_distinct_from(Decision.REJECTED.value)
_HEEDED = matches.c.ignored.is_(None)
_ACROSS = sa.or_(matches.c.relation != Relation.SAME_ORDER.value, matches.c.altered)


def keep(transaction: Transaction, query: Record, found: Sequence[Match], release: str, *, quiet: bool) -> list[Match]:
    """The matches with their pairs' ids. A pair is stored once, whichever of its photos finds it."""
    if not found:
        return []
    listed = set(transaction.execute(sa.select(ignored.c.id)).scalars())  # an entry may have been removed just now
    kept, rows = [], []
    for match in found:
        ends = query.id, match.reference.id
        same = matches.c.query_id.in_(ends), matches.c.reference_id.in_(ends)
        if known := transaction.execute(sa.select(matches.c.id, matches.c.ignored).where(*same)).first():
            kept.append(replace(match, id=known.id, ignored=known.ignored))
            continue
        match = replace(
            match, id=transaction.next("matches"), ignored=match.ignored if match.ignored in listed else None
        )
        kept.append(match)
        rows.append(
            {
                "id": match.id,
                "query_id": query.id,
                "reference_id": match.reference.id,
                **_bearing(query, match.reference),
                "verdict": match.judgement.verdict.value,
                "score": match.judgement.score,
                "judgement": match.judgement.to_json(),
                "parts": parts_row(match),
                "altered": bool(match.judgement.changed),
                "ignored": match.ignored,
                "release": release,
                "backfilled": quiet,
                "quiet": quiet,
                "found_at": transaction.now,
            }
        )
    transaction.insert(matches, rows)
    rules.apply(transaction, matches.c.id.in_([row["id"] for row in rows]))
    return kept


def of_case(case_id: int) -> sa.ColumnElement[bool]:
    """The pairs that have one of the case's photos on either side."""
    return _either_side(records.c.case_id == case_id)


def relate_again(transaction: Transaction, case_id: int) -> set[int | None]:
    """After a case's fields have changed. Returns the cases that its pairs may hold, or have held."""
    pairs = pairs_where(transaction.connection, of_case(case_id))
    for pair in pairs:
        transaction.execute(
            matches.update().where(matches.c.id == pair.id).values(_bearing(pair.query, pair.reference))
        )
    return {end.case_id for pair in pairs for end in (pair.query, pair.reference)}


def _bearing(query: Record, reference: Record) -> dict[str, Any]:
    """What follows from the two photos' fields."""
    direction = Direction.between(query.claim, reference.claim)
    later = reference if direction is Direction.REFERENCE_IS_LATER else query
    relation = Relation.between(query.claim, reference.claim)
    search = search_text(query.claim, reference.claim)
    return {"relation": relation.value, "direction": direction.value, "case_id": later.case_id, "search": search}


def pairs_where(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> tuple[Pair, ...]:
    return _pairs(connection, connection.execute(sa.select(matches).where(condition).order_by(matches.c.id)).all())


class Matches:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, id: int) -> Pair | None:
        with self._database.read() as connection:
            return next(iter(pairs_where(connection, matches.c.id == id)), None) if is_id(id) else None

    def count(self, which: MatchFilter) -> int:
        """Exactly, so it reads an index entry of each."""
        with self._database.read() as connection:
            query = sa.select(sa.func.count()).select_from(matches).where(*_conditions(connection, which))
            return connection.execute(query).scalar_one()

    def counts(self, tabs: Sequence[MatchFilter]) -> list[int]:
        """Each up to `searching.COUNTED`, of filters that differ only in the fields up to `decisions`."""
        with self._database.read() as connection:
            return searching.count_tabs(connection, matches, [*_filters(connection, tabs[0])], [*map(_tab, tabs)])

    def page(self, which: MatchFilter, limit: int = 50, offset: int = 0) -> tuple[Pair, ...]:
        with self._database.read() as connection:
            return _in_order(
                connection, connection.scalars(_ordered(connection, which).limit(limit).offset(offset)).all()
            )

    def all(self, which: MatchFilter) -> Iterator[Pair]:
        """Those that fit now, each as it stands when its turn comes. The search runs once."""
        with self._database.read() as connection:
            ids = connection.scalars(_ordered(connection, which)).all()
        for some in chunked(ids, PAGE):
            with self._database.read() as connection:
                pairs = _in_order(connection, some)
            yield from pairs

    def senders(self, which: MatchFilter, limit: int) -> list[tuple[Sender, Sender]]:
        """Both sides of the first pairs, the newest first. Far quicker to read than the pairs themselves."""
        ends = records.alias(), records.alias()
        with self._database.read() as connection:
            some = (
                _ordered(connection, which).add_columns(*matches.c["query_id", "reference_id"]).limit(limit).subquery()
            )
            query = (
                sa.select(*(column for end in ends for column in end.c["id", "case_id", "customer"]))
                .join_from(some, ends[0], ends[0].c.id == some.c.query_id)
                .join(ends[1], ends[1].c.id == some.c.reference_id)
            )
            return [
                (Sender(*row[:3]), Sender(*row[3:])) for row in connection.execute(query.order_by(some.c.id.desc()))
            ]

    def neighbours(self, which: MatchFilter, pair: Pair) -> Neighbours:
        """By the list's order and not by places, which move as others review."""
        backwards = (matches.c.id.asc(),) if which.newest_first else (matches.c.score.asc(), matches.c.id.desc())
        parts = [[_before(which, pair)], [], [matches.c.id == pair.id]]
        with self._database.read() as connection:
            ids = _ordered(connection, which).limit(1)
            wanted = cast("sa.ColumnElement[bool]", ids.whereclause)
            ahead, total, listed = (searching.count(connection, matches, [wanted, *part]) for part in parts)
            previous = connection.scalar(ids.where(*parts[0]).order_by(None).order_by(*backwards)) if ahead else None
            following = connection.scalar(ids.where(_after(which, pair)))
        return Neighbours(ahead, total, bool(listed), previous, following)

    def group(self, record: int, limit: int = 2000) -> Links:
        """Up to `limit` pairs, decided or not, that lead from this photo to others and on from those."""
        found: dict[int, Pair] = {}
        reached, pending = {record}, [[record]] if is_id(record) else []
        with self._database.read() as connection:
            while pending and len(found) <= limit:
                query = sa.select(matches).where(_HEEDED, _either_side(records.c.id.in_(pending.pop(0))))
                rows = connection.execute(query.order_by(matches.c.id).limit(limit + 1))
                pairs = _pairs(connection, [row for row in rows if row.id not in found])
                found |= {pair.id: pair for pair in pairs}
                ends = {end.id for pair in pairs for end in (pair.query, pair.reference) if end.case_id}
                pending += chunked(sorted(ends - reached), PAGE)
                reached |= ends
        return _links(found, limit)

    def links(
        self, claim: str = "", customer: str = "", record: int = 0, limit: int = 200, *, across: bool = False
    ) -> Links:
        """Up to `limit` pairs reached from here through unrejected pairs, shared claims and shared customers.

        A catalogue photo is shown, but leads no further: two people who copied it have nothing else in common.
        """
        return self._reached(_kin([claim], [customer], [record] if is_id(record) else []), limit, across)

    def links_of(self, record_ids: Collection[int], limit: int) -> Links:
        """The same, `across`, from up to a page of records at once."""
        return self._reached(_kin([], [], record_ids), limit, across=True)

    def _reached(self, start: dict[str, Any], limit: int, across: bool) -> Links:
        found: dict[int, Pair] = {}
        reached: dict[int, Record] = {}
        with self._database.read() as connection:
            pending = [start]
            while pending and len(found) <= limit:
                rows = connection.execute(_linking(across), pending.pop(0) | {"limit": limit + 1})
                pairs = _pairs(connection, [row for row in rows if row.id not in found])
                found |= {pair.id: pair for pair in pairs}
                new = {end.id: end for pair in pairs for end in (pair.query, pair.reference) if end.id not in reached}
                reached |= new
                for some in chunked((end for end in new.values() if end.claim.source != CATALOGUE), PAGE):
                    pending.append(
                        _kin(*zip(*((end.claim.claim, end.claim.customer, end.id) for end in some), strict=True))
                    )
        return _links(found, limit)


@cache
def _linking(across: bool) -> sa.Select:
    """The unrejected pairs of the records that `_kin` names."""
    kin = (records.c[name].in_(sa.bindparam(f"{name}s", expanding=True)) for name in ("claim", "customer", "id"))
    wanted = _HEEDED, _UNREJECTED, _ACROSS if across else sa.true(), _either_side(sa.or_(*kin))
    return sa.select(matches).where(*wanted).order_by(matches.c.id).limit(sa.bindparam("limit"))


def _links(found: dict[int, Pair], limit: int) -> Links:
    kept = tuple(found.values())[:limit]
    ends = {end.id: end for pair in kept for end in (pair.query, pair.reference)}
    return Links(tuple(sorted(ends.values(), key=lambda end: end.precedence)), kept, len(found) > limit)


def _kin(claims: Iterable[str], customers: Iterable[str], ids: Iterable[int]) -> dict[str, Any]:
    return {"claims": _keys(claims), "customers": _keys(customers), "ids": list(ids)}


def _keys(ids: Iterable[str]) -> list[str]:
    return list(set(map(id_key, set(ids))) - {""})


def _either_side(condition: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    ids = sa.select(records.c.id).where(condition)
    ends = matches.c.query_id, matches.c.reference_id
    # A union, because PostgreSQL uses no index for an OR of two subqueries.
    return matches.c.id.in_(sa.union(*(sa.select(matches.c.id).where(end.in_(ids)).correlate(None) for end in ends)))


def _conditions(connection: sa.Connection, which: MatchFilter) -> list[sa.ColumnElement[bool]]:
    return [*_tab(which), *_filters(connection, which)]


def _tab(which: MatchFilter) -> Iterator[sa.ColumnElement[bool]]:
    yield matches.c.ignored > 0 if which.ignored else _HEEDED
    if which.queue:
        yield sa.and_(matches.c.decision.is_(None), matches.c.holds)
    if which.same_order:
        yield matches.c.relation == Relation.SAME_ORDER.value
    if which.backfilled:
        yield matches.c.backfilled
    if which.decisions:
        yield sa.or_(*(matches.c.decision == (decision and str(decision)) for decision in which.decisions))


def _filters(connection: sa.Connection, which: MatchFilter) -> Iterator[sa.ColumnElement[bool]]:
    if which.across:
        yield _ACROSS
    if which.unrejected:
        yield _UNREJECTED
    for column, wanted in ((matches.c.verdict, which.verdicts), (matches.c.relation, which.relations)):
        if wanted:
            yield column.in_([str(value) for value in wanted])
    for name in ("claim", "customer", "order"):
        if value := getattr(which, name):
            yield _either_side(records.c[name].in_(_keys([value])))
    yield from searching.containing(connection, matches, which.search)
    if which.min_score:
        yield matches.c.score >= which.min_score
    if which.since:
        yield matches.c.found_at >= which.since
    if which.until:
        yield matches.c.found_at < which.until
    if which.reviewer:
        yield matches.c.reviewer == which.reviewer
    if which.decided_since:
        yield matches.c.decided_at >= which.decided_since
    if which.decided_until:
        yield matches.c.decided_at < which.decided_until


def _after(which: MatchFilter, pair: Pair) -> sa.ColumnElement[bool]:
    id, score = pair.id, pair.judgement.score
    later = sa.and_(matches.c.score <= score, sa.or_(matches.c.score < score, matches.c.id > id))
    return matches.c.id < id if which.newest_first else later


def _before(which: MatchFilter, pair: Pair) -> sa.ColumnElement[bool]:
    id, score = pair.id, pair.judgement.score
    earlier = sa.and_(matches.c.score >= score, sa.or_(matches.c.score > score, matches.c.id < id))
    return matches.c.id > id if which.newest_first else earlier


def _ordered(connection: sa.Connection, which: MatchFilter) -> sa.Select:
    order = (matches.c.id.desc(),) if which.newest_first else (matches.c.score.desc(), matches.c.id.asc())
    return searching.listed(connection, matches, _tab(which), _filters(connection, which)).order_by(*order)


def _in_order(connection: sa.Connection, ids: Sequence[int]) -> tuple[Pair, ...]:
    found = {pair.id: pair for pair in pairs_where(connection, matches.c.id.in_(ids))}
    return tuple(found[id] for id in ids if id in found)


def _pairs(connection: sa.Connection, rows: Sequence[sa.Row]) -> tuple[Pair, ...]:
    ends = records_by_id(connection, {id for row in rows for id in (row.query_id, row.reference_id)})
    return tuple(
        Pair(
            row.id,
            ends[row.query_id].showing(parts_of(row)[0]),
            ends[row.reference_id].showing(parts_of(row)[1]),
            Relation(row.relation),
            Direction(row.direction),
            Judgement.from_json(row.judgement),
            row.release,
            row.found_at,
            Decision(row.decision) if row.decision else None,
            row.review_id,
            row.reviewer or "",
            row.decided_at,
            row.holds,
            row.ignored,
        )
        for row in rows
    )
