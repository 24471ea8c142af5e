"""Searching and counting the lists of cases and of pairs, in a time that doesn't grow with them.

Both tables have a trigram index on `search`, which is no part of `schema`: FTS5's on SQLite, pg_trgm's on PostgreSQL.
"""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from copydetect.archive.database import Database
from copydetect.archive.schema import cases, matches, storable
from copydetect.photos.ids import id_key

Condition = sa.ColumnElement[bool]
COUNTED = 10_000  # a count stops here
_FEW = 2000
_MERGED_AT_ONCE = 200  # pages of FTS5's, while other writers wait


def containing(connection: sa.Connection, table: sa.Table, text: str) -> list[Condition]:
    """The rows that have `text` in a claim, customer or order, in any case.

    If those are few the trigram index names them. If they are many, any walk through the list soon meets enough.
    """
    if not text:
        return []
    wanted = storable(id_key(text).casefold())
    if connection.dialect.name == "sqlite":
        fits: Condition = sa.func.instr(table.c.search, wanted) > 0
        hits = _by_trigrams(table, wanted) if len(wanted) >= 3 else sa.select(table.c.id).where(fits)
    else:
        fits = table.c.search.contains(wanted, autoescape=True)
        hits = sa.select(table.c.id).where(fits)
    ids = connection.scalars(hits.limit(COUNTED)).all()
    return [fits] if len(ids) == COUNTED else [_among(table, ids), fits]


def listed(
    connection: sa.Connection, table: sa.Table, tab: Iterable[Condition], filters: Iterable[Condition]
) -> sa.Select:
    """A list's ids, yet to be ordered. If filters leave few, they are found first, as a walk in order would be long."""
    wanted = list(filters)
    query = sa.select(table.c.id).where(*tab, *wanted)
    if wanted and len(ids := connection.scalars(query.limit(_FEW)).all()) < _FEW:
        return sa.select(table.c.id).where(_among(table, ids))
    return query


def _among(table: sa.Table, ids: Sequence[int]) -> Condition:
    return table.c.id.in_(sa.bindparam(None, ids, sa.BigInteger, expanding=True, literal_execute=True))


def _by_trigrams(table: sa.Table, text: str) -> sa.Select:
    """The rows that have all of its trigrams, in whatever order."""
    index = sa.table(f"{table.name}_trigrams", sa.column("rowid"), sa.column("search"))
    trigrams = {text[at : at + 3].replace('"', '""') for at in range(len(text) - 2)}
    query = " ".join(f'"{trigram}"' for trigram in trigrams)
    return sa.select(index.c.rowid).where(sa.literal_column(index.name).match(query))


def count(connection: sa.Connection, table: sa.Table, conditions: Iterable[Condition]) -> int:
    """Up to COUNTED."""
    some = sa.select(table.c.id).where(*conditions).limit(COUNTED)
    return connection.execute(sa.select(sa.func.count()).select_from(some.subquery())).scalar_one()


def count_tabs(
    connection: sa.Connection, table: sa.Table, filters: Sequence[Condition], tabs: Sequence[Iterable[Condition]]
) -> list[int]:
    """The same for each tab of a filtered list. One pass serves all, unless the filters leave many rows."""
    own = [sa.and_(sa.true(), *tab) for tab in tabs]
    some = sa.select(*(tab.label(None) for tab in own)).select_from(table).where(*filters).limit(COUNTED).subquery()
    seen, *counts = connection.execute(sa.select(sa.func.count(), *map(sa.func.count().filter, some.c))).one()
    return [
        found if seen < COUNTED or found == COUNTED else count(connection, table, [*filters, tab])
        for tab, found in zip(own, counts, strict=True)
    ]


def purge(database: Database) -> None:
    """FTS5 only notes a deletion, and keeps the row's trigrams until its segments have been merged into one."""
    for table in (cases, matches) if database.embedded else ():
        merge = sa.text(f"INSERT INTO {table.name}_trigrams ({table.name}_trigrams, rank) VALUES ('merge', :pages)")
        changes, pages = sa.select(sa.func.total_changes()), -_MERGED_AT_ONCE  # a negative number begins a full merge
        while True:
            with database.write() as transaction:
                before = transaction.scalar(changes)
                transaction.execute(merge, {"pages": pages})
                if transaction.scalar(changes) - before < 2:  # how FTS5 says that nothing was left to do
                    break
            pages = _MERGED_AT_ONCE
