"""No key decides what the reviewer hasn't seen, and no note is lost. In Chromium."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


@pytest.fixture
def page(page, service, pairs):
    pairs(4)
    page.log_in(service.token("review", "Rae"), "/pairs/1")
    return page


def decisions(service):
    return [service.archive.matches.get(id).decision for id in range(1, 5)]


def test_a_sentence_typed_without_n_becomes_the_note(page, service):
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    for sentence in ("customer runs a curtain store", "same crease, as usual", "Just zoom", "a mark"):
        for letter in sentence:
            page.keyboard.press(letter)
            page.clock.run_for(250)
        page.clock.run_for(2000)
        expect(page.note).to_have_value(sentence)
        page.note.clear()
        page.keyboard.press("Escape")
    assert decisions(service) == [None] * 4


def test_undo_after_back_takes_back_the_last_decision_and_gives_its_note_again(page, service):
    page.leave_by("c")
    page.note.fill("second thoughts")
    page.keyboard.press("Escape")
    page.leave_by("r")
    page.go_back()
    expect(page.get_by_role("status")).to_contain_text("Rejected: new2 and old2")
    page.leave_by("z")
    assert decisions(service) == ["confirmed", None, None, None]
    expect(page.heading).to_have_text("new2 matches old2")
    expect(page.note).to_have_value("second thoughts")


def test_an_unsaved_note_waits_on_its_own_pair(page):
    page.note.fill("not sure yet")
    page.keyboard.press("Escape")
    page.leave_by("j")
    expect(page.note).to_have_value("")
    page.leave_by("k")
    expect(page.note).to_have_value("not sure yet")
    page.leave_by("u")
    page.goto("/pairs/1")
    expect(page.note).to_have_value("")


def test_a_decision_outlasts_its_login(page, service):
    token = service.token("review", "Rae")
    page.note.fill("first line\nsecond <line>")
    service.archive.tokens.log_out(page.context.cookies()[0]["value"])
    page.follow("Confirm")
    page.enter_token("mistyped")
    page.enter_token(token)
    assert decisions(service)[0] is None
    page.follow("Send it again")
    expect(page.heading).to_have_text("new2 matches old2")

    page.note.fill("in the first tab")
    page.context.request.post("/login", form={"token": token})
    page.follow("Reject")
    expect(page.locator("q")).to_have_text("in the first tab")
    page.follow("Send it again")
    assert decisions(service) == ["confirmed", "rejected", None, None]
    notes = [service.archive.reviews.history(id)[0].note for id in (1, 2)]
    assert notes == ["first line\nsecond <line>", "in the first tab"]


def test_a_date_without_a_time_is_the_same_day_in_new_york(open_tab, service, plant):
    later = plant("C2", plant("C1", day="2026-03-01"), day="2026-03-09T02:30")
    page = open_tab(service.url, timezone_id="America/New_York", locale="en-US")
    page.log_in(service.token("review"))
    for path in ("/?status=all", "/pairs", "/pairs/1", f"/cases/{later.case_id}", "/linked?match=1"):
        page.goto(path)
        expect(page.locator("main")).to_contain_text("Mar 1, 2026")
        expect(page.locator("main")).to_contain_text("Mar 8, 2026, 10:30")

    page.goto("/?status=all")
    page.get_by_text("Who decided, and when").click()
    page.get_by_label("From").fill("2026-03-01")
    page.follow("Apply")
    assert "decided_since=2026-03-01T05" in page.url
    expect(page.get_by_label("From")).to_have_value("2026-03-01")
