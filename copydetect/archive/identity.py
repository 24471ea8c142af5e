"""A store belongs to one database: both hold the archive's id, and neither is used without the other."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import datetime
from functools import cache
from itertools import islice
from pathlib import Path

import sqlalchemy as sa

from copydetect.archive import photos, releases
from copydetect.archive.database import PAGE, Database, NoDatabase
from copydetect.archive.schema import files, identity, state
from copydetect.errors import CopydetectError
from copydetect.storage import Missing, Store, Unavailable, Unlistable

MARK = "archive-id"


def id_of(database: Database) -> str:
    return database.scalar(sa.select(identity.c.id))


def open_pair(url: sa.URL, store: Store, place: str, copy_of: str = "") -> tuple[Database, Store]:
    """The store at `place` with its database, which is made only for an unused store or to take the archive `copy_of`.

    While the store is down, what needs only the database goes on, such as revoking a token.
    """
    # The store is looked at first: whoever makes an archive at this moment writes to it last.
    try:
        owner = _owner(store)
    except Unavailable as outage:
        if copy_of:
            raise
        try:
            database = Database(url, create=False)
        except NoDatabase:
            raise outage from None
        return database, _Unchecked(store, lambda: _tie(database, store, place, _owner(store), inherits=False))
    inherits = bool(copy_of) and owner in (None, copy_of)
    used = owner is not None or _holds(store, photos.FOLDER, releases.FOLDER)
    try:
        database = Database(url, create=inherits or not used)
    except NoDatabase as error:
        raise _another(place) if copy_of else _orphaned(error, place) from None
    with ExitStack() as on_failure:
        on_failure.callback(database.close)
        if inherits:
            with database.write() as transaction:
                if not transaction.counters["records"]:
                    transaction.execute(identity.update().values(id=copy_of))
        _tie(database, store, place, owner, inherits)
        on_failure.pop_all()
    return database, store


class _Unchecked:
    """A store that was down when it was opened. It is used only once `check` has found it to be ours."""

    def __init__(self, store: Store, check: Callable[[], None]) -> None:
        self._store, self._check = store, cache(check)

    def put(self, key: str, content: bytes | Path) -> None:
        self._check()
        self._store.put(key, content)

    def get(self, key: str) -> bytes:
        self._check()
        return self._store.get(key)

    def local(self, key: str, sha256: str) -> Path:
        """The hash vouches for the file, and this machine may have a copy."""
        return self._store.local(key, sha256)

    def delete(self, key: str) -> None:
        self._check()
        self._store.delete(key)

    def keys(self, folder: str) -> Iterator[tuple[str, datetime]]:
        self._check()
        return self._store.keys(folder)

    def drop_copies(self, folder: str, keep: set[str]) -> None:
        self._store.drop_copies(folder, keep)


def _tie(database: Database, store: Store, place: str, owner: str | None, inherits: bool) -> None:
    if owner is None:
        _adopt(database, store, place, inherits)
    elif owner != id_of(database):
        raise _another(place)


def _adopt(database: Database, store: Store, place: str, inherits: bool) -> None:
    """A store has no mark when it is new, or older than marks are. So what the two hold has to fit."""
    has_photos = _holds(store, photos.FOLDER)
    ever, gone = database.rows(sa.select(state.c.files, state.c.files_gone))[0]
    if has_photos and not ever and not inherits and _owner(store) != id_of(database):
        raise _orphaned(NoDatabase(f"The archive's database {database.name} is empty"), place)
    if ever > gone and (
        not _shares_photos(database, store) if has_photos else _holds(store, photos.FOLDER, releases.FOLDER) is False
    ):
        raise CopydetectError(
            f"{place} holds none of the files that the archive's database {database.name} names: "
            "check storage.url, or put the files back from a backup."
        )
    store.put(MARK, f"{id_of(database)}\n".encode())


def _shares_photos(database: Database, store: Store) -> bool:
    some = [key.rpartition("/")[2] for key, _ in islice(store.keys(photos.FOLDER), PAGE)]
    return bool(database.scalar(sa.select(sa.exists().where(files.c.digest.in_(some)))))


def _owner(store: Store) -> str | None:
    try:
        return store.get(MARK).decode(errors="replace").strip()
    except Missing:
        return None


def _holds(store: Store, *folders: str) -> bool | None:
    """None if it may not be listed."""
    try:
        return any(any(store.keys(folder)) for folder in folders)
    except Unlistable:
        return None


def _orphaned(cause: NoDatabase, place: str) -> NoDatabase:
    return NoDatabase(
        f"{cause}, but {place} holds an archive's files. Put their database back, `copydetect restore` a backup, "
        "or give this workspace a storage.url of its own."
    )


def _another(place: str) -> CopydetectError:
    return CopydetectError(
        f"{place} belongs to another archive's database: check archive.url and storage.url. "
        f"If that database is gone for good, delete the file {MARK} there and `copydetect restore` a backup."
    )
