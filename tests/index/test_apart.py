"""FAISS in a child process, as on macOS and Windows."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from PIL import Image

from copydetect.embedding import DIMENSION
from copydetect.index import Batch, Index, apart, build_shard
from copydetect.storage import Unavailable

# No `if __name__` guard, as in an analyst's own script.
SCRIPT = """
import gc, psutil, torch
from copydetect.index import apart
apart.APART = True
from copydetect.detector import Detector
from copydetect.settings import Workspace
from pipelines.cli.main import main

main(["scan", "photos"])
gc.collect()
with Detector.open(Workspace.open()) as detector:
    detector.warm()
    for process in [psutil.Process(), *psutil.Process().children()]:
        loaded = " ".join(each.path for each in process.memory_maps())
        print("loaded", *(name for name in ("libtorch", "faiss") if name in loaded))
"""


@pytest.fixture
def vectors():
    return np.random.default_rng(0).normal(size=(300, DIMENSION)).astype(np.float32)


@pytest.fixture
def children(monkeypatch):
    """Turns it on, and lists the child processes that have been started since."""
    monkeypatch.setattr(apart, "APART", True)
    before = set(psutil.Process().children())
    return lambda: set(psutil.Process().children()) - before


def test_the_answers_are_the_same_to_every_thread_and_the_child_ends_with_its_index(vectors, request, tmp_path):
    def answers(file):
        build_shard(file, [Batch(np.arange(200), vectors[:200])], vectors[:200], recall=0.98)
        index = Index([file])
        index.add(Batch(np.arange(200, 300), vectors[200:]))
        index.remove({7, 207})
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(lambda vector: list(index.search(vector[None], 3)[0]), vectors))

    here, children = answers(tmp_path / "here"), request.getfixturevalue("children")
    assert answers(tmp_path / "there") == here
    assert [id for id, found in enumerate(here) if found[0] != id] == [7, 207]
    assert children() == set()


def test_the_childs_errors_and_its_death_reach_the_caller(children, vectors, tmp_path):
    index = Index()
    (child,) = children()
    child.kill()
    for _ in range(2):
        with pytest.raises(Unavailable, match="status -9"):
            index.search(vectors, 1)
    with pytest.raises(FileNotFoundError, match="gone"):
        Index([tmp_path / "gone"])


def test_on_windows_a_shard_is_read_whole_so_that_it_can_be_deleted(vectors, monkeypatch, tmp_path):
    build_shard(file := tmp_path / "索引", [Batch(np.arange(300), vectors)], vectors, recall=0.98)
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        index = Index([file])
    file.write_bytes(bytes(file.stat().st_size))
    assert list(index.search(vectors[5:6], 1)[0]) == [5]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads the processes' memory maps")
def test_a_scan_finds_the_copy_and_no_process_loads_both_torch_and_faiss(scenes, tmp_path):
    photos = shutil.copytree(scenes, tmp_path / "photos")
    Image.open(photos / "scene0.jpg").crop((30, 20, 480, 360)).save(photos / "cropped.jpg")
    (tmp_path / "script.py").write_text(SCRIPT)
    ran = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    expected = ["Scanned 7 photos: 1 group of matching photos.", "loaded libtorch", "loaded faiss"]
    assert (ran.stdout.splitlines()[-3:], ran.stderr) == (expected, "")
