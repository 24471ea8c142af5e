"""A view's strongest SIFT keypoints in 4 KB, which the archive keeps beside its vector.

They tell whether two views share a patch, in a third of a millisecond and without either's pixels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np

from copydetect.embedding.restore import stretched
from copydetect.locator.quads import sides, straighten

# A descriptor is 4 rows × 4 columns × 8 directions about its keypoint's axis. A mirror reverses rows and directions.
MIRRORED = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8)].ravel()
# In a colour negative every gradient and the axis turn half round: the directions stay, and the cells swap over.
INVERTED = np.arange(128).reshape(4, 4, 8)[::-1, ::-1].ravel()

MOST = 200
# Lengths are in 255ths of the view's longer side, and `size` is their logarithm. The angle is in 256ths of a turn.
STORED = np.dtype([("place", "u1", 2), ("size", "u1"), ("angle", "u1"), ("bits", "u1", 16)])
_SIDE, _LONGEST = 180, 400  # pixels: of a square as large as the view, and of a long view's length
_SIZE_STEPS = 32
_ALIKE = 56  # of 128: bits that agree less those that differ
# Two matches bear each other out if they turn and scale alike, lie where that says, and are not one spot twice.
_OTHER_TURN, _OTHER_PLACE, _APART = 0.5, 0.25, 3
# An echo has one of its eight words of 16 bits exactly right, and at most so many bits wrong in all.
_ECHO = 20
_FEWEST_ECHOES = 3  # of a negative, which is a copy and so has many
_BINS = 4, 8, 4  # in which echoes are counted: poses, turns and scales
_SCALE_BIN = 0.6  # of the logarithm


class _Unpacked(NamedTuple):
    """`places` and `axes` are complex, so that a product turns and scales. `signs` is float32 (N, 128) of ±1."""

    places: np.ndarray
    axes: np.ndarray
    signs: np.ndarray

    def mirrored(self) -> "_Unpacked":
        return _Unpacked(-self.places.conj(), -self.axes.conj(), self.signs[:, MIRRORED])

    def inverted(self) -> "_Unpacked":
        return _Unpacked(self.places, -self.axes, self.signs[:, INVERTED])


@dataclass(frozen=True, eq=False)
class Landmarks:
    stored: np.ndarray

    @classmethod
    def of(cls, pixels: np.ndarray, quad: np.ndarray) -> Self:
        """Of a unit quad in uint8 (H, W, 3)."""
        outline = quad * pixels.shape[1::-1]
        extent = np.array(sides(outline))
        width, height = np.ceil(extent * min(_SIDE / extent.prod() ** 0.5, _LONGEST / extent.max())).astype(int)
        grey = cv2.cvtColor(stretched(straighten(pixels, outline, (width, height))), cv2.COLOR_RGB2GRAY)
        detector = cv2.SIFT.create(MOST, contrastThreshold=0.01, enable_precise_upscale=True)
        found, descriptors = detector.detectAndCompute(grey, None)
        stored, scale = np.zeros(min(len(found), MOST), STORED), 255 / max(width, height)
        if found := found[:MOST]:  # ties may bring a few more
            stored["place"] = np.round([np.multiply(one.pt, scale) for one in found])
            stored["size"] = np.clip(np.log([one.size * scale for one in found]) * _SIZE_STEPS, 0, 255).round()
            stored["angle"] = np.round([one.angle * 256 / 360 for one in found]) % 256
            stored["bits"] = np.packbits((descriptors > np.median(descriptors, 1, keepdims=True))[:MOST], 1)
        return cls(stored)

    def shared(self, other: "Landmarks", *, negative: bool = False) -> int:
        """How many matches bear out the best one, plain or mirrored. Chance seldom gives four."""
        if not (len(self.stored) and len(other.stored)):
            return 0
        theirs = other._unpacked()
        return max(_support(pose, theirs) for pose in (self._poses[2:] if negative else self._poses[:2]))

    def shared_with_each(self, others: Sequence["Landmarks"]) -> list[int]:
        """`shared`, plain or as a negative, which is counted only if it echoes. A second shot may not echo at all."""
        negative = self._votes([other.stored for other in others])[:, 2:].max(1) >= _FEWEST_ECHOES
        return [
            max(self.shared(other), self.shared(other, negative=True) if echoes else 0)
            for other, echoes in zip(others, negative, strict=True)
        ]

    def echoes(self, others: Sequence[np.ndarray]) -> np.ndarray:
        """For each of many photos' `stored` landmarks, how many nearly equal one of these, turned and scaled alike.

        It is a guess at `shared` for a twentieth of the cost, since landmarks are looked up and not compared.
        """
        return self._votes(others).max(1)

    def _votes(self, others: Sequence[np.ndarray]) -> np.ndarray:
        """(others, poses): the echoes in each."""
        theirs = np.frombuffer(b"".join(one.tobytes() for one in others), STORED)
        bits = np.ascontiguousarray(theirs["bits"])
        own = np.concatenate([np.packbits(pose.signs > 0, 1) for pose in self._poses])
        if not len(own):
            return np.zeros((len(others), _BINS[0]), int)
        pairs = []
        for own_words, words in zip(own.view("<u2").T, bits.view("<u2").T, strict=True):
            holder = np.full(1 << 16, -1, np.int16)
            holder[own_words] = np.arange(len(own))
            there = np.flatnonzero((held := holder.take(words)) >= 0)
            wrong = np.bitwise_count(own.view("<u8").take(held[there], 0) ^ bits.view("<u8").take(there, 0))
            there = there[wrong[:, 0] + wrong[:, 1] <= _ECHO]
            pairs.append((held[there], there))
        here, there = np.concatenate(pairs, axis=1)
        photo = np.cumsum([len(one) for one in others]).searchsorted(there, "right")
        once = np.unique(photo * len(own) + here, return_index=True)[1]  # a pattern repeats one landmark many times
        here, there, photo = here[once], there[once], photo[once]
        change = np.log(_axes(theirs[there]) / np.concatenate([pose.axes for pose in self._poses])[here])
        place = np.array([change.imag / (2 * np.pi) * _BINS[1], change.real / _SCALE_BIN])
        votes = np.zeros((len(others), 2, *_BINS), np.int16)
        for grid in range(2):  # the second has its bins between the first's
            turn, scale = np.floor(place + grid / 2).astype(int)
            np.add.at(votes, (photo, grid, here // len(self.stored), turn % _BINS[1], scale % _BINS[2]), 1)
        return votes.max((1, 3, 4))

    @cached_property
    def _poses(self) -> tuple[_Unpacked, ...]:
        plain = self._unpacked()
        return plain, plain.mirrored(), plain.inverted(), plain.inverted().mirrored()

    def _unpacked(self) -> _Unpacked:
        stored = self.stored
        places = stored["place"].astype(np.float32).view(np.complex64)[:, 0]
        return _Unpacked(places, _axes(stored), np.unpackbits(stored["bits"], 1) * np.float32(2) - 1)


def _axes(stored: np.ndarray) -> np.ndarray:
    return np.exp(stored["size"] / _SIZE_STEPS + stored["angle"] * (2j * np.pi / 256)).astype(np.complex64)


def _support(a: _Unpacked, b: _Unpacked) -> int:
    likeness = a.signs @ b.signs.T
    nearest = likeness.argmax(1)
    best = likeness[np.arange(len(nearest)), nearest]
    if not (kept := (best >= likeness.max(0)[nearest]) & (best > _ALIKE)).any():
        return 0
    here, there, turns = a.places[kept], b.places[nearest[kept]], b.axes[nearest[kept]] / a.axes[kept]
    moved, between = there - there[:, None], (turns + turns[:, None]) / 2
    apart = np.abs(moved)
    alike = np.abs(turns - turns[:, None]) < _OTHER_TURN * np.abs(between)
    placed = np.abs(moved - between * (here - here[:, None])) < _OTHER_PLACE * apart
    return int((alike & placed & (apart > _APART)).sum(1).max())
