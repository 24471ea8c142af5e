"""The DVC remote of the data registry, which other projects may use too.

DVC keeps equal bytes once, and can't say whose they are. So each registry has a folder of its own in the remote.
Versions that copydetect 0.1.0 made lie at the remote's top, among everybody's files.
"""

import json
import re
import secrets
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from dvc.exceptions import DvcException
from dvc_data.hashfile.db import HashFileDB

from copydetect.errors import CopydetectError
from copydetect.settings import Workspace
from copydetect.settings.stores import StorageSettings
from copydetect.storage import Unavailable, open_store

TOP = ""
_FOLDER = re.compile(r"""/(copydetect-[0-9a-f]{16})["']?$""", re.MULTILINE)
_LISTING = ".dir"  # ends the hash of a file in which DVC lists a folder's files
_DELETED_AT_ONCE = 16


@contextmanager
def naming_dvc(remote: str) -> Iterator[None]:
    """Turn DVC's failures within the block into one line."""
    try:
        yield
    except (DvcException, OSError) as error:
        raise Unavailable(f"DVC failed with the remote {remote}: {' '.join(str(error).split())[:300]}") from error


def new_folder() -> str:
    return f"copydetect-{secrets.token_hex(8)}"


def folder_in(config: str) -> str:
    """The folder that a version's .dvc/config names."""
    found = _FOLDER.search(config)
    return found[1] if found else TOP


class Remote:
    """One folder of the remote, or its top."""

    def __init__(self, workspace: Workspace, folder: str = TOP) -> None:
        settings, storage = workspace.settings.lifecycle, workspace.settings.storage
        top = settings.dvc_url or str(workspace.var / "registry" / "files")
        if "://" not in top:
            top = str(workspace.root / top)
        self.url = f"{top.rstrip('/')}/{folder}" if folder else top
        self._cache = workspace.var / "cache" / "datasets"
        self._bucket: StorageSettings | None = None
        if self.url.startswith("s3://"):
            # The archive's keys and region mean nothing to another server.
            same_server = settings.dvc_endpoint.rstrip("/") == (storage.endpoint or "").rstrip("/")
            access = storage if same_server else StorageSettings(endpoint=settings.dvc_endpoint or None)
            self._bucket = access.model_copy(update={"url": self.url})

    def config(self, *, keys: bool) -> dict[str, str]:
        """DVC's settings for it. Without `keys` they may be committed."""
        config: dict[str, str | None] = {"url": self.url}
        if bucket := self._bucket:
            config.update(endpointurl=bucket.endpoint, region=bucket.region)
            if keys and bucket.secret_key:
                config.update(access_key_id=bucket.access_key, secret_access_key=bucket.secret_key.get_secret_value())
        return {name: value for name, value in config.items() if value}

    def clear(self, files: HashFileDB, purged: set[str], kept: set[str]) -> None:
        """In our own folder: delete all that the listings `kept` don't name, half-pushed versions too."""
        present = set(files.all())
        needed = self._needed(files, present, kept)
        # By their listings first: an attempt that a versioned bucket refused has hidden some, and not deleted them.
        listed = purged | _named(files, purged & present)
        self._delete(files, listed - needed)
        self._delete(files, present - listed - needed)

    def withdraw(
        self, files: HashFileDB, purged: set[str], kept: set[str], earlier: set[str], *, shared: bool
    ) -> set[str]:
        """At the top: delete what the listings `purged` name, unless another listing does too.

        `kept` and `earlier` are the listings of our other versions, live and purged. Returns the files that stay for
        another project's sake. One that tracks single files leaves no listing, so `shared` has to accept that risk.
        """
        present = set(files.all())
        unwanted = (purged | _named(files, purged & present)) - self._needed(files, present, kept)
        foreign = present - _named(files, (purged | kept | earlier) & present)
        if unwanted & present and foreign and not shared:
            raise CopydetectError(
                f"The version's {len(unwanted):,} files are still in {self.url}, which holds {len(foreign):,} that "
                "aren't this registry's, and DVC keeps equal files once. Make sure that no other project there tracks "
                "one of these photos as a single file, then run this again with --shared-remote."
            )
        theirs = _named(files, [name for name in foreign if name.endswith(_LISTING)])
        self._delete(files, unwanted - theirs)
        return unwanted & theirs & present

    def _needed(self, files: HashFileDB, present: set[str], kept: Collection[str]) -> set[str]:
        if lost := set(kept) - present:
            raise CopydetectError(
                f"{self.url} lacks {min(lost)}, which lists the files of another dataset version, so none can be "
                "deleted safely. Put it back or purge that version too, and run this again."
            )
        return _named(files, kept)

    def _delete(self, files: HashFileDB, names: set[str]) -> None:
        """The listings go last, as a second attempt needs them."""
        # Not through DVC, which would leave the older versions in a versioned bucket.
        store = self._bucket and open_store(self._bucket, Path(), Path(), self._cache)

        def delete(name: str) -> None:
            if store:
                store.delete(f"files/md5/{name[:2]}/{name[2:]}")
            else:
                files.delete(name)

        listings = {name for name in names if name.endswith(_LISTING)}
        with ThreadPoolExecutor(_DELETED_AT_ONCE) as pool:
            for some in (names - listings, listings):
                list(pool.map(delete, some))


def _named(files: HashFileDB, listings: Collection[str]) -> set[str]:
    """The listings, and the files in them."""
    names = set(listings)
    for listing in listings:
        path = files.oid_to_path(listing)
        try:
            names.update(entry["md5"] for entry in json.loads(files.fs.cat_file(path)))
        except (ValueError, KeyError) as error:
            raise CopydetectError(f"DVC's list of files {path} is damaged: put it back, and run this again.") from error
    return names
