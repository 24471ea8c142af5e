"""The gate's decision in words: a summary, and a page."""

import base64
from collections.abc import Iterator, Sequence
from pathlib import Path

import jinja2

from pipelines.gating.assessment import Assessment
from pipelines.gating.checks import Check, GateOutcome

_REASONS_SHOWN = 3


def summarise(assessment: Assessment, outcome: GateOutcome, checks: Sequence[Check]) -> str:
    return " ".join([*_changed_settings(assessment), _findings(assessment, outcome, checks)])


def _changed_settings(assessment: Assessment) -> Iterator[str]:
    if not (old := assessment.champion):
        return
    new = assessment.candidate
    if new.flag_share != old.flag_share:
        shares = f"from {100 * old.flag_share:g}% to {100 * new.flag_share:g}%"
        yield f"The candidate changes the share of honest photos that may be flagged {shares}."
    if new.profile != old.profile:
        yield f"The candidate changes the matcher profile from {old.profile} to {new.profile}."


def _findings(assessment: Assessment, outcome: GateOutcome, checks: Sequence[Check]) -> str:
    champion = assessment.champion
    if outcome == GateOutcome.UNCHANGED:
        return "Unchanged: the candidate is the champion."
    if outcome == GateOutcome.PASSED:
        return f"Passed: {checks[0].reason}." if champion else "Passed: it meets every floor, and there is no champion."
    reasons = [check.reason for check in checks if check.outcome == outcome]
    if len(reasons) > _REASONS_SHOWN:
        reasons[_REASONS_SHOWN:] = [f"and {len(reasons) - _REASONS_SHOWN} more"]
    remedy = "A larger preset draws more, if there are the photos. " if outcome == GateOutcome.TOO_LITTLE_DATA else ""
    stays = "The champion stays" if champion else "Nothing is"
    return f"{outcome.capitalize()}: {'; '.join(reasons)}. {remedy}{stays} live."


def page(assessment: Assessment, outcome: GateOutcome, checks: Sequence[Check], folder: Path) -> str:
    """`folder` holds the assessment's pictures."""

    def picture(name: str) -> str:
        kind = "png" if name.endswith(".png") else "jpeg"
        return f"data:image/{kind};base64,{base64.b64encode((folder / name).read_bytes()).decode()}"

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("pipelines.gating"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    summary = summarise(assessment, outcome, checks)
    return pages.get_template("gate.html").render(
        **vars(assessment), outcome=outcome, checks=checks, summary=summary, picture=picture
    )
