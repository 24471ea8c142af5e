from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from copydetect.errors import CopydetectError
from copydetect.photos.dates import DateColumn, parse_date


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-04T14:30:00Z",
        "2026-03-04 14:30",
        "2026-03-04 14:30:00 UTC",
        "2026-03-04T20:00:00+05:30",
        "2026-03-04 15:30:00 +0100",
        "2026-03-04 16:30 GMT+2",
        "2026-03-04 09:30 (UTC-05:00)",
        "2026-03-04 15:30 CET",
        "2026-03-04 09:30 EST-0500",
        "2026-03-04 9:30 AM EST-05:00",
        "2026-03-04 09:30:00 -0500 EST",
        "2026-03-04 09:30 EST+5",
        "2026-03-04 15:30 CET+1",
        "2026-03-04 15:30CET+01:00",
        "2026-03-04 20:00 IST+5:30",
        "2026-03-04 09:30 UTC\N{MINUS SIGN}5",
        "04-MAR-26 9:30 AM-0500",
        "26年3月4日 14:30",
        "2026-03-04 15:30 Europe/Berlin",
        "2026-03-04T15:30+01:00[Europe/Berlin]",
        "2026/03/04 14:30",
        "2026.03.04 14:30",
        "04.03.2026 14:30",
        "4. 3. 2026 14:30",
        "04.03.26, 14:30",
        "4 Mar 2026 14:30",
        "04-Mar-26 14:30",
        "March 4th, 2026 at 2:30\u202fPM",
        "Mar 4, 2026 9:30 AM EST",
        "Wed, 04 Mar 2026 14:30:00 GMT",
        "Wed Mar 04 2026 15:30:00 GMT+0100 (Central European Standard Time)",
        "2026年3月4日 14:30",
        "20260304T143000Z",
        "20260304143000",
        "46085.6041666667",
        "46085,6041666667",
        "1772634600",
        "1772634600000",
    ],
)
def test_the_usual_spellings_give_the_same_moment(text):
    assert parse_date(text) == datetime(2026, 3, 4, 14, 30, tzinfo=UTC)


@pytest.mark.parametrize("text", ["03/04/2026", "3-4-26", "Tue 03/04/2026 10:00", "10:00 03/04/2026"])
def test_day_and_month_are_never_guessed(text):
    with pytest.raises(CopydetectError, match="--date-order"):
        parse_date(text)
    assert (parse_date(text, "dmy").month, parse_date(text, "mdy").month) == (4, 3)


def test_the_order_of_day_and_month_leaves_a_year_first_date_alone():
    assert parse_date("2026/03/04", "dmy").month == 3
    assert days(["2026/03/25 10:11:12", "03/04/2026", "03/25/2026"]) == ["2026-03-25", "2026-03-04", "2026-03-25"]


def days(texts, order=None):
    column = DateColumn(texts, order)
    return [str(column.read(text).date()) for text in texts]


@pytest.mark.parametrize(
    ("text", "day_first", "year_first"),
    [
        ("26/03/04", "2004-03-26", "2026-03-04"),
        ("25/12/31", "2031-12-25", "2025-12-31"),
        ("26-3-04 14:30", "2004-03-26", "2026-03-04"),
        ("260304", "2004-03-26", "2026-03-04"),
    ],
)
def test_the_place_of_a_short_year_is_never_guessed(text, day_first, year_first):
    for column in ([text], [text, "25/03/2026"]):
        with pytest.raises(CopydetectError, match=f"{day_first} or {year_first}: .* add --date-order dmy or ymd"):
            days(column)
    assert days([text], "dmy") + days([text], "ymd") == [day_first, year_first]


@pytest.mark.parametrize("text", ["31/04/26", "26/3/4"])
def test_only_the_flag_puts_a_short_year_first(text):
    with pytest.raises(CopydetectError, match="--date-order ymd"):
        days([text, "25/03/26"])


@pytest.mark.parametrize(
    ("texts", "order", "expected"),
    [
        (["25/03/26", "4/3/26"], None, ["2026-03-25", "2026-03-04"]),
        (["03/25/26", "03/04/26"], None, ["2026-03-25", "2026-03-04"]),
        (["26/3/4", "26-Mar-04", "2026-03-04"], "ymd", ["2026-03-04"] * 3),
        (["25.03.26", "04.03.26"], None, ["2026-03-25", "2026-03-04"]),
        (["03/25/2026", "04.03.2026"], None, ["2026-03-25", "2026-03-04"]),
        (["03/04/2026", "04.03.2026"], "mdy", ["2026-03-04", "2026-03-04"]),
        (["26/03/04", "04.03.26"], "ymd", ["2026-03-04", "2026-03-04"]),
        (["03.25.2026", "03.04.2026"], None, ["2026-03-25", "2026-03-04"]),
        (["26.03.04"], "ymd", ["2026-03-04"]),
    ],
)
def test_a_column_shows_its_order_and_other_dates_leave_those_with_dots_alone(texts, order, expected):
    assert days(texts, order) == expected


@pytest.mark.parametrize("text", ["26/03 04", "03 04, 2026", "31.04.26"])
def test_numbers_in_no_known_order_are_refused(text):
    with pytest.raises(CopydetectError, match="not a date"):
        parse_date(text)


@pytest.mark.parametrize(
    "text", ["soon", "March 2026", "14:30", "4 March", "2026", "7", "31/02/2026", "0000-00-00", "9" * 30, "########"]
)
def test_what_is_no_whole_date_is_refused(text):
    with pytest.raises(CopydetectError, match="not a date"):
        parse_date(text)


def test_a_zone_with_several_meanings_needs_the_flag():
    with pytest.raises(CopydetectError, match="--timezone"):
        parse_date("2026-03-04 20:00 IST")
    assert parse_date("2026-03-04 20:00 IST", zone=ZoneInfo("Asia/Kolkata")).hour == 14


def test_the_given_zone_serves_only_times_that_name_none():
    berlin = ZoneInfo("Europe/Berlin")
    texts = "2026-01-04 12:00", "2026-07-04 12:00", "2026-07-04 12:00Z", "4 July 2026 12:00 UTC"
    assert [parse_date(text, zone=berlin).hour for text in texts] == [11, 10, 12, 12]


@given(
    st.datetimes(datetime(2000, 1, 2), datetime(2060, 1, 1)),
    st.integers(-47, 56),
    st.sampled_from(["%d/%m/%Y %H:%M:%S %z", "%d.%m.%y %H:%M:%S%z", "%b %d, %Y %I:%M:%S %p GMT%z", "%Y/%m/%d %X %z"]),
)
def test_any_moment_in_any_zone_reads_back(moment, quarters, spelling):
    moment = moment.replace(microsecond=0, tzinfo=timezone(timedelta(minutes=15 * quarters)))
    assert parse_date(moment.strftime(spelling), "dmy") == moment


@given(st.text("0123456789/-.:, TZ+APMarGU()", max_size=30))
def test_any_text_gives_a_moment_or_a_message(text):
    try:
        assert parse_date(text).tzinfo is UTC
    except CopydetectError as error:
        assert "\n" not in str(error)
