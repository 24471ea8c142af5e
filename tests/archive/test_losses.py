"""A stored file that is lost is named, never passed over in silence, and can be mended."""

import csv
import json
import shutil
import tarfile
from pathlib import Path

import pytest

from copydetect.archive import Archive, MatchFilter, backup
from copydetect.archive.photos import photo_key
from copydetect.detector import Detector
from copydetect.settings import Workspace


def lose(workspace, key, how="deleted"):
    with Archive.open(workspace) as archive:
        archive.store.delete(key) if how == "deleted" else archive.store.put(key, archive.store.get(key)[:9])


@pytest.mark.parametrize("how", ["deleted", "cut short"])
def test_verify_names_a_lost_photo_until_it_is_put_back(bare, keep, run, how):
    keep(bare, "C1")
    key = photo_key(keep(bare, "C2").digest)
    assert run("verify").status == 0
    lose(bare, key, how)
    ran = run("verify")
    assert (ran.status, ran.out.splitlines()[:-1]) == (1, [f"Missing or damaged: {key}, which is C2.jpg of claim C2"])
    with Archive.open(bare) as archive:
        archive.store.put(key, b"the photo of C2")
    assert run("verify").out == "The archive is whole: 2 photo files, and its releases.\n"


def test_verify_in_the_wrong_folder_does_not_call_a_new_archive_whole(run):
    ran = run("verify")
    assert (ran.status, "has no archive" in ran.err) == (1, True)


def test_verify_names_a_damaged_release_although_this_machine_has_a_copy(bare, run, tmp_path):
    (folder := tmp_path / "release").mkdir()
    (folder / "release.json").write_text("the weights, and more")
    with Archive.open(bare) as archive:
        archive.releases.put("r1", folder)
        archive.releases.folder("r1")
        lose(bare, "releases/r1/release.json", "cut short")
        ran = run("verify")
        assert (ran.status, ran.out.splitlines()[0]) == (1, "Missing or damaged: releases/r1/release.json")
        archive.releases.put("r1", folder)
    assert run("verify").status == 0


def test_a_backup_that_is_not_whole_fails_but_has_all_the_rest(stores, bare, keep, run, tmp_path):
    kept, key = keep(bare, "C1"), photo_key(keep(bare, "C2").digest)
    lose(bare, key)
    target = stores.workspace(starter=False)
    for command in (["backup", tmp_path / "backup"], ["restore", tmp_path / "backup", "--workspace", target.root]):
        ran = run(*command)
        assert (ran.status, "isn't whole" in ran.err, key in ran.err) == (1, True, True)
    with Archive.open(target) as archive:
        assert (archive.records.count(), archive.read(kept.digest)) == (2, b"the photo of C1")


def test_a_backup_follows_what_is_added_and_forgotten_while_it_copies(bare, keep, tmp_path):
    keep(bare, "gone")
    kept = [keep(bare, "C1")]

    def meanwhile(_):
        if len(kept) == 1:
            with Archive.open(bare) as archive:
                archive.forget(claim="gone")
                kept.append(keep(archive, "C2"))

    assert backup(bare, tmp_path / "backup", meanwhile) == 2
    with Archive.open(Workspace.open(tmp_path / "backup")) as copy:
        assert list(copy.records.all()) == kept
        assert {key for key, _ in copy.store.keys("photos")} == {photo_key(record.digest) for record in kept}


def test_restore_writes_nothing_to_its_source_even_of_an_earlier_format(bare, run, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "formats" / "format-1.tar.xz") as files:
        wanted = [member for member in files if "registry" not in member.name]
        files.extractall(old := tmp_path / "old #1?", wanted, filter="data")

    def written():  # root may write anywhere, so permissions would prove nothing
        return {path: path.stat().st_mtime_ns for path in old.rglob("*")}

    before, photos = written(), json.loads((old / "expected.json").read_text())["photos"]
    assert run("restore", old).out == f"Restored {photos} photos from {old}.\n"
    assert written() == before
    assert run("verify").status == 0


def test_restore_reads_the_log_of_a_workspace_that_was_not_closed(workspace, keep, run, tmp_path):
    with Archive.open(workspace) as archive:
        keep(archive, "C1")
        assert "Restored 1 photo " in run("restore", workspace.root, "--workspace", tmp_path / "new").out


def test_a_copy_of_a_lost_photo_says_so_and_is_found_once_the_photo_is_sent_again(live, run, entry, tmp_path):
    original, copy = tmp_path / "original.jpg", tmp_path / "copy.jpg"
    original.write_bytes(entry("", 0).source)
    copy.write_bytes(entry("", 0, crop=20).source)
    run("add", original)
    with Archive.open(live) as archive:
        [record] = archive.records.all()
    lose(live, photo_key(record.digest), "cut short")
    status = json.loads(run("status", "--json").out)
    assert (status["index_agrees"], record.digest in status["problems"][0]) == (False, True)

    ran = run("check", copy, "--add", "--json", "--csv", tmp_path / "found.csv", "--report", tmp_path / "found.html")
    [answer] = json.loads(ran.out)["photos"]
    [row] = csv.DictReader((tmp_path / "found.csv").read_text().splitlines())
    assert (ran.status, answer["uncompared"], "not compared" in ran.err) == (1, 1, True)
    assert (row["reference_id"], row["verdict"], "not compared" in row["reasons"]) == (
        str(original),
        "unreadable",
        True,
    )
    assert "Not fully compared" in (tmp_path / "found.html").read_text("utf-8")

    assert "1 already there" in run("add", original).out
    with Detector.open(live) as detector:
        [pair] = detector.archive.matches.all(MatchFilter(queue=True))
        assert (pair.query.name, pair.reference.name, detector.status().problems) == (str(copy), str(original), ())
    assert run("check", copy, "--add").status == 0


def test_the_service_says_what_it_could_not_compare_and_heals(live, entry, client_of):
    with Detector.open(live) as detector, client_of(live, detector) as client:
        [added] = detector.add([entry("C1", 0)])
        lose(live, photo_key(added.record.digest))

        def submit(claim, crop):
            answer = client.post("/v1/claims", data={"claim": claim}, files={"photos": entry("", 0, crop).source})
            return answer.json()

        first = submit("C2", 20)
        assert (first["verdict"], first["uncompared"], first["photos"][0]["uncompared"]) == ("distinct", 1, 1)
        assert client.get("/v1/claims/C2").json() == first
        assert "is missing" in client.get(f"/v1/photos/{added.record.id}").json()["detail"]
        submit("C3", 0)
        again = submit("C2", 20)
        assert (again["verdict"], again["uncompared"]) == ("copy", 0)


def test_a_photo_that_was_lost_when_a_release_went_live_is_indexed_once_it_is_back(live, entry, rival):
    with Detector.open(live) as detector:
        [added] = detector.add([entry("C1", 0)])
        lose(live, photo_key(added.record.digest))
        detector.make_live(rival)
        assert detector.status().indexed == 0
        list(detector.add([entry("C1", 0)]))
        assert next(detector.check([entry("C2", 0, crop=20)])).verdict == "copy"


def test_restore_takes_the_log_of_a_copied_workspace_and_writes_nothing_there(workspace, keep, run, tmp_path):
    copy = tmp_path / "copy"
    with Archive.open(workspace) as archive:
        keep(archive, "C1")
        shutil.copytree(workspace.root, copy, ignore=shutil.ignore_patterns("*-shm"))
    before = sorted(copy.rglob("*"))
    assert "Restored 1 photo" in run("restore", copy, "--workspace", tmp_path / "new").out
    assert sorted(copy.rglob("*")) == before
