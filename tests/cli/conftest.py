import shutil

import pytest
from PIL import Image, ImageOps

MANIFEST = """photo,claim,customer,order,submitted_at,agent
a-copy.jpg,C2,"=HYPERLINK(""x"")",O2,2026-03-09,<script>alert(1)</script>
original.jpg,C1,ada,O1,2026-03-01,
honest.jpg;honest-again.jpg,C3,bob,O3,2026-03-02,
ticket.jpg,C4,cy,O4,2026-03-03,
ticket.jpg,C5,cy,O4,2026-03-04,
"""


@pytest.fixture
def export(scenes, tmp_path, monkeypatch):
    """A claims export in the current folder: one reuse, one claim with the same photo twice, one reopened ticket."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    folder = tmp_path / "export"
    folder.mkdir()
    for name, scene in {"original": 0, "honest": 1, "honest-again": 1, "ticket": 2}.items():
        shutil.copy(scenes / f"scene{scene}.jpg", folder / f"{name}.jpg")
    ImageOps.mirror(Image.open(folder / "original.jpg").crop((30, 20, 490, 370))).save(folder / "a-copy.jpg")
    (folder / "manifest.csv").write_text(MANIFEST)
    return folder.relative_to(tmp_path)


@pytest.fixture
def messy(export):
    """The export, with a file of each kind that can't be judged."""
    (export / "cut <b>.jpg").write_bytes((export / "original.jpg").read_bytes()[:3000])
    (export / "unboxing.avi").write_bytes(b"RIFF\0\0\0\0AVI ")
    for name in ("black.png", "black-too.png"):
        Image.new("RGB", (400, 300)).save(export / name)
    with (export / "manifest.csv").open("a") as manifest:
        manifest.write("gone.jpg,C6\nblack.png,C7\nblack-too.png,C8\n")
    return export
