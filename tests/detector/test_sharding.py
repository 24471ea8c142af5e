"""How an index that keeps growing is cut into shards."""

import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from copydetect.archive import Archive
from copydetect.archive.records import Arrival
from copydetect.detector import Detector, upkeep
from copydetect.detector.follower import Follower
from copydetect.detector.sharding import Sharding
from copydetect.embedding import DIMENSION, Description
from copydetect.embedding.description import as_probes
from copydetect.locator.quads import UNIT
from copydetect.photos import Claim, Entry
from copydetect.settings.stores import IndexSettings

ENCODER = "0123456789abcdef"
VECTORS = np.random.default_rng(0).normal(0, DIMENSION**-0.5, (700, 1, DIMENSION)).astype(np.float32)
VECTORS[..., -2:] = 1, -0.1


@pytest.fixture
def archive(workspace):
    with Archive.open(workspace) as archive:
        archive.vectors.use(ENCODER)
        yield archive


def grow(archive, sharding, numbers):
    """Adds these made-up photos, and gives the number of photos in each shard."""
    arrivals = [
        Arrival(
            Entry(str(n), b"", Claim(claim=str(n))),
            hashlib.sha256(bytes(n)).hexdigest(),
            (9, 9),
            Description(UNIT[None], VECTORS[n], as_probes(VECTORS[n])),
        )
        for n in numbers
    ]
    archive.records.add(arrivals, ENCODER, owner="", to_check=False)
    sharding.grow(ENCODER)
    return [shard.photos for shard in archive.shards.of(ENCODER)]


def test_a_new_shard_takes_in_one_of_its_own_size_and_a_running_process_still_finds_every_photo(archive):
    sharding = Sharding(archive, IndexSettings(exact_up_to=100))
    follower = Follower(archive, ENCODER, sharding, lambda digests: None)
    assert grow(archive, sharding, range(120)) == [120]
    follower.at(archive.changes.head().change)

    assert grow(archive, sharding, range(120, 240)) == [240]
    index, ids = follower.at(archive.changes.head().change), archive.vectors.ids(ENCODER, 1, 10**6)
    nearest = [index.search(as_probes(vector), 1)[0] for vector in VECTORS[:240]]
    assert [max(found, key=found.get) for found in nearest] == list(ids)


@pytest.mark.parametrize(("first", "shard_size"), [(480, 1000), (120, 200)], ids=["four times as large", "no room"])
def test_a_shard_is_left_alone_if_it_is_much_larger_or_the_two_would_not_fit_in_one(archive, first, shard_size):
    sharding = Sharding(archive, IndexSettings(exact_up_to=100, shard_size=shard_size))
    grow(archive, sharding, range(first))
    [before] = archive.shards.of(ENCODER)
    assert grow(archive, sharding, range(first, first + 120)) == [first, 120]
    assert archive.shards.of(ENCODER)[0] == before


def test_no_search_waits_for_a_new_shard_and_no_shard_is_read_twice(archive, monkeypatch):
    sharding, file, read, go = (
        Sharding(archive, IndexSettings(exact_up_to=100)),
        archive.shards.file,
        [],
        threading.Event(),
    )

    def slow_file(shard):
        assert go.wait(30)
        read.append(shard.photos)
        return file(shard)

    def found(number):
        index = follower.at(archive.changes.head().change)
        return number + 1 + (number >= 480) in index.search(as_probes(VECTORS[number]), 1)[0]

    grow(archive, sharding, range(480))
    with ThreadPoolExecutor(1) as background:
        follower = Follower(archive, ENCODER, sharding, lambda digests: None, background)
        assert found(7)
        monkeypatch.setattr(archive.shards, "file", slow_file)
        assert grow(archive, sharding, range(480, 600)) == [480, 120]
        archive.forget(claim="501")
        assert (found(7), found(500), found(501), read) == (True, True, False, [])
        go.set()
    assert (found(7), found(500), found(501), read) == (True, True, False, [120])
    assert follower.at(0)._parts._exact.index.ntotal == 0


def test_tidy_keeps_the_vectors_of_a_candidate_that_awaits_approval(archive, workspace):
    grow(archive, Sharding(archive, IndexSettings()), range(3))
    with Detector(archive, workspace.settings) as detector:
        for waiting, kept in ((ENCODER, 3), (None, 0)):
            archive.notes.set(upkeep.WAITING, waiting)
            detector.tidy(grace=timedelta(0))
            assert len(archive.vectors.ids(ENCODER, 1, 10**6)) == kept


def test_an_encoder_that_is_put_to_use_again_is_dropped_no_further(archive):
    grow(archive, Sharding(archive, IndexSettings()), range(3))
    before = datetime.now(UTC)
    archive.vectors.use(ENCODER)
    archive.vectors.drop(ENCODER, before)
    assert (archive.changes.head(ENCODER).embedded_to, archive.vectors.count(ENCODER, 1, 10**6)) == (3, 3)
