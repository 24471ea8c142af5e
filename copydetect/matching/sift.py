"""SIFT, compared as RootSIFT."""

from typing import NamedTuple

import cv2
import numpy as np

from copydetect.embedding.landmarks import INVERTED, MIRRORED
from copydetect.locator.quads import project
from copydetect.matching.interface import Matcher, Pose, Size

_KEYPOINTS = 1000
_RATIO = 0.85


class Keypoints(NamedTuple):
    points: np.ndarray
    descriptors: np.ndarray  # uint8 (N, 128), of length 255


class Sift(Matcher[Keypoints]):
    name = "sift"

    def extract(self, pixels: np.ndarray) -> Keypoints:
        detector = cv2.SIFT.create(_KEYPOINTS, contrastThreshold=0.015, enable_precise_upscale=True)
        found, descriptors = detector.detectAndCompute(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), None)
        if not found:
            return Keypoints(np.zeros((0, 2), np.float32), np.zeros((0, 128), np.uint8))
        rooted = np.sqrt(descriptors / np.maximum(descriptors.sum(1, keepdims=True), 1))
        return Keypoints(np.asarray(cv2.KeyPoint.convert(found)), (rooted * 255).round().astype(np.uint8))

    def match(self, a: Keypoints, b: Keypoints) -> tuple[np.ndarray, np.ndarray]:
        if min(len(a.points), len(b.points)) < 2:
            return a.points[:0], b.points[:0]
        likeness = a.descriptors.astype(np.float32) @ b.descriptors.astype(np.float32).T
        rows, nearest = np.arange(len(likeness)), likeness.argmax(1)
        best = likeness[rows, nearest]
        mutual = best >= likeness.max(0)[nearest]
        likeness[rows, nearest] = 0
        # Squared distances of unit vectors, halved. Rounding can take a likeness just past 1.
        first, second = (np.maximum(1 - value / 255**2, 1e-3) for value in (best, likeness.max(1)))
        kept = mutual & (first < _RATIO**2 * second)
        return a.points[kept], b.points[nearest[kept]]

    def posed(self, features: Keypoints, pose: Pose, size: Size) -> Keypoints:
        descriptors = features.descriptors[:, MIRRORED] if pose.mirrored else features.descriptors
        return Keypoints(project(pose.matrix(size), features.points), descriptors)

    def inverted(self, features: Keypoints) -> Keypoints:
        return Keypoints(features.points, features.descriptors[:, INVERTED])
