"""Copying a whole archive: backup, restore, and the move to PostgreSQL and S3."""

import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa
from more_itertools import chunked

from copydetect.archive import schema, uploads
from copydetect.archive.archive import DATABASE, FILES, Archive, require_archive
from copydetect.archive.database import PAGE, Database, database_url
from copydetect.archive.identity import id_of
from copydetect.archive.losses import READERS
from copydetect.archive.photos import photo_key
from copydetect.errors import CopydetectError
from copydetect.settings import Settings, Workspace
from copydetect.storage import Damaged, LocalStore, Missing

Progress = Callable[[int], object]
# These are about one database's dealings with its own store.
_NOT_COPIED = (schema.state, schema.identity, schema.uploads, schema.lost)


def backup(workspace: Workspace, folder: Path, progress: Progress | None = None) -> int:
    """Copy the archive as it is at one moment, while it is in use. Returns the number of records.

    The folder becomes an embedded workspace. Raises Damaged, once all the rest is copied, if a file is lost.
    """
    require_archive(workspace)
    embedded = Workspace(folder.resolve(), Settings())
    with Archive.open(workspace) as source, Archive.open(embedded, copy_of=id_of(source.database)) as target:
        try:
            return _copy(source, target, progress, f"The backup in {folder}")
        finally:
            source.database.flush_log()  # for whoever forgot a claim while we were reading


def restore(folder: Path, workspace: Workspace, progress: Progress | None = None) -> int:
    """Fill the workspace's empty archive from a backup or an embedded workspace. Returns the number of records.

    The folder is only read. Raises Damaged, once all the rest is copied, if a file is lost.
    """
    if not (folder / DATABASE).is_file():
        raise CopydetectError(f"{folder} is neither a backup nor an embedded workspace: it has no {DATABASE}.")
    with _reading(folder.resolve(), workspace.var / "cache") as source:
        if not (source.releases.live() or source.records.count() or source.tokens.all()):
            raise CopydetectError(f"The archive in {folder} is empty: its backup may have been interrupted.")
        with Archive.open(workspace, copy_of=id_of(source.database)) as target:
            return _copy(source, target, progress, "The restored archive")


@contextmanager
def _reading(folder: Path, scratch: Path) -> Iterator[Archive]:
    """The folder's archive, through a copy of its database: opening one writes to it, and may migrate it."""
    file = folder / DATABASE
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        copy = Path(name, file.name)
        try:
            _copy_database(file, copy)
        except (sqlite3.Error, OSError) as error:
            raise CopydetectError(f"{file} can't be copied to {scratch}: {error}") from error
        database = Database(database_url(None, copy.parent, copy), durable=False)
        with Archive(database, LocalStore(folder / FILES), copy.parent) as archive:
            yield archive


def _copy_database(file: Path, copy: Path) -> None:
    if Path(f"{file}-shm").exists():  # it may be in use
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as a, closing(sqlite3.connect(copy)) as b:
            a.backup(b)
        return
    # SQLite would make that file even to read, which a read-only folder refuses.
    shutil.copyfile(file, copy)
    with suppress(FileNotFoundError):
        shutil.copyfile(f"{file}-wal", f"{copy}-wal")


def _copy(source: Archive, target: Archive, progress: Progress | None, name: str) -> int:
    """The rows commit together and last, so an interrupted copy leaves an empty archive and can be run again."""
    with target.database.read() as connection:
        _require_empty(target, connection)
    # Most files go before the snapshot, which is then short: while it lasts, what is forgotten stays on disk.
    files = _Files(source, target, progress)
    files.catch_up()
    with source.database.read() as snapshot:
        counters = snapshot.execute(sa.select(schema.state)).one()._asdict()
        files.catch_up()
        _copy_rows(snapshot, counters, target)
    target.forgetting.abandon_uploads(datetime.now(UTC))
    for some in chunked(files.absent, PAGE):
        lost = source.records.held(some)
        target.forgetting.forget_files(set(some) - lost)  # forgotten while the copy was being made
        target.losses.examine(lost)
    faults = [*map(photo_key, target.losses.known()), *target.releases.damaged()]
    if faults:
        raise Damaged(
            f"{name} isn't whole. Files that are missing or damaged: {len(faults):,}, such as {faults[0]}. "
            "All else was copied, and `copydetect verify` lists them."
        )
    return target.records.count()


def _require_empty(target: Archive, connection: sa.Connection) -> None:
    """The starter, which a workspace makes live as soon as it is looked at, doesn't count."""
    counters = connection.execute(sa.select(schema.state)).one()
    others = (
        connection.execute(sa.select(table).limit(1)).first()
        for table in (schema.tokens, schema.dataset_photos, schema.ignored)
    )
    if counters.records > 0 or counters.turns > 1 or any(others):
        raise CopydetectError(f"{target.database.name} holds an archive already: copy into a new one.")


def _copy_rows(snapshot: sa.Connection, counters: dict[str, int], target: Archive) -> None:
    tables = [table for table in schema.metadata.sorted_tables if table not in _NOT_COPIED]
    with target.database.write() as transaction:
        _require_empty(target, transaction.connection)
        transaction.counters.update(counters)
        for table in reversed(tables):
            transaction.execute(table.delete())
        for table in tables:
            for rows in snapshot.execute(sa.select(table).execution_options(yield_per=PAGE)).partitions():
                transaction.insert(table, [row._asdict() for row in rows])
        held = sa.exists().where(schema.files.c.digest == schema.uploads.c.digest)
        transaction.execute(schema.uploads.delete().where(held))


class _Files:
    """Copies each file once. `absent` has the digests of the photos that couldn't be had."""

    def __init__(self, source: Archive, target: Archive, progress: Progress | None) -> None:
        self._source, self._target, self._progress = source, target, progress
        self._last_photo = 0
        self._copied: set[str] = set()
        self.absent: list[str] = []

    def catch_up(self) -> None:
        source, files = self._source, schema.files
        shards = {shard.key: shard.sha256 for shard in source.shards.all()}
        for key, sha256 in (source.releases.files() | shards).items():
            if key not in self._copied:
                with suppress(Missing, Damaged):  # a shard is rebuilt, and the releases are checked at the end
                    self._target.store.put(key, source.store.local(key, sha256))
                self._copied.add(key)
        with ThreadPoolExecutor(READERS) as pool:
            for page in source.database.pages(sa.select(files.c.id, files.c.digest), files.c.id, self._last_photo):
                uploads.begin(self._target.database, digests := [row.digest for row in page])
                self.absent += filter(None, pool.map(self._copy_photo, digests))
                self._last_photo = page[-1].id
                if self._progress:
                    self._progress(len(page))

    def _copy_photo(self, digest: str) -> str | None:
        try:
            self._target.store.put(photo_key(digest), self._source.read(digest))
        except (Missing, Damaged):
            return digest
        return None
