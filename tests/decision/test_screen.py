from copydetect.decision.screen import Glance, Screen
from copydetect.embedding.description import Pairing

SCREEN = Screen({"odds": 1}, bias=0, cut=-6, sure=0.3)


def fates(glances, own=()):
    plans = SCREEN.plans([[one] for one in glances], [rank in own for rank in range(len(glances))], exhaustive=False)
    return ["matched" if plan.likely else "tried" if plan.unlikely else "dropped" for plan in plans]


def glance(odds=-20, landmarks=None, similarity=0, paper=False):
    return Glance(Pairing(0, similarity, 0, 0, 0), {"odds": odds}, landmarks, paper)


def test_without_landmarks_only_the_first_and_the_customers_own_of_hopeless_candidates_are_looked_at():
    glances = [glance(), glance(), glance(), glance(-5), glance(similarity=0.3), glance(0)]
    assert fates(glances, own=[2]) == ["tried", "dropped", "tried", "tried", "matched", "matched"]


def test_landmarks_decide_for_all_but_the_likely_and_the_customers_own():
    glances = [glance(-5, 3), glance(-20, 4), glance(-20, 0), glance(-5, 0, 0.3), glance(0, 0), glance(-20, 0)]
    assert fates(glances, own=[2]) == ["dropped", "tried", "tried", "dropped", "matched", "dropped"]


def test_the_sheet_whose_ink_agrees_best_is_looked_at_whatever_its_landmarks():
    assert fates([glance(landmarks=0, paper=True)] * 6) == ["tried", *["dropped"] * 5]
