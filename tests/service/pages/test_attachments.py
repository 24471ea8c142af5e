"""Pages, frames and signals as a reviewer sees them, in Chromium."""

import pytest
from playwright.sync_api import expect
from wrappers import pdf, saved, scene, tagged

pytestmark = pytest.mark.slow


def test_a_reviewer_sees_the_page_that_matched_the_signals_and_what_was_not_read(service, page):
    photo = tagged(scene(0), software="GIMP <b>2.10</b>")
    letter = pdf([], ["It came like this:", (photo, 60, 300, 320, 240)], *[[]] * 19)
    service.submit("old", saved(scene(0), quality=90), submitted_at="2026-01-01")
    answer = service.submit("new", ("letter.pdf", letter), submitted_at="2026-02-01")
    page.log_in(service.token("review"), answer["case_page"])
    expect(page.locator(".group figcaption").first).to_contain_text("Page 2")
    expect(page.locator("#signals")).to_contain_text("The metadata names GIMP <b>2.10</b>.")
    expect(page.locator("#signals")).to_contain_text("the limit is 20 pages")
    expect(page.get_by_label("Enlarge page 2")).to_have_count(2)
    page.follow("Look closely", "link")
    expect(page.locator("#sides figcaption").first).to_contain_text("Page 2")
    expect(page.locator("#sides img").first).to_have_js_property("naturalWidth", 400)
    page.goto("/check")
    page.set_input_files("#photos", {"name": "again.pdf", "mimeType": "application/pdf", "buffer": letter})
    expect(page.locator("#results")).to_contain_text("Page 2 matches page 2 of letter.pdf")


def test_an_admin_holds_claims_for_a_signal(service, page):
    service.submit("edited", tagged(scene(0), software="Snapseed"))
    page.log_in(service.token("admin"), "/rules")
    page.get_by_label("Add a rule").check()
    page.get_by_label("Edited").last.check()
    page.follow("Preview")
    expect(page.locator("#preview")).to_contain_text("Newly held: 1 claim")
    page.get_by_label("Also apply them").check()
    page.follow("Save these rules")
    page.goto("/")
    expect(page.locator("a.claim")).to_contain_text("Held for a signal")
