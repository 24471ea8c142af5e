import itertools
import os
import sys
import zipfile
from pathlib import Path

import openpyxl
import pytest

from copydetect.errors import CopydetectError
from copydetect.photos import Claim, ListingOptions, list_photos
from copydetect.photos.lookup import Lookup

JPEG = b"\xff\xd8\xff\xe0 enough for a listing"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(*names, content=JPEG):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def listed(*paths, manifest=None, **options):
    with list_photos(paths, manifest, ListingOptions(**options)) as listing:
        return listing


def claims(listing):
    return [(entry.id, entry.claim.claim) for entry in listing.entries]


def test_a_folder_gives_its_photos_whatever_their_names_and_passes_over_litter():
    photos = ["in/a b/IMG_1.jpg", "in/été/IMG_1.jpg", "in/写真.JPG", "in/.hidden.jpg"]
    write(*photos, "in/.DS_Store", "in/._IMG_1.jpg", "in/Thumbs.db", "in/__MACOSX/a.jpg", "in/@eaDir/a.jpg")
    listing = listed("in")
    assert sorted(entry.id for entry in listing.entries) == sorted(photos)
    assert listing.missing == listing.unsupported == listing.unlisted == []


def test_a_name_that_isnt_utf8_gives_an_id_that_can_be_stored():
    write(os.fsdecode(b"in/caf\xe9.jpg"))
    (entry,) = listed("in").entries
    assert (entry.id, entry.source.read_bytes()) == ("in/caf\\xe9.jpg", JPEG)


def test_links_are_followed_but_no_photo_is_listed_twice():
    write("in/real/a.jpg", "elsewhere/b.jpg")
    for link, target in {"in/again": "real", "in/real/up": "..", "in/out": "../elsewhere", "in/o.jpg": "o.jpg"}.items():
        Path(link).symlink_to(target)
    found = [entry.id for entry in listed("in", "in/real/a.jpg", "in/real").entries]
    assert found == ["in/o.jpg", "in/real/a.jpg", "in/out/b.jpg"]  # the looping file is left for the decoder to name


def test_videos_pdfs_and_raw_files_are_named_as_unsupported():
    write("in/a.MOV", "in/notes.txt", content=b"...")
    write("in/b.dng", content=b"II*\0\x08\0\0\0")
    write("in/invoice", content=b"%PDF-1.4")
    os.mkfifo("in/pipe")
    kinds = ["video", "raw file", "PDF", "other file", "other file"]
    assert [kind for _, kind in listed("in").unsupported] == kinds


def test_a_workspaces_own_files_are_not_searched():
    write("a.jpg", "var/archive/files/0f3a")
    assert claims(listed(".", skip=[Path("var")])) == [("a.jpg", "")]


def test_missing_and_unlisted_photos_are_both_reported():
    write("in/a.jpg", "in/extra.jpg")
    write("in/Manifest.CSV", content="photo,claim\na.jpg,1\ngone.jpg,2\n")
    listing = listed("in", "nowhere")
    assert claims(listing) == [("in/a.jpg", "1"), ("in/extra.jpg", "")]
    assert listing.unlisted == ["in/extra.jpg"]
    assert [(missing.id, missing.cause, missing.claim) for missing in listing.missing] == [
        ("nowhere", "no such file or folder", Claim()),
        ("in/gone.jpg", "no such file (row 3 of Manifest.CSV)", Claim("2")),
    ]


@pytest.mark.parametrize(
    "written", [r"images\é.jpg", "./images/é.jpg", "IMAGES/É.JPG", "é.jpg", r"C:\Users\Al\export\images\é.jpg"]
)
def test_a_path_written_on_another_computer_is_found(written):
    write("in/images/e\u0301.jpg")
    write("in/manifest.csv", content=f"photo,claim\n{written},1\n")
    assert claims(listed("in")) == [("in/images/e\u0301.jpg", "1")]


@pytest.mark.parametrize("written", ["2/IMG_1.jpg", "IMG_1.jpg", r"C:\export\2\IMG_1.jpg"])
def test_a_missing_photo_is_never_replaced_by_another_claims_of_the_same_name(written):
    write("in/1/IMG_1.jpg")
    write("in/manifest.csv", content=f"photo,claim\nIMG_1.jpg,1\n{written},2\n")
    listing = listed("in")
    assert claims(listing) == [("in/1/IMG_1.jpg", "1")]
    assert [missing.claim.claim for missing in listing.missing] == ["2"]


def test_a_name_that_fits_two_files_is_not_guessed():
    write("in/x/a.jpg", "in/y/a.jpg")
    write("in/manifest.csv", content="photo,claim\na.jpg,1\n")
    assert "2 files have this name" in listed("in").missing[0].cause


