"""Connections, transactions and locks, alike on SQLite and PostgreSQL."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, ProgrammingError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from copydetect.archive import locks, schema
from copydetect.errors import CopydetectError
from copydetect.storage import Damaged, Unavailable

PAGE = 500  # rows read at a time, and values in one IN
_PATIENCE = 60  # seconds that a writer waits for another
_SILENCE = 45  # seconds after which PostgreSQL ends a writer that has vanished; less, so that those who wait get in
# For each transaction, since a pooler refuses these at the start of a session, or passes them to others.
_LIMITED = sa.and_(
    sa.func.set_config("lock_timeout", sa.bindparam("patience", type_=sa.Text), sa.true()) != "",
    sa.func.set_config("idle_in_transaction_session_timeout", sa.bindparam("silence", type_=sa.Text), sa.true()) != "",
)
_STATE, _COUNTED = sa.select(schema.state), schema.state.update()
_LOCKED_STATE = _STATE.where(_LIMITED).with_for_update()  # the condition is worked out before the row is waited for
_FLUSH_PATIENCE = 2
_UNUSABLE = ("42501", "42P01")  # PostgreSQL's codes for too few privileges, and for a table that is gone
_MIGRATIONS = Path(__file__).with_name("migrations")
_migrating = threading.Lock()  # Alembic keeps its context in a global
_held = threading.local()  # by database, the locks that a thread holds, through whichever `Database` it took them


class NoDatabase(Unavailable):
    """The database is missing or empty, where an archive should be."""


class Transaction:
    """The archive's one writer of the moment."""

    def __init__(self, connection: sa.Connection, counters: dict[str, int]) -> None:
        self.connection, self.execute, self.scalar = connection, connection.execute, connection.scalar
        self.counters, self.now = counters, datetime.now(UTC)

    def next(self, counter: str) -> int:
        self.counters[counter] += 1
        return self.counters[counter]

    def insert(self, table: sa.Table, rows: list[dict[str, Any]]) -> None:
        if rows:  # with none, SQLAlchemy would insert one row of defaults
            self.execute(_insert(table), rows)

    def update(self, table: sa.Table, rows: list[dict[str, Any]]) -> None:
        """Each row has its `id`, and all have the same columns."""
        if rows:
            values = [{"own_id" if name == "id" else name: value for name, value in row.items()} for row in rows]
            self.execute(_update(table), values)


@cache
def _insert(table: sa.Table) -> sa.Insert:
    return table.insert()


@cache
def _update(table: sa.Table) -> sa.Update:
    return table.update().where(table.c.id == sa.bindparam("own_id"))


