"""add, check, forget, backup, restore and tidy."""

import csv
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from copydetect.archive import Archive


def checked(run, *arguments):
    ran = run("check", *arguments, "--csv", "found.csv")
    with Path("found.csv").open(newline="", encoding="utf-8") as file:
        return ran, list(csv.DictReader(file))


def flagged(rows):
    return {(row["query_claim"], row["reference_claim"]) for row in rows if row["verdict"] in ("copy", "same_scene")}


def test_adding_again_changes_nothing_and_a_photo_never_matches_itself(run, export):
    assert run("add", export / "original.jpg").out == "Added 1 photo. The archive holds 1.\n"
    assert "Added 0 photos; 1 already there" in run("add", (export / "original.jpg").resolve()).out
    _, (row,) = checked(run, export / "original.jpg")
    assert (row["reference_id"], row["verdict"], float(row["score"])) == ("", "distinct", 0)


def test_check_lists_ten_candidates_and_leaves_the_archive_alone(run, export, scenes, workspace):
    for number in range(6):
        Image.open(scenes / f"scene{1 + number % 5}.jpg").crop((number, 0, 400, 300)).save(f"more{number}.jpg")
    run("add", scenes, *Path().glob("more*.jpg"))
    ran, rows = checked(run, export / "a-copy.jpg", "--report", "report.html")
    assert ran.status == 0
    assert len({row["reference_id"] for row in rows}) == len(rows) == 10
    assert [row["verdict"] for row in rows] == ["copy"] + ["distinct"] * 9
    assert f"export/a-copy.jpg matches {scenes}/scene0.jpg [copy" in ran.out
    assert Path("report.html").read_text("utf-8").count("data:image/") == 3
    with Archive.open(workspace) as archive:
        assert archive.records.count() == 12


def test_check_with_add_checks_a_batch_against_itself_and_answers_for_every_file(run, messy):
    ran, rows = checked(run, messy, "--add", "--json")
    assert ran.status == 1
    assert flagged(rows) == {("C1", "C2"), ("C5", "C4")}
    assert not any(row["query_claim"] == row["reference_claim"] != "" for row in rows)
    alone = {row["query_id"]: (row["verdict"], row["reasons"]) for row in rows if not row["reference_id"]}
    assert alone["export/cut <b>.jpg"] == ("unreadable", "the file is cut off")
    assert alone["export/gone.jpg"] == ("unreadable", "no such file (row 7 of manifest.csv)")
    assert alone["export/black.png"][0] == alone["export/black-too.png"][0] == "insufficient"

    answer = json.loads(ran.out)
    assert len(answer["photos"]) == 10
    assert answer["unsupported"] == [{"id": "export/unboxing.avi", "kind": "video"}]
    match = next(photo for photo in answer["photos"] if photo["claim"] == "C1")["matches"][0]
    assert (match["reference"]["claim"], match["direction"], match["mirrored"]) == ("C2", "reference_is_later", True)


def test_check_says_when_the_archive_is_empty(run, export):
    assert "is empty" in run("check", export / "original.jpg").err


def test_a_forgotten_photo_is_found_no_more_but_a_backup_still_has_it(run, export, workspace):
    run("add", export)
    assert run("backup", "backup").out == "Backed up 5 photos to backup.\n"
    assert run("forget", "--customer", "ada").out.startswith("Forgot customer ada: 1 photo")
    assert "Kept the bytes of 1 photo" in run("forget", "--claim", "C4").out
    assert "no photos of claim C4" in run("forget", "--claim", "C4").out
    assert run("tidy").status == 0
    copy = export / "a-copy.jpg", "--manifest", export / "manifest.csv"
    assert flagged(checked(run, *copy)[1]) == set()
    assert run("restore", "backup", "--workspace", "restored").out == "Restored 5 photos from backup.\n"
    assert flagged(checked(run, *copy, "--workspace", "restored")[1]) == {("C2", "C1")}


@pytest.mark.parametrize(
    "arguments",
    [["forget"], ["forget", "--claim", " "], ["forget", "--claim", "1", "--customer", "2"], ["add", ""], ["check"], []],
)
def test_wrong_usage_exits_with_2(run, arguments):
    assert run(*arguments).status == 2


@pytest.mark.slow
def test_ctrl_c_stops_cleanly_and_running_again_carries_on(run, workspace, scenes, tmp_path):
    pixels, folder = np.asarray(Image.open(scenes / "scene0.jpg")), tmp_path / "photos"
    folder.mkdir()
    for number in range(250):
        Image.fromarray(np.roll(pixels, number, axis=1)).save(folder / f"{number}.jpg")
    with Archive.open(workspace) as archive:
        process = subprocess.Popen(
            [sys.executable, "-m", "pipelines.cli.main", "add", folder, "--workspace", workspace.root],
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
        )
        while process.poll() is None and not archive.records.count():
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1] == "copydetect: stopped. Run the same command again to carry on.\n"
        assert process.returncode == 130
        done = archive.records.count()
    assert 0 < done < 250
    assert run("add", folder).out.endswith(f"; {done} already there. The archive holds 250.\n")
