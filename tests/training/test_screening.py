import numpy as np
import pytest

from copydetect.decision.screen import Screen
from copydetect.release import Release
from copydetect.training import fitting
from copydetect.training.cases import TrainingCase
from copydetect.training.corpus import Corpus, Example
from copydetect.training.samples import DISTINCT, REUSED
from copydetect.training.screening import fit_landmarks, new_screen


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


@pytest.mark.parametrize(
    ("sources", "innocent", "plenty"),
    [([3, 5, 7, 40], [3, 30], 5), ([4, 5, 7], [5], 7), ([4, 7], [7], 8), ([2, 30], [], 8)],
)
def test_plenty_of_landmarks_are_the_fewest_that_find_a_source_and_no_innocent_pair(sources, innocent, plenty):
    def flagged(label, landmarks, odds=-9):
        return TrainingCase(((), ()), None, None, label, glance={"odds": odds}, landmarks=landmarks)

    matched_anyway = [flagged(REUSED, 4, odds=0), flagged(DISTINCT, 7, odds=0)]
    cases = [*(flagged(REUSED, n) for n in sources), *(flagged(DISTINCT, n) for n in innocent), *matched_anyway]
    assert fit_landmarks(Screen({"odds": 1}, 0, -6, 0.3, plenty=4), cases).plenty == plenty


@pytest.mark.slow
def test_only_an_encoder_that_was_tuned_from_the_champions_keeps_its_screen(starter, rival, scenes, tmp_path):
    corpus = Corpus(tuple(Example(path, path.stem) for path in sorted(scenes.iterdir())))

    def weights(tuned_from):
        fitting.fit_mde(rival.folder, corpus, Corpus(()), tmp_path, queries=4, champion=None, tuned_from=tuned_from)
        return Release.load(tmp_path).verifier.screen.weights

    assert weights(starter.encoder_id) == starter.verifier.screen.weights != weights("")
