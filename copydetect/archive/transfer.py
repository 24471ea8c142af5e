"""Copying a whole archive: backup, restore, and the move to PostgreSQL and S3."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
from more_itertools import chunked

from copydetect.archive import releases, schema
from copydetect.archive.archive import DATABASE, Archive
from copydetect.archive.database import PAGE
from copydetect.archive.identity import id_of
from copydetect.archive.photos import photo_key
from copydetect.errors import CopydetectError
from copydetect.settings import Settings, Workspace
from copydetect.storage import Damaged, Missing

log = logging.getLogger(__name__)
Progress = Callable[[int], object]
_COPIERS = 8


def backup(workspace: Workspace, folder: Path, progress: Progress | None = None) -> int:
    """Copy the archive as it is at one moment, while it is in use. Returns the number of records.

    The folder becomes an embedded workspace.
    """
    if not workspace.settings.archive.url and not (workspace.root / DATABASE).exists():
        raise CopydetectError(f"{workspace.root} has no archive to back up.")
    with Archive.open(workspace) as source, _embedded(folder, id_of(source.database)) as target:
        return _copy(source, target, progress)


def restore(folder: Path, workspace: Workspace, progress: Progress | None = None) -> int:
    """Fill the workspace's empty archive from a backup or an embedded workspace. Returns the number of records."""
    if not (folder / DATABASE).is_file():
        raise CopydetectError(f"{folder} is neither a backup nor an embedded workspace: it has no {DATABASE}.")
    with _embedded(folder) as source, Archive.open(workspace, copy_of=id_of(source.database)) as target:
        if not (source.releases.live() or source.records.count() or source.tokens.all()):
            raise CopydetectError(f"The archive in {folder} is empty: its backup may have been interrupted.")
        return _copy(source, target, progress)


def _embedded(folder: Path, copy_of: str = "") -> Archive:
    return Archive.open(Workspace(folder.resolve(), Settings()), copy_of=copy_of)


def _holds_data(connection: sa.Connection) -> bool:
    """The starter, which a workspace makes live as soon as it is looked at, doesn't count."""
    counters = connection.execute(sa.select(schema.state)).one()
    others = (connection.execute(sa.select(table).limit(1)).first() for table in (schema.tokens, schema.dataset_photos))
    return counters.records > 0 or counters.turns > 1 or any(others)


def _copy(source: Archive, target: Archive, progress: Progress | None) -> int:
    if source.database.name == target.database.name:
        raise CopydetectError(f"{source.database.name} can't be copied on to itself.")
    # The rows commit together and last, so an interrupted copy leaves an empty archive and can be run again.
    with source.database.read() as snapshot, target.database.write() as transaction:
        if _holds_data(transaction.connection):
            raise CopydetectError(f"{target.database.name} holds an archive already: copy into a new one.")
        transaction.counters.update(snapshot.execute(sa.select(schema.state)).one()._asdict())
        absent = _copy_files(source, snapshot, target, progress)
        tables = [table for table in schema.metadata.sorted_tables if table not in (schema.state, schema.identity)]
        for table in reversed(tables):
            transaction.execute(table.delete())
        for table in tables:
            for rows in snapshot.execute(sa.select(table).execution_options(yield_per=PAGE)).partitions():
                transaction.insert(table, [row._asdict() for row in rows])
    for some in chunked(absent, PAGE):
        lost = source.records.held(some)
        target.forgetting.forget_files(set(some) - lost)  # forgotten while the copy was being made
        for digest in lost:
            log.warning("The photo %s is missing or damaged in the archive, and so in its copy.", photo_key(digest))
    return target.records.count()


def _copy_files(source: Archive, snapshot: sa.Connection, target: Archive, progress: Progress | None) -> list[str]:
    """Returns the digests of the photos that couldn't be had."""
    for id, sums in snapshot.execute(sa.select(schema.releases)).all():
        for key, sha256 in ((f"{releases.FOLDER}/{id}/{name}", sha256) for name, sha256 in sums.items()):
            target.store.put(key, source.store.local(key, sha256))
    for shard in snapshot.execute(sa.select(schema.shards)).all():
        with suppress(Missing, Damaged):  # it will be rebuilt
            target.store.put(shard.key, source.store.local(shard.key, shard.sha256))

    def copied(digest: str) -> bool:
        try:
            target.store.put(photo_key(digest), source.read(digest))
        except (Missing, Damaged):
            return False
        return True

    absent = []
    digests = snapshot.scalars(sa.select(schema.files.c.digest).execution_options(yield_per=PAGE))
    with ThreadPoolExecutor(_COPIERS) as pool:
        for some in digests.partitions():
            absent += [digest for digest, done in zip(some, pool.map(copied, some), strict=True) if not done]
            if progress:
                progress(len(some))
    return absent