def test_one_file_in_two_claims_is_two_entries_and_a_repeated_row_is_one():
    write("in/a.jpg", "in/b;c.jpg", "in/d.jpg")
    write("in/manifest.csv", content="photo,claim\na.jpg;d.jpg,1\na.jpg,2\na.jpg,2\nb;c.jpg,3\n")
    assert claims(listed("in")) == [("in/a.jpg", "1"), ("in/d.jpg", "1"), ("in/a.jpg", "2"), ("in/b;c.jpg", "3")]


def test_each_folder_has_its_own_manifest():
    write("in/jan/a.jpg", "in/feb/a.jpg")
    write("in/jan/manifest.csv", content="photo,claim\na.jpg,1\n")
    write("in/feb/manifest.tsv", content="photo\tclaim\na.jpg\t2\n")
    assert sorted(claims(listed("in"))) == [("in/feb/a.jpg", "2"), ("in/jan/a.jpg", "1")]


def test_a_given_manifest_describes_only_the_paths_asked_for(tmp_path):
    write("old/a.jpg", "new/b.jpg", "new/c.jpg")
    write("all.csv", content=f"photo,claim\nold/a.jpg,1\n{tmp_path}/new/b.jpg,2\nc.jpg,3\n")
    listing = listed("new", manifest="all.csv")
    assert (claims(listing), listing.missing) == ([("new/b.jpg", "2"), ("new/c.jpg", "3")], [])
    listing = listed("new/b.jpg", manifest="all.csv")
    assert (claims(listing), listing.missing) == ([("new/b.jpg", "2")], [])


def test_a_manifest_may_stand_for_its_photos():
    write("in/a.jpg", "in/other.jpg")
    write("in/export.csv", content="photo,claim\na.jpg,1\n")
    assert claims(listed("in/export.csv")) == [("in/a.jpg", "1")]


def test_labels_are_read_only_when_asked_for():
    write("in/a.jpg", "in/b.jpg")
    write("in/same_scene.csv", content="photo_a,photo_b\na.jpg,b.jpg\na.jpg,gone.jpg\n")
    assert listed("in").same_scene == [(Path("in/a.jpg"), Path("in/b.jpg"))]
    write("in/same_scene.csv", content=b"\xff broken")
    assert len(listed("in").entries) == 2


def test_claims_come_from_folders_or_from_a_pattern():
    write("2026/C1/anna_7.jpg", "2026/C2/x.jpg")
    assert [claim for _, claim in claims(listed("2026", claim_from="folder"))] == ["C1", "C2"]
    assert [claim for _, claim in claims(listed("2026", claim_from=r"\d+"))] == ["1", "2"]
    listing = listed("2026", claim_from=r"(?P<customer>\w+)_(?P<claim>\d+)")
    assert (listing.entries[0].claim, listing.unlisted) == (Claim("7", "anna"), ["2026/C2/x.jpg"])


def test_folders_of_one_name_are_not_silently_made_one_claim():
    write("in/1/photos/a.jpg", "in/2/photos/a.jpg")
    with pytest.raises(CopydetectError, match="one claim of in/1/photos and in/2/photos"):
        listed("in", claim_from="folder")
    assert [claim for _, claim in claims(listed("in", claim_from="^([^/]+)/"))] == ["1", "2"]


def test_a_claim_with_too_many_photos_is_refused():
    write(*(f"in/{number}.jpg" for number in range(1001)))
    with pytest.raises(CopydetectError, match="claim 'in' has 1,001 photos"):
        listed("in", claim_from="folder")


