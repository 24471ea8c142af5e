"""Choosing the few sharp frames that between them show all that a video or an animation does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from PIL import Image

from copydetect.attachments import looks
from copydetect.attachments.attachment import SIDE, Finding, Picture
from copydetect.photos import limits

_THUMBNAIL, _SHIFT = 48, 7  # pixels: a frame stands for those that have moved by up to a seventh of it
# Correlations from which one frame stands for another. The first that leaves few enough frames is used.
_ALIKE = (0.9, 0.8, 0.65, 0.5)
_ENOUGH = 8  # frames, each of which costs as much as a photo
_BLURRED = 0.25  # of the sharpness of the frames both before and after it


@dataclass(frozen=True, eq=False)
class _Frame:
    picture: Picture
    thumbnail: np.ndarray
    sharpness: float
    second: float


class Chooser:
    def __init__(self) -> None:
        self._frames: list[_Frame] = []
        self._blank: Picture | None = None

    def offer(self, pixels: np.ndarray, second: float, picture: Picture | None = None) -> None:
        """A frame's uint8 (H, W, 3) pixels. One that comes with its `picture` is preferred to those like it."""
        if (scale := SIDE / max(pixels.shape)) < 1:
            pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        second, preferred = round(second, 2), picture is not None
        picture = picture or Picture.of(Image.fromarray(pixels), second=second)
        if looks.is_blank(pixels):
            self._blank = self._blank or picture
            return
        grey = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (384, 384), interpolation=cv2.INTER_AREA)
        sharpness = np.inf if preferred else float(cv2.Laplacian(grey, cv2.CV_32F).var())
        small = cv2.resize(pixels, (_THUMBNAIL,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32)
        # Without the lighting and the large shapes, which one floor gives to any goods.
        self._frames.append(_Frame(picture, small - cv2.GaussianBlur(small, (0, 0), 5), sharpness, second))

    def chosen(self, *, shaky: bool = False) -> Iterator[Finding]:
        """In the order of time. With `shaky`, a frame that is far less sharp than those around it is passed over."""
        frames = _steady(self._frames) if shaky else self._frames
        frames = sorted(frames, key=lambda frame: -frame.sharpness)
        likeness = cache(_likeness)
        kept: list[_Frame] = []
        for alike in _ALIKE:
            kept = []
            for frame in frames:
                if all(likeness(frame, other) < alike for other in kept):
                    kept.append(frame)
            if len(kept) <= _ENOUGH:
                break
        kept, left = kept[: limits.MAX_FRAMES], kept[limits.MAX_FRAMES :]
        yield from (frame.picture for frame in sorted(kept, key=lambda frame: frame.second))
        if self._blank and not kept:
            yield self._blank
        if left:
            first = min(frame.second for frame in left)
            yield (
                f"{len(left)} of its {len(left) + len(kept)} distinct frames were not read, the first at {first:g} s: "
                f"the limit is {limits.MAX_FRAMES}"
            )


def _steady(frames: Sequence[_Frame]) -> list[_Frame]:
    def best(some: Sequence[_Frame]) -> float:
        return max((frame.sharpness for frame in some), default=0)

    return [
        frame
        for at, frame in enumerate(frames)
        if frame.sharpness >= _BLURRED * min(best(frames[max(at - 2, 0) : at]), best(frames[at + 1 : at + 3]))
    ]


def _likeness(frame: _Frame, other: _Frame) -> float:
    middle = frame.thumbnail[_SHIFT:-_SHIFT, _SHIFT:-_SHIFT]
    return float(cv2.matchTemplate(other.thumbnail, middle, cv2.TM_CCORR_NORMED).max())
