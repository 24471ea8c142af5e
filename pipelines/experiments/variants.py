"""The settings that the paper's Tables 1 to 4 compare, with the figures that it gives for them, and two of our own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from copydetect.training.recipe import Recipe

TABLES = ("1", "2", "3", "4", "mde", "parts")
MATCHERS = ("sift", "dense", "lightglue", "superglue", "loftr")
TITLES = {
    "1": "Table 1: augmentations",
    "2": "Table 2: γ",
    "3": "Table 3: margin_s, margin_d",
    "4": "Table 4: matchers, with the MDE (img) refitted for each",
    "mde": "The MDE: img against img+tab, on held-out reviewed pairs whose fields don't give the label away",
    "parts": "What each part adds to retrieval",
}
PARTS = ("training", "inner photo", "normalisation")
_TIERS = ("basic", "intermediate", "advanced")


@dataclass(frozen=True)
class Training:
    """DTML with the paper's loss alone. With no tiers, the backbone is measured as it comes, untrained."""

    tiers: tuple[str, ...] = _TIERS
    gamma: float = Recipe.gamma
    margin_s: float = Recipe.margin_s
    margin_d: float = Recipe.margin_d

    @property
    def name(self) -> str:
        if not self.tiers:
            return "untrained"
        return f"{'+'.join(self.tiers)}, γ {self.gamma}, margins {self.margin_s} and {self.margin_d}"


@dataclass(frozen=True)
class Ensemble:
    matchers: tuple[str, ...]

    @property
    def name(self) -> str:
        return " + ".join(self.matchers)


@dataclass(frozen=True)
class MdeInputs:
    """The MDE, with the claims' fields or without."""

    fields: bool

    @property
    def name(self) -> str:
        return "img+tab" if self.fields else "img"


@dataclass(frozen=True)
class Without:
    """The release's retrieval, without one of `PARTS` or, with none named, whole."""

    part: str = ""

    @property
    def name(self) -> str:
        return f"without the {self.part}" if self.part else "the release"


Setting = Training | Ensemble | MdeInputs | Without


@dataclass(frozen=True)
class AblationRow:
    """`paper` is its µAP and its R@P90 or, in Table 4, R@P80."""

    table: str
    label: str
    setting: Setting
    paper: tuple[float, float] | None = None


_BEST = (0.86, 0.73)
_TABLE_2 = {0.0: (0.75, 0.46), 0.2: (0.82, 0.70), 0.4: _BEST, 0.6: (0.72, 0.43), 0.8: (0.69, 0.38), 1.0: (0.51, 0.18)}
_TABLE_3 = {
    (0.01, 0.05): (0.79, 0.62),
    (0.01, 0.1): (0.76, 0.46),
    (0.05, 0.1): _BEST,
    (0.05, 0.5): (0.80, 0.69),
    (0.1, 0.05): (0.79, 0.68),
}
_TABLE_4: dict[tuple[str, ...], tuple[float, float]] = {
    ("sift", "superglue"): (0.71, 0.55),
    ("sift", "loftr"): (0.76, 0.65),
    ("superglue", "loftr"): (0.75, 0.63),
    ("sift", "superglue", "loftr"): (0.88, 0.85),
}


def rows(tables: Sequence[str], matchers: Sequence[str]) -> list[AblationRow]:
    """Table 4 has each of `matchers` alone, each pair, all of them, and the paper's rows."""
    return [row for row in _all_rows(tuple(name for name in MATCHERS if name in matchers)) if row.table in tables]


def _all_rows(matchers: tuple[str, ...]) -> Iterator[AblationRow]:
    yield AblationRow("1", "no training", Training(()))
    yield AblationRow("1", "basic", Training(_TIERS[:1]), (0.70, 0.41))
    yield AblationRow("1", "+ intermediate", Training(_TIERS[:2]), (0.75, 0.52))
    yield AblationRow("1", "+ advanced", Training(), _BEST)
    for gamma, figures in _TABLE_2.items():
        yield AblationRow("2", f"{gamma:g}", Training(gamma=gamma), figures)
    for (margin_s, margin_d), figures in _TABLE_3.items():
        yield AblationRow("3", f"{margin_s}, {margin_d}", Training(margin_s=margin_s, margin_d=margin_d), figures)
    for names in dict.fromkeys([*combinations(matchers, 1), *combinations(matchers, 2), matchers, *_TABLE_4]):
        if names:
            yield AblationRow("4", Ensemble(names).name, Ensemble(names), _TABLE_4.get(names))
    for mde in (MdeInputs(False), MdeInputs(True)):
        yield AblationRow("mde", mde.name, mde)
    for without in map(Without, ("", *PARTS)):
        yield AblationRow("parts", without.name, without)
