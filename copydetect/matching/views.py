"""A view: one photo of a picture, cut out, straightened and restored, with whatever matchers have made of it."""

import copy
import threading
from typing import Any, Self

import cv2
import numpy as np

from copydetect.embedding.restore import stretched
from copydetect.locator.quads import UNIT, between_quads, corners, sides, straighten
from copydetect.matching.interface import Matcher, Pose
from copydetect.photos import Photo

SIDE = 384
_NARROWEST = 48
_AS_IT_IS = Pose()


class View:
    """`to_photo` carries its pixels to the photo's at full size; `detail` is how many it really had, a side."""

    def __init__(self, photo: Photo, quad: np.ndarray = UNIT) -> None:
        """`quad` is in unit coordinates."""
        outline = quad * np.array(photo.pixels.shape[1::-1], np.float32)
        width, height = sides(outline)
        scale = SIDE / max(width, height)
        self.size = max(_NARROWEST, round(width * scale)), max(_NARROWEST, round(height * scale))
        self.detail = float(np.sqrt(width * height))
        plain = straighten(photo.pixels, outline, self.size)
        self.contrast = float(cv2.meanStdDev(plain)[1].mean())
        self.pixels = stretched(plain)
        self.grey = cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)
        self.to_photo = between_quads(self.outline, quad * photo.size - 0.5)
        self.photo_size = photo.size
        self._features: dict[tuple[str, Pose], Any] = {}
        self._lock = threading.RLock()

    @property
    def outline(self) -> np.ndarray:
        return corners(*self.size) - 0.5

    def sketch(self, matcher: Matcher[Any]) -> Self:
        """This matcher's features without the pixels: enough to be B of a pair, in a quarter of the memory."""
        sketch = copy.copy(self)
        sketch._features = {(matcher.name, _AS_IT_IS): self.features(matcher)}
        del sketch.pixels, sketch.grey
        return sketch

    def negative(self, matcher: Matcher[Any]) -> Self:
        """Its colour negative, with this matcher's features if they can be told without extracting again."""
        negative = copy.copy(self)
        negative.pixels, negative.grey = 255 - self.pixels, 255 - self.grey
        features = matcher.inverted(self.features(matcher))
        negative._features = {(matcher.name, _AS_IT_IS): features} if features else {}
        return negative

    def learn_from(self, sketch: "View") -> None:
        self._features |= sketch._features

    def features(self, matcher: Matcher[Any], pose: Pose = _AS_IT_IS) -> Any:
        with self._lock:
            if (matcher.name, pose) not in self._features:
                found = None
                if pose != _AS_IT_IS and type(matcher).posed is not Matcher.posed:
                    found = matcher.posed(self.features(matcher), pose, self.size)
                self._features[matcher.name, pose] = found or matcher.extract(pose.apply(self.pixels))
            return self._features[matcher.name, pose]
