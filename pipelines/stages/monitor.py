"""The daily look at the champion: how it does on recent claims, and whether that calls for retraining."""

import heapq
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from copydetect.archive import Archive, Decision, MatchFilter, Record
from copydetect.detector import Detector
from copydetect.photos.ids import id_key
from copydetect.settings import Workspace
from copydetect.settings.lifecycle import MonitorSettings
from pipelines.datasets.dataset import LAST_RETRAINING
from pipelines.gating import replay
from pipelines.references import Health
from pipelines.tracking.runs import Run

FEWEST = 30
"""Photos, or customers, under which a figure is noise and isn't given."""
_EDITED, _DRIFT_SAMPLE = 100, 1_000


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
    since = (now or datetime.now(UTC)) - timedelta(days=settings.days)
    with Detector.open(run.workspace) as detector:
        if not (live := detector.archive.releases.live()):
            return Health(False, "There is no release to measure.")
        archive, last = detector.archive, detector.archive.notes.get(LAST_RETRAINING)
        found = {
            "flag_rate": _flag_rate(archive, since),
            "agreement": _agreement(archive, since),
            "drift": _drift(archive, live.encoder, since),
            "recall": _recall(detector, since),
            "new_reviews": archive.reviews.count(datetime.fromisoformat(last) if last else None),
        }
    figures = {name: value for name, value in found.items() if value is not None}
    reasons = _reasons(figures, settings)
    summary = ", ".join(f"{name.replace('_', ' ')} {value:.3g}" for name, value in figures.items())
    summary += f". Retraining is due: {' and '.join(reasons)}." if reasons else ". No retraining is due."
    run.log(
        metrics={f"monitor.{name}": value for name, value in figures.items()},
        tags={"release": live.release, "mlflow.note.content": summary},
    )
    return Health(bool(reasons), summary)


def _reasons(figures: dict[str, float], settings: MonitorSettings) -> list[str]:
    due = {
        "recent photos have drifted": figures.get("drift", 0) > settings.max_drift,
        "too few edited photos are caught": figures.get("recall", 1) < settings.min_recall,
        "there are enough new reviews": figures["new_reviews"] >= settings.new_reviews,
    }
    return [reason for reason, holds in due.items() if holds]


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
    if len(records := replay.recent(detector.archive, _EDITED, since)) < FEWEST:
        return None
    results = detector.check(replay.edited(detector, records, seed=since.toordinal()))
    caught = (
        any(m.judgement.verdict.flagged and m.reference.digest == result.entry.id for m in result.matches)
        for result in results
    )
    return sum(caught) / len(records)


def _drift(archive: Archive, encoder: str, since: datetime) -> float | None:
    recent = replay.recent(archive, _DRIFT_SAMPLE, since)
    older = (record for record in archive.records.all() if record.added_at < since and record.claim.source == "claim")
    earlier = heapq.nsmallest(_DRIFT_SAMPLE, older, key=lambda record: record.digest)  # a hash is as good as a draw
    described = archive.vectors.descriptions(encoder, [record.digest for record in earlier + recent])

    def side(records: Sequence[Record]) -> list[tuple[str, np.ndarray]]:
        return [
            (id_key(record.claim.customer or record.claim.claim) or record.digest, described[record.digest].vectors[0])
            for record in records
            if record.digest in described and described[record.digest].sufficient
        ]

    return separability(side(earlier), side(recent))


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
