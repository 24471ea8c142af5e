"""The data registry: a git repository whose tags pin dataset versions, and the DVC remote that holds their files.

Nothing is ever edited in place. A version is made in a clone of its own and pushed, and read from another clone, as
on any other machine. The clones under var/cache share their files through hard links, and can be deleted.

The photos of version 3 are tagged `v3-photos`, and `v3` once the test sets have joined them; other test sets for the
same photos become `v3-2`. The ref `refs/keys/KEY` finds a version by what it was made from, and `refs/purged/TAG` keeps
a purged version's number from being used again. `refs/folders/NAME` names the registry's folder in the DVC remote.
"""

import logging
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from dvc.repo import Repo
from filelock import FileLock

from copydetect.errors import CopydetectError
from copydetect.settings import Workspace
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.git import git, without_credentials
from pipelines.datasets.remote import TOP, Remote, folder_in, naming_dvc, new_folder

# DVC prints advice on standard output, about clones that are gone by the time that anyone reads it.
logging.getLogger("dvc").setLevel(logging.WARNING)

PHOTOS_ONLY = "-photos"
REPORT = "report-"
"""With a run's id, the name of its gate report, which may show photos that are in no dataset version."""
_TAG = re.compile(r"v(\d+)(?:-photos|-(\d+))?")
_CLONES_KEPT = 6


def family(tag: str) -> str:
    """`v3` for `v3`, `v3-photos` and `v3-2`, which all hold the same photos."""
    return tag.partition("-")[0]


@dataclass(frozen=True)
class Purged:
    """`spared` are the addresses of files that stay, as another project holds them too."""

    names: list[str]
    spared: list[str] = field(default_factory=list)


