import math

import pytest
import torch

from copydetect.training.loss import contrastive, dual_triplet
from copydetect.training.recipe import Recipe


def at(*degrees):
    return torch.tensor([[math.cos(math.radians(angle)), math.sin(math.radians(angle))] for angle in degrees])


OTHERS = ~torch.eye(3, dtype=torch.bool)
FIRST_TWO_ALIKE = torch.tensor([[1, 1, 0], [1, 1, 0], [0, 0, 1]], dtype=torch.bool)


# Anchors at 0°, 90° and −60°, and duplicates at 90°, 90° and 0°. With d = 1 − cos:
#            d(a,p)  d(a,s)  d(a,n)   first term             second term
#   anchor 0   1       1      0.5     1 − 1 + 0.1 = 0.1      1 − 0.5 + 0.05 = 0.55
#   anchor 1   0       1      1.866   0                      0
#   anchor 2   0.5     none   0.5     0.5 − 0.5 + 0.1 = 0.1  0
@pytest.mark.parametrize(("gamma", "expected"), [(0, 0.2 / 3), (0.4, (0.6 * 0.2 + 0.4 * 0.55) / 3), (1, 0.55 / 3)])
def test_the_dual_triplet_loss_equals_the_value_worked_out_on_paper(gamma, expected):
    loss = dual_triplet(at(0, 90, -60), at(90, 90, 0), OTHERS, FIRST_TWO_ALIKE, Recipe(gamma=gamma))
    assert loss.item() == pytest.approx(expected, abs=1e-6)


def test_a_known_copy_is_never_a_negative():
    anchors, none = at(0, 1, 2), torch.zeros(3, 3, dtype=torch.bool)
    assert dual_triplet(anchors, at(30, 30, 30), none, FIRST_TWO_ALIKE, Recipe()).item() == 0
    assert contrastive(anchors, at(30, 30, 30), none, 0.1).item() == 0


def test_the_contrastive_term_equals_the_value_worked_out_on_paper():
    # Each view has its own pair at cosine 1, and two negatives at cosine 0: log(1 + 2 / e).
    loss = contrastive(at(0, 90), at(0, 90), OTHERS[:2, :2], temperature=1)
    assert loss.item() == pytest.approx(math.log(1 + 2 / math.e))


def test_an_earlier_anchor_is_a_negative_unless_it_is_related():
    # The first pair's views meet one more negative, at cosine 1. To the second pair that anchor is related.
    loss = contrastive(at(0, 90), at(0, 90), OTHERS[:2, :2], 1, (at(0), torch.tensor([[True], [False]])))
    own = (math.log(2 + 2 / math.e) + math.log(1 + 2 / math.e)) / 2
    assert loss.item() == pytest.approx((own + math.log(1.5 + 2 / math.e)) / 2)
