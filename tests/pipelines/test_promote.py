import json
import os
import signal
import subprocess
import sys

import pytest
from PIL import Image

from copydetect.detector import Superseded
from copydetect.errors import CopydetectError
from pipelines.servers.processes import HOST, free_port
from pipelines.stages.promote import promote
from pipelines.tracking.champion import follow_alias
from pipelines.tracking.models import Models
from pipelines.tracking.runs import Tracking

pytestmark = pytest.mark.slow


@pytest.fixture
def live(run):
    """The version that is live, the one that the alias names, and whether anything is out of step."""

    def live():
        found = json.loads(run("status", "--json").out)
        assert found["index_agrees"]
        return found["version"], found["alias"], bool(found["problems"])

    return live


def test_rollback_restores_the_earlier_answers_and_finds_the_photos_added_since(
    challenger, run, live, scenes, tmp_path
):
    def copy_of(name):
        Image.open(scenes / name).crop((40, 30, 470, 350)).save(tmp_path / name)
        return json.loads(run("check", tmp_path / name, "--json").out)["photos"][0]

    run("add", scenes / "scene0.jpg", scenes / "scene1.jpg")
    before = copy_of("scene0.jpg")
    assert run("promote", challenger.number).status == 0
    assert copy_of("scene0.jpg")["release"] == challenger.release != before["release"]
    assert run("rollback").status == 0
    assert (copy_of("scene0.jpg"), live()) == (before, (1, 1, False))

    run("promote", challenger.number)
    run("add", scenes / "scene2.jpg")
    run("rollback")
    assert copy_of("scene2.jpg")["verdict"] == "copy"


def test_rollback_works_while_mlflow_is_down_and_the_alias_follows_later(trained, challenger, run, live, monkeypatch):
    promote(trained, challenger.number)
    with monkeypatch.context() as patch:
        patch.setenv("COPYDETECT_LIFECYCLE__MLFLOW_URL", f"http://{HOST}:{free_port()}")
        patch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        rolled = run("rollback")
        assert rolled.status == 0 and "the alias has yet to follow" in rolled.out
        assert f"MLflow at http://{HOST}" in run("status").out
    assert live() == (1, 2, True)
    follow_alias(trained)
    assert live() == (1, 1, False)


def test_an_alias_moved_by_hand_is_followed_unless_its_release_is_broken(trained, challenger, live):
    models = Models(Tracking(trained))
    models.set_champion(challenger.number)
    assert live() == (1, 2, True)
    card = models.folder(challenger.number) / "release.json"
    whole = card.read_text()

    card.write_text(json.dumps(json.loads(whole) | {"format": 99}))
    with pytest.raises(CopydetectError, match=r"champion is back on version 1: .* has format 99"):
        follow_alias(trained)
    assert live() == (1, 1, False)

    card.write_text(whole)
    models.set_champion(challenger.number)
    follow_alias(trained)
    assert live() == (2, 2, False)


def test_a_stale_approval_never_replaces_a_newer_champion(trained, challenger, live):
    with pytest.raises(Superseded, match="Version 1 became the champion after version 2 passed the gate"):
        promote(trained, challenger.number, replaces="an earlier champion")
    assert live() == (1, 1, False)


def test_a_promotion_killed_after_the_alias_moved_is_finished_by_the_next_run(trained, challenger, live):
    script = (
        "import os, signal; from copydetect.settings import Workspace; from pipelines.stages.promote import promote;"
        "promote(Workspace.open(), 2, step=lambda name: name == 'switch' and os.kill(os.getpid(), signal.SIGKILL))"
    )
    environment = os.environ | {"COPYDETECT_WORKSPACE": str(trained.root)}
    assert subprocess.run([sys.executable, "-c", script], env=environment).returncode == -signal.SIGKILL
    assert live() == (1, 2, True)
    follow_alias(trained)
    assert live() == (2, 2, False)
