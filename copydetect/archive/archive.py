"""The archive: a database, which is the truth, and a store for the files that it names."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from copydetect.archive.answers import Answers
from copydetect.archive.cases.events import Events
from copydetect.archive.cases.history import History
from copydetect.archive.cases.overview import Overview
from copydetect.archive.cases.policy import Policy
from copydetect.archive.cases.queue import Cases
from copydetect.archive.changes import Changes
from copydetect.archive.database import Database, database_url
from copydetect.archive.datasets import Datasets
from copydetect.archive.forgetting import Forgetting
from copydetect.archive.holders import Holders
from copydetect.archive.identity import open_pair
from copydetect.archive.ignored import IgnoreList
from copydetect.archive.losses import Losses
from copydetect.archive.matches import Matches
from copydetect.archive.notes import Notes
from copydetect.archive.readings import Readings
from copydetect.archive.records import Records
from copydetect.archive.releases import Releases
from copydetect.archive.reviews import Reviews
from copydetect.archive.shards import Shards
from copydetect.archive.tokens import Tokens
from copydetect.archive.unchecked import Unchecked
from copydetect.archive.values import Forgotten
from copydetect.archive.vectors import Vectors
from copydetect.errors import CopydetectError
from copydetect.settings import Workspace
from copydetect.storage import LinkingStore, Store, open_store

DATABASE = Path("var/archive/archive.db")  # where an embedded workspace has them
FILES = Path("var/archive/files")


def require_archive(workspace: Workspace) -> None:
    """For what would be misled by the new archive that `Archive.open` makes in the wrong folder."""
    if not workspace.settings.archive.url and not (workspace.root / DATABASE).parent.exists():
        raise CopydetectError(f"{workspace.root} has no archive: name the workspace with --workspace.")


class Archive:
    """Safe to share between threads, and to open from many processes. Its faults are `storage.Unavailable`."""

    def __init__(self, database: Database, store: Store, scratch: Path, downloads: Path | None = None) -> None:
        """`scratch` is a folder for files in the making."""
        self.database, self.store, self.scratch = database, store, scratch
        self.answers = Answers(database)
        self.cases = Cases(database)
        self.changes = Changes(database)
        self.datasets = Datasets(database)
        self.events = Events(database)
        self.forgetting = Forgetting(database, store, downloads)
        self.history = History(database)
        self.holders = Holders(database)
        self.ignored = IgnoreList(database)
        self.losses = Losses(database, store)
        self.matches = Matches(database)
        self.notes = Notes(database)
        self.overview = Overview(database)
        self.readings = Readings(database)
        self.records = Records(database, store)
        self.releases = Releases(database, store)
        self.reviews = Reviews(database)
        self.rules = Policy(database)
        self.shards = Shards(database, store)
        self.tokens = Tokens(database)
        self.unchecked = Unchecked(database)
        self.vectors = Vectors(database)

    @classmethod
    def open(cls, workspace: Workspace, *, copy_of: str = "") -> Self:
        """Creates the workspace's archive if it has none. `copy_of` is the id of an archive that is to fill it."""
        root, settings, cache = workspace.root, workspace.settings, workspace.var / "cache"
        store = open_store(settings.storage, root, root / FILES, cache)
        url = database_url(settings.archive.url, root, root / DATABASE)
        database, store = open_pair(url, store, settings.storage.url or str(root / FILES), copy_of)
        return cls(database, store, cache, workspace.var / "downloads")

    @classmethod
    def temporary(cls, folder: Path) -> Self:
        """One that needn't survive a crash, and links to its photos' files instead of copying them."""
        database = Database(database_url(None, folder, folder / DATABASE), durable=False)
        return cls(database, LinkingStore(folder / FILES), folder)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def ping(self) -> None:
        """Raises Unavailable unless the database answers."""
        self.changes.head()

    def read(self, digest: str) -> bytes:
        """A photo's file. Raises `storage.Missing` if it has been forgotten, and Damaged if it is lost."""
        return self.losses.read(digest)

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Waits for every other holder of this name, on any machine. A thread may take it again."""
        with self.database.lock(name):
            yield

    def forget(self, *, claim: str = "", customer: str = "") -> Forgotten:
        return self.forgetting.forget(claim, customer)
