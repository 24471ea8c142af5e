"""The starter's judgement of pairs whose truth is known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from copydetect.augment import Edited, everyday, frames, screenshots, table6
from copydetect.augment.sample import draw_scene
from copydetect.decision import Subject, examiner
from copydetect.decision.examiner import Plan
from copydetect.locator.quads import corners, project
from copydetect.matching.sift import Sift
from copydetect.photos import decode


def scene(number, **options):
    return draw_scene(number, (512, 384), **{"product": number, "floor": number, **options})


def edited(pixels, *steps, seed=0):
    picture, rng = Edited.of(pixels), np.random.default_rng(seed)
    for step in steps:
        picture = step(picture, rng, lambda: scene(50 + int(rng.integers(3))))
    return picture


@pytest.fixture(scope="module")
def real(shared):
    return [decode(path).pixels for path in sorted((shared / "photos" / "images").iterdir())[::120][:20]]


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (everyday.mirror, "mirrored"),
        (everyday.turn, ("turned a quarter", "upside down")),
        (everyday.tilt, "tilted"),
        (everyday.crop, "cropped to"),
        (everyday.thumbnail, "resized to"),
        (screenshots.screenshot, ("inside a frame", "the other photo shows")),  # the locator finds a part of it
        (frames.collage, "inside a frame"),
        (frames.screen_photo, "inside a frame"),
        (table6.perspective, "seen at a slant"),
    ],
)
def test_an_edit_is_a_copy_either_way_round_and_is_named(starter, step, words):
    copy, original = decode(edited(scene(1), step).pixels), decode(scene(1))
    found, back = starter.compare(copy, original), starter.compare(original, copy)
    assert (found.verdict, back.verdict, found.score) == ("copy", "copy", back.score)
    assert any(reason.startswith(words) for reason in found.reasons), found.reasons
    assert found.mirrored == back.mirrored == (step is everyday.mirror)
    assert starter.compare(copy, original) == found


@pytest.mark.parametrize("step", [screenshots.screenshot, everyday.watermark, frames.border, everyday.markup])
def test_different_photos_in_one_frame_or_under_one_stamp_are_distinct(starter, step):
    assert starter.compare(*(decode(edited(scene(number), step).pixels) for number in (1, 2))).verdict == "distinct"


def test_one_product_elsewhere_and_other_goods_on_one_floor_are_distinct(starter):
    others = scene(2, product=1), scene(3, floor=1)
    assert [starter.compare(decode(scene(1)), decode(other)).verdict for other in others] == ["distinct"] * 2


@pytest.mark.parametrize(
    "pixels",
    [
        np.zeros((300, 400, 3), np.uint8),
        np.full((300, 400, 3), (200, 30, 30), np.uint8),
        np.random.default_rng(0).integers(0, 6, (600, 800, 3), np.uint8),
        scene(1)[:12, :12],
        scene(1)[100:103],
    ],
    ids=["black", "one colour", "sensor noise", "tiny", "a thread"],
)
def test_a_photo_that_shows_nothing_does_not_even_match_itself(starter, pixels):
    assert starter.compare(decode(pixels), decode(pixels)).verdict == "insufficient"


def test_a_very_thin_photo_is_an_ordinary_case(starter):
    strip = cv2.resize(scene(1), (3000, 40))
    assert starter.compare(decode(table6.recompress(strip, 80)), decode(strip)).verdict == "copy"
    assert starter.compare(decode(strip), decode(scene(2))).verdict == "distinct"


def test_the_cascade_gives_the_exhaustive_verdicts_and_spares_unlikely_candidates(starter):
    loaded = set()

    def subject(name, pixels):
        photo = decode(pixels)
        [description] = starter.describe([photo], query=True)
        return Subject(photo.digest, description, lambda: loaded.add(name) or photo)

    query = subject("query", edited(scene(21), everyday.crop).pixels)
    candidates = [subject(number, scene(number)) for number in range(20, 30)]
    quick = [found.verdict for found in starter.judge(query, candidates)]
    screen = starter.verifier.screen
    glances = screen.glances(query.description, [one.description for one in candidates[1:]])
    unlike = {number for number, own in enumerate(glances, 21) if all(one.landmarks < screen.landmarks for one in own)}
    assert len(unlike) >= 3 and not unlike & loaded  # the rest show a parcel's label, as the query does
    assert quick == [found.verdict for found in starter.judge(query, candidates, exhaustive=True)]
    assert quick == ["distinct", "copy", *["distinct"] * 8]

    twins = [replace(candidates[1], digest=f"twin {number}") for number in range(10)]
    assert {found.verdict for found in starter.judge(query, twins)} == {"copy"}


def test_a_label_that_settles_the_geometry_does_not_spare_the_last_matcher_but_a_copy_does(starter):
    photo, elsewhere = scene(1), scene(2)
    elsewhere[110:280, 170:350] = photo[110:280, 170:350]
    query, *others = (starter._subject(decode(pixels)) for pixels in (photo, photo[20:, 20:], elsewhere))
    plans = [Plan(query.description.pairings(other.description)[:1]) for other in others]
    copy, label = (found.match for found in starter._judge.examiner.examine(query, others, plans))
    assert (label.pool.matches.inlier & (label.pool.matches.matcher == "sift")).sum() >= 25
    assert [set(found.pool.matches.matcher[found.pool.coherent]) for found in (copy, label)] == [{"sift"}, {"dense"}]


def test_a_pair_with_nothing_in_common_is_spared_its_maps_unless_the_check_is_exhaustive(starter, monkeypatch):
    photo = scene(1)
    noise = np.random.default_rng(0).integers(256, size=(24, 32, 3), dtype=np.uint8)
    query, *others = (starter._subject(decode(one)) for one in (photo, photo[20:, 20:], cv2.resize(noise, (480, 360))))
    mapped, real = [], examiner.evidence_of
    monkeypatch.setattr(examiner, "evidence_of", lambda *a, **k: mapped.append(a[1][1].digest) or real(*a, **k))
    for exhaustive in (False, True):
        copy, stranger = starter.judge(query, others, exhaustive=exhaustive)
        assert (copy.verdict, stranger.verdict) == ("copy", "distinct") and stranger.score < 0.05
    assert mapped == [others[0].digest, *(other.digest for other in others)]


@pytest.mark.parametrize("archived", [True, False])
def test_only_a_query_that_joined_the_archive_leaves_its_features_for_the_next(starter, archived, monkeypatch):
    def subject(photo, load, **options):
        return Subject(photo.digest, starter.describe([photo], query=True)[0], load, **options)

    first, second, third = (decode(scene(31 + archived)[crop:]) for crop in (0, 20, 40))
    starter.judge(subject(second, lambda: second, archived=archived), [subject(first, lambda: first)])
    later, candidate = subject(third, lambda: third), subject(second, lambda: second)
    extract, extracted = Sift.extract, []
    monkeypatch.setattr(Sift, "extract", lambda *arguments: extracted.append(1) or extract(*arguments))
    assert starter.judge(later, [candidate])[0].verdict == "copy"
    assert len(extracted) == (1 if archived else 2)


def test_on_known_warps_the_median_corner_error_is_under_two_pixels(starter, real):
    errors = []
    for seed, pixels in enumerate(real):
        copy = edited(pixels, (everyday.tilt, table6.perspective, everyday.crop)[seed % 3], seed=seed)
        found = starter.compare(decode(pixels), decode(table6.recompress(copy.pixels, 85))).homography
        outline = corners(*pixels.shape[1::-1])
        wanted = project(copy.transform, outline) - 0.5
        errors.append(
            np.inf if found is None else np.linalg.norm(project(found, outline - 0.5) - wanted, axis=1).mean()
        )
    print(f"Median corner error: {np.median(errors):.2f} px")
    assert np.median(errors) < 2


def test_a_painted_patch_is_found_and_saving_again_changes_nothing(starter, real):
    rng, found, clean = np.random.default_rng(0), 0, 0
    for pixels in real:
        height, width = pixels.shape[:2]
        x, y = (rng.uniform(0.2, 0.8, 2) * (width, height)).astype(int).tolist()
        radius = int(np.ceil(np.sqrt(0.02 * width * height / np.pi)))
        painted = cv2.addWeighted(cv2.circle(pixels.copy(), (x, y), radius, (105, 65, 30), -1), 0.75, pixels, 0.25, 0)
        boxes = starter.compare(decode(table6.recompress(painted, 80)), decode(pixels)).changed
        found += any(left < x < right and top < y < bottom for left, top, right, bottom in boxes)

        smaller = cv2.resize(pixels, None, fx=(scale := rng.uniform(0.4, 0.9)), fy=scale, interpolation=cv2.INTER_AREA)
        saved = starter.compare(decode(table6.recompress(smaller, int(rng.integers(40, 90)))), decode(pixels))
        clean += saved.verdict == "copy" and not saved.changed
    print(f"Of {len(real)}: {found} patches found, {clean} plain copies clean")
    assert found >= 0.9 * len(real) and clean >= 0.95 * len(real)
