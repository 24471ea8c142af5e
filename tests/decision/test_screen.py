from copydetect.decision.screen import Glance, Screen
from copydetect.embedding.description import Pairing

SCREEN = Screen({"odds": 1}, bias=0, cut=-6, sure=0.3)


def fates(glances, own=()):
    plans = SCREEN.plans([[one] for one in glances], [rank in own for rank in range(len(glances))], exhaustive=False)
    return ["matched" if plan.likely else "tried" if plan.unlikely else "dropped" for plan in plans]


def glance(odds=-20, landmarks=None, similarity=0, paper=False, as_negative=None):
    return Glance(Pairing(0, similarity, 0, 0, 0), {"odds": odds}, landmarks, paper, as_negative)


def test_without_landmarks_only_the_first_and_the_customers_own_of_hopeless_candidates_are_looked_at():
    glances = [glance(), glance(), glance(), glance(-5), glance(similarity=0.3), glance(0)]
    assert fates(glances, own=[2]) == ["tried", "dropped", "tried", "tried", "matched", "matched"]


def test_landmarks_decide_for_all_but_the_likely_and_the_customers_own():
    glances = [glance(-5, 3), glance(-20, 4), glance(-20, 0), glance(-5, 0, 0.3), glance(0, 0), glance(-20, 0)]
    assert fates(glances, own=[2]) == ["dropped", "tried", "tried", "dropped", "matched", "dropped"]


def test_eight_landmarks_are_matched_however_unlikely_and_whatever_the_cheapest_matcher_finds():
    glances = [glance(-20, 8), glance(-20, 7), glance(-20, 0, as_negative=8)] * 2
    assert fates(glances)[:3] == ["matched", "tried", "tried"]


def test_the_sheet_whose_ink_agrees_best_is_looked_at_whatever_its_landmarks():
    assert fates([glance(landmarks=0, paper=True)] * 6) == ["tried", *["dropped"] * 5]


def test_the_negative_is_tried_unless_the_landmarks_speak_against_it():
    glances = [glance(-5, 0, as_negative=30), glance(0, 30, as_negative=3), glance(0)] * 2
    assert fates(glances)[:3] == ["tried", "matched", "matched"]
    for exhaustive, tried in ((False, [True, False, True]), (True, [True] * 3)):
        plans = SCREEN.plans([[one] for one in glances], [False] * 6, exhaustive=exhaustive)
        assert [plan.negative for plan in plans[:3]] == tried
