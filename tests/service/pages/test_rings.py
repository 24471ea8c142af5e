"""Rings, their pictures, and the count of a checked photo's matches."""

import re

import numpy as np
import pytest

from copydetect.service.pages.graph import Graph
from copydetect.service.pages.rings import Ring

LEFT, RIGHT = (np.array([[2.0, 0, -shift], [0, 1, 0], [0, 0, 1]]) for shift in (0, 40))  # halves of a collage


def drawn(service, claim):
    """Each sender, with the claims whose photos stand for what they sent."""
    graph = Graph.of(Ring.around(service.archive, claim=claim), claim=claim)
    return {each.name: {graph.photos[row].record.claim.claim for row in each.sent} for each in graph.senders}


@pytest.mark.parametrize("day", ["2026-01-01", "2026-06-01"])
def test_a_collage_does_not_make_one_stranger_the_sender_of_anothers_photo(service, plant, day):
    a, b = plant("A", day="2026-02-01"), plant("B", day="2026-03-01")
    collage = plant("C", (a, LEFT), (b, RIGHT), day=day)
    plant("D", collage, (a, LEFT), day="2026-07-01")
    plant("E", collage, (b, RIGHT), day="2026-08-01")
    senders = drawn(service, "C")
    assert (senders["A-buyer"], senders["B-buyer"], senders["C-buyer"]) == ({"A"}, {"B"}, {"A", "B", "C"})


@pytest.mark.parametrize(
    ("days", "first"),
    [
        (["2026-01-01", "2026-01-01"], []),
        ([None, None], []),
        (["2026-01-01", None], []),
        (["2026-05-01", "2026-01-01", "2026-05-01"], ["C1"]),
        ([None, "2026-05-01", "2026-01-01"], ["C2"]),
    ],
)
def test_first_seen_goes_by_the_dates_alone(service, plant, days, first):
    records = []
    for number, day in enumerate(days):
        records.append(plant(f"C{number}", *records, day=day))
    timeline = service.logged_in()[0].get("/linked?match=1").text.partition("Timeline")[2].split("<li>")
    assert [re.search("<b>(.*?)</b>", each)[1] for each in timeline if "First seen here" in each] == first


def test_the_list_and_each_rings_page_count_alike(service, plant):
    catalogue = plant("", source="catalogue", customer="")
    for claim in ("stained", "scratched"):
        plant(claim, catalogue)
    ticket = plant("ticket", plant("theirs"), customer="cy", order="O1")
    plant("reopened", ticket, customer="cy", order="O1")
    browser, _ = service.logged_in()
    rows = re.findall(r'data-row href="([^"]+)".*?<b>(.*?)</b>', browser.get("/linked").text, re.DOTALL)
    alone = "1 linked claim from 1 customer, and the catalogue"
    assert [summary for _, summary in rows] == ["2 linked claims from 2 customers", alone, alone]
    for address, summary in rows:
        assert f"<h1>{summary}</h1>" in browser.get(address).text
    for search in ("TICKET", "Theirs-Buyer"):
        assert f"<h1>{rows[0][1]}</h1>" in browser.get("/linked", params={"search": search}).text


def test_a_ring_of_72_is_counted_whole_and_drawn_on_one_screen(service, plant):
    records = []
    for number in range(72):
        records.append(plant(f"C{number}", *records[:3]))
    browser, _ = service.logged_in()
    for path in ("/linked", "/linked?claim=C50"):
        assert ">72 linked claims from 72 customers<" in browser.get(path).text
    graph = Graph.of(Ring.around(service.archive, claim="C50"), claim="C50")
    assert graph.height < 600
    assert [each.name for each in graph.senders[-2:]] == ["C50-buyer", "66 more senders"]


def test_a_check_counts_every_claim_that_holds_the_file(service, photo):
    for number in range(5):
        service.submit(f"C{number}", photo(0))
    browser, csrf = service.logged_in()
    assert "Matches 5 photos" in browser.post("/check", data={"csrf": csrf}, files={"photos": photo(0)}).text
