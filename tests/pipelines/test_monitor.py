from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from copydetect.archive import Decision, MatchFilter
from copydetect.detector import Detector
from copydetect.photos import Claim, Entry
from copydetect.settings import Workspace
from copydetect.settings.lifecycle import MonitorSettings
from pipelines.datasets.dataset import REVIEWS_UNTIL
from pipelines.references import Request
from pipelines.stages import monitor
from pipelines.stages.snapshot import choose
from pipelines.tracking.runs import open_run


def customers(rng, names, shift=0.0):
    """Five alike photos from each."""
    floors = {name: rng.normal(shift, 1, 64) for name in names}
    return [(name, floor + rng.normal(0, 0.1, 64)) for name, floor in floors.items() for _ in range(5)]


def test_new_customers_are_no_drift_but_a_new_kind_of_photo_is():
    rng = np.random.default_rng(0)
    earlier = customers(rng, range(100))
    assert monitor.separability(earlier, customers(rng, range(100, 200))) < 0.65
    assert monitor.separability(earlier, customers(rng, range(100, 200), shift=0.4)) > 0.85
    assert monitor.separability(earlier, customers(rng, range(100, 110), shift=3)) is None


@pytest.mark.slow
def test_new_reviews_call_for_a_refit_until_a_release_that_has_had_them_is_live(trained, claims, monkeypatch):
    monkeypatch.setenv("COPYDETECT_MONITOR__NEW_REVIEWS", "1")
    monkeypatch.setenv("COPYDETECT_MONITOR__MIN_RECALL", "0.1")
    monkeypatch.setattr(monitor, "FEWEST", 4)
    workspace = Workspace.open(trained.root)
    photos = [claims / "images" / f"000{n}.jpg" for n in (0, 1, 2, 0)]
    with Detector.open(workspace) as detector, open_run(workspace, "monitor") as run:
        list(detector.check([Entry(f"{n}", file, Claim(claim=f"C{n}")) for n, file in enumerate(photos)], add=True))
        (match,) = detector.archive.matches.all(MatchFilter())
        detector.archive.reviews.decide(match.id, Decision.CONFIRMED, "reviewer")

        due = monitor.measure(run)
        assert (due.retrain, due.steps) == (True, 0) and due.summary.endswith("there are enough new reviews.")
        logged = run.tracking.client.get_run(run.id).data.metrics
        assert (logged["monitor.flag_rate"], logged["monitor.agreement"]) == (0.25, 1)
        assert logged["monitor.recall"] >= 0.5

        later = datetime.now(UTC) + timedelta(days=30)
        choose(run, Request())  # a retraining that goes no further
        assert monitor.measure(run, now=later).retrain
        detector.make_live(detector.release, version="1", lineage={REVIEWS_UNTIL: run.tag(REVIEWS_UNTIL)})
        quiet = monitor.measure(run, now=later)
        assert (quiet.retrain, quiet.summary) == (False, "new reviews 0. No retraining is due.")


@pytest.mark.parametrize(
    ("figures", "trained_lately", "expected"),
    [
        ({"drift": 0.9, "new_reviews": 500}, False, (True, "cpu", None)),
        ({"recall": 0.5, "new_reviews": 0}, False, (True, "cpu", None)),
        ({"drift": 0.9, "new_reviews": 500}, True, (True, "quick", 0)),
        ({"drift": 0.9, "new_reviews": 0}, True, (False, "quick", None)),
    ],
)
def test_drift_or_low_recall_calls_for_training_but_not_day_after_day(figures, trained_lately, expected):
    health = monitor.remedy(figures, MonitorSettings(), trained_lately=trained_lately)
    assert (health.retrain, health.preset, health.steps) == expected


def test_drift_is_measured_against_a_bounded_spread_of_earlier_photos(bare, entry, monkeypatch):
    monkeypatch.setattr(monitor, "_DRIFT_SAMPLE", 3)
    with Detector.open(bare) as detector:
        list(detector.add(entry(f"old{n}", 0) for n in range(9)))
        since = datetime.now(UTC)
        assert monitor._earlier(detector.archive, since) == []
        list(detector.add([entry("new", 0)]))
        assert [record.claim.claim for record in monitor._earlier(detector.archive, since)] == ["old0", "old3", "old6"]


def test_the_reviews_of_a_refit_that_was_rolled_back_are_not_new_again(workspace, entry, rival):
    def new_reviews():
        return archive.reviews.count(monitor._reviews_had_until(archive, archive.releases.live()))

    with Detector.open(workspace) as detector:
        archive, starter = detector.archive, detector.release
        list(detector.check([entry("first", 0), entry("again", 0)], add=True))
        (match,) = archive.matches.all(MatchFilter())
        archive.reviews.decide(match.id, Decision.REJECTED, "reviewer")
        assert new_reviews() == 1
        detector.make_live(rival, lineage={REVIEWS_UNTIL: datetime.now(UTC).isoformat()})
        detector.make_live(starter)
        assert new_reviews() == 0
        archive.reviews.decide(match.id, Decision.CONFIRMED, "reviewer")
        assert new_reviews() == 1


def test_a_fresh_load_of_catalogue_pictures_hides_no_recent_claim(bare, entry, scenes):
    pictures = [Entry(f"{n}", scenes / f"scene{n}.jpg", Claim(source="catalogue")) for n in (1, 2)]
    with Detector.open(bare) as detector:
        list(detector.add([entry("claim", 0), *pictures]))
        assert [record.claim.claim for record in detector.archive.records.recent(2)] == ["claim"]


def test_the_retention_period_forgets_old_claims(configure, scenes):
    workspace = configure("[archive]\nretention_days = 30\n")
    dates = datetime(2020, 1, 1, tzinfo=UTC), datetime.now(UTC)
    with Detector.open(workspace) as detector:
        claims = [Claim(claim=f"C{n}", submitted_at=date) for n, date in enumerate(dates)]
        list(detector.add(Entry(f"{n}", scenes / f"scene{n}.jpg", claim) for n, claim in enumerate(claims)))
        assert monitor.apply_retention(workspace) == "1 photos forgotten"
        assert [record.claim.claim for record in detector.archive.records.all()] == ["C1"]
