import numpy as np
import pytest

from copydetect.embedding import DIMENSION
from copydetect.index import Batch, Index, build_shard, building
from copydetect.index.shard import open_shard


def clustered(count, rng):
    vectors = rng.normal(size=(40, DIMENSION))[rng.integers(40, size=count)] + rng.normal(size=(count, DIMENSION))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def test_an_empty_or_small_index_never_returns_faisss_padding():
    index, vectors = Index(), clustered(2, np.random.default_rng(0))
    assert index.search(vectors, 10) == ({}, False)
    index.add(Batch.of([(7, vectors)]))
    assert (list(index.search(vectors, 10)[0]), index.search(vectors, 10)[1]) == ([7], False)


@pytest.mark.parametrize("count", [0, 3])
def test_a_shard_of_which_nearly_all_was_forgotten_finds_the_rest(count, tmp_path):
    vectors = clustered(3, np.random.default_rng(0))
    build_shard(tmp_path / "shard", [Batch(np.arange(count), vectors[:count])], vectors[:count], recall=0.98)
    nearest, more = Index([tmp_path / "shard"]).search(vectors, 10)
    assert (sorted(nearest), more) == (list(range(count)), False)


@pytest.mark.parametrize("scanned_whole", [4000, 3999], ids=["scanned whole", "with lists"])
def test_two_shards_searched_together_find_what_exact_search_finds(tmp_path, monkeypatch, scanned_whole):
    monkeypatch.setattr(building, "SCANNED_WHOLE", scanned_whole)
    monkeypatch.setattr(building, "_TUNING_QUERIES", 100)
    rng = np.random.default_rng(0)
    vectors, files = clustered(8000, rng), [tmp_path / "a", tmp_path / "b"]
    for file, ids in zip(files, np.split(np.arange(8000), 2), strict=True):
        build_shard(file, [Batch(ids, vectors[ids])], vectors[ids], recall=0.98)
    index, sources = Index(files), range(0, 8000, 40)
    copies = vectors[sources] + rng.normal(0, DIMENSION**-0.5, (200, DIMENSION)).astype(np.float32)
    found = [source in index.search(copy[None], 10)[0] for source, copy in zip(sources, copies, strict=True)]
    assert np.mean(found) >= 0.97
    lists = [getattr(open_shard(file).codes, "nlist", 0) for file in files]
    assert lists == [0 if scanned_whole == 4000 else 63] * 2
    assert not lists[0] or open_shard(files[0]).codes.nprobe < 7
    index.remove([40])
    assert 40 not in index.search(vectors[40:41], 10)[0]
