"""Statuses, outcomes, corrections and hold rules, on both databases."""

from datetime import UTC, date, datetime, timedelta

import pytest

from copydetect.archive import ANY, DEFAULT_RULES, CaseFilter, HoldRule, Match, MatchFilter, Portion, Stale, schema
from copydetect.archive.answers import Checked
from copydetect.archive.holders import Asker
from copydetect.decision import Judgement, Verdict
from copydetect.photos import Claim, Entry

QUEUE = CaseFilter(queued=True)


@pytest.fixture(autouse=True)
def every_case_ends_in_step(archive):
    yield
    assert archive.cases.mend() == 0


def statuses(archive, *claims):
    return " ".join(archive.cases.of_claim(claim).status for claim in claims)


def heard(archive, claim):
    return " ".join(
        event.data.get("match", {}).get("claim") or event.data["status"] for event in events(archive, claim)
    )


def events(archive, claim):
    return [event for event in archive.events.after(0, 500) if event.data["claim"] == claim]


def pairs(archive, **which):
    return sorted(archive.matches.all(MatchFilter(**which)), key=lambda pair: pair.id)


def listed(archive, which=QUEUE):
    return " ".join(case.claim for case in archive.cases.page(which))


def test_a_match_holds_the_later_claim_until_all_are_rejected(archive, send):
    a, b = send(archive, "A", day=1), send(archive, "B", day=2)
    send(archive, "C", a, b, day=3)
    first, second = pairs(archive)
    assert (statuses(archive, "A", "C"), listed(archive), archive.cases.of_claim("never")) == (
        "clear pending",
        "C",
        None,
    )
    archive.reviews.decide(first.id, "rejected", "rae")
    archive.reviews.decide(second.id, "confirmed", "rae")
    assert (statuses(archive, "C"), listed(archive)) == ("pending", "")
    archive.reviews.decide(second.id, "rejected", "rae")
    archive.reviews.undo(second.id, "rae")
    assert (heard(archive, "A"), heard(archive, "C")) == ("clear C", "pending clear pending")
    assert [event.data["previous"] for event in events(archive, "C")] == [None, "pending", "clear"]


def test_the_later_claim_is_held_though_it_was_sent_first(archive, send):
    send(archive, "early", send(archive, "late", day=9), day=1)
    assert (heard(archive, "late"), heard(archive, "early")) == ("clear pending", "late clear")


def test_nobody_hears_clear_between_two_photos_of_a_claim(archive, send):
    old = send(archive, "old")
    send(archive, "new", last=False)
    assert (statuses(archive, "new"), heard(archive, "new")) == ("incomplete", "")
    send(archive, "new", old)
    assert heard(archive, "new") == "pending"


def test_history_is_clear_but_unchecked_and_makes_no_event(archive, keep):
    keep(archive, "old")
    keep(archive, "shop", source="catalogue")
    case = archive.cases.of_claim("old")
    assert (case.status, case.unchecked, archive.events.after(0, 9)) == ("clear", 1, [])
    assert archive.cases.of_claim("shop") is None


def test_a_claim_with_an_unreadable_or_absent_file_is_never_clear(archive, send):
    send(archive, "A", send(archive, "old"), last=False)
    archive.answers.store_unreadable(Entry("x.jpg", b"x", Claim("A")), "x", "not a photo", "shop", "release")
    archive.cases.close(["A"])
    archive.reviews.decide(pairs(archive)[0].id, "rejected", "rae")
    assert (heard(archive, "A"), archive.cases.of_claim("A").unread) == ("pending incomplete", 1)
    send(archive, "B", last=False)
    archive.cases.close(["B"], whole=False)
    send(archive, "B")
    assert heard(archive, "B") == "incomplete clear"


def test_within_one_order_only_a_doctored_photo_is_queued(archive, send):
    same = {"customer": "ada", "order": "7"}
    first = send(archive, "first", **same)
    send(archive, "reopened", first, **same)
    send(archive, "doctored", first, changed=((1, 1, 2, 2),), **same)
    assert (statuses(archive, "reopened", "doctored"), listed(archive)) == ("clear pending", "doctored")
    assert pairs(archive, queue=True) == pairs(archive, across=True) == pairs(archive)[1:]
    assert [pair.apart for pair in pairs(archive, same_order=True)] == [True, False]


def test_an_outcome_is_the_status_and_decides_no_pair(archive, send):
    old = send(archive, "old")
    case = send(archive, "new", old).case_id
    [waiting] = archive.history.set_outcome({case: None}, "waiting", "rae", "asked for a video")
    assert (statuses(archive, "new"), listed(archive), pairs(archive)[0].decision) == ("waiting", "", None)
    send(archive, "new")
    assert (statuses(archive, "new"), listed(archive)) == ("waiting", "new")

    with pytest.raises(Stale, match="rae has marked it as waiting"):
        archive.history.set_outcome({old.case_id: None, case: None}, "paid", "sam")
    [paid] = archive.history.set_outcome({case: waiting.id}, "paid", "sam")
    for step, by in ((paid, "rae"), (waiting, "rae")):
        with pytest.raises(Stale):
            archive.history.undo(step.id, by)
    archive.history.undo(paid.id, "sam")
    archive.history.undo(waiting.id, "rae")
    assert (heard(archive, "new"), statuses(archive, "old")) == ("pending waiting paid waiting pending", "clear")


