import pytest

from copydetect.photos.ids import id_key, read_id


@pytest.mark.parametrize(
    "text",
    ["N/A", " null ", "None", "nan", "NaN", "undefined", "--", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#WERT!"],
)
def test_a_placeholder_is_no_id(text):
    assert read_id("order", text) == ""


@pytest.mark.parametrize("text", ["NA", "Nan", "Null", "007", "#1001", "#A17", "Eva@Example.com", "Al  Day", "-1"])
def test_an_id_is_kept_as_it_was_sent(text):
    assert read_id("customer", text) == text


@pytest.mark.parametrize("text", ["Jose\u0301 Gil", " José\xa0Gil\n", "\ufeffJosé Gil\u200b", '="José Gil"'])
def test_differences_that_nobody_sees_make_no_other_id(text):
    assert read_id("customer", text) == id_key(text) == "José Gil"


def test_case_is_folded_in_e_mail_addresses_only():
    texts = "Eva@Example.com", "Eva <EVA@Example.com>", "Eva", "@Eva", "aB3@7"
    assert [id_key(text) for text in texts] == ["eva@example.com", "Eva <eva@example.com>", "Eva", "@Eva", "aB3@7"]


@pytest.mark.parametrize("text", ["C\n7", "C \r\n7", "C\t7"])
def test_a_line_break_is_shown_as_sent_and_can_be_typed_as_a_space(text):
    assert (read_id("claim", text), id_key(text)) == (text, "C 7")
