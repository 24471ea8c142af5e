"""The releases' files, and which release is live."""

from dataclasses import asdict
from pathlib import Path

import sqlalchemy as sa

from copydetect import layout
from copydetect.archive.changes import ChangeKind, log
from copydetect.archive.database import Database, Transaction
from copydetect.archive.errors import NotFound
from copydetect.archive.photos import digest_of
from copydetect.archive.schema import encoders, releases, turns
from copydetect.archive.values import Live
from copydetect.errors import CopydetectError
from copydetect.storage import Damaged, Missing, Store, checksum

FOLDER = "releases"
_NEWEST_FIRST = sa.select(turns).order_by(turns.c.id.desc())
_LATEST = _NEWEST_FIRST.limit(1)


class Superseded(CopydetectError):
    """Another release went live after this change was decided on."""


class Releases:
    def __init__(self, database: Database, store: Store) -> None:
        self._database, self._store = database, store

    def put(self, id: str, folder: Path) -> None:
        """Keep a release's files. Putting them again mends any that are damaged."""
        sums = {file.name: checksum(file) for file in sorted(folder.iterdir()) if file.is_file()}
        for name, sha256 in sums.items():
            if not self._whole(f"{FOLDER}/{id}/{name}", sha256):
                self._store.put(f"{FOLDER}/{id}/{name}", folder / name)
        with self._database.write() as transaction:
            if not transaction.execute(releases.update().where(releases.c.id == id).values(files=sums)).rowcount:
                transaction.insert(releases, [{"id": id, "files": sums}])

    def folder(self, id: str) -> Path:
        """On this machine, with every file checked."""
        if not (sums := self._database.scalar(sa.select(releases.c.files).where(releases.c.id == id))):
            raise NotFound(f"The archive has no release {id}.")
        try:
            found = [self._store.local(f"{FOLDER}/{id}/{name}", sha256) for name, sha256 in sums.items()]
        except (Missing, Damaged) as error:
            raise Damaged(f"{error}: promote release {id} again, roll back, or restore a backup.") from error
        return found[0].parent

    def files(self) -> dict[str, str]:
        """The key and the SHA-256 of each file of each release."""
        rows = self._database.rows(sa.select(releases))
        return {f"{FOLDER}/{id}/{name}": sha256 for id, sums in rows for name, sha256 in sums.items()}

    def damaged(self) -> list[str]:
        """The keys of those that are missing or damaged."""
        return [key for key, sha256 in self.files().items() if not self._whole(key, sha256)]

    def _whole(self, key: str, sha256: str) -> bool:
        """In the store itself, whatever copy this machine has."""
        try:
            return digest_of(self._store.get(key)) == sha256
        except Missing:
            return False

    def live(self) -> Live | None:
        return next(map(_live, self._database.rows(_LATEST)), None)

    def previous(self) -> Live | None:
        """What a rollback returns to. Each further rollback goes one further back."""
        before = _LATEST.with_only_columns(turns.c.previous).correlate(None).scalar_subquery()
        return next(map(_live, self._database.rows(sa.select(turns).where(turns.c.id == before))), None)

    def history(self) -> list[Live]:
        """Newest first."""
        return [_live(row) for row in self._database.rows(_NEWEST_FIRST)]

    def find(self, id: str) -> Live | None:
        """A release's latest turn, with the lineage of the verdicts that name it."""
        return next(map(_live, self._database.rows(_LATEST.where(turns.c.release == id))), None)

    def has_been_live(self, folder: Path) -> bool:
        """Told from the file that names all the others, so that no network is loaded."""
        had = self._database.rows(sa.select(releases.c.files).where(releases.c.id.in_(sa.select(turns.c.release))))
        return checksum(folder / layout.RELEASE) in {row.files.get(layout.RELEASE) for row in had}

    def ever_registered(self) -> bool:
        """Whether any has had a model version. Until then there is no alias to keep in step."""
        return any(turn.version for turn in self.history())

    def switch(self, to: Live, *, replacing: str | None, back: bool = False) -> Live:
        """Make a release live, and with it its encoder's index, provided that `replacing` still is."""
        with self._database.write() as transaction:
            current = transaction.execute(_LATEST).first()
            if (current.release if current else None) != replacing:
                raise Superseded(f"Another release went live while {to.release} was being prepared: try again.")
            if current and current.release == to.release:
                labels = {"version": to.version, "lineage": to.lineage, "alias_pending": to.alias_pending}
                transaction.execute(turns.update().where(turns.c.id == current.id).values(labels))
            else:
                _begin_turn(transaction, to, current, back)
            return _live(transaction.execute(_LATEST).one())

    def alias_followed(self) -> None:
        with self._database.write() as transaction:
            transaction.execute(turns.update().where(turns.c.alias_pending).values(alias_pending=False))


def _begin_turn(transaction: Transaction, to: Live, current: sa.Row | None, back: bool) -> None:
    previous = current.id if current else None
    if current and back:
        previous = transaction.scalar(sa.select(turns.c.previous).where(turns.c.id == current.previous))
    turn = asdict(to) | {"id": transaction.next("turns"), "since": transaction.now, "previous": previous}
    transaction.insert(turns, [turn])
    if current:  # requests that began before now may still need its vectors
        transaction.execute(encoders.update().where(encoders.c.id == current.encoder).values(used_at=transaction.now))
    log(transaction, ChangeKind.SWITCH, to.encoder)


def _live(row: sa.Row) -> Live:
    return Live(row.release, row.encoder, row.version, row.lineage, row.since, row.alias_pending)
