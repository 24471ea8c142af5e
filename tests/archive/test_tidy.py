"""Tidying and retention destroy nothing that they weren't meant to."""

from datetime import UTC, datetime, timedelta

import pytest

from copydetect.archive import Archive, uploads
from copydetect.archive.identity import MARK
from copydetect.archive.photos import digest_of, photo_key, put_photo
from copydetect.detector import Detector
from copydetect.errors import CopydetectError
from copydetect.photos import Claim
from copydetect.storage import Unavailable

LONG_AGO = datetime(2004, 3, 26, tzinfo=UTC)


def tidy_all(workspace):
    """As `tidy` does once every file is a day old."""
    with Detector.open(workspace) as detector:
        detector.tidy(grace=timedelta(minutes=-1))


def down(*_):
    raise Unavailable("The store is down.")


def store_of(workspace):
    with Archive.open(workspace) as archive:
        return archive.store


def claims(workspace):
    with Archive.open(workspace) as archive:
        return [record.claim.claim for record in archive.records.all() if archive.read(record.digest)]


@pytest.mark.parametrize("marked", [True, False], ids=["marked", "format 1"])
@pytest.mark.parametrize("mishap", ["empty_database", "delete_database"])
def test_a_lost_database_is_an_error_every_time_and_the_photos_stay(stores, bare, keep, run, mishap, marked):
    record, store = keep(bare, "C1"), store_of(bare)
    if not marked:
        store.delete(MARK)
    getattr(stores, mishap)(bare)
    for command in ("tidy", "status", "tidy"):
        ran = run(command)
        assert (ran.status, "The archive's database" in ran.err) == (1, True)
    assert store.get(photo_key(record.digest)) == b"the photo of C1"


@pytest.mark.parametrize("mishap", ["empty_database", "delete_database"])
def test_an_archive_that_is_open_takes_nothing_more_once_its_database_is_lost(stores, bare, keep, mishap):
    with Archive.open(bare) as archive:
        keep(archive, "C1")
        getattr(stores, mishap)(bare)
        for use in (archive.ping, lambda: keep(archive, "C2")):
            with pytest.raises(Unavailable, match="The archive's database"):
                use()


@pytest.mark.parametrize("marked", [True, False], ids=["marked", "format 1"])
def test_a_second_workspace_on_the_same_store_is_refused(stores, bare, keep, run, marked):
    keep(bare, "C1")
    if not marked:
        store_of(bare).delete(MARK)
    new, moved = stores.workspace(storage=bare.settings.storage.url), stores.workspace()
    Archive.open(moved).close()
    moved = stores.workspace(
        moved.root, storage=bare.settings.storage.url, **moved.settings.archive.model_dump(exclude_none=True)
    )
    for other in (new, moved):
        ran = run("tidy", "--workspace", other.root)
        assert (ran.status, bare.settings.storage.url in ran.err, "storage.url" in ran.err) == (1, True, True)
    assert claims(bare) == ["C1"]


def test_a_database_with_photos_of_its_own_does_not_take_over_a_store_of_format_1(stores, bare, keep, run):
    keep(bare, "C1")
    store_of(bare).delete(MARK)
    keep(other := stores.workspace(), "X1")
    stores.workspace(
        other.root, storage=bare.settings.storage.url, **other.settings.archive.model_dump(exclude_none=True)
    )
    assert "holds none of the files" in run("tidy", "--workspace", other.root).err
    assert claims(bare) == ["C1"]


def test_while_the_store_is_down_the_database_serves_and_the_two_are_checked_later(
    stores, bare, keep, run, monkeypatch
):
    key = photo_key(keep(bare, "C1").digest)
    run("token", "create", "shop", "--role", "submit")
    Archive.open(other := stores.workspace()).close()
    settings = other.settings.archive.model_dump(exclude_none=True)
    other = stores.workspace(other.root, storage=bare.settings.storage.url, **settings)
    with monkeypatch.context() as patch:
        patch.setattr(type(store_of(bare)), "get", down)
        assert run("token", "revoke", "shop").status == 0
        assert "The store is down" in run("status", "--workspace", stores.workspace().root).err
        own, foreign = Archive.open(bare), Archive.open(other)
    with own, foreign:
        with pytest.raises(CopydetectError, match="another archive's database"):
            foreign.store.delete(key)
        assert own.store.get(key) == b"the photo of C1"


