"""Moving through the lists, and the pages of errors."""

import html
import re
from datetime import UTC, datetime
from decimal import Decimal
from http import HTTPStatus

import pytest
import sqlalchemy as sa
from playwright.sync_api import expect

from copydetect.archive import ClaimOutcome, Decision, Portion
from copydetect.service.pages import navigation, queue, rings
from copydetect.service.pages.stakes import Stakes


def link(page, key):
    return html.unescape(re.search(rf'href="([^"]+)" aria-keyshortcuts="{key}"', page.text)[1])


def listed(page):
    return re.findall(r'data-row.*?<b class="text"[^>]*>([^<]+)', page.text, re.DOTALL)


def test_next_skips_no_pair_when_a_colleague_decides_rows_above(service, pairs):
    pairs(12)
    browser, csrf = service.logged_in()
    address = link(browser.get("/pairs/9"), "j")
    service.archive.reviews.decide_all(dict.fromkeys(range(1, 9)), Decision.CONFIRMED, "a colleague")
    assert link(browser.get(address), "j") == "/pairs/11"
    decided = browser.post("/pairs/10/review", data={"csrf": csrf, "decision": "rejected"})
    assert decided.headers["location"].startswith("/pairs/11?")


def test_q_returns_to_the_page_that_the_reviewer_came_from(service, pairs, monkeypatch):
    for module in (navigation, queue):
        monkeypatch.setattr(module, "PAGE_SIZE", 2)
    pairs(5)
    browser, _ = service.logged_in()
    for path in ("/pairs?at=2", "/?at=2"):
        second = browser.get(path)
        opened = browser.get(html.unescape(re.search(r'data-row href="([^"]+)', second.text)[1]))
        assert listed(browser.get(link(opened, "q"))) == listed(second) == ["new3", "new4"]


def test_every_filter_holds_on_every_tab(service, plant, pairs):
    pairs(2)
    plant("again", plant("ticket", customer="cy", order="O1"), customer="cy", order="O1")
    service.archive.reviews.decide(1, Decision.CONFIRMED, "Rae")
    service.archive.reviews.decide(2, Decision.CONFIRMED, "Sam")
    browser, _ = service.logged_in()
    assert listed(browser.get("/pairs?status=same_order")) == ["again"]
    assert listed(browser.get("/pairs?status=same_order&relation=other_customer")) == []
    assert listed(browser.get("/?status=confirmed&search=OLD1", follow_redirects=True)) == ["new1"]
    for path in ("/pairs", "/"):
        assert listed(browser.get(f"{path}?status=all&reviewer=Sam")) == ["new2"]
        assert listed(browser.get(f"{path}?status=all&decided_since=2020-01-01")) == ["new1", "new2"]
        assert listed(browser.get(f"{path}?status=all&decided_until=2020-01-01")) == []


def test_the_queue_lists_claims_by_amount_or_confidence(service, plant):
    original = plant("C1")
    plant("sure", original, score=0.99, amount=Decimal(20), currency="EUR")
    plant("dear", original, score=0.7, amount=Decimal(1249), currency="EUR")
    browser, _ = service.logged_in()
    assert listed(page := browser.get("/")) == ["dear", "sure"] and "1,249.00 EUR" in page.text
    assert listed(browser.get("/?sort=score")) == ["sure", "dear"]


def test_a_clean_claim_differs_from_one_that_was_never_sent(service, plant):
    plant("Clean-1", extra={"ticket": "https://desk.example/7", "sly": "javascript:alert(1)"})
    browser, _ = service.logged_in()
    found, near, missing = (
        browser.get("/cases", params={"claim": text}, follow_redirects=True) for text in ("Clean-1", "clean", "C9")
    )
    assert "It was checked, and nothing holds it" in found.text
    assert re.findall(r'href="(\w+:[^"]*)" target', found.text) == ["https://desk.example/7"]
    assert listed(near) == ["Clean-1"]
    assert "was never sent" in missing.text


def test_the_overview_keeps_currencies_apart(service, plant):
    browser, _ = service.logged_in()
    assert "No claims yet" in browser.get("/overview").text
    original = plant("C1", day="2026-03-02")
    plant("C2", original, day="2026-03-03", amount=Decimal(30), currency="EUR")
    plant("C3", original, day="2026-03-10", amount=Decimal(5000), currency="JPY")
    refused = plant("C4", original, day="2026-03-04", amount=Decimal(12), currency="EUR")
    service.archive.history.set_outcome({refused.case_id: None}, ClaimOutcome.REFUSED, "Rae")
    page = browser.get("/overview").text
    bars = re.findall(r'title="Week of 2 Mar · ([^"]+)', page)
    assert {"Claims: 3", "Flagged: 66.7%", "Refused: 12.00 · Held: 30.00"} <= set(bars)
    assert "Week of 9 Mar · Refused: 0.00 · Held: 5,000.00" in page
    assert "C2-buyer" in page.partition('id="customers"')[2]


