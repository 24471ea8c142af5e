import csv
import io
import re
from dataclasses import replace
from datetime import UTC, datetime
from zipfile import ZipFile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from copydetect.errors import CopydetectError
from copydetect.photos import Claim, ListingOptions
from copydetect.photos.manifest import read_manifest, split_photos

CLEAN = "photo,claim,customer,submitted_at\na.jpg,007,NA,2026-03-04\nb.jpg,008,Zoë,2026-03-25\n"
EXPECTED = [
    (("a.jpg",), Claim("007", "NA", submitted_at=datetime(2026, 3, 4, tzinfo=UTC))),
    (("b.jpg",), Claim("008", "Zoë", submitted_at=datetime(2026, 3, 25, tzinfo=UTC))),
]


def read_file(path, **options):
    return [(row.photos, row.claim) for row in read_manifest(path, ListingOptions(**options))]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "export.csv"
        if isinstance(content, openpyxl.Workbook):
            content.save(path := path.with_suffix(".xlsx"))
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, **options)

    return read


SAVED_AS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "a separator after each row but the header": CLEAN.replace("4\n", "4,\n").replace("5\n", "5,\n"),
    "dots beside the month first": CLEAN.replace("2026-03-04", "04.03.2026").replace("2026-03-25", "03/25/2026"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "header in words": CLEAN.replace("photo,claim,customer,submitted_at", "PHOTO , Claim ID,Customer,Submitted At"),
    "title": 'Photos\n"Exported; by, us",,,\n\n' + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows and columns": CLEAN.replace("\n", ",,\n\n,,,\n"),
    "joined exports": "\ufeff" + CLEAN.replace("b.jpg", "\ufeffphoto,claim,customer,submitted_at\nb.jpg"),
    "a claim without a photo": CLEAN + ",009,Al,never\n",
    "zeros kept by a formula": CLEAN.replace("007", '="007"'),
    "decomposed accents": CLEAN.replace("ë", "e\u0308"),
    "day first": CLEAN.replace("2026-03-04", "04/03/2026").replace("2026-03-25", "25/03/2026"),
    "month first": CLEAN.replace("2026-03-04", "3/4/26").replace("2026-03-25", "3/25/26"),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_an_export_gives_the_clean_files_result(read, way):
    assert read(SAVED_AS[way]) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message", "settled_by"),
    [
        (CLEAN.encode("cp1252"), r"row 3: .*isn't UTF-8.*--encoding.*cp1252", {"encoding": "cp1252"}),
        (CLEAN.replace("photo", "Bild"), r"'Bild'.*--column photo=", {"columns": {"photo": ["bild"]}}),
        (CLEAN.replace("2026-03-04", "04/03/2026"), r"row 2: 04/03/2026.*--date-order", {"date_order": "dmy"}),
        (CLEAN.replace("2026-03-", "26/03/"), r"row 2: 26/03/04.*--date-order dmy or ymd", {"date_order": "ymd"}),
    ],
)
def test_a_message_names_the_row_the_cause_and_the_flag_that_settles_it(read, content, message, settled_by):
    with pytest.raises(CopydetectError, match=rf"export\.csv: .*{message}"):
        read(content)
    assert read(content, **settled_by) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("photo,customer,order\na.jpg,Smith, Jo,7\n", "row 2: 4 cells under 3 column names"),
        ("photo,customer,order\na.jpg,Smith, Jo,\n", "row 2: 4 cells under 3 column names"),
        ("photo,customer,order\na.jpg,Smith, Jo,\nb.jpg,Al,7\n", "row 2: 4 cells under 3 column names"),
        ("photo,customer,order,\na.jpg,Al,7,\nb.jpg,Smith, Jo,,\n", "row 3: 5 cells under 4 column names"),
        ('photo,claim\na.jpg,"1\nb.jpg,2\n', "row 2: a quote"),
        ("photo,claim,Claim\na.jpg,1,2\n", "could be the claim"),
        ("photo,order\na.jpg,1.23457E+11\n", "row 2: a spreadsheet has rounded the order"),
        ("photo,submitted_at\na.jpg,25/03/2026\nb.jpg,03/25/2026\n", "row 3: .* not a date with the day first"),
        ("photo,source\na.jpg,email\n", "row 2: source is 'email'.*--column source="),
        (f"photo,claim\na.jpg,{'x' * 257}\n", "row 2: claim has 257 characters"),
        (f"photo,note\na.jpg,{'x' * 140_000}\n", "row 2: a cell is over the limit"),
        ("photo,claim\na.jpg,1\0\n", "row 2: claim contains a NUL"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old or password-protected Excel"),
        (b"PK\x03\x04 cut off", "damaged"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_would_be_misread_is_refused(read, content, message):
    with pytest.raises(CopydetectError, match=message):
        read(content)


def test_placeholders_dont_join_strangers_into_one_claim_or_order(read):
    assert read("photo,claim,order,customer\na.jpg,N/A,-,Null\n") == [(("a.jpg",), Claim(customer="Null"))]
    assert read("photo,claim,order,customer,submitted_at\na.jpg,#REF!,nan,None,#VALUE!\n") == [(("a.jpg",), Claim())]


def test_a_no_break_space_doesnt_make_another_customer(read):
    assert read("photo,customer\na.jpg,Al\xa0Day\xa0\n") == [(("a.jpg",), Claim(customer="Al Day"))]


def test_other_columns_are_kept_and_own_names_are_mapped(read):
    text = "Ticket,Front,Back,Source,Note,Note\n7,a.jpg,b.jpg,email,torn,wet\n"
    columns = {"claim": ["ticket"], "photo": ["Front", "Back"], "source": []}
    extra = {"Source": "email", "Note": "torn", "Note (column 6)": "wet"}
    assert read(text, columns=columns) == [(("a.jpg", "b.jpg"), Claim("7", extra=extra))]
    with pytest.raises(CopydetectError, match="--column claim=Tikcet names none"):
        read(text, columns=columns | {"claim": ["Tikcet"]})


def test_numbered_photo_columns_are_found(read):
    text = "claim,Photo 1,photo_2,photo3,Photo Count,source\n7,a.jpg,,c.jpg,2,Catalog\n"
    assert read(text) == [(("a.jpg", "c.jpg"), Claim("7", source="catalogue", extra={"Photo Count": "2"}))]


@pytest.mark.parametrize(
    ("header", "photos"),
    [("photo,Photo URL 2", ("a", "b")), ("Photo URL,photo 2", ("a", "b")), ("photo,Photo URL", ("a",))],
)
def test_photo_columns_may_be_named_in_two_ways(read, header, photos):
    assert read(f"{header}\na,b\n")[0][0] == photos


def test_of_an_orders_id_and_its_number_the_id_counts(read):
    assert read("photo,Order Number,order_id\na.jpg,1,2\n")[0][1] == Claim(order="2", extra={"Order Number": "1"})


@pytest.mark.parametrize("cell", ["{};{}", "{} | {}", "{}, {}", "{},{}", "{} {}", "{}\r\n{}", '["{}", "{}"]', "{};{};"])
@pytest.mark.parametrize("photos", [("my a, 1.JPG", r"x\b.heic"), ("https://h.test/a?w=1,2;x", "https://h.test/b.jpg")])
def test_several_photos_in_one_cell(cell, photos):
    assert split_photos(cell.format(*photos)) == list(photos)


def workbook(*rows):
    book = openpyxl.Workbook()
    book.active.append(["Exported on Monday"])
    sheet = book.create_sheet("Claims")
    for row in (["Claims of March"], [], ["Photo", "Claim", "Customer", "Submitted at"], *rows):
        sheet.append(row)
    return book, sheet


def test_a_workbook_reads_as_excel_shows_it(read):
    book, sheet = workbook(["a.jpg", 7, "NA", datetime(2026, 3, 4)], ["b.jpg", "008", "Zoë", "25.03.2026"])
    sheet["B4"].number_format = "000"
    assert read(book) == EXPECTED


def test_a_claim_merged_over_its_photos_belongs_to_each(read):
    book, sheet = workbook(["a.jpg", 7.0], ["b.jpg"], ["c.jpg"])
    sheet.merge_cells("B4:B5")
    assert [claim.claim for _, claim in read(book)] == ["7", "7", ""]


def test_formulas_that_were_never_computed_give_what_they_plainly_say(read):
    row = ['=HYPERLINK("https://h.test/a%20b.jpg", "View")', '=HYPERLINK("https://h.test/7","007")', '="Zoë"']
    book, sheet = workbook([*row, None, "=A1&B1"])
    sheet["E3"] = "Note"
    assert read(book) == [(("https://h.test/a%20b.jpg",), Claim("007", "Zoë", extra={"Note": "=A1&B1"}))]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (['=B4&".jpg"', 7], "the photo is a formula"),
        (["a.jpg", 7, "=Z9"], "the customer is a formula"),
        (["a.jpg", 1234567890123450], "the claim is a number of over 15 digits"),
    ],
)
def test_a_cell_that_has_lost_its_value_is_refused(read, row, message):
    with pytest.raises(CopydetectError, match=f"row 4: {message}"):
        read(workbook(row)[0])


