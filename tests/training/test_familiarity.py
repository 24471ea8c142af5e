"""What a release learns from a shop's unlabelled photos is for photos like the shop's."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from copydetect.augment import paperwork
from copydetect.augment.sample import draw_scene
from copydetect.decision.mde import Calibration, Otherwise
from copydetect.embedding.description import unit
from copydetect.locator.quads import UNIT
from copydetect.photos import decode
from copydetect.release import Encoder, Release
from copydetect.release.encoder import Networks, ShopLocator
from copydetect.training.corpus import Corpus, Example
from copydetect.training.familiarity import fit_familiar, told_apart
from copydetect.training.fitting import FitReport, write_release


def scene(number):
    return draw_scene(number, (240, 180), product=number, floor=number)


GOODS, SHEET = scene(100), paperwork.draw_sheet(3, 0, lambda _: scene(101))


@pytest.fixture(scope="module")
def goods(tmp_path_factory):
    folder = tmp_path_factory.mktemp("goods")
    for number in range(30):
        Image.fromarray(scene(number)).save(folder / f"{number}.jpg")
    return Corpus(tuple(Example(path, path.stem) for path in sorted(folder.iterdir())))


@pytest.mark.parametrize("changed", ["threshold", "last layer"])
def test_the_shops_goods_meet_its_mde_and_paperwork_the_starters(starter, goods, tmp_path, changed):
    def verdicts(release):
        return [release.compare(decode(one), decode(one[8:, 8:].copy())).verdict for one in (GOODS, SHEET)]

    usual = starter.verifier.mde
    mde = replace(usual, otherwise=Otherwise(fit_familiar(starter.encoder, goods), usual.network, usual.calibration))
    if changed == "threshold":
        mde = replace(mde, calibration=Calibration(1, (25.0,)))
    else:
        mde = replace(mde, network=deepcopy(usual.network))
        mde.network.head.bias.data[-1] += 100
    write_release(starter.folder, tmp_path, replace(starter.verifier, mde=mde), starter.card, FitReport((), {}))
    shop = Release.load(tmp_path)
    assert verdicts(starter) == ["copy", "copy"]
    assert verdicts(shop) == ["distinct", "copy"]
    assert shop.verifier.mde.otherwise.familiar == mde.otherwise.familiar
    # The next refit starts from these.
    assert shop.verifier.mde.usual.calibration == usual.calibration
    assert torch.equal(shop.verifier.mde.usual.network.head.weight, usual.network.head.weight)


def test_a_shops_locator_is_believed_about_its_goods_and_not_about_paperwork(starter, goods, tmp_path, monkeypatch):
    networks = Networks.load(starter.folder)
    blind = deepcopy(networks.locator)
    blind.head.bias.data -= 1000
    shop = ShopLocator(blind, fit_familiar(starter.encoder, goods))
    replace(networks, shop=shop).save(tmp_path, starter.encoder.normalisation)
    encoder = Encoder.load(tmp_path)
    assert encoder.id != starter.encoder_id

    # The usual locator finds the left half of any picture, and the shop's the right.
    left, right = UNIT * [0.5, 1], UNIT * [0.5, 1] + [0.5, 0]
    monkeypatch.setattr(
        "copydetect.release.encoder.locate",
        lambda pixels, masks, most: [right if masks(np.zeros((1, 192, 192, 4), np.float32)).max() < -100 else left],
    )
    for inner, found in ((GOODS, right), (SHEET, left)):
        assert np.array_equal(encoder.views_of(decode(np.hstack([inner, inner]))), [UNIT, found])


def test_drawn_print_sets_other_sheets_further_from_familiar(starter, goods, monkeypatch):
    def shortfall():
        familiar = fit_familiar(starter.encoder, goods)
        return familiar.least - np.mean(sheets @ familiar.direction)

    sheets = starter.encoder.content([(paperwork.draw_sheet(form, 0, scene), UNIT) for form in range(8)])
    with_print = shortfall()
    monkeypatch.setattr("copydetect.training.familiarity._PRINTED", ())
    assert with_print > shortfall() + 0.2


def test_too_few_photos_tell_nothing(starter, corpus):
    assert fit_familiar(starter.encoder, corpus) is None


def test_where_the_background_is_the_shops_own_nearly_every_photo_is_familiar():
    own, background, new = unit(np.random.default_rng(0).normal(size=(900, 32))).reshape(3, 300, 32)
    familiar = told_apart(own, background)
    assert np.mean([familiar.knows(row[None]) for row in new]) > 0.9
