"""Stage 4: train the embedding with DTML, or fine-tune the champion's."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from copydetect.archive import Archive, Live
from copydetect.errors import CopydetectError
from copydetect.release.encoder import Encoder
from copydetect.settings import Workspace
from copydetect.training.recipe import PRESETS, Recipe
from copydetect.training.train import can_tune
from copydetect.training.train import train as train_encoder
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.registry import Registry
from pipelines.references import Artifact, DatasetVersion, Request
from pipelines.request import CHAMPION, names_a_folder, only_refits
from pipelines.tracking import code
from pipelines.tracking.models import Models
from pipelines.tracking.runs import Run, Tracking, fingerprint

ENCODER, CHECKPOINTS = "encoder", "checkpoints"
_STEPS_A_REPORT = 20


@dataclass(frozen=True)
class TrainingPlan:
    """`start` is a release folder, or None for the hub's backbone. `work` names the data, the recipe and the code."""

    dataset: Dataset
    recipe: Recipe
    start: Path | None
    start_encoder: str
    champion: Live | None
    work: str

    @property
    def key(self) -> str:
        return fingerprint(self.work, self.start_encoder)


def train(run: Run, version: DatasetVersion, request: Request, progress: Callable[[str], None] = print) -> Artifact:
    plan = _plan(run, version, request)
    run.log(params={**asdict(plan.recipe), "preset": request.preset, "start": request.start})
    run.log(tags={"tuned_from": plan.start_encoder})
    if reason := _reason_to_keep(plan, request):
        if not plan.start:
            raise CopydetectError("With 0 steps there must be weights to keep: name a release to start from.")
        lineage = plan.champion.lineage if plan.champion and plan.champion.encoder == plan.start_encoder else {}
        run.log(tags={"training_key": lineage.get("training_key", "")})
        start = plan.start
        kept = run.once(ENCODER, plan.start_encoder, lambda out: _copy(start, out))
        return replace(kept, summary=f"not trained: {reason}")
    run.log(tags={"training_key": plan.work})
    if earlier := run.made(ENCODER, plan.key):
        return earlier
    if options := run.workspace.settings.lifecycle.torchrun:
        _torchrun(options, run, version, request)
    else:
        _train(run, plan, progress)
    score = run.tracking.client.get_run(run.id).data.metrics.get("train.validation_micro_ap")
    origin = f"encoder {plan.start_encoder}" if plan.start else "the backbone"
    summary = f"{plan.recipe.steps:,} steps from {origin}" + ("" if score is None else f", validation µAP {score:.3f}")
    return Artifact(run.id, ENCODER, plan.key, summary)


def _plan(run: Run, version: DatasetVersion, request: Request) -> TrainingPlan:
    with Archive.open(run.workspace) as archive:
        champion = archive.releases.live()
        start = archive.releases.folder(champion.release) if champion and request.start == CHAMPION else None
    if request.start.isdecimal():
        start = Models(run.tracking).folder(int(request.start))
    elif names_a_folder(request.start):
        start = run.workspace.root / request.start
    recipe = PRESETS[request.preset]
    if recipe.tuning_steps and can_tune(start, recipe):
        recipe = replace(recipe, steps=recipe.tuning_steps)
    changes = {name: getattr(request, name) for name in ("steps", "gamma", "margin_s", "margin_d")}
    recipe = replace(recipe, **{name: value for name, value in changes.items() if value is not None})
    dataset = Registry(run.workspace).checkout(version.tag)
    work = fingerprint(dataset.digest("train", "validation"), asdict(recipe), request.start, code.digest())
    return TrainingPlan(dataset, recipe, start, Encoder.load(start, device="cpu").id if start else "", champion, work)


def _reason_to_keep(plan: TrainingPlan, request: Request) -> str:
    if not plan.recipe.steps:
        return "0 steps were asked for"
    if not plan.champion or plan.champion.encoder != plan.start_encoder:
        return ""
    if plan.champion.lineage.get("training_key") == plan.work:
        return "the champion has had this training"
    return "only the profile or the flag share is asked for" if only_refits(request) else ""


def _copy(folder: Path, out: Path) -> str:
    shutil.copytree(folder, out, copy_function=shutil.copyfile, dirs_exist_ok=True)
    out.chmod(0o700)  # an installed release may be read-only
    return ""


def _train(run: Run, plan: TrainingPlan, progress: Callable[[str], None] = print) -> None:
    """What each training process runs. The first of them keeps the result."""
    with run.tracking.scratch() as out, _checkpoints(run, plan.key) as (checkpoints, share):

        def log(step: int, values: dict[str, float]) -> None:
            run.log(metrics={f"train.{name}": value for name, value in values.items()}, step=step)
            share()
            if step and not step % _STEPS_A_REPORT:
                progress(f"step {step:,}: {', '.join(f'{name} {value:.3f}' for name, value in values.items())}")

        corpora = plan.dataset.corpus("train"), plan.dataset.corpus("validation")
        device = run.workspace.settings.detection.device
        train_encoder(*corpora, plan.recipe, out, start=plan.start, checkpoints=checkpoints, device=device, log=log)
        if os.environ.get("RANK", "0") == "0":
            run.keep(out, ENCODER, plan.key)
            shutil.rmtree(checkpoints)
            for holder in run.tracking.tagged(f"made.{CHECKPOINTS}", plan.key):
                run.tracking.discard(holder, CHECKPOINTS)


@contextmanager
def _checkpoints(run: Run, key: str) -> Iterator[tuple[Path, Callable[[], None]]]:
    """A folder with any earlier attempt's checkpoints, and a function that puts new ones where the next will look."""
    if not run.workspace.settings.lifecycle.mlflow_url:
        folder = run.workspace.var / "cache" / CHECKPOINTS / key
        folder.mkdir(parents=True, exist_ok=True)
        yield folder, lambda: None
        return
    with run.tracking.scratch() as scratch:
        folder = scratch / CHECKPOINTS
        folder.mkdir()
        if earlier := run.made(CHECKPOINTS, key):
            run.tracking.download(earlier, scratch)
        shared = _stamps(folder)

        def share() -> None:
            nonlocal shared
            if (now := _stamps(folder)) != shared:
                run.keep(folder, CHECKPOINTS, key)
                shared = now

        yield folder, share


def _stamps(folder: Path) -> dict[Path, int]:
    return {file: file.stat().st_mtime_ns for file in folder.iterdir()}


def _torchrun(options: tuple[str, ...], run: Run, version: DatasetVersion, request: Request) -> None:
    job = json.dumps([run.id, asdict(version), asdict(request)])
    arguments = [*options, "--module", __name__, job]
    print(f"On any further machine, run: torchrun {shlex.join(arguments)}")
    run.log(tags={"training_error": ""})
    environment = os.environ | {"COPYDETECT_WORKSPACE": str(run.workspace.root)}
    if status := subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *arguments], env=environment
    ).returncode:
        if error := run.tag("training_error"):
            raise CopydetectError(error)
        raise ChildProcessError(f"torchrun ended with status {status}")


def _join(job: str) -> None:
    run_id, version, request = json.loads(job)
    run = Run(Tracking(Workspace.open()), run_id)
    try:
        _train(run, _plan(run, DatasetVersion(**version), Request(**request)))
    except CopydetectError as error:
        run.log(tags={"training_error": error})
        raise


if __name__ == "__main__":
    _join(sys.argv[1])
