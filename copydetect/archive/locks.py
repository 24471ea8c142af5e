"""Named locks that end with their holder: a file's beside SQLite, and an advisory one on PostgreSQL.

Each yields a function that raises Unavailable if the lock has been lost, or None if it wasn't taken.
"""

import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout
from sqlalchemy.exc import SQLAlchemyError

from copydetect.storage import Unavailable

Check = Callable[[], None]
Faults = Callable[[], AbstractContextManager[None]]
SILENCE = 120  # seconds after which the server takes the lock from a holder that it no longer hears from
_POLL = 0.25
# PostgreSQL 17 added the second, which would end a long promotion.
_TIMEOUTS = sa.text(
    "SELECT set_config(name, CASE name WHEN 'transaction_timeout' THEN '0' ELSE :silence END, true) FROM pg_settings "
    "WHERE name IN ('idle_in_transaction_session_timeout', 'transaction_timeout')"
)


@contextmanager
def file_lock(database: Path, name: str, wait: bool, faults: Faults) -> Iterator[Check | None]:
    lock = FileLock(f"{database}.{name}.lock", blocking=wait)
    with faults(), suppress(Timeout):
        lock.acquire()
    try:
        yield (lambda: None) if lock.is_locked else None
    finally:
        lock.release()


@contextmanager
def advisory_lock(engine: sa.Engine, name: str, wait: bool, faults: Faults) -> Iterator[Check | None]:
    """Held by an open transaction, not by a session: a pooler hands a session to others, and an idle one is ended."""
    take = sa.select(
        sa.func.pg_try_advisory_xact_lock(sa.cast(zlib.crc32(f"copydetect {name}".encode()), sa.BigInteger))
    )
    with faults():
        connection = engine.connect()
    try:
        with faults():
            # Asked for again and again, so that those who wait keep none of a pooler's connections from the holder.
            while not (taken := connection.scalar(take)) and wait:
                connection.rollback()
                time.sleep(_POLL)
            connection.execute(_TIMEOUTS, {"silence": f"{SILENCE}s"}).all()
        if not taken:
            yield None
            return
        with _heartbeat(connection, name) as check:
            yield check
            check()
    finally:
        with suppress(SQLAlchemyError):  # then the server has let go already
            connection.close()


@contextmanager
def _heartbeat(connection: sa.Connection, name: str) -> Iterator[Check]:
    turn, stop = threading.Lock(), threading.Event()

    def check() -> None:
        try:
            with turn:  # SQLAlchemy never reconnects within a transaction, so an answer means that it is still ours
                connection.exec_driver_sql("SELECT 1").all()
        except SQLAlchemyError as error:
            raise Unavailable(
                f"The lock '{name}' was lost with its connection to the archive's database, so the work has stopped: "
                "run it again."
            ) from error

    def beat() -> None:
        with suppress(Unavailable):  # the holder hears of it at its next write
            while not stop.wait(SILENCE / 12):
                check()

    thread = threading.Thread(target=beat, name=f"lock {name}", daemon=True)
    thread.start()
    try:
        yield check
    finally:
        stop.set()
        thread.join()