def test_a_number_of_15_digits_is_whole(read):
    assert read(workbook(["a.jpg", 123456789012345])[0]) == [(("a.jpg",), Claim("123456789012345"))]


def test_a_formula_gives_the_value_that_excel_saved(read):
    def saved(kind, value):
        written, changed = io.BytesIO(), io.BytesIO()
        workbook(["a.jpg", "=Z9"])[0].save(written)
        with ZipFile(written) as before, ZipFile(changed, "w") as after:
            for name in before.namelist():
                cell = f'<c r="B4" t="{kind}"><f>Z9</f><v>{value}</v></c>'.encode()
                after.writestr(name, re.sub(rb'<c r="B4".*?</c>', cell, before.read(name)))
        return read(changed.getvalue())[0][1].claim

    assert [saved("str", "C7"), saved("n", 7), saved("str", ""), saved("e", "#REF!")] == ["C7", "7", "", ""]
    with pytest.raises(CopydetectError, match="the claim is a formula"):
        saved("n", 0)  # as XlsxWriter saves every formula


def test_two_sheets_that_list_photos_need_a_choice(read):
    book, sheet = workbook(["a.jpg", 7])
    book.copy_worksheet(sheet)["A4"] = "b.jpg"
    with pytest.raises(CopydetectError, match="--sheet"):
        read(book)
    assert read(book, sheet="Claims Copy") == [(("b.jpg",), Claim("7"))]


