"""Searching and counting the lists."""

from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from copydetect.archive import CaseFilter, ClaimStatus, MatchFilter, searching

CUSTOMERS = ["Zoë@Example.com", 'a"b OR c*', "50%_off", "abcab", "bcabc", "客户七号"]


@pytest.mark.parametrize("counted", [100, 1], ids=["few hits", "many hits"])
def test_a_search_finds_exactly_the_claims_and_pairs_that_contain_it(archive, send, monkeypatch, counted):
    monkeypatch.setattr(searching, "COUNTED", counted)
    monkeypatch.setattr(searching, "_FEW", counted)
    original = send(archive, "first", customer="x")
    for number, customer in enumerate(CUSTOMERS):
        send(archive, f"K{number}", original, customer=customer)
    for text in ["ZOË@", '"b or', "c*", "%_", "_of", "abcab", "cab", "户七号", "七", "zzz", "a\0b", "\ud800ab"]:
        expected = {f"K{n}" for n, customer in enumerate(CUSTOMERS) if text.casefold() in customer.casefold()}
        assert {case.claim for case in archive.cases.page(CaseFilter(search=text))} == expected
        assert {pair.query.claim.claim for pair in archive.matches.all(MatchFilter(search=text))} == expected
    assert archive.matches.count(MatchFilter(search="FIRST")) == len(CUSTOMERS)


def test_a_search_follows_a_correction(archive, send):
    original = send(archive, "A", customer="before")
    send(archive, "B", original)
    archive.history.correct(original.case_id, {"customer": "after"}, "rae")
    for text, found in (("before", 0), ("after", 1)):
        assert archive.cases.count(CaseFilter(search=text)) == archive.matches.count(MatchFilter(search=text)) == found


@pytest.mark.parametrize(("counted", "expected"), [(100, [1, 3, 4]), (2, [1, 2, 2])])
def test_every_tab_is_counted_up_to_the_limit(archive, send, monkeypatch, counted, expected):
    monkeypatch.setattr(searching, "COUNTED", counted)
    clear = [send(archive, f"shop-{number}") for number in range(3)]
    for claim in ("shop-3", "other"):
        send(archive, claim, clear[0])
    tabs = CaseFilter(queued=True, search="shop"), CaseFilter(statuses=(ClaimStatus.CLEAR,), search="shop")
    assert archive.cases.counts([*tabs, CaseFilter(search="shop")]) == expected


@pytest.fixture
def embedded(archive):
    if not archive.database.embedded:
        pytest.skip("about SQLite's own file and planner")
    return archive


def test_no_trigram_of_a_forgotten_customer_stays_in_the_file(embedded, send, bare):
    others = [send(embedded, f"C{number}") for number in range(12)]
    send(embedded, "gone", others[0], customer="ѫѯѱ")
    file = bare.root / "var/archive/archive.db"
    embedded.database.flush_log()
    assert "ѯѱ".encode() in file.read_bytes()
    embedded.forget(customer="ѫѯѱ")
    assert "ѯѱ".encode() not in file.read_bytes()
    assert embedded.cases.count(CaseFilter(search="c11-")) == 1


@contextmanager
def plans():
    """Gives what SQLite planned for the queries of the block."""
    steps = []

    def explain(connection, cursor, statement, parameters, *_):
        if statement.startswith("SELECT"):
            steps.extend(row[3] for row in cursor.connection.execute(f"EXPLAIN QUERY PLAN {statement}", parameters))

    sa.event.listen(sa.Engine, "before_cursor_execute", explain)
    try:
        yield steps
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", explain)


def test_no_list_is_sorted_for_a_page(embedded):
    with plans() as steps:
        for sort in ("amount", "score", "oldest", "newest"):
            for tab in ({}, {"queued": True}, {"statuses": (ClaimStatus.CLEAR,)}):
                embedded.cases.page(CaseFilter(**tab, sort=sort))
        for tab in ({}, {"queue": True}, {"same_order": True}, {"decisions": ("unsure",)}):
            embedded.matches.page(MatchFilter(**tab))
    assert len(steps) >= 16
    assert [step for step in steps if "TEMP B-TREE" in step] == []
