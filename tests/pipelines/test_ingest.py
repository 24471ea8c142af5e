import shutil
from datetime import UTC, datetime, timedelta

import pytest

from copydetect.archive import Archive
from copydetect.errors import CopydetectError
from pipelines.stages.ingest import ingest, waiting


def later():
    return datetime.now(UTC) + timedelta(minutes=2)


def test_exports_are_taken_once_they_have_settled_and_again_only_if_they_change(configure, scenes, tmp_path):
    workspace = configure('[lifecycle]\ninbox = "inbox"\n')
    monday = workspace.root / "inbox" / "monday [1]"
    monday.mkdir(parents=True)
    shutil.copy(scenes / "scene0.jpg", monday)
    (tmp_path / "tuesday").mkdir()
    shutil.copy(scenes / "scene0.jpg", tmp_path / "tuesday" / "again.jpg")
    (tmp_path / "tuesday" / "manifest.csv").write_text("photo,claim\nagain.jpg,C2\ngone.jpg,C3\n")
    shutil.make_archive(monday.with_name("tuesday"), "zip", tmp_path / "tuesday")

    assert waiting(workspace) == []
    assert [ingest(workspace, name) for name in waiting(workspace, later())] == [
        "monday [1]: 1 distinct",
        "tuesday.zip: 1 copy, 1 missing",
    ]
    assert waiting(workspace, later()) == []

    shutil.copy(scenes / "scene1.jpg", monday)
    assert [ingest(workspace, name) for name in waiting(workspace, later())] == ["monday [1]: 2 distinct"]
    with Archive.open(workspace) as archive:
        assert archive.records.count() == 3
        assert next(iter(archive.records.all())).name == str(monday / "scene0.jpg")


def test_an_export_that_cannot_be_understood_fails_once(configure, scenes):
    workspace = configure('[lifecycle]\ninbox = "inbox"\n')
    with pytest.raises(CopydetectError, match="doesn't exist"):
        waiting(workspace)
    export = shutil.copytree(scenes, workspace.root / "inbox" / "odd")
    (export / "manifest.csv").write_text("colour,size\nred,small\n")
    with pytest.raises(CopydetectError, match=r"inbox/odd/manifest\.csv"):
        ingest(workspace, "odd")
    assert waiting(workspace, later()) == []
