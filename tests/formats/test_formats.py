"""What users stored with any release opens whole."""

import hashlib
import json
import tarfile
from datetime import timedelta
from pathlib import Path

import pytest

from copydetect.archive import CaseFilter, ClaimStatus, Decision, MatchFilter, Role
from copydetect.decision import Verdict
from copydetect.detector import Detector
from copydetect.photos import Entry
from copydetect.release import Release
from copydetect.settings import Workspace
from copydetect.training.fitting import FitReport, write_release
from pipelines.cli.status import status
from pipelines.datasets.registry import Registry


def assert_cases_are_whole(archive, expected):
    assert {case.claim: case.status for case in archive.cases.page(CaseFilter(), limit=500)} == expected["statuses"]
    case = archive.cases.of_claim(*expected["outcomes"])
    assert (case.amount, case.currency, archive.history.of(case.id)[-1].note) == (1249, "EUR", "sent twice")
    assert {address: archive.events.next_for(address).id for address in expected["due"]} == expected["due"]
    assert [[entry.id, entry.pairs] for entry in archive.ignored.all()] == [expected["ignored"]]
    assert (archive.ignored.damaged(), archive.rules.get()[-1].min_amount) == ([], 5000)


@pytest.mark.parametrize("packed", ["format-1.tar.xz", "format-2.tar.xz"])
def test_a_workspace_of_an_earlier_format_opens_whole(packed, tmp_path):
    with tarfile.open(Path(__file__).with_name(packed)) as files:
        files.extractall(tmp_path, filter="data")
    expected, workspace = json.loads((tmp_path / "expected.json").read_text()), Workspace.open(tmp_path)
    assert workspace.settings.index.exact_up_to == 100

    with Detector.open(workspace) as detector:
        archive, found = detector.archive, detector.status()
        assert (found.photos, found.shards, found.problems) == (expected["photos"], 1, ())
        assert (detector.release.id, found.live.lineage) == (expected["release"], {"dataset": "v1"})
        pairs = archive.matches.all(MatchFilter())
        listed = [[pair.id, pair.query.claim.claim, pair.reference.claim.claim] for pair in pairs]
        assert sorted(listed) == expected["pairs"] != []
        (review,) = archive.reviews.history(expected["reviewed"])
        assert (review.decision, review.reviewer, review.note) == (Decision.CONFIRMED, "reviewer", "the same dent")
        assert archive.tokens.verify(expected["token"]).role == Role.SUBMIT

        held = {pair.reuse.claim.claim for pair in archive.matches.all(MatchFilter(across=True))}
        pending = archive.cases.page(CaseFilter(statuses=(ClaimStatus.PENDING,)), limit=500)
        assert held - {*expected.get("outcomes", ())} <= {case.claim for case in pending} <= held | {"settled"}
        assert archive.matches.get(expected["reviewed"]).review == review.id
        assert archive.cases.mend() == 0
        assert [event.id for event in archive.events.after(0, 10_000)] == expected.get("events", [])
        if "statuses" in expected:
            assert_cases_are_whole(archive, expected)

        answers = archive.answers.of_customer("eva@example.com")
        assert [pair.id for answer in answers for pair in answer.settled] == expected.get("settled", [])
        detector.tidy(grace=timedelta(0))
        assert archive.losses.examine_all(lambda _: None) == found.files
        assert archive.losses.known() == archive.releases.damaged() == []

        (answer,) = detector.check([Entry("copy", tmp_path / "copy.jpg")])
        assert answer.verdict == Verdict.COPY
        assert expected["source"] in {
            match.reference.claim.claim for match in answer.matches if match.judgement.verdict.flagged
        }

        dataset = Registry(workspace).checkout(expected["dataset"])
        assert len(dataset.items) == expected["photos"]
        for digest, path in dataset.paths.items():
            assert hashlib.sha256(path.read_bytes()).hexdigest() == digest == detector.photo(digest).digest


def test_a_release_without_an_examiner_keeps_its_own_settings_and_can_be_rolled_back_to(starter, tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as files:
        files.extractall(tmp_path, filter="data")
    workspace = Workspace.open(tmp_path)
    with Detector.open(workspace) as detector:
        old = detector.release
        stored = json.loads((old.folder / "release.json").read_text())
        assert stored["format"] == 1 and "retrain --steps 0" in status(workspace)["advice"][0]
        assert (old.verifier.screen.cut, old.profile) == (stored["mde"]["screen"]["cut"], stored["card"]["profile"])
        assert old.verifier.mde.calibration == starter.verifier.mde.calibration

        write_release(old.folder, tmp_path / "refitted", old.verifier, old.card, FitReport((), {}))
        detector.make_live(Release.load(tmp_path / "refitted"))
        assert status(workspace)["advice"] == []
        assert detector.rollback().release == old.id
        (answer,) = detector.check([Entry("copy", tmp_path / "copy.jpg")])
        assert (answer.verdict, answer.release) == (Verdict.COPY, old.id)
