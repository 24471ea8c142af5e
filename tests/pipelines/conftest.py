import itertools
import shutil
from dataclasses import dataclass

import pytest

from copydetect.augment.sample import write_sample
from copydetect.settings import Workspace
from pipelines.references import Artifact, DatasetVersion, GateDecision, ModelVersion, Request

NO_STARTER = "[archive]\nstarter = false\n"


@pytest.fixture(scope="session")
def claims(tmp_path_factory):
    """A folder of synthetic claims, with enough photos in every split. Don't write to it."""
    folder = tmp_path_factory.mktemp("claims")
    write_sample(folder, photos=80, size=(320, 240))
    return folder


@pytest.fixture
def configure(workspace):
    """Writes the workspace's copydetect.toml, and gives the workspace with those settings."""

    def configure(text):
        (workspace.root / "copydetect.toml").write_text(text)
        return Workspace.open(workspace.root)

    return configure


@pytest.fixture
def bare(configure):
    """A workspace that is begun without the starter."""
    return configure(NO_STARTER)


@dataclass(frozen=True)
class Retraining:
    workspace: Workspace
    run: object
    dataset: DatasetVersion
    encoder: Artifact
    candidate: Artifact
    decision: GateDecision
    version: ModelVersion | None


@pytest.fixture(scope="session")
def retrain():
    """Calls the stages in the DAG's order, as plain functions."""
    from pipelines.stages import evaluate, fit_mde, gate, generate, promote, register, snapshot, train
    from pipelines.tracking.runs import open_run

    numbers = itertools.count()

    def retrain(workspace, sabotage=None, **parameters):
        request, version = Request(preset="smoke", **parameters), None
        with open_run(workspace, f"retrain {next(numbers)}") as run:
            photos = snapshot.choose(run, request)
            dataset = generate.generate(run, photos, request)
            encoder = train.train(run, photos, request)
            candidate = fit_mde.fit_mde(run, photos, encoder, request)
            if sabotage:
                candidate = run.keep(sabotage(run.tracking.fetch(candidate)), "sabotaged")
            decision = gate.gate(run, evaluation := evaluate.evaluate(run, dataset, candidate, request))
            if decision.passed:
                decision = gate.replay(run, candidate, evaluation, request)
            if decision.passed:
                version = register.register(run, dataset, candidate, decision)
                promote.promote(workspace, version.number, decision.champion)
        return Retraining(workspace, run, dataset, encoder, candidate, decision, version)

    return retrain


@pytest.fixture(scope="session")
def first(tmp_path_factory, claims, retrain):
    """The first retraining of a workspace that was begun without the starter. Don't change that workspace."""
    from copydetect.release import STARTER

    root = tmp_path_factory.mktemp("first")
    (root / "copydetect.toml").write_text(NO_STARTER)
    return retrain(Workspace.open(root), photos=str(claims), start=str(STARTER))


@pytest.fixture
def trained(first, workspace):
    """`workspace`, as `first` left its own."""
    shutil.copytree(first.workspace.root, workspace.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("cache"))
    return Workspace.open(workspace.root)


@pytest.fixture
def challenger(trained):
    """The starter, registered in `trained` as a version that isn't live."""
    from copydetect.release import Release
    from pipelines.tracking.runs import open_run
    from pipelines.tracking.versions import add_version

    starter = Release.starter()
    with open_run(trained, "challenger") as run:
        return ModelVersion(add_version(run, starter.folder, starter.id, {}, ""), starter.id)
