import re
from dataclasses import replace

import numpy as np
import pytest

from copydetect.evaluation import Evaluation, Prediction
from copydetect.evaluation import Outcome as Answer
from copydetect.settings.lifecycle import GateSettings
from pipelines.gating.assessment import Assessment, Performance
from pipelines.gating.checks import GateOutcome, decide, kinds_of_query, overall
from pipelines.gating.lookalikes import scored
from pipelines.gating.report import summarise

SETTINGS = GateSettings()


def performance(name, caught, accused=(), *, honest=200, seconds=0.1, **fields):
    """A release that finds the source of the reused queries where `caught`, and flags the `accused` honest ones."""
    reused = [
        Answer(f"r{n}", 1, (Prediction("source", 0.9, 0.9, True, True),) * bool(found), "set", (f"edit{n % 4}",))
        for n, found in enumerate(caught)
    ]
    others = [
        Answer(f"h{n}", 0, (Prediction("other", 0.6 if n in accused else 0.1, 0.1, n in accused, False),), "set")
        for n in range(honest)
    ]
    evaluation = Evaluation(tuple(replace(answer, seconds=seconds) for answer in reused + others))
    return replace(Performance(name, f"encoder of {name}", 0.005, evaluation), **fields)


def first(count, of=200):
    return np.arange(of) < count


def verdict(candidate, champion=None, settings=SETTINGS, **fields):
    outcome, checks = decide(Assessment(candidate, champion, **fields), settings)
    return outcome, [check.name for check in checks if check.outcome != GateOutcome.PASSED]


def test_a_better_candidate_passes():
    assert verdict(performance("new", first(180)), performance("old", first(150))) == (GateOutcome.PASSED, [])


def test_a_worse_candidate_is_rejected():
    outcome, reasons = verdict(performance("new", first(150)), performance("old", first(180)))
    assert outcome == GateOutcome.REJECTED
    assert reasons[:2] == ["µAP", "Copies caught at 0.50% of honest photos flagged"]


def test_new_weights_must_be_better_but_a_refit_need_only_be_no_worse():
    new, old = performance("new", first(180)), performance("old", first(180))
    assert verdict(new, old) == (GateOutcome.NO_BETTER, ["µAP"])
    assert verdict(replace(new, encoder=old.encoder), old) == (GateOutcome.PASSED, [])
    assert verdict(new, old, GateSettings(require_better=False)) == (GateOutcome.PASSED, [])


def hesitant(performance, copies):
    """It ranks its first `copies` above every honest pair, and under its threshold."""
    doubtful = {f"r{n}" for n in range(copies)}
    unflagged = (Prediction("source", 0.7, 0.9, False, True),)
    return altered(performance, lambda one: replace(one, predictions=unflagged) if one.query in doubtful else one)


def test_new_weights_that_rank_alike_are_better_if_they_flag_more_copies_beyond_chance():
    new, old = performance("new", first(180)), performance("old", first(180))
    outcome, checks = decide(assessment := Assessment(new, hesitant(old, 10)), SETTINGS)
    assert summarise(assessment, outcome, checks) == (
        "Passed: Copies flagged is 0.900 against the champion's 0.850 (better)."
    )
    assert verdict(new, hesitant(old, 2)) == (GateOutcome.NO_BETTER, ["µAP"])


@pytest.mark.parametrize("fields", [{"accused": [0, 1]}, {"flag_share": 0.01}])
def test_more_copies_flagged_are_no_gain_if_more_honest_photos_are_or_may_be(fields):
    new, old = performance("new", first(180), **fields), hesitant(performance("old", first(180)), 10)
    assert verdict(new, old) == (GateOutcome.NO_BETTER, ["µAP"])


def test_a_certain_but_tiny_gain_is_not_worth_new_weights():
    new, old = (performance(name, first(found, of=3000)) for name, found in (("new", 2710), ("old", 2700)))
    check = next(overall(Assessment(new, old), SETTINGS))
    assert check.interval[0] > 0
    assert (check.outcome, check.finding) == (GateOutcome.NO_BETTER, "a gain of under 0.005")


def test_a_handful_of_queries_is_too_little_data_however_well_they_went():
    assert (
        verdict(performance("new", first(10, of=10)), performance("old", first(4, of=10)))[0]
        == GateOutcome.TOO_LITTLE_DATA
    )


def test_the_first_release_has_only_the_floors_to_meet():
    assert verdict(performance("new", first(100))) == (GateOutcome.PASSED, [])
    assert verdict(performance("new", first(30))) == (GateOutcome.REJECTED, ["µAP on set", "Recall at ten on set"])


