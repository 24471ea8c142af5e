"""Groups and splits: which photos belong together, and which would leak from one split into another."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from scipy.cluster.hierarchy import DisjointSet

from copydetect.photos.ids import id_key
from copydetect.training.corpus import split_of
from pipelines.datasets.dataset import SPLITS, Item, Label, LabelledPair


def assign(
    items: Sequence[Item], pairs: Iterable[LabelledPair], earlier: Mapping[str, str]
) -> tuple[list[Item], dict[str, str]]:
    """Give each item its group and split, and set aside those that would leak.

    `earlier` holds the splits that photos already have, by digest. It comes back with the new photos added.
    """
    own_splits: dict[str, set[str]] = defaultdict(set)
    for item in items:
        own_splits[item.digest].add(_own_split(item))
    splits = {digest: min(own, key=SPLITS.index) for digest, own in own_splits.items()} | dict(earlier)
    groups = _groups(items, pairs)

    placed = []
    for item in items:
        split, aside = splits[item.digest], item.aside
        # Someone else's photo, sent again: its first owner keeps it, and the sender's other photos stay where they are.
        if not aside and split != _own_split(item) and split in own_splits[item.digest]:
            aside = f"the same photo is in the {split} split"
        placed.append(replace(item, split=split, group=groups[item.digest], aside=aside))
    placed = _set_aside_leaks(placed, lambda item: item.group, "its group")
    return _set_aside_leaks(placed, lambda item: id_key(item.claim.customer), "its customer"), splits


def _own_split(item: Item) -> str:
    return split_of(id_key(item.claim.customer) or item.shoot or id_key(item.claim.claim) or item.digest)


def _groups(items: Sequence[Item], pairs: Iterable[LabelledPair]) -> dict[str, str]:
    """The name of each photo's group, by digest: photos linked by claim, order, shoot or an unrejected match."""
    linked = DisjointSet(item.digest for item in items)
    first: dict[tuple[str, str], str] = {}
    for item in items:
        for key in (("claim", id_key(item.claim.claim)), ("order", id_key(item.claim.order)), ("shoot", item.shoot)):
            if key[1]:
                linked.merge(first.setdefault(key, item.digest), item.digest)
    for pair in pairs:
        if pair.label != Label.REJECTED:
            linked.merge(pair.a, pair.b)
    names = {}
    for members in linked.subsets():
        names.update(dict.fromkeys(members, min(members)[:16]))
    return names


def _set_aside_leaks(items: Sequence[Item], key: Callable[[Item], str], what: str) -> list[Item]:
    spans: dict[str, set[str]] = defaultdict(set)
    for item in items:
        if key(item) and not item.aside:
            spans[key(item)].add(item.split)
    return [
        replace(item, aside=f"{what} links the splits {' and '.join(sorted(spans[key(item)]))}")
        if len(spans[key(item)]) > 1 and item.split != "train" and not item.aside
        else item
        for item in items
    ]
