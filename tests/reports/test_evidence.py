from dataclasses import replace
from itertools import groupby

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from copydetect.decision import Judgement, Verdict
from copydetect.locator.quads import area, between_quads, corners, project, warp
from copydetect.matching.interface import Correspondences
from copydetect.photos import Photo
from copydetect.reports.evidence import align_pair, draw_evidence, draw_matches, matcher_colour, shared_region
from copydetect.reports.evidence_alignment import CASING, CHANGED

PIXELS = cv2.resize(np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8), (400, 300))
# Each photo was decoded at another share of its full size. A is a mirrored, tilted part of B.
B = Photo(PIXELS, (4000, 3000), "b")
A_TO_B = between_quads(corners(600, 400), np.array([(3000, 500), (800, 700), (900, 2400), (3200, 2200)]))
A = Photo(
    warp(PIXELS, np.diag([0.5, 0.5, 1]) @ np.linalg.inv(A_TO_B) @ np.diag([10, 10, 1]), (300, 200)), (600, 400), "a"
)
COPY = Judgement(Verdict.COPY, 0.99, homography=A_TO_B, reasons=("mirrored", "cropped to 32%"))


def count(picture, colour):
    return int((np.asarray(picture) == colour).all(axis=2).sum())


def blank(width, height):
    return Photo(np.zeros((height, width, 3), np.uint8), (width, height), "")


@pytest.mark.parametrize("sign", [1, -1])
def test_aligned_photos_show_the_same_thing(sign):
    aligned = align_pair(A, B, replace(COPY, homography=sign * A_TO_B), side=240)
    assert aligned.a.size == aligned.b.size == (240, 160)
    assert np.abs(np.asarray(aligned.a, float) - aligned.b).mean() < 2


def test_the_larger_photo_is_cut_down_to_what_the_two_share():
    aligned = align_pair(B, A, replace(COPY, homography=np.linalg.inv(A_TO_B)), side=120)
    assert aligned.window == pytest.approx((800, 500, 3200, 2400), abs=1)
    assert np.abs(np.asarray(aligned.a, float) - aligned.b)[20:-20, 20:-20].mean() < 3


def test_a_changed_region_keeps_its_colours_and_the_rest_turns_grey():
    aligned = align_pair(A, B, replace(COPY, changed=((150, 100, 300, 200), (700, 0, 800, 50))), side=600)
    assert np.allclose(aligned.boxes, [(0.25, 0.25, 0.5, 0.5)])
    changes = np.asarray(aligned.changes)
    assert np.array_equal(changes[105:195, 155:295], np.asarray(aligned.a)[105:195, 155:295])
    assert np.ptp(changes[210:], axis=2).max() == 0
    assert tuple(changes[100, 200]) == CHANGED


@pytest.mark.parametrize(
    "homography", [None, np.zeros((3, 3)), np.full((3, 3), np.nan), [[1, 0, 9e3], [0, 1, 0], [0, 0, 1]]]
)
def test_without_a_usable_homography_the_pair_is_still_drawn(homography):
    judgement = replace(COPY, homography=None if homography is None else np.array(homography))
    assert align_pair(A, B, judgement) is None
    assert 400 < draw_evidence(A, B, judgement).height < draw_evidence(A, B, COPY).height


@given(st.lists(st.integers(-20, 20), min_size=9, max_size=9))
def test_the_shared_region_lies_in_both_photos_even_across_a_horizon(numbers):
    homography = np.reshape(numbers, (3, 3)) * np.outer((10, 10, 0.1), (0.01, 0.01, 1))
    region = shared_region((100, 80), (90, 120), homography)
    if region is not None:
        assert 1 <= area(region) <= 8000.1
        assert ((region > -0.01) & (region < (100.01, 80.01))).all()
        landed = project(homography, region)
        assert ((landed > -0.01) & (landed < (90.01, 120.01))).all()


def test_a_line_joins_each_inliers_two_places_in_its_matchers_colour():
    a, b = np.float32([(50, 50), (150, 20), (20, 80)]), np.float32([(100, 150), (300, 20), (9, 9)])
    matches = Correspondences(a, b, np.array(["sift", "dense", "dense"]), np.array([True, True, False]))
    page = np.asarray(draw_matches(blank(200, 100), blank(400, 200), matches, width=448), float)
    for name, (x, y) in [("sift", (66, 50)), ("sift", (282, 75)), ("dense", (166, 20)), ("dense", (382, 10))]:
        assert page[y, x] == pytest.approx(0.85 * np.array(matcher_colour(name)), abs=1)
    assert not page[80, 36].any()


def test_the_picture_highlights_a_change_only_if_there_is_one():
    plain, changed = (draw_evidence(A, B, replace(COPY, changed=boxes)) for boxes in ((), ((150, 100, 300, 200),)))
    assert count(changed, CHANGED) > count(plain, CHANGED) + 500
    assert (changed.width, changed.info) == (1200, {})


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 3000)])
@pytest.mark.parametrize("verdict", Verdict)
def test_any_shape_verdict_and_name_can_be_drawn(size, verdict):
    judgement = Judgement(verdict, 0.5, homography=np.eye(3), changed=((0, 0, 1, 1),))
    names = "写真/фото é\n\0\udcff.jpg", "folder/" * 200
    assert draw_evidence(blank(*size), blank(*size), judgement, names=names, width=400).width == 400


def test_a_box_shows_on_goods_of_its_own_colour():
    red = Photo(np.full((400, 600, 3), CHANGED, np.uint8), (600, 400), "")
    judgement = Judgement(Verdict.COPY, 0.99, homography=np.eye(3), changed=((150, 100, 300, 200),))
    across_the_top_edge = np.asarray(align_pair(red, red, judgement, side=600).changes)[90:110, 200].tolist()
    colours = [tuple(colour) for colour, _ in groupby(across_the_top_edge)]
    assert colours[1:] == [CASING, CHANGED, CASING, CHANGED]