class Database:
    def __init__(self, url: sa.URL, *, durable: bool = True, create: bool = True) -> None:
        """Brings the tables up to date. If there are none, it makes them, or without `create` raises NoDatabase."""
        self._file = Path(str(url.database)) if url.get_backend_name() == "sqlite" else None
        self.name = str(self._file or url.set(query={}).render_as_string(hide_password=True))
        self.embedded = bool(self._file)
        self._writing = threading.Lock()  # queues this process's writers, which SQLite would have sleep and retry
        self._inode: int | None = None
        with self._faults():
            if not create:
                self._require_file()
            self._engine = _sqlite(self._file, durable) if self._file else _postgresql(url)
        # A reader sees one moment throughout, as it always does on SQLite.
        snapshot: dict[str, Any] = {} if self._file else {"isolation_level": "REPEATABLE READ"}
        self._reader = self._engine.execution_options(**snapshot)
        self._writer = self._engine.execution_options(begin="BEGIN IMMEDIATE")
        self._alone = self._writer if self._file else self._engine.execution_options(isolation_level="AUTOCOMMIT")
        try:
            self._migrate(create)
            self._inode = self._require_file()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with self._faults(), self._reader.connect() as connection:
            yield connection

    def rows(self, query: sa.Executable, parameters: dict[str, Any] | None = None) -> list[sa.Row]:
        with self.read() as connection:
            return list(connection.execute(query, parameters))

    def scalar(self, query: sa.Executable) -> Any:
        with self.read() as connection:
            return connection.scalar(query)

    def pages(self, query: sa.Select, id: sa.Column[Any], after: int = 0) -> Iterator[list[sa.Row]]:
        """All the rows by rising `id`, with no transaction left open between pages."""
        while page := self.rows(query.where(id > after).order_by(id).limit(PAGE)):
            yield page
            if len(page) < PAGE:
                return
            after = page[-1]._mapping[id]

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Writers take turns by locking the row of counters, which is what puts ids in commit order."""
        with self._writing, self._faults(), self._writer.begin() as connection:
            before = connection.execute(_STATE if self._file else _LOCKED_STATE, _limits()).one()._asdict()
            self.require_locks()
            yield (transaction := Transaction(connection, dict(before)))
            if transaction.counters != before:
                connection.execute(_COUNTED, transaction.counters)

    def write_alone(self, statement: sa.Executable) -> None:
        """One statement that takes no id and depends on no other row. On PostgreSQL it waits for no writer's turn."""
        with self._writing if self._file else nullcontext(), self._faults(), self._alone.begin() as connection:
            connection.execute(statement)

    @contextmanager
    def lock(self, name: str, *, wait: bool = True) -> Iterator[bool]:
        """Excludes other threads, processes and machines, and ends with its holder. Yields whether it was taken."""
        if name in (held := self._held):
            yield True
            return
        lock = partial(locks.file_lock, self._file) if self._file else partial(locks.advisory_lock, self._engine)
        with lock(name, wait, self._faults) as check:
            if check:
                held[name] = check
            try:
                yield bool(check)
            finally:
                held.pop(name, None)

    def require_locks(self) -> None:
        """Raises Unavailable if this thread has lost a lock that it took. Every write does this."""
        for check in self._held.values():
            check()

    @property
    def _held(self) -> dict[str, locks.Check]:
        return vars(_held).setdefault(self.name, {})

    def verify(self) -> None:
        """Raises Damaged if SQLite finds a fault in its file. A PostgreSQL server looks after its own."""
        if self._file and (found := self.scalar(sa.text("PRAGMA quick_check(1)"))) != "ok":
            raise Damaged(f"The archive's database {self.name} is damaged: restore a backup. {' '.join(found.split())}")

    def flush_log(self) -> bool:
        """Empty SQLite's write-ahead log, where deleted rows would linger. False if a long read stands in the way."""
        if not self._file:
            return True
        deadline = time.monotonic() + _FLUSH_PATIENCE
        with self._faults(), self._engine.execution_options(begin="").connect() as connection:
            connection.detach()
            # SQLite's own way to wait for readers keeps all writers out meanwhile.
            connection.exec_driver_sql("PRAGMA busy_timeout=0").all()
            while busy := connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                if time.monotonic() > deadline:
                    break
                time.sleep(0.02)
        return not busy

    def _outside_transaction(self, statement: str) -> None:
        with self._faults(), self._engine.execution_options(begin="").connect() as connection:
            connection.exec_driver_sql(statement)

    def _revision(self) -> str | None:
        with self.read() as connection:
            if sa.inspect(connection).has_table("copydetect_version"):
                return connection.scalar(sa.text("SELECT version_num FROM copydetect_version"))
        return None

    def _require_file(self) -> int | None:
        """Returns its inode. SQLite itself would go on writing to a deleted file, or make a new one."""
        if not self._file:
            return None
        if not self._file.exists() or not (found := self._file.stat()).st_size:
            raise NoDatabase(f"The archive's database {self.name} is {'empty' if self._file.exists() else 'missing'}")
        if self._inode not in (None, found.st_ino):
            raise Unavailable(f"The archive's database {self.name} has been replaced: start copydetect again.")
        return found.st_ino

    def _migrate(self, create: bool) -> None:
        if (revision := self._revision()) == schema.REVISION:
            return
        if not revision and not create:
            raise NoDatabase(f"The archive's database {self.name} is empty")
        if revision and revision > schema.REVISION:
            raise CopydetectError(f"The archive {self.name} was written by a newer copydetect: upgrade this one.")
        from alembic import command, config  # slow to import, and seldom needed

        with _migrating, self.lock("schema"):
            if self._file:
                self._outside_transaction("PRAGMA journal_mode=WAL")
            with self._faults(), self._writer.begin() as connection:
                if not self._file:
                    connection.execute(sa.select(_LIMITED), _limits())
                options = config.Config(attributes={"connection": connection})
                options.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
                command.upgrade(options, "head")

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            if self._inode is not None:
                self._require_file()
            yield
        except (DBAPIError, PoolTimeout, OSError) as error:
            refused = getattr(getattr(error, "orig", None), "sqlstate", "") in _UNUSABLE
            if isinstance(error, IntegrityError | ProgrammingError) and not refused:
                raise
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise Unavailable(f"The archive's database {self.name} can't be used: {cause}") from error


def _limits() -> dict[str, str]:
    return {"patience": f"{_PATIENCE}s", "silence": f"{_SILENCE}s"}


def database_url(setting: str | None, root: Path, default: Path) -> sa.URL:
    """A SQLite file's path counts from `root`."""
    try:
        url = sa.make_url(setting) if setting else sa.URL.create("sqlite", database=str(default))
    except (ArgumentError, ValueError):
        url = sa.URL.create("unknown")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        return sa.URL.create("sqlite", database=str(root / url.database))
    raise CopydetectError("archive.url must be postgresql://user:password@host/database or sqlite:///file")


def _postgresql(url: sa.URL) -> sa.Engine:
    url = url.set(query={"connect_timeout": "10", **url.query})
    # Behind a pooler, a prepared statement would be looked for in another session.
    return sa.create_engine(
        url, connect_args={"prepare_threshold": None}, pool_pre_ping=True, max_overflow=32, hide_parameters=True
    )


def _sqlite(file: Path, durable: bool) -> sa.Engine:
    file.parent.mkdir(parents=True, exist_ok=True)
    # The driver's own transactions begin too late to cover reads and DDL, so we begin them ourselves.
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(file)),
        connect_args={"timeout": _PATIENCE, "isolation_level": None},
        max_overflow=-1,
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(driver: Any, _: Any) -> None:
        for pragma in ("foreign_keys=ON", "secure_delete=ON", f"synchronous={'FULL' if durable else 'OFF'}"):
            driver.execute(f"PRAGMA {pragma}")

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        if statement := connection.get_execution_options().get("begin", "BEGIN"):
            connection.exec_driver_sql(statement)

    return engine
