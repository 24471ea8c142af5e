import csv
import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from pipelines.cli import first_look
from pipelines.tracking.code import ROOT


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_dvc_pull_in_a_fresh_clone_fetches_the_sample(tmp_path):
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path], check=True)
    subprocess.run([sys.executable, "-m", "dvc", "pull", "--quiet"], cwd=tmp_path, check=True)

    def rows(name):
        return list(csv.DictReader((tmp_path / "data" / name).read_text().splitlines()))

    digests = {
        row["photo"]: hashlib.sha256((tmp_path / "data" / row["photo"]).read_bytes()).digest()
        for row in rows("manifest.csv")
    }
    assert len(digests) == 240
    resent = [row for row in rows("planted.csv") if row["edit"] == "resent"]
    assert resent and all(digests[row["photo"]] == digests[row["source"]] for row in resent)


def test_the_first_look_finds_a_copy_among_more_photos_than_it_checks_and_stores_nothing(
    workspace, scenes, tmp_path, monkeypatch
):
    monkeypatch.setattr(first_look, "_CHECKED", 1)
    folder = shutil.copytree(scenes, tmp_path / "photos")
    Image.open(folder / "scene2.jpg").crop((30, 20, 480, 360)).save(folder / "scene4 again.jpg")
    [link] = first_look.first_look(workspace, folder)
    assert [Path(side.name).name for side in (link.query, link.reference)] == ["scene4 again.jpg", "scene2.jpg"]
    assert not workspace.var.exists()
