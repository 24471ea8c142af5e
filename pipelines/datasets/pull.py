"""Fetching a dataset version into a folder of the user's own."""

import shutil
import tempfile
from pathlib import Path

from dvc.repo import Repo

from copydetect.errors import CopydetectError
from copydetect.settings import Workspace
from pipelines.datasets.git import git, without_credentials
from pipelines.datasets.registry import Registry
from pipelines.datasets.remote import naming_dvc


def pull(workspace: Workspace, tag: str, folder: Path, registry_url: str | None = None) -> None:
    """With `registry_url` the workspace has no part in it: the tag's own commit says where its files are."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CopydetectError(f"{folder} is in the way: name a folder that is new or empty.")
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".pull-") as scratch:
        clone = Path(scratch) / "clone"
        if registry_url:
            git("clone", f"--branch={tag}", "--", registry_url, clone)
            with naming_dvc(f"of {without_credentials(registry_url)}"), Repo(str(clone)) as dvc:
                dvc.pull()
        else:
            shutil.copytree(Registry(workspace).checkout(tag).folder, clone / "data", copy_function=shutil.copyfile)
        (clone / "data").replace(folder)
