"""The ignore list: the shop's own pictures and designs, and the pairs that share nothing else."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from more_itertools import chunked
from networkx.utils import UnionFind

from copydetect.archive.cases import rules, status
from copydetect.archive.database import PAGE, Database, Transaction
from copydetect.archive.errors import NotFound
from copydetect.archive.matches import pairs_where
from copydetect.archive.photos import digest_of
from copydetect.archive.readings import holding
from copydetect.archive.rows import is_id
from copydetect.archive.schema import ignored, matches, records, vectors
from copydetect.archive.values import Decision, Pair, Relation

SHARED_BY = 5  # customers, for a picture to be suggested
_SURVEYED = 5000  # undecided pairs, the latest
_CLEARED = sa.select(sa.func.count()).where(matches.c.ignored == ignored.c.id).scalar_subquery()
_ENTRIES = sa.select(*ignored.c["id", "note", "by", "at"], _CLEARED).order_by(ignored.c.id)
# A reviewer's yes or no outranks the list.
_CLEARABLE = sa.and_(
    matches.c.ignored.is_(None), sa.func.coalesce(matches.c.decision, "").in_(["", Decision.UNSURE.value])
)


@dataclass(frozen=True)
class Ignored:
    """An entry, and the number of `pairs` that it has cleared."""

    id: int
    note: str
    by: str
    at: datetime
    pairs: int


@dataclass(frozen=True)
class Suggestion:
    """A picture that many `customers` have sent. `pair` is the most confident of its undecided `pairs`."""

    pair: Pair
    customers: int
    pairs: int


class IgnoreList:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Ignored]:
        return [Ignored(*row) for row in self._database.rows(_ENTRIES)]

    def get(self, id: int) -> Ignored:
        return Ignored(*self._one(_ENTRIES, id))

    def ids(self) -> list[int]:
        """An id is never used again, so what is worked out from an entry can be kept under it."""
        return [row.id for row in self._database.rows(sa.select(ignored.c.id).order_by(ignored.c.id))]

    def picture(self, id: int) -> bytes:
        return self._one(sa.select(ignored.c.picture), id).picture

    def add(self, picture: bytes, by: str, note: str, record_id: int | None = None) -> int:
        """Returns the entry's id. A picture that is listed already stays as it is."""
        row = {"picture": picture, "digest": digest_of(picture), "by": by, "note": note, "swept": False}
        with self._database.write() as transaction:
            if id := transaction.scalar(sa.select(ignored.c.id).where(ignored.c.digest == row["digest"])):
                return id
            source = transaction.scalar(sa.select(records.c.id).where(records.c.id == record_id))
            id = transaction.next("ignored")
            transaction.insert(ignored, [row | {"id": id, "at": transaction.now, "record_id": source}])
        return id

    def remove(self, id: int) -> Ignored:
        """Its pairs count again, unless the next sweep finds that another entry explains them."""
        entry = self.get(id)
        cleared = sa.select(matches.c.id).where(matches.c.ignored == id).limit(PAGE)
        while True:  # in short transactions, and the entry last, so that no pair is left without it
            with self._database.write() as transaction:
                if not (ids := transaction.execute(cleared).scalars().all()):
                    transaction.execute(ignored.delete().where(ignored.c.id == id))
                    transaction.execute(ignored.update().values(swept=False))
                    return entry
                _mark(transaction, matches.c.id.in_(ids), None)

    def clear(self, id: int, match_ids: Collection[int]) -> None:
        """Note that the entry is all that these pairs share."""
        for some in chunked(match_ids, PAGE):
            with self._database.write() as transaction:
                if transaction.scalar(sa.select(ignored.c.id).where(ignored.c.id == id)):
                    clearable = transaction.execute(sa.select(matches.c.id).where(matches.c.id.in_(some), _CLEARABLE))
                    _mark(transaction, matches.c.id.in_(clearable.scalars().all()), id)

    def clearable(self, vector_ids: Collection[int]) -> list[Pair]:
        """The pairs that an entry might clear, of the photos that an index knows by these ids."""
        found: dict[int, Pair] = {}
        for some in chunked(vector_ids, PAGE):
            held = sa.select(records.c.id).where(holding(sa.select(vectors.c.file_id).where(vectors.c.id.in_(some))))
            for end in (matches.c.query_id, matches.c.reference_id):
                with self._database.read() as connection:
                    found |= {pair.id: pair for pair in pairs_where(connection, sa.and_(end.in_(held), _CLEARABLE))}
        return list(found.values())

    def unswept(self, before: datetime) -> list[int]:
        """The entries, made before then, that have yet to be held against all the pairs found without them."""
        query = sa.select(ignored.c.id).where(~ignored.c.swept, ignored.c.at < before).order_by(ignored.c.id)
        return [row.id for row in self._database.rows(query)]

    def swept(self, id: int) -> None:
        with self._database.write() as transaction:
            transaction.update(ignored, [{"id": id, "swept": True}])

    def damaged(self) -> list[int]:
        rows = (row for page in self._database.pages(sa.select(ignored), ignored.c.id) for row in page)
        return [row.id for row in rows if digest_of(row.picture) != row.digest]

    def suggestions(self, limit: int = 20) -> list[Suggestion]:
        """The most widely shared first. A ring looks the same, so only a person can tell."""
        ends = records.alias(), records.alias()
        latest = (
            sa.select(*matches.c["id", "score", "query_id", "reference_id"], *(end.c.customer for end in ends))
            .join_from(matches, ends[0], ends[0].c.id == matches.c.query_id)
            .join(ends[1], ends[1].c.id == matches.c.reference_id)
            .where(matches.c.ignored.is_(None), matches.c.decision.is_(None))
            .where(matches.c.relation != Relation.CATALOGUE.value)
            .order_by(matches.c.id.desc())
        )
        with self._database.read() as connection:
            rows, linked, groups = connection.execute(latest.limit(_SURVEYED)).all(), UnionFind(), defaultdict(list)
            for row in rows:
                linked.union(row.query_id, row.reference_id)
            for row in rows:
                groups[linked[row.query_id]].append(row)
            found = []
            for own in groups.values():
                # A photo that names no customer counts as another's.
                senders = {customer or id for row in own for id, customer in zip(row[2:4], row[4:], strict=True)}
                if len(senders) >= SHARED_BY:
                    found.append((len(senders), len(own), max(own, key=lambda row: (row.score, -row.id)).id))
            found = sorted(found, reverse=True)[:limit]
            pairs = {pair.id: pair for pair in pairs_where(connection, matches.c.id.in_([id for *_, id in found]))}
        return [Suggestion(pairs[id], customers, count) for customers, count, id in found]

    def _one(self, query: sa.Select, id: int) -> sa.Row:
        if not (rows := self._database.rows(query.where(ignored.c.id == id)) if is_id(id) else []):
            raise NotFound(f"The ignore list has no entry {id}: `copydetect ignore list` shows them.")
        return rows[0]


def _mark(transaction: Transaction, which: sa.ColumnElement[bool], id: int | None) -> None:
    transaction.execute(matches.update().where(which).values(ignored=id))
    status.refresh(transaction, rules.apply(transaction, which))
