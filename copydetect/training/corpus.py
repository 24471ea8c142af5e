"""Photos to learn from, and what is known about them."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from copydetect.photos import Claim

Pair = tuple[Path, Path]
SPLITS = {"train": 0.60, "validation": 0.08, "fit": 0.18, "test": 0.14}


@dataclass(frozen=True)
class Example:
    """Photos of one `group` may be copies or show one scene, so they are never each other's negatives."""

    path: Path
    group: str
    customer: str = ""
    product: str = ""
    category: str = ""
    shoot: str = ""
    claim: Claim = field(default_factory=Claim)


@dataclass(frozen=True)
class Corpus:
    """`copies` and `same_scene` are pairs that people confirmed or listed, and `rejected` those they turned down."""

    examples: tuple[Example, ...]
    copies: tuple[Pair, ...] = ()
    same_scene: tuple[Pair, ...] = ()
    rejected: tuple[Pair, ...] = ()

    def unrelated(self) -> list[Example]:
        """One of each group."""
        return list({example.group: example for example in self.examples}.values())

    def numbered(self, pairs: tuple[Pair, ...]) -> list[tuple[int, int]]:
        """Those of `pairs` whose photos are both here, as positions in `examples`."""
        position = {example.path: number for number, example in enumerate(self.examples)}
        return [(position[a], position[b]) for a, b in pairs if a in position and b in position]


def split_of(key: str) -> str:
    """The split of a customer, shoot, claim or photo: the same in every dataset version and on every machine."""
    share = int.from_bytes(hashlib.sha256(key.encode()).digest()[:8], "big") / 2**64
    for name, size in SPLITS.items():
        share -= size
        if share < 0:
            return name
    return "test"
