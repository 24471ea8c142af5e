import copy
import json

import pytest
from scipy.stats import binomtest

from copydetect.evaluation.proportion import Proportion


@pytest.mark.parametrize(("part", "whole"), [(0, 200), (3, 79), (39, 39)])
def test_the_interval_is_wilsons(part, whole):
    wanted = binomtest(part, whole).proportion_ci(method="wilson")
    assert copy.deepcopy(Proportion(part, whole)).interval == pytest.approx(tuple(wanted), abs=1e-4)


def test_json_gets_a_plain_number():
    assert json.dumps([Proportion(1, 4)]) == "[0.25]"
