import numpy as np
import pytest

from copydetect.augment import Edited, frames, screenshots, table6
from copydetect.augment.sample import draw_scene
from copydetect.augment.tiers import EVERYDAY, PAPER
from copydetect.locator.quads import corners, overlap, project
from copydetect.photos import decode

PHOTOS = [draw_scene(number, (400, 300), product=number, floor=number) for number in range(10)]


@pytest.mark.parametrize("step", [*EVERYDAY, *PAPER["advanced"][::2]], ids=lambda step: step.__name__)
def test_an_edit_knows_where_it_put_the_photo(step):
    y, x = np.indices((300, 400))
    quarters = (np.where((x < 200) ^ (y < 150), 220, 30)[..., None] * np.ones(3)).astype(np.uint8)
    points, agreed = corners(240, 180) + np.array([80, 60]), []
    for seed in range(12):
        copy = step(Edited.of(quarters), np.random.default_rng(seed), lambda: PHOTOS[0])
        for (x, y), light in zip(project(copy.transform, points).astype(int), (False, True) * 2, strict=True):
            if 0 <= x < copy.size[0] and 0 <= y < copy.size[1]:
                agreed.append((copy.pixels[y, x].mean() > 115) == light)
    assert np.mean(agreed) > 0.7


@pytest.mark.parametrize("step", [screenshots.screenshot, frames.border, frames.screen_photo, table6.perspective])
def test_the_starter_finds_the_photo_inside_a_frame(starter, step):
    found = 0
    for seed, pixels in enumerate(PHOTOS):
        copy = step(Edited.of(pixels), np.random.default_rng(seed), lambda: PHOTOS[0][::-1].copy())
        views = starter.encoder.views_of(decode(copy.pixels))
        found += max(overlap(view * copy.size, copy.quads[0]) for view in views) > 0.8
    assert found >= 7


def test_the_archives_side_is_searched_by_its_inner_photo_too(starter):
    framed = screenshots.screenshot(Edited.of(PHOTOS[1]), np.random.default_rng(0), lambda: PHOTOS[0]).pixels
    [query], [reference] = starter.describe([decode(PHOTOS[1])], query=True), starter.describe([decode(framed)])
    best = query.pairings(reference)[0]
    assert best.other_view > 0 and best.similarity > 0.4


def test_the_smallest_photo_of_a_scrolling_screenshot_is_searched_with(starter):
    page = np.full((9000, 720, 3), 245, np.uint8)
    for number, pixels in enumerate(PHOTOS[1:]):
        Edited.of(pixels).within(640, 640).pasted(page, 40, 100 + 900 * number)
    Edited.of(PHOTOS[0]).pasted(page, 40, 8300)
    [query], [source] = starter.describe([decode(page)], query=True), starter.describe([decode(PHOTOS[0])])
    best = query.pairings(source)[0]
    assert overlap(query.quads[best.view] * (720, 9000), corners(400, 300) + np.array([40, 8300])) > 0.8
