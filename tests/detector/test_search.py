"""Finding a source in a crowded archive, and in one that has outgrown exact search."""

import hashlib

import cv2
import numpy as np
import pytest

from copydetect.archive.photos import photo_key
from copydetect.archive.records import Arrival
from copydetect.augment.sample import draw_scene
from copydetect.detector import Detector
from copydetect.embedding import DIMENSION, Description
from copydetect.embedding.description import as_probes
from copydetect.locator.quads import UNIT
from copydetect.photos import Claim, Entry
from copydetect.release import Encoder
from copydetect.settings import Workspace


def nearest(detector, query):
    return [candidate.record.claim.claim for candidate in next(detector.retrieve([query])).candidates]


def test_a_photo_sent_a_thousand_times_and_a_claims_own_photos_crowd_nothing_out(starter, entry):
    with Detector.temporary(starter) as detector:
        own = [entry("own", 0, crop=crop) for crop in range(20, 60)]
        list(detector.add([entry("source", 0), *own, *(entry(f"again {n}", 0, crop=41) for n in range(1000))]))
        found = nearest(detector, entry("own", 0, crop=40))
    assert found == ["again 0", "source"]


def test_a_close_up_finds_its_source_among_look_alikes(starter):
    def entry(name, pixels):
        return Entry(name, cv2.imencode(".jpg", pixels[..., ::-1])[1].tobytes(), Claim(claim=name))

    scenes = [draw_scene(number, (480, 360), product=number % 4, floor=number % 3) for number in range(36)]
    with Detector.temporary(starter) as detector:
        list(detector.add(entry(str(number), scene) for number, scene in enumerate(scenes)))
        found = [nearest(detector, entry("close-up", scene[30:190, 220:430]))[0] for scene in scenes[:8]]
    assert sum(name == str(number) for number, name in enumerate(found)) >= 7, found


@pytest.fixture
def grown(workspace, entry):
    """A workspace whose 300 made-up vectors and one real photo have moved into a shard."""
    (workspace.root / "copydetect.toml").write_text("[index]\nexact_up_to = 100")
    workspace = Workspace.open(workspace.root)
    vectors = np.random.default_rng(0).normal(0, DIMENSION**-0.5, (300, 1, DIMENSION)).astype(np.float32)
    vectors[..., -2:] = 1, -0.1
    filler = [
        Arrival(
            Entry(str(n), b""), hashlib.sha256(bytes(n)).hexdigest(), (9, 9), Description(UNIT[None], v, as_probes(v))
        )
        for n, v in enumerate(vectors)
    ]
    with Detector.open(workspace) as detector:
        list(detector.add([entry("source", 0)]))
        for n, arrival in enumerate(filler):
            detector.archive.store.put(photo_key(arrival.digest), bytes(n))
        detector.archive.records.add(filler, detector.release.encoder_id, owner="", to_check=False)
        detector.maintain()
        assert detector.status().shards == 1
    return workspace


def test_a_restart_loads_the_shard_and_neither_adding_nor_forgetting_rewrites_it(grown, entry, monkeypatch):
    [file] = grown.var.rglob("*.faiss")
    before, described = file.read_bytes(), []
    describe = Encoder.describe
    monkeypatch.setattr(
        Encoder, "describe", lambda *given, **how: described.extend(given[1]) or describe(*given, **how)
    )
    with Detector.open(grown) as detector:
        assert nearest(detector, entry("copy", 0, crop=20))[0] == "source"
        assert len(described) == 1
        list(detector.add([entry("later", 1)]))
        detector.forget(claim="source")
    with Detector.open(grown) as detector:
        assert "source" not in nearest(detector, entry("copy", 0, crop=20))
        assert nearest(detector, entry("copy", 1, crop=20))[0] == "later"
    assert [file.read_bytes() for file in grown.var.rglob("*.faiss")] == [before]


def test_a_damaged_index_file_is_named_and_rebuilt(grown, entry):
    [file] = grown.var.rglob("*.faiss")
    file.write_bytes(file.read_bytes()[:1000])
    with Detector.open(grown) as detector:
        assert f"{file.name} is damaged" in detector.status().problems[0]
        assert nearest(detector, entry("copy", 0, crop=20))[0] == "source"
        assert detector.status().problems == ()
