"""Stage 2: have Great Expectations check a dataset version, and keep its Data Docs with the run."""

import csv
import shutil
from collections.abc import Iterator
from pathlib import Path

import great_expectations as gx
import great_expectations.expectations as expect
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig

from copydetect.errors import CopydetectError
from copydetect.photos.ids import id_key
from copydetect.reports.table import cell
from pipelines.datasets.dataset import FEWEST, MIN_SIDE, SPLITS, Dataset
from pipelines.datasets.registry import Registry
from pipelines.references import Artifact, DatasetVersion
from pipelines.tracking.runs import Run

MOSTLY = 0.9
"""The share of files that must be good. Beyond a few bad ones, something is wrong with the export."""


def validate(run: Run, version: DatasetVersion) -> Artifact:
    dataset = Registry(run.workspace).checkout(version.tag)
    aside = [item for item in dataset.items if item.aside]
    with run.tracking.scratch() as scratch:
        kept = scratch / "validation"
        failures = _check(dataset, scratch, kept / "data-docs")
        with (kept / "set-aside.csv").open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream).writerows(
                [("photo", "reason"), *((cell(item.name), cell(item.aside)) for item in aside)]
            )
        artifact = run.keep(kept, "validation")
    counts = {split: len(dataset.usable(split)) for split in SPLITS}
    run.log(metrics={"data.set_aside": len(aside), **{f"data.{split}": count for split, count in counts.items()}})
    if failures:
        raise CopydetectError(f"Dataset {version.tag} can't be used. {' '.join(failures)}")
    summary = ", ".join(f"{count:,} {split}" for split, count in counts.items())
    if aside:
        summary += (
            f"; {len(aside):,} set aside, such as {aside[0].name} ({aside[0].aside}): see set-aside.csv in MLflow"
        )
    return Artifact(artifact.run, artifact.path, summary=summary)


def _check(dataset: Dataset, scratch: Path, docs: Path) -> list[str]:
    """What is wrong, in words. Writes the Data Docs to `docs`."""
    context = gx.get_context(mode="file", project_root_dir=scratch)
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    source = context.data_sources.add_or_update_pandas(dataset.tag)
    failures = []
    for name, table, expectations in _suites(dataset):
        batch = source.add_dataframe_asset(name).add_batch_definition_whole_dataframe("all")
        suite = context.suites.add_or_update(gx.ExpectationSuite(name, expectations=expectations))
        definition = context.validation_definitions.add_or_update(
            gx.ValidationDefinition(name=name, data=batch, suite=suite)
        )
        results = definition.run(batch_parameters={"dataframe": table}).results
        failures += [rule.meta["failure"] for one in results if not one.success and (rule := one.expectation_config)]
    context.build_data_docs()
    shutil.copytree(scratch / "gx" / "uncommitted" / "data_docs" / "local_site", docs)
    return failures


def _suites(dataset: Dataset) -> Iterator[tuple[str, pd.DataFrame, list[expect.Expectation]]]:
    records = pd.DataFrame(
        {
            "id": item.id,
            "photo": item.digest,
            "customer": id_key(item.claim.customer),
            "split": item.split,
            "usable": not item.aside,
            "decodes": item.width > 0,
            "short_side": min(item.width, item.height) or None,
            "present": (dataset.folder / item.photo).is_file(),
        }
        for item in dataset.items
    )
    unreadable = [item for item in dataset.items if not item.width]
    example = f", such as {unreadable[0].name} ({unreadable[0].aside})" if unreadable else ""
    yield (
        "records",
        records.astype({"short_side": float}),
        [
            expect.ExpectColumnValuesToBeUnique(column="id", meta={"failure": "Some records share an id."}),
            expect.ExpectColumnValuesToBeInSet(
                column="present", value_set=[True], meta={"failure": "The manifest lists files that it doesn't hold."}
            ),
            expect.ExpectColumnValuesToBeInSet(
                column="decodes",
                value_set=[True],
                mostly=MOSTLY,
                meta={"failure": f"{len(unreadable)} of {len(records)} photos can't be read{example}: mend them."},
            ),
            expect.ExpectColumnValuesToBeBetween(
                column="short_side",
                min_value=MIN_SIDE,
                mostly=MOSTLY,
                meta={"failure": f"Over {1 - MOSTLY:.0%} of the photos are under {MIN_SIDE} pixels: use larger ones."},
            ),
        ],
    )

    usable = records[records["usable"]]
    for column in ("photo", "customer"):
        placements = usable.loc[usable[column] != "", [column, "split"]].drop_duplicates()
        failure = f"A {column} is in two splits."
        yield (
            f"{column}s-in-one-split",
            placements,
            [expect.ExpectColumnValuesToBeUnique(column=column, meta={"failure": failure})],
        )

    counts = {split: len(dataset.usable(split)) for split in SPLITS}
    has = ", ".join(f"{counts[split]} to {split} (needs {fewest})" for split, fewest in FEWEST.items())
    failure = f"Too few photos: {has}. Photos are split by customer or shoot: add more, from more customers."
    yield (
        "enough-photos",
        pd.DataFrame({"split": split, "photos": counts[split], "needed": FEWEST[split]} for split in SPLITS),
        [
            expect.ExpectColumnPairValuesAToBeGreaterThanB(
                column_A="photos", column_B="needed", or_equal=True, meta={"failure": failure}
            )
        ],
    )
