import base64
import csv
import io
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

from copydetect.reports import page


def rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_scan_finds_the_reuse_and_stores_nothing(run, export, workspace):
    ran = run("scan", export, "--csv", "found.csv")
    assert ran.status == 0
    assert Path("found.csv").read_text().startswith("query_id,reference_id,score,verdict,relation,query_claim,")
    found = {row["relation"]: row for row in rows("found.csv")}
    assert len(rows("found.csv")) == len(found) == 2
    reuse = found["other_customer"]
    assert (reuse["query_id"], reuse["reference_id"]) == ("export/a-copy.jpg", "export/original.jpg")
    assert (reuse["verdict"], reuse["direction"]) == ("copy", "query_is_later")
    assert 0.5 < float(reuse["score"]) <= 1
    assert reuse["query_customer"] == '\'=HYPERLINK("x")'
    assert (found["same_order"]["query_claim"], found["same_order"]["reference_claim"]) == ("C5", "C4")
    assert "the original is export/original.jpg" in ran.out
    assert ran.out.endswith("Scanned 6 photos: 1 group of matching photos, and 1 within one order.\n")
    assert ran.err == "Wrote found.csv\n"  # piped: no progress bar, and no colour
    assert not any(workspace.root.iterdir())


def test_files_that_cant_be_read_are_named_and_the_rest_is_done(run, messy):
    ran = run("scan", messy)
    assert ran.status == 1
    assert "1 group of matching photos" in ran.out
    assert ran.out.endswith("; 2 unreadable; 2 blank or too small; 1 unsupported.\n")
    for said in ("cut <b>.jpg: the file is cut off", "gone.jpg: no such file", "1 video", "unboxing.avi", "Not listed"):
        assert said in ran.err


def test_many_copies_make_one_group_with_just_enough_pairs_to_link_it(run, scenes, tmp_path):
    for number in range(40):
        shutil.copy(scenes / "scene3.jpg", tmp_path / f"{number}.jpg")
    ran = run("scan", tmp_path, "--csv", tmp_path / "found.csv")
    assert "Group 1: 40 photos" in ran.out
    assert "direction unknown" in ran.out
    assert len(rows(tmp_path / "found.csv")) == 39


def test_a_zipped_export_with_its_own_names_gives_the_folders_result(run, export):
    run("scan", export, "--csv", "clean.csv")
    text = (export / "manifest.csv").read_text().replace("photo,claim", "Fotos,Vorgangsnümmer")
    text = text.replace("2026-03-0", "03/0").replace(",<", "/2026,<").replace(",\n", "/2026,\n")
    (export / "manifest.csv").write_bytes(text.encode("cp1252"))
    shutil.make_archive("export", "zip", export)
    flags = "--column photo=Fotos --column claim=Vorgangsnümmer --encoding cp1252 --date-order mdy --timezone UTC"
    assert run("scan", "export.zip", "--csv", "zip.csv", *flags.split()).status == 0
    assert Path("zip.csv").read_text().replace("export.zip/", "export/") == Path("clean.csv").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "nowhere: no such file or folder"),
        (["workspace"], "no photos in workspace"),
        (["export", "--manifest", "lost.csv"], "lost.csv: no such file"),
        (["export", "--csv", "export/manifest.csv"], "would be overwritten"),
        (["export", "--report", "export"], "is a folder"),
        (["export", "--csv", "export/original.jpg/found.csv"], "can't be written"),
        (["export", "--timezone", "Mars"], "'Mars' is unknown"),
        (["export", "--encoding", "hex"], "'hex' is unknown"),
        (["export", "--claim-from", "("], "regular expression"),
        (["export", "--column", "ticket=Id"], "no field 'ticket'"),
    ],
)
def test_bad_input_gets_one_line(run, export, arguments, message):
    ran = run("scan", *arguments)
    assert (ran.status, ran.out, ran.err.count("\n")) == (1, "", 1)
    assert message in ran.err


def test_a_files_name_cant_steer_the_terminal(run, export):
    (export / "\x1b[2J\nGroup 9.mov").write_bytes(b"...")
    assert "\\x1b[2J\\nGroup 9.mov" in run("scan", export / "..", "--csv", export).err


def test_the_report_opens_from_disk_shows_everything_and_runs_nothing(run, messy, browser):
    run("scan", messy, "--report", "report.html")
    shutil.rmtree(messy)
    tab, requests = browser.new_page(viewport={"width": 390, "height": 800}), []
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(Path("report.html").resolve().as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [tab.url]
    assert tab.locator("script, td b").count() == 0
    assert tab.evaluate("document.documentElement.scrollWidth") == 390

    original, copy = tab.locator("#matches tbody tr").all_text_contents()
    assert all(text in original for text in ("export/original.jpg", "C1", "ada", "2026-03-01"))
    assert all(text in copy for text in ("Matches #1", "other customer", "mirrored", "<script>alert(1)</script>"))
    assert tab.locator("#matches .evidence img").is_visible()
    assert tab.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 6
    assert "C5" in tab.inner_text("#same-order")
    assert all(name in tab.inner_text("#unreadable") for name in ("cut <b>.jpg", "cut off", "gone.jpg"))
    assert "unboxing.avi" in tab.inner_text("#unsupported")


def test_the_reports_pictures_are_bounded_and_carry_no_metadata(run, export, monkeypatch):
    monkeypatch.setattr(page, "EVIDENCE_PICTURES", 1)
    monkeypatch.setattr(page, "THUMBNAILS", 3)
    exif = Image.Exif()
    exif.get_ifd(0x8825)[1] = "N"
    Image.open(export / "original.jpg").copy().save(export / "original.jpg", exif=exif, comment="at home")
    run("scan", export, "--report", "report.html")
    text = Path("report.html").read_text("utf-8")
    pictures = [Image.open(io.BytesIO(base64.b64decode(data))) for data in re.findall('base64,([^"]+)', text)]
    assert len(pictures) == 4
    assert "No evidence picture here" in text
    assert not any(picture.getexif() or {"comment", "xmp"} & set(picture.info) for picture in pictures)
