"""The words for what was done to a copy: all that was, and nothing else."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from copydetect.augment import Edited, everyday, table6
from copydetect.augment.sample import draw_scene
from copydetect.decision.reasons import copy_reasons, is_mirrored
from copydetect.locator.quads import UNIT, between_quads, corners, warp

SCENE = draw_scene(1, (640, 480))
WHOLE = Edited.of(SCENE)
MIRRORED = everyday.mirror(WHOLE, None, None)


def warped(matrix):
    return WHOLE.moved(warp(SCENE, matrix, WHOLE.size, (0, 0, 0)), matrix)


def on_a_page(seed):
    copy = WHOLE.pasted(draw_scene(seed, (900, 700)), 100, 120)
    return copy, copy.quads[0] / copy.size


@pytest.mark.parametrize(
    ("copy", "reasons"),
    [
        (WHOLE, ("the same picture, saved again",)),
        (MIRRORED, ("mirrored",)),
        (WHOLE.cropped(0, 0, 320, 240), ("cropped to 25%",)),
        (WHOLE.cropped(200, 120, 240, 260), ("cropped to 20%",)),
        (WHOLE.cropped(0, 0, 610, 480), ("trimmed",)),
        (WHOLE.resized(320, 240), ("resized to 50%",)),
        (WHOLE.resized(608, 456), ("resized to 95%",)),
        (WHOLE.resized(704, 436), ("stretched",)),
        (WHOLE.painted(table6.saturate(SCENE, 0)), ("colours changed",)),
        (WHOLE.painted(cv2.convertScaleAbs(SCENE, alpha=0.85)), ("colours changed",)),
        (WHOLE.painted(cv2.GaussianBlur(SCENE, (0, 0), 2)), ("fine detail differs",)),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else "",
)
def test_one_edit_has_one_reason(aligned, copy, reasons):
    pair = aligned(copy, SCENE)
    assert copy_reasons(pair, 0) == reasons
    assert is_mirrored(pair) == is_mirrored(pair.swapped()) == (copy is MIRRORED)


@pytest.mark.parametrize(("degrees", "words"), [(7, "tilted 7°"), (90, "turned a quarter"), (180, "upside down")])
def test_a_turn_is_named(aligned, degrees, words):
    matrix = np.vstack([cv2.getRotationMatrix2D((320, 240), degrees, 1), [0, 0, 1]])
    assert copy_reasons(aligned(warped(matrix), SCENE), 0)[0] == words


def test_a_slant_is_named(aligned):
    matrix = between_quads(corners(640, 480), np.array([(80, 0), (560, 0), (640, 480), (0, 480)]))
    assert "seen at a slant" in copy_reasons(aligned(warped(matrix), SCENE), 0)


def test_an_altered_copy_is_not_the_same_picture(aligned):
    pair = aligned(SCENE, SCENE)
    assert (copy_reasons(pair, 1), copy_reasons(pair, 3)) == (("one region altered",), ("3 regions altered",))


def test_a_pair_that_differs_by_parallax_is_not_the_same_picture(aligned):
    second = SCENE.copy()
    second[170:310, 250:390] = SCENE[170:310, 255:395]
    assert copy_reasons(aligned(second, SCENE), 0) == ("too unlike in detail to check for alterations",)


def test_a_negative_is_named_either_way_round(aligned):
    pair = aligned(255 - SCENE, SCENE, inverted=True)
    assert copy_reasons(pair, 0) == copy_reasons(pair.swapped(), 0) == ("a colour negative",)


def test_a_frame_is_named_on_the_side_that_has_it(aligned):
    copy, quad = on_a_page(2)
    pair = aligned(copy, SCENE, quads=(quad, UNIT))
    assert copy_reasons(pair, 0) == ("inside a frame",)
    assert copy_reasons(pair.swapped(), 0) == ("the other photo is inside a frame",)


def test_views_are_framed_only_if_their_surroundings_differ(aligned):
    (page, quad), (other_page, _) = on_a_page(2), on_a_page(3)
    same, other = (aligned(page.pixels, one.pixels, quads=(quad, quad)) for one in (page, other_page))
    assert copy_reasons(same, 0) == ("the same picture, saved again",)
    assert copy_reasons(other, 0) == ("inside a frame", "the other photo is inside a frame")


def test_an_alignment_that_the_pixels_do_not_bear_out_names_no_pose(aligned):
    codes = (np.random.default_rng(seed).integers(0, 2, (29, 29), np.uint8) * 255 for seed in (0, 1))
    first, second = (np.dstack([np.kron(code, np.ones((12, 12), np.uint8))] * 3) for code in codes)
    pair = replace(aligned(first, second), homography=np.array([[-1.0, 0, 383], [0, 1, 0], [0, 0, 1]]))
    assert copy_reasons(pair, 0) == ("too unlike in detail to say what was done",)
    assert not is_mirrored(pair)
