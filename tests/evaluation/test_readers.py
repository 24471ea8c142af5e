import pytest

from copydetect.errors import CopydetectError
from copydetect.evaluation import Benchmark, read_benchmark
from copydetect.evaluation.run import reference_entries

OWN = {
    "references/r1.jpg": "",
    "references/r2.png": "",
    "references/r3.jpg": "",
    "references/.DS_Store": "",
    "queries/q1.jpg": "",
    "queries/q2.jpg": "",
    "queries.csv": "\ufeffquery_id,track,edits\r\nq1,wild,crop+mirror\r\n\r\nq2,wild,\r\n",
    "truth.csv": "query_id,reference_id\nq1,r2\n",
    "ignore.csv": "query_id,reference_id\nq1,r1\n",
}


def made(folder, files):
    for name, text in files.items():
        if text is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode())
    return folder


def test_the_references_manifest_gives_their_fields_and_is_no_reference(tmp_path):
    files = OWN | {"references/manifest.csv": "photo,source\nr1.jpg,claim\nr2.png,catalogue\nr3.jpg,claim\n"}
    entries = reference_entries(read_benchmark(made(tmp_path, files)).track("wild"))
    assert {entry.id: entry.claim.source for entry in entries} == {"r1": "claim", "r2": "catalogue", "r3": "claim"}


def test_our_own_layout(tmp_path):
    benchmark = read_benchmark(made(tmp_path, OWN))
    assert [(query.id, query.edits) for query in benchmark.queries] == [("q1", ("crop", "mirror")), ("q2", ())]
    assert [benchmark.is_right("q1", name) for name in benchmark.references] == [None, True, False]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"queries.csv": None}, "is not a benchmark"),
        ({"truth.csv": None}, r"truth\.csv can't be read"),
        ({"truth.csv": "query,reference\n"}, "has no column query_id"),
        ({"truth.csv": "query_id,reference_id\nq1\n"}, "row 2: 1 cells under 2 columns"),
        ({"references/r2.png": None}, "'q1', 'r2' names a missing photo"),
        ({"queries/q2.jpg": None}, "'q2' has no photo"),
        ({"queries.csv": "query_id,track\nq1,a\nq1,b\n"}, "'q1' is listed twice"),
        ({"references/r1.png": ""}, "have the same id"),
    ],
)
def test_a_broken_benchmark_is_refused_with_the_cause(tmp_path, change, message):
    with pytest.raises(CopydetectError, match=message):
        read_benchmark(made(tmp_path, OWN | change))


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(CopydetectError, match="nowhere: no such folder"):
        read_benchmark(tmp_path / "nowhere")


@pytest.mark.parametrize(("original", "strong"), [("original/", "strong/"), ("", "")])
def test_copydays(tmp_path, original, strong):
    photos = [f"{original}200000", f"{original}200100", f"{strong}200001", f"{strong}200102", "distractors/200000"]
    photos += ["crops/50/200000", "jpegqual/10/200000", "jpegqual/3/200100"]
    benchmark = read_benchmark(made(tmp_path, {f"{photo}.jpg": "" for photo in photos}))
    assert set(benchmark.references) == {"200000", "200100", "distractor_200000"}
    assert dict(benchmark.truth) == {
        "strong_200001": "200000",
        "strong_200102": "200100",
        "crops_50_200000": "200000",
        "jpegqual_10_200000": "200000",
        "jpegqual_3_200100": "200100",
    }
    assert {query.track for query in benchmark.queries} == {"strong", "crops", "jpegqual"}


@pytest.mark.parametrize("header", ["", "query_id,reference_id\n"])
def test_disc21_that_is_only_partly_downloaded(tmp_path, header):
    photos = ["references/R000001", "references/R000002", "train/T000001", "test_queries/Q50000"]
    photos += [f"dev_queries/Q0000{n}" for n in range(3)]
    files = {f"{photo}.jpg": "" for photo in photos}
    files["dev_ground_truth.csv"] = f"{header}Q00000,\nQ00001,R000002\nQ00002,R999999\nQ00003,R000001\n"
    benchmark = read_benchmark(made(tmp_path, files))
    assert set(benchmark.references) == {"R000001", "R000002"}
    assert [(query.id, query.track) for query in benchmark.queries] == [("Q00000", "dev"), ("Q00001", "dev")]
    assert benchmark.truth == {("Q00001", "R000002")}


def test_a_sample_keeps_the_sources_of_its_queries(tmp_path):
    sample = read_benchmark(made(tmp_path, OWN)).sample(references=1)
    assert (list(sample.references), sample.truth, sample.ignore) == (["r2"], {("q1", "r2")}, set())
    assert len(sample.sample(queries=1).queries) == 1


def test_benchmarks_that_are_not_tracks_of_one_set_do_not_join(tmp_path):
    benchmark = read_benchmark(made(tmp_path, OWN))
    with pytest.raises(CopydetectError, match="share query ids"):
        Benchmark.join([benchmark, benchmark])
    with pytest.raises(CopydetectError, match="different references"):
        Benchmark.join([benchmark, benchmark.sample(references=1)])
