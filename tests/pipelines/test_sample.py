"""What of the archive enters a dataset version, and what of a version the classifier learns from."""

from copydetect.detector import Detector
from copydetect.photos import Claim
from pipelines.datasets import sources
from pipelines.datasets.dataset import Dataset, Item, Label, LabelledPair, write_tables
from pipelines.datasets.splits import _own_split


def test_the_sample_is_bounded_and_stable_and_has_every_wanted_photo(bare, entry):
    with Detector.open(bare) as detector:

        def sample(wanted=()):
            return {source.claim.claim for source in sources.from_archive(detector.archive, 30, wanted)}

        list(detector.add(entry(f"old{n}", 0) for n in range(60)))
        before = sample()
        *_, last = detector.add([*(entry(f"new{n}", 0) for n in range(20)), entry("reviewed", 1)])
        after = sample([last.record.digest])
    assert (len(before), len(after), "reviewed" in after) == (30, 31, True)
    assert {claim for claim in after if claim.startswith("old")} < before
    assert len({_own_split(Item("", "", "", Claim(claim=claim))) for claim in before}) > 2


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
