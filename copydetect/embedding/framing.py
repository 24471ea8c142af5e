"""Tells a page's own pictures, such as adverts and banners, from the photo that was set into the page.

Two pictures that hold different photos in one slot share a frame, and whatever else they have in common belongs to it.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from copydetect.embedding.description import Description
from copydetect.embedding.paper import is_code
from copydetect.locator.quads import UNIT, area, between_quads, overlap, project

_SAME, _DIFFERENT = 0.7, 0.45  # cosines of two views
_SAME_SLOT = 0.3  # overlap
# A slot much smaller than what the two share is itself the advert, and photos that fill a picture are a collage.
_SMALLEST_SLOT, _COLLAGE = 0.4, 0.5
# The share of its box that a slot fills. The scraps that the locator cuts from paperwork are far less square.
_RECTANGULAR = 0.85
_PHOTO = 0.03  # of a page: a smaller picture is a logo or a thumbnail
_MOST_PICTURES, _MOST_TRIES = 128, 100


def unframed(descriptions: Sequence[Description]) -> list[Description]:
    """The descriptions, with the views muted that any two of them show to be a frame's."""
    framed = [one for one in descriptions if len(one.vectors) > 1][:_MOST_PICTURES]
    if len(framed) < 2:
        return list(descriptions)
    views = [(one, view) for one in framed for view in range(len(one.vectors))]
    content = np.concatenate([one.content for one in framed])
    owner = np.repeat(np.arange(len(framed)), [len(one.vectors) for one in framed])
    whole = np.array([view == 0 for _, view in views])
    cosines = content @ content.T
    alike = (cosines > _SAME) & (whole[:, None] == whole)
    pairs = np.argwhere(alike & (owner[:, None] < owner))
    of_frame, tries = np.zeros(len(views), bool), 0
    for a, b in pairs[np.argsort(-cosines[*pairs.T], kind="stable")]:
        if not of_frame[a] and (tries := tries + 1) <= _MOST_TRIES and _slot_differs(*views[a], *views[b]):
            of_frame |= alike[a] | alike[b] | (whole & np.isin(owner, owner[[a, b]]))

    def muted(one: Description) -> Description:
        same_kind = (np.arange(len(one.vectors)) == 0)[:, None] == whole[of_frame]
        return one.muted(((one.content @ content[of_frame].T > _SAME) & same_kind).any(1))

    return [muted(one) if len(one.vectors) > 1 and of_frame.any() else one for one in descriptions]


def lacks_photo(query: Description, other: Description) -> bool:
    """Whether the query is a page with a photo set into it that the other doesn't show.

    The locator also takes a barcode for a photo, and may do so in only one of the two.
    """
    located = range(1, len(query.vectors) - query.unstored)
    return any(
        area(query.quads[view]) > _PHOTO
        and _is_rectangle(query.quads[view], UNIT)
        and (other.content @ query.content[view]).max() < _DIFFERENT
        and not (query.page and is_code(query.page.grey, query.quads[view]))
        for view in located
    )


def _slot_differs(a: Description, shared_a: int, b: Description, shared_b: int) -> bool:
    """Whether, laid over each other by the view that they share, the two have different photos in one place."""
    if shared_a and any(sum(map(area, one.quads[1:])) > _COLLAGE for one in (a, b)):
        return False
    start, end = a.quads[shared_a], b.quads[shared_b]
    # A small view's corners give only a rough transform for the whole page, so three guesses are tried.
    affine = np.linalg.lstsq(np.column_stack([start, np.ones(4)]), np.column_stack([end, np.ones(4)]))[0].T
    guesses = np.eye(3), affine, between_quads(start, end)
    smallest = _SMALLEST_SLOT * area(end) if shared_b else 0
    different = a.content[1:] @ b.content[1:].T < _DIFFERENT
    return any(
        cv2.isContourConvex(moved) and overlap(moved, slot) > _SAME_SLOT
        for slot in b.quads[1:][different.all(0)]
        if area(slot) > smallest and _is_rectangle(slot, end)
        for other in a.quads[1:][different.all(1)]
        if _is_rectangle(other, start)
        for moved in (project(guess, other).astype(np.float32) for guess in guesses)
    )


def _is_rectangle(quad: np.ndarray, shared: np.ndarray) -> bool:
    """Whether it stands square in the picture or, as on a page seen at an angle, square with the shared view."""
    return any(
        area(one) > _RECTANGULAR * np.ptp(one, axis=0).prod()
        for one in (quad, project(between_quads(shared, UNIT), quad))
    )
