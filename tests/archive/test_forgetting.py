"""What forgetting takes, what it leaves, and what `export` tells."""

import csv
import json
import time
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime

import pytest

from copydetect.archive import Archive, Decision, Match, MatchFilter, Role, backup, schema
from copydetect.archive.answers import Checked
from copydetect.archive.photos import photo_key
from copydetect.decision import Judgement, Verdict
from copydetect.detector import Detector
from copydetect.photos import Claim, Entry
from copydetect.storage import Undeletable


def matched(archive, query, reference):
    """Stores the pair as the query's answer, and gives its id."""
    match = Match.of(query.claim, reference, Judgement(Verdict.COPY, 0.9))
    return archive.answers.store(Checked(query, [match], Verdict.DISTINCT, "r1"))[0].matches[0].id


def queue(archive):
    return {
        (pair.query.claim.claim, pair.reference.claim.claim) for pair in archive.matches.all(MatchFilter(queue=True))
    }


def test_a_customers_claim_goes_whole_though_one_row_names_them(bare, keep, run):
    with Archive.open(bare) as archive:
        keep(archive, "C1", b"first", customer="ada")
        keep(archive, "C1", b"second")
        archive.answers.store_unreadable(Entry("cut.jpg", b"", Claim("C2", "ada")), "digest", "cut off", "", "r1")
        keep(archive, "C2", b"third")
        staying = [keep(archive, "C1", b"bob's", customer="bob"), keep(archive, "C3"), keep(archive, "", b"no claim")]
        archive.datasets.record("v1", [("d1", Claim("C9", "ada")), ("d2", Claim("C9")), ("d3", Claim("C8"))])
        archive.datasets.record("v2", [("d4", Claim("C1"))])

        ran = run("forget", "--customer", "ada")
        assert ("4 photos" in ran.out, "purge v1" in ran.out, "purge v2" in ran.out) == (True, True, True)
        assert list(archive.records.all()) == staying
        assert len(list(archive.store.keys("photos"))) == 3
        assert [archive.datasets.is_forgotten(f"d{n}") for n in (1, 2, 3, 4)] == [True, True, False, True]


@pytest.mark.parametrize("how", ["forget", "retention", "interrupted"])
def test_matches_among_those_who_remain_are_found_again(live, entry, how):
    first = [entry(f"A{n}", 0, customer="ada", submitted_at=datetime(2004, 3, n, tzinfo=UTC)) for n in (1, 2, 3)]
    with Detector.open(live) as detector:
        archive = detector.archive
        list(detector.check([*first, *(entry(name, 0, customer=name) for name in "BCD")], add=True))
        assert {reference for _, reference in queue(archive)} == {"A1", "A2", "A3"}
        if how == "forget":
            detector.forget(customer="ada")
        elif how == "retention":
            detector.expire(30)
        else:
            archive.forget(customer="ada")
            detector.maintain()
        assert queue(archive) == {("C", "B"), ("D", "B"), ("D", "C")}
        assert [archive.answers.of_claim(name)[0].verdict for name in "BCD"] == ["distinct", "copy", "copy"]
        assert list(archive.records.to_recheck()) == []


def test_checking_again_keeps_a_decision_and_never_matches_a_photo_with_itself(live, entry):
    with Detector.open(live) as detector:
        archive, unclaimed = detector.archive, Entry("x.jpg", entry("", 0, crop=20).source, origin="https://shop/x")
        *_, last = detector.check([entry("A", 0), entry("B", 0), unclaimed], add=True)
        [kept] = [match for match in last.matches if match.reference.claim.claim == "B"]
        archive.reviews.decide(kept.id, Decision.CONFIRMED, "rita")
        detector.forget(claim="A")
        assert archive.answers.of_record(last.record.id).matches == (kept,)
        assert [(pair.id, pair.decision) for pair in archive.matches.all(MatchFilter())] == [(kept.id, "confirmed")]