def test_a_database_is_refused_a_store_that_has_none_of_its_files(stores, bare, keep, run):
    keep(bare, "C1")
    wrong = bare.settings.storage.url + "-misspelt"
    stores.workspace(bare.root, storage=wrong, **bare.settings.archive.model_dump(exclude_none=True))
    assert f"{wrong} holds none of the files" in run("status").err


def test_a_copy_of_the_database_leaves_alone_the_photos_that_came_after_it(stores, bare, keep):
    keep(bare, "C1")
    clone = stores.clone(bare)
    keep(bare, "C2")
    tidy_all(clone)
    assert claims(bare) == ["C1", "C2"]


def test_a_photo_whose_process_died_before_it_committed_is_deleted_after_a_day(bare, keep, run):
    kept, stray = keep(bare, "C1").digest, digest_of(b"stray")
    with Archive.open(bare) as archive:
        uploads.begin(archive.database, [stray, kept])
        put_photo(archive.store, stray, b"stray")
    assert run("tidy").status == 0
    assert len(list(archive.store.keys("photos"))) == 2
    tidy_all(bare)
    assert [key for key, _ in archive.store.keys("photos")] == [photo_key(kept)]


def test_a_backup_is_restored_over_the_store_whose_database_was_lost(stores, bare, keep, run, tmp_path):
    keep(bare, "C1")
    keep(other := stores.workspace(), "X1")
    run("backup", tmp_path / "own")
    run("backup", tmp_path / "foreign", "--workspace", other.root)
    stores.empty_database(bare)
    assert "belongs to another archive's database" in run("restore", tmp_path / "foreign").err
    assert run("restore", tmp_path / "own").status == 0
    assert claims(bare) == ["C1"]


def test_retention_asks_before_it_takes_most_of_the_archive(stores, keep, run, tmp_path):
    workspace = stores.workspace(tmp_path / "workspace", starter=False, retention_days=30)
    keep(workspace, "new")
    keep(workspace, "shop", source="catalogue", submitted_at=LONG_AGO)
    keep(workspace, "old", submitted_at=LONG_AGO)
    assert run("tidy").status == 0
    for claim in ("old-1", "old-2"):
        keep(workspace, claim, submitted_at=LONG_AGO)

    ran = run("tidy")
    assert (ran.status, "2 of 3 photos" in ran.err, "tidy --yes" in ran.err) == (1, True, True)
    assert "2 of 3 photos" in run("status").out
    assert claims(workspace) == ["new", "shop", "old-1", "old-2"]
    assert run("tidy", "--yes").status == 0
    assert claims(workspace) == ["new", "shop"]


def test_retention_asks_too_where_there_are_only_datasets(stores, run, tmp_path):
    with Archive.open(stores.workspace(tmp_path / "workspace", starter=False, retention_days=30)) as archive:
        archive.datasets.record("v1", [("digest", Claim("C1", submitted_at=LONG_AGO))])
        assert run("tidy").status == 1
        assert not archive.datasets.is_forgotten("digest")


def test_what_was_forgotten_goes_even_while_retention_is_stopped(stores, keep, run, tmp_path, monkeypatch):
    with Archive.open(stores.workspace(tmp_path / "workspace", starter=False, retention_days=30)) as archive:
        old = keep(archive, "old", submitted_at=LONG_AGO)
        keep(archive, "C1")
        with monkeypatch.context() as patch, pytest.raises(Unavailable):
            patch.setattr(archive.store, "delete", down)
            archive.forget(claim="C1")
        assert "tidy --yes" in run("tidy").err
        assert [key for key, _ in archive.store.keys("photos")] == [photo_key(old.digest)]
