"""The ablations' three steps: plan the settings, measure each in an MLflow run of its own, and report."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID

from copydetect.matching.weights import missing
from copydetect.release import Release
from copydetect.settings import Workspace
from copydetect.training.recipe import PRESETS, Recipe
from pipelines.datasets.dataset import TEST_SETS, Dataset
from pipelines.experiments.data import epid_sets
from pipelines.experiments.measures import AblationRunner, NoFigures
from pipelines.experiments.output import Report, ResultTable
from pipelines.experiments.pair_figures import pair_figures
from pipelines.experiments.variants import (
    MATCHERS,
    TABLES,
    TITLES,
    AblationRow,
    Ensemble,
    Setting,
    Training,
    Without,
    rows,
)
from pipelines.tracking.runs import Run, fingerprint, open_run

KINDS = tuple(TEST_SETS)
Measured = dict[str, Any]  # a setting's name under "setting", then its figures or a "note" of why it has none


@dataclass(frozen=True)
class Study:
    """Which tables to rerun, and at what size. None means the preset's value."""

    tables: Sequence[str] = TABLES
    preset: str = "quick"
    steps: int | None = None
    batch: int | None = None
    side: int | None = None
    fit_queries: int | None = None
    matchers: Sequence[str] = MATCHERS
    queries: int | None = None
    references: int | None = None

    @property
    def recipe(self) -> Recipe:
        changes = {name: getattr(self, name) for name in ("steps", "batch", "side", "fit_queries")}
        return replace(PRESETS[self.preset], contrastive=0, **{name: n for name, n in changes.items() if n})

    @property
    def settings(self) -> dict[str, Setting]:
        """Each once, though several tables may share it."""
        return {
            row.setting.name: row.setting
            for row in rows(self.tables, self.matchers)
            if not isinstance(row.setting, Ensemble) or set(row.setting.matchers) <= set(self.matchers)
        }

    def with_weights_in(self, workspace: Workspace) -> "Study":
        folder = workspace.settings.detection.matcher_weights
        return replace(self, matchers=[name for name in self.matchers if not missing(name, folder)])


def measure(run: Run, study: Study, dataset: Dataset, release: Release, name: str) -> Measured:
    """Measures one setting in a run nested in `run`, unless that run has done so already."""
    with open_run(run.workspace, f"{run.id} {name}") as child:
        child.tracking.client.update_run(child.id, name=name)
        child.log(tags={MLFLOW_PARENT_RUN_ID: run.id})
        if not (done := child.tag("measured")):
            setting = study.settings[name]
            child.log(params=asdict(setting), tags={"dataset": dataset.tag, "release": release.id})
            with run.tracking.scratch() as scratch:
                found = _figures(child, study, dataset, release, setting, scratch)
            child.log(tags={"measured": (done := json.dumps({"setting": name, **found}))})
        measured: Measured = json.loads(done)
        return measured


def _figures(run: Run, study: Study, dataset: Dataset, release: Release, setting: Setting, scratch: Path) -> Measured:
    benchmark = epid_sets(dataset, KINDS).sample(study.queries, study.references)
    runner = AblationRunner(dataset, benchmark, release, study.recipe, run.workspace.settings.detection, scratch)
    try:
        if isinstance(setting, Training):
            # A retried task resumes from the checkpoints, if it lands on the same worker.
            checkpoints = run.workspace.var / "cache" / "checkpoints" / fingerprint(run.id)
            figures = runner.training(setting, checkpoints, lambda step, losses: run.log(metrics=losses, step=step))
        elif isinstance(setting, Without):
            figures = runner.without(setting)
        elif isinstance(setting, Ensemble):
            figures = runner.ensemble(setting)
            run.keep(scratch, "refitted")
        else:
            figures = runner.mde(setting)
    except NoFigures as reason:
        return {"note": str(reason)}
    run.log(metrics=figures)
    return figures


def report(run: Run, study: Study, dataset: Dataset, release: Release, measured: Sequence[Measured]) -> Report:
    """Our figures beside the paper's. The report is also kept with `run`."""
    by_setting = {each["setting"]: each for each in measured}
    listed, folder = rows(study.tables, study.matchers), run.workspace.settings.detection.matcher_weights
    tables = [
        ResultTable(
            f"table_{name}", TITLES[name], [_line(row, by_setting, folder) for row in listed if row.table == name]
        )
        for name in TABLES
        if name in study.tables
    ]
    recipe, benchmark = study.recipe, epid_sets(dataset, KINDS).sample(study.queries, study.references)
    about = {
        "data": dataset.tag,
        "release": release.id,
        "training": f"{recipe.backbone} at {recipe.side} px, {recipe.steps:,} steps of {recipe.batch}",
        "fit_queries": recipe.fit_queries,
        "queries_a_set": len(benchmark.queries) // len(KINDS),
        "references": len(benchmark.references),
    }
    pictures = pair_figures(release, study.matchers, benchmark) if "4" in study.tables and study.matchers else {}
    made = Report(about | {"mlflow_run": run.id}, tables, pictures)
    run.log(tags=about | {"dataset.hash": dataset.hash})
    with run.tracking.scratch() as scratch:
        made.save(scratch)
        run.keep(scratch, "ablation")
    return made


def _line(row: AblationRow, measured: Mapping[str, Measured], weights: Path | None) -> dict[str, Any]:
    line: dict[str, Any] = {"setting": row.label}
    if row.table.isdecimal():
        names = "paper_micro_ap", "paper_recall_at_p80" if row.table == "4" else "paper_recall_at_p90"
        line |= dict(zip(names, row.paper or (None, None), strict=True))
    if row.setting.name in measured:
        return line | dict(measured[row.setting.name]) | {"setting": row.label}
    assert isinstance(row.setting, Ensemble)
    absent = [name for name in row.setting.matchers if missing(name, weights)]
    return line | {"note": f"no weights: {', '.join(absent)}" if absent else "not asked for"}
