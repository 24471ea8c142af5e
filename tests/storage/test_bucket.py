"""Versioned buckets, and users with few rights."""

import logging
import re
from datetime import UTC, datetime, timedelta

import pytest

from copydetect.errors import CopydetectError
from copydetect.settings import Settings, Workspace
from copydetect.storage import Missing, Unavailable, Undeletable, Unlistable
from pipelines.datasets.git import git
from pipelines.datasets.registry import Registry
from pipelines.datasets.remote import Remote
from pipelines.stages.ingest import waiting

pytestmark = pytest.mark.slow
NO_LIST = {"ListBucket": "*"}
# SeaweedFS answers 404 for a missing key whatever the rights. This makes it answer 403, as Amazon does.
REFUSED = {"GetObject": "archive/photos/*"}


def in_bucket(bucket, root):
    storage = bucket.access()
    places = {"dvc_url": f"s3://{bucket.name}/datasets", "inbox": f"s3://{bucket.name}/inbox"}
    return Workspace(root, Settings(storage=storage, lifecycle={"dvc_endpoint": storage["endpoint"], **places}))


def publish(registry, *names):
    with registry.draft() as draft:
        for name in names:
            (draft / name).write_text(name)
        registry.publish(draft, registry.next_tag(), "-".join(names), "photos")


@pytest.mark.parametrize("status", ["Enabled", "Suspended"])
def test_deleting_leaves_no_version(bucket, status):
    store = bucket.store()
    store.put("photos/a", b"from before versioning")
    bucket.versioning()
    store.put("photos/a", b"first")
    store.put("photos/a", b"second")
    store.put("photos/ab", b"another photo")
    bucket.versioning(status)
    for _ in range(2):
        store.delete("photos/a")
        assert bucket.contents() == [b"another photo"]


@pytest.mark.parametrize("denied", [NO_LIST, {"DeleteObjectVersion": "*"}], ids=str)
def test_bytes_that_may_not_be_deleted_are_named_and_go_once_they_may(bucket, denied):
    store = bucket.store()
    with bucket.denying(**denied):
        store.put("photos/a", b"unversioned")
        store.delete("photos/a")
        bucket.versioning()
        store.put("photos/a", b"versioned")
        with pytest.raises(Undeletable, match=r"photos/a is hidden, but .* still holds its bytes"):
            store.delete("photos/a")
    assert bucket.contents() == [b"versioned"]
    store.delete("photos/a")
    assert bucket.contents() == []


@pytest.mark.parametrize("denied", [REFUSED, REFUSED | NO_LIST], ids=str)
def test_a_refusal_of_a_key_that_is_not_there_means_missing(bucket, denied):
    with bucket.denying(**denied):
        for read in (bucket.store().get, lambda key: bucket.store().local(key, "")):
            with pytest.raises(Missing) as raised:
                read("photos/a")
            assert "AccessDenied" in str(raised.value.__cause__)


@pytest.mark.parametrize("denied", [REFUSED, {"GetObject": "*"} | NO_LIST], ids=str)
def test_a_file_that_may_not_be_read_is_not_taken_for_missing(bucket, denied):
    bucket.store().put("photos/a", b"there")
    with bucket.denying(**denied), pytest.raises(Unavailable, match="AccessDenied"):
        bucket.store().get("photos/a")


def test_what_needs_a_listing_names_the_right(bucket, tmp_path):
    with bucket.denying(**NO_LIST):
        with pytest.raises(Unlistable, match="s3:ListBucket"):
            list(bucket.store().keys("photos"))
        with pytest.raises(CopydetectError, match="s3:ListBucket"):
            waiting(in_bucket(bucket, tmp_path))


def test_a_purge_leaves_no_version_and_takes_nothing_of_others(bucket, tmp_path):
    bucket.versioning()
    registry, neighbour = (Registry(in_bucket(bucket, tmp_path / name)) for name in ("ours", "theirs"))
    publish(neighbour, "same")
    publish(registry, "forgotten", "kept", "same")
    publish(registry, "kept")

    with bucket.denying(DeleteObjectVersion="*"), pytest.raises(Unavailable, match="still holds its bytes"):
        registry.purge("v1")
    registry.purge("v1")
    assert bucket.contents() == [b"kept", b"same"]
    assert (registry.checkout("v2-photos").folder / "kept").read_text() == "kept"


def test_dvc_and_the_inbox_sign_with_the_storage_settings_and_commit_no_key(bucket, tmp_path, caplog):
    workspace = in_bucket(bucket, tmp_path)
    bucket.s3.put_object(Bucket=bucket.name, Key="inbox/monday.zip", Body=b"export")
    with caplog.at_level(logging.DEBUG, "botocore.auth"):  # SeaweedFS accepts any region
        publish(registry := Registry(workspace), "photo")
        assert waiting(workspace, datetime.now(UTC) + timedelta(hours=1)) == ["monday.zip"]
    assert set(re.findall(r"\d{8}/([\w-]+)/s3/aws4_request", caplog.text)) == {workspace.settings.storage.region}
    history = git("--git-dir", registry.url, "log", "--all", "--patch")
    assert f"region = {workspace.settings.storage.region}" in history and "access_key" not in history


def test_the_archives_keys_go_to_no_other_server(bucket, tmp_path):
    lifecycle = {"dvc_url": "s3://other/datasets", "dvc_endpoint": "http://127.0.0.1:1"}
    remote = Remote(Workspace(tmp_path, Settings(storage=bucket.access(), lifecycle=lifecycle)))
    assert remote.config(keys=True) == {"url": "s3://other/datasets", "endpointurl": "http://127.0.0.1:1"}


@pytest.fixture
def on_bucket(bucket, workspace):
    lines = (f'storage.{name} = "{value}"\n' for name, value in bucket.access().items())
    (workspace.root / "copydetect.toml").write_text("".join(lines))


def test_forget_leaves_no_version_of_the_photo(bucket, on_bucket, run, scenes, tmp_path):
    bucket.versioning()
    (tmp_path / "claims.csv").write_text(f"photo,claim\n{scenes}/scene0.jpg,C0\n{scenes}/scene1.jpg,C1\n")
    photos = {(scenes / f"scene{number}.jpg").read_bytes(): number for number in range(2)}
    assert run("add", tmp_path / "claims.csv").status == 0

    with bucket.denying(DeleteObjectVersion="*"):
        refused = run("forget", "--claim", "C0")
    assert refused.status == 1 and "still holds its bytes" in refused.err
    run("forget", "--claim", "C0")
    assert [photos[content] for content in bucket.contents() if content in photos] == [1]
