"""A refit learns a shop's pairs, and keeps its answers on real pairs that it isn't reminded of."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from copydetect.decision.network import Kind, reuse_odds
from copydetect.release.verifier import Verifier
from copydetect.training import fitting, last_layer
from copydetect.training.cases import TrainingCase
from copydetect.training.fitting import FitReport, refit, taught_labels, write_release
from copydetect.training.samples import DISTINCT, REUSED


def flagged(verifier, rows):
    return reuse_odds(verifier.mde.network.head(torch.from_numpy(rows))).detach().numpy() > verifier.mde.threshold


@pytest.fixture
def teach(starter, monkeypatch):
    """Refits with half of the starter's remembered pairs, on rows that are given as honest queries or as reviews."""
    start = replace(starter.verifier, remembered=starter.verifier.remembered[::2])
    plain = start.remembered[[0, -1]]

    def teach(honest=(), rejected=(), start=start):
        rows, labels = np.vstack([plain, *honest, *rejected]), [REUSED] + [DISTINCT] * (1 + len(honest) + len(rejected))
        allowed = torch.tensor([[kind in label for kind in Kind] for label in labels])
        monkeypatch.setattr(fitting, "described", lambda *_: (torch.from_numpy(rows).float(), allowed))
        monkeypatch.setattr(fitting, "is_seen", lambda _: True)
        cases = [TrainingCase(((), ()), rows, rows, label, str(n), honest=n > 0) for n, label in enumerate(labels)]
        return refit(start, cases[: 2 + len(honest)], cases[2 + len(honest) :], 0.005)[0]

    return teach


@pytest.fixture
def unreminded(starter):
    rows = starter.verifier.remembered[1::2]
    return rows[flagged(starter.verifier, rows)]


def test_rejections_of_one_likeness_clear_it_and_leave_other_reuse_flagged(starter, teach, unreminded, monkeypatch):
    rng = np.random.default_rng(0)
    likeness = unreminded[len(unreminded) // 4] * rng.lognormal(0, 0.1, unreminded.shape[1])
    rejected, new = (likeness * rng.lognormal(0, 0.02, (2, 50, len(likeness)))).astype(np.float32)
    assert flagged(starter.verifier, new).all()

    taught = teach(rejected=rejected)
    assert not flagged(taught, new).any()
    assert flagged(taught, unreminded).mean() > 0.96
    monkeypatch.setattr(last_layer, "_FLAGGED", 0)
    assert flagged(teach(rejected=rejected), unreminded).mean() < 0.9


def test_rejections_also_teach_the_network_for_pictures_unlike_the_shops(starter, unreminded, monkeypatch):
    def taught(rows):
        allowed = torch.tensor([kind in DISTINCT for kind in Kind]).expand(len(rows), -1)
        monkeypatch.setattr(fitting, "described", lambda *_: (torch.from_numpy(rows), allowed))
        start = replace(starter.verifier, remembered=starter.verifier.remembered[::2])
        return replace(start, mde=replace(start.mde, network=taught_labels(start, list(rows), 0.005)))

    likeness = unreminded[[len(unreminded) // 4]]
    assert flagged(taught(likeness[:0]), unreminded).all()
    assert not flagged(taught(likeness.repeat(50, 0)), likeness).any()


def test_a_shops_look_alikes_raise_its_threshold(starter, teach, unreminded):
    raised = teach(honest=unreminded[len(unreminded) // 4 :][:8])
    assert raised.mde.threshold > starter.verifier.mde.threshold + 1


def test_unlisted_second_shots_among_a_shops_photos_unteach_none_but_rejected_ones_do(
    starter, teach, unreminded, monkeypatch
):
    def fall(verifier):
        before, after = (
            reuse_odds(one.mde.network.head(torch.from_numpy(shots))) for one in (starter.verifier, verifier)
        )
        return float((before - after).detach().mean())

    monkeypatch.setattr(fitting, "_DRAWN_QUERIES", 0)
    kinds = starter.verifier.mde.network.head(torch.from_numpy(unreminded)).argmax(1).numpy()
    shots = unreminded[kinds == list(Kind).index(Kind.SAME_SCENE)][:20]
    assert fall(teach(honest=shots)) < 0.4 < 0.8 < fall(teach(rejected=shots))


def test_a_release_hands_on_what_it_remembers_and_one_that_remembers_nothing_is_refitted_stiffly(
    starter, teach, unreminded, tmp_path
):
    write_release(starter.folder, tmp_path, teach(), starter.card, FitReport((), {}))
    assert np.array_equal(Verifier.load(tmp_path).remembered, starter.verifier.remembered[::2])

    forgetful = teach(rejected=unreminded[:3], start=replace(starter.verifier, remembered=unreminded[:0]))
    assert flagged(forgetful, unreminded).mean() > 0.9
