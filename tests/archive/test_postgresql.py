"""Locks and writers on a real PostgreSQL, directly and behind PgBouncer in transaction mode."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from copydetect.archive import Archive, database, locks, schema
from copydetect.detector import Detector
from copydetect.settings import Workspace
from copydetect.storage import Unavailable

pytestmark = pytest.mark.slow
END_HOLDERS = "SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE locktype = 'advisory'"


@pytest.fixture
def name(postgresql):
    return postgresql.create()


@pytest.fixture(params=["postgresql", "pgbouncer"])
def shared_workspace(request, name, tmp_path):
    (tmp_path / "copydetect.toml").write_text(f'archive.url = "{request.getfixturevalue(request.param).url(name)}"')
    return Workspace.open(tmp_path)


def elsewhere(work):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(work).result()


def is_free(archive):
    def attempt():
        with archive.database.lock("promotion", wait=False) as taken:
            return taken

    return elsewhere(attempt)


def test_a_lock_has_one_holder_and_is_free_when_it_ends(shared_workspace):
    with Archive.open(shared_workspace) as one, Archive.open(shared_workspace) as other, ThreadPoolExecutor() as pool:

        def wait():
            with other.lock("promotion"):
                return other.notes.get("done")

        with one.lock("promotion"):
            assert not any(is_free(other) for _ in range(5))
            waiting = pool.submit(wait)
            time.sleep(0.5)
            one.notes.set("done", True)
        assert waiting.result(30) is True
        assert is_free(other)


def test_a_lock_outlasts_the_servers_idle_timeouts(postgresql, name, shared_workspace, monkeypatch):
    monkeypatch.setattr(locks, "SILENCE", 2)
    for setting in ("idle_session_timeout", "idle_in_transaction_session_timeout"):
        postgresql.run(f"ALTER DATABASE {name} SET {setting} = '1s'")
    with Archive.open(shared_workspace) as archive, archive.lock("promotion"):
        time.sleep(3)
        assert not is_free(archive)
        archive.notes.set("still", "working")


def test_a_promotion_that_has_lost_its_lock_stops_before_the_alias(postgresql, shared_workspace, starter, rival):
    with Detector.open(shared_workspace) as detector:
        with pytest.raises(Unavailable, match="'promotion' was lost"):
            detector.make_live(
                rival,
                step=lambda step: step == "alias" and postgresql.run(END_HOLDERS),
                move_alias=lambda: pytest.fail("the alias moved"),
            )
        assert detector.release.id == starter.id
        with pytest.raises(Unavailable, match="'promotion' was lost"), detector.archive.lock("promotion"):
            postgresql.run(END_HOLDERS)
            detector.archive.notes.set("written", True)
        assert detector.archive.notes.get("written") is None
        assert detector.make_live(rival).release == rival.id


@contextmanager
def silent_writer(archive):
    """A writer that says nothing more, as if its machine had gone. Gives the future of its transaction."""
    writing, wake = threading.Event(), threading.Event()

    def write():
        with archive.database.write() as transaction:
            transaction.insert(schema.notes, [{"name": "silent", "value": 1}])
            writing.set()
            wake.wait(30)

    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(write)
        assert writing.wait(30)
        try:
            yield future
        finally:
            wake.set()


def test_a_writer_that_has_vanished_is_ended_and_the_others_go_on(shared_workspace, monkeypatch):
    with Archive.open(shared_workspace) as one, Archive.open(shared_workspace) as other:
        monkeypatch.setattr(database, "_SILENCE", 1)
        with silent_writer(one) as vanished:
            other.notes.set("next", 2)
        assert isinstance(vanished.exception(), Unavailable)
        assert (one.notes.get("silent"), one.notes.get("next")) == (None, 2)


def test_a_writer_waits_for_another_only_so_long(shared_workspace, monkeypatch):
    with Archive.open(shared_workspace) as one, Archive.open(shared_workspace) as other:
        monkeypatch.setattr(database, "_PATIENCE", 1)
        with silent_writer(one), pytest.raises(Unavailable, match="lock timeout"):
            other.notes.set("next", 2)


def test_many_writers_and_readers_share_the_connections(shared_workspace, keep):
    with Archive.open(shared_workspace) as archive, ThreadPoolExecutor(6) as pool:
        records = list(pool.map(lambda number: archive.records.get(keep(archive, f"C{number}").id), range(60)))
        assert sorted(record.id for record in records) == list(range(1, 61))


def test_the_migrations_arrive_at_the_schema_that_the_code_uses(shared_workspace):
    with Archive.open(shared_workspace) as archive, archive.database.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "copydetect_version"})
        differences = compare_metadata(context, schema.metadata)
    assert [found for found in differences if "_trigrams" not in getattr(found[1], "name", "")] == []
