"""What the gate checks. A new check is a function of the assessment and the settings, listed in CHECKS."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from statistics import fmean

from scipy.stats import binomtest

from copydetect.evaluation import Evaluation, Finding, paired_bootstrap
from copydetect.evaluation.bootstrap import FEWEST_QUERIES, Difference, Measure
from copydetect.evaluation.metrics import flag_threshold
from copydetect.settings.lifecycle import GateSettings
from pipelines.gating.assessment import Assessment

_LEAST_GAIN = 0.005  # on a few queries, one pair that changes places is a gain beyond chance


class GateOutcome(StrEnum):
    """From best to worst. The gate's outcome is the worst of its checks'."""

    PASSED = "passed"
    UNCHANGED = "unchanged"
    NO_BETTER = "no better"
    TOO_LITTLE_DATA = "too little data"
    REJECTED = "rejected"


@dataclass(frozen=True)
class Check:
    """`against` is what the candidate's value is held to: the champion's, or a limit and its setting."""

    name: str
    value: float
    against: str
    finding: str
    outcome: GateOutcome
    interval: tuple[float, float] | None = None
    needs: str = ""
    """With too little data, how much more."""

    @property
    def reason(self) -> str:
        finding = f"{self.finding}: {self.needs}" if self.needs else self.finding
        return f"{self.name} is {self.value:.3f} against {self.against} ({finding})"


def floors(assessment: Assessment, settings: GateSettings) -> Iterator[Check]:
    evaluation = assessment.candidate.evaluation
    for track in evaluation.tracks:
        found = evaluation.where(track=track).figures()
        yield _floor(f"µAP on {track}", found.micro_ap, settings, "min_micro_ap")
        yield _floor(f"Recall at ten on {track}", found.recall_at_ten, settings, "min_recall_at_ten")
    if assessment.index_recall is not None:
        yield _floor("The index's recall", assessment.index_recall, settings, "min_index_recall")


def honest_flagged(assessment: Assessment, settings: GateSettings) -> Iterator[Check]:
    """Where the champion is further over the ceiling, to stop the candidate would keep more honest photos flagged."""
    found, ceiling = assessment.candidate.evaluation.figures(), settings.max_honest_flagged
    finding, outcome, needs = "met", GateOutcome.PASSED, ""
    if not found.honest:
        needs = f"needs {FEWEST_QUERIES} honest queries"
        finding, outcome = Finding.TOO_LITTLE_DATA, GateOutcome.TOO_LITTLE_DATA
    elif (champion := assessment.champion) and ceiling < found.accused < champion.evaluation.figures().accused:
        finding = "not met, but fewer than by the champion"
    elif _beyond_chance(round(found.accused * found.honest), found.honest, ceiling, settings.confidence):
        finding, outcome = "not met", GateOutcome.REJECTED
    elif found.accused > ceiling:
        finding = Finding.TOO_LITTLE_DATA
    against = f"gate.max_honest_flagged, {ceiling:g}"
    yield Check("Honest photos flagged", found.accused, against, finding, outcome, needs=needs)


def flag_share(assessment: Assessment, settings: GateSettings) -> Iterator[Check]:
    """A test set may have too few honest photos to show what a high share will do."""
    share, ceiling = assessment.candidate.flag_share, settings.max_honest_flagged
    if not assessment.champion or share != assessment.champion.flag_share:
        finding, outcome = ("not met", GateOutcome.REJECTED) if share > ceiling else ("met", GateOutcome.PASSED)
        yield Check("The flag share", share, f"gate.max_honest_flagged, {ceiling:g}", finding, outcome)


def overall(assessment: Assessment, settings: GateSettings) -> Iterator[Check]:
    """The one check where the burden of proof is on the candidate.

    New weights must be worth embedding the archive for. They show it in µAP or, if that is no worse, in the copies that
    they flag: a copy that rises over the threshold seldom passes an honest pair on its way, so µAP hardly moves.
    """
    if not (champion := assessment.champion):
        return
    sides = assessment.candidate.evaluation, champion.evaluation
    unproven = {Finding.TOO_LITTLE_DATA: GateOutcome.TOO_LITTLE_DATA}
    ranking = _paired("µAP", *sides, "micro_ap", settings, settings.confidence, unproven)
    must_gain = settings.require_better and assessment.candidate.encoder != champion.encoder
    if not must_gain or ranking.outcome != GateOutcome.PASSED:
        yield ranking
        return
    ours, theirs = (side.figures() for side in sides)
    if ranking.finding == Finding.BETTER and ours.micro_ap - theirs.micro_ap >= _LEAST_GAIN:
        yield ranking
        return
    verdicts = _paired("Copies flagged", *sides, "caught", settings, settings.confidence)
    gains = verdicts.finding == Finding.BETTER and ours.caught - theirs.caught >= _LEAST_GAIN
    # A lower threshold alone flags more copies.
    as_careful = ours.accused <= max(theirs.accused, champion.flag_share)
    if gains and as_careful and assessment.candidate.flag_share <= champion.flag_share:
        yield from (verdicts, ranking)
    else:
        finding = f"a gain of under {_LEAST_GAIN}" if ranking.finding == Finding.BETTER else ranking.finding
        yield replace(ranking, finding=finding, outcome=GateOutcome.NO_BETTER)


def same_flag_rate(assessment: Assessment, settings: GateSettings) -> Iterator[Check]:
    if not (champion := assessment.champion):
        return
    sides, share = (assessment.candidate.evaluation, champion.evaluation), assessment.candidate.flag_share
    name = f"Copies caught at {share:.2%} of honest photos flagged"
    yield _paired(name, *sides, "recall_at_flag_rate", settings, settings.confidence, flag_rate=share)
    if share <= champion.flag_share:  # whoever raises the share asks for more flags
        yield _paired("Honest photos flagged", *sides, "accused", settings, settings.confidence)


def slices(assessment: Assessment, settings: GateSettings) -> Iterator[Check]:
    if not (champion := assessment.champion):
        return
    ours, theirs = assessment.candidate.evaluation, champion.evaluation
    kinds = {"track": ours.tracks, "edit": ours.edits, "category": ours.categories}
    parts = [(kind, name) for kind, names in kinds.items() for name in names]
    # Bonferroni's correction: of forty slices, one or two would look worse by luck alone.
    confidence = 1 - (1 - settings.confidence) / max(1, len(parts))
    for kind, name in parts:
        title = f"µAP on {name}" if kind == "track" else f"µAP on the {kind} {name}"
        yield _paired(title, ours.where(**{kind: name}), theirs.where(**{kind: name}), "micro_ap", settings, confidence)


def reviewed_pairs(assessment: Assessment, settings: GateSettings) -> Iterator[Check]:
    if not (champion := assessment.champion) or not champion.reviews:
        return
    name = f"Agreement with {len(champion.reviews)} reviews"
    yield _sign_test(name, assessment.candidate.reviews, champion.reviews, settings.confidence)


def kinds_of_query(assessment: Assessment, settings: GateSettings) -> Iterator[Check]:
    """Sign tests, which need no fewest number of queries. Whoever moves the flag share accepts what that costs."""
    if not (champion := assessment.champion):
        return
    new = assessment.candidate
    caught = new.caught if new.flag_share >= champion.flag_share else {}
    cleared = new.cleared if new.flag_share <= champion.flag_share else {}
    confidence = 1 - (1 - settings.confidence) / max(1, len(caught) + len(cleared))
    bar = _bar(new.evaluation, champion.evaluation, settings)
    for kind, scores in caught.items():
        ours, theirs = [score > 0 for score in scores], [score > bar for score in champion.caught[kind]]
        check = _sign_test(f"Reuse caught: {kind}", ours, theirs, confidence, settings.tolerance)
        if any(0 < score <= bar for score in champion.caught[kind]):
            check = replace(check, against=f"{check.against} above {bar:.3f}, as it flags too many honest photos")
        yield check
    for kind, ours in cleared.items():
        yield _sign_test(f"Honest photos cleared: {kind}", ours, champion.cleared[kind], confidence, settings.tolerance)


def _bar(candidate: Evaluation, champion: Evaluation, settings: GateSettings) -> float:
    """A champion that flags too many honest photos owes some of its catch to that, and no mend could match it.

    So against a more careful candidate, its catch counts only above the score that would have kept the first round's
    flags to the ceiling, or to the candidate's if those are more.
    """
    rate = max(settings.max_honest_flagged, candidate.figures().accused)
    return flag_threshold(champion.pool.best[champion.pool.honest], rate) if champion.figures().accused > rate else 0


def latency(assessment: Assessment, settings: GateSettings) -> Iterator[Check]:
    if not (champion := assessment.champion):
        return
    median = assessment.candidate.evaluation.latency()[0]
    limit = max(settings.free_latency, settings.max_slowdown * champion.evaluation.latency()[0])
    finding, outcome = ("not met", GateOutcome.REJECTED) if median > limit else ("met", GateOutcome.PASSED)
    yield Check("Median seconds a photo", median, f"gate.max_slowdown's limit, {limit:.3f}", finding, outcome)


CHECKS: tuple[Callable[[Assessment, GateSettings], Iterator[Check]], ...] = (
    overall,
    same_flag_rate,
    flag_share,
    honest_flagged,
    floors,
    reviewed_pairs,
    latency,
    slices,
    kinds_of_query,
)


def decide(assessment: Assessment, settings: GateSettings) -> tuple[GateOutcome, list[Check]]:
    if assessment.champion and assessment.champion.release == assessment.candidate.release:
        return GateOutcome.UNCHANGED, []
    checks = [check for kind in CHECKS for check in kind(assessment, settings)]
    return max((check.outcome for check in checks), key=list(GateOutcome).index), checks


def _floor(name: str, value: float, settings: GateSettings, setting: str) -> Check:
    floor = getattr(settings, setting)
    finding, outcome = ("met", GateOutcome.PASSED) if value >= floor else ("not met", GateOutcome.REJECTED)
    return Check(name, value, f"gate.{setting}, {floor:g}", finding, outcome)


def _paired(
    name: str,
    candidate: Evaluation,
    champion: Evaluation,
    measure: Measure,
    settings: GateSettings,
    confidence: float,
    outcomes: dict[Finding, GateOutcome] | None = None,
    flag_rate: float = 0.0,
) -> Check:
    """A loss beyond doubt rejects. Any other finding passes, unless `outcomes` says otherwise."""
    found = paired_bootstrap(
        candidate, champion, measure, tolerance=settings.tolerance, confidence=confidence, flag_rate=flag_rate
    )
    outcome = {Finding.WORSE: GateOutcome.REJECTED, **(outcomes or {})}.get(found.finding, GateOutcome.PASSED)
    interval = None if math.isnan(found.low) else (found.low, found.high)
    needs = _needs(found, settings.tolerance) if found.finding == Finding.TOO_LITTLE_DATA else ""
    return Check(name, found.candidate, f"the champion's {found.champion:.3f}", found.finding, outcome, interval, needs)


def _needs(found: Difference, tolerance: float) -> str:
    """An interval narrows with the root of the queries, until it rules out a loss of `tolerance` or shows a loss."""
    has = f"{'honest queries' if found.measure == 'accused' else 'copies'}, and has {found.queries:,}"
    if math.isnan(found.low):
        return f"needs at least {FEWEST_QUERIES} {has}"
    if not (room := max((middle := (found.low + found.high) / 2) + tolerance, -middle)):
        return "needs a gate.tolerance above 0"
    return f"needs about {math.ceil(found.queries * ((found.high - middle) / room) ** 2):,} {has}"


def _sign_test(
    name: str, ours: Sequence[bool], theirs: Sequence[bool], confidence: float, tolerance: float = 0.0
) -> Check:
    """On the answers where just one of the two is right. A loss beyond doubt and beyond `tolerance` rejects."""
    pairs = list(zip(ours, theirs, strict=True))
    gained, lost = pairs.count((True, False)), pairs.count((False, True))
    finding = Finding.TOO_LITTLE_DATA
    if _beyond_chance(gained, gained + lost, 0.5, confidence):
        finding = Finding.BETTER
    elif lost - gained <= tolerance * len(pairs):
        finding = Finding.NO_WORSE
    elif _beyond_chance(lost, gained + lost, 0.5, confidence):
        finding = Finding.WORSE
    outcome = GateOutcome.REJECTED if finding == Finding.WORSE else GateOutcome.PASSED
    return Check(name, fmean(ours), f"the champion's {fmean(theirs):.3f}", finding, outcome)


def _beyond_chance(count: int, trials: int, rate: float, confidence: float) -> bool:
    return trials > 0 and binomtest(count, trials, rate, alternative="greater").pvalue < 1 - confidence
