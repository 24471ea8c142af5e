"""The flags of `evaluate`, `ablate` and `bench`. Each command's work is imported only when it runs."""

import argparse
from importlib import import_module
from pathlib import Path
from typing import Any

from copydetect.training.recipe import PRESETS
from pipelines.experiments.variants import MATCHERS, TABLES

BENCH_PARTS = ("steps", "table5", "scale", "tenfold", "vectors", "backfill", "pages", "writers")


def register(subparsers: Any) -> None:
    evaluate = _command(subparsers, "evaluate", "measure accuracy on a benchmark, or on a dataset's test sets")
    _add_data(evaluate, benchmarks=True)
    evaluate.add_argument("--retrieval-only", action="store_true", help="measure the search alone, with no matching")
    evaluate.add_argument("--edits", action="store_true", help="also give the figures for each edit")
    evaluate.add_argument(
        "--distractors", type=Path, metavar="FOLDER", help="unrelated photos to add to the references, for scale"
    )
    evaluate.add_argument(
        "--grow-to",
        type=_count,
        nargs="+",
        metavar="N",
        help="measure at these archive sizes, by varying the distractors",
    )

    ablate = _command(subparsers, "ablate", "rerun the paper's Tables 1 to 4, and measure what each part adds")
    _add_data(ablate, benchmarks=False)
    ablate.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES, help="which to rerun (default: all)")
    ablate.add_argument("--preset", choices=PRESETS, default="quick", help="the size of each run (default: quick)")
    ablate.add_argument("--steps", type=_count, metavar="N", help="training steps, in place of the preset's")
    ablate.add_argument("--batch", type=_count, metavar="N", help="anchors in a step, in place of the preset's")
    ablate.add_argument("--side", type=_count, metavar="N", help="the network's input in pixels, likewise")
    ablate.add_argument("--fit-queries", type=_count, metavar="N", help="queries that fit each MDE, likewise")
    ablate.add_argument(
        "--matchers", nargs="+", choices=MATCHERS, default=MATCHERS, help="for Table 4 (default: all that have weights)"
    )

    bench = _command(subparsers, "bench", "time each step beside two baselines, and rerun the paper's Table 5")
    _add_data(bench, benchmarks=True)
    bench.add_argument(
        "--parts", nargs="+", choices=BENCH_PARTS, default=BENCH_PARTS[:2], help="(default: steps and table5)"
    )
    bench.add_argument(
        "--archive",
        type=_count,
        default=1_000_000,
        metavar="N",
        help="photos for scale, vectors for vectors, records for pages (default: a million)",
    )
    bench.add_argument(
        "--claims", type=_count, default=300, metavar="N", help="in the stream, or from each writer (default: 300)"
    )
    bench.add_argument(
        "--database",
        metavar="URL",
        help="a PostgreSQL server, on which pages and writers make a database and drop it (default: SQLite)",
    )
    bench.add_argument(
        "--dinov2",
        default="facebook/dinov2-small",
        metavar="NAME",
        help="the baseline's network: on the hub, or a folder",
    )
    bench.add_argument("--pairs", type=_count, default=100, metavar="N", help="for Table 5 (default: 100)")


def _command(subparsers: Any, name: str, summary: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = subparsers.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=lambda arguments: import_module(f"pipelines.experiments.{name}").command(arguments))
    parser.add_argument("--release", type=Path, metavar="FOLDER", help="a release folder (default: the live release)")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    parser.add_argument("--figures", type=Path, metavar="FOLDER", help="write the pictures to this folder")
    return parser


def _add_data(parser: argparse.ArgumentParser, *, benchmarks: bool) -> None:
    data = parser.add_mutually_exclusive_group()
    if benchmarks:
        data.add_argument(
            "benchmark", nargs="?", type=Path, metavar="BENCHMARK", help="a folder in our layout, Copydays or DISC21"
        )
    data.add_argument("--dataset", metavar="VERSION", help="a dataset version, such as v3 (default: the newest)")
    data.add_argument("--photos", type=Path, metavar="FOLDER", help="photos to split and draw test sets from")
    parser.add_argument("--queries", type=_count, metavar="N", help="at most this many queries in each track")
    parser.add_argument("--references", type=_count, metavar="N", help="at most this many, but for queries' sources")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)
