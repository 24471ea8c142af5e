"""What a matcher is. Points are (N, 2) float32, x then y, with the centre of the top left pixel at (0, 0)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

import numpy as np

Features = TypeVar("Features")
Size = tuple[int, int]


@dataclass(frozen=True)
class Pose:
    """Quarter turns anticlockwise, then perhaps a mirror from left to right."""

    turns: int = 0
    mirrored: bool = False

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        turned = np.rot90(pixels, self.turns)
        return np.ascontiguousarray(turned[:, ::-1] if self.mirrored else turned)

    def size(self, size: Size) -> Size:
        return size[::-1] if self.turns % 2 else size

    def matrix(self, size: Size) -> np.ndarray:
        """From the pixels of a picture of (width, height) to those of the posed picture."""
        matrix, (width, height) = np.eye(3), size
        for _ in range(self.turns):
            matrix = np.array([[0, 1, 0], [-1, 0, width - 1], [0, 0, 1]]) @ matrix
            width, height = height, width
        return np.array([[-1, 0, width - 1], [0, 1, 0], [0, 0, 1]]) @ matrix if self.mirrored else matrix


class Matcher(ABC, Generic[Features]):
    """Finds the same spots in two pictures. It is called from several threads at once.

    The ensemble hands it pictures that are cut out of their frames, the same way up and not mirrored.
    """

    name: ClassVar[str]
    # Whether its points are good to a pixel or so, as the epipolar model needs.
    precise: ClassVar[bool] = True

    @abstractmethod
    def extract(self, pixels: np.ndarray) -> Features:
        """All the work that needs only one picture: uint8 (H, W, 3) RGB, as small as 8 pixels a side."""

    @abstractmethod
    def match(self, a: Features, b: Features) -> tuple[np.ndarray, np.ndarray]:
        """Corresponding points in the pixels that `extract` was given. There may be none."""

    def posed(self, features: Features, pose: Pose, size: Size) -> Features | None:
        """The features of the posed picture, from a matcher that can tell them without extracting again."""
        return None

    def inverted(self, features: Features) -> Features | None:
        """The same, for the picture's colour negative."""
        return None


@dataclass(frozen=True, eq=False)
class Correspondences:
    """Points of A and of B, the name of the matcher that paired each, and whether the estimator kept it."""

    a: np.ndarray
    b: np.ndarray
    matcher: np.ndarray
    inlier: np.ndarray

    def __len__(self) -> int:
        return len(self.a)

    def swapped(self) -> "Correspondences":
        return Correspondences(self.b, self.a, self.matcher, self.inlier)