def test_flagging_honest_photos_rejects_a_candidate_that_catches_more():
    outcome, reasons = verdict(performance("new", first(195), range(12)), performance("old", first(150)))
    assert (outcome, set(reasons)) == (GateOutcome.REJECTED, {"Honest photos flagged"})


def test_one_honest_photo_flagged_of_few_rejects_nothing():
    assert verdict(performance("new", first(180), [0], honest=30)) == (GateOutcome.PASSED, [])


def test_losing_one_kind_of_edit_rejects_a_candidate_that_is_better_on_the_whole():
    numbers = np.arange(400)
    new, old = (numbers % 4 != 0) | (numbers < 200), (numbers % 4 == 0) | (numbers < 200)
    assert verdict(performance("new", new), performance("old", old)) == (
        GateOutcome.REJECTED,
        ["µAP on the edit edit0"],
    )


@pytest.mark.parametrize(
    ("candidate", "assessment", "reason"),
    [
        ({"reviews": (False,) * 8 + (True,) * 2}, {}, "Agreement with 10 reviews"),
        ({"seconds": 1.5}, {}, "Median seconds a photo"),
        ({}, {"index_recall": 0.9}, "The index's recall"),
    ],
)
def test_a_better_candidate_is_rejected_for_its_other_faults(candidate, assessment, reason):
    agreeing = {"reviews": (True,) * 10}
    new, old = performance("new", first(180), **agreeing | candidate), performance("old", first(150), **agreeing)
    assert verdict(new, old, **assessment) == (GateOutcome.REJECTED, [reason])


def altered(performance, change):
    return replace(performance, evaluation=Evaluation(tuple(map(change, performance.evaluation.outcomes))))


def stoppers(candidate, champion=None, settings=SETTINGS):
    """Each check that doesn't pass, with the first word of what it is held to."""
    checks = decide(Assessment(candidate, champion), settings)[1]
    return [(check.name, check.against.split()[0]) for check in checks if check.outcome != GateOutcome.PASSED]


@pytest.mark.parametrize(
    ("settings", "reason"),
    [({"min_micro_ap": 0.6}, "µAP on set"), ({"min_recall_at_ten": 0.6}, "Recall at ten on set")],
)
def test_either_floor_alone_stops_a_candidate(settings, reason):
    assert verdict(performance("new", first(100)), None, GateSettings(**settings)) == (GateOutcome.REJECTED, [reason])


def test_honest_photos_flagged_stop_a_candidate_by_the_ceiling_alone_or_by_the_champion_alone():
    new, name = performance("new", first(180), range(12)), "Honest photos flagged"
    assert stoppers(new, performance("old", first(150), range(12))) == [(name, "gate.max_honest_flagged,")]
    assert stoppers(new, performance("old", first(150)), GateSettings(max_honest_flagged=0.1)) == [(name, "the")]


def test_the_ceiling_keeps_no_champion_live_that_is_further_over_it():
    new, old = performance("new", first(180), range(12)), performance("old", first(150), range(14))
    outcome, checks = decide(Assessment(new, old), SETTINGS)
    assert outcome == GateOutcome.PASSED
    assert "not met, but fewer than by the champion" in [check.finding for check in checks]
    assert verdict(new) == (GateOutcome.REJECTED, ["Honest photos flagged"])


def test_catching_fewer_at_the_same_flag_rate_alone_stops_a_candidate():
    def above_the_copies(answer):
        high = answer.query in {f"h{n}" for n in range(10)}
        return replace(answer, predictions=(Prediction("other", 0.95, 0.1, False, False),)) if high else answer

    new = altered(performance("new", first(195)), above_the_copies)
    assert verdict(new, performance("old", first(120))) == (
        GateOutcome.REJECTED,
        ["Copies caught at 0.50% of honest photos flagged"],
    )


@pytest.mark.parametrize(("kind", "reason"), [("track", "µAP on 0"), ("category", "µAP on the category 0")])
def test_losing_one_set_or_category_alone_stops_a_candidate(kind, reason):
    def sliced(answer):
        return replace(answer, edits=(), **{kind: str(int(answer.query[1:]) % 4)})

    numbers = np.arange(400)
    new, old = (numbers % 4 != 0) | (numbers < 200), (numbers % 4 == 0) | (numbers < 200)
    sides = (altered(performance(name, caught), sliced) for name, caught in (("new", new), ("old", old)))
    assert verdict(*sides) == (GateOutcome.REJECTED, [reason])


