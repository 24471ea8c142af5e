"""A signature of a sheet's ink: where its words stand, and a few bits of each. It reads what the embedding can't.

A word is any blob of ink that a horizontal smear joins up: a phrase, a barcode, or a piece of a QR code.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

_ROWS, _COLUMNS = 4, 48  # of the points at which a word is sampled
_MOST_WORDS = 64  # which take 2 KB
_STORED = np.dtype([("box", "<u2", (4,)), ("bits", "u1", (_ROWS * _COLUMNS // 8,))])
_POINTS = np.arange(_ROWS * _COLUMNS, dtype=np.float32)
# Each row is a little to the right of the last, so that a barcode is read at as many places as there are points.
_ACROSS, _DOWN = (_POINTS + 0.5) / len(_POINTS), (_POINTS % _ROWS + 0.5) / _ROWS
_SAME_ROW = (_POINTS[:, None] % _ROWS == np.arange(_ROWS)).astype(np.float32)

# Shares of the picture's side. The smear bridges a space in small print; the paper's shade is taken over a line or two.
_SMEAR, _SURROUNDINGS = 1 / 50, 1 / 30
_FAINTEST = 10  # grey levels: over a JPEG's ringing and a scanner's grain
_SMALLEST = 6, 3  # a word's width and height in pixels: less is a speck or a rule
_BLUR = 0.9  # pixels, so that a sample survives an alignment that is as far out


@dataclass(frozen=True, eq=False)
class Signature:
    """Each word has a `box` in the decoded photo's pixels, and `bits` for where it is lighter than its row."""

    words: np.ndarray

    @classmethod
    def of(cls, grey: np.ndarray) -> Self | None:
        """From uint8 (H, W); None if it has no words. Too many are joined into lines, and the clearest are kept."""
        ink = ink_of(grey if _is_dark_on_light(grey) else ~grey)
        boxes = word_boxes(ink)
        if len(boxes) > _MOST_WORDS:
            boxes = word_boxes(ink, smear=2)
        if not len(boxes):
            return None
        samples = sampled(softened(grey), boxes)
        kept = np.argsort(-samples.std(1) * np.sqrt(boxes[:, 2] - boxes[:, 0]), kind="stable")[:_MOST_WORDS]
        words = np.empty(len(kept), _STORED)
        words["box"], words["bits"] = boxes[kept], np.packbits(samples[kept] > 0, axis=1)
        return cls(words)

    def to_bytes(self) -> bytes:
        return self.words.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(np.frombuffer(data, _STORED))


def ink_of(grey: np.ndarray) -> np.ndarray:
    """A uint8 mask of what is darker than its surroundings by half as much as the darkest nearby, whatever the blur."""
    darkness = cv2.subtract(cv2.blur(grey, (_pixels(grey, _SURROUNDINGS),) * 2), grey)
    darkest = cv2.dilate(darkness, np.ones((7, 7), np.uint8))
    return cv2.compare(darkness, np.maximum(darkest // 2, _FAINTEST), cv2.CMP_GT)


def word_boxes(ink: np.ndarray, smear: float = 1) -> np.ndarray:
    """Float32 (N, 4): left, top, right and bottom, in pixels. `smear` is a multiple of the usual one."""
    joined = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, np.ones((1, _pixels(ink, smear * _SMEAR)), np.uint8))
    contours, hierarchy = cv2.findContours(joined, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    outer = [cv2.boundingRect(contour) for number, contour in enumerate(contours) if hierarchy[0, number, 3] < 0]
    boxes = np.array(outer, np.float32).reshape(-1, 4)
    boxes = boxes[(boxes[:, 2:] >= _SMALLEST).all(1)]
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def softened(grey: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(grey, (5, 5), _BLUR)


def sampled(soft: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Float32 (N, points): the `centred` grey levels in each of (N, 4) boxes, from left to right."""
    left, top, right, bottom = boxes.T[..., None] - np.float32(0.5)
    x, y = left + (right - left) * _ACROSS, top + (bottom - top) * _DOWN
    return centred(cv2.remap(soft, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))


def centred(samples: np.ndarray) -> np.ndarray:
    """Less the mean of their row, as any two words are dark along the middle."""
    values = samples.astype(np.float32)
    return values - (values @ _SAME_ROW / _COLUMNS) @ _SAME_ROW.T


def _is_dark_on_light(grey: np.ndarray) -> bool:
    """Ink is rarer than paper, so it departs further from their mean."""
    few = grey[::2, ::2].astype(np.float32)
    detail = few - cv2.blur(few, (_pixels(few, _SURROUNDINGS),) * 2)
    return bool((detail * detail * detail).sum() <= 0)


def _pixels(picture: np.ndarray, share: float) -> int:
    """Odd, so that a filter of this length moves nothing."""
    return round(share * picture.size**0.5) | 1
