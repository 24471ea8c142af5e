"""A shop's threshold is for photos like the shop's."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from copydetect.augment import paperwork
from copydetect.augment.sample import draw_scene
from copydetect.decision.mde import Calibration
from copydetect.embedding.description import unit
from copydetect.photos import decode
from copydetect.release import Release
from copydetect.training.corpus import Corpus, Example
from copydetect.training.familiarity import fit_familiar, told_apart
from copydetect.training.fitting import FitReport, write_release


def scene(number):
    return draw_scene(number, (240, 180), product=number, floor=number)


@pytest.fixture(scope="module")
def shop(starter, tmp_path_factory):
    """The starter, as if drawn goods on floors had raised its threshold out of reach."""
    folder = tmp_path_factory.mktemp("shop")
    for number in range(30):
        Image.fromarray(scene(number)).save(folder / f"{number}.jpg")
    corpus = Corpus(tuple(Example(path, path.stem) for path in sorted(folder.iterdir())))
    familiar = fit_familiar(starter.encoder, corpus, starter.verifier.mde.calibration)
    mde = replace(starter.verifier.mde, calibration=Calibration(1, (25.0,)), familiar=familiar)
    write_release(starter.folder, folder / "out", replace(starter.verifier, mde=mde), starter.card, FitReport((), {}))
    loaded = Release.load(folder / "out")
    assert loaded.verifier.mde.familiar == familiar
    return loaded


def test_the_shops_goods_meet_its_threshold_and_paperwork_the_starters(starter, shop):
    def verdicts(release):
        return [release.compare(decode(one), decode(one[8:, 8:].copy())).verdict for one in (goods, sheet)]

    goods, sheet = scene(100), paperwork.draw_sheet(3, 0, lambda _: scene(101))
    assert verdicts(starter) == ["copy", "copy"]
    assert verdicts(shop) == ["distinct", "copy"]


def test_the_next_refit_finds_the_starters_calibration_again(starter, shop):
    assert shop.verifier.mde.usual == starter.verifier.mde.usual == starter.verifier.mde.calibration


def test_too_few_photos_tell_nothing(starter, corpus):
    assert fit_familiar(starter.encoder, corpus, Calibration(0)) is None


def test_where_the_background_is_the_shops_own_nearly_every_photo_is_familiar():
    own, background, new = unit(np.random.default_rng(0).normal(size=(900, 32))).reshape(3, 300, 32)
    familiar = told_apart(own, background, Calibration(0))
    assert np.mean([familiar.knows(row[None]) for row in new]) > 0.9
