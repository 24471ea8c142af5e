"""What of the archive enters a dataset version, and what of a version the classifier learns from."""

from itertools import pairwise

import sqlalchemy as sa

from copydetect.archive import Archive, Decision, Match, matches, sampling
from copydetect.archive.photos import digest_of
from copydetect.archive.records import Arrival
from copydetect.decision import Judgement, Verdict
from copydetect.detector import Detector
from copydetect.photos import Claim, Entry
from pipelines.datasets import pairs, sources
from pipelines.datasets.dataset import Dataset, Item, Label, LabelledPair, write_tables
from pipelines.datasets.splits import _own_split


def test_the_sample_is_bounded_and_stable_and_has_every_wanted_photo(bare, entry):
    with Detector.open(bare) as detector:

        def sample(wanted=()):
            return {source.claim.claim for source in sources.from_archive(detector.archive, 30, wanted)}

        list(detector.add(entry(f"old{n}", 0) for n in range(60)))
        before = sample()
        *_, last = detector.add([*(entry(f"new{n}", 0) for n in range(20)), entry("reviewed", 1)])
        after = sample([last.record])
    assert (len(before), "reviewed" in after) == (30, True) and len(after) <= 31
    assert {claim for claim in after if claim.startswith("old")} < before
    assert len({_own_split(Item("", "", "", Claim(claim=claim))) for claim in before}) > 2


def test_the_database_does_no_more_work_for_a_sample_of_ten_times_the_records_and_matches(bare, entry):
    steps, judgement = [], Judgement(Verdict.COPY, 0.9)

    def grow(numbers):
        entries = (Entry("", entry("", 0).source + b"%d" % n, Claim(f"C{n}")) for n in numbers)
        arrivals = [Arrival(one, digest_of(one.source), (9, 9), None) for one in entries]
        records = [one.record for one in archive.records.add(arrivals, "", owner="", to_check=False)]
        with archive.database.write() as transaction:
            for earlier, later in pairwise(records):
                matches.keep(transaction, later, [Match.of(later.claim, earlier, judgement)], "", quiet=False)

    def work():
        steps.clear()
        found = list(sources.from_archive(archive, 20, pairs.labelled_records(archive)))
        items = [Item("", "", source.digest, source.claim) for source in found]
        assert len(list(pairs.stored(archive))) == 1 and len(list(pairs.unreviewed(archive, items))) >= 17
        assert len(sampling.unchecked(archive.database, [item.digest for item in items])) >= 20
        return len(steps)

    with Archive.open(bare) as archive:
        count = lambda driver, *_: driver.set_progress_handler(lambda: steps.append(1), 20)  # noqa: E731
        sa.event.listen(archive.database._engine, "checkout", count)
        grow(range(40))
        archive.reviews.decide(1, Decision.CONFIRMED, "reviewer")
        few = work()
        grow(range(40, 400))
        assert work() < 1.2 * few


def test_every_review_is_learnt_from_or_judged_on_and_only_listed_pairs_are_capped(tmp_path):
    def item(name, split, aside=""):
        return Item(name, name, f"photos/{name}.jpg", Claim(), width=99, height=99, split=split, aside=aside)

    items = [item("one", "train"), item("held", "test"), item("linking", "fit", "its group links the splits")]
    items += [item(f"{n}", "train") for n in range(300)]
    pairs = [LabelledPair("one", f"{n}", Label.REJECTED, reviewed=True) for n in range(200)]
    pairs += [LabelledPair("one", f"{n}", Label.SAME_SCENE) for n in range(200, 300)]
    pairs += [LabelledPair("one", other, Label.COPY, reviewed=True) for other in ("held", "linking")]
    write_tables(tmp_path, items, pairs, {})
    dataset = Dataset(tmp_path, "v1", "")

    corpus = dataset.labelled(most_listed=10)
    counts = {kind: len(corpus.numbered(getattr(corpus, kind))) for kind in ("rejected", "same_scene", "copies")}
    assert counts == {"rejected": 200, "same_scene": 10, "copies": 1}
    assert [pair.b for pair in dataset.held_out_reviews()] == ["held"]
