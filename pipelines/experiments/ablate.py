"""`copydetect ablate`: the ablations, one setting after another in this process."""

from argparse import Namespace
from dataclasses import asdict, fields

from copydetect.cli.console import note, progress
from pipelines.experiments import ablation
from pipelines.experiments.data import open_dataset, open_release
from pipelines.tracking import code
from pipelines.tracking.runs import fingerprint, open_run


def command(arguments: Namespace) -> int:
    workspace, release = open_release(arguments)
    asked = ablation.Study(**{field.name: getattr(arguments, field.name) for field in fields(ablation.Study)})
    study = asked.with_weights_in(workspace)
    with open_dataset(workspace, arguments, ablation.KINDS, study.preset) as dataset:
        # The same work finds the same MLflow run, and so carries on where it stopped.
        work = fingerprint(
            asdict(study), dataset.hash, release.id, workspace.settings.detection.estimator, code.digest()
        )
        with open_run(workspace, f"ablate {work[:8]}") as run:
            measured = []
            for name in progress(study.settings, label="Settings"):
                note(f"Measuring {name}")
                measured.append(ablation.measure(run, study, dataset, release, name))
            ablation.report(run, study, dataset, release, measured).show(arguments)
    return 0
