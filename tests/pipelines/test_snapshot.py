import hashlib
import json
import shutil
import subprocess
import sys

import pytest
from more_itertools import map_reduce
from PIL import Image
from wrappers import saved

from copydetect.archive import Decision, MatchFilter
from copydetect.detector import Detector
from copydetect.errors import CopydetectError
from copydetect.photos import Claim, Entry, decode
from pipelines.datasets.dataset import Label, LabelledPair
from pipelines.datasets.registry import Registry
from pipelines.stages.snapshot import pinned, snapshot


def digest(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()


def stored_files(workspace):
    return {file.name for file in (workspace.var / "registry" / "files").rglob("*") if file.is_file()}


@pytest.fixture
def folder(scenes, tmp_path):
    return shutil.copytree(scenes, tmp_path / "my photos")


@pytest.fixture
def cropped(scenes, tmp_path):
    """A copy of scene0.jpg."""
    Image.open(scenes / "scene0.jpg").crop((30, 20, 480, 360)).save(tmp_path / "cropped.jpg")
    return tmp_path / "cropped.jpg"


def test_unchanged_photos_make_no_new_version_and_a_new_one_stores_only_what_is_new(bare, folder, cropped):
    one = snapshot(bare, folder)
    assert snapshot(bare, folder.rename(folder.with_name("moved"))).hash == one.hash
    before = stored_files(bare)

    shutil.copy(cropped, folder.with_name("moved"))
    two = snapshot(bare, folder.with_name("moved"))
    assert Registry(bare).tags() == [one.tag, two.tag] == ["v1-photos", "v2-photos"]
    assert len(stored_files(bare) - before) == 4  # the photo, the manifest, the splits, and DVC's listing
    assert Registry(bare).checkout(one.tag).splits.items() < Registry(bare).checkout(two.tag).splits.items()


def test_a_snapshot_counts_the_photos_that_it_copies_and_searches(workspace, folder, monkeypatch):
    monkeypatch.setattr("pipelines.progress._A_LINE", 3)
    snapshot(workspace, folder, (lines := []).append)
    searched = "new photos searched for repeats"
    assert lines == ["photos copied: 3", "photos copied: 6", f"{searched}: 3 of 6", f"{searched}: 6 of 6"]


def test_an_unlabelled_copy_joins_its_sources_group(workspace, folder, cropped):
    shutil.copy(cropped, folder)
    dataset = Registry(workspace).checkout(snapshot(workspace, folder).tag)
    groups = {item.name: item.group for item in dataset.items}
    assert groups["cropped.jpg"] == groups["scene0.jpg"]
    assert len(set(groups.values())) == 6


def test_reviews_enter_the_next_version(workspace, scenes, cropped):
    source = scenes / "scene0.jpg"
    with Detector.open(workspace) as detector:
        list(detector.check([Entry(file.name, file, Claim(claim=file.stem)) for file in (source, cropped)], add=True))
        (match,) = detector.archive.matches.all(MatchFilter())
        for decision, label in ((Decision.CONFIRMED, Label.COPY), (Decision.REJECTED, Label.REJECTED)):
            detector.archive.reviews.decide(match.id, decision, "reviewer")
            dataset = Registry(workspace).checkout(snapshot(workspace).tag)
            assert dataset.pairs == [LabelledPair(digest(source), digest(cropped), label, reviewed=True)]
    corpus = dataset.corpus("train", "validation", "fit", "test")
    assert (len(corpus.rejected), len(corpus.copies)) == (1, 0)


def test_frames_and_the_ignore_list_enter_a_version_and_forget_names_it(bare, run, scenes):
    frames = [Image.open(scenes / f"scene{n}.jpg") for n in range(5)]
    files = {"clip.gif": saved(frames[0], "GIF", *frames[1:]), "unclaimed.gif": saved(frames[4], "GIF", frames[3])}
    with Detector.open(bare) as detector:
        entries = [
            Entry(name, data, Claim(claim)) for (name, data), claim in zip(files.items(), ("C1", ""), strict=True)
        ]
        list(detector.add(entries))
        without = snapshot(bare)
        detector.ignore(decode(scenes / "scene5.jpg"), "reviewer")
    dataset = Registry(bare).checkout(snapshot(bare).tag)
    assert dataset.tag != without.tag and len(list(dataset.folder.glob("ignored/*.png"))) == 1
    by_file = map_reduce(dataset.items, lambda item: item.name.partition(",")[0])
    assert {name: len(items) for name, items in by_file.items()} == {"clip.gif": 3, "unclaimed.gif": 2}
    assert all(len({(item.group, item.width) for item in items}) == 1 for items in by_file.values())
    assert "copydetect dataset purge v2" in run("forget", "--claim", "C1").out


def test_a_forgotten_photo_stays_out_of_later_versions_and_a_purge_deletes_it(workspace, run, folder):
    (folder / "manifest.csv").write_text("photo,claim\n" + "".join(f"scene{n}.jpg,C{n}\n" for n in range(6)))
    assert run("add", folder).status == 0
    listed = run("dataset", "list")
    assert (listed.out, "no dataset versions" in listed.err) == ("", True)
    one, forgotten = snapshot(workspace), (folder / "scene3.jpg").read_bytes()

    forgot = run("forget", "--claim", "C3")
    assert "copydetect dataset purge v1" in forgot.out + forgot.err
    assert "forgotten photos: v1." in json.loads(run("status", "--json").out)["problems"][0]
    with pytest.raises(CopydetectError, match="forgotten"):
        pinned(workspace, one.tag)
    two = snapshot(workspace, folder)  # which still has the photo
    assert {item.claim.claim for item in Registry(workspace).checkout(two.tag).items} == {"C0", "C1", "C2", "C4", "C5"}

    assert run("dataset", "purge", "v1").status == 0
    assert run("dataset", "list").out.split() == [two.tag]
    assert not [file for file in workspace.root.rglob("*") if file.is_file() and file.read_bytes() == forgotten]
    assert json.loads(run("status", "--json").out)["problems"] == []
    assert len(Registry(workspace).checkout(two.tag).paths) == 5


@pytest.mark.slow
def test_a_models_own_command_pulls_exactly_what_it_was_trained_and_judged_on(first, trained, run, tmp_path):
    def contents(folder):
        return {file.relative_to(folder): digest(file) for file in folder.rglob("*") if file.is_file()}

    lineage = json.loads(run("lineage").out)
    assert (lineage["dataset"], lineage["dataset_hash"]) == (first.dataset.tag, first.dataset.hash)
    command = f'PATH="{sys.prefix}/bin:$PATH"; {lineage["pull_command"]}'
    subprocess.run(command, shell=True, cwd=tmp_path, check=True, capture_output=True)

    used = contents(Registry(trained).checkout(first.dataset.tag).folder)
    assert {path.parts[0] for path in used} >= {"photos", "manifest.csv", "splits.csv", "epid-easy", "epid-difficult"}
    assert contents(tmp_path / "dataset-v1" / "data") == used
    assert first.dataset.hash in (tmp_path / "dataset-v1" / "data.dvc").read_text()
    for name, options in (("here", []), ("elsewhere", ["--registry", lineage["data_registry"]])):
        assert run("dataset", "pull", "v1", tmp_path / name, *options).status == 0
        assert contents(tmp_path / name) == used
    assert "is in the way" in run("dataset", "pull", "v1", tmp_path / "here").err
