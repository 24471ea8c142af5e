"""Which shards each encoder's index has, and their files."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path

import sqlalchemy as sa

from copydetect.archive.changes import ChangeKind, log
from copydetect.archive.database import Database
from copydetect.archive.schema import shards
from copydetect.storage import Store, checksum

FOLDER = "indexes"


@dataclass(frozen=True)
class Shard:
    """The encoder's vectors with ids from `first` to `last`, as they stood at change `built_at`."""

    key: str
    encoder: str
    sha256: str
    first: int
    last: int
    photos: int
    built_at: int


class Shards:
    def __init__(self, database: Database, store: Store) -> None:
        self._database, self._store = database, store

    def all(self) -> list[Shard]:
        return [Shard(*row) for row in self._database.rows(sa.select(shards).order_by(shards.c.first))]

    def of(self, encoder: str) -> list[Shard]:
        return [shard for shard in self.all() if shard.encoder == encoder]

    def file(self, shard: Shard) -> Path:
        """Raises Missing or Damaged."""
        return self._store.local(shard.key, shard.sha256)

    def publish(
        self, file: Path, encoder: str, span: tuple[int, int], photos: int, built_at: int, replacing: Collection[Shard]
    ) -> bool:
        """False, and nothing changes, if another builder has covered any of the span in the meantime."""
        first, last = span
        sha256 = checksum(file)
        key = f"{FOLDER}/{encoder}-{first}-{last}-{built_at}-{sha256[:16]}.faiss"
        self._store.put(key, file)
        overlapping = sa.and_(shards.c.encoder == encoder, shards.c.first <= last, shards.c.last >= first)
        replaced = {shard.key for shard in replacing}
        with self._database.write() as transaction:
            present = set(transaction.execute(sa.select(shards.c.key).where(overlapping)).scalars())
            if present == replaced:
                transaction.execute(shards.delete().where(overlapping))
                transaction.insert(shards, [asdict(Shard(key, encoder, sha256, first, last, photos, built_at))])
                log(transaction, ChangeKind.SHARDS, encoder)
        # A process that has one of these mapped keeps it until it lets go.
        for unused in replaced - {key} if present == replaced else {key} - present:
            self._store.delete(unused)
        return present == replaced

    def drop_stale_copies(self) -> None:
        self._store.drop_copies(FOLDER, {shard.key for shard in self.all()})
