"""python -m pipelines.drills DRILL PHOTOS WORK: one of the lifecycle's drills, through Airflow."""

import argparse
import os
import sys
from importlib import import_module
from pathlib import Path

from copydetect.cli.console import hush_file_warnings
from copydetect.errors import CopydetectError
from copydetect.photos import list_photos
from pipelines.presets import SIZES

_HEEDED = ("COPYDETECT_DETECTION__", "COPYDETECT_GATE__")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m pipelines.drills", description=__doc__)
    drills = parser.add_subparsers(dest="drill", required=True)

    def drill(name: str, about: str) -> argparse.ArgumentParser:
        own = drills.add_parser(name, help=about, description=about)
        own.add_argument("photos", type=Path, metavar="PHOTOS", help="a folder of one shop's photos")
        own.add_argument("work", type=Path, metavar="WORK", help="a new folder for the workspace")
        own.add_argument("--json", action="store_true", help="print the figures as JSON")
        own.set_defaults(figures=None)
        return own

    shop = drill("shop", "Retrain on half of the photos, and count the misses that are mended on the other half.")
    shop.add_argument("--benchmarks", type=Path, nargs="+", default=(), metavar="FOLDER", help="which must not fall")
    reviews = drill("reviews", "Reject pairs of a planted likeness, and let the monitor's refit learn it.")
    reviews.add_argument("--pairs", type=int, default=50, help="to reject (default: 50)")
    archive = drill("archive", "Time a run that the gate refuses, on some photos and on ten times as many.")
    archive.add_argument("--size", type=int, help="of the smaller archive (default: a tenth of the photos)")
    for own in (shop, reviews):
        own.add_argument("--queries", type=int, default=2000, help="at most, in each test set (default: 2000)")
        own.add_argument("--references", type=int, default=5000, help="at most, likewise (default: 5000)")
    for own in (shop, archive):
        own.add_argument("--preset", choices=SIZES, default="cpu", help="(default: cpu)")
    return parser


def main() -> None:
    arguments = build_parser().parse_args()
    hush_file_warnings()
    for name in [name for name in os.environ if name.startswith("COPYDETECT_") and not name.startswith(_HEEDED)]:
        del os.environ[name]  # they may name production's stores
    try:
        if arguments.work.exists():
            raise CopydetectError(f"{arguments.work} exists: name a new folder.")
        with list_photos([arguments.photos]) as listing:
            import_module(f"pipelines.drills.{arguments.drill}").drill(listing.entries, arguments).show(arguments)
    except CopydetectError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
