import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from copydetect.augment.sample import draw_scene
from copydetect.locator.quads import between_quads, corners, project
from copydetect.matching import geometry
from copydetect.matching.interface import Pose
from copydetect.photos import decode

OUTLINE = corners(400, 300)
WARPS = st.lists(st.floats(-45, 45), min_size=8, max_size=8).map(
    lambda moves: between_quads(OUTLINE, OUTLINE + np.reshape(moves, (4, 2)))
)


@given(WARPS, st.sampled_from(list(geometry.ESTIMATORS)))
def test_a_warp_is_recovered_from_matches_of_which_a_third_are_wrong(warp, estimator):
    rng = np.random.default_rng(0)
    a = rng.uniform(0, (400, 300), (90, 2)).astype(np.float32)
    b = project(warp, a)
    b[60:] = rng.uniform(0, 300, (30, 2))
    found, inlier = geometry.fit_homography(a, b, estimator, 2.0)
    assert inlier[:60].all() and inlier[60:].sum() <= 1
    np.testing.assert_allclose(project(found, OUTLINE), project(warp, OUTLINE), atol=1)


@given(st.integers(0, 3), st.booleans(), st.integers(1, 9), st.integers(1, 9))
def test_a_poses_matrix_carries_each_pixel_where_the_pose_puts_it(turns, mirrored, width, height):
    pose, picture = Pose(turns, mirrored), np.arange(width * height).reshape(height, width)
    x, y = project(pose.matrix((width, height)), np.argwhere(picture >= 0)[:, ::-1]).round().astype(int).T
    assert (pose.apply(picture)[y, x] == picture.ravel()).all()


@pytest.mark.parametrize(
    "target", [OUTLINE[[0, 1, 3, 2]], OUTLINE / 50, OUTLINE * (1, 0.05)], ids=["folded", "collapsed", "smeared"]
)
def test_a_transform_that_no_copy_has_is_rejected(target):
    assert not geometry.plausible(between_quads(OUTLINE, target), OUTLINE)


def test_no_spot_is_matched_twice():
    a, b = np.array([[0, 0], [50, 50], [90, 10], [0.5, 0.5]]), np.array([[7, 7], [7, 7], [40, 40], [80, 80]])
    assert geometry.one_to_one(a, b).tolist() == [0, 2]


def test_goods_and_background_that_move_apart_both_keep_their_neighbours_and_chance_matches_do_not():
    rng = np.random.default_rng(0)
    a = rng.uniform(0, 300, (200, 2))
    goods = np.abs(a - 150).max(1) < 80
    b = np.where(goods[:, None], (a - 150) @ [[0.9, 0.4], [-0.4, 0.9]] + 160, a * 1.1)
    kept = geometry.in_company(a, b, 3)
    assert kept[goods].mean() > 0.8 and kept[~goods].mean() > 0.8
    assert geometry.in_company(a, rng.permutation(b), 3).mean() < 0.02


def test_two_cameras_explain_what_no_homography_does():
    rng = np.random.default_rng(0)
    points = rng.uniform((-2, -2, 4), (2, 2, 7), (200, 3))
    a, b = ((200 + 300 * seen[:, :2] / seen[:, 2:]).astype(np.float32) for seen in (points, points - (0.7, 0, 0)))
    assert (
        geometry.epipolar_inliers(a, b, "magsac").mean()
        > 0.8
        > 2 * geometry.fit_homography(a, b, "magsac", 2)[1].mean()
    )
    assert not geometry.epipolar_inliers(a, rng.permutation(b), "magsac").any()


def test_the_ensemble_pools_both_matchers_in_the_photos_own_pixels(starter):
    pixels = draw_scene(1, (1024, 768), product=1, floor=1)
    found = starter.ensemble(["sift", "dense"]).match(decode(pixels), decode(cv2.resize(pixels[:, ::-1], (512, 384))))
    assert set(found.matcher[found.inlier]) == {"sift", "dense"}
    errors = np.linalg.norm(found.b - (found.a * (-0.5, 0.5) + (511.25, -0.25)), axis=1)
    assert np.median(errors[found.inlier]) < 1


def test_an_exact_shift_with_two_strays_is_an_ordinary_case_for_the_epipolar_fit():
    """No one fundamental matrix fits a shift, and on some of these sets OpenCV's MAGSAC fails an assertion."""
    for seed in range(60):
        rng = np.random.default_rng(seed)
        a = rng.integers(0, 400, (20, 2)).astype(np.float32)
        b = a + 3
        b[:2] += rng.uniform(-15, 15, (2, 2))
        inlier = geometry.epipolar_inliers(a, b, "magsac")
        assert not inlier.any() or inlier[2:].all()
