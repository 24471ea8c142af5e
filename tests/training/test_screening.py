import numpy as np
import pytest

from copydetect.release import Release
from copydetect.training import fitting
from copydetect.training.corpus import Corpus, Example
from copydetect.training.screening import new_screen


def test_a_new_screen_keeps_the_sources_and_drops_most_others_wherever_the_similarities_lie():
    rng = np.random.default_rng(0)

    def candidates():
        return [({"similarity": rng.normal(-0.3 if n % 10 else -0.1, 0.03)}, not n % 10) for n in range(1000)]

    screen = new_screen(candidates())
    kept = np.array([(screen.logit(features) >= screen.cut, source) for features, source in candidates()])
    assert kept[kept[:, 1], 0].all() and kept[~kept[:, 1], 0].mean() < 0.3


def test_with_no_source_to_learn_from_every_candidate_is_matched():
    screen = new_screen([({"similarity": 0.1}, False)])
    assert screen.logit({"similarity": -1.0}) >= max(screen.likely, screen.cut)


@pytest.mark.slow
def test_only_an_encoder_that_was_tuned_from_the_champions_keeps_its_screen(starter, rival, scenes, tmp_path):
    corpus = Corpus(tuple(Example(path, path.stem) for path in sorted(scenes.iterdir())))

    def weights(tuned_from):
        fitting.fit_mde(rival.folder, corpus, Corpus(()), tmp_path, queries=4, champion=None, tuned_from=tuned_from)
        return Release.load(tmp_path).verifier.screen.weights

    assert weights(starter.encoder_id) == starter.verifier.screen.weights != weights("")