texts = st.text("07aZ é中,;|\t\n\"'\\=", max_size=8).map(lambda middle: f"0{middle}x")
moments = st.none() | st.datetimes(datetime(1990, 1, 1), datetime(2090, 1, 1), timezones=st.just(UTC))


@given(
    st.lists(st.builds(Claim, texts, texts | st.just(""), texts, submitted_at=moments), max_size=5),
    st.permutations(["photo", "claim", "customer", "order", "submitted_at", "note"]),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "\ufeff", "Claims, March\n\n"]),
)
def test_whatever_a_spreadsheet_writes_reads_back(tmp_path_factory, claims, columns, separator, end, quoting, top):
    claims = [replace(claim, extra={"note": claim.order}) for claim in claims]
    text = io.StringIO()
    writer = csv.DictWriter(
        text, columns, extrasaction="ignore", delimiter=separator, lineterminator=end, quoting=quoting
    )
    writer.writeheader()
    writer.writerows({**vars(claim), **claim.extra, "photo": f"{n}.jpg"} for n, claim in enumerate(claims))
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes((top + text.getvalue()).encode())
    assert read_file(path) == [((f"{n}.jpg",), claim) for n, claim in enumerate(claims)]


@given(st.integers(0, len(CLEAN)), st.integers(0, 20), st.binary(max_size=4) | st.sampled_from([b'"', b",", b"\n"]))
def test_a_damaged_manifest_gives_rows_or_a_message_of_one_line(tmp_path_factory, at, lost, junk):
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_bytes(CLEAN.encode()[:at] + junk + CLEAN.encode()[at + lost :])
    try:
        assert all(photos for photos, _ in read_file(path))
    except CopydetectError as error:
        assert str(error).startswith(f"{path}: ")
        assert "\n" not in str(error)
