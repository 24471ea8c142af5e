"""Stage 7: decide whether the candidate may go live, and write the report that says why.

`gate` decides on the test sets. Only a candidate that passes there is worth embedding the archive for, to `replay` it.
"""

from dataclasses import replace
from pathlib import Path

from copydetect.archive import Record
from copydetect.detector import Detector
from copydetect.detector.loading import load_release
from pipelines.datasets.registry import REPORT, Registry
from pipelines.gating import report
from pipelines.gating.assessment import Assessment
from pipelines.gating.checks import GateOutcome, decide
from pipelines.gating.replay import caught, changes, index_recall
from pipelines.presets import SIZES
from pipelines.progress import Progress, silent
from pipelines.references import Artifact, GateDecision, Request
from pipelines.reindexing import reindex, spare
from pipelines.tracking.runs import Run

GATE = "gate"
_REPLAYED = "edited recent photos, in the whole archive"


def gate(run: Run, evaluation: Artifact) -> GateDecision:
    with run.tracking.scratch() as scratch:
        folder = run.tracking.download(evaluation, scratch)
        return _conclude(run, Assessment.load(folder), folder)


def replay(
    run: Run, candidate: Artifact, evaluation: Artifact, request: Request, progress: Progress = silent
) -> GateDecision:
    """The gate's last word, once the candidate has its own index of the archive and has judged the recent claims."""
    from pipelines.gating.lookalikes import with_lookalikes  # it loads torch, which `gate` has no need of

    settings, sizes = run.workspace.settings, SIZES[request.preset]
    release = load_release(settings, run.tracking.fetch(candidate))
    with Detector.open(run.workspace) as live, run.tracking.scratch() as scratch:
        folder = run.tracking.download(evaluation, scratch)
        assessment = Assessment.load(folder)
        if assessment.champion and not assessment.candidate.caught:  # the gate was run again, with other settings
            dataset = Registry(run.workspace).checkout(assessment.dataset)
            assessment = with_lookalikes(assessment, release, live.release, dataset, sizes, settings, progress)
        spare(live.archive, release.encoder_id)
        if assessment.champion and (records := live.archive.records.recent(sizes.replay)):
            with Detector.open(run.workspace, release) as trial:
                reindex(trial, release, progress)
                assessment = _replayed(run, assessment, live, trial, records, folder)
        if not (decision := _conclude(run, assessment, folder)).passed:
            spare(live.archive, None)
    return decision


def _replayed(
    run: Run, assessment: Assessment, live: Detector, trial: Detector, records: list[Record], folder: Path
) -> Assessment:
    changed, shown = changes(live, trial, records, folder)
    # So that `forget` can name the report, as it names the dataset version for the photos in that.
    held = Registry(run.workspace).checkout(assessment.dataset).paths
    outside = ((record.digest, record.claim) for record in shown if record.digest not in held)
    live.archive.datasets.record(f"{REPORT}{run.id}", outside)
    assert assessment.champion
    new, old = (
        replace(side, caught=side.caught | {_REPLAYED: list(map(float, caught(detector, records)))})
        for side, detector in ((assessment.candidate, trial), (assessment.champion, live))
    )
    recall = index_recall(trial)
    return replace(assessment, candidate=new, champion=old, replayed=len(records), changes=changed, index_recall=recall)


def _conclude(run: Run, assessment: Assessment, folder: Path) -> GateDecision:
    outcome, checks = decide(assessment, run.workspace.settings.gate)
    with run.tracking.scratch() as kept:
        (kept / "report.html").write_text(report.page(assessment, outcome, checks, folder), "utf-8")
        run.keep(kept, GATE)
    summary, link = report.summarise(assessment, outcome, checks), run.link(f"{GATE}/report.html")
    run.log(tags={"gate": outcome, "mlflow.note.content": f"{summary}\n\n[Gate report]({link})"})
    run.conclude(f"{outcome}, on {assessment.dataset}")
    champion = assessment.champion.release if assessment.champion else ""
    return GateDecision(
        outcome == GateOutcome.PASSED, str(outcome), assessment.candidate.release, champion, link, summary
    )
