"""A stream of claims is stored a few at a time, and ends as it would have one by one."""

import pytest
from more_itertools import chunked

from copydetect.detector.workers import Workers


@pytest.mark.parametrize("ready", [1, 3, 8])
def test_each_claim_is_settled_once_and_before_its_results_are_seen(detector, entry, monkeypatch, ready):
    def runs(self, work, items, ahead=2):
        return ([work(item) for item in some] for some in chunked(items, ready))

    monkeypatch.setattr(Workers, "runs", runs)
    # B's second photo is A's, and C is sent twice. With three ready, both claims straddle two runs.
    sent = [entry("A", 0), entry("D", 3), entry("B", 1), entry("B", 0), entry("E", 4), entry("C", 2), entry("C", 2)]
    seen = [
        (claim := result.entry.claim.claim, result.verdict, detector.archive.cases.of_claim(claim).status)
        for result in detector.check(sent, add=True)
    ]
    assert seen == [
        ("A", "distinct", "clear"),
        ("D", "distinct", "clear"),
        ("B", "distinct", "pending"),
        ("B", "copy", "pending"),
        ("E", "distinct", "clear"),
        *[("C", "distinct", "clear")] * 2,
    ]
    events = detector.archive.events.after(0, 100)
    assert len({event.case_id for event in events if not event.match_id}) == len(events) - 1 == 5
    assert detector.archive.cases.mend() == 0
