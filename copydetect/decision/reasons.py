"""Says in plain words what was done to a photo, as far as the pixels show it."""

import numpy as np

from copydetect.decision.changes import Differences, differences
from copydetect.decision.registration import Outlines, is_framed, shared_outline, whole_outlines
from copydetect.locator.quads import area, project
from copydetect.matching.geometry import jacobian
from copydetect.matching.pair import AlignedPair

_CROPPED, _TRIMMED = 0.9, 0.98  # shares of a picture's area
_SAME_SIZE = 0.02  # of a side; rounding a size to whole pixels stays below it
_LEVEL = 1  # degrees
_SLANT = 1.25  # between the areas that a pixel covers at the two ends of the picture
_STRETCH = 1.03  # between the scales along and across
_RECOLOURED = 6  # levels; saving again moves colours by 3 at most
_BLURRED = 1  # pixels; resampling blurs by less


def is_mirrored(pair: AlignedPair) -> bool:
    """Whether the alignment is a mirror's, and the pixels bear it out."""
    homography = pair.between_photos
    centre = project(pair.a.to_photo, np.array([pair.a.size]) / 2)
    return bool(np.linalg.det(jacobian(homography, centre)[0]) < 0) and differences(pair).homography is not None


def copy_reasons(pair: AlignedPair, changed: int) -> tuple[str, ...]:
    """How A differs from B, in which `changed` regions were found."""
    found = differences(pair)
    shared = None if found.homography is None else shared_outline(found.homography, found.outlines)
    if found.homography is None or shared is None:
        return ("too unlike in detail to say what was done",)
    reasons = [
        *_pose(jacobian(found.homography, shared.mean(0, keepdims=True))[0]),
        *_framing(pair, found.homography, found.outlines, shared),
        *_shape(found.homography, shared),
        *_look(found, pair.inverted),
    ]
    if changed:
        reasons.append("one region altered" if changed == 1 else f"{changed} regions altered")
    elif not found.explained:
        reasons.append("too unlike in detail to check for alterations")
    return tuple(reasons) or ("the same picture, saved again",)


def _pose(local: np.ndarray) -> list[str]:
    mirrored = np.linalg.det(local) < 0
    (xx, xy), (yx, yy) = local * [-1, 1] if mirrored else local
    degrees = abs(float(np.degrees(np.arctan2(yx - xy, xx + yy))))
    found = ["mirrored"] if mirrored else []
    if degrees > 180 - _LEVEL:
        found.append("upside down")
    elif abs(degrees - 90) < _LEVEL:
        found.append("turned a quarter")
    elif degrees > _LEVEL:
        found.append(f"tilted {degrees:.0f}°")
    return found


def _framing(pair: AlignedPair, homography: np.ndarray, outlines: Outlines, shared: np.ndarray) -> list[str]:
    of_a, of_b = area(shared) / area(outlines[0]), area(project(homography, shared)) / area(outlines[1])
    framed = is_framed(outlines[0], pair.photo_a), is_framed(outlines[1], pair.photo_b)
    found = [f"cropped to {_percent(of_b)}"] if of_b < _CROPPED else []
    if of_a < _CROPPED:
        found.append(f"the other photo shows {_percent(of_a)} of this one")
    if framed[0]:
        found.append("inside a frame")
    if framed[1]:
        found.append("the other photo is inside a frame")
    return found or _trimming(pair, homography)


def _trimming(pair: AlignedPair, homography: np.ndarray) -> list[str]:
    """Measured on the whole photos, because a view's outline is too inexact for so small a difference."""
    wholes = whole_outlines(pair)
    shared = shared_outline(homography, wholes)
    if shared is None:
        return []
    if area(project(homography, shared)) < _TRIMMED * area(wholes[1]):
        return ["trimmed"]
    return ["with more at the edges"] if area(shared) < _TRIMMED * area(wholes[0]) else []


def _shape(homography: np.ndarray, shared: np.ndarray) -> list[str]:
    most, least = np.linalg.svd(jacobian(homography, shared.mean(0, keepdims=True))[0], compute_uv=False)
    ends = np.abs(np.linalg.det(jacobian(homography, shared)))
    scale = (most * least) ** -0.5
    found = [f"resized to {scale:.0%}"] if abs(scale - 1) > _SAME_SIZE else []
    if ends.max() > _SLANT * ends.min():
        found.append("seen at a slant")
    elif most > _STRETCH * least and ends.max() < _STRETCH * ends.min():  # a slight slant foreshortens too
        found.append("stretched")
    return found


def _look(found: Differences, inverted: bool) -> list[str]:
    words = ["a colour negative"] if inverted else []
    if found.recolouring > _RECOLOURED:
        words.append("colours changed")
    if abs(found.blur) > _BLURRED:
        words.append("fine detail differs")  # blur in one photo measures the same as grain or moiré in the other
    return words


def _percent(share: float) -> str:
    return f"{max(1, round(share * 20)) * 5}%"
