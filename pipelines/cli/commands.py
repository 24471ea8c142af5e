"""The lifecycle's commands. Each imports what it needs when it runs."""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from copydetect.cli import console
from pipelines.request import FORM, read_number

if TYPE_CHECKING:
    from copydetect.settings import Workspace

Command = Callable[["Workspace", argparse.Namespace], int | None]


def register(subparsers: Any) -> None:
    run = _add(subparsers, "run", _run, "Run the lifecycle through Airflow, then find the reused photos in a folder.")
    run.add_argument("folder", nargs="?", type=Path, metavar="FOLDER", help="default: the synthetic sample")
    _add_parameter(run, "preset")

    retrain = _add(subparsers, "retrain", _retrain, "Train a candidate, and make it live if it passes the gate.")
    for name in FORM:
        _add_parameter(retrain, name)
    retrain.add_argument("--export", type=Path, metavar="FOLDER", help="copy the release there, if it goes live")

    _add(subparsers, "up", _up, "Run Airflow, MLflow and the service until Ctrl-C.")
    status = _add(subparsers, "status", _status, "Show the live release, and whatever is out of step with it.")
    status.add_argument("--json", action="store_true", help="print JSON")
    _add(subparsers, "adopt", _adopt, "Make this version's starter release live, while the present one answers.")
    _add(subparsers, "rollback", _rollback, "Go back to the release that was live before.")
    promote = _add(subparsers, "promote", _promote, "Make a model version live, with no gate.")
    promote.add_argument("version", nargs="?", type=int, metavar="VERSION", help="default: the champion alias's")
    lineage = _add(subparsers, "lineage", _lineage, "Print a release's model version, run, dataset and code as JSON.")
    lineage.add_argument("release", nargs="?", metavar="RELEASE", help="as a verdict names it; default: the live one")

    about = "List, fetch and purge dataset versions."
    dataset = subparsers.add_parser("dataset", help=about, description=about).add_subparsers(required=True)
    _add(dataset, "list", _list_datasets, "List the dataset versions.")
    pull = _add(dataset, "pull", _pull, "Fetch a dataset version into a new folder.")
    pull.add_argument("version", metavar="VERSION", help="a tag, such as v3")
    pull.add_argument("folder", type=Path, metavar="FOLDER")
    pull.add_argument("--registry", metavar="URL", help="the data registry's git address, in place of a workspace")
    purge = _add(dataset, "purge", _purge, "Delete a dataset version for good, and the pictures made from it.")
    purge.add_argument("version", metavar="VERSION", help="a tag, such as v3")
    purge.add_argument(
        "--shared-remote", action="store_true", help="also delete files that lie among other projects' in the remote"
    )


def _add(subparsers: Any, name: str, command: Command, about: str) -> argparse.ArgumentParser:
    def run(arguments: argparse.Namespace) -> int:
        from copydetect.settings import Workspace

        return command(Workspace.open(arguments.workspace), arguments) or 0

    parser: argparse.ArgumentParser = subparsers.add_parser(name, help=about, description=about)
    parser.set_defaults(run=run)
    return parser


def _add_parameter(parser: argparse.ArgumentParser, name: str) -> None:
    """A flag for one field of Airflow's form, with the same limits."""
    field = FORM[name]

    def number(text: str) -> float:
        try:
            return read_number(field, text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    parser.add_argument(
        f"--{name.replace('_', '-')}",
        type=number if "minimum" in field else str,
        choices=list(filter(None, field.get("enum", ()))) or None,
        help=f"{field['title']}. {field['description']}",
    )


def _parameters(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in FORM if (value := getattr(arguments, name, None)) is not None}


def _run(workspace: "Workspace", arguments: argparse.Namespace) -> int:
    from pipelines.cli.run import run

    return run(workspace, arguments.folder, _parameters(arguments))


def _retrain(workspace: "Workspace", arguments: argparse.Namespace) -> None:
    from pipelines.cli.retrain import retrain

    retrain(workspace, _parameters(arguments), arguments.export)


def _up(workspace: "Workspace", arguments: argparse.Namespace) -> None:
    from pipelines.servers.up import up

    up(workspace)


def _status(workspace: "Workspace", arguments: argparse.Namespace) -> None:
    from pipelines.cli.status import in_words, status

    found = status(workspace)
    print(json.dumps(found, indent=2) if arguments.json else in_words(found))


def _adopt(workspace: "Workspace", arguments: argparse.Namespace) -> None:
    from copydetect.archive import require_archive
    from pipelines.stages.adopt import adopt

    require_archive(workspace)
    print(*adopt(workspace, console.note), sep="\n")


def _rollback(workspace: "Workspace", arguments: argparse.Namespace) -> None:
    from pipelines.stages.rollback import rollback

    print(f"Rolled back: {rollback(workspace).summary}.")


def _promote(workspace: "Workspace", arguments: argparse.Namespace) -> None:
    from pipelines.stages.promote import promote
    from pipelines.tracking.champion import follow_alias

    if arguments.version is None:
        live = follow_alias(workspace, console.note)
    else:
        live = promote(workspace, arguments.version, progress=console.note)
    print(f"{live.summary.capitalize()}." if live else "There is no release yet: `copydetect retrain` makes one.")


def _lineage(workspace: "Workspace", arguments: argparse.Namespace) -> None:
    from pipelines.cli.status import lineage

    print(json.dumps(lineage(workspace, arguments.release), indent=2))


def _list_datasets(workspace: "Workspace", arguments: argparse.Namespace) -> None:
    from pipelines.datasets.registry import Registry

    if tags := Registry(workspace).tags():
        print("\n".join(tags))
    else:
        print("There are no dataset versions. `copydetect retrain` makes one.", file=sys.stderr)


def _pull(workspace: "Workspace", arguments: argparse.Namespace) -> None:
    from pipelines.datasets.pull import pull

    pull(workspace, arguments.version, arguments.folder, arguments.registry)
    print(f"Dataset {arguments.version} is in {arguments.folder}.")


def _purge(workspace: "Workspace", arguments: argparse.Namespace) -> None:
    from pipelines.stages.purge import purge

    gone = purge(workspace, arguments.version, shared=arguments.shared_remote)
    print(f"Deleted {', '.join(gone.names)}, and the pictures that MLflow kept of them.")
    if gone.spared:
        print("These files stay, since another project's folder holds them too:", *gone.spared, sep="\n  ")
    if workspace.settings.lifecycle.mlflow_url:
        print("If MLflow's artifacts are in a versioned bucket, their older versions stay: MLflow can't delete those.")