def test_a_new_match_brings_a_paid_claim_back_to_the_queue(archive, send):
    old = send(archive, "old")
    archive.history.set_outcome({send(archive, "new").case_id: ANY}, "paid", "rae")
    send(archive, "new")
    assert listed(archive) == ""
    send(archive, "new", old)
    assert (statuses(archive, "new"), listed(archive)) == ("paid", "new")


def test_a_correction_relates_the_pairs_anew(archive, send):
    a = send(archive, "A", customer="ada", order="7", day=5)
    b = send(archive, "B", a, customer="adda", order="7", day=6)
    step = archive.history.correct(b.case_id, {"customer": "ada", "amount": "1.249,00 €"}, "rae", "a typo")
    assert step.changes["customer"] == ["adda", "ada"] and step.changes["amount"] == [None, 1249]
    assert (pairs(archive)[0].relation, heard(archive, "B")) == ("same_order", "pending clear")
    assert archive.history.correct(b.case_id, {"customer": "ada"}, "rae") is None

    archive.history.correct(b.case_id, {"order": "", "submitted_at": datetime(2026, 1, 1, tzinfo=UTC)}, "rae")
    assert (statuses(archive, "A", "B"), pairs(archive)[0].reuse.id) == ("pending clear", a.id)
    assert listed(archive, CaseFilter(customer="ada")) == "B A"
    assert len(archive.history.of(b.case_id)) == 2


def test_rules_are_previewed_and_reach_back_only_if_asked(archive, send):
    old = send(archive, "old")
    for claim, amount, score in (
        ("cheap", "9 €", 0.99),
        ("dear", "90 €", 0.99),
        ("weak", "90 €", 0.6),
        ("?", "", 0.99),
    ):
        send(archive, claim, old, amount=amount, score=score)
    rules = [HoldRule(verdicts=["copy"], min_score=0.9, min_amount=50, currency="€")]
    preview = archive.rules.preview(rules)
    assert (preview.claims, preview.held_now, preview.held_then, preview.newly_held) == (5, 4, 2, ())
    assert [case.claim for case in preview.released] == ["weak", "cheap"]
    assert archive.rules.get() == DEFAULT_RULES

    archive.rules.set(rules)
    later = send(archive, "later", old, amount="9 €", score=0.99)
    assert (archive.rules.get(), statuses(archive, "cheap", "later")) == (tuple(rules), "pending clear")
    archive.history.correct(later.case_id, {"amount": "900"}, "rae")
    archive.rules.set(rules, days=30)
    assert (listed(archive), heard(archive, "cheap")) == ("later dear ?", "pending clear")


def test_the_queue_sorts_and_filters(archive, send):
    old = send(archive, "old", day=1)
    send(archive, "A", old, amount="10 €", score=0.99, day=4, order="X-77")
    send(archive, "B", old, amount="$30", score=0.8, day=2)
    send(archive, "C", old, score=0.9, day=3)
    orders = {sort: listed(archive, CaseFilter(True, sort=sort)) for sort in ("amount", "score", "oldest", "newest")}
    assert orders == {"amount": "B A C", "score": "A C B", "oldest": "B C A", "newest": "A C B"}
    assert (listed(archive, CaseFilter(search="x-7")), listed(archive, CaseFilter(currency="USD"))) == ("A", "B")

    review = archive.reviews.decide(pairs(archive)[0].id, "confirmed", "rae")
    archive.history.set_outcome({archive.cases.of_claim("B").id: ANY}, "refused", "sam")
    soon = review.at + timedelta(microseconds=1)
    assert (listed(archive, CaseFilter(reviewer="rae")), listed(archive, CaseFilter(decided_since=soon))) == ("A", "B")
    assert pairs(archive, reviewer="rae", decided_until=soon) == pairs(archive)[:1]
    assert pairs(archive, reviewer="sam") == pairs(archive, decided_since=soon) == []
    assert archive.cases.count(QUEUE) == 1


def test_the_overview_keeps_weeks_and_currencies_apart(archive, send, keep):
    keep(archive, "history", submitted_at=datetime(2026, 3, 3, tzinfo=UTC))
    old, other, shop = send(archive, "old", day=1), send(archive, "other", day=1), keep(archive, "", source="catalogue")
    send(archive, "A", old, amount="10,50 €", day=7, customer="Ada@Example.com")
    send(archive, "B", old, amount="$30", day=7)
    send(archive, "C", shop, amount="25 €", day=15, customer="ada@example.com")
    send(archive, "D", shop, amount="1 €", day=15)
    refused = send(archive, "E", other, amount="70 €", day=15)
    archive.reviews.decide(pairs(archive, claim="E")[0].id, "confirmed", "rae")
    archive.history.set_outcome({refused.case_id: ANY}, "refused", "rae")

    first, empty, last = archive.overview.weeks(3)
    assert (first.start, first.claims, first.checked, first.flagged) == (date(2026, 3, 2), 5, 4, 2)
    assert (first.held, first.queued, empty.claims, empty.wait) == ({"EUR": 10.5, "USD": 30}, 2, 0, None)
    assert (last.reviewed, last.confirmed, last.held, last.refused) == (1, 1, {"EUR": 26}, {"EUR": 70})
    assert timedelta(0) <= first.wait < archive.overview.queue_age() + timedelta(seconds=2)


