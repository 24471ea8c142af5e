"""Photos within other files, and signals, from the commands and from Python."""

import csv
import json

import pytest
from wrappers import locked_pdf, noise, pdf, saved, scene, telling, wrapped

import copydetect
from copydetect.archive import Archive, ClaimStatus


@pytest.fixture
def folder(tmp_path):
    def write(name, files):
        (tmp_path / name).mkdir(parents=True)
        for file, data in files.items():
            (tmp_path / name / file).write_bytes(data)
        return tmp_path / name

    return write


def rows(file):
    with file.open(newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.mark.slow
def test_an_old_photo_is_found_in_every_wrapper_and_its_place_is_named(run, folder, tmp_path):
    files = wrapped(scene(0))
    run("add", folder("old", {"old.jpg": saved(scene(0))}))
    new = folder("new", {name: data for name, (data, *_) in files.items()})
    ran = run("check", new, "--json", "--csv", tmp_path / "found.csv", "--report", tmp_path / "report.html")
    assert ran.status == 0
    answers = json.loads(ran.out)["photos"]
    assert [answer["id"] for answer in answers] == sorted(str(new / name) for name in files)
    for answer, row in zip(answers, rows(tmp_path / "found.csv"), strict=True):
        [match], (_, page, second) = answer["matches"], files[answer["id"].rpartition("/")[2]]
        assert (answer["verdict"], match["page"], match["second"], match["mirrored"]) == ("copy", page, second, False)
        assert (row["query_page"], row["query_second"]) == (str(page or ""), str(second or ""))
    report = (tmp_path / "report.html").read_text()
    assert "Page 2 matches #1" in report
    assert "0.5 s" in report


@pytest.mark.slow
def test_compare_names_the_page(run, folder):
    files = folder("two", {"old.jpg": saved(scene(0)), "letter.pdf": wrapped(scene(0))["letter.pdf"][0]})
    ran = run("compare", files / "letter.pdf", files / "old.jpg")
    assert ran.out.startswith("copy")
    assert "letter.pdf, page 2 against" in ran.out
    found = copydetect.compare(files / "old.jpg", files / "letter.pdf")
    assert (found.verdict, found.page, found.reference_page) == ("copy", None, 2)


def test_one_shops_invoices_do_not_match_unless_they_are_one_invoice(folder):
    def invoice(*lines):
        terms = [f"Clause {number}: goods remain ours until they are paid for in full." for number in range(25)]
        return pdf([(saved(scene(4)), 400, 690, 160, 120), "INVOICE", *lines, *terms[:8]], terms)

    first, second = invoice("Ada Lind", "No. 1042", "49.90 EUR"), invoice("Bo Chen", "No. 1043", "49.90 EUR")
    found = copydetect.scan({"a": first, "b": second, "a again": first + b"\n"})
    assert found.groups == (("a", "a again"),)
    assert not copydetect.compare(first, second).flagged


@pytest.mark.slow
def test_each_signal_is_told_and_flags_nothing(run, folder, tmp_path):
    files = telling()
    manifest = "photo,claim,ordered_at\n" + "".join(f"{name},C1,2026-03-01\n" for name in files)
    claim = folder("claim", {"manifest.csv": manifest.encode()} | {name: data for name, (data, _) in files.items()})
    ran = run("check", claim, "--json", "--csv", tmp_path / "found.csv")
    answers = json.loads(ran.out)["photos"]
    assert [[one["kind"] for one in answer["signals"]] for answer in answers] == [kinds for _, kinds in files.values()]
    assert {answer["verdict"] for answer in answers} == {"distinct"}
    told = [row["query_signals"].partition(":")[0] for row in rows(tmp_path / "found.csv")]
    assert told == ["".join(kinds) for _, kinds in files.values()]
    ran = run("scan", claim, "--report", tmp_path / "report.html")
    assert f"painted.jpg has the signal altered_within_claim: the same photo as {claim}/clean.jpg" in ran.out
    assert (ran.out.count("has the signal"), ran.status) == (4, 0)
    assert "the metadata names GIMP 2.10" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_a_claim_with_a_file_that_is_not_read_whole_is_incomplete(run, folder, tmp_path, workspace):
    folder("in/long", {"long.tif": saved(noise(0), "TIFF", *[noise(0)] * 20)})
    folder("in/locked", {"locked.pdf": locked_pdf(), "a.jpg": saved(scene(1))})
    folder("in/unsupported", {"clip.avi": b"RIFF\0\0\0\0AVI LIST", "a.jpg": saved(scene(2))})
    folder("in/whole", {"notes.txt": b"called on Monday", "a.jpg": saved(scene(3))})
    ran = run("check", tmp_path / "in", "--claim-from", "folder", "--add")
    assert ran.status == 1
    assert "long.tif: the pages from 21 on were not read: the limit is 20 pages" in ran.err
    assert "locked.pdf: the PDF is locked with a password" in ran.err
    with Archive.open(workspace) as archive:
        statuses = [archive.cases.of_claim(claim).status for claim in ("long", "locked", "unsupported", "whole")]
    assert statuses == [*[ClaimStatus.INCOMPLETE] * 3, ClaimStatus.CLEAR]


def test_a_wrapper_is_exported_backed_up_and_forgotten_with_its_pictures(run, folder, tmp_path, workspace):
    letter, manifest = wrapped(scene(0))["letter.pdf"][0], b"photo,claim,customer\nletter.pdf,C1,ada\n"
    run("add", folder("in", {"letter.pdf": letter, "manifest.csv": manifest}))
    run("export", "--customer", "ada", "--photos", tmp_path / "out")
    assert [file.read_bytes() for file in (tmp_path / "out").glob("*.pdf")] == [letter]
    assert run("backup", tmp_path / "backup").status == 0
    for root in (workspace.root, tmp_path / "backup"):
        assert len(list(root.glob("var/archive/files/photos/*/*"))) == 4  # itself, two pages and a photo
    assert run("forget", "--claim", "C1").status == 0
    assert list(workspace.root.glob("var/archive/files/photos/*/*")) == []
