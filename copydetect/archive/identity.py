"""A store belongs to one database: both hold the archive's id, and neither is used without the other."""

from contextlib import ExitStack

import sqlalchemy as sa

from copydetect.archive import photos, releases
from copydetect.archive.database import Database, NoDatabase
from copydetect.archive.schema import identity, state
from copydetect.errors import CopydetectError
from copydetect.storage import Missing, Store, Unlistable

MARK = "archive-id"


def id_of(database: Database) -> str:
    return database.scalar(sa.select(identity.c.id))


def open_database(url: sa.URL, store: Store, place: str, copy_of: str = "") -> Database:
    """The database of the store at `place`. It is made only for an unused store, or to take the archive `copy_of`."""
    # The store is looked at first: whoever makes an archive at this moment writes to it last.
    owner = _owner(store)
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
        if owner is None:
            _adopt(database, store, place, inherits)
        elif owner != id_of(database):
            raise _another(place)
        on_failure.pop_all()
    return database


def _adopt(database: Database, store: Store, place: str, inherits: bool) -> None:
    """A store has no mark when it is new, or older than marks are. So what the two hold has to fit."""
    has_photos = _holds(store, photos.FOLDER)
    ever, gone = database.rows(sa.select(state.c.files, state.c.files_gone))[0]
    if has_photos and not ever and not inherits and _owner(store) != id_of(database):
        raise _orphaned(NoDatabase(f"The archive's database {database.name} is empty"), place)
    if ever > gone and _holds(store, photos.FOLDER, releases.FOLDER) is False:
        raise CopydetectError(
            f"{place} holds none of the files that the archive's database {database.name} names: "
            "check storage.url, or put the files back from a backup."
        )
    store.put(MARK, f"{id_of(database)}\n".encode())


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
