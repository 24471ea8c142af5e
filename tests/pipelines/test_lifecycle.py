"""The stages together, without Airflow."""

import base64
import html
import json
import os
import sys
from dataclasses import replace

import httpx
import numpy as np
import pytest
from PIL import Image

from copydetect.detector import Detector
from copydetect.errors import CopydetectError
from copydetect.index import build_shard
from copydetect.photos import Entry, decode
from copydetect.release import STARTER, Release
from copydetect.release.encoder import Networks
from copydetect.settings import Workspace
from copydetect.settings.stores import IndexSettings
from copydetect.training.fitting import FitReport, write_release
from pipelines.gating.assessment import Assessment
from pipelines.gating.checks import floors, kinds_of_query
from pipelines.references import Artifact, Request
from pipelines.servers.processes import HOST, Processes, free_port
from pipelines.tracking.models import Models
from pipelines.tracking.runs import Tracking, open_run, tracking_uri

pytestmark = pytest.mark.slow


def status(run):
    return json.loads(run("status", "--json").out)


def test_a_good_candidate_is_registered_with_its_lineage_and_goes_live(first, trained, run):
    assert first.decision.passed, first.decision.summary
    found = status(run)
    assert (found["release"], found["version"], found["alias"]) == (first.version.release, 1, 1)
    assert found["index_agrees"] and found["alias_agrees"] and not found["problems"]

    lineage = json.loads(run("lineage", first.version.release).out)
    assert (lineage["run"], lineage["dataset"], lineage["gate"]) == (first.run.id, "v1", "passed")
    assert lineage["code"].startswith("0.") and lineage["gate_report"].endswith("gate/report.html")

    logged = first.run.tracking.client.get_run(first.run.id).data
    assert (logged.params["gamma"], logged.params["margin_s"], logged.params["margin_d"]) == ("0.4", "0.05", "0.1")
    wanted = {"micro_ap", "recall_at_p90", "recall_at_p80", "recall_at_ten", "accused", "latency_p50"}
    assert logged.metrics.keys() >= {"train.triplet_loss", "train.validation_micro_ap"}
    assert logged.metrics.keys() >= {f"candidate.all.{name}" for name in wanted} | {"candidate.everyday.micro_ap"}
    pictures = {file.path for file in first.run.tracking.client.list_artifacts(first.run.id, "evaluation")}
    assert pictures >= {"evaluation/precision-recall.png", "evaluation/top-ten-candidate.jpg"}


def test_a_second_run_on_unchanged_data_and_settings_skips_what_is_done(first, trained, claims, retrain):
    again = retrain(trained, photos=str(claims), start=str(STARTER))
    assert (again.dataset.tag, again.encoder.run) == ("v1", first.run.id)
    assert again.candidate.summary.startswith("not fitted")
    assert (again.decision.outcome, again.version) == ("unchanged", None)


def test_changing_only_the_flag_share_refits_the_champion_without_training(trained, claims):
    from pipelines.stages.fit_mde import fit_mde
    from pipelines.stages.snapshot import choose
    from pipelines.stages.train import train

    request = Request(photos=str(claims), preset="smoke", flag_share=0.01)
    with open_run(trained, "refitted") as run:
        photos = choose(run, request)
        encoder = train(run, photos, request)
        assert encoder.summary == "not trained: only the profile or the flag share is asked for"
        candidate = Release.load(run.tracking.fetch(fit_mde(run, photos, encoder, request)))
        with Detector.open(trained) as detector:
            assert (candidate.encoder_id, candidate.card["flag_share"]) == (detector.release.encoder_id, 0.01)
            assert candidate.id != detector.release.id
            detector.make_live(Release.starter())  # which has no lineage of training
    with open_run(trained, "profiled") as run:
        assert train(run, photos, Request(preset="smoke", profile="default")).summary.startswith("not trained")
    with open_run(trained, "tuned") as run:
        assert train(run, photos, replace(request, steps=1)).summary.startswith("1 steps from encoder")


def test_a_candidate_with_a_poor_index_is_stopped_by_the_replay(first, trained, rival, claims, monkeypatch):
    from pipelines.stages.gate import replay

    def blind(file, batches, sample, *more):
        build_shard(file, (replace(batch, vectors=-batch.vectors) for batch in batches), -sample, *more)

    monkeypatch.setattr("copydetect.detector.sharding.build_shard", blind)
    monkeypatch.setattr("pipelines.gating.replay.INDEX_QUERIES", 6)
    index = IndexSettings.model_construct(exact_up_to=50)
    workspace = Workspace(trained.root, trained.settings.model_copy(update={"index": index}))
    with Detector.open(trained) as detector:  # the champion's search stays exact
        list(detector.add(Entry(file.name, file) for file in sorted((claims / "images").iterdir())))
    with open_run(workspace, "replayed") as run, run.tracking.scratch() as scratch:
        folder = run.tracking.download(Artifact(first.run.id, "evaluation"), scratch)
        passed = Assessment.load(folder)
        side = replace(passed.candidate, caught={"paperwork": [True]})
        replace(passed, candidate=side, champion=replace(side, release="another")).save(folder)
        monkeypatch.setattr("pipelines.gating.checks.CHECKS", (floors, kinds_of_query))
        decision = replay(run, run.keep(rival.folder, "rival"), run.keep(folder, "evaluation"), Request(preset="smoke"))
    assert decision.summary.startswith("Rejected: The index's recall is 0.")
    report = (run.tracking.fetch(Artifact(run.id, "gate")) / "report.html").read_text()
    assert "Reuse caught: edited recent photos, in the whole archive" in report


