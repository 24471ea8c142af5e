"""Stage 7: decide whether the candidate may go live, and write the report that says why."""

import base64
from collections.abc import Sequence
from pathlib import Path

import jinja2

from copydetect.settings.lifecycle import GateSettings
from pipelines.gating.assessment import Assessment
from pipelines.gating.checks import CHECKS, Check, GateOutcome
from pipelines.references import Artifact, GateDecision
from pipelines.tracking.runs import Run

GATE = "gate"
_REASONS_SHOWN = 3


def gate(run: Run, evaluation: Artifact) -> GateDecision:
    with run.tracking.scratch() as scratch:
        folder = run.tracking.download(evaluation, scratch)
        assessment = Assessment.load(folder)
        outcome, checks = decide(assessment, run.workspace.settings.gate)
        summary = _summary(assessment, outcome, checks)
        (scratch / GATE).mkdir()
        (scratch / GATE / "report.html").write_text(_report(assessment, outcome, checks, summary, folder), "utf-8")
        run.keep(scratch / GATE, GATE)
    report = run.link(f"{GATE}/report.html")
    run.log(tags={"gate": outcome, "mlflow.note.content": f"{summary}\n\n[Gate report]({report})"})
    champion = assessment.champion.release if assessment.champion else ""
    return GateDecision(
        outcome == GateOutcome.PASSED, str(outcome), assessment.candidate.release, champion, report, summary
    )


def decide(assessment: Assessment, settings: GateSettings) -> tuple[GateOutcome, list[Check]]:
    if assessment.champion and assessment.champion.release == assessment.candidate.release:
        return GateOutcome.UNCHANGED, []
    checks = [check for kind in CHECKS for check in kind(assessment, settings)]
    return max((check.outcome for check in checks), key=list(GateOutcome).index), checks


def _summary(assessment: Assessment, outcome: GateOutcome, checks: Sequence[Check]) -> str:
    champion = assessment.champion
    if outcome == GateOutcome.UNCHANGED:
        return "Unchanged: the candidate is the champion."
    if outcome == GateOutcome.PASSED:
        return f"Passed: {checks[0].reason}." if champion else "Passed: it meets every floor, and there is no champion."
    reasons = [check.reason for check in checks if check.outcome == outcome]
    if len(reasons) > _REASONS_SHOWN:
        reasons[_REASONS_SHOWN:] = [f"and {len(reasons) - _REASONS_SHOWN} more"]
    return f"{outcome.capitalize()}: {'; '.join(reasons)}. {'The champion stays' if champion else 'Nothing is'} live."


def _report(assessment: Assessment, outcome: GateOutcome, checks: Sequence[Check], summary: str, folder: Path) -> str:
    def picture(name: str) -> str:
        kind = "png" if name.endswith(".png") else "jpeg"
        return f"data:image/{kind};base64,{base64.b64encode((folder / name).read_bytes()).decode()}"

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("pipelines.gating"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    return pages.get_template("gate.html").render(
        **vars(assessment), outcome=outcome, checks=checks, summary=summary, picture=picture
    )
