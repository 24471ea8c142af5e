from copydetect.decision.screen import Glance, Screen
from copydetect.embedding.description import Pairing


def test_of_hopeless_candidates_only_the_first_and_the_customers_own_are_looked_at():
    screen, hopeless = Screen({}, bias=-20, cut=-6, sure=0.3), Glance(Pairing(0, 0, 0, 0, 0), {})
    plans = screen.plans([[hopeless]] * 6, [False] * 5 + [True], exhaustive=False)
    assert [len(plan.unlikely) for plan in plans] == [1, 0, 0, 0, 0, 1]
    assert not any(plan.likely for plan in plans)
