"""The match decision engine: small calibrated classifiers over a pair's evidence, stored as JSON."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from copydetect.decision.fields import FieldModel
from copydetect.decision.verdicts import Verdict
from copydetect.photos import Claim

_ARRAYS = ("centre", "scale", "direct", "hidden", "hidden_bias", "output")
# Log odds. Once the pixels prove a copy, its odds level off a little above these, however plain the copy is. A bar that
# went on rising with the archive would pass them all.
_PROVEN = 6.0


def chance(logit: float) -> float:
    return float(1 / (1 + np.exp(-np.clip(logit, -30, 30))))


@dataclass(frozen=True, eq=False)
class Head:
    """Log odds from named features: a linear term, and one hidden layer of tanh units."""

    names: tuple[str, ...]
    centre: np.ndarray
    scale: np.ndarray
    direct: np.ndarray
    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    bias: float

    def logits(self, rows: np.ndarray) -> np.ndarray:
        standard = (rows - self.centre) / self.scale
        return standard @ self.direct + np.tanh(standard @ self.hidden + self.hidden_bias) @ self.output + self.bias

    def logit(self, features: Mapping[str, float]) -> float:
        return float(self.logits(np.array([features[name] for name in self.names])))

    def to_json(self) -> dict[str, Any]:
        return {"names": self.names, "bias": self.bias} | {key: getattr(self, key).round(5).tolist() for key in _ARRAYS}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(tuple(stored["names"]), bias=stored["bias"], **{key: np.array(stored[key]) for key in _ARRAYS})


@dataclass(frozen=True)
class Bar:
    """The log odds that a pair must reach.

    Against `archive_size` photos, the best wrong match of an honest photo passes `level` at the rate that the shop
    chose. Such scores thin out by a factor of e every `tail`, and grow in number with the archive.
    """

    level: float
    tail: float
    archive_size: int

    def rarer(self, times: float) -> Self:
        """The bar that honest photos pass so many times more rarely."""
        return replace(self, level=self.level + self.tail * float(np.log(times)))

    def at(self, archive_size: int, ceiling: float = np.inf) -> float:
        """Never below even odds or `level`. The archive's size raises it as far as `ceiling`."""
        risen = self.rarer(max(1.0, archive_size / self.archive_size)).level
        return max(0.0, self.level, min(risen, ceiling))


@dataclass(frozen=True, eq=False)
class Screen:
    """A candidate is worth matching if `head` gives it the log odds `cut`, or its similarity reaches `sure`."""

    head: Head
    cut: float
    sure: float


@dataclass(frozen=True, eq=False)
class Mde:
    """`scene` is None for an engine that has never seen second shots, and `fields` for `img` alone."""

    copy: Head
    copy_bar: Bar
    scene: Head | None
    scene_bar: Bar | None
    screen: Screen
    fields: FieldModel | None = None

    @property
    def kind(self) -> str:
        return "img" if self.fields is None else "img+tab"

    def logits(self, features: Mapping[str, float]) -> tuple[float, float]:
        """That the pair is a copy, and that it is two shots of one scene."""
        return self.copy.logit(features), self.scene.logit(features) if self.scene else -np.inf

    def decide(
        self, features: Mapping[str, float], claims: tuple[Claim, Claim], archive_size: int
    ) -> tuple[Verdict, float]:
        copy, scene = self.logits(features)
        if self.fields:
            shift = self.fields.shift(max(copy, scene), *claims)
            copy, scene = copy + shift, scene + shift
        is_copy = copy >= self.copy_bar.at(archive_size, _PROVEN)
        is_scene = self.scene_bar is not None and scene >= self.scene_bar.at(archive_size)
        # One flat transform explains a copy. Many matches that only two cameras explain mean a second shot.
        has_depth = features["depth_inliers"] > max(np.log1p(15), features["plane_inliers"] - np.log(4))
        if is_scene and (has_depth or not is_copy):
            return Verdict.SAME_SCENE, chance(max(copy, scene))
        return Verdict.COPY if is_copy else Verdict.DISTINCT, chance(max(copy, scene))

    def to_json(self) -> dict[str, Any]:
        return {
            "copy": self.copy.to_json(),
            "copy_bar": asdict(self.copy_bar),
            "scene": self.scene and self.scene.to_json(),
            "scene_bar": self.scene_bar and asdict(self.scene_bar),
            "screen": {"head": self.screen.head.to_json(), "cut": self.screen.cut, "sure": self.screen.sure},
            "fields": self.fields and asdict(self.fields),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            Head.from_json(stored["copy"]),
            Bar(**stored["copy_bar"]),
            stored["scene"] and Head.from_json(stored["scene"]),
            stored["scene_bar"] and Bar(**stored["scene_bar"]),
            Screen(Head.from_json(stored["screen"]["head"]), stored["screen"]["cut"], stored["screen"]["sure"]),
            stored["fields"] and FieldModel(**stored["fields"]),
        )
