"""What is marked as altered on a copy, and what is not."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from copydetect.augment import Edited, everyday, frames, screenshots
from copydetect.augment.sample import draw_scene
from copydetect.decision.changes import changed_regions
from copydetect.locator.quads import UNIT, project, warp
from copydetect.photos import decode

SCENE = draw_scene(1, (800, 600))
STEPS = [everyday.mirror, everyday.turn, everyday.tilt, everyday.tone, screenshots.screenshot, frames.screen_photo]


def spotted(pixels, centre=(400, 300), share=0.03):
    ink = (70, 40, 20) if pixels[centre[::-1]].mean() > 110 else (220, 200, 160)
    return cv2.circle(pixels.copy(), centre, round(share * pixels.shape[1] / 2), ink, -1, cv2.LINE_AA)


def holds(box, point):
    return box[0] < point[0] < box[2] and box[1] < point[1] < box[3]


def sheet(amount):
    page = np.full((640, 420, 3), 235, np.uint8)
    for row in range(18):
        price = amount if row == 9 else f"{row * 37 % 90 + 10}.{row * 53 % 90 + 10}"
        for text, x in ((f"Item {row * 7919 % 1000} x {row % 4 + 1}", 30), (price, 300)):
            cv2.putText(page, text, (x, 50 + 32 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (40, 40, 40), 1, cv2.LINE_AA)
    photo = draw_scene(2, (768, 1024))
    photo[200:840, 170:590] = page
    return cv2.GaussianBlur(photo, (0, 0), 0.7)


@pytest.mark.parametrize("step", STEPS)
def test_a_small_spot_is_marked_through_a_disguise_and_the_disguise_is_not(aligned, step):
    def disguised(pixels):
        copy = step(Edited.of(pixels), np.random.default_rng(1), lambda: draw_scene(50, (320, 240)))
        quad = copy.quads[0] / copy.size if step in (screenshots.screenshot, frames.screen_photo) else UNIT
        return copy, aligned(copy, SCENE, quads=(quad, UNIT))

    copy, pair = disguised(spotted(SCENE))
    [box] = changed_regions(pair)
    assert holds(box, project(copy.transform, np.array([[400, 300]]))[0])
    assert changed_regions(disguised(SCENE)[1]) == ()


def test_a_crack_one_pixel_wide_is_one_region(aligned):
    path = np.array([(300, 200), (320, 240), (310, 280), (345, 330)])
    cracked = cv2.polylines(SCENE.copy(), [path], False, (20, 20, 20), 1, cv2.LINE_AA)
    [box] = changed_regions(aligned(cracked, SCENE))
    assert box == pytest.approx((300, 200, 345, 330), abs=12)


def test_an_overwritten_amount_is_marked_and_no_other_line(aligned):
    [box] = changed_regions(aligned(sheet("84.90"), sheet("14.20")))
    assert 460 < box[0] < box[2] < 530 and 515 < box[1] < box[3] < 550


def test_what_was_taken_out_is_marked_too_and_the_largest_comes_first(aligned):
    large, small = changed_regions(aligned(SCENE, spotted(spotted(SCENE, (200, 150)), (560, 400), 0.25)))
    assert holds(large, (560, 400)) and holds(small, (200, 150))


def test_boxes_are_in_the_full_size_pixels_of_a_photo_that_was_decoded_smaller(aligned):
    [box] = changed_regions(aligned(Edited.of(spotted(SCENE)).resized(2400, 1800), SCENE))
    assert box == pytest.approx((1164, 864, 1236, 936), abs=15)


def test_a_negative_is_not_a_change_but_a_spot_on_it_is(aligned):
    assert changed_regions(aligned(255 - SCENE, SCENE, inverted=True)) == ()
    pair = aligned(255 - spotted(SCENE), SCENE, inverted=True)
    assert [holds(box, (400, 300)) for box in changed_regions(pair) + changed_regions(pair.swapped())] == [True] * 2


def test_a_spot_outside_the_views_that_matched_is_marked(aligned):
    [box] = changed_regions(aligned(spotted(SCENE, (100, 100)), SCENE, quads=[0.3 + 0.4 * UNIT] * 2))
    assert holds(box, (100, 100))


def test_the_page_behind_a_cropped_and_tilted_copy_is_not_an_alteration(aligned):
    crop = Edited.of(SCENE).cropped(150, 100, 500, 400)
    matrix = np.vstack([cv2.getRotationMatrix2D((250, 200), 15, 1), [0, 0, 1]])
    assert changed_regions(aligned(crop.moved(warp(crop.pixels, matrix, crop.size, (255,) * 3), matrix), SCENE)) == ()


@pytest.mark.parametrize("shift", [3, 8])
def test_parallax_is_not_an_alteration(aligned, shift):
    second = SCENE.copy()
    second[220:380, 320:480] = SCENE[220:380, 320 + shift : 480 + shift]
    assert changed_regions(aligned(second, SCENE)) == ()


def test_a_soft_shadow_is_not_an_alteration(aligned):
    shadow = cv2.GaussianBlur(cv2.circle(np.zeros((60, 80)), (30, 30), 12, 0.25, -1), (0, 0), 4)
    second = SCENE * (1 - cv2.resize(shadow, (800, 600))[..., None])
    assert changed_regions(aligned(second.astype(np.uint8), SCENE)) == ()


@pytest.mark.parametrize(
    "homography",
    [np.diag([1.2, 0.9, 1]), np.eye(3) + np.eye(3, k=2) * 999, np.eye(3) - np.eye(3, k=-2) / 100, np.diag([1, 0, 1.0])],
    ids=["wrong", "no overlap", "past the horizon", "collapsed"],
)
def test_nothing_is_marked_by_a_bad_alignment(aligned, homography):
    assert changed_regions(replace(aligned(spotted(SCENE), SCENE), homography=homography)) == ()


@pytest.mark.parametrize("size", [(3000, 40), (40, 3000), (24, 24), (300, 9)])
def test_a_thin_or_tiny_photo_is_an_ordinary_case(aligned, size):
    pixels = cv2.resize(SCENE, size, interpolation=cv2.INTER_AREA)
    assert changed_regions(aligned(pixels, pixels)) == ()


@pytest.mark.shared
@pytest.mark.parametrize(("name", "box"), [("spot.jpg", (343, 527, 373, 557)), ("crack.jpg", (408, 560, 439, 709))])
def test_damage_painted_on_a_real_photo_is_marked(aligned, shared, name, box):
    painted, old = (decode(shared / "cases" / one, max_side=2048).pixels for one in (name, "old.jpg"))
    [found] = changed_regions(aligned(painted, old))
    assert found == pytest.approx(box, abs=10)
