"""Checking what was only added."""

import os
from datetime import UTC, datetime

import pytest

from copydetect.archive import DEFAULT_RULES, CaseFilter, HoldRule, MatchFilter, Portion
from copydetect.archive.photos import photo_key
from pipelines.stages import backfill as stage


def on(day):
    return {"submitted_at": datetime(2025, 3, day, tzinfo=UTC)}


@pytest.fixture(autouse=True)
def niceness(monkeypatch):
    monkeypatch.setattr(os, "nice", (asked := []).append)
    return asked


@pytest.fixture
def history(detector, entry):
    """B and C sent A's very file, and were loaded before it. D is honest."""
    sent = [entry("C", 0, **on(20)), entry("B", 0, **on(10)), entry("D", 1, **on(5)), entry("A", 0, **on(1))]
    return {result.record.claim.claim: result.record for result in detector.add(sent)}


def found(archive):
    pairs = archive.matches.all(MatchFilter(backfilled=True))
    return {(pair.query.claim.claim, pair.reference.claim.claim) for pair in pairs}


def held(archive):
    return {case.claim for case in archive.cases.page(CaseFilter()) if case.status != "clear" or case.queued}


def told(archive):
    return [(event.type, event.data["claim"]) for event in archive.events.after(0, 100)]


PAIRS = {("B", "A"), ("C", "A"), ("C", "B")}


def test_it_goes_by_date_resumes_and_links_claims_without_holding_or_telling(detector, history):
    archive = detector.archive
    assert (archive.unchecked.waiting().photos, archive.unchecked.waiting().since) == (4, on(1)["submitted_at"])
    first = detector.backfill(Portion(end=archive.unchecked.cuts(2)[1]))
    assert [result.entry.claim.claim for result in first] == ["A", "D"]
    assert [result.entry.claim.claim for result in detector.backfill(Portion())] == ["B", "C"]
    assert (found(archive), archive.unchecked.waiting()) == (PAIRS, None)
    assert len(archive.matches.links(claim="A").pairs) == 3

    archive.rules.set([*DEFAULT_RULES, HoldRule()], days=30)
    archive.history.correct(history["C"].case_id, {"product": "vase"}, "rae")
    detector.forget(claim="A")  # so B and C are checked again
    assert (found(archive), held(archive), told(archive), archive.cases.mend()) == ({("C", "B")}, set(), [], 0)


def test_workers_find_the_same_pairs_in_any_order(detector, history):
    for part in (1, 0):
        assert len(list(detector.backfill(Portion(part=part, parts=2)))) == 2
    assert found(detector.archive) == PAIRS


def test_history_that_is_loaded_late_meets_the_claims_that_were_checked_without_it(detector, entry):
    list(detector.check([entry("live", 0, **on(25))], add=True))
    for claim, day in (("2025", 15), ("2024", 5)):
        list(detector.add([entry(claim, 0, **on(day))]))
        list(detector.backfill(Portion()))
    assert found(detector.archive) == {("2025", "live"), ("2024", "live"), ("2024", "2025")}
    assert held(detector.archive) == set()


def test_a_claim_of_the_history_that_is_sent_again_is_held_like_a_live_one(detector, history, entry):
    list(detector.backfill(Portion()))
    [result] = detector.check([entry("B", 0, **on(10))], add=True)
    assert (result.flagged, held(detector.archive)) == (True, {"B"})


def test_the_command_holds_only_when_asked_and_leaves_a_lost_photo_due(detector, history, run, niceness):
    archive = detector.archive
    archive.store.delete(photo_key(history["D"].digest))
    ran = run("backfill")
    assert (ran.status, niceness, held(archive), told(archive)) == (1, [10], set(), [])
    assert "Checked 3 photos: 2 with a match. Left unchecked, as their files are lost: 1." in ran.out
    assert "Held 1 claim dated 2025-03-15 or later." in run("backfill", "--hold-since", "2025-03-15").out
    assert ("claim.status_changed", "C") in told(archive) and ("claim.matched", "A") in told(archive)
    assert (archive.cases.of_claim("C").status, archive.cases.of_claim("C").queued) == ("pending", True)
    assert not archive.cases.of_claim("B").queued
    for flags in (("--part", "0/2"), ("--part", "2"), ("--hold-since", "03/04/25")):
        assert run("backfill", *flags).status == 2


def test_the_dags_tasks_share_every_photo_between_them(detector, history, workspace, monkeypatch):
    monkeypatch.setattr(stage, "_PHOTOS", 3)
    summaries = [stage.check(workspace, span, print) for span in stage.plan(workspace)]
    assert summaries == ["Checked 3 photos: 1 with a match.", "Checked 1 photo: 1 with a match."]
    assert (found(detector.archive), stage.plan(workspace)) == (PAIRS, [])
    assert stage.finish(workspace, "2025-03-10") == "Held 2 claims. Still unchecked: 0 photos."
