import os
import pickle
import signal
import subprocess
import sys
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch

from copydetect.embedding.network import WIDTH, Architecture, EmbeddingNetwork
from copydetect.errors import CopydetectError
from copydetect.locator.quads import UNIT
from copydetect.release import STARTER, Encoder
from copydetect.release.encoder import Networks
from copydetect.training.batches import Batches
from copydetect.training.corpus import Corpus
from copydetect.training.loop import Collapsed
from copydetect.training.pictures import read
from copydetect.training.recipe import PRESETS
from copydetect.training.train import train
from pipelines.servers.processes import HOST, free_port

TINY = replace(PRESETS["smoke"], backbone="test_resnet", side=64, steps=4, checkpoint_steps=1, background=8)
# In float32, so that a difference is a fault and not rounding. `last` is the step after which the process dies.
SCRIPT = """
import os, pickle, signal, sys, torch
from pathlib import Path
from copydetect.training import dtml, loop

corpus, recipe, folder, last = pickle.loads(Path(sys.argv[1]).read_bytes())
loop.quickest_type = lambda device: torch.float32
log = lambda step, losses: step == last and os.kill(os.getpid(), signal.SIGKILL)
with loop.join_team("cpu") as team:
    dtml.train_embedding(dtml.fresh_network(recipe), corpus, recipe, folder, team, log, trained=True)
"""


def trained(corpus, folder, recipe=TINY, **options):
    train(corpus, Corpus(()), recipe, folder / "out", checkpoints=folder, **{"start": STARTER, **options})
    return Encoder.load(folder / "out")


@pytest.fixture
def launch(corpus, tmp_path):
    def launch(name, *launcher, last=None):
        (tmp_path / "job.py").write_text(SCRIPT)
        (tmp_path / "job").write_bytes(pickle.dumps((corpus, TINY, tmp_path / name, last)))
        environment = os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
        ran = subprocess.run([sys.executable, *launcher, tmp_path / "job.py", tmp_path / "job"], env=environment)
        assert ran.returncode == (0 if last is None else -signal.SIGKILL)
        return torch.load(tmp_path / name / "embedding.pt")

    return launch


@pytest.mark.slow
def test_two_processes_and_a_killed_run_both_end_where_one_unbroken_process_does(launch):
    whole = launch("whole")
    assert launch("killed", last=1)["step"] == 2
    torch.testing.assert_close(launch("killed")["network"], whole["network"], rtol=0, atol=0)

    torchrun = "-m", "torch.distributed.run", "--nproc-per-node=2", f"--master-addr={HOST}"
    shared = launch("shared", *torchrun, f"--master-port={free_port()}")
    # Adam hides a gradient's scale from the weights, so its running mean of the gradients is compared.
    ours, theirs = (
        torch.cat([state["exp_avg"].ravel() for state in run["optimiser"]["state"].values()]) for run in (shared, whole)
    )
    assert (ours - theirs).norm() < 0.01 * theirs.norm()


def test_a_shoot_a_group_and_a_confirmed_pair_hold_no_negatives_and_a_rejected_pair_is_alike(corpus):
    a, b, c, d, e, f, g, h = corpus.examples[:8]
    examples = replace(a, shoot="s"), replace(b, shoot="s"), c, replace(d, group=c.group), e, f, g, h
    labelled = Corpus(examples, copies=((e.path, f.path),), rejected=((g.path, h.path),))
    negative, alike = Batches(labelled, list("abcdefgh"), TINY).masks(list(range(8)))
    assert np.argwhere(np.triu(~negative, 1)).tolist() == [[0, 1], [2, 3], [4, 5]]
    assert np.argwhere(np.triu(alike, 1)).tolist() == [[6, 7]]


@pytest.mark.parametrize("kind", ["no labels", "one category", "duplicates"])
def test_a_poorly_labelled_dataset_still_trains(corpus, tmp_path, kind):
    examples = {
        "no labels": corpus.examples,
        "one category": tuple(replace(example, category="shirt") for example in corpus.examples),
        "duplicates": corpus.examples[:2] * 6,
    }[kind]
    losses = []
    encoder = trained(Corpus(examples), tmp_path, log=lambda step, values: losses.append(values["contrastive_loss"]))
    assert len(losses) == TINY.steps and 0 < max(losses) < 100
    assert encoder.id != Encoder.load(STARTER).id