def test_a_decided_claim_keeps_its_outcome_and_nothing_of_the_forgotten_side(bare, keep, client_of):
    with Detector.open(bare) as detector, client_of(bare, detector) as client:
        archive = detector.archive
        earlier = keep(archive, "earlier")
        gone = keep(archive, "C-gone", customer="ada-lovelace", order="O-gone")
        decided, undecided = (
            matched(archive, keep(archive, "later"), gone),
            matched(archive, keep(archive, "open"), gone),
        )
        archive.reviews.decide(decided, Decision.CONFIRMED, "rita", "the same as ada-lovelace's")
        archive.reviews.decide(decided, Decision.REJECTED, "sam")
        archive.reviews.undo(decided, "sam")
        archive.reviews.decide(matched(archive, gone, earlier), Decision.REJECTED, "sam")
        client.delete("/v1/customers/ada-lovelace")

        def outcome(claim, **headers):
            answer = client.get(f"/v1/claims/{claim}", headers=headers).json()
            return answer["verdict"], [(pair["decision"], pair["reviewer"]) for pair in answer["photos"][0]["settled"]]

        assert outcome("later") == ("copy", [("confirmed", "rita")])
        assert outcome("earlier") == ("distinct", [("rejected", "sam")])
        assert outcome("open") == ("distinct", [])
        assert archive.matches.get(undecided) is None
        with archive.database.read() as connection:
            rows = repr([connection.execute(table.select()).all() for table in schema.metadata.sorted_tables])
        assert not any(name in rows for name in ("ada-lovelace", "C-gone", "O-gone"))

        client.post("/login", data={"token": archive.tokens.create("rita", Role.REVIEW)})
        page = client.get("/linked", params={"search": "later"}).text
        assert "matched a photo that has been forgotten" in page and "Confirmed" in page
        client.delete("/v1/claims/later")
        assert len(archive.database.rows(schema.settled.select())) == 1


def test_a_decided_claim_that_is_sent_again_is_told_the_same(live, entry, client_of):
    with Detector.open(live) as detector, client_of(live, detector) as client:
        shop = {"Authorization": f"Bearer {detector.archive.tokens.create('shop', Role.SUBMIT)}"}

        def submit(claim):
            return client.post("/v1/claims", data={"claim": claim}, files={"photos": entry("", 0).source}, headers=shop)

        submit("C1")
        [match] = submit("C2").json()["photos"][0]["matches"]
        detector.archive.reviews.decide(match["id"], Decision.CONFIRMED, "rita")
        client.delete("/v1/claims/C1")
        assert submit("C2").json()["verdict"] == "copy"
        [pair] = client.get("/v1/claims/C2", headers=shop).json()["photos"][0]["settled"]
        assert (pair["id"], pair["verdict"], pair["decision"], pair["reviewer"]) == (match["id"], "copy", None, None)


def test_check_writes_a_row_for_a_decided_match_whose_other_side_is_forgotten(workspace, entry, run, tmp_path):
    for name in ("first", "second"):
        (tmp_path / f"{name}.jpg").write_bytes(entry("", 0).source)
    run("check", tmp_path / "first.jpg", "--add", "--claim-from", "(?P<claim>first)")
    run("check", tmp_path / "second.jpg", "--add")
    with Archive.open(workspace) as archive:
        archive.reviews.decide(1, Decision.CONFIRMED, "rita")
    run("forget", "--claim", "first")
    run("check", tmp_path / "second.jpg", "--add", "--csv", tmp_path / "found.csv")
    [row] = csv.DictReader((tmp_path / "found.csv").read_text().splitlines())
    assert (row["reference_id"], row["verdict"], row["score"], "confirmed" in row["reasons"]) == (
        "",
        "copy",
        "1.0",
        True,
    )


def test_forget_names_the_notes_that_still_mention_the_customer_and_can_delete_them(bare, keep, run, client_of):
    with Detector.open(bare) as detector, client_of(bare, detector) as client:
        archive = detector.archive
        keep(archive, "C-17", customer="ada")
        pair = matched(archive, keep(archive, "C2"), keep(archive, "C3"))
        texts = "Ada's brother", "see C-17.", "sent from Canada, like C-170"
        by_name, by_claim, _ = (archive.reviews.decide(pair, Decision.UNSURE, "rita", text) for text in texts)

        out = run("forget", "--customer", "ada").out
        assert [line.split()[-1] for line in out.splitlines() if "--note" in line] == [
            str(by_name.id),
            str(by_claim.id),
        ]
        assert client.delete("/v1/customers/ada").json()["notes"] == [{"note": by_name.id, "match": pair}]
        assert (run("forget", "--note", by_name.id).status, run("forget", "--note", 99).status) == (0, 1)
        assert [review.note for review in archive.reviews.history(pair)] == ["", *texts[1:]]


def on_disk(workspace, name):
    return any(name in file.read_bytes() for file in (workspace.var / "archive").glob("archive.db*"))


