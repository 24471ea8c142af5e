"""Goods and a shelf that move apart, with matches that are known."""

import numpy as np

from copydetect.augment.sample import draw_scene
from copydetect.decision.planes import planes
from copydetect.matching.interface import Correspondences

SHELF, GOODS = draw_scene(1, (400, 400)), draw_scene(2, (200, 200), product=2, floor=2)
ON_GOODS = np.random.default_rng(0).uniform(110, 290, (30, 2))
ON_SHELF = np.random.default_rng(1).uniform((20, 20), (380, 70), (20, 2))


def shot(goods, shelf_by=0, goods_by=0):
    pixels = np.roll(SHELF, shelf_by, 1)
    pixels[100 + goods_by : 300 + goods_by, 100:300] = goods
    return pixels


def matched(a, b):
    return Correspondences(a, b, np.full(len(a), "sift"), np.ones(len(a), bool))


BOTH = matched(np.vstack([ON_GOODS, ON_SHELF]), np.vstack([np.add(ON_GOODS, (0, 20)), np.add(ON_SHELF, (-16, 0))]))


def test_the_goods_and_the_place_each_agree_under_a_plane_of_their_own():
    one, both = (
        planes(shot(GOODS), shot(GOODS, -16, 20), matches, False)
        for matches in (matched(BOTH.a[:30], BOTH.b[:30]), BOTH)
    )
    assert np.expm1([both[f"planes_{rank}"] for rank in (1, 2, 3)]).round().tolist() == [30, 20, 0]
    assert both["planes_goods_mean"] > 0.8 and one["planes_goods_mean"] > 0.8
    assert both["planes_place_mean"] > one["planes_place_mean"] + 0.2


def test_a_patch_of_another_colour_stands_out_and_other_light_does_not():
    flavoured = GOODS.copy()
    flavoured[60:120, 60:140] = (20, 200, 40)
    lit = np.clip(shot(GOODS, -16, 20) + np.array([18, 6, -6]), 0, 255).astype(np.uint8)
    same, other = (planes(shot(GOODS), second, BOTH, False) for second in (lit, shot(flavoured, -16, 20)))
    for name in ("planes_beside_tint", "planes_goods_most_tint", "planes_odd_12"):
        assert other[name] > same[name] + 0.5, name


def test_a_mirror_changes_nothing_and_no_matches_give_every_figure():
    plain = planes(shot(GOODS), shot(GOODS, -16, 20), BOTH, False)
    mirrored = planes(shot(GOODS)[:, ::-1], shot(GOODS, -16, 20), matched(BOTH.a * (-1, 1) + (399, 0), BOTH.b), True)
    assert max(abs(plain[name] - mirrored[name]) for name in plain) < 0.05
    blank = planes(SHELF, np.zeros_like(SHELF), matched(ON_GOODS[:0], ON_GOODS[:0]), False)
    assert blank.keys() == plain.keys() and np.isfinite(list(blank.values())).all()
