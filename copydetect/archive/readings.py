"""What reading each file gave: its pages or frames, what it says of itself, and what was left unread.

A page or a frame is a row of `files` like any photo, with its bytes and its vectors, but has no record of its own.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import sqlalchemy as sa

from copydetect.archive import rechecks
from copydetect.archive.cases import rules, status
from copydetect.archive.database import Database, Transaction
from copydetect.archive.rows import RECORDS, record_of
from copydetect.archive.schema import backlog, files, lost, parts, readings, records
from copydetect.archive.values import Record
from copydetect.attachments import Part, Reading
from copydetect.signals import Provenance


def holding(file_ids: sa.Select) -> sa.ColumnElement[bool]:
    """The records that are one of these files, or have it as a page or a frame."""
    file_ids = file_ids.correlate(None)
    wrappers = sa.select(parts.c.file_id).where(parts.c.picture_id.in_(file_ids)).correlate(None)
    return records.c.file_id.in_(sa.union(file_ids, wrappers))


def keep(transaction: Transaction, found: Mapping[str, Reading], ids: Mapping[str, int]) -> None:
    """`ids` are those of the files and of their parts, by digest. A file that was read before only gains."""
    wanted = readings.c.file_id.in_([ids[digest] for digest in found])
    earlier = {row.file_id: row.unread for row in transaction.execute(sa.select(readings).where(wanted))}
    new = [_row(ids[digest], reading) for digest, reading in found.items() if ids[digest] not in earlier]
    transaction.insert(readings, new)
    for digest, reading in found.items():
        id, own = ids[digest], records.c.file_id == ids[digest]
        if not (reading.parts or reading.unread or earlier.get(id)):
            continue
        gained, whole = _add_parts(transaction, id, reading.parts, ids), earlier.get(id) == ""
        if further := not whole and (gained or not reading.unread):
            transaction.execute(readings.update().where(readings.c.file_id == id).values(unread=reading.unread))
        if gained and not whole:
            rechecks.schedule(transaction, sa.and_(own, records.c.verdict.is_not(None)))
        if gained or further or id not in earlier:  # or a file that is sent often would cost more each time
            status.refresh(transaction, transaction.execute(sa.select(records.c.case_id).where(own)).scalars().all())


def _row(id: int, reading: Reading) -> dict[str, object]:
    cover = replace(reading.parts[0], words=()).to_json() if reading.parts else None
    return {"file_id": id, "provenance": reading.provenance.to_json(), "unread": reading.unread, "cover": cover}


def _add_parts(transaction: Transaction, id: int, found: Collection[Part], ids: Mapping[str, int]) -> bool:
    held = set(transaction.execute(sa.select(parts.c.picture_id).where(parts.c.file_id == id)).scalars())
    rows = [
        {"file_id": id, "picture_id": ids[part.digest], "number": number, "part": part.to_json()}
        for number, part in enumerate(found)
        if ids[part.digest] not in held
    ]
    transaction.insert(parts, rows)
    return bool(rows)


class Readings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, digest: str) -> Reading | None:
        """None for a file that the archive lacks, or that has yet to be read."""
        own = files.c.digest == digest
        with self._database.read() as connection:
            if not (row := connection.execute(sa.select(readings).join(files).where(own)).first()):
                return None
            stored = sa.select(parts.c.part).where(parts.c.file_id == row.file_id).order_by(parts.c.number)
            found = tuple(map(Part.from_json, connection.scalars(stored))) if row.cover else ()
        return Reading(found, Provenance.from_json(row.provenance), row.unread)

    def parts(self, record: Record) -> tuple[Part, ...]:
        """Its pages or frames, in order. A plain photo has none."""
        return reading.parts if record.part and (reading := self.of(record.file)) else ()

    def mark_painted(self, details: Mapping[int, str], *, hold: bool) -> None:
        """Give records their `altered_within_claim`. With `hold`, they are put to today's rules."""
        unmarked = records.c.painted.is_(None)
        with self._database.write() as transaction:
            for id, detail in details.items():
                own = records.c.id == id
                if transaction.execute(records.update().where(own, unmarked).values(painted=detail)).rowcount and hold:
                    status.refresh(transaction, rules.apply_signals(transaction, own))

    def backlog(self, case_id: int | None = None) -> Iterator[list[Record]]:
        """The records whose signals have yet to be worked out, a page at a time. One whose file is lost waits."""
        waiting = records.c.id.in_(sa.select(backlog.c.record_id))
        own = records.c.case_id == case_id, sa.exists().where(backlog.c.record_id == records.c.id)
        due = RECORDS.where(*own if case_id else [waiting], ~sa.exists().where(lost.c.file_id == records.c.file_id))
        pages = self._database.pages(due, records.c.id)
        return ([record_of(row) for row in page] for page in pages)

    def done(self, ids: Collection[int]) -> None:
        with self._database.write() as transaction:
            transaction.execute(backlog.delete().where(backlog.c.record_id.in_(ids)))
