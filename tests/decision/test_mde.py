import json
from dataclasses import replace

import numpy as np
import pytest

from copydetect.decision.fields import FieldModel
from copydetect.decision.mde import Bar, Mde
from copydetect.photos import Claim
from copydetect.training.cases import Case, Cases
from copydetect.training.fitting import fit_engine
from copydetect.training.heads import blank_head, fit_bar, fit_head, steadied
from copydetect.training.tabular import fit_fields
from copydetect.training.trials import Picture

STRANGERS, ONE_CUSTOMER = (Claim(customer="a"), Claim(customer="b")), (Claim(customer="a"),) * 2


@pytest.fixture
def plain(starter):
    """An engine whose log odds of a copy are the feature `odds`."""
    head = replace(blank_head(["odds"], np.zeros((1, 1)), 0), scale=np.ones(1), direct=np.ones(1))
    return Mde(head, Bar(1.0, 1.0, 1000), None, None, starter.mde.screen)


def evidence(odds):
    return {"odds": odds, "depth_inliers": 0.0, "plane_inliers": 0.0}


def test_the_bar_rises_with_the_archive_and_never_falls(plain):
    verdicts = [plain.decide(evidence(2), STRANGERS, size)[0] for size in (1, 1000, 2500, 3000)]
    assert verdicts == ["copy", "copy", "copy", "distinct"]
    assert plain.decide(evidence(0.5), STRANGERS, 1)[0] == "distinct"


def test_a_proven_copy_is_flagged_in_any_archive_unless_the_shop_asked_for_a_higher_bar(plain):
    assert [plain.decide(evidence(odds), STRANGERS, 10**9)[0] for odds in (5.9, 6.1)] == ["distinct", "copy"]
    strict = replace(plain, copy_bar=Bar(8.0, 1.0, 1000))
    assert [strict.decide(evidence(odds), STRANGERS, 10**9)[0] for odds in (7.9, 8.1)] == ["distinct", "copy"]


@pytest.mark.parametrize("share", [0.02, 0.001])
def test_the_bar_lets_through_about_the_share_of_honest_photos_that_was_asked_for(share):
    rng = np.random.default_rng(0)
    levels = [fit_bar(rng.gumbel(size=1000), share, 1).level for _ in range(50)]
    assert np.mean(levels < rng.gumbel(size=(50, 20_000)).T) == pytest.approx(share, rel=0.3)


def test_a_fitted_head_gives_calibrated_odds():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(5000, 1))
    right = rng.random(5000) < 1 / (1 + np.exp(1 - 2 * rows[:, 0]))
    head = fit_head(blank_head(["x"], rows, 0), rows, right, 0.5, keep=False)
    assert [head.logit({"x": x}) for x in (0, 1)] == pytest.approx([-1, 1], abs=0.15)


def test_fields_tip_a_doubtful_pair_but_never_flag_alone(plain):
    mde = replace(plain, fields=FieldModel({"same_customer": 50.0}))
    assert [mde.decide(evidence(odds), ONE_CUSTOMER, 1)[0] for odds in (0, -2.5)] == ["copy", "distinct"]
    assert mde.decide(evidence(0), (Claim(), Claim()), 1) == plain.decide(evidence(0), STRANGERS, 1)


def test_fields_are_learnt_from_reviews_only_when_there_are_enough(plain):
    def reviews(count):
        pairs = [(True, ONE_CUSTOMER), (False, STRANGERS)] * count
        return Cases(tuple(Case({}, evidence(1), right, Picture(0), "", claims) for right, claims in pairs), 1)

    fields, note = fit_fields(plain, reviews(19))
    assert fields is None and note.startswith("The MDE is img: there are 19 confirmed and 19 rejected")
    fields, note = fit_fields(plain, reviews(20))
    assert fields.shift(1, *ONE_CUSTOMER) > 0 > fields.shift(1, *STRANGERS)
    stored = Mde.from_json(json.loads(json.dumps(replace(plain, fields=fields).to_json())))
    assert (stored.kind, stored.fields) == ("img+tab", fields)


def test_few_queries_barely_move_the_champions_bar_and_many_replace_it():
    champion, own = Bar(2.0, 1.0, 1000), Bar(5.0, 2.0, 1000)
    assert steadied(own, 10, champion).at(1000) == pytest.approx(2.03, abs=0.01)
    assert steadied(own, 1e6, champion).at(1000) == pytest.approx(5.0, abs=0.01)


@pytest.mark.parametrize(("matchers", "inherits"), [(["sift", "dense"], True), (["sift", "loftr"], False)])
def test_without_second_shots_only_the_champions_matchers_inherit_its_scene_head(plain, matchers, inherits):
    mde = replace(plain, scene=plain.copy, scene_bar=plain.copy_bar).to_json()
    champion = {"mde": mde, "fitted_on": {"matchers": ["sift", "dense"]}, "card": {"flag_share": 0.005}}
    glance = dict.fromkeys(plain.screen.head.names, 0.0)
    made = [Case(glance, evidence(n % 2), n % 2 == 1, Picture(n), str(n), STRANGERS) for n in range(20)]
    refitted, report = fit_engine(Cases(tuple(made), 1000), None, Cases((), 1), 0.005, champion, matchers)
    assert (refitted.scene is not None) == inherits
    assert ("finds copies, but no second shots" in report.notes[0]) != inherits


def test_a_small_trial_barely_moves_the_champions_head_and_as_many_reviews_do(plain):
    champion = {"mde": plain.to_json(), "fitted_on": {"matchers": ["sift"]}, "card": {"flag_share": 0.005}}
    glance = dict.fromkeys(plain.screen.head.names, 0.0)

    def cases(glance, *kinds):
        pairs = [(n, *kind) for n in range(40) for kind in kinds]
        made = (Case(glance, evidence(odds), right, Picture(n), str(n), STRANGERS) for n, odds, right in pairs)
        return Cases(tuple(made), 1000)

    def refitted(trial, reviews):
        return fit_engine(trial, None, reviews, 0.005, champion, ["sift"])[0].copy.logit(evidence(2))

    easy = cases(glance, (3, True), (-3, False))
    assert refitted(easy, cases({})) == pytest.approx(2, abs=0.15)
    assert refitted(easy, cases({}, (2, False))) < 0
