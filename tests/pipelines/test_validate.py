import shutil
from dataclasses import replace

import pytest
from PIL import Image

from copydetect.errors import CopydetectError
from pipelines.datasets.dataset import write_tables
from pipelines.datasets.registry import Registry
from pipelines.references import DatasetVersion
from pipelines.stages.snapshot import snapshot
from pipelines.stages.validate import validate
from pipelines.tracking.runs import open_run


def validated(workspace, version):
    with open_run(workspace, "validation") as run:
        return run.tracking.fetch(validate(run, version))


@pytest.mark.slow
def test_a_few_bad_files_are_set_aside_and_listed_but_many_stop_the_run(trained, claims, tmp_path):
    folder = shutil.copytree(claims, tmp_path / "claims")
    photos = sorted((folder / "images").iterdir())
    photos[0].write_bytes(photos[0].read_bytes()[:300])
    Image.new("RGB", (40, 30)).save(photos[1])
    photos[2].unlink()
    kept = validated(trained, snapshot(trained, folder))
    listed = (kept / "set-aside.csv").read_text()
    assert "images/0000.jpg,unreadable" in listed
    assert "images/0001.jpg,too small: 40 × 30 pixels" in listed
    assert "images/0002.jpg," in listed
    assert "enough-photos" in (kept / "data-docs" / "index.html").read_text()

    for photo in photos[3:20]:
        photo.write_text(f"not a photo, but {photo.name}")
    with pytest.raises(CopydetectError, match=r"19 of 80 photos can't be read, such as images/"):
        validated(trained, snapshot(trained, folder))


@pytest.mark.slow
def test_too_few_photos_and_a_customer_in_two_splits_stop_the_run(trained, first):
    registry = Registry(trained)
    good = registry.checkout(first.dataset.tag)
    a, b = next(iter(good.usable("train").values())), next(iter(good.usable("test").values()))
    with registry.draft() as draft:
        shutil.copytree(good.folder / "photos", draft / "photos")
        write_tables(draft, [a, replace(b, claim=a.claim)], [], {})
        broken = registry.publish(draft, registry.next_tag(), "broken", "made by other means")
    with pytest.raises(CopydetectError, match=r"A customer is in two splits\. Too few photos: 1 to train \(needs 16\)"):
        validated(trained, DatasetVersion(broken.tag, broken.hash))
