"""Records: adding them, and reading them back."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

import sqlalchemy as sa

from copydetect.archive import readings, rechecks, schema, uploads, vectors
from copydetect.archive.cases import status
from copydetect.archive.database import Database, Transaction
from copydetect.archive.photos import locked, put_photo
from copydetect.archive.rows import RECORDS, is_id, record_key, record_of, records_by_id, submission_row
from copydetect.archive.schema import backlog, encoders, files, forgotten, lost, records
from copydetect.archive.values import CATALOGUE, Record
from copydetect.attachments import Reading
from copydetect.embedding import Description
from copydetect.photos import Entry
from copydetect.photos.ids import id_key
from copydetect.storage import Store

STANDINGS = RECORDS.add_columns(rechecks.DUE.label("due"))
_KEYED = records.c.key.in_(sa.bindparam("keys", expanding=True))
_KEYS, _BY_KEY = sa.select(records.c.key).where(_KEYED), STANDINGS.where(_KEYED)
_ERASABLE = sa.select(forgotten.c.digest).where(
    forgotten.c.digest.in_(sa.bindparam("digests", expanding=True)),
    ~sa.exists().where(files.c.digest == forgotten.c.digest),
)


@dataclass(frozen=True)
class Arrival:
    """A file whose bytes are in the store already, as are those of the `pictures` that were taken out of it.

    It has no description if no release is live.
    """

    entry: Entry
    digest: str
    size: tuple[int, int]
    description: Description | None
    reading: Reading = field(default_factory=Reading)
    pictures: tuple["Arrival", ...] = ()


@dataclass(frozen=True)
class Standing:
    """Where a record stands. `to_check` means that it joined in order to be checked, and `answered` that it was.

    A record that is due to be checked again counts as not answered.
    """

    record: Record
    key: str
    to_check: bool
    answered: bool
    new: bool = False
    backfilled_to: int = 0  # its `checked_to`, for as long as it is quiet


class Records:
    def __init__(self, database: Database, store: Store) -> None:
        self._database, self._store = database, store

    def add(self, arrivals: Sequence[Arrival], encoder: str, *, owner: str, to_check: bool) -> list[Standing]:
        """In one transaction. A record that is there already stays as it is."""
        keys = [record_key(arrival.entry, arrival.digest) for arrival in arrivals]
        with self._writing(arrivals) as transaction:
            held = set(transaction.execute(_KEYS, {"keys": keys}).scalars())
            new = {key: arrivals[keys.index(key)] for key in keys if key not in held}
            file_ids = self._add_read(transaction, arrivals, encoder)
            rows = [
                submission_row(arrival.entry, arrival.digest, owner, transaction.now)
                | {"id": transaction.next("records"), "file_id": file_ids[arrival.digest], "to_check": to_check}
                for arrival in new.values()
            ]
            status.admit(transaction, records, rows, to_check=to_check)
            if not to_check:  # a check compares a claim's photos with each other as it goes
                _postpone(transaction, [row["id"] for row in rows])
            found = {row.key: row for row in transaction.execute(_BY_KEY, {"keys": keys})}
        return [standing_of(found[key], new=new.pop(key, None) is not None) for key in keys]

    def add_reading(self, arrival: Arrival, encoder: str) -> None:
        """For a file that the archive holds, unless it has been forgotten in the meantime."""
        with self._writing([arrival]) as transaction:
            if transaction.scalar(sa.select(files.c.id).where(files.c.digest == arrival.digest)):
                self._add_read(transaction, [arrival], encoder)

    @contextmanager
    def _writing(self, arrivals: Sequence[Arrival]) -> Iterator[Transaction]:
        """A transaction during which their bytes are in the store, though `forget` may have erased them once."""
        sources = {one.digest: one.entry.source for arrival in arrivals for one in (*arrival.pictures, arrival)}
        restored: set[str] = set()
        while True:
            with locked(self._database, restored):
                for digest in restored:
                    put_photo(self._store, digest, sources[digest])
                with self._database.write() as transaction:
                    erasable = set(transaction.execute(_ERASABLE, {"digests": list(sources)}).scalars())
                    if erasable <= restored:
                        yield transaction
                        return
            restored |= erasable

    def _add_read(self, transaction: Transaction, arrivals: Sequence[Arrival], encoder: str) -> dict[str, int]:
        every = [one for arrival in arrivals for one in (*arrival.pictures, arrival)]
        ids = self._add_files(transaction, every, encoder)
        readings.keep(transaction, {arrival.digest: arrival.reading for arrival in arrivals}, ids)
        uploads.end(transaction, ids)
        return ids

    def _add_files(self, transaction: Transaction, arrivals: list[Arrival], encoder: str) -> dict[str, int]:
        by_digest = {arrival.digest: arrival for arrival in arrivals}
        known = transaction.execute(sa.select(files.c.digest, files.c.id).where(files.c.digest.in_(by_digest)))
        ids = {row.digest: row.id for row in known}
        new = {digest: arrival for digest, arrival in by_digest.items() if digest not in ids}
        if not new:
            return ids
        before = transaction.counters["files"]
        ids |= {digest: transaction.next("files") for digest in new}
        rows = [{"id": ids[d], "digest": d, "width": new[d].size[0], "height": new[d].size[1]} for d in new]
        transaction.insert(files, rows)
        described = {ids[digest]: found.description for digest, found in new.items() if found.description}
        vectors.insert(transaction, encoder, described)
        if len(described) == len(new):
            complete = encoders.update().where(encoders.c.id == encoder, encoders.c.embedded_to == before)
            transaction.execute(complete.values(embedded_to=transaction.counters["files"]))
        return ids

    def standing(self, key: str) -> Standing | None:
        return next(map(standing_of, self._database.rows(STANDINGS.where(records.c.key == key))), None)

    def get(self, id: int) -> Record | None:
        with self._database.read() as connection:
            return records_by_id(connection, [id] if is_id(id) else []).get(id)

    def of_claim(self, claim: str) -> list[Record]:
        """In the order in which they were added, without the catalogue's."""
        return list(self._stream(RECORDS.where(records.c.claim == id_key(claim), records.c.case_id.is_not(None))))

    def all(self, since: datetime | None = None) -> Iterator[Record]:
        """In the order in which they were added."""
        return self._stream(_added(since))

    def to_recheck(self) -> Iterator[list[Standing]]:
        """A page at a time. One whose own file is lost waits until that is back."""
        scheduled = records.c.id.in_(sa.select(schema.rechecks.c.record_id))
        due = STANDINGS.where(scheduled, ~sa.exists().where(lost.c.file_id == records.c.file_id))
        return ([standing_of(row) for row in page] for page in self._database.pages(due, records.c.id))

    def recent(self, limit: int, since: datetime | None = None) -> list[Record]:
        """The last to be added but for catalogue pictures, newest first."""
        latest = _added(since).where(records.c.source != CATALOGUE).order_by(records.c.id.desc())
        return [record_of(row) for row in self._database.rows(latest.limit(limit))]

    def count(self) -> int:
        return self._database.scalar(sa.select(sa.func.count()).select_from(records))

    def held(self, digests: Collection[str]) -> set[str]:
        """Those of the digests that some record has."""
        return {row.digest for row in self._database.rows(sa.select(files.c.digest).where(files.c.digest.in_(digests)))}

    def _stream(self, query: sa.Select) -> Iterator[Record]:
        return (record_of(row) for page in self._database.pages(query, records.c.id) for row in page)


def _postpone(transaction: Transaction, ids: Collection[int]) -> None:
    """Put on the backlog those of these records that aren't their claim's first."""
    later = sa.select(records.c.id).where(records.c.id.in_(ids), records.c.case_id != records.c.id)
    transaction.execute(backlog.insert().from_select(["record_id"], later))


def _added(since: datetime | None) -> sa.Select:
    return RECORDS.where(records.c.added_at >= since) if since else RECORDS


def standing_of(row: sa.Row, new: bool = False) -> Standing:
    answered = row.verdict is not None and not row.due
    return Standing(record_of(row), row.key, row.to_check, answered, new, row.checked_to if row.quiet else 0)
