import json
import shutil

import numpy as np
import pytest
import torch

from copydetect.errors import CopydetectError
from copydetect.photos import decode
from copydetect.release import STARTER, Encoder, Release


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


@pytest.mark.parametrize(("ability", "least"), [("avx512_bf16", 0.99), ("avx2", 0.97)])
def test_bfloat16_and_int8_give_nearly_the_vectors_of_float32(scenes, monkeypatch, ability, least):
    """Where the processor has no bfloat16, torch emulates it."""
    if ability == "avx2" and not torch.cpu.get_capabilities().get(ability):
        pytest.skip("int8 needs an x86 processor")
    photos = [decode(path) for path in sorted(scenes.iterdir())[:2]]

    def vectors(**abilities):
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: abilities)
        return [one.vectors[0, :-2] for one in Encoder.load(STARTER, device="cpu").describe(photos)]

    for rounded, plain in zip(vectors(**{ability: True}), vectors(), strict=True):
        assert not np.array_equal(rounded, plain)
        assert np.dot(rounded, plain) > least
