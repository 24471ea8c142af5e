import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from copydetect.archive import Archive
from copydetect.settings import Workspace
from pipelines.tracking.champion import follow_alias
from pipelines.tracking.runs import tracking_uri

COMPARE = """
import sys, mlflow, pandas
mlflow.set_tracking_uri(sys.argv[1])
model, photo = mlflow.pyfunc.load_model("models:/copydetect@champion"), open("copy.jpg", "rb").read()
[answer] = model.predict(pandas.DataFrame([{"photo": photo, "other": photo}]))
print(answer["release"], answer["verdict"], "mlruns" in sys.modules["copydetect"].__file__)
"""


@pytest.mark.slow
def test_a_release_of_format_1_that_is_registered_today_answers_with_the_code_that_it_carries(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "formats" / "format-1.tar.xz") as files:
        files.extractall(tmp_path, filter="data")
    workspace = Workspace.open(tmp_path)
    with Archive.open(workspace) as archive:
        release = archive.releases.live().release
    follow_alias(workspace)
    command = [sys.executable, "-c", COMPARE, tracking_uri(workspace)]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ran.stdout.split() == [release, "copy", "True"], ran.stderr
