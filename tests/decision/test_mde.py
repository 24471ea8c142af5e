"""The threshold, the fields, and what a refit may change."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from copydetect.augment.sample import draw_scene
from copydetect.decision.evidence import COMMON, COMMON_SHARE
from copydetect.decision.fields import FieldModel
from copydetect.decision.judge import examine_alone
from copydetect.decision.mde import Calibration, Otherwise
from copydetect.decision.network import Kind, reuse_odds
from copydetect.embedding.familiar import Familiar
from copydetect.photos import Claim, decode
from copydetect.release import Release
from copydetect.training.cases import case_of
from copydetect.training.fitting import FitReport, refit, write_release
from copydetect.training.last_layer import Lesson, Memory, refitted_head, worth_remembering
from copydetect.training.pair_network import IN_AN_ARCHIVE, described
from copydetect.training.samples import DISTINCT, REUSED
from copydetect.training.tabular import fit_fields

STRANGERS, ONE_CUSTOMER = (Claim(customer="a"), Claim(customer="b")), (Claim(customer="a"),) * 2
VIEWS = np.eye(2)


def logits(**given):
    return torch.tensor([given.get(kind, -50.0) for kind in Kind])


@pytest.fixture
def mde(starter):
    """Flags log odds over 1."""
    return replace(
        starter.verifier.mde, calibration=Calibration(800, (3.0, 2.0, 1.0, 0.5)), flag_share=0.005, fields=None
    )


def test_one_threshold_on_the_score_flags_whatever_the_kind(mde):
    pairs = [logits(**{reuse: odds, "same_form": 0.0}) for odds in (0.9, 1.1) for reuse in ("copy", "same_scene")]
    found = [mde.decide(pair, STRANGERS, VIEWS) for pair in pairs]
    assert [one.verdict for one in found] == ["distinct", "distinct", "copy", "same_scene"]
    assert found[0].score == found[1].score < found[2].score == found[3].score


@pytest.mark.parametrize(("usual", "verdicts"), [(0.2, ["copy", "copy"]), (3.0, ["distinct", "distinct"])])
def test_a_shops_threshold_holds_only_if_either_picture_is_like_its_photos(mde, usual, verdicts):
    def judged(views):
        return [shop.decide(logits(copy=odds, unrelated=0.0), STRANGERS, views).verdict for odds in (0.5, 1.5)]

    shop = replace(mde, otherwise=Otherwise(Familiar((1.0, 0.0), 0.5), mde.network, Calibration(1, (usual,))))
    assert judged(VIEWS) == judged(VIEWS[::-1]) == ["distinct", "copy"]
    assert judged(VIEWS[[1, 1]]) == verdicts


def test_doubt_between_a_copy_and_a_second_shot_is_no_doubt_of_reuse(mde):
    assert mde.decide(logits(copy=0.6, same_scene=0.5, unrelated=0.0), STRANGERS, VIEWS).verdict == "copy"


def test_a_likeness_is_named_only_if_it_is_the_probable_one(mde):
    assert mde.decide(logits(same_form=2.0, unrelated=0.0), STRANGERS, VIEWS).kind == Kind.SAME_FORM
    assert mde.decide(logits(same_form=0.1, same_frame=0.0, unrelated=0.0), STRANGERS, VIEWS).kind is None


@pytest.mark.parametrize("share", [0.02, 0.002])
def test_the_threshold_lets_through_the_share_of_honest_photos_that_was_asked_for(share):
    rng = np.random.default_rng(0)
    threshold = Calibration(0).joined(rng.gumbel(-2, size=100_000)).threshold(share)
    assert np.mean(rng.gumbel(-2, size=400_000) > threshold) == pytest.approx(share, rel=0.3)


def test_no_share_flags_a_pair_that_is_probably_distinct():
    assert Calibration(0).joined([-3, -2, -1, 2] * 10).threshold(0.5) == 0


def test_fields_tip_a_doubtful_pair_but_never_flag_alone(mde):
    tipped = replace(mde, fields=FieldModel({"same_customer": 50.0}))
    pairs = [logits(copy=odds, unrelated=0.0) for odds in (0.0, -2.5)]
    assert [tipped.decide(pair, ONE_CUSTOMER, VIEWS).verdict for pair in pairs] == ["copy", "distinct"]
    assert tipped.decide(pairs[0], (Claim(), Claim()), VIEWS) == mde.decide(pairs[0], STRANGERS, VIEWS)


@pytest.fixture(scope="module")
def cases(starter):
    """A crop, another scene, and a second shot."""

    def case(other, label):
        subjects = (starter._subject(decode(pixels)) for pixels in (draw_scene(1, (400, 300)), other))
        return case_of(examine_alone(*subjects, starter.verifier.screen, starter._judge.examiner), label)

    others = draw_scene(1, (400, 300))[30:, 30:], draw_scene(2, (400, 300)), draw_scene(1, (400, 300), shot=1)
    return [case(other, label) for other, label in zip(others, (REUSED, DISTINCT, REUSED), strict=True)]


def odds_of(verifier, cases):
    network = verifier.mde.network
    return reuse_odds(network.head(described(network, cases)[0])).tolist()


def test_the_archive_has_half_a_say_on_a_second_shot_and_a_whole_one_on_a_copy(starter, cases):
    def among_others(case):
        (names, figures), maps, features = case.names, case.maps.copy(), case.features.copy()
        maps[names.index(COMMON)], features[figures.index(COMMON_SHARE)] = maps[names.index("plane_inliers")], 0.95
        return replace(case, maps=maps, features=features)

    network, crowded = starter.verifier.mde.network, [among_others(case) for case in cases]
    (copy, _, shot), (copy_among, _, shot_among) = (odds_of(starter.verifier, own) for own in (cases, crowded))
    copy_in_full, _, shot_in_full = reuse_odds(network.head(described(network, crowded, archive=1)[0])).tolist()
    assert shot_in_full + 0.5 < shot_among < shot - 0.5
    assert copy_among == pytest.approx(copy_in_full, abs=1e-3) and abs(copy_among - copy) > 0.1


def test_a_small_trial_barely_moves_the_champion_and_reviews_do_but_not_its_threshold(starter, cases):
    copy, stranger, shot = cases
    drawn = [replace(case, query=f"{n} {case.reused}", honest=not case.reused) for n in range(20) for case in cases[:2]]
    alone, _ = refit(starter.verifier, drawn, [], 0.005)
    assert odds_of(alone, cases) == pytest.approx(odds_of(starter.verifier, cases), abs=0.2)

    rejected = [replace(shot, label=DISTINCT, query=str(n)) for n in range(50)]
    taught, _ = refit(starter.verifier, drawn, rejected, 0.005)
    assert odds_of(starter.verifier, [shot])[0] > taught.mde.threshold > odds_of(taught, [shot])[0]
    assert odds_of(taught, [copy])[0] > taught.mde.threshold > odds_of(taught, [stranger])[0]
    assert taught.mde.calibration == alone.mde.calibration


def test_a_release_remembers_the_pairs_nearest_its_threshold_on_both_sides(starter, cases, monkeypatch):
    monkeypatch.setattr("copydetect.training.last_layer._REMEMBERED", 2)
    mde, (copy, stranger, shot) = starter.verifier.mde, odds_of(starter.verifier, cases)
    rows = torch.from_numpy(worth_remembering(mde, cases))
    assert reuse_odds(mde.network.head(rows)).tolist() == pytest.approx([min(copy, shot), stranger], abs=1e-3)


def test_a_refit_keeps_the_odds_that_an_archive_adds_to_a_form():
    """Drawn cases that all look alike, and are as often a copy as one form filled in twice."""
    head, hidden = torch.nn.Linear(1, len(Kind)).requires_grad_(False), torch.ones(4000, 1)
    head.weight.zero_()
    head.bias.copy_(logits(copy=0.0, same_form=0.0) + IN_AN_ARCHIVE)
    allowed = torch.tensor([[kind == own for kind in Kind] for own in (Kind.COPY, Kind.SAME_FORM)] * 2000)

    def odds(drawn):
        lesson = Lesson(hidden, allowed, torch.ones(4000), torch.full((4000,), drawn))
        fitted = refitted_head(head, lesson, Memory.of(head, hidden[:0], 0))
        return float(reuse_odds(fitted(hidden[0])))

    assert odds(drawn=True) == pytest.approx(-np.log(8), abs=0.05)
    assert odds(drawn=False) == pytest.approx(0, abs=0.05)


def test_drawn_copies_that_show_nothing_of_their_source_teach_a_refit_nothing(starter, cases):
    copy, stranger, _ = cases
    hidden = replace(stranger, label=frozenset({Kind.COPY}))
    drawn = [replace(case, query=str(n)) for n, case in enumerate([copy, stranger, *[hidden] * 200])]
    fitted, _ = refit(starter.verifier, drawn, [], 0.005)
    assert odds_of(fitted, cases) == pytest.approx(odds_of(starter.verifier, cases), abs=0.2)


def test_fields_are_learnt_from_reviews_only_when_there_are_enough(starter, cases, tmp_path):
    def fitted(count):
        reviews = [replace(cases[0], claims=ONE_CUSTOMER), replace(cases[1], claims=STRANGERS)] * count
        return fit_fields(reviews, np.ones(len(reviews)))

    fields, note = fitted(19)
    assert fields is None and note.startswith("The MDE is img: there are 19 confirmed and 19 rejected")
    fields, _ = fitted(20)
    assert fields.shift(1, *ONE_CUSTOMER) > 0 > fields.shift(1, *STRANGERS)
    verifier = replace(starter.verifier, mde=replace(starter.verifier.mde, fields=fields))
    write_release(starter.folder, tmp_path, verifier, starter.card, FitReport((), {}))
    stored = Release.load(tmp_path)
    assert (stored.card["mde"], stored.verifier.mde.fields) == ("img+tab", fields)


def test_a_shared_product_may_lower_a_score_and_never_raises_it():
    claims = (Claim(product="mug", category="kitchen"),) * 2
    assert FieldModel({"same_product": 2.0, "same_category": 1.0}).shift(1, *claims) == 0
    assert FieldModel({"same_product": -2.0, "same_category": 1.0}).shift(1, *claims) == -2