def test_forgetting_takes_a_case_whole_and_leaves_a_confirmed_hold(archive, send):
    gone = send(archive, "gone", customer="eva", day=1)
    confirmed, _ = send(archive, "confirmed", gone, day=2), send(archive, "undecided", gone, day=2)
    archive.reviews.decide(pairs(archive)[0].id, "confirmed", "rae")
    archive.history.set_outcome({gone.case_id: ANY}, "paid", "rae", "eva rang")
    archive.history.correct(confirmed.case_id, {"customer": "eva"}, "rae")
    archive.history.correct(confirmed.case_id, {"customer": "bo"}, "rae", "not Eva after all")

    [step] = archive.forget(customer="eva").steps
    archive.reviews.erase_note(step.id)
    assert archive.cases.of_claim("gone") is None
    assert (statuses(archive, "confirmed", "undecided"), heard(archive, "undecided")) == (
        "pending incomplete",
        "pending",
    )
    stored = repr([archive.database.rows(table.select()) for table in (schema.cases, schema.steps, schema.events)])
    assert "bo" in stored and "eva" not in stored.lower() and "gone" not in stored


def test_a_case_that_is_out_of_step_is_mended(archive, send):
    send(archive, "B", send(archive, "A"))
    with archive.database.write() as transaction:
        transaction.execute(schema.cases.update().where(schema.cases.c.claim == "B").values(status="clear"))
        transaction.execute(schema.cases.delete().where(schema.cases.c.claim == "A"))
    assert (archive.cases.mend(), statuses(archive, "A", "B")) == (2, "clear pending")


def test_answers_that_are_stored_together_are_each_their_own_and_share_a_pair_that_both_found(archive, keep):
    a, b, honest, live, source = (keep(archive, name, name.encode()) for name in ("a", "b", "c", "live", "source"))

    def checked(record, other, verdict=Verdict.COPY, backfill_to=source.id):
        return Checked(
            record, [Match.of(record.claim, other, Judgement(verdict, 1))], Verdict.DISTINCT, "r", backfill_to
        )

    checks = checked(a, b), checked(honest, a, Verdict.DISTINCT), checked(b, a), checked(live, source, backfill_to=0)
    answers = archive.answers.store(*checks)
    assert [answer.verdict for answer in answers] == ["copy", "distinct", "copy", "copy"]
    assert [answer.matches[0].id for answer in answers] == [1, None, 1, 2]
    assert [answer.matches[0].id for answer in archive.answers.store(*checks)] == [1, None, 1, 2]
    assert [event.match_id for event in archive.events.after(0, 100) if event.match_id] == [2]
    assert (archive.unchecked.waiting().photos, archive.cases.mend()) == (1, 0)


def test_a_record_that_is_answered_twice_in_one_transaction_keeps_its_first_answer(archive, keep):
    source, copy = (keep(archive, name, name.encode()) for name in ("source", "copy"))
    found = [[Match.of(copy.claim, source, Judgement(Verdict.COPY, score))] for score in (0.9, 0.8)]
    first, second = archive.answers.store(*(Checked(copy, own, Verdict.DISTINCT, "r") for own in found))
    assert first.matches == second.matches and second.matches[0].judgement.score == 0.9


def test_a_backfill_compares_by_date_and_holds_only_when_asked(archive, keep):
    days = {name: datetime(2025, 3, day, tzinfo=UTC) for name, day in (("late", 9), ("early", 2), ("middle", 5))}
    added = {name: keep(archive, name, b"one photo", submitted_at=day) for name, day in days.items()}
    [(page, last)] = archive.unchecked.pages(Portion(start=archive.unchecked.cuts(1)[1]))
    assert [standing.record for standing in page] == [added["middle"], added["late"]]
    own = added["middle"]
    asker = Asker(page[0].key, own.digest, "middle", before=last + 1, dated=own)
    assert archive.holders.several(own.digest, asker, 3) == [added["early"]]
    found = [Match.of(own.claim, added["early"], Judgement(Verdict.COPY, 1))]
    archive.answers.store(Checked(own, found, Verdict.COPY, "r", last))
    assert (archive.unchecked.waiting().photos, statuses(archive, "middle")) == (2, "clear")
    assert (archive.unchecked.hold(days["late"]), archive.unchecked.hold(days["middle"])) == (0, 1)
    assert statuses(archive, "middle") == "pending"
