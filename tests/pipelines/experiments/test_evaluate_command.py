import json
import shutil

import pytest
from PIL import Image, ImageOps


@pytest.fixture
def copydays(scenes, tmp_path):
    for folder in ("original", "strong"):
        (tmp_path / "copydays" / folder).mkdir(parents=True)
    for n in range(2):
        shutil.copyfile(scenes / f"scene{n}.jpg", tmp_path / f"copydays/original/200{n}00.jpg")
        ImageOps.mirror(Image.open(scenes / f"scene{n}.jpg")).save(tmp_path / f"copydays/strong/200{n}01.jpg")
    return tmp_path / "copydays"


def test_the_detector_and_retrieval_are_reported_apart(run, workspace, copydays, tmp_path):
    ran = run("evaluate", copydays, "--json", "--edits", "--figures", tmp_path / "figures")
    assert ran.status == 0
    report = json.loads(ran.out)
    assert {"track": "strong", "reused": 2, "caught": 1, "accused": None}.items() <= report["detector"][0].items()
    assert report["retrieval"][0]["recall_at_ten"] == report["edits"][0]["caught"] == 1
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {"precision-recall.png", "top-ten-strong.png"}
    assert not any(workspace.root.iterdir())


def test_distractors_join_the_references_and_a_broken_photo_stops_nothing(run, copydays, scenes, tmp_path):
    (tmp_path / "more").mkdir()
    shutil.copy(scenes / "scene4.jpg", tmp_path / "more")
    (copydays / "strong/200101.jpg").write_bytes(b"")
    ran = run("evaluate", copydays, "--retrieval-only", "--distractors", tmp_path / "more")
    assert ran.status == 1
    assert "200101.jpg: the file is empty" in ran.err
    about, _, title, heading, row = ran.out.splitlines()
    assert (about.split("; ")[-1], title) == ("references: 3", "Retrieval alone")
    assert heading.split()[-2:] == ["µAP", "R@P90"]
    assert row.split() == ["strong", "2", "0", "0.500", "(1/2,", "0.095–0.905)", "0.500", "0.500"]


def test_the_archive_is_grown_with_variations_of_the_distractors(run, copydays, scenes):
    assert "give --distractors" in run("evaluate", copydays, "--grow-to", 9).err
    ran = run("evaluate", copydays, "--distractors", scenes / "scene4.jpg", "--grow-to", 9, 2, "--json")
    assert [(row["photos"], row["caught"]) for row in json.loads(ran.out)["growth"]] == [(2, 1), (9, 1)]


def test_a_folder_of_photos_gets_the_three_test_sets(run, few_claims):
    report = json.loads(run("evaluate", "--photos", few_claims, "--queries", 4, "--retrieval-only", "--json").out)
    assert [(row["track"], row["reused"]) for row in report["retrieval"]] == [
        ("difficult", 2),
        ("easy", 2),
        ("everyday", 2),
    ]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 1, "no dataset version yet: give --photos"),
        (["--dataset", "v9"], 1, "no dataset version 'v9'"),
        (["."], 1, "is not a benchmark"),
        (["--photos", "."], 1, "holds no photos"),
        (["--release", "."], 1, "is not a whole release"),
        (["--queries", "0"], 2, "whole number of 1 or more"),
        ([".", "--photos", "."], 2, "not allowed with"),
    ],
)
def test_bad_input_gets_a_line_that_says_what_to_do(run, tmp_path, monkeypatch, arguments, status, message):
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    ran = run("evaluate", *arguments)
    assert (ran.status, ran.out) == (status, "")
    assert message in ran.err.splitlines()[-1]
