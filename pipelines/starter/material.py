"""The photos and the labelled pairs that the starter's examiner learns from, with a fifth held out."""

import csv
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from copydetect.decision.network import Kind
from copydetect.training.corpus import Corpus, Example
from copydetect.training.samples import DISTINCT, REUSED, Label

# One object in several places is kept to measure with, and the large litter photos repeat the small ones.
_LEFT_OUT = ("belongings", "litter-large", "electronics-large", "receipts-pdf")
_NO_PROPS = ("receipts", "puzzles", "parcels")
_PER_SENDER = 14  # photos of one customer or one product in a trial


class StatedPair(NamedTuple):
    """It is examined as it is, unless it is one photo twice, and then `edited` times more."""

    a: Example
    b: Example
    label: Label
    kind: str
    edited: int
    held_out: bool


@dataclass(frozen=True)
class Material:
    """`photos` has a manifest with customers and shoots. `more` has a folder a set, and no labels of repeats."""

    photos: Path
    more: Path

    def pairs(self) -> list[StatedPair]:
        def example(name: str) -> Example:
            return Example((self.photos if name.startswith("images/") else self.more) / name, name)

        return [
            StatedPair(
                example(row["photo_a"]),
                example(row["photo_b"]),
                {"distinct": DISTINCT, "reused": REUSED}.get(row["label"]) or frozenset({Kind(row["label"])}),
                f"real {row['set']} {row['label']}",
                int(row["edited"]),
                row["split"] == "validation",
            )
            for row in _rows(Path(__file__).with_name("pairs.csv"))
        ]

    def claims(self, *, held_out: bool) -> list[Example]:
        """The photos whose senders and shoots are known."""
        return [
            Example(
                self.photos / row["photo"],
                row["shoot"] or row["photo"],
                row["customer"],
                row["product"],
                row["category"],
            )
            for row in _rows(self.photos / "manifest.csv")
            if _is_held_out(row["customer"] or row["shoot"] or row["photo"]) == held_out
        ]

    def others(self, *, held_out: bool) -> list[Example]:
        """The further sets' photos. Two of one set may be repeats, so a set is one group."""
        return [
            Example(self.more / row["photo"], row["category"], category=row["product"])
            for row in _rows(self.more / "manifest.csv")
            if row["category"] not in _LEFT_OUT and _is_held_out(row["photo"]) == held_out
        ]

    def trial(self, seed: int, size: int, *, held_out: bool) -> tuple[Corpus, Corpus]:
        """About `size` references, in runs of one sender's so that look-alikes meet, and props apart from them."""
        rng = np.random.default_rng(seed)
        own, more = self.claims(held_out=held_out), self.others(held_out=held_out)
        own, more = ([photos[n] for n in rng.permutation(len(photos))] for photos in (own, more))
        order = {sender: rng.random() for sender in sorted({one.customer or one.product for one in own})}
        by_sender = sorted(own, key=lambda one: order[one.customer or one.product])
        held = _at_most(_PER_SENDER, ((one.customer or one.product, one) for one in by_sender))[: round(0.62 * size)]
        held += _at_most(size // 21, ((one.group, one) for one in more))
        taken = set(held)
        props = _at_most(70, ((one.group, one) for one in more if one not in taken and one.group not in _NO_PROPS))
        props += [one for one in own if one not in taken and one.customer][::12]
        return Corpus(tuple(held)), Corpus(tuple(props))


def _at_most(most: int, keyed: Iterable[tuple[str, Example]]) -> list[Example]:
    seen: Counter[str] = Counter()
    kept = []
    for key, example in keyed:
        seen[key] += 1
        if seen[key] <= most:
            kept.append(example)
    return kept


def _is_held_out(key: str) -> bool:
    return zlib.crc32(key.encode()) % 5 == 0


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
