"""Stage 7: decide whether the candidate may go live, and write the report that says why.

`gate` decides on the test sets. Only a candidate that passes there is worth embedding the archive for, to `replay` it.
"""

from dataclasses import replace
from pathlib import Path

from copydetect.detector import Detector
from copydetect.detector.loading import load_release
from copydetect.settings.lifecycle import GateSettings
from pipelines.datasets.registry import REPORT, Registry
from pipelines.gating import report
from pipelines.gating.assessment import Assessment
from pipelines.gating.checks import CHECKS, Check, GateOutcome
from pipelines.gating.replay import changes, index_recall, recent
from pipelines.presets import SIZES
from pipelines.references import Artifact, GateDecision, Request
from pipelines.tracking.runs import Run

GATE = "gate"


def gate(run: Run, evaluation: Artifact) -> GateDecision:
    with run.tracking.scratch() as scratch:
        folder = run.tracking.download(evaluation, scratch)
        return _conclude(run, Assessment.load(folder), folder)


def replay(run: Run, candidate: Artifact, evaluation: Artifact, request: Request) -> GateDecision:
    """The gate's last word, once the candidate has its own index of the archive and has judged the recent claims."""
    release = load_release(run.workspace.settings, run.tracking.fetch(candidate))
    with Detector.open(run.workspace) as live, run.tracking.scratch() as scratch:
        folder = run.tracking.download(evaluation, scratch)
        assessment = Assessment.load(folder)
        if assessment.champion and (records := recent(live.archive, SIZES[request.preset].replay)):
            with Detector.open(run.workspace, release) as trial:
                trial.embed(release)
                trial.build_shards(release.encoder_id)
                changed, shown = changes(live, trial, records, folder)
                # So that `forget` can name the report, as it names the dataset version for the photos in that.
                held = Registry(run.workspace).checkout(assessment.dataset).paths
                outside = ((record.digest, record.claim) for record in shown if record.digest not in held)
                live.archive.datasets.record(f"{REPORT}{run.id}", outside)
                recall = index_recall(trial)
            assessment = replace(assessment, replayed=len(records), changes=changed, index_recall=recall)
        return _conclude(run, assessment, folder)


def decide(assessment: Assessment, settings: GateSettings) -> tuple[GateOutcome, list[Check]]:
    if assessment.champion and assessment.champion.release == assessment.candidate.release:
        return GateOutcome.UNCHANGED, []
    checks = [check for kind in CHECKS for check in kind(assessment, settings)]
    return max((check.outcome for check in checks), key=list(GateOutcome).index), checks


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
