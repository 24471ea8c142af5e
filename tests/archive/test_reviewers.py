"""Several reviewers and writers at once, on both databases."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta

import pytest

from copydetect.archive import Archive, CaseFilter, MatchFilter, NotFound, Stale
from copydetect.archive.cases import queue


@pytest.fixture
def replicas(bare, archive):
    with ExitStack() as stack:
        yield [stack.enter_context(Archive.open(bare)) for _ in range(4)]


@pytest.fixture
def ring(archive, send):
    records = []
    for number in range(14):
        records.append(send(archive, f"R{number}", *records[-3:], day=number + 1))
    return records


def test_a_ring_of_fourteen_takes_one_decision_and_one_undo(archive, send, ring):
    send(archive, "other", send(archive, "unrelated"))
    group = archive.matches.group(ring[-1].id)
    assert (group.records, len(group.pairs), group.truncated) == (tuple(ring), 36, False)
    made = archive.reviews.decide_all({pair.id: pair.review for pair in group.pairs}, "confirmed", "rae", "one mug")
    assert [case.claim for case in archive.cases.page(CaseFilter(queued=True))] == ["other"]

    archive.reviews.decide(made[0].match_id, "unsure", "sam", replaces=made[0].id)
    with pytest.raises(Stale, match="only they"):
        archive.reviews.undo_own(made[1].id, "sam")
    assert archive.reviews.latest("rae") == archive.reviews.undo_own(made[0].id, "rae") == made[1:]
    with pytest.raises(Stale, match="already"):
        archive.reviews.undo_own(made[0].id, "rae")
    assert (archive.reviews.latest("rae"), archive.matches.get(made[0].match_id).reviewer) == ([], "sam")
    assert archive.matches.count(MatchFilter(queue=True)) == 36


def test_a_group_does_not_lead_through_the_catalogue(archive, send, keep):
    shop = keep(archive, "", source="catalogue")
    first, _ = send(archive, "A", shop), send(archive, "B", shop)
    assert archive.matches.group(first.id).records == (shop, first)


def test_one_stale_or_missing_pair_leaves_all_undecided(archive, ring):
    first = archive.reviews.decide(2, "rejected", "sam", replaces=None)
    with pytest.raises(Stale, match="sam has marked match 2 as rejected"):
        archive.reviews.decide_all({1: None, 2: None}, "confirmed", "rae")
    with pytest.raises(NotFound):
        archive.reviews.decide_all({1: None, 2**70: None}, "confirmed", "rae")
    archive.reviews.undo(2, "sam")
    with pytest.raises(Stale):
        archive.reviews.decide(2, "confirmed", "rae", replaces=first.id)
    assert archive.reviews.history(1) == []
    assert archive.reviews.decide(2, "confirmed", "rae", replaces=None).id == archive.matches.get(2).review


def test_of_those_who_decide_at_once_one_wins(replicas, ring):
    with ThreadPoolExecutor(4) as pool:
        tries = [pool.submit(one.reviews.decide, 1, "confirmed", "rae", "", None) for one in replicas]
    assert sorted(type(one.exception()).__name__ for one in tries) == ["NoneType", "Stale", "Stale", "Stale"]


def test_neighbours_stay_put_when_the_rows_above_are_decided(archive, ring):
    which, pair = MatchFilter(queue=True), archive.matches.get(5)
    archive.reviews.decide_all(dict.fromkeys([1, 2, 4, 5]), "confirmed", "sam")
    assert vars(archive.matches.neighbours(which, pair)) == {
        "ahead": 1,
        "total": 32,
        "listed": False,
        "before": 3,
        "after": 6,
    }


def test_reviewers_who_ask_at_once_each_get_their_own_case(archive, replicas, ring):
    with ThreadPoolExecutor(4) as pool:
        handed = list(pool.map(lambda one, name: one.cases.next_for(name), replicas, "abcd"))
    assert len({case.id for case in handed}) == 4
    assert [archive.cases.next_for(name) for name in "abcd"] == handed
    assert archive.cases.take(handed[0].id, "b").assignee == "a"


def test_the_next_case_is_unlinked_skips_on_and_is_freed_in_time(archive, send, monkeypatch):
    old = send(archive, "old")
    first = send(archive, "A", old, amount="30")
    send(archive, "B", first, amount="20")
    send(archive, "C", old, amount="10")
    assert [archive.cases.next_for(name).claim for name in ("rae", "sam")] == ["A", "C"]
    assert archive.cases.next_for("sam", after=archive.cases.of_claim("C").id).claim == "B"
    assert (archive.cases.next_for("tim").claim, archive.cases.next_for("uma")) == ("C", None)

    monkeypatch.setattr(queue, "IN_HAND", timedelta(0))
    archive.cases.next_for("rae")
    assert archive.cases.next_for("uma").claim == "A"


def test_a_reader_of_the_feed_misses_nothing_while_others_write(archive, replicas, send):
    def write(replica, name):
        for number in range(15):
            send(replica, f"{name}{number}", owner=name)

    seen = []
    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, *each) for each in zip(replicas, "abcd", strict=True)]
        while True:
            finished = all(writer.done() for writer in writers)
            seen += (page := archive.events.after(seen[-1].id if seen else 0, 3))
            if finished and not page:
                break
    assert [event.id for event in seen] == list(range(1, 61))
    assert [event.data["claim"] for event in archive.events.after(0, 99, "c")] == [f"c{n}" for n in range(15)]
