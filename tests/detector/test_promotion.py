"""Promotion while claims keep arriving."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

import pytest

from copydetect.decision.mde import Calibration
from copydetect.detector import CheckFailed, Detector
from copydetect.release import Release
from copydetect.training.fitting import FitReport, write_release

STEPS = ("store", "embed", "index", "check", "alias", "switch", "done")
KILLED = """
import os, signal, sys
from copydetect.decision.mde import Calibration
from copydetect.detector import Detector
from copydetect.release import Release
from copydetect.settings import Workspace

root, folder, last = sys.argv[1:]
kill = lambda step: step == last and os.kill(os.getpid(), signal.SIGKILL)
Detector.open(Workspace.open(root)).make_live(Release.load(folder), step=kill)
"""


@pytest.fixture
def detector(workspace, entry):
    with Detector.open(workspace) as detector:
        list(detector.add([entry("first", 0), entry("second", 1)]))
        yield detector


@contextmanager
def traffic(workspace, entry):
    """A replica that takes claims of two copies each throughout the block. Gives the release of each answer."""
    releases, done = [], threading.Event()

    def send(replica):
        for number in count():
            claim = [entry(f"C{number}", scene, crop=8 + number % 12) for scene in (0, 1)]
            results = list(replica.check(claim, add=True))
            # A query that met another release's index would find nothing.
            assert [result.verdict for result in results] == ["copy", "copy"]
            [release] = {result.release for result in results}
            releases.append(release)
            if done.wait(0.3):
                return

    with Detector.open(workspace) as replica, ThreadPoolExecutor() as pool:
        sending = pool.submit(send, replica)
        try:
            yield releases
        finally:
            done.set()
        sending.result()
        assert replica.archive.records.count() == 2 + 2 * len(releases)


@pytest.mark.slow
def test_promotion_killed_at_each_step_loses_nothing_and_the_next_run_finishes(
    workspace, detector, entry, starter, rival
):
    with traffic(workspace, entry) as releases:
        for step in STEPS:
            ran = subprocess.run([sys.executable, "-c", KILLED, workspace.root, rival.folder, step])
            assert ran.returncode == -signal.SIGKILL
            assert detector.release.id == (rival.id if step == "done" else starter.id)
        heard = []
        detector.make_live(rival, step=heard.append)
    assert tuple(heard) == STEPS
    assert set(releases) <= {starter.id, rival.id}
    assert next(detector.check([entry("late", 0, crop=30)])).verdict == "copy"
    status = detector.status()
    assert (status.live.release, status.previous.release, status.problems) == (rival.id, starter.id, ())


@pytest.mark.slow
def test_promotions_and_rollbacks_under_load_fail_no_request(workspace, detector, entry, starter, rival):
    with traffic(workspace, entry) as releases:
        for turn in range(1, 21):
            assert detector.make_live(rival).release == rival.id
            assert detector.rollback().release == starter.id
            if turn >= 6 and len(set(releases)) == 2 and not os.environ.get("COPYDETECT_TEST_FULL"):
                break
    assert set(releases) == {starter.id, rival.id}


def test_of_two_promotions_at_once_the_later_wins_whole(workspace, detector, entry, starter, rival, tmp_path):
    write_release(
        starter.folder, tmp_path / "third", starter.verifier, starter.card | {"name": "third"}, FitReport((), {})
    )
    aliases = []

    def promote(release):
        with Detector.open(workspace) as own:
            return own.make_live(release, move_alias=lambda: aliases.append(release.id))

    with ThreadPoolExecutor() as pool:
        attempts = [pool.submit(promote, release) for release in (rival, Release.load(tmp_path / "third"))]
    assert {attempt.result().release for attempt in attempts} == set(aliases)
    [found] = detector.check([entry("copy", 0, crop=20)])
    assert (found.verdict, found.release, detector.status().previous.release) == ("copy", aliases[1], aliases[0])


def test_a_release_that_flags_nothing_never_goes_live(detector, starter, tmp_path):
    blind = replace(starter.verifier, mde=replace(starter.verifier.mde, calibration=Calibration(1, (1e6,))))
    write_release(starter.folder, tmp_path / "blind", blind, starter.card, FitReport((), {}))
    with pytest.raises(CheckFailed, match="flags none of 2 photos"):
        detector.make_live(Release.load(tmp_path / "blind"), move_alias=lambda: pytest.fail("the alias moved"))
    assert detector.release.id == starter.id
