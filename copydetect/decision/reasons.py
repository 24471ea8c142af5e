"""Says in plain words what was done to a photo."""

import cv2
import numpy as np

from copydetect.locator.quads import area, project
from copydetect.matching.alignment import covered, laid_over, share_covered
from copydetect.matching.geometry import jacobian
from copydetect.matching.pair import AlignedPair
from copydetect.matching.views import View

_FRAMED = 0.85
_CROPPED = 0.9


def local_transform(a: View, homography: np.ndarray) -> np.ndarray:
    """2×2: what the photos' homography does at the centre of A's view."""
    return jacobian(homography, project(a.to_photo, np.array([a.size]) / 2))[0]


def is_mirrored(pair: AlignedPair) -> bool:
    return bool(np.linalg.det(local_transform(pair.a, pair.between_photos)) < 0)


def copy_reasons(pair: AlignedPair, changed: int) -> tuple[str, ...]:
    """How A differs from B."""
    a, b, between_views, between_photos = pair.a, pair.b, pair.homography, pair.between_photos
    local = local_transform(a, between_photos)
    found = [*_pose(local), *_framing(a, b, between_views)]
    scale = abs(np.linalg.det(local)) ** -0.5
    if not 0.9 < scale < 1.1:
        found.append(f"resized to {scale:.0%}")
    most, least = np.linalg.svd(local, compute_uv=False)
    ends = np.abs(np.linalg.det(jacobian(between_photos, project(a.to_photo, a.outline))))
    if ends.max() > 1.25 * ends.min():
        found.append("seen at a slant")
    elif most > 1.1 * least:
        found.append("stretched")
    if not 0.7 < a.contrast / max(b.contrast, 1e-3) < 1.4 or _colour_shift(a, b, between_views) > 14:
        found.append("colours changed")
    if changed:
        found.append("one region altered" if changed == 1 else f"{changed} regions altered")
    return tuple(found) or ("the same picture, saved again",)


def _pose(local: np.ndarray) -> list[str]:
    mirrored = np.linalg.det(local) < 0
    (xx, xy), (yx, yy) = local * [-1, 1] if mirrored else local
    degrees = abs(float(np.degrees(np.arctan2(yx - xy, xx + yy))))
    found = ["mirrored"] if mirrored else []
    if degrees > 177:
        found.append("upside down")
    elif abs(degrees - 90) < 3:
        found.append("turned a quarter")
    elif degrees > 2:
        found.append(f"tilted {degrees:.0f}°")
    return found


def _framing(a: View, b: View, homography: np.ndarray) -> list[str]:
    in_a, in_b = share_covered(a, b, homography), share_covered(b, a, np.linalg.inv(homography))
    found = [f"cropped to {round(in_b * 20) * 5}%"] if in_b < _CROPPED else []
    if in_a < _CROPPED:
        found.append(f"the other photo shows {round(in_a * 20) * 5}% of this one")
    for view, words in ((a, "inside a frame"), (b, "the other photo is inside a frame")):
        if area(project(view.to_photo, view.outline)) < _FRAMED * np.prod(view.photo_size):
            found.append(words)
    return found


def _colour_shift(a: View, b: View, homography: np.ndarray) -> float:
    first, second = (
        cv2.resize(pixels, (16, 16), interpolation=cv2.INTER_AREA).reshape(-1, 3).astype(float)
        for pixels in (a.pixels, laid_over(b.pixels, homography, a.size))
    )
    shared = covered(homography, b.size, (np.indices((16, 16))[::-1].reshape(2, -1).T + 0.5) / 16 * a.size)
    tints = (first - first.mean(1, keepdims=True)) - (second - second.mean(1, keepdims=True))
    return float(np.median(np.abs(tints[shared]).max(1))) if shared.any() else 0.0
