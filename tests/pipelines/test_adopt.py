"""A workspace that was begun before today's starter."""

import json
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from copydetect.detector import Detector
from pipelines.stages.adopt import adopt


@pytest.fixture
def base_install(monkeypatch):
    for module in ("champion", "models", "runs"):
        monkeypatch.setitem(sys.modules, f"pipelines.tracking.{module}", None)


@pytest.fixture
def replica(workspace, rival, entry):
    """A running service's detector, in a workspace whose first release had another encoder."""
    with Detector.open(workspace, rival) as first:
        first.make_live(rival)
        list(first.add([entry("first", 0)]))
    with Detector.open(workspace) as detector:
        yield detector


def status(run):
    return json.loads(run("status", "--json").out)


def answer(detector, query):
    [result] = detector.check([query])
    return result.verdict, result.release


def test_the_old_release_answers_until_the_switch_and_again_after_a_rollback(
    base_install, workspace, replica, run, entry, starter, rival
):
    assert "`copydetect adopt`" in run("status").out and status(run)["release"] == rival.id
    meanwhile = []

    def lock_is_free():
        with replica.archive.database.lock("promotion", wait=False) as taken:
            return taken

    def on_progress(line):
        list(replica.add([entry(f"late {len(meanwhile)}", 1 + len(meanwhile))]))
        with ThreadPoolExecutor() as other:
            meanwhile.append((line, answer(replica, entry("copy", 0, crop=20)), other.submit(lock_is_free).result()))

    assert adopt(workspace, on_progress)[1:] == [f"`copydetect rollback` returns to release {rival.id}."]
    assert meanwhile == [(line, ("copy", rival.id), True) for line in ("0 of 1 photos embedded", "building the index")]
    assert answer(replica, entry("copy", 2, crop=20)) == ("copy", starter.id)
    assert (status(run)["problems"], status(run)["advice"]) == ([], [])
    assert "is live already" in run("adopt").out

    assert run("rollback").out == f"Rolled back: release {rival.id} is live again.\n"
    assert answer(replica, entry("copy", 0, crop=20)) == ("copy", rival.id)
    assert not status(run)["newer_starter"]


def test_a_folder_that_is_no_workspace_is_refused(run):
    assert "has no archive" in run("adopt").err


@pytest.mark.slow
def test_a_workspace_of_format_1_adopts_the_starter_and_goes_back(base_install, workspace, run, starter):
    with tarfile.open(Path(__file__).parents[1] / "formats" / "format-1.tar.xz") as files:
        files.extractall(workspace.root, filter="data")
    expected = json.loads((workspace.root / "expected.json").read_text())

    def found():
        [photo] = json.loads(run("check", workspace.root / "copy.jpg", "--json").out)["photos"]
        return photo["release"], photo["verdict"], photo["matches"][0]["reference"]["claim"]

    assert status(run)["newer_starter"]
    adopted = run("adopt")
    assert adopted.status == 0 and "alias has yet to follow" in adopted.out
    assert found() == (starter.id, "copy", expected["source"])
    assert (status(run)["index_agrees"], status(run)["alias_agrees"]) == (True, False)
    assert run("rollback").status == 0
    assert found() == (expected["release"], "copy", expected["source"])


@pytest.mark.slow
def test_the_alias_follows_an_adoption_that_mlflow_missed(replica, run, starter, rival, monkeypatch):
    def live():
        found = status(run)
        return found["release"], found["version"], found["alias"]

    assert run("promote").out == "Version 1 is live.\n"
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pipelines.tracking.champion", None)
        assert "alias has yet to follow" in run("adopt").out
    assert run("promote").out == "Version 2 is live.\n"
    assert live() == (starter.id, 2, 2)
    run("rollback")
    assert live() == (rival.id, 1, 1)
    assert "alias" not in run("adopt").out
    assert live() == (starter.id, 2, 2)


@pytest.mark.slow
def test_a_rollback_overtakes_the_embedding_for_an_alias_that_was_moved_by_hand(workspace, replica, starter, rival):
    from pipelines.stages.rollback import rollback
    from pipelines.tracking.champion import follow_alias
    from pipelines.tracking.models import Models
    from pipelines.tracking.runs import open_run
    from pipelines.tracking.versions import add_version

    follow_alias(workspace)
    releases = replica.archive.releases
    releases.put("refit", rival.folder)
    releases.switch(replace(releases.live(), release="refit", version="2"), replacing=rival.id)
    with open_run(workspace, "by hand") as run:
        models = Models(run.tracking)
        models.add(run, {"release": "refit"}, "")
        models.set_champion(add_version(run, starter.folder, starter.id, {}, ""))

    def roll_back_once(line):
        if line.startswith("0 of"):
            other.submit(rollback, workspace).result(timeout=120)

    with ThreadPoolExecutor() as other:
        assert follow_alias(workspace, roll_back_once).release == rival.id
    assert (releases.live().release, models.champion()) == (rival.id, 1)
