from itertools import count

from hypothesis import given
from hypothesis import strategies as st

from copydetect.photos import Claim
from copydetect.training.corpus import split_of
from pipelines.datasets.dataset import Item, Label, LabelledPair
from pipelines.datasets.pairs import merged
from pipelines.datasets.splits import assign


def customer_in(split):
    return next(name for number in count() if split_of(name := f"customer-{number}") == split)


def item(digest, customer="", shoot="", **fields):
    return Item(f"{digest}-{customer}", digest, f"photos/{digest}.jpg", Claim(customer=customer, **fields), shoot)


def test_a_match_across_splits_sets_aside_the_photo_outside_training():
    items = [item("a", customer_in("train")), item("b", customer_in("test")), item("c", customer_in("test"))]
    placed, _ = assign(items, [LabelledPair("a", "b", Label.MATCHED)], {})
    assert [each.aside for each in placed] == ["", "its group links the splits test and train", ""]
    assert placed[0].group == placed[1].group != placed[2].group


def test_two_spellings_of_one_address_share_a_split():
    names = [f"Eva{number}@Example.com" for number in range(20)]
    splits = [assign([item("a", name), item("b", name.lower())], [], {})[1] for name in names]
    assert all(split["a"] == split["b"] for split in splits)


def test_a_rejected_match_links_nothing():
    items = [item("a", customer_in("train")), item("b", customer_in("test"))]
    placed, _ = assign(items, [LabelledPair("a", "b", Label.REJECTED, reviewed=True)], {})
    assert [(each.split, each.aside) for each in placed] == [("train", ""), ("test", "")]
    assert placed[0].group != placed[1].group


def test_a_photo_keeps_its_split_when_its_customer_becomes_known():
    placed, ledger = assign([item("a", customer_in("train"))], [], {"a": "test", "gone": "fit"})
    assert placed[0].split == "test"
    assert ledger == {"a": "test", "gone": "fit"}


@given(st.lists(st.tuples(*[st.integers(0, 12)] * 3), min_size=1, max_size=30), st.integers(0, 30))
def test_no_customer_photo_or_order_is_left_in_two_splits(rows, earlier_rows):
    items = [item(f"photo{photo}", f"customer-{customer}", order=f"order{order}") for photo, customer, order in rows]
    _, before = assign(items[:earlier_rows], [], {})
    placed, after = assign(items, [], before)
    assert before.items() <= after.items()
    for key in (lambda each: each.digest, lambda each: each.claim.customer, lambda each: each.claim.order):
        places = {(key(each), each.split) for each in placed if not each.aside}
        assert len(places) == len({name for name, _ in places})


def test_a_review_outranks_a_listing_and_a_match():
    items = [item("a"), item("b"), item("c")]
    review = LabelledPair("b", "a", Label.REJECTED, reviewed=True)
    others = [
        LabelledPair("a", "b", Label.SAME_SCENE),
        LabelledPair("a", "b", Label.MATCHED),
        LabelledPair("a", "gone", Label.MATCHED),
    ]
    assert merged(items, [review], others) == [review]


def test_a_match_counts_once_whichever_photo_found_it_and_not_within_a_shoot():
    items = [item("a", shoot="one"), item("b", shoot="one"), item("c")]
    found = [LabelledPair("a", "b", Label.MATCHED), LabelledPair("c", "a", Label.MATCHED)]
    assert merged(items, found) == [LabelledPair("a", "c", Label.MATCHED)]
