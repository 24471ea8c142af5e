"""The pages and frames of a file: found by their vectors, and held for as long as any file has them."""

import numpy as np
import pytest

from copydetect.archive import ClaimStatus, HoldRule
from copydetect.archive.answers import Checked
from copydetect.archive.holders import _FEW, Asker
from copydetect.archive.photos import digest_of, photo_key, put_photo
from copydetect.archive.records import Arrival
from copydetect.attachments import Part, Reading
from copydetect.decision import Verdict
from copydetect.embedding import DIMENSION, Description
from copydetect.photos import Claim, Entry
from copydetect.signals import Provenance, Signal, SignalKind
from copydetect.storage import Missing

VECTORS = np.ones((1, DIMENSION), np.float32)
ANYONE = Asker("key", "digest", "")


def wrap(archive, claim, *pages, **reading):
    """Stores a checked file of a claim, with these bytes as its pages."""

    def arrival(data, size=(4, 3), **more):
        put_photo(archive.store, digest_of(data), data)
        described = Description(np.zeros((1, 4, 2)), VECTORS, VECTORS) if any(size) else Description.from_bytes(b"")
        return Arrival(Entry("a.pdf", data, Claim(claim)), digest_of(data), size, described, **more)

    parts = tuple(Part(digest_of(page), (4, 3), number) for number, page in enumerate(pages, 1))
    whole = arrival(claim.encode(), (0, 0), reading=Reading(parts, **reading), pictures=tuple(map(arrival, pages)))
    record = archive.records.add([whole], "encoder", owner="", to_check=True)[0].record
    archive.answers.store(Checked(record, [], Verdict.DISTINCT, "release"))
    archive.cases.close([claim])
    return record


def test_a_page_leads_to_its_file_and_stays_until_nobody_has_it(archive, keep):
    first, second = wrap(archive, "C1", b"own", b"shared"), wrap(archive, "C2", b"shared", b"sent")
    keep(archive, "C3", b"sent")
    holders = archive.holders.first("encoder", archive.vectors.ids("encoder", 0, 99), ANYONE)
    found = {(one.claim.claim, one.part and one.part.page) for one in archive.holders.records(holders).values()}
    assert found == {("C1", 1), ("C1", 2), ("C2", 2), ("C3", None)}
    assert [one.part.page for one in archive.holders.several(digest_of(b"shared"), ANYONE, 3)] == [2, 1]

    assert set(archive.forget(claim="C1").digests) == {first.file, digest_of(b"own")}
    assert set(archive.forget(claim="C2").digests) == {second.file, digest_of(b"shared")}
    assert archive.read(digest_of(b"sent")) == b"sent"
    with pytest.raises(Missing):
        archive.store.get(photo_key(digest_of(b"shared")))
    assert archive.changes.head().files == 1


def test_a_page_in_more_files_than_are_looked_at_leads_to_the_first_of_another_claim(archive):
    for number in range(_FEW + 2):
        wrap(archive, f"C{number}", b"terms")
    holders = archive.holders.first("encoder", [], Asker("key", digest_of(b"terms"), "C0"))
    assert [one.claim.claim for one in archive.holders.records(holders).values()] == ["C1"]


def test_a_lost_page_is_named_with_its_file(archive):
    record = wrap(archive, "C1", b"first", b"second")
    archive.store.delete(photo_key(digest_of(b"second")))
    archive.losses.examine_all(lambda _: None)
    assert [(one.id, one.digest) for one in archive.losses.records()] == [(record.id, digest_of(b"second"))]


def test_a_file_that_is_read_further_the_second_time_completes_its_claim(archive):
    wrap(archive, "C1", b"first", unread="reading it took too long")
    assert archive.cases.of_claim("C1").status is ClaimStatus.INCOMPLETE
    record = wrap(archive, "C1", b"first", b"second")
    assert [part.page for part in archive.readings.parts(record)] == [1, 2]
    assert archive.cases.of_claim("C1").status is ClaimStatus.CLEAR
    assert archive.cases.mend() == 0


def test_a_rule_holds_a_claim_for_a_signal_until_it_is_taken_back(archive):
    edited = Provenance((Signal(SignalKind.EDITED, "the metadata names GIMP"),))
    wrap(archive, "C1", b"first", provenance=edited)
    wrap(archive, "C2", b"second")
    rules = [HoldRule(signals=(SignalKind.EDITED,))]
    assert [case.claim for case in archive.rules.preview(rules).newly_held] == ["C1"]
    archive.rules.set(rules, days=1)
    assert [archive.cases.of_claim(claim).queued for claim in ("C1", "C2")] == [True, False]
    assert [case.claim for case in archive.rules.preview([]).released] == ["C1"]
    archive.rules.set([], days=1)
    assert archive.cases.of_claim("C1").status is ClaimStatus.CLEAR
