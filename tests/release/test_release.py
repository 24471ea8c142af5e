import json
import shutil

import numpy as np
import pytest
import torch

from copydetect.errors import CopydetectError
from copydetect.photos import decode
from copydetect.release import STARTER, Release


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STARTER, tmp_path / "release")


def rewrite(file, change):
    stored = json.loads(file.read_text())
    change(stored)
    file.write_text(json.dumps(stored))


def test_the_starter_is_under_40_mb_of_json_and_safetensors():
    assert {file.suffix for file in STARTER.iterdir()} == {".json", ".safetensors"}
    assert sum(file.stat().st_size for file in STARTER.iterdir()) < 40e6


def test_an_mde_refuses_another_profile(folder):
    rewrite(folder / "release.json", lambda stored: stored["card"].update(profile="accurate"))
    with pytest.raises(CopydetectError, match="fitted on another embedding or matcher profile"):
        Release.load(folder)


def test_an_unknown_format_is_named(folder):
    rewrite(folder / "release.json", lambda stored: stored.update(format=99))
    with pytest.raises(CopydetectError, match="has format 99"):
        Release.load(folder)


def test_cut_off_weights_are_named(folder):
    (folder / "locator.safetensors").write_bytes((STARTER / "locator.safetensors").read_bytes()[:9000])
    with pytest.raises(CopydetectError, match=r"locator\.safetensors can't be read"):
        Release.load(folder)


def test_a_processor_without_bfloat16_gives_the_same_vectors(starter, scenes, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    photos = [decode(path) for path in scenes.iterdir()]
    for ours, plain in zip(starter.describe(photos), Release.starter().describe(photos), strict=True):
        assert np.dot(ours.vectors[0, :-2], plain.vectors[0, :-2]) > 0.99
