"""Photos whose files are missing or damaged: noticing them, and taking their bytes again."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import sqlalchemy as sa

from copydetect.archive import readings, rechecks
from copydetect.archive.cases import status
from copydetect.archive.database import Database, Transaction
from copydetect.archive.photos import get_photo, locked, photo_key
from copydetect.archive.rows import RECORDS, record_of
from copydetect.archive.schema import candidates, encoders, files, lost, records, vectors
from copydetect.archive.values import Record
from copydetect.decision import Verdict
from copydetect.storage import Damaged, Missing, Store

READERS = 8
_LOST = sa.select(files.c.digest).join_from(lost, files)
_STANDING = sa.select(files.c.id, lost.c.file_id.is_not(None).label("lost")).outerjoin_from(files, lost)


class Losses:
    def __init__(self, database: Database, store: Store) -> None:
        self._database, self._store = database, store

    def read(self, digest: str) -> bytes:
        """Raises Missing for a photo that no record holds, and Damaged, which is noted, for one that is lost."""
        try:
            return get_photo(self._store, digest)
        except (Missing, Damaged) as error:
            if not self._note(digest):
                raise Missing(f"The archive has no photo {digest}.") from error
            state = "missing" if isinstance(error, Missing) else "damaged"
            raise Damaged(
                f"The archive's file {photo_key(digest)} is {state}: send the photo again, or copy it from a backup."
            ) from error

    def heal(self, digest: str, data: bytes) -> None:
        """See to it that a photo which the archive holds has these, its own, bytes."""
        if not self.examine([digest]):
            return
        with locked(self._database, [digest]):  # if it is forgotten meanwhile, it is erased after this
            if self._database.rows(_STANDING.where(files.c.digest == digest)):
                self._store.put(photo_key(digest), data)
                with self._database.write() as transaction:
                    _found(transaction, digest)

    def examine(self, digests: Collection[str]) -> list[str]:
        """Read up to a page of photos, and note what is lost and what is back. Returns those that are lost."""
        with ThreadPoolExecutor(READERS) as pool:
            gone = [digest for digest in pool.map(self._if_lost, digests) if digest]
        for (digest,) in self._database.rows(_LOST.where(files.c.digest.in_({*digests} - {*gone}))):
            with self._database.write() as transaction:
                _found(transaction, digest)
        return gone

    def examine_all(self, progress: Callable[[int], object]) -> int:
        """Returns how many photos it read."""
        count = 0
        for page in self._database.pages(sa.select(files.c.id, files.c.digest), files.c.id):
            self.examine([row.digest for row in page])
            count += len(page)
            progress(len(page))
        return count

    def examine_some(self, count: int) -> None:
        """Photos from all ages of the archive: enough to notice a wide loss at little cost."""
        first = sa.select(files.c.digest).order_by(files.c.id).limit(1)
        with self._database.read() as connection:
            last = connection.scalar(sa.select(sa.func.max(files.c.id))) or 0
            some = [connection.scalar(first.where(files.c.id > last * n // count)) for n in range(count)]
        self.examine(set(filter(None, some)))

    def known(self) -> list[str]:
        """The digests of the photos that were lost when they were last read."""
        return [row.digest for row in self._database.rows(_LOST.order_by(files.c.id))]

    def records(self) -> list[Record]:
        """The records of those photos, each with the `digest` of what is lost: its file, or a page or frame."""
        return [
            replace(record_of(row), digest=digest)
            for digest in self.known()
            for row in self._database.rows(RECORDS.where(_holding(files.c.digest == digest)).order_by(records.c.id))
        ]

    def _if_lost(self, digest: str) -> str | None:
        try:
            self.read(digest)
        except Damaged:
            return digest
        except Missing:  # forgotten a moment ago
            pass
        return None

    def _note(self, digest: str) -> bool:
        """False if no record holds the photo."""
        standing = _STANDING.where(files.c.digest == digest)
        rows = self._database.rows(standing)
        if any(not row.lost for row in rows):
            with self._database.write() as transaction:
                rows = list(transaction.execute(standing))
                transaction.insert(lost, [{"file_id": row.id} for row in rows if not row.lost])
        return bool(rows)


def _holding(which: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    return readings.holding(sa.select(files.c.id).where(which))


def _found(transaction: Transaction, digest: str) -> None:
    """The encoders that had to pass the photo over come to it again, and so do the checks."""
    if not (id := transaction.scalar(sa.select(files.c.id).where(files.c.digest == digest))):
        return
    transaction.execute(lost.delete().where(lost.c.file_id == id))
    if transaction.execute(vectors.delete().where(vectors.c.file_id == id, vectors.c.description.is_(None))).rowcount:
        transaction.execute(encoders.update().where(encoders.c.embedded_to >= id).values(embedded_to=id - 1))
    passed_over = sa.select(candidates.c.record_id).where(
        candidates.c.reference_id.in_(sa.select(records.c.id).where(_holding(files.c.id == id))),
        candidates.c.judgement["verdict"].as_string() == Verdict.UNREADABLE.value,
    )
    status.refresh(transaction, rechecks.schedule(transaction, records.c.id.in_(passed_over)))