def zipped(members):
    with zipfile.ZipFile("export.zip", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return "export.zip"


def test_a_zip_reads_as_its_folder_would_and_leaves_nothing_behind(tmp_path):
    members = {"top/tickets.csv": "photo,claim\nx/é.jpg,1\n", "top\\x\\é.jpg": JPEG, "__MACOSX/top/._b.jpg": "?"}
    with list_photos([zipped(members)]) as listing:
        (entry,) = listing.entries
        assert (entry.id, entry.claim.claim, entry.source.read_bytes()) == ("export.zip/top/x/é.jpg", "1", JPEG)
        assert entry.place == f"{tmp_path}/export.zip/top/x/é.jpg"
    assert not entry.source.exists()


def test_a_zip_neither_writes_nor_reads_outside_itself(tmp_path):
    write("private.jpg")
    members = {f"../..{tmp_path}/escaped.jpg": JPEG, "manifest.csv": f"photo\n{tmp_path}/private.jpg\n"}
    listing = listed(zipped(members))
    assert not Path("escaped.jpg").exists()
    assert [entry.source.name for entry in listing.entries] == ["escaped.jpg"]
    assert "not in the ZIP" in listing.missing[0].cause


def test_a_damaged_member_is_named_and_the_rest_is_read():
    path = Path(zipped({"a.jpg": JPEG + b"first", "b.jpg": JPEG}))
    path.write_bytes(path.read_bytes().replace(b"first", b"worst"))
    listing = listed(path)
    assert claims(listing) == [("export.zip/b.jpg", "")]
    assert [(missing.id, missing.cause[:7]) for missing in listing.missing] == [("export.zip/a.jpg", "damaged")]
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(CopydetectError, match="cut off"):
        listed(path)


def test_a_cells_link_gives_the_photo_unless_its_text_names_one_that_is_here():
    write("in/7/my a.jpg", "in/b.jpg", "in/c.jpg")
    book = openpyxl.Workbook()
    book.active.append(["photo", "claim"])
    cells = [("View", "7\\my%20a.jpg"), ("b.jpg", "https://h.test/b"), ("", "file:///C:/x/c.jpg")]
    cells += [("d.jpg", "https://h.test/d?a=1&b=2"), ("https://h.test/new", "https://h.test/old")]
    for row, (text, link) in enumerate(cells, 2):
        book.active.append([text, row])
        book.active.cell(row, 1).hyperlink = link
    book.save("in/manifest.xlsx")
    listing = listed("in")
    assert claims(listing) == [("in/7/my a.jpg", "2"), ("in/b.jpg", "3"), ("in/c.jpg", "4")]
    assert [missing.id for missing in listing.missing] == ["https://h.test/d?a=1&b=2", "https://h.test/new"]


def test_a_photo_that_a_formula_lost_is_missing_and_not_dropped():
    write("in/manifest.csv", content="photo,claim\n#REF!,7\n")
    assert [(missing.id, missing.claim.claim) for missing in listed("in").missing] == [("in/#REF!", "7")]


def test_the_flag_makes_every_photo_the_catalogues():
    write("in/a.jpg", "in/b.jpg")
    write("in/manifest.csv", content="photo,product,source\na.jpg,P1,supplier\n")
    assert [entry.claim for entry in listed("in", catalogue=True).entries] == [
        Claim(product="P1", source="catalogue", extra={"source": "supplier"}),
        Claim(source="catalogue"),
    ]


@pytest.mark.parametrize("rule", ["folder", r"^(\w+)/"])
def test_a_claim_from_a_path_is_read_as_a_manifests_is(rule):
    write("in/Jose\u0301/a.jpg", "in/None/b.jpg")
    assert [claim for _, claim in claims(listed("in", claim_from=rule))] == ["José", ""]


def test_the_work_of_finding_files_of_one_name_grows_only_with_their_number():
    def lines_run(size):
        lines, tracing = itertools.count(), sys.gettrace()
        files = {f"C{n}": Path(f"in/2026/C{n}/image.jpg") for n in range(size)}
        lookup = Lookup(((Path("in"), file) for file in files.values()), files)

        def count(*_):
            next(lines)
            return count

        sys.settrace(count)
        try:
            for claim, file in files.items():
                assert lookup.find("image.jpg", [], claim) == lookup.find(f"{claim}/image.jpg", []) == file
        finally:
            sys.settrace(tracing)
        return next(lines)

    assert lines_run(400) < 4.5 * lines_run(100)


@pytest.mark.parametrize(
    ("refused", "remedy", "mended"),
    [
        ("photo,submitted_at\na.jpg,26/03/04", "like 2026-03-25", "photo,submitted_at\na.jpg,2026-03-04"),
        ("photo,submitted_at\na.jpg,31/04/26", "like 2026-03-25", "photo,submitted_at\na.jpg,2031-04-26"),
        ("photo,submitted_at\na.jpg,4 Mar 2026 9:30 CST", "-06:00", "photo,submitted_at\na.jpg,4 Mar 2026 9:30 -06:00"),
        ("Bild\na.jpg", "rename one to photo", "photo\na.jpg"),
        ("photo,source\na.jpg,email", "rename it", "photo,channel\na.jpg,email"),
        ("photo,claim\na.jpg,é".encode("cp1252"), "save it as UTF-8", "photo,claim\na.jpg,é"),
    ],
)
def test_a_caller_without_flags_is_told_how_to_mend_the_file(refused, remedy, mended):
    """As `retrain --photos`, `snapshot` and the inbox call it."""
    write("in/a.jpg")
    write("in/manifest.csv", content=refused)
    with pytest.raises(CopydetectError, match=f"{remedy}$"), list_photos(["in"]):
        pass
    with pytest.raises(CopydetectError, match=f"{remedy}, or add --"):
        listed("in")
    write("in/manifest.csv", content=mended)
    with list_photos(["in"]) as listing:
        assert len(listing.entries) == 1


def test_a_caller_without_flags_is_not_told_to_add_download():
    write("in/manifest.csv", content="photo\nhttps://shop.example/a.jpg")
    with list_photos(["in"]) as listing:
        assert listing.missing[0].cause == "a link: put its file in the export, and name that"
