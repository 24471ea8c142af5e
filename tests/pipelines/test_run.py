import csv
import hashlib
import subprocess
import sys

import pytest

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