@pytest.fixture
def sabotage(tmp_path):
    """Makes a release with its convolutions shuffled and its MDE reversed."""

    def sabotage(source):
        folder, release, rng = tmp_path / "sabotaged", Release.load(source), np.random.default_rng(0)
        networks, mde = Networks.load(source), release.verifier.mde
        for weights in (weights.data for weights in networks.embedding.parameters() if weights.ndim == 4):
            weights.copy_(weights.new_tensor(rng.permutation(weights.ravel())).reshape(weights.shape))
        networks.save(folder, release.encoder.normalisation)
        for network in {mde.network, mde.usual.network}:
            network.head.weight.data.neg_()
        write_release(folder, folder, release.verifier, release.card, FitReport((), {}))
        return folder

    return sabotage


def test_a_sabotaged_candidate_is_rejected_and_mlflow_still_serves_the_champion(
    first, trained, sabotage, claims, retrain, run, tmp_path
):
    run("add", claims / "images" / "0000.jpg")
    before = status(run)
    attempt = retrain(trained, sabotage, photos=str(claims), start=str(STARTER))
    with Detector.open(trained) as detector:
        assert list(detector.archive.vectors.encoders()) == [detector.release.encoder_id]  # a loser embeds nothing
    assert (attempt.decision.outcome, attempt.version) == ("rejected", None)
    assert attempt.decision.summary.endswith("The champion stays live.")
    report = (attempt.run.tracking.fetch(Artifact(attempt.run.id, "gate")) / "report.html").read_text()
    assert attempt.decision.summary in html.unescape(report) and "data:image/png;base64," in report
    assert status(run) == before

    photo, copy = claims / "images" / "0003.jpg", tmp_path / "copy.jpg"
    Image.open(photo).crop((10, 10, 230, 230)).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(copy)
    a, b, broken = (base64.b64encode(data).decode() for data in (photo.read_bytes(), copy.read_bytes(), b"text"))
    port = free_port()
    serve = ["models", "serve", "-m", "models:/copydetect@champion", "--env-manager", "local", "--port", str(port)]
    settings = {"MLFLOW_TRACKING_URI": tracking_uri(trained), "PATH": f"{sys.prefix}/bin:{os.environ['PATH']}"}
    with Processes(tmp_path / "logs") as processes, httpx.Client(trust_env=False, timeout=120) as http:
        processes.start("model", [sys.executable, "-m", "mlflow", *serve], os.environ | settings, cwd=tmp_path)
        processes.wait_for("model", f"http://{HOST}:{port}/ping")

        def ask(*rows):
            response = http.post(f"http://{HOST}:{port}/invocations", json={"dataframe_records": rows})
            assert response.status_code == 200, response.text
            return response.json()["predictions"]

        (alone,), (pair, unreadable) = ask({"photo": a}), ask({"photo": a, "other": b}, {"photo": a, "other": broken})

    with Detector.open(trained) as detector:
        release = detector.release
    assert alone["release"] == release.id == first.version.release
    np.testing.assert_allclose(alone["embedding"], release.describe([decode(photo)])[0].vectors, atol=1e-5)
    judgement = release.compare(decode(photo), decode(copy))
    assert (pair["verdict"], pair["mirrored"], pair["inliers"]) == ("copy", True, judgement.inliers)
    assert pair["score"] == pytest.approx(judgement.score)
    np.testing.assert_allclose(pair["homography"], judgement.homography, atol=1e-6)
    assert unreadable["verdict"] == "unreadable"


def test_the_first_lifecycle_command_registers_the_starter_as_version_1_and_champion(workspace, run):
    assert run("promote").out == "Version 1 is live.\n"
    models = Models(Tracking(workspace))
    assert models.champion() == 1
    assert Release.load(models.folder(1)).id == Release.starter().id == status(run)["release"]


def test_a_failed_training_leaves_the_live_release_as_it_was(trained, claims, retrain, run, tmp_path):
    before = status(run)
    with pytest.raises(CopydetectError, match="not a whole release"):
        retrain(trained, photos=str(claims), start=str(tmp_path))
    assert status(run) == before


def test_test_sets_drawn_in_shards_equal_those_drawn_whole(first, bare, claims):
    from pipelines.stages.generate import draw, generate
    from pipelines.stages.snapshot import choose

    request = Request(photos=str(claims), preset="smoke")
    with open_run(bare, "sharded") as run:
        photos = choose(run, request)
        shards = [draw(run, photos, request, shard, 2) for shard in range(2)]
        assert generate(run, photos, request, shards).hash == first.dataset.hash
