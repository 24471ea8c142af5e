import numpy as np
import torch

from copydetect.devices import as_batch
from copydetect.training.families import Studio
from copydetect.training.loop import Team
from copydetect.training.proofreader import drawn_patches, train_proofreader

CPU = torch.device("cpu")


def test_the_starter_agrees_with_the_drawn_labels_and_a_new_proofreader_learns_them(starter, corpus, tmp_path):
    studio = Studio(np.random.default_rng(99), corpus)
    drawn = [found for _ in range(4) for found in drawn_patches(studio)]
    patches, differs = (np.concatenate(parts) for parts in zip(*drawn, strict=True))
    with torch.no_grad():
        odds = starter.verifier.patches(as_batch(patches, CPU)).numpy().ravel()
    assert np.mean(odds[differs] > 0) > 0.8 and np.mean(odds[~differs] > 0) < 0.1

    losses = []
    train_proofreader(drawn, 12, tmp_path / "checkpoint", Team(CPU), lambda _, terms: losses.extend(terms.values()))
    assert losses[-1] < 0.8 * losses[0]