@pytest.mark.parametrize("most_pairs", [2000, 4])
def test_the_overview_counts_a_ring_as_its_page_does(service, plant, monkeypatch, most_pairs):
    def claim(name, earlier, euros, **fields):
        return plant(name, earlier, amount=Decimal(euros), currency="EUR", **fields)

    paid = claim("paid", plant("first"), 1)
    service.archive.history.set_outcome({paid.case_id: None}, ClaimOutcome.PAID, "Rae")
    claim("A", paid, 10, customer="Ada@Example.com")
    catalogue = plant("", source="catalogue", customer="")
    claim("B", catalogue, 25, customer="ada@example.com")
    claim("alone", catalogue, 30)
    claim("C", plant("other"), 20)
    monkeypatch.setattr(rings, "MOST_PAIRS", most_pairs)
    stakes = Stakes.of(service.archive)
    assert stakes.truncated == (most_pairs == 4)
    assert [(len(one.held), one.amounts["EUR"]) for one in stakes.customers] == [(2, 35), (1, 30), (1, 20)]
    assert [(len(one.customers), one.amounts["EUR"]) for one in stakes.rings] == [(3, 35), (2, 20)]
    browser, _ = service.logged_in()
    listed = browser.get("/overview").text.partition('id="rings"')[2]
    ring = browser.get(re.search('href="(.*?)"', listed)[1]).text
    assert all("3 customers" in page and "35.00" in page for page in (listed, ring))


def test_error_pages_speak_to_a_reviewer(service):
    browser, csrf = service.logged_in()
    browser.headers |= {"Accept": "text/html", "Referer": f"{service.url}/pairs?status=all"}
    answers = [browser.get(path) for path in ("/nowhere", "/cases/9", "/pairs/x", "/?sort=size", "/logout", "/rules")]
    answers += [browser.post("/pairs/1/review", data={"csrf": csrf, "note": "long " * size}) for size in (900, 20_000)]
    assert [answer.status_code for answer in answers] == [404, 404, 422, 422, 405, 403, 422, 413]
    for answer in answers:
        assert HTTPStatus(answer.status_code).phrase not in answer.text
        assert re.search(r'role="alert">\w', answer.text) and 'href="/pairs?status=all"' in answer.text
        assert not re.search("Input should|String should|Field required", answer.text)


def test_the_pages_say_what_is_unchecked_and_list_what_a_backfill_finds(page, service, entry):
    days = {"old": datetime(2024, 3, 4, tzinfo=UTC), "new": datetime(2024, 5, 6, tzinfo=UTC)}
    list(service.detector.add([entry(claim, 0, submitted_at=day) for claim, day in days.items()]))
    page.log_in(service.token("review"))
    for path in ("/", "/pairs", "/overview", "/linked", "/linked?claim=new"):
        page.goto(path)
        expect(page.locator("#unchecked")).to_contain_text("Not checked yet: 2 photos, from 4 Mar 2024 on")
    expect(page.get_by_text("“new” has not been checked yet")).to_be_visible()

    list(service.detector.backfill(Portion()))
    page.reload()
    expect(page.heading).to_have_text("2 linked claims")
    expect(page.locator("#unchecked")).to_have_count(0)
    page.goto("/pairs")
    expect(page.get_by_text("The queue is clear")).to_be_visible()
    page.follow("From history 1", "link")
    expect(page.locator(".pair")).to_contain_text("the very same file")


@pytest.mark.parametrize("address", ["/cases/1", "/linked?claim=first", "/pairs/1"])
def test_a_page_asks_the_database_no_more_often_for_a_picture_that_many_sent(service, plant, address):
    first, (client, _), asked, counts = plant("first"), service.logged_in(), [], []
    sa.event.listen(service.archive.database._engine, "before_cursor_execute", lambda *call: asked.append(call[2]))
    for numbers in (range(2), range(2, 22)):
        for number in numbers:
            plant(f"copy{number}", first)
        asked.clear()
        assert client.get(address).status_code == 200
        counts.append(len(asked))
    assert counts[1] < counts[0] + 20  # the service's own upkeep may ask a few times
