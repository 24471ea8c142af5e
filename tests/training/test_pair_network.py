"""The pair network's two readers, on made-up cases in which one feature tells the truth."""

import numpy as np
import pytest
import torch

from copydetect.decision.detail import CELLS
from copydetect.decision.evidence import COMMON, COMMON_SHARE
from copydetect.decision.network import reuse_odds
from copydetect.training.cases import TrainingCase
from copydetect.training.loop import Team
from copydetect.training.pair_network import (
    described,
    fresh_network,
    losses,
    train_figures,
    train_network,
    weigh_readers,
)
from copydetect.training.samples import DISTINCT, REUSED


def made_up(seed):
    rng = np.random.default_rng(seed)
    return [
        TrainingCase(
            ((COMMON, "noise"), (COMMON_SHARE, "telling")),
            np.stack([np.zeros((CELLS, CELLS)), rng.normal(size=(CELLS, CELLS))]).astype(np.float16),
            rng.normal((0, 5 * (number % 2))).astype(np.float32),
            REUSED if number % 2 else DISTINCT,
        )
        for number in range(100)
    ]


def opinions(network):
    return network.opinions(described(network.eval(), made_up(1))[0]).detach()


def test_each_reader_learns_alone_and_the_two_add_up(tmp_path):
    network = fresh_network(cases := made_up(0))
    fresh = opinions(network)
    train_network(network, cases, 3, tmp_path / "checkpoint", Team(torch.device("cpu")), lambda *_: None)
    first = opinions(network)
    train_figures(network, cases, 60)
    both = opinions(network)
    assert not torch.allclose(first[0], fresh[0], atol=1e-3) and torch.allclose(first[1], fresh[1], atol=1e-3)
    assert torch.equal(both[0], first[0])
    assert np.mean((reuse_odds(both[1]) > 0).numpy() == [case.reused for case in made_up(1)]) > 0.85
    assert torch.allclose(both.sum(0), network.head(described(network, made_up(1))[0]), atol=1e-5)


def test_a_reader_that_is_sure_and_wrong_loses_its_say():
    network = fresh_network(made_up(0)).eval().requires_grad_(False)
    train_figures(network, made_up(0), 60)
    network.heads[0].normal_(0, 30)
    before, (hidden, allowed) = opinions(network), described(network, made_up(1))
    by_maps, by_figures = weigh_readers(network, hidden, allowed)
    assert by_maps < 0.3 and by_figures > 0.5
    assert opinions(network)[1].numpy() == pytest.approx(by_figures * before[1].numpy(), abs=1e-4)
    assert losses(network.head(hidden), allowed).mean() < losses(before.sum(0), allowed).mean() / 2
