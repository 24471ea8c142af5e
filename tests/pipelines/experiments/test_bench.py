import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image, ImageEnhance

from copydetect.errors import CopydetectError
from copydetect.evaluation import Benchmark, Query
from copydetect.index import building
from copydetect.release import STARTER, Encoder
from pipelines.experiments import backfilling, pages, table5, tenfold, vectors, workloads, writers
from pipelines.experiments.contenders import Absent, Setup
from pipelines.tracking.runs import Tracking


@pytest.fixture(scope="module")
def benchmark(scenes, tmp_path_factory):
    copy = tmp_path_factory.mktemp("queries") / "copy.jpg"
    ImageEnhance.Brightness(Image.open(scenes / "scene0.jpg").crop((30, 20, 490, 360))).enhance(1.1).save(copy)
    queries = Query("copy", copy, "wild", ("crop",)), Query("honest", scenes / "scene5.jpg", "wild")
    return Benchmark({f"r{n}": scenes / f"scene{n}.jpg" for n in range(4)}, queries, frozenset({("copy", "r0")}))


@pytest.mark.parametrize(("claims", "length"), [(100, 100), (41, 41), (1000, 200)])
def test_one_claim_in_twenty_reuses_a_photo_of_the_archive(claims, length):
    references = {f"r{n}": Path(f"r{n}") for n in range(400)}
    queries = tuple(Query(f"q{n}", Path(f"q{n}"), "") for n in range(60))
    archive, stream = workloads.stream_of(
        Benchmark(references, queries, frozenset((f"q{n}", f"r{n}") for n in range(30))), claims
    )
    held = {entry.id for entry in archive}
    assert len(stream) == length
    assert [n for n, entry in enumerate(stream) if entry.id.replace("q", "r") in held] == list(range(0, length, 20))


def test_every_step_of_the_detector_is_timed(workspace, benchmark):
    untouched = Encoder.views_of
    figures = workloads.measure("copydetect", Setup(workspace, STARTER, ""), benchmark, 2)
    assert all(figures["stream"][f"{step}_ms"] > 0 for step in workloads.STEPS)
    assert 0 < figures["stream"]["p50_ms"] <= figures["stream"]["p95_ms"]
    assert (figures["benchmark"]["wild_micro_ap"], figures["benchmark"]["wild_caught"]) == (1, 1)
    assert figures["benchmark"]["peak_memory_mb"] > 100
    assert Encoder.views_of is untouched


def test_the_textbook_ranks_by_inliers_and_flags_nothing(workspace, benchmark, tmp_path):
    from transformers import Dinov2Config, Dinov2Model

    setup = Setup(workspace, STARTER, str(tmp_path))
    with pytest.raises(Absent, match="name a folder with --dinov2"):
        workloads.measure("textbook", setup, benchmark, 2)
    Dinov2Model(Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2)).save_pretrained(tmp_path)
    figures = workloads.measure("textbook", setup, benchmark, 2)["benchmark"]
    assert figures["wild_micro_ap"] == 1
    assert "wild_caught" not in figures


def test_tenfold_gives_each_work_a_tenth_of_the_photos_and_then_all(benchmark, few_claims, monkeypatch):
    with pytest.raises(CopydetectError, match="at least 40 references"):
        tenfold.tenfold(STARTER, benchmark)
    held = []

    def add(detector, *places):
        tenfold._add(detector, *places)
        held.append(detector.archive.records.count())

    monkeypatch.setattr(tenfold, "ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1))
    monkeypatch.setattr(tenfold, "_WORK", {"add": add})
    photos = {path.name: path for path in sorted(few_claims.rglob("*.jpg"))[:43]}
    [row] = tenfold.tenfold(STARTER, Benchmark(photos, (), frozenset())).rows
    assert held == [4, 40]
    assert row["times_as_long"] == row["many_seconds"] / row["few_seconds"]


@pytest.mark.slow
def test_table_5_marks_the_rows_without_weights_and_is_logged(run, workspace, few_claims, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(table5, "NETWORKS", {"ResNet-50": ("test_resnet", 14)})
    report = json.loads(
        run("bench", "--photos", few_claims, "--queries", 2, "--parts", "table5", "--pairs", 1, "--json").out
    )
    rows = {row["method"]: row for row in report["table_5"]}
    assert all((row["ms"] is None) == row["note"].startswith("no weights") for row in rows.values())
    assert (rows["loftr"]["paper_ms"], rows["loftr"]["note"]) == (172, "no weights: loftr")
    client = Tracking(workspace).client
    assert client.get_run(report["mlflow_run"]).data.metrics["table_5.sift.ms"] == rows["sift"]["ms"]
    assert "bench/figure-2-edited.png" in [file.path for file in client.list_artifacts(report["mlflow_run"], "bench")]


@pytest.mark.slow
def test_scale_measures_search_and_the_service_before_and_after_filling(run, few_claims, monkeypatch):
    monkeypatch.setenv("COPYDETECT_INDEX__EXACT_UP_TO", "100")
    options = "--queries", 6, "--claims", 2, "--parts", "scale", "--archive", 700, "--json"
    rows = {row["figure"]: row for row in json.loads(run("bench", "--photos", few_claims, *options).out)["scale"]}
    assert rows["photos"]["small"] < 100 and rows["photos"]["filled"] == 700
    assert rows["of_those_found"]["small"] == 1 and rows["of_those_found"]["filled"] > 0.8
    assert rows["index_bytes_a_photo"]["small"] is None and rows["index_bytes_a_photo"]["filled"] > 256


@pytest.fixture
def in_threads(monkeypatch):
    for module in (backfilling, vectors, writers):
        monkeypatch.setattr(module, "ProcessPoolExecutor", lambda size, _, *start: ThreadPoolExecutor(size, "", *start))


def test_vectors_finds_a_copys_source_among_synthetic_ones(starter, benchmark, in_threads, monkeypatch):
    monkeypatch.setattr(building, "_TUNING_QUERIES", 20)
    rows = {row["figure"]: row for row in vectors.vectors(starter, benchmark, 600).rows}
    assert (rows["vectors"]["tenth"], rows["vectors"]["all"]) == (60, 600)
    assert (rows["of_those_found"]["all"].part, rows["of_those_found"]["all"].whole) == (1, 1)


def test_writers_stores_every_claim(in_threads, monkeypatch):
    monkeypatch.setattr(writers, "_start", [])
    rows = writers.writers(2, None).rows
    assert {row["database"] for row in rows} == {"SQLite"}
    stored = {row["work"]: row["claims"] for row in rows}
    assert stored == dict.fromkeys(("live claims", "a stream of claims", "backfill"), 2 * writers.WRITERS)


@pytest.mark.slow
def test_backfill_finds_the_same_on_two_workers(starter, benchmark, in_threads):
    one, two = backfilling.backfilling(starter, benchmark, 2).rows
    assert (one["photos"], two["photos"], two["matches"], two["not_in_both"]) == (5, 5, 1, 0)


@pytest.mark.slow
def test_pages_needs_no_photos_and_gets_an_answer_from_every_address(run, monkeypatch):
    monkeypatch.setattr(pages, "_TIMES", 1)
    rows = json.loads(run("bench", "--parts", "pages", "--archive", 200, "--json").out)["pages"]
    assert {"/overview", "/pairs?search=nobody"} <= {row["address"] for row in rows}
    assert "--database must be postgresql://" in run("bench", "--parts", "writers", "--database", "archive.db").err
