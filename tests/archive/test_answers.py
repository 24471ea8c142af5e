import pytest

from copydetect.archive import Match, verdict_of
from copydetect.decision import Judgement, Verdict


@pytest.mark.parametrize(
    ("best_first", "verdict"),
    [
        (["same_scene", "copy", "distinct"], "copy"),
        (["copy", "same_scene"], "copy"),
        (["same_scene", "unreadable", "distinct"], "same_scene"),
        (["unreadable"], "distinct"),
    ],
)
def test_a_photo_that_copies_any_other_is_a_copy(best_first, verdict):
    found = [Match(None, None, None, Judgement(Verdict(name), 1 - rank / 100)) for rank, name in enumerate(best_first)]
    assert verdict_of(found, Verdict.DISTINCT) == verdict