def test_forgetting_during_a_long_read_stalls_no_writer_and_says_what_lingers(workspace, keep, run):
    (workspace.root / "copydetect.toml").write_text("archive.starter = false")
    with Archive.open(workspace) as archive, Archive.open(workspace) as other, ThreadPoolExecutor() as pool:
        keep(archive, "C1", customer="ada-lovelace")
        with archive.database.read() as snapshot:
            snapshot.execute(schema.records.select()).all()
            forgetting, slowest = pool.submit(archive.forget, customer="ada-lovelace"), 0.0
            while not forgetting.done():
                start = time.monotonic()
                other.notes.set("now", start)
                slowest = max(slowest, time.monotonic() - start)
                time.sleep(0.05)
            assert forgetting.result().in_log and slowest < 1.5
        assert on_disk(workspace, b"ada-lovelace")
        run("tidy")
        assert not on_disk(workspace, b"ada-lovelace")


def test_forgetting_while_a_backup_copies_the_photos_leaves_no_trace_in_either(workspace, keep, tmp_path):
    with Archive.open(workspace) as archive:
        keep(archive, "C1", customer="ada-lovelace")

        def forget(_):
            assert not archive.forget(customer="ada-lovelace").in_log
            assert not on_disk(workspace, b"ada-lovelace")

        assert backup(workspace, tmp_path / "backup", forget) == 0


def test_export_gives_all_that_forget_would_take_and_nothing_of_others(bare, keep, run, tmp_path):
    with Archive.open(bare) as archive:
        own = keep(archive, "C1", b"first", customer="Ada@Example.com", extra={"phone": "555"})
        keep(archive, "C1", b"second")
        pair = matched(archive, own, keep(archive, "C-bob", customer="bob"))
        archive.reviews.decide(pair, Decision.CONFIRMED, "rita", "the same dent")
        archive.datasets.record("v1", [(own.digest, own.claim)])
        archive.datasets.record("v2", [("digest", Claim("C-bob", "bob"))])
    ran = run("export", "--customer", "ada@example.com", "--photos", tmp_path / "photos")
    held = json.loads(ran.out)
    first, second = held["photos"]
    assert (first["customer"], first["extra"], first["verdict"]) == ("Ada@Example.com", {"phone": "555"}, "copy")
    assert [(match["relation"], match["decision"]) for match in first["matches"]] == [("other_customer", "confirmed")]
    assert (second["claim"], second["verdict"], second["matches"]) == ("C1", None, [])
    assert ([note["text"] for note in held["notes"]], held["dataset_versions"]) == (["the same dent"], ["v1"])
    assert [(tmp_path / "photos" / each["file"]).read_bytes() for each in held["photos"]] == [b"first", b"second"]
    assert "bob" not in ran.out
    assert "isn't empty" in run("export", "--customer", "bob", "--photos", tmp_path / "photos").err
    assert json.loads(run("export", "--customer", "nobody").out)["photos"] == []


def test_a_file_that_the_store_keeps_holds_up_neither_other_erasures_nor_the_upkeep(bare, keep, monkeypatch):
    with Detector.open(bare) as detector:
        archive, store = detector.archive, detector.archive.store
        locked = {photo_key(keep(archive, "C1", b"locked %d" % n).digest) for n in range(25)}
        keep(archive, "C1")
        keep(archive, "C2")
        delete, rechecked = store.delete, []

        def refusing(key):
            if key in locked:
                raise Undeletable(key)
            delete(key)

        with monkeypatch.context() as patch:
            patch.setattr(store, "delete", refusing)
            patch.setattr("copydetect.detector.upkeep.recheck", rechecked.append)
            for work in (lambda: detector.forget(claim="C1"), lambda: detector.forget(claim="C2"), detector.maintain):
                with pytest.raises(Undeletable):
                    work()
        assert ({key for key, _ in store.keys("photos")}, len(rechecked)) == (locked, 1)
        detector.maintain()
        assert list(store.keys("photos")) == []


def test_claims_are_stored_while_the_store_deletes_and_the_same_bytes_wait_for_it(archive, keep, monkeypatch):
    keep(archive, "A", b"sent twice")
    delete, again = archive.store.delete, []

    def slow_delete(key):
        pool.submit(keep, archive, "B").result(20)
        again.append(pool.submit(keep, archive, "C", b"sent twice"))
        assert not wait(again, 0.3).done
        delete(key)

    monkeypatch.setattr(archive.store, "delete", slow_delete)
    with ThreadPoolExecutor(1) as pool:
        archive.forget(claim="A")
    assert archive.read(again[0].result().digest) == b"sent twice"
