"""The files of one dataset version.

photos/       each photo once, named by its SHA-256
manifest.csv  a row a record: its claim, its size, its group, its split, and why it is set aside, if it is
splits.csv    the split of every photo that this version or an earlier one has held
pairs.csv     what is known about pairs of photos
ignored/      the pictures of the ignore list, if it has any
"""

import csv
import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any

from copydetect.photos import Claim
from copydetect.photos.ids import id_key
from copydetect.training.corpus import Corpus, Example

SPLITS = ("train", "validation", "fit", "test")
LEARNT_FROM = ("train", "validation", "fit")
TEST_SETS = {"easy": "epid-easy", "difficult": "epid-difficult", "everyday": "everyday"}
IGNORED = "ignored"
REVIEWS_UNTIL = "reviews_until"
"""The entry of a release's lineage that says up to when it has had the archive's reviews."""
MIN_SIDE = 64
FEWEST = {"train": 16, "validation": 2, "fit": 6, "test": 6}
"""The photos that each split needs."""

_CLAIM_COLUMNS = ("claim", "customer", "order", "product", "category", "source")
_TEXT_COLUMNS = ("photo", "id", "name", "shoot", "split", "group", "aside")


class Label(StrEnum):
    COPY = "copy"
    SAME_SCENE = "same_scene"
    REJECTED = "rejected"
    MATCHED = "matched"
    """Flagged by the champion and not reviewed: enough to keep two photos from being negatives, and no more."""


@dataclass(frozen=True)
class Item:
    """One record. `photo` is its file within the version, and `name` what it was called where it came from."""

    id: str
    name: str
    photo: str
    claim: Claim
    shoot: str = ""
    width: int = 0
    height: int = 0
    split: str = ""
    group: str = ""
    aside: str = ""

    @property
    def digest(self) -> str:
        return Path(self.photo).stem


@dataclass(frozen=True, order=True)
class LabelledPair:
    """Two photos, by their digests."""

    a: str
    b: str
    label: Label
    reviewed: bool = False


