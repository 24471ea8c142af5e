from collections import Counter

from copydetect.evaluation import Benchmark
from copydetect.photos import Claim
from copydetect.training.corpus import Corpus, Example
from pipelines.datasets.dataset import Dataset, Item, write_tables
from pipelines.gating.distractors import with_distractors
from pipelines.gating.lookalikes import draw


def test_each_kind_has_reuse_of_its_own_references_and_the_drawn_ones_have_honest_queries(scenes, tmp_path):
    benchmark = draw(Corpus(tuple(Example(path, path.stem) for path in sorted(scenes.iterdir()))), 1, tmp_path)
    reused = {query for query, _ in benchmark.truth}
    counts = Counter((query.track, query.id in reused) for query in benchmark.queries)
    assert (counts["paperwork", True], counts["paperwork", False], counts["second shots", True]) == (2, 2, 2)
    assert counts["printed goods", False] >= 2
    assert (counts["catalogue pictures", True], counts["catalogue pictures", False]) == (1, 2)
    assert all(query.split()[0] == reference.split()[0] for query, reference in benchmark.truth)


def test_distractors_are_bounded_and_never_of_the_test_split_or_set_aside(tmp_path):
    splits = {"a": "test", "b": "train", "c": "fit", "d": "validation", "e": "train"}
    items = [
        Item(name, name, f"{name}.jpg", Claim(), split=split, aside="linked" * (name == "c"))
        for name, split in splits.items()
    ]
    write_tables(tmp_path, items, [], {})
    filled = with_distractors(Benchmark({"own": tmp_path / "own.jpg"}, (), frozenset()), Dataset(tmp_path, "", ""), 2)
    assert [path.stem for path in filled.references.values()] == ["own", "b", "d"]