@pytest.mark.parametrize(
    ("field", "reason", "excusing_share"),
    [("caught", "Reuse caught: paperwork", 0.001), ("cleared", "Honest photos cleared: paperwork", 0.01)],
)
def test_losing_one_kind_of_query_alone_stops_a_candidate(field, reason, excusing_share):
    def side(name, copies, right, of=16):
        return replace(performance(name, first(copies)), **{field: {"paperwork": first(right, of).tolist()}})

    new, old = side("new", 180, 8), side("old", 150, 16)
    assert verdict(new, old) == (GateOutcome.REJECTED, [reason])
    assert verdict(replace(new, flag_share=excusing_share), old)[0] == GateOutcome.PASSED
    assert verdict(side("new", 180, 14), old)[0] == GateOutcome.PASSED  # by chance, perhaps
    assert verdict(side("new", 180, 990, 1000), side("old", 150, 1000, 1000))[0] == GateOutcome.PASSED  # tolerated


def test_a_changed_share_or_profile_leads_the_summary_and_the_share_stays_under_the_ceiling():
    old = performance("old", first(180), profile="default")
    assert verdict(replace(old, release="new", flag_share=0.5), old) == (GateOutcome.REJECTED, ["The flag share"])

    assessment = Assessment(replace(old, release="new", flag_share=0.01, profile="fast"), old)
    assert summarise(assessment, *decide(assessment, SETTINGS)).startswith(
        "The candidate changes the share of honest photos that may be flagged from 0.5% to 1%. "
        "The candidate changes the matcher profile from default to fast. Passed: "
    )


def test_too_little_data_says_how_much_would_settle_it():
    def summary(copies):
        numbers = np.arange(copies) % 20  # each side misses another twentieth
        sides = performance("new", numbers != 0, encoder="one"), performance("old", numbers != 1, encoder="one")
        assessment = Assessment(*sides)
        check = next(overall(assessment, GateSettings(tolerance=0.05)))
        return summarise(assessment, check.outcome, [check])

    assert "needs at least 20 copies, and has 10" in summary(10)
    needed = int(re.search(r"needs about (\d+) copies, and has 40", summary(40))[1])
    assert summary(needed // 2).startswith("Too little data") and summary(needed * 3 // 2).startswith("Passed")


def simulated(loss, seed):
    """The deciding check for two releases on 1,000 queries, half of them reused, that fail on partly the same ones."""
    rng = np.random.default_rng(seed)
    hardness = rng.random(500)

    def release(name, skill):
        return performance(name, np.where(rng.random(500) < 0.3, rng.random(500), hardness) < skill, honest=500)

    assessment = Assessment(release("new", 0.8 - loss), release("old", 0.8))
    return next(overall(assessment, GateSettings(require_better=False)))


@pytest.mark.slow
def test_noise_seldom_calls_an_equal_candidate_better_or_promotes_a_worse_one():
    assert sum(simulated(0, seed).finding == "better" for seed in range(100)) <= 5
    assert sum(simulated(0.05, seed).outcome == GateOutcome.PASSED for seed in range(100)) <= 1


def second_shots(scores, threshold):
    found = [(Prediction("source", score, 0.5, score > threshold, True),) for score in scores]
    return Evaluation(tuple(Answer(f"s{n}", 1, own, "second shots") for n, own in enumerate(found)))


@pytest.mark.parametrize(
    ("champion_accuses", "candidate_accuses", "threshold", "stopped"),
    [(12, 2, 0.6, False), (12, 2, 0.9, True), (4, 2, 0.6, True), (12, 12, 0.6, True)],
)
def test_only_what_a_champion_catches_by_flagging_too_many_may_be_lost(
    champion_accuses, candidate_accuses, threshold, stopped
):
    new = performance("new", first(180), range(candidate_accuses))
    old = performance("old", first(150), range(champion_accuses))
    shots = [0.55] * 20 + [0.8] * 20  # the accused honest photos score 0.6
    sides = scored(new, second_shots(shots, threshold)), scored(old, second_shots(shots, 0.5))
    assert ("Reuse caught: second shots" in verdict(*sides)[1]) == stopped
    [check] = kinds_of_query(Assessment(*sides), SETTINGS)
    assert ("above 0.600" in check.against) == (champion_accuses == 12 and candidate_accuses == 2)


def test_a_gate_run_again_with_a_higher_ceiling_counts_all_of_the_champions_catch():
    shots = [0.55] * 20 + [0.8] * 20
    new = scored(performance("new", first(180), range(2)), second_shots(shots, 0.6))
    old = scored(performance("old", first(150), range(12)), second_shots(shots, 0.5))
    outcomes = [decide(Assessment(new, old), GateSettings(max_honest_flagged=most))[0] for most in (0.02, 0.1)]
    assert outcomes == [GateOutcome.PASSED, GateOutcome.REJECTED]