@dataclass(frozen=True)
class Dataset:
    folder: Path
    tag: str
    hash: str

    @cached_property
    def items(self) -> list[Item]:
        return [_item(row) for row in _read(self.folder / "manifest.csv")]

    @cached_property
    def pairs(self) -> list[LabelledPair]:
        return [
            LabelledPair(
                Path(row["photo_a"]).stem, Path(row["photo_b"]).stem, Label(row["label"]), row["reviewed"] == "yes"
            )
            for row in _read(self.folder / "pairs.csv")
        ]

    @cached_property
    def splits(self) -> dict[str, str]:
        return {row["digest"]: row["split"] for row in _read(self.folder / "splits.csv")}

    @cached_property
    def paths(self) -> dict[str, Path]:
        return {item.digest: self.folder / item.photo for item in self.items}

    @property
    def has_test_sets(self) -> bool:
        return all((self.folder / name).is_dir() for name in TEST_SETS.values())

    def usable(self, *splits: str) -> dict[str, Item]:
        """The photos of these splits that aren't set aside, each once, by digest."""
        return {item.digest: item for item in self.items if item.split in splits and not item.aside}

    def corpus(self, *splits: str) -> Corpus:
        return self._corpus(self.usable(*splits), self.pairs)

    def labelled(self, most_listed: int) -> Corpus:
        """What the classifier learns from: every review but those held out, and some listed pairs of each label."""
        pairs, usable = self.learnt_reviews(), self.usable(*LEARNT_FROM)
        listed = [pair for pair in self.pairs if not pair.reviewed and pair.a in usable and pair.b in usable]
        for label in (Label.COPY, Label.SAME_SCENE, Label.REJECTED):
            pairs += [pair for pair in listed if pair.label == label][:most_listed]
        items = {item.digest: item for item in self.items} | usable
        return self._corpus({digest: items[digest] for pair in pairs for digest in (pair.a, pair.b)}, pairs)

    def _corpus(self, items: Mapping[str, Item], known: Sequence[LabelledPair]) -> Corpus:
        def pairs(label: Label) -> tuple[tuple[Path, Path], ...]:
            return tuple(
                (self.paths[pair.a], self.paths[pair.b])
                for pair in known
                if pair.label == label and pair.a in items and pair.b in items
            )

        examples = tuple(
            Example(
                path=self.paths[digest],
                group=item.group,
                customer=id_key(item.claim.customer),
                product=id_key(item.claim.product),
                category=item.claim.category,
                shoot=item.shoot,
                claim=item.claim,
            )
            for digest, item in items.items()
        )
        return Corpus(
            examples, copies=pairs(Label.COPY), same_scene=pairs(Label.SAME_SCENE), rejected=pairs(Label.REJECTED)
        )

    def digest(self, *splits: str) -> str:
        """A hash of all that `corpus` gives for these splits, the same on any machine and in any version."""
        items = self.usable(*splits)
        pairs = [pair for pair in self.pairs if pair.label != Label.MATCHED and pair.a in items and pair.b in items]
        return hashlib.sha256(repr((list(map(_row, items.values())), pairs)).encode()).hexdigest()

    def learnt_reviews(self) -> list[LabelledPair]:
        """Also those of photos that are set aside for linking two splits, as reuse between two customers often does."""
        return [pair for pair, held_out in self._reviews() if not held_out]

    def held_out_reviews(self) -> list[LabelledPair]:
        """The reviewed pairs with a photo of the test split, which neither training nor fitting is given."""
        return [pair for pair, held_out in self._reviews() if held_out]

    def _reviews(self) -> Iterator[tuple[LabelledPair, bool]]:
        splits = {item.digest: item.split for item in self.items if item.width or not item.aside}  # readable
        for pair in self.pairs:
            if pair.reviewed and pair.a in splits and pair.b in splits:
                yield pair, "test" in (splits[pair.a], splits[pair.b])


def write_tables(
    folder: Path, items: Sequence[Item], pairs: Iterable[LabelledPair], splits: Mapping[str, str]
) -> list[Path]:
    """Write the three tables, sorted so that equal data gives equal bytes, and return their paths."""
    photos = {item.digest: item.photo for item in items}
    return [
        _write(
            folder / "manifest.csv",
            (*_TEXT_COLUMNS, *_CLAIM_COLUMNS, "submitted_at", "width", "height"),
            map(_row, sorted(items, key=lambda item: item.id)),
        ),
        _write(folder / "splits.csv", ("digest", "split"), sorted(splits.items())),
        _write(
            folder / "pairs.csv",
            ("photo_a", "photo_b", "label", "reviewed"),
            ((photos[pair.a], photos[pair.b], pair.label, "yes" if pair.reviewed else "no") for pair in sorted(pairs)),
        ),
    ]


def _row(item: Item) -> list[object]:
    return [
        *(getattr(item, column) for column in _TEXT_COLUMNS),
        *(getattr(item.claim, column) for column in _CLAIM_COLUMNS),
        item.claim.submitted_at.isoformat() if item.claim.submitted_at else "",
        item.width,
        item.height,
    ]


def _item(row: Mapping[str, str]) -> Item:
    submitted_at = datetime.fromisoformat(row["submitted_at"]) if row["submitted_at"] else None
    fields: dict[str, Any] = {column: row[column] for column in _CLAIM_COLUMNS}
    claim = Claim(**fields, submitted_at=submitted_at, extra={})
    text = {column: row[column] for column in _TEXT_COLUMNS}
    return Item(**text, claim=claim, width=int(row["width"]), height=int(row["height"]))


def _read(file: Path) -> Iterator[dict[str, str]]:
    with file.open(newline="", encoding="utf-8") as stream:
        yield from csv.DictReader(stream)


def _write(file: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    with file.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(header)
        writer.writerows(rows)
    return file
