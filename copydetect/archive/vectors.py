"""Each file's description, by encoder."""

import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime

import numpy as np
import sqlalchemy as sa
from cachetools import LRUCache
from more_itertools import chunked

from copydetect.archive.changes import ChangeKind, change_row, log
from copydetect.archive.database import PAGE, Database, Transaction
from copydetect.archive.schema import changes, encoders, files, shards, vectors
from copydetect.embedding import Description
from copydetect.embedding.description import stored_landmarks

Stored = tuple[int, Description]  # with the id that the index knows it by
_REMEMBERED, _EACH = 64 << 20, 300  # bytes: of landmarks, some 10,000 photos' worth, and beside each photo's
_DESCRIPTIONS = (
    sa.select(vectors.c.id, vectors.c.description)
    .where(vectors.c.id.in_(sa.bindparam("ids", expanding=True)))
    .order_by(vectors.c.id)
)


def insert(transaction: Transaction, encoder: str, by_file: Mapping[int, Description | None]) -> None:
    added = [change_row(transaction, ChangeKind.ADD, encoder) for _ in by_file]
    rows = [
        {"id": change["number"], "encoder": encoder, "file_id": file_id, "description": found and found.to_bytes()}
        for change, (file_id, found) in zip(added, by_file.items(), strict=True)
    ]
    transaction.insert(changes, added)
    transaction.insert(vectors, rows)


