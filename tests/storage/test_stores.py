import hashlib
import os
import sys

import pytest

from copydetect.storage import Damaged, LinkingStore, LocalStore, Missing


@pytest.fixture(params=["folder", "linking", pytest.param("bucket", marks=pytest.mark.slow)])
def store(request, tmp_path):
    if request.param == "bucket":
        return request.getfixturevalue("bucket").store()
    return {"folder": LocalStore, "linking": LinkingStore}[request.param](tmp_path / "store")


@pytest.mark.parametrize("harmed", [None, b"", b"go", b"g00d"])
def test_good_bytes_mend_a_missing_or_damaged_file(store, harmed):
    sha256 = hashlib.sha256(b"good").hexdigest()
    if harmed is not None:
        store.put("photos/a", harmed)
    with pytest.raises(Missing if harmed is None else Damaged):
        store.local("photos/a", sha256)
    store.put("photos/a", b"good")
    assert store.get("photos/a") == store.local("photos/a", sha256).read_bytes() == b"good"


def test_a_linked_file_is_read_where_it_lies_and_never_changed(tmp_path):
    store, own = LinkingStore(tmp_path / "store"), tmp_path / "own.jpg"
    own.write_bytes(b"own")
    for key in ("photos/a", "photos/b", "photos/c"):
        store.link(key, own)
    assert list(tmp_path.iterdir()) == [own]  # neither a copy nor a symbolic link

    store.put("photos/b", b"other")
    store.delete("photos/c")
    assert {key: store.get(key) for key, _ in store.keys("photos")} == {"photos/a": b"own", "photos/b": b"other"}
    own.unlink()
    with pytest.raises(Missing, match=r"own\.jpg"):
        store.get("photos/a")


def test_no_folder_is_opened_on_windows(tmp_path, monkeypatch):
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        windows.delattr(os, "open")
        LocalStore(tmp_path).put("photos/a", b"good")
    assert (tmp_path / "photos" / "a").read_bytes() == b"good"
