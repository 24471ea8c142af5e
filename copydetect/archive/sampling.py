"""What a dataset version takes from the archive, found through indexes: the archive's size costs nothing."""

from collections.abc import Collection, Iterator
from datetime import UTC, datetime

import sqlalchemy as sa
from more_itertools import chunked

from copydetect.archive.database import PAGE, Database
from copydetect.archive.matches import pairs_where
from copydetect.archive.readings import holding
from copydetect.archive.rows import records_by_id
from copydetect.archive.schema import files, ignored, matches, records
from copydetect.archive.values import Decision, Pair, Record

_LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)  # as a bound, it has SQLite use the index of decided pairs


def sample(database: Database, most: int) -> Iterator[Record]:
    """Those with the lowest keys, which are hashes: one leaves the sample only when a new one takes its place."""
    return _records(database, sa.select(records.c.id).order_by(records.c.key).limit(most))


def labelled_pairs(database: Database, most_ignored: int) -> Iterator[Pair]:
    """All that reviewers confirmed or rejected, and for each entry of the ignore list its share of those it cleared."""
    settled = matches.c.decision.in_([Decision.CONFIRMED.value, Decision.REJECTED.value])
    yield from _pairs(database, sa.select(matches.c.id).where(matches.c.decided_at > _LONG_AGO, settled))
    entries = _ids(database, sa.select(ignored.c.id))
    for entry in entries:
        cleared = sa.select(matches.c.id).where(matches.c.ignored == entry).order_by(matches.c.id)
        yield from _pairs(database, cleared.limit(-(-most_ignored // len(entries))))


def pairs_found_by(database: Database, digests: Collection[str]) -> Iterator[Pair]:
    """Those whose query is one of these pictures, or holds one."""
    for some in chunked(digests, PAGE):
        yield from _pairs(database, sa.select(matches.c.id).where(matches.c.query_id.in_(_holding(some))))


def unchecked(database: Database, digests: Collection[str]) -> set[str]:
    """Those of the files that some record holds which has never been compared with the others."""
    query = sa.select(files.c.digest).join_from(files, records).where(records.c.verdict.is_(None))
    return {
        row.digest for some in chunked(digests, PAGE) for row in database.rows(query.where(files.c.digest.in_(some)))
    }


def ignored_pictures(database: Database) -> Iterator[tuple[str, bytes, Record | None]]:
    """Each entry's digest and PNG, and the record that it was cut from, if any."""
    for page in database.pages(sa.select(ignored), ignored.c.id):
        with database.read() as connection:
            sources = records_by_id(connection, [row.record_id for row in page if row.record_id])
        yield from ((row.digest, row.picture, sources.get(row.record_id)) for row in page)


def _holding(digests: Collection[str]) -> sa.Select:
    return sa.select(records.c.id).where(holding(sa.select(files.c.id).where(files.c.digest.in_(digests))))


def _ids(database: Database, query: sa.Select) -> list[int]:
    return [row.id for row in database.rows(query)]


def _records(database: Database, ids: sa.Select) -> Iterator[Record]:
    for some in chunked(_ids(database, ids), PAGE):
        with database.read() as connection:
            found = records_by_id(connection, some)
        yield from (found[id] for id in some if id in found)


def _pairs(database: Database, ids: sa.Select) -> Iterator[Pair]:
    for some in chunked(_ids(database, ids), PAGE):
        with database.read() as connection:
            found = pairs_where(connection, matches.c.id.in_(some))
        yield from found