def test_fine_tuning_keeps_the_normalisation_and_is_charged_for_moving_an_anchor(corpus, tmp_path):
    recipe, logged = replace(PRESETS["smoke"], steps=3, batch=4, locator_tuning_steps=0), []
    tuned = trained(corpus, tmp_path, recipe, log=lambda step, values: logged.append(values["keeping_loss"]))
    start, views = Encoder.load(STARTER), [(read(example.path), UNIT) for example in corpus.examples]
    assert tuned.id != start.id and np.array_equal(tuned.normalisation.background, start.normalisation.background)
    assert abs(logged[0]) < logged[-1] and (tuned.embed(views) * start.embed(views)).sum(1).min() > 0.95


def test_a_shop_gets_its_own_locator_with_a_fine_tuned_embedding_and_keeps_it(corpus, tmp_path, monkeypatch):
    def networks(name, steps, **options):
        recipe = replace(PRESETS["smoke"], steps=1, batch=4, locator_tuning_steps=steps, background=8)
        trained(corpus, tmp_path / name, recipe, **options)
        return Networks.load(tmp_path / name / "out")

    def moved(locator, start):
        before = start.state_dict()
        return {name.rpartition(".")[2] for name, now in locator.state_dict().items() if not now.equal(before[name])}

    monkeypatch.setattr("copydetect.training.familiarity._FEWEST", len(corpus.examples))
    usual, tuned = Networks.load(STARTER).locator, networks("tuned", 2)
    assert not moved(tuned.locator, usual)
    assert moved(tuned.shop.network, usual) == {"weight", "bias"}  # and not the batch statistics
    assert not moved(networks("kept", 0, start=tmp_path / "tuned" / "out").shop.network, tuned.shop.network)
    assert networks("backbone", 2, fine_tune=False).shop is None


def test_a_loss_that_is_no_number_stops_the_run(corpus, tmp_path):
    with pytest.raises(Collapsed, match="NaN or infinite at step"):
        trained(corpus, tmp_path, replace(TINY, learning_rate=1e30))
    assert not (tmp_path / "out").exists()


def test_embeddings_that_collapse_stop_the_run(corpus, tmp_path, monkeypatch):
    network = EmbeddingNetwork(Architecture(TINY.backbone, TINY.side))
    network.projection.weight.data.zero_()
    monkeypatch.setattr("copydetect.training.train.fresh_network", lambda recipe: network)
    with pytest.raises(Collapsed, match="collapsed to one point"):
        trained(corpus, tmp_path, replace(TINY, learning_rate=0))


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_asked_for_and_absent_is_an_error(corpus, tmp_path):
    with pytest.raises(CopydetectError, match="finds no GPU"):
        trained(corpus, tmp_path, device="cuda")


@pytest.mark.parametrize(("backbone", "side"), [("resnet50", 64), ("vit_small_patch14_dinov2", 56)])
def test_a_resnet_or_a_dinov2_gives_unit_embeddings(backbone, side):
    network, views = EmbeddingNetwork(Architecture(backbone, side)).eval(), torch.randn(2, 3, side, side)
    with torch.no_grad():
        embeddings = network(views)
    assert embeddings.shape == (2, WIDTH) and torch.allclose(embeddings.norm(dim=1), torch.ones(2))


def test_our_resnet_18_computes_what_timms_does():
    import timm

    ours, views = EmbeddingNetwork(Architecture("resnet18.a1_in1k", 64)).eval(), torch.randn(2, 3, 64, 64)
    theirs = deepcopy(ours)
    theirs.backbone = timm.create_model("resnet18.a1_in1k", num_classes=0, zero_init_last=False).eval()
    ours.load_state_dict(theirs.state_dict())
    with torch.no_grad():
        torch.testing.assert_close(ours(views), theirs(views))
