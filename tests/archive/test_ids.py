"""One id is one id however it is spelt, in new rows and in those of format 1."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command, config

from copydetect import archive as package
from copydetect.archive import Archive, CaseFilter, MatchFilter, Relation
from copydetect.archive.archive import DATABASE
from copydetect.archive.database import database_url
from copydetect.archive.holders import Asker
from copydetect.archive.photos import digest_of, photo_key
from copydetect.archive.rows import hashed
from copydetect.decision import Judgement, Verdict
from copydetect.photos import Claim
from copydetect.service.pages.graph import Graph
from copydetect.service.pages.rings import Ring
from copydetect.storage import open_store

DECOMPOSED = "Jose\u0301"


@pytest.mark.parametrize(
    ("sent", "asked"), [("Eva@Example.com", "EVA@example.COM"), (DECOMPOSED, "José"), ("José", DECOMPOSED)]
)
def test_a_customer_is_shown_as_sent_and_found_in_any_spelling(bare, keep, run, sent, asked):
    record = keep(bare, "C1", customer=sent)
    assert record.claim.customer == sent
    assert Relation.between(record.claim, Claim("C2", asked)) is Relation.SAME_CUSTOMER
    assert len(json.loads(run("export", "--customer", asked).out)["photos"]) == 1
    assert ": 1 photo " in run("forget", "--customer", asked).out


def test_case_counts_in_other_ids_and_a_placeholder_forgets_nobody(bare, keep, run):
    keep(bare, "C1", customer="Eva")
    keep(bare, "C2")
    assert "holds no photos" in run("forget", "--customer", "eva").out
    assert [run("forget", "--customer", nothing).status for nothing in ("N/A", "\u200b")] == [2, 2]


def test_two_spellings_of_a_claim_are_one_claim(bare, keep):
    with Archive.open(bare) as archive:
        first = keep(archive, "Eva@Example.com", b"photo")
        assert keep(archive, "eva@example.com", b"photo") == first
        assert archive.holders.several(first.digest, Asker("key", "digest", "EVA@example.com"), 3) == []


class FormatOne:
    """Writes rows as the first release did."""

    def __init__(self, workspace):
        root, settings = workspace.root, workspace.settings
        (root / DATABASE).parent.mkdir(parents=True)
        self.store = open_store(settings.storage, root, root, root)
        self.engine = sa.create_engine(database_url(settings.archive.url, root, root / DATABASE), poolclass=sa.NullPool)
        self.tables, self.now = sa.MetaData(), datetime.now(UTC)
        with self.engine.begin() as connection:
            options = config.Config(attributes={"connection": connection})
            options.set_main_option("script_location", str(Path(package.__file__).with_name("migrations")))
            command.upgrade(options, "0001")
            self.tables.reflect(connection)
        self.files, self.records = {}, 0

    def insert(self, table, **row):
        with self.engine.begin() as connection:
            connection.execute(self.tables.tables[table].insert(), row)
            counters = {"files": len(self.files), "records": self.records}
            connection.execute(self.tables.tables["state"].update(), counters)

    def record(self, claim, customer="", order="", data=None, **more):
        digest = digest_of(data := data or f"photo {self.records}".encode())
        if digest not in self.files:
            self.files[digest] = len(self.files) + 1
            self.store.put(photo_key(digest), data)
            self.insert("files", id=self.files[digest], digest=digest, width=4, height=3)
        self.records += 1
        row = dict.fromkeys(("product", "category", "shoot", "owner", "release"), "") | {
            "id": self.records,
            "key": hashed(f"claim {digest} {claim}"),
            "name": f"{self.records}.jpg",
            "search": f"{claim}\n{customer}\n{order}".casefold(),
            "source": "claim",
            "extra": {},
            "file_id": self.files[digest],
            "to_check": True,
            "verdict": "distinct",
        }
        self.insert(
            "records", claim=claim, customer=customer, order=order, added_at=self.now, moment=self.now, **row | more
        )
        self.in_dataset(digest, claim, customer)
        return self.records

    def in_dataset(self, digest, claim, customer, version="v1"):
        hashes = {"claim": hashed(claim), "customer": hashed(customer)}
        self.insert("dataset_photos", digest=digest, version=version, forgotten=False, **hashes)

    def match(self, query, reference, relation, changed=(), **more):
        judgement = Judgement(Verdict.COPY, 0.9, changed=changed).to_json()
        found = {"verdict": "copy", "score": 0.9, "judgement": judgement, "release": "r", "direction": "unknown"} | more
        ends = {"id": query, "query_id": query, "reference_id": reference}
        self.insert("matches", relation=relation, found_at=self.now, **ends, **found)


@pytest.fixture
def old(bare):
    return FormatOne(bare)


def test_stored_spellings_become_one_customer_and_are_still_shown(old, bare):
    old.match(old.record("C1", "Eva@Example.com"), old.record("C2", "eva@example.com"), "other_customer")
    old.record("C3", DECOMPOSED)
    old.in_dataset("f0" * 32, "C4", "Zoe\u0308", "v2")  # only in a folder
    with Archive.open(bare) as archive:
        shown = [record.claim.customer for record in archive.records.all()]
        assert shown == ["Eva@Example.com", "eva@example.com", DECOMPOSED]
        for which in (MatchFilter(customer="EVA@example.com"), MatchFilter(search="EVA@")):
            assert [pair.relation for pair in archive.matches.all(which)] == ["same_customer"]
        ring = Ring.around(archive, customer="EVA@example.com")
        assert [sender.name for sender in Graph.of(ring).senders] == ring.customers == ["Eva@Example.com"]
        gone = [archive.forget(customer=name) for name in ("eva@example.com", "José", "Zoë")]
        assert [(each.records, each.dataset_versions) for each in gone] == [(2, ("v1",)), (1, ("v1",)), (0, ("v2",))]


def test_stored_placeholders_stop_being_ids_and_their_pairs_join_the_queue(old, bare):
    old.match(old.record("C1", "null", "N/A"), old.record("C2", "null", "N/A"), "same_order")
    old.match(old.record("C3", "ada", "O1"), old.record("C4", "ada", "O1"), "same_order")
    merged = [old.record("#REF!", "bob"), old.record("#REF!")]
    with Archive.open(bare) as archive:
        [pair] = archive.matches.all(MatchFilter(queue=True))
        assert (pair.relation, pair.query.claim.customer, pair.query.claim.order) == ("unknown", "", "")
        assert pair.query.claim.extra == {"customer as sent": "null", "order as sent": "N/A"}
        assert [due.record.id for page in archive.records.to_recheck() for due in page] == merged
        gone = archive.forget(customer="bob")
        assert (gone.records, archive.datasets.holding_forgotten()) == (1, ("v1",))


def test_a_customer_id_that_was_stored_as_a_further_field_can_be_forgotten(old, bare):
    old.record("C1", owner="shop", extra={"customer_id": "ada"})
    old.record("C2", "bob", owner="shop", extra={"customer_id": "ada"})
    with Archive.open(bare) as archive:
        assert archive.datasets.holding("ada", []) == ("v1",)
        assert archive.forget(customer="ada").records == 1
        assert [record.claim.customer for record in archive.records.all()] == ["bob"]


def test_stored_claims_that_become_one_lose_no_photo_and_are_not_added_again(old, bare, keep):
    old.record(DECOMPOSED, data=b"the same")
    old.record("José", data=b"the same")
    alone = old.record("C\n1", data=b"another")
    with Archive.open(bare) as archive:
        assert keep(archive, "C 1", b"another").id == alone
        assert [answer.claim.claim for answer in archive.answers.of_claim("José")] == [DECOMPOSED, "José"]
        assert [archive.forget(claim=claim).records for claim in ("José", "C 1")] == [2, 1]
        assert archive.datasets.is_forgotten(digest_of(b"the same"), DECOMPOSED)


def test_photos_stored_under_a_placeholder_claim_can_still_be_forgotten(old, bare, keep, run):
    old.record("#REF!")
    other = old.record("null")
    unclaimed = keep(bare, "", b"no claim").id
    ran = run("forget", "--claim", "#REF!")
    assert (": 1 photo " in ran.out, "purge v1" in ran.out) == (True, True)
    with Archive.open(bare) as archive:
        assert [record.id for record in archive.records.all()] == [other, unclaimed]


def test_stored_claims_get_their_statuses_and_amounts_and_no_events(old, bare):
    first = old.record("first", "ada", "7", extra={"Amount": "1.249,00 €", "ordered_at": "2026-01-02"})
    old.record("first", extra={"Amount": "see above"})
    old.record("history", verdict=None, to_check=False)
    old.record("shop", source="catalogue")
    old.match(old.record("reopened", "ada", "7"), first, "same_order")
    old.match(old.record("doctored", "ada", "7"), first, "same_order", changed=((1, 1, 2, 2),))
    old.match(old.record("earlier"), old.record("later"), "unknown", direction="reference_is_later")
    old.match(old.record(""), first, "unknown")
    for claim, steps in (("confirmed", ["confirmed", "rejected", "undo"]), ("rejected", ["rejected"])):
        old.match(id := old.record(claim), first, "unknown", decision=claim)
        for number, step in enumerate(steps):
            review = {"decision": claim if step == "undo" else step, "reviewer": f"r{number}", "undo": step == "undo"}
            old.insert("reviews", id=10 * id + number, match_id=id, note="", at=old.now, **review)
    old.records += 1
    texts = dict.fromkeys(
        ("customer", "order", "name", "product", "category", "shoot", "owner", "search", "release"), ""
    )
    broken = {
        "id": old.records,
        "key": "k",
        "claim": "broken",
        "source": "claim",
        "error": "?",
        "extra": {"amount": "$5"},
    }
    old.insert("unreadable", added_at=old.now, moment=old.now, **texts, **broken)

    with Archive.open(bare) as archive:
        cases = {case.claim: case for case in archive.cases.page(CaseFilter())}
        assert {claim: (case.status, case.queued) for claim, case in cases.items()} == {
            **dict.fromkeys(("first", "history", "reopened", "earlier", "rejected"), ("clear", False)),
            **dict.fromkeys(("doctored", "later", ""), ("pending", True)),
            "confirmed": ("pending", False),
            "broken": ("incomplete", False),
        }
        assert [(case.amount, case.currency) for case in cases.values()][:3] == [(1249, "EUR"), (5, "USD"), (None, "")]
        assert archive.records.get(first).claim.ordered_at == datetime(2026, 1, 2, tzinfo=UTC)
        assert (cases["confirmed"].reviewer, cases["history"].unchecked) == ("r0", 1)
        assert (archive.cases.mend(), archive.events.after(0, 9)) == (0, [])
