"""A store that is down, full or of the future is named in one line."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from copydetect.archive import Archive, schema
from copydetect.archive.archive import DATABASE
from copydetect.storage import LocalStore, Unavailable
from pipelines.servers.processes import HOST, free_port


def one_line(ran):
    assert (ran.status, len(ran.err.splitlines())) == (1, 1), ran.err
    return ran.err


def test_a_database_that_is_down_is_named_without_its_password(run, scenes, monkeypatch):
    monkeypatch.setenv("COPYDETECT_ARCHIVE__URL", f"postgresql://shop:hunter2@{HOST}:{free_port()}/claims")
    message = one_line(run("add", scenes))
    assert "/claims can't be used" in message and "hunter2" not in message


def test_a_bucket_that_is_down_is_named(run, scenes, monkeypatch):
    settings = {"URL": "s3://photos", "ENDPOINT": f"http://{HOST}:{free_port()}", "ACCESS_KEY": "a", "SECRET_KEY": "b"}
    for name, value in (settings | {"REGION": "us-east-1"}).items():
        monkeypatch.setenv(f"COPYDETECT_STORAGE__{name}", value)
    monkeypatch.setenv("no_proxy", HOST)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    assert "The bucket s3://photos can't be used" in one_line(run("add", scenes))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_named_and_leaves_the_old_file_whole(tmp_path):
    store = LocalStore(tmp_path)
    store.put("photo", b"old")
    with pytest.raises(Unavailable, match="No space left"), store.writing("photo") as draft:
        draft.write(b"half of the new")
        Path("/dev/full").write_bytes(b"the rest")
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("photo", b"old")]


def test_an_archive_of_a_later_version_is_refused(workspace, run, scenes):
    Archive.open(workspace).close()
    with closing(sqlite3.connect(workspace.root / DATABASE)) as database, database:
        database.execute("UPDATE copydetect_version SET version_num = '9999'")
    assert "written by a newer copydetect" in one_line(run("add", scenes))


def test_the_migrations_arrive_at_the_schema_that_the_code_uses(workspace):
    with Archive.open(workspace) as archive, archive.database.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "copydetect_version"})
        differences = compare_metadata(context, schema.metadata)
    assert [found for found in differences if "_trigrams" not in getattr(found[1], "name", "")] == []
