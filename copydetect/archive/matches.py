"""The flagged pairs: the review queue, and the claims that they link."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa
from more_itertools import chunked

from copydetect.archive.database import PAGE, Database, Transaction
from copydetect.archive.rows import is_id, records_by_id
from copydetect.archive.schema import matches, records
from copydetect.archive.values import (
    CATALOGUE,
    Decision,
    Direction,
    Links,
    Match,
    MatchFilter,
    Pair,
    PairPage,
    Record,
    Relation,
)
from copydetect.decision import Judgement
from copydetect.photos.ids import id_key

_UNREJECTED = matches.c.decision.is_distinct_from(Decision.REJECTED.value)


def keep(transaction: Transaction, query: Record, match: Match, release: str) -> int:
    """The pair's id. It is stored once, whichever of its photos finds it."""
    ends = query.id, match.reference.id
    known = sa.select(matches.c.id).where(matches.c.query_id.in_(ends), matches.c.reference_id.in_(ends))
    if id := transaction.scalar(known):
        return id
    row = {
        "id": (id := transaction.next("matches")),
        "query_id": query.id,
        "reference_id": match.reference.id,
        "relation": match.relation.value,
        "direction": match.direction.value,
        "verdict": match.judgement.verdict.value,
        "score": match.judgement.score,
        "judgement": match.judgement.to_json(),
        "release": release,
        "found_at": transaction.now,
    }
    transaction.insert(matches, [row])
    return id


class Matches:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, id: int) -> Pair | None:
        with self._database.read() as connection:
            rows = connection.execute(sa.select(matches).where(matches.c.id == id)).all() if is_id(id) else []
            return next(iter(_pairs(connection, rows)), None)

    def count(self, which: MatchFilter) -> int:
        return self.page(which, limit=0).total

    def page(self, which: MatchFilter, limit: int = 50, offset: int = 0) -> PairPage:
        with self._database.read() as connection:
            total = connection.execute(sa.select(sa.func.count(matches.c.id)).where(*_conditions(which))).scalar_one()
            query = _ordered(which).limit(min(limit, total)).offset(min(offset, total))
            return PairPage(_pairs(connection, connection.execute(query).all()), total)

    def all(self, which: MatchFilter) -> Iterator[Pair]:
        """Page by page from the last pair seen, so that reviews made meanwhile neither skip nor repeat any."""
        query = remaining = _ordered(which).limit(PAGE)
        while True:
            with self._database.read() as connection:
                pairs = _pairs(connection, connection.execute(remaining).all())
            yield from pairs
            if len(pairs) < PAGE:
                return
            id, score = pairs[-1].id, pairs[-1].judgement.score
            later = sa.and_(matches.c.score <= score, sa.or_(matches.c.score < score, matches.c.id > id))
            remaining = query.where(matches.c.id < id if which.newest_first else later)

    def links(self, claim: str = "", customer: str = "", record: int = 0, limit: int = 200) -> Links:
        """Up to `limit` pairs reached from here through unrejected pairs, shared claims and shared customers.

        A catalogue photo is shown, but leads no further: two people who copied it have nothing else in common.
        """
        start = sa.or_(_kin({claim}, {customer}), records.c.id == (record if is_id(record) else 0))
        found: dict[int, Pair] = {}
        reached: dict[int, Record] = {}
        with self._database.read() as connection:
            pending = [start]
            while pending and len(found) <= limit:
                query = sa.select(matches).where(_UNREJECTED, _either_side(pending.pop(0))).order_by(matches.c.id)
                rows = [row for row in connection.execute(query.limit(limit + 1)) if row.id not in found]
                pairs = _pairs(connection, rows)
                found |= {pair.id: pair for pair in pairs}
                new = {end.id: end for pair in pairs for end in (pair.query, pair.reference) if end.id not in reached}
                reached |= new
                for some in chunked((end for end in new.values() if end.claim.source != CATALOGUE), PAGE):
                    kin = _kin({end.claim.claim for end in some}, {end.claim.customer for end in some})
                    pending.append(sa.or_(kin, records.c.id.in_([end.id for end in some])))
        kept = tuple(found.values())[:limit]
        ends = {end.id: end for pair in kept for end in (pair.query, pair.reference)}
        return Links(tuple(sorted(ends.values(), key=lambda end: end.precedence)), kept, len(found) > limit)


def _kin(claims: set[str], customers: set[str]) -> sa.ColumnElement[bool]:
    return sa.or_(_is_one_of("claim", claims), _is_one_of("customer", customers))


def _is_one_of(field: str, ids: set[str]) -> sa.ColumnElement[bool]:
    return records.c[field].in_(set(map(id_key, ids)) - {""})


def _either_side(condition: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    ids = sa.select(records.c.id).where(condition)
    ends = matches.c.query_id, matches.c.reference_id
    # A union, because PostgreSQL uses no index for an OR of two subqueries.
    return matches.c.id.in_(sa.union(*(sa.select(matches.c.id).where(end.in_(ids)).correlate(None) for end in ends)))


def _conditions(which: MatchFilter) -> Iterator[sa.ColumnElement[bool]]:
    if which.queue:
        yield sa.and_(matches.c.decision.is_(None), matches.c.relation != Relation.SAME_ORDER.value)
    if which.unrejected:
        yield _UNREJECTED
    if which.decisions:
        yield sa.or_(*(matches.c.decision == (decision and str(decision)) for decision in which.decisions))
    for column, wanted in ((matches.c.verdict, which.verdicts), (matches.c.relation, which.relations)):
        if wanted:
            yield column.in_([str(value) for value in wanted])
    for name in ("claim", "customer", "order"):
        if value := getattr(which, name):
            yield _either_side(_is_one_of(name, {value}))
    if which.search:
        yield _either_side(records.c.search.contains(id_key(which.search).casefold(), autoescape=True))
    if which.min_score:
        yield matches.c.score >= which.min_score
    if which.since:
        yield matches.c.found_at >= which.since
    if which.until:
        yield matches.c.found_at < which.until


def _ordered(which: MatchFilter) -> sa.Select:
    order = (matches.c.id.desc(),) if which.newest_first else (matches.c.score.desc(), matches.c.id.asc())
    return sa.select(matches).where(*_conditions(which)).order_by(*order)


def _pairs(connection: sa.Connection, rows: Sequence[sa.Row]) -> tuple[Pair, ...]:
    ends = records_by_id(connection, {id for row in rows for id in (row.query_id, row.reference_id)})
    return tuple(
        Pair(
            row.id,
            ends[row.query_id],
            ends[row.reference_id],
            Relation(row.relation),
            Direction(row.direction),
            Judgement.from_json(row.judgement),
            row.release,
            row.found_at,
            Decision(row.decision) if row.decision else None,
        )
        for row in rows
    )
