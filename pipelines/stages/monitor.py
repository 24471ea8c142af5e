"""The daily look at the champion: how it does on recent claims, and whether that calls for retraining."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from copydetect.archive import Archive, Decision, Live, MatchFilter, Record
from copydetect.detector import Detector
from copydetect.photos.ids import id_key
from copydetect.settings import Workspace
from copydetect.settings.lifecycle import MonitorSettings
from pipelines.datasets.dataset import REVIEWS_UNTIL
from pipelines.gating import replay
from pipelines.references import Health
from pipelines.tracking.runs import Run

FEWEST = 30
"""Photos, or customers, under which a figure is noise and isn't given."""
_EDITED, _DRIFT_SAMPLE = 100, 1_000
_LAST_CALL = "last call for training"


def apply_retention(workspace: Workspace) -> str:
    with Detector.open(workspace) as detector:
        try:
            forgotten = detector.expire()
        finally:  # what was forgotten earlier must go even while retention is stopped
            detector.tidy()
        holding = ", ".join(detector.archive.datasets.holding_forgotten())
    return f"{forgotten.records:,} photos forgotten" + (f"; dataset versions to purge: {holding}" if holding else "")


def measure(run: Run, now: datetime | None = None) -> Health:
    settings = run.workspace.settings.monitor
    now = now or datetime.now(UTC)
    since = now - timedelta(days=settings.days)
    with Detector.open(run.workspace) as detector:
        if not (live := detector.archive.releases.live()):
            return Health(False, "There is no release to measure.")
        archive = detector.archive
        found = {
            "flag_rate": _flag_rate(archive, since),
            "agreement": _agreement(archive, since),
            "drift": _drift(archive, live.encoder, since),
            "recall": _recall(detector, since),
            "new_reviews": archive.reviews.count(_reviews_had_until(archive, live)),
        }
        figures = {name: value for name, value in found.items() if value is not None}
        called = archive.notes.get(_LAST_CALL)
        health = remedy(figures, settings, trained_lately=bool(called) and datetime.fromisoformat(called) > since)
        run.log(
            metrics={f"monitor.{name}": value for name, value in figures.items()},
            tags={"release": live.release, "mlflow.note.content": health.summary},
        )
        if health.retrain and health.steps is None:
            archive.notes.set(_LAST_CALL, now.isoformat())
    return health


def remedy(figures: dict[str, float], settings: MonitorSettings, *, trained_lately: bool) -> Health:
    """Training takes hours, so it isn't called for again while the photos that called for it are still recent."""
    signs = {
        "recent photos have drifted": figures.get("drift", 0) > settings.max_drift,
        "too few edited photos are caught": figures.get("recall", 1) < settings.min_recall,
    }
    summary = ", ".join(f"{name.replace('_', ' ')} {value:.3g}" for name, value in figures.items())
    if reasons := " and ".join(sign for sign, holds in signs.items() if holds):
        if not trained_lately:
            return Health(True, f"{summary}. Training is due: {reasons}.", settings.preset)
        summary += f". Training was called for in the last {settings.days} days, and still {reasons}"
    if figures["new_reviews"] >= settings.new_reviews:
        return Health(True, f"{summary}. A refit is due: there are enough new reviews.", steps=0)
    return Health(False, f"{summary}. No retraining is due.")


def _reviews_had_until(archive: Archive, live: Live) -> datetime | None:
    """A release that someone went back to has had all reviews until then, or the same refit would go live again."""
    if sum(turn.release == live.release for turn in archive.releases.history()) > 1:
        return live.since
    return datetime.fromisoformat(until) if (until := live.lineage.get(REVIEWS_UNTIL)) else None


def _flag_rate(archive: Archive, since: datetime) -> float | None:
    counts = archive.answers.counts(since)
    photos = sum(counts.values())
    return sum(n for verdict, n in counts.items() if verdict.flagged) / photos if photos else None


def _agreement(archive: Archive, since: datetime) -> float | None:
    """Of the recent matches that reviewers decided, the share that they confirmed."""
    confirmed, rejected = (
        archive.matches.count(MatchFilter(decisions=(decision,), since=since))
        for decision in (Decision.CONFIRMED, Decision.REJECTED)
    )
    return confirmed / (confirmed + rejected) if confirmed + rejected else None


def _recall(detector: Detector, since: datetime) -> float | None:
    """The share of freshly edited recent photos that are flagged with their source."""
    if len(records := detector.archive.records.recent(_EDITED, since)) < FEWEST:
        return None
    return sum(replay.caught(detector, records, seed=since.toordinal())) / len(records)


def _drift(archive: Archive, encoder: str, since: datetime) -> float | None:
    recent = archive.records.recent(_DRIFT_SAMPLE, since)
    earlier = _earlier(archive, since)
    described = archive.vectors.descriptions(encoder, [record.digest for record in earlier + recent])

    def side(records: Sequence[Record]) -> list[tuple[str, np.ndarray]]:
        return [
            (id_key(record.claim.customer or record.claim.claim) or record.digest, described[record.digest].vectors[0])
            for record in records
            if record.digest in described and described[record.digest].sufficient
        ]

    return separability(side(earlier), side(recent))


def _earlier(archive: Archive, since: datetime) -> list[Record]:
    """Claims' photos from before then, evenly spread. They are looked up by id, so the archive's size costs nothing."""
    if not (first_recent := next(archive.records.all(since), None)):
        return []
    ids = np.unique(np.linspace(1, first_recent.id, _DRIFT_SAMPLE, endpoint=False, dtype=int))
    records = filter(None, map(archive.records.get, ids.tolist()))
    return [record for record in records if record.added_at < since and record.claim.source == "claim"]


def separability(earlier: Sequence[tuple[str, np.ndarray]], recent: Sequence[tuple[str, np.ndarray]]) -> float | None:
    """The AUC of a classifier that tells recent vectors from earlier ones: 0.5 if nothing has changed.

    Each vector comes with its owner, and the classifier is scored on owners that it hasn't seen: one customer's floor
    is easy to learn, and says nothing about drift.
    """
    if min(len({owner for owner, _ in side}) for side in (earlier, recent)) < FEWEST:
        return None
    owners, vectors = zip(*earlier, *recent, strict=True)
    is_recent = np.arange(len(owners)) >= len(earlier)
    classifier = make_pipeline(StandardScaler(), LogisticRegression(C=0.01))
    scores = cross_val_score(
        classifier, np.stack(vectors), is_recent, groups=owners, cv=StratifiedGroupKFold(5), scoring="roc_auc"
    )
    return float(scores.mean())
