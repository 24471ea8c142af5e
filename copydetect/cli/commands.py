"""The detector's commands and their flags. A command's own module is imported only when it runs."""

import argparse
from collections.abc import Callable
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import Any

_MOST_PARTS = 10_000


def register(subparsers: Any) -> None:
    def command(name: str, module: str, summary: str) -> argparse.ArgumentParser:
        parser: argparse.ArgumentParser = subparsers.add_parser(name, help=summary, description=summary)
        parser.set_defaults(run=_late(module, name))
        return parser

    scan = command("scan", "scan", "find all reuse within a folder or a claims export; stores nothing")
    _add_input(scan, "FOLDER")
    _add_output(scan, "the flagged pairs")

    compare = command("compare", "compare", "say whether photo A reuses photo B, and why")
    compare.add_argument("a", type=Path, metavar="A", help="the photo in question")
    compare.add_argument("b", type=Path, metavar="B", help="the photo that it may reuse")
    compare.add_argument("--json", action="store_true", help="print the answer as JSON")
    compare.add_argument("--evidence", type=Path, metavar="FILE.png", help="draw the pair, aligned, with what changed")

    _add_input(command("add", "add", "add photos to the archive; `backfill` checks them later"), "PATH")

    backfill = command("backfill", "backfill", "check the photos that were only added, in date order; it resumes")
    backfill.add_argument(
        "--part", type=_part, metavar="N/M", help="do one share of M, such as 2/4, beside other workers"
    )
    backfill.add_argument(
        "--hold-since",
        type=_day,
        metavar="YYYY-MM-DD",
        help="hold the claims dated since then by the hold rules, and send their events (default: none)",
    )

    check = command("check", "check", "compare photos with the archive")
    _add_input(check, "PATH")
    check.add_argument("--add", action="store_true", help="each photo joins the archive after its check")
    check.add_argument("--json", action="store_true", help="print every photo's answer as JSON")
    _add_output(check, "up to ten candidates a photo, flagged or not")

    forget = command("forget", "upkeep", "remove a claim's or a customer's photos, and all that was made from them")
    whose = forget.add_mutually_exclusive_group(required=True)
    whose.add_argument("--claim", type=_claim, metavar="ID", help="one claim")
    whose.add_argument("--customer", type=_id, metavar="ID", help="all the claims of one customer")
    whose.add_argument("--note", type=int, metavar="N", help="the text of a reviewer's note that forget has named")

    export = command("export", "export", "print as JSON what the archive holds on a customer")
    export.add_argument("--customer", type=_id, required=True, metavar="ID", help="the person who asks")
    export.add_argument("--photos", type=Path, metavar="FOLDER", help="also write their photos to this new folder")

    _add_ignore(subparsers)
    command("verify", "verify", "read every stored file, and name those that are missing or damaged")
    backup = command("backup", "upkeep", "copy the archive to a folder, while it stays in use")
    backup.add_argument("folder", type=Path, metavar="FOLDER", help="a new or empty folder")
    restore = command("restore", "upkeep", "fill an empty archive, on any database and storage, from a backup")
    restore.add_argument(
        "folder", type=Path, metavar="FOLDER", help="a backup, or a workspace with an embedded archive"
    )
    tidy = command("tidy", "upkeep", "apply the retention period, and delete old indexes and stray files")
    tidy.add_argument("--yes", action="store_true", help="even if the retention period takes most of the archive")


def _late(module: str, function: str) -> Callable[[argparse.Namespace], int]:
    return lambda arguments: int(getattr(import_module(f"copydetect.cli.{module}"), function)(arguments))


def _add_ignore(subparsers: Any) -> None:
    summary = "list the shop's own pictures and designs, such as a logo, so that sharing one is no match"
    actions = subparsers.add_parser("ignore", help=summary, description=summary).add_subparsers(
        title="actions", metavar="ACTION", required=True
    )
    add = actions.add_parser("add", help="add pictures, and clear the matches that share nothing else")
    add.add_argument("pictures", nargs="*", type=_path, metavar="PICTURE", help="a logo, an empty frame, a blank form")
    add.add_argument("--match", type=int, metavar="N", help="instead, what the two photos of this match share")
    add.add_argument("--note", default="", metavar="TEXT", help="what it is (default: the file's name)")
    add.set_defaults(run=_late("ignore", "add"), usage=add.error)
    show = actions.add_parser("list", help="list the entries, and suggest others from what many customers share")
    show.set_defaults(run=_late("ignore", "show"))
    remove = actions.add_parser("remove", help="take an entry off the list; its matches count again")
    remove.add_argument("id", type=int, metavar="N", help="the entry's number")
    remove.set_defaults(run=_late("ignore", "remove"))


def _add_input(parser: argparse.ArgumentParser, metavar: str) -> None:
    parser.add_argument(
        "paths", nargs="+", type=_path, metavar=metavar, help="a folder (searched recursively), photo, ZIP or manifest"
    )
    add = parser.add_argument_group("claims").add_argument
    add("--manifest", type=Path, metavar="CSV", help="a CSV, TSV or xlsx file (default: a folder's own manifest.csv)")
    add("--claim-from", metavar="folder|REGEX", default="", help="take each photo's claim from its path")
    add(
        "--column",
        type=_column,
        action="append",
        default=[],
        metavar="FIELD=NAME",
        help="the manifest's own name for a field, such as claim='Ticket ID'; may be repeated",
    )
    add("--encoding", default="utf-8", metavar="NAME", help="the manifest's encoding, such as cp1252 (default: utf-8)")
    add("--sheet", default="", metavar="NAME", help="the workbook's sheet, where several list photos")
    add("--date-order", choices=("dmy", "mdy", "ymd"), help="the order of day, month and year in 03/04/26")
    add("--timezone", metavar="AREA/CITY", help="the zone of times that name none (default: UTC)")
    add("--catalogue", action="store_true", help="every photo is the shop's own picture, and only a reference")
    add("--download", action="store_true", help="fetch and cache the photos that the manifest links to")


def _add_output(parser: argparse.ArgumentParser, rows: str) -> None:
    parser.add_argument("--csv", type=Path, metavar="FILE", help=f"write {rows}")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="write a report with evidence pictures")


def _column(text: str) -> tuple[str, str]:
    field, equals, name = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("write FIELD=NAME, such as claim='Ticket ID'")
    return field.strip().lower(), name.strip()


def _part(text: str) -> tuple[int, int]:
    part, _, parts = (side.strip() for side in text.partition("/"))
    if not (part.isdecimal() and parts.isdecimal() and 1 <= int(part) <= int(parts) <= _MOST_PARTS):
        raise argparse.ArgumentTypeError(f"write N/M, such as 2/4, with N from 1 to M and M at most {_MOST_PARTS:,}")
    return int(part), int(parts)


def _day(text: str) -> datetime:
    try:
        return datetime.strptime(text.strip(), "%Y-%m-%d").replace(tzinfo=UTC)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is no date: write it like 2026-03-04") from None


def _path(text: str) -> Path:
    if not text:  # an unset shell variable, which Path would take for the current folder
        raise argparse.ArgumentTypeError("a path is empty")
    return Path(text)


def _claim(text: str) -> str:
    """A placeholder will do: an archive of format 1 may hold photos under one."""
    if not text.strip():
        raise argparse.ArgumentTypeError("the id is empty")
    return text.strip()


def _id(text: str) -> str:
    from copydetect.photos.ids import known_id  # its package loads the decoders, which --help has no need of

    if not known_id(text):
        raise argparse.ArgumentTypeError(f"{text!r} is empty, or stands for an unknown id")
    return text.strip()
