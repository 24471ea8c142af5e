import pytest

from copydetect.errors import CopydetectError
from pipelines.references import Request
from pipelines.request import read_promotion, read_request


def test_the_form_gives_text_and_a_program_numbers():
    wanted = Request(steps=0, flag_share=0.01)
    assert read_request({"steps": "0", "flag_share": " 0.01", "gamma": "", "photos": None}) == wanted
    assert read_request({"steps": 0, "flag_share": 0.01}) == wanted


@pytest.mark.parametrize("typed", ["1%", "1", "0", "0,01", "nan"])
def test_a_share_that_is_none_is_refused_with_its_range(typed):
    with pytest.raises(CopydetectError, match=r"must be a number from 0\.00001 to 0\.5"):
        read_request({"flag_share": typed})


@pytest.mark.parametrize(
    ("sent", "version"),
    [
        ({}, None),
        ({"version": None}, None),
        ({"version": "", "rollback": True}, None),
        ({"version": 3}, 3),
        ({"version": "3", "rollback": False}, 3),
    ],
)
def test_a_program_that_names_no_version_rolls_back(sent, version):
    assert read_promotion(sent) == version


@pytest.mark.parametrize(
    ("version", "rollback", "words"),
    [
        ("0", False, "whole number of 1 or more"),
        ("Version 2", False, "whole number of 1 or more"),
        ("2.5", False, "whole number of 1 or more"),
        (None, False, "switch on Roll back"),
        ("2", True, "choose one"),
    ],
)
def test_the_form_rolls_back_only_when_asked(version, rollback, words):
    with pytest.raises(CopydetectError, match=words):
        read_promotion({"version": version, "rollback": rollback})
