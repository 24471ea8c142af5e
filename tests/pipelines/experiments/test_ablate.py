import hashlib
import json
from collections import Counter
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
from PIL import Image, ImageOps

from copydetect.augment.sample import draw_scene
from copydetect.photos import Claim
from copydetect.release import Release
from copydetect.training import recipe, tabular
from copydetect.training.train import Collapsed
from pipelines.datasets.dataset import Dataset, Item, Label, LabelledPair, write_tables
from pipelines.experiments import measures
from pipelines.experiments.ablation import Study
from pipelines.experiments.variants import MdeInputs, Training, rows
from pipelines.tracking.runs import Tracking

SMALL = "--preset", "smoke", "--queries", 4, "--references", 3, "--fit-queries", 6, "--json"


def test_the_papers_fourteen_rows_need_twelve_trainings_with_its_loss_alone():
    study = Study(tables=("1", "2", "3"))
    assert sum(row.paper is not None for row in rows(study.tables, ())) == 14
    assert sum(bool(setting.tiers) for setting in study.settings.values()) == 12
    assert study.recipe.contrastive == 0
    assert not any("everyday" in setting.tiers for setting in study.settings.values())


def test_table_4_has_each_matcher_each_pair_and_all_of_those_with_weights(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    assert list(Study(tables=["4"]).with_weights_in(workspace).settings) == ["sift", "dense", "sift + dense"]
    assert len(Study(tables=["4"], matchers=["loftr", "sift", "superglue"]).settings) == 7


@pytest.mark.slow
def test_each_setting_is_a_nested_run_and_a_stopped_study_carries_on(run, workspace, few_claims, monkeypatch):
    monkeypatch.setitem(recipe.PRESETS, "smoke", replace(recipe.PRESETS["smoke"], backbone="test_resnet", side=64))
    trained, train = [], measures.train

    def eventful(corpus, validation, recipe, *arguments, **options):
        trained.append(recipe)
        if len(trained) == 3:
            raise KeyboardInterrupt
        if len(trained) == 4:
            raise Collapsed("collapsed")
        train(corpus, validation, recipe, *arguments, **options)

    monkeypatch.setattr(measures, "train", eventful)
    command = "ablate", "--photos", few_claims, "--tables", 1, *SMALL
    assert run(*command).status == 130
    report = json.loads(run(*command).out)
    assert [(each.steps, len(each.tiers)) for each in trained] == [(0, 4), (2, 1), (2, 2), (2, 2), (2, 3)]
    assert [row.get("note") for row in report["table_1"]] == [None, None, "collapsed", None]
    assert [row["paper_micro_ap"] for row in report["table_1"]] == [None, 0.70, 0.75, 0.86]

    tracking = Tracking(workspace)
    children = [tracking.client.get_run(id) for id in tracking.tagged("mlflow.parentRunId", report["mlflow_run"])]
    assert [child.info.status for child in children] == ["FINISHED"] * 4
    (best,) = [child.data for child in children if child.info.run_name == Training().name]
    assert best.params["gamma"] == "0.4"
    assert best.metrics["easy_micro_ap"] == report["table_1"][3]["easy_micro_ap"]
    assert "triplet_loss" in best.metrics
    assert "contrastive_loss" not in best.metrics


@pytest.mark.slow
def test_a_row_keeps_its_refitted_release_or_says_why_it_has_no_figures(
    run, workspace, few_claims, tmp_path, monkeypatch
):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    ran = run(
        "ablate", "--photos", few_claims, "--tables", 4, "mde", "--matchers", "sift", "--figures", tmp_path, *SMALL
    )
    report = json.loads(ran.out)
    sift, *papers = report["table_4"]
    assert (sift["setting"], sift["micro_ap"] > 0) == ("sift", True)
    assert (papers[-1]["paper_micro_ap"], papers[-1]["note"]) == (0.88, "no weights: superglue, loftr")
    assert all("confirmed and rejected pairs" in row["note"] for row in report["table_mde"])
    assert Image.open(tmp_path / "figure-2-edited.png").width == 2 * 560
    (refitted,) = workspace.root.glob("mlruns/artifacts/*/artifacts/refitted")
    assert Release.load(refitted).card["matchers"] == ["sift"]


@pytest.mark.slow
def test_img_tab_is_fitted_with_the_fields_and_img_without(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(tabular, "FEWEST_REVIEWS", 2)
    items, pairs = [], []
    for n, split in enumerate(["fit"] * 3 + ["test"]):
        original = Image.fromarray(draw_scene(n, (160, 120), product=n))
        for photo, customer in [
            (original, n),
            (ImageOps.mirror(original), n),
            (draw_scene(n + 9, (160, 120), product=n), -n if split == "fit" else n),
        ]:
            digest = hashlib.sha256(np.asarray(photo).tobytes()).hexdigest()
            Image.fromarray(np.asarray(photo)).save(tmp_path / f"{digest}.png")
            claim = Claim(customer=str(customer))
            items.append(Item(digest, "", f"{digest}.png", claim, split=split, group=f"{n} {len(items) % 3 == 2}"))
        source, copy, alike = (item.digest for item in items[-3:])
        pairs += [LabelledPair(source, copy, Label.COPY, True), LabelledPair(source, alike, Label.REJECTED, True)]
    write_tables(tmp_path, items, pairs, {})
    small, detection = replace(recipe.PRESETS["smoke"], fit_queries=4), workspace.settings.detection
    runner = measures.AblationRunner(
        Dataset(tmp_path, "v1", ""), None, Release.starter(), small, detection, tmp_path / "out"
    )
    for mde in (MdeInputs(fields=False), MdeInputs(fields=True)):
        assert runner.mde(mde) == {"pairs": 2, "micro_ap": 1, "recall_at_p80": 1}
        assert json.loads((tmp_path / "out" / "release.json").read_text())["card"]["mde"] == mde.name


def test_the_fields_are_measured_on_pairs_whose_label_they_cannot_tell():
    day = datetime(2026, 1, 1)
    claims = {
        "eva": Claim(customer="eva", submitted_at=day),
        "bob": Claim(customer="bob", submitted_at=day),
        "eva, months later": Claim(customer="eva", submitted_at=day + timedelta(90)),
    }
    counts = {"eva": (5, 2), "bob": (1, 9), "eva, months later": (4, 0)}
    pairs = [
        LabelledPair("eva", other, label, reviewed=True)
        for other, own in counts.items()
        for label, count in zip((Label.COPY, Label.REJECTED), own, strict=True)
        for _ in range(count)
    ]
    kept = Counter((pair.b, pair.label) for pair in measures.balanced(pairs, claims))
    assert kept == {("eva", "copy"): 2, ("eva", "rejected"): 2, ("bob", "copy"): 1, ("bob", "rejected"): 1}