class Vectors:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._landmarks: LRUCache[int, np.ndarray] = LRUCache(_REMEMBERED, lambda marks: marks.nbytes + _EACH)
        self._lock = threading.Lock()

    def use(self, encoder: str) -> None:
        """Note that an encoder is in use, so that its vectors are kept."""
        with self._database.write() as transaction:
            touch = encoders.update().where(encoders.c.id == encoder).values(used_at=transaction.now)
            if not transaction.execute(touch).rowcount:
                transaction.insert(encoders, [{"id": encoder, "embedded_to": 0, "used_at": transaction.now}])

    def put(self, encoder: str, by_file: Mapping[int, Description | None]) -> None:
        """None stands for a photo whose bytes are lost. Skips what was described or forgotten in the meantime."""
        with self._database.write() as transaction:
            wanted = transaction.execute(_lacking(encoder).where(files.c.id.in_(by_file))).all()
            insert(transaction, encoder, {row.id: by_file[row.id] for row in wanted})

    def lacking(self, encoder: str, after: int, last: int, part: int = 0, parts: int = 1) -> Iterator[tuple[int, str]]:
        """The ids and digests of the files in this range that the encoder has yet to describe."""
        query = _lacking(encoder).where(files.c.id <= last, files.c.id % parts == part)
        return ((row.id, row.digest) for page in self._database.pages(query, files.c.id, after) for row in page)

    def count_lacking(self, encoder: str, after: int) -> int:
        return self._count(_lacking(encoder).where(files.c.id > after))

    def mark_complete(self, encoder: str, after: int, last: int) -> None:
        """Note that no file in this range is lacking."""
        reached = encoders.update().where(encoders.c.id == encoder, encoders.c.embedded_to.between(after, last))
        with self._database.write() as transaction:
            transaction.execute(reached.values(embedded_to=last, used_at=transaction.now))

    def known(self, encoder: str, digests: Collection[str]) -> dict[str, tuple[tuple[int, int], Description | None]]:
        """The size of each of these files that the archive holds, and its description if it has one."""
        query = sa.select(files, vectors.c.description).outerjoin_from(files, vectors, _own(encoder))
        return {
            digest: ((width, height), None if data is None else Description.from_bytes(data))
            for some in chunked(digests, PAGE)
            for _, digest, width, height, data in self._database.rows(query.where(files.c.digest.in_(some)))
        }

    def descriptions(self, encoder: str, digests: Collection[str]) -> dict[str, Description]:
        return {digest: found for digest, (_, found) in self.known(encoder, digests).items() if found}

    def ids(self, encoder: str, first: int, last: int) -> list[int]:
        query = sa.select(vectors.c.id).where(_within(encoder, first, last)).order_by(vectors.c.id)
        with self._database.read() as connection:
            return list(connection.scalars(query))

    def count(self, encoder: str, first: int, last: int) -> int:
        return self._count(sa.select(vectors.c.id).where(_within(encoder, first, last)))

    def between(self, encoder: str, first: int, last: int) -> Iterator[list[Stored]]:
        """A page at a time."""
        query = sa.select(vectors.c.id, vectors.c.description).where(vectors.c.encoder == encoder, vectors.c.id <= last)
        return map(_stored, self._database.pages(query, vectors.c.id, first - 1))

    def by_id(self, ids: Collection[int]) -> list[Stored]:
        return _stored(self._rows(ids))

    def landmarks(self, ids: Collection[int]) -> dict[int, np.ndarray]:
        """Of each picture, those of all its views together. The latest are remembered: a vector's row never changes."""
        with self._lock:
            known = {id: self._landmarks[id] for id in ids if id in self._landmarks}
        rows = self._rows([id for id in ids if id not in known])
        read = {id: stored_landmarks(data).copy() for id, data in rows if data}
        with self._lock:
            self._landmarks.update(read)
        return known | read

    def forget_landmarks(self) -> None:
        """Those that are remembered."""
        with self._lock:
            self._landmarks.clear()

    def spread(self, encoder: str, count: int) -> dict[str, Stored]:
        """By digest, up to `count` searchable photos from all ages of the archive."""
        query = (
            sa.select(files.c.digest, vectors.c.id, vectors.c.description)
            .join_from(files, vectors, _own(encoder))
            .where(sa.func.length(vectors.c.description) > 0)
            .order_by(files.c.id)
            .limit(1)
        )
        with self._database.read() as connection:
            last = connection.scalar(sa.select(sa.func.max(files.c.id))) or 0
            rows = [connection.execute(query.where(files.c.id > last * n // count)).first() for n in range(count)]
        return {row.digest: (row.id, Description.from_bytes(row.description)) for row in rows if row}

    def lost(self, encoder: str) -> list[str]:
        """The digests of the files that couldn't be read when the encoder came to them."""
        query = sa.select(files.c.digest).join_from(files, vectors, _own(encoder))
        return [row.digest for row in self._database.rows(query.where(vectors.c.description.is_(None)))]

    def retry_lost(self, encoder: str) -> None:
        """Have the encoder come to them again."""
        unread = sa.select(vectors.c.id).where(vectors.c.encoder == encoder, vectors.c.description.is_(None))
        for page in self._database.pages(unread, vectors.c.id):  # a scan, which the writers must not wait for
            with self._database.write() as transaction:
                transaction.execute(vectors.delete().where(vectors.c.id.in_([row.id for row in page])))
                transaction.execute(encoders.update().where(encoders.c.id == encoder).values(embedded_to=0))

    def encoders(self) -> dict[str, datetime]:
        """Each encoder with vectors here, and when it was last put to use."""
        return {row.id: row.used_at for row in self._database.rows(sa.select(encoders))}

    def drop(self, encoder: str, before: datetime) -> None:
        """In many short transactions, so that claims keep arriving. Stops if the encoder has been used since then."""
        own = sa.and_(encoders.c.id == encoder, encoders.c.used_at < before)
        some = sa.select(vectors.c.id).where(vectors.c.encoder == encoder).order_by(vectors.c.id).limit(PAGE)
        while True:
            with self._database.write() as transaction:
                if not transaction.execute(encoders.update().where(own).values(embedded_to=0)).rowcount:
                    return
                transaction.execute(shards.delete().where(shards.c.encoder == encoder))
                if not (ids := transaction.execute(some).scalars().all()):
                    transaction.execute(encoders.delete().where(own))
                    log(transaction, ChangeKind.SHARDS, encoder)
                    return
                transaction.execute(vectors.delete().where(vectors.c.id.in_(ids)))
                transaction.execute(changes.delete().where(changes.c.number.in_(ids)))

    def _rows(self, ids: Collection[int]) -> Iterator[sa.Row]:
        return (row for some in chunked(ids, PAGE) for row in self._database.rows(_DESCRIPTIONS, {"ids": some}))

    def _count(self, query: sa.Select) -> int:
        return self._database.scalar(sa.select(sa.func.count()).select_from(query.subquery()))


def _own(encoder: str) -> sa.ColumnElement[bool]:
    return sa.and_(vectors.c.file_id == files.c.id, vectors.c.encoder == encoder)


def _lacking(encoder: str) -> sa.Select:
    return sa.select(files.c.id, files.c.digest).where(~sa.exists().where(_own(encoder)))


def _within(encoder: str, first: int, last: int) -> sa.ColumnElement[bool]:
    return sa.and_(vectors.c.encoder == encoder, vectors.c.id.between(first, last))


def _stored(rows: Iterable[sa.Row]) -> list[Stored]:
    return [(id, Description.from_bytes(data)) for id, data in rows if data]