class Registry:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._settings = workspace, workspace.settings.lifecycle
        self.url = self._settings.registry_url or str(workspace.var / "registry" / "datasets.git")
        self.storage = Remote(workspace).url
        self._cache = workspace.var / "cache" / "datasets"
        self._cache.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self._cache.with_suffix(".lock"))
        if not self._settings.registry_url and not Path(self.url).exists():
            git("init", "--bare", "--initial-branch=main", self.url)

    def tags(self) -> list[str]:
        """Every version, oldest first."""
        return sorted(filter(_TAG.fullmatch, self._refs("tags")), key=_order)

    def latest(self) -> Dataset:
        """The newest version that has test sets."""
        whole = [tag for tag in self.tags() if not tag.endswith(PHOTOS_ONLY)]
        if not whole:
            raise CopydetectError("There is no dataset version yet: `copydetect retrain` makes the first.")
        return self.checkout(whole[-1])

    def find(self, key: str) -> Dataset | None:
        """The version that was published under this key."""
        commit = self._refs("keys").get(key)
        return next((self.checkout(tag) for tag, at in self._refs("tags").items() if at == commit), None)

    def next_tag(self, photos: str = "") -> str:
        """The tag for new photos or, given the tag of some photos, for new test sets on them."""
        taken = [_order(tag) for tag in self._refs("tags") | self._refs("purged") if _TAG.fullmatch(tag)]
        if not photos:
            return f"v{max((number for number, _ in taken), default=0) + 1}{PHOTOS_ONLY}"
        variant = max(variant for number, variant in taken if number == _order(photos)[0]) + 1
        return family(photos) if variant == 1 else f"{family(photos)}-{variant}"

    def checkout(self, tag: str) -> Dataset:
        """The version's files on this machine, read-only."""
        self.require(tag)
        clone = self._cache / self._refs("tags")[tag]
        with self._lock:
            self._heed_purges()
            if not clone.exists():
                with self._clone() as fresh:
                    git("checkout", "--detach", f"refs/tags/{tag}", cwd=fresh)
                    with self._dvc(fresh, Remote(self._workspace, _pinned(fresh, "HEAD")[0])) as dvc:
                        dvc.pull()
                    self._keep(fresh, clone)
            clone.touch()
        return Dataset(clone / "data", tag, yaml.safe_load((clone / "data.dvc").read_text())["outs"][0]["md5"])

    def require(self, tag: str) -> None:
        if tag not in (tags := self.tags()):
            known = ", ".join(tag for tag in tags if not tag.endswith(PHOTOS_ONLY)) or "none yet"
            raise CopydetectError(f"There is no dataset version {tag!r}. The versions are: {known}.")

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """An empty folder for a new version, which vanishes unless it is published."""
        with self._clone() as clone:
            (clone / "data.dvc").unlink(missing_ok=True)
            (clone / "data").mkdir()
            yield clone / "data"

    def publish(self, draft: Path, tag: str, key: str, message: str) -> Dataset:
        """Commit, tag and push. The files go first, so that no tag ever names a file that isn't there."""
        clone = draft.parent
        with self._lock:
            if not (clone / ".dvc").exists():
                Repo.init(str(clone)).close()
            folder = min(folders := self._refs("folders"), default=new_folder())
            remote = Remote(self._workspace, folder)
            with self._dvc(clone, remote) as dvc, dvc.config.edit("repo") as shared:
                shared["core"].update(remote="storage", analytics=False, check_update=False)
                shared["remote"]["storage"] = remote.config(keys=False)
            with self._dvc(clone, remote) as dvc:  # anew, since an edit makes DVC forget the settings that it was given
                dvc.add(str(draft))
                git("add", "--all", cwd=clone)
                git("commit", "--allow-empty", "--message", f"{tag}: {message}", cwd=clone)
                if not folders:  # before any file, so that a purge finds those of a push that was cut short
                    git("push", "origin", f"HEAD:refs/folders/{folder}", cwd=clone)
                dvc.push()
            refs = ("HEAD:refs/heads/main", f"HEAD:refs/tags/{tag}", f"+HEAD:refs/keys/{key}")
            git("push", "--atomic", "origin", *refs, cwd=clone)
            self._keep(clone, self._cache / git("rev-parse", "HEAD", cwd=clone))
        return self.checkout(tag)

    def purge(self, version: str, *, shared: bool = False) -> Purged:
        """Delete every tag of the version's photos, and the files that no other version holds.

        `shared` allows deleting from the top of a remote that other projects use.
        """
        commits = self._refs("tags") | self._refs("purged")  # a purge that was cut short can be run again
        tags = sorted(tag for tag in commits if family(tag) == family(version))
        if not tags:
            self.require(version)
        with self._lock:
            try:
                with self._clone() as clone:
                    moves = [ref for tag in tags for ref in (f"+{commits[tag]}:refs/purged/{tag}", f":refs/tags/{tag}")]
                    git("push", "--atomic", "origin", *moves, cwd=clone)
                    return Purged(tags, self._delete_files(clone, tags, shared))
            finally:
                self._heed_purges()

    def _delete_files(self, clone: Path, tags: list[str], shared: bool) -> list[str]:
        """Returns the addresses of those that stay, as another project has them too."""
        live, purged = self._refs("tags"), self._refs("purged")
        pins = {tag: _pinned(clone, commit) for tag, commit in (live | purged).items()}

        def listings(some: Iterable[str], folder: str) -> set[str]:
            return {pins[tag][1] for tag in some if pins[tag][0] == folder}

        spared: set[str] = set()
        for folder in (*self._refs("folders"), TOP):
            remote, kept = Remote(self._workspace, folder), listings(live, folder)
            with self._dvc(clone, remote) as dvc:
                files = dvc.cloud.get_remote_odb()
                if folder:
                    remote.clear(files, listings(tags, folder), kept)
                elif own := listings(tags, folder):
                    spared = remote.withdraw(files, own, kept, listings(purged, folder), shared=shared)
        return [f"{self.storage.rstrip('/')}/files/md5/{name[:2]}/{name[2:]}" for name in sorted(spared)]

    def pull_command(self, tag: str) -> str:
        """A shell command that fetches the version with git and DVC alone."""
        address = shlex.quote(without_credentials(self.url))
        return f"git clone --branch {tag} {address} dataset-{tag} && dvc --cd dataset-{tag} pull"

    def _heed_purges(self) -> None:
        """Empty this machine's cache if a version has been purged since it last looked."""
        purged, seen = " ".join(sorted(self._refs("purged"))), self._cache / "purged"
        if purged != (seen.read_text() if seen.exists() else ""):
            for folder in [*self._clones(), *self._cache.glob("files"), *self._cache.glob("state")]:
                shutil.rmtree(folder)
            seen.write_text(purged)

    def _clones(self) -> list[Path]:
        """The least recently used first."""
        return sorted(self._cache.glob("[0-9a-f]" * 8 + "*"), key=lambda folder: folder.stat().st_mtime)

    def _refs(self, kind: str) -> dict[str, str]:
        prefix = f"refs/{kind}/"
        lines = map(str.split, git("ls-remote", "--refs", "--", self.url, f"{prefix}*").splitlines())
        return {ref.removeprefix(prefix): commit for commit, ref in lines}

    @contextmanager
    def _clone(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._cache, prefix="draft-") as folder:
            clone = Path(folder) / "clone"
            git("clone", *(["--branch=main"] if "main" in self._refs("heads") else []), "--", self.url, clone)
            yield clone

    @contextmanager
    def _dvc(self, clone: Path, remote: Remote) -> Iterator[Repo]:
        # The remote is today's, whatever the commit says: the workspace may have moved since. It has a name of its
        # own, or DVC would mix the two's settings.
        config = {
            "core": {"remote": "today", "site_cache_dir": str(self._cache / "state")},
            "cache": {"dir": str(self._cache / "files"), "type": "hardlink,copy"},
            "remote": {"today": remote.config(keys=True)},
        }
        with naming_dvc(remote.url), Repo(str(clone), config=config) as dvc:
            yield dvc

    def _keep(self, clone: Path, place: Path) -> None:
        clone.rename(place)
        for unused in self._clones()[:-_CLONES_KEPT]:
            shutil.rmtree(unused)


def _pinned(clone: Path, commit: str) -> tuple[str, str]:
    """The folder of the remote that holds the commit's files, and the hash of DVC's listing of them."""
    config, pin = (git("show", f"{commit}:{file}", cwd=clone) for file in (".dvc/config", "data.dvc"))
    return folder_in(config), yaml.safe_load(pin)["outs"][0]["md5"]


def _order(tag: str) -> tuple[int, int]:
    """(3, 0) for `v3-photos`, (3, 1) for `v3`, (3, 2) for `v3-2`."""
    number, _, variant = tag.removeprefix("v").partition("-")
    return int(number), 0 if tag.endswith(PHOTOS_ONLY) else int(variant or 1)
