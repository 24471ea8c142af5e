"""A purge deletes this registry's files, and nobody else's."""

import hashlib
import shutil

import pytest
from dvc.repo import Repo

from copydetect.errors import CopydetectError
from copydetect.settings import Workspace
from pipelines.datasets.git import git
from pipelines.datasets.registry import Registry


@pytest.fixture
def remote(tmp_path):
    return tmp_path / "the team's remote"


@pytest.fixture
def registry(configure, remote):
    return Registry(configure(f'[lifecycle]\ndvc_url = "{remote}"\n'))


def write(folder, names):
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).write_text(name)


def publish(registry, *names):
    with registry.draft() as draft:
        write(draft, names)
        registry.publish(draft, registry.next_tag(), "-".join(names), "photos")


def project(folder, remote, names, tracked="data"):
    """A DVC project that has pushed these files."""
    write(folder, [])
    write(folder / "data", names)
    with Repo.init(str(folder), no_scm=True, force=True) as dvc, dvc.config.edit("repo") as config:
        config["core"].update(remote="storage", site_cache_dir=str(folder.with_name("state")))
        config["remote"]["storage"] = {"url": str(remote)}
    with Repo(str(folder)) as dvc:
        dvc.add(str(folder / tracked))
        dvc.push()
    shutil.rmtree(folder / "data" if tracked == "data" else folder / ".dvc" / "cache")
    return folder


def publish_as_the_first_release_did(registry, clone, *names):
    git("clone", registry.url, clone)
    project(clone, registry.storage, names)
    git("add", "data.dvc", ".dvc/config", cwd=clone)
    git("commit", "--message", "photos", cwd=clone)
    git("push", "origin", "HEAD:refs/heads/main", f"HEAD:refs/tags/{registry.next_tag()}", cwd=clone)


def held(folder):
    """The contents of its files, but for DVC's listings."""
    return sorted(file.read_text() for file in folder.rglob("*") if file.is_file() and file.suffix != ".dir")


def pulled(registry, tag):
    return held(registry.checkout(tag).folder)


def test_other_projects_and_registries_keep_their_files_even_the_very_same(registry, remote, workspace, tmp_path):
    other = project(tmp_path / "other", remote, ["same", "theirs"])
    neighbour = Registry(Workspace(tmp_path / "neighbour", Workspace.open(workspace.root).settings))
    publish(neighbour, "same", "kept")
    publish(registry, "same", "kept")
    publish(registry, "kept")

    assert registry.purge("v1").names == ["v1-photos"]
    with Repo(str(other)) as dvc:
        dvc.gc(workspace=True, cloud=True, force=True)  # nor does their cleaning take ours
    assert sorted(map(held, remote.iterdir())) == [["kept"], ["kept", "same"], ["same", "theirs"]]
    assert pulled(registry, "v2-photos") == ["kept"]


def test_the_files_of_a_version_that_was_never_tagged_go_too(registry, remote):
    with registry.draft() as draft, pytest.raises(CopydetectError, match="git push"):
        write(draft, ["stray"])
        registry.publish(draft, "v1-photos", "no ref can be called this", "photos")
    publish(registry, "forgotten")
    assert held(remote) == ["forgotten", "stray"]
    registry.purge("v1")
    assert [file for file in remote.rglob("*") if file.is_file()] == []


@pytest.mark.parametrize("settings", ["", '[lifecycle]\ndvc_url = "remote"\n'])
def test_a_version_of_the_first_release_is_purged_where_nobody_else_has_files(configure, settings, tmp_path):
    workspace = configure(settings)
    registry = Registry(workspace)
    publish_as_the_first_release_did(registry, tmp_path / "one", "forgotten", "kept")
    publish_as_the_first_release_did(registry, tmp_path / "two", "kept")
    publish(registry, "kept", "new")

    for _ in range(2):
        registry.purge("v1")
        assert held(workspace.root / registry.storage) == ["kept", "kept", "new"]
    assert (pulled(registry, "v2-photos"), pulled(registry, "v3-photos")) == (["kept"], ["kept", "new"])


def test_among_other_projects_files_a_purge_asks_first_and_spares_what_they_list(registry, remote, run, tmp_path):
    publish_as_the_first_release_did(registry, tmp_path / "one", "forgotten", "same")
    project(tmp_path / "other", remote, ["same", "theirs"])
    project(tmp_path / "third", remote, ["single"], tracked="data/single")

    refused = run("dataset", "purge", "v1")
    assert refused.status == 1 and "--shared-remote" in refused.err
    assert held(remote) == ["forgotten", "same", "single", "theirs"]

    done, same = run("dataset", "purge", "v1", "--shared-remote"), hashlib.md5(b"same").hexdigest()
    assert (done.status, done.out.splitlines()[2:]) == (0, [f"  {remote}/files/md5/{same[:2]}/{same[2:]}"])
    assert held(remote) == ["same", "single", "theirs"]


def test_nothing_is_deleted_while_another_versions_listing_is_lost(registry, remote):
    publish(registry, "kept")
    (listing,) = remote.rglob("*.dir")
    publish(registry, "forgotten", "kept")
    listing.unlink()
    with pytest.raises(CopydetectError, match=listing.name):
        registry.purge("v2")
    assert held(remote) == ["forgotten", "kept"]
