"""Which photos each dataset version holds, and which must never enter another."""

from collections.abc import Iterable

import sqlalchemy as sa
from more_itertools import chunked

from copydetect.archive.database import PAGE, Database
from copydetect.archive.rows import hashed, hashes_of
from copydetect.archive.schema import dataset_photos, files, forgotten, records
from copydetect.archive.values import CATALOGUE
from copydetect.photos import Claim
from copydetect.photos.ids import id_key

STRAY = "stray"  # stands for the claim of bytes that were erased although nobody asked for them to be forgotten


class Datasets:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, version: str, photos: Iterable[tuple[str, Claim]]) -> None:
        """Note a version's digests and their claims, in place of what an earlier attempt noted."""
        self.purged(version)
        for some in chunked(photos, PAGE):
            rows = {
                (digest, hashed(id_key(claim.claim))): {
                    "digest": digest,
                    "claim": hashed(id_key(claim.claim)),
                    "version": version,
                    "customer": hashed(id_key(claim.customer)),
                    "submitted_at": None if claim.source == CATALOGUE else claim.submitted_at,
                    "forgotten": False,
                }
                for digest, claim in some
            }
            noted = sa.select(dataset_photos.c.digest, dataset_photos.c.claim).where(
                dataset_photos.c.digest.in_({digest for digest, _ in some}), dataset_photos.c.version == version
            )
            with self._database.write() as transaction:
                known = set(map(tuple, transaction.execute(noted)))
                transaction.insert(dataset_photos, [row for key, row in rows.items() if key not in known])

    def is_forgotten(self, digest: str, claim: str = "") -> bool:
        """Whether this claim's photo was forgotten and not sent again. With no claim: whether the bytes were."""
        gone = sa.select(forgotten.c.digest).where(forgotten.c.digest == digest, forgotten.c.claim != STRAY)
        held = sa.select(records.c.id).join_from(records, files).where(files.c.digest == digest)
        if claim:
            gone = gone.where(forgotten.c.claim.in_([*hashes_of(claim), hashed("")]))
            held = held.where(records.c.claim == id_key(claim))
        return bool(self._database.scalar(sa.select(sa.and_(gone.exists(), ~held.exists()))))

    def holding(self, customer: str, claims: Iterable[str]) -> tuple[str, ...]:
        """The versions with photos of a customer, who has these claims in the archive."""
        conditions = [*map(unnamed_in, chunked(claims, PAGE)), *of_customer(customer)]
        versions = sa.select(dataset_photos.c.version).distinct()
        return in_order(row.version for which in conditions for row in self._database.rows(versions.where(which)))

    def holding_forgotten(self) -> tuple[str, ...]:
        """The versions that have yet to be purged."""
        query = sa.select(dataset_photos.c.version).where(dataset_photos.c.forgotten).distinct()
        return in_order(row.version for row in self._database.rows(query))

    def purged(self, version: str) -> None:
        """Note that a version exists no more."""
        with self._database.write() as transaction:
            transaction.execute(dataset_photos.delete().where(dataset_photos.c.version == version))


def unnamed_in(claims: Iterable[str]) -> sa.ColumnElement[bool]:
    """The photos of these claims that name no customer."""
    wanted = {hash for claim in claims for hash in hashes_of(claim)}
    return sa.and_(dataset_photos.c.claim.in_(wanted), dataset_photos.c.customer == hashed(""))


def of_customer(customer: str) -> tuple[sa.ColumnElement[bool], sa.ColumnElement[bool]]:
    """The photos that name no customer in a claim that names this one, and those that name them."""
    other = dataset_photos.alias()
    claims = sa.select(other.c.claim).where(other.c.customer.in_(hashes_of(customer)), other.c.claim != hashed(""))
    unnamed = sa.and_(dataset_photos.c.claim.in_(claims), dataset_photos.c.customer == hashed(""))
    return unnamed, dataset_photos.c.customer.in_(hashes_of(customer))


def in_order(versions: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(versions), key=lambda version: (len(version), version)))  # v9 before v10
