"""Removing photos for good: first their rows, then their bytes."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path

import sqlalchemy as sa
from more_itertools import chunked

from copydetect.archive import customers, datasets, photos, readings, rechecks, searching, settled, shards
from copydetect.archive.cases import history, status
from copydetect.archive.changes import ChangeKind, change_row
from copydetect.archive.database import PAGE, Database, Transaction
from copydetect.archive.datasets import STRAY, in_order
from copydetect.archive.reviews import Reviews
from copydetect.archive.rows import hashed, hashes_of
from copydetect.archive.schema import (
    candidates,
    changes,
    dataset_photos,
    files,
    forgotten,
    ignored,
    matches,
    parts,
    records,
    unreadable,
    uploads,
    vectors,
)
from copydetect.archive.schema import shards as shard_rows
from copydetect.archive.values import CATALOGUE, Forgotten
from copydetect.errors import CopydetectError
from copydetect.photos.ids import id_key, known_id
from copydetect.storage import Store, Undeletable

Condition = sa.ColumnElement[bool]
_TOO_MANY = (
    "The retention period would forget {due:,} of {held:,} photos at once, all that date from before "
    "{before:%Y-%m-%d}, so it has forgotten none. Check the clock, the claims' dates and archive.retention_days. "
    "If they are right: copydetect tidy --yes"
)


class Unconfirmed(CopydetectError):
    """Retention would take most of the archive, and nobody has said that it may."""


@dataclass
class _Tally:
    records: int = 0
    matches: int = 0
    touched: set[str] = field(default_factory=set)
    gone: set[str] = field(default_factory=set)
    versions: set[str] = field(default_factory=set)
    ignored: set[int] = field(default_factory=set)


class Forgetting:
    def __init__(self, database: Database, store: Store, downloads: Path | None) -> None:
        self._database, self._store, self._downloads = database, store, downloads

    def forget(self, claim: str, customer: str) -> Forgotten:
        if bool(id_key(claim)) == bool(id_key(customer)):
            raise CopydetectError("Name either one claim or one customer to forget.")
        tally, claims = _Tally(), [id_key(claim)]
        if id_key(claim):
            self._remove(tally, partial(_of_claim, claim), dataset_photos.c.claim.in_(hashes_of(claim)))
        else:
            # What names the customer goes last, so that after a crash it still leads to the rest.
            claims = customers.claims_of(self._database, id_key(customer))
            for some in chunked(claims, PAGE):
                self._remove(tally, partial(customers.unnamed_in, some), datasets.unnamed_in(some))
            named = partial(customers.named, id_key(customer))
            self._remove(tally, named, sa.or_(*datasets.of_customer(customer)))
            with self._database.write() as transaction:
                history.forget_former(transaction, id_key(customer))
        gone, ids = self._finish(tally), [customer, *claims]
        notes, steps = Reviews(self._database).mentioning(ids), history.History(self._database).mentioning(ids)
        return replace(gone, notes=tuple(notes), steps=tuple(steps))

    def expire(self, before: datetime, *, confirmed: bool = False) -> Forgotten:
        """Forget what was submitted, or else added, before then. The catalogue is the shop's own, and stays."""
        if not confirmed and (doubt := self.doubt(before)):
            raise Unconfirmed(doubt)
        self._remove(
            tally := _Tally(),
            lambda table: sa.and_(table.c.moment < before, table.c.source != CATALOGUE),
            dataset_photos.c.submitted_at < before,
        )
        return self._finish(tally)

    def doubt(self, before: datetime) -> str:
        """Why `expire` would stop and ask, if it would: a wrong clock or wrong dates take most photos at once."""
        of_claims = sa.select(sa.func.count()).where(records.c.source != CATALOGUE)
        # Datasets made from folders may be all that a workspace has.
        of_datasets = sa.select(sa.func.count(dataset_photos.c.digest.distinct())).where(~dataset_photos.c.forgotten)
        with self._database.read() as connection:
            for query, moment in ((of_claims, records.c.moment), (of_datasets, dataset_photos.c.submitted_at)):
                if held := connection.execute(query).scalar_one():
                    due = connection.execute(query.where(moment < before)).scalar_one()
                    return _TOO_MANY.format(due=due, held=held, before=before) if 2 * due > held else ""
        return ""

    def forget_files(self, digests: Collection[str]) -> Forgotten:
        """Forget every record with one of these contents."""
        held = readings.holding(sa.select(files.c.id).where(files.c.digest.in_(digests)))
        self._remove(tally := _Tally(), lambda table: held if table is records else sa.false(), sa.false())
        return self._finish(tally)

    def erase(self) -> None:
        """Delete the bytes that no record holds any more. Finishes what a crash or an outage has left undone."""
        pending = sa.select(forgotten.c.digest).where(~forgotten.c.erased).limit(PAGE)
        while digests := {row.digest for row in self._database.rows(pending)}:
            self._erase(digests)

    def _erase(self, digests: Collection[str]) -> None:
        """A file that the store refuses to delete stays due, and spares none of the others."""
        refused: dict[str, Undeletable] = {}
        for some in (some for page in chunked(digests, PAGE) for some in photos.by_lock(page)):
            with photos.locked(self._database, some):
                with self._database.read() as connection:
                    unheld = set(some) - _held(connection, some)
                for digest in unheld:
                    self._database.require_locks()
                    if self._downloads:
                        (self._downloads / digest).unlink(missing_ok=True)
                    try:
                        self._store.delete(photos.photo_key(digest))
                    except Undeletable as error:
                        refused[digest] = error
                with self._database.write() as transaction:  # one that was held may have been forgotten again
                    done = (unheld - refused.keys()) | _held(transaction.connection, some)
                    transaction.execute(forgotten.update().where(forgotten.c.digest.in_(done)).values(erased=True))
        if refused:
            raise next(iter(refused.values()))

    def sweep(self, before: datetime) -> None:
        """Delete what a process wrote before then, and died before it could commit.

        A photo that this database never heard of stays: it may be an older copy of the one that did.
        """
        self.abandon_uploads(before)
        in_use = {row.key for row in self._database.rows(sa.select(shard_rows.c.key))}
        stray = [key for key, written in self._store.keys(shards.FOLDER) if written < before and key not in in_use]
        stray += [key for key, written in self._store.keys(photos.FOLDER) if written < before and key.endswith(".part")]
        for key in stray:
            self._store.delete(key)

    def abandon_uploads(self, before: datetime) -> None:
        """Delete the photos that were on their way in before then, and that no record holds."""
        old = sa.select(uploads.c.digest).where(uploads.c.at <= before).limit(PAGE)
        while True:
            with self._database.write() as transaction:
                if not (digests := set(transaction.execute(old).scalars())):
                    break
                # Marked, not just deleted: an add that is about to commit one of them then puts its bytes again.
                _mark(transaction, {(digest, STRAY) for digest in digests - _held(transaction.connection, digests)})
                transaction.execute(uploads.delete().where(uploads.c.digest.in_(digests), uploads.c.at <= before))
        self.erase()

    def _remove(self, tally: _Tally, which: Callable[[sa.Table], Condition], in_datasets: Condition) -> None:
        chosen = sa.select(records.c.id, records.c.claim, records.c.case_id, files.c.digest).join_from(records, files)
        # Looked for outside the writers' lock and removed in short transactions, so that claims keep arriving.
        while ids := [row.id for row in self._database.rows(sa.select(records.c.id).where(which(records)).limit(PAGE))]:
            with self._database.write() as transaction:
                if rows := transaction.execute(chosen.where(records.c.id.in_(ids), which(records))).all():
                    _remove_records(transaction, rows, tally)
        with self._database.write() as transaction:
            unread = unreadable.delete().where(which(unreadable)).returning(unreadable.c.case_id)
            status.refresh(transaction, cases := transaction.execute(unread).scalars().all())
            tally.records += len(cases)
        # A dataset version made from a folder holds photos that the archive never had.
        noted = sa.select(dataset_photos.c.digest, dataset_photos.c.claim).where(
            in_datasets, ~dataset_photos.c.forgotten
        )
        while keys := {(row.digest, row.claim) for row in self._database.rows(noted.limit(PAGE))}:
            with self._database.write() as transaction:
                _mark(transaction, keys)
                _flag(transaction, keys, tally)
        earlier = sa.select(dataset_photos.c.version).where(in_datasets).distinct()
        tally.versions.update(row.version for row in self._database.rows(earlier))

    def _finish(self, tally: _Tally) -> Forgotten:
        try:
            self._erase(tally.gone)  # before what is left from earlier, which the store may refuse again
            self.erase()
        finally:
            searching.purge(self._database)
            flushed = self._database.flush_log()
        gone, kept, versions = tuple(sorted(tally.gone)), len(tally.touched - tally.gone), in_order(tally.versions)
        cut = tuple(sorted(tally.ignored))
        return Forgotten(tally.records, tally.matches, gone, kept, versions, in_log=not flushed, ignored=cut)


def _of_claim(claim: str, table: sa.Table) -> Condition:
    if known_id(claim):
        return table.c.claim == id_key(claim)
    # Format 1 took a placeholder such as #REF! for a claim, and nothing else may lead to those photos.
    was = sa.and_(table.c.claim == "", table.c.extra["claim as sent"].as_string() == claim.strip())
    return sa.or_(table.c.claim == id_key(claim), was)


def _remove_records(transaction: Transaction, rows: Collection[sa.Row], tally: _Tally) -> None:
    ids, digests = [row.id for row in rows], {row.digest for row in rows}
    within = (
        sa.select(files.c.digest, records.c.claim)
        .join_from(records, parts, parts.c.file_id == records.c.file_id)
        .join(files, files.c.id == parts.c.picture_id)
    )
    pictures = transaction.execute(within.where(records.c.id.in_(ids))).all()
    settled.keep(transaction, ids)
    # An answer holds only a few of a photo's senders, so without these it may be short of others who remain.
    matched = sa.select(candidates.c.record_id).where(candidates.c.reference_id.in_(ids), candidates.c.match_id > 0)
    cases = [*rechecks.schedule(transaction, records.c.id.in_(matched)), *(row.case_id for row in rows)]
    tally.ignored.update(transaction.execute(sa.select(ignored.c.id).where(ignored.c.record_id.in_(ids))).scalars())
    for end in (matches.c.query_id, matches.c.reference_id):
        held = transaction.execute(matches.delete().where(end.in_(ids)).returning(matches.c.case_id)).scalars().all()
        cases += held
        tally.matches += len(held)
    transaction.execute(records.delete().where(records.c.id.in_(ids)))
    status.refresh(transaction, cases)
    gone: set[str] = set()
    for some in (rows, *chunked(pictures, PAGE)):  # a picture is held for as long as a file that has it
        gone |= _release(transaction, some, tally)
    tally.records += len(ids)
    tally.touched |= digests
    tally.gone |= gone


def _release(transaction: Transaction, rows: Collection[sa.Row], tally: _Tally) -> set[str]:
    """For digests that these claims hold no more. Returns those that nobody else does."""
    digests = {row.digest for row in rows}
    sent = sa.exists().where(records.c.file_id == files.c.id)
    wrapped = sa.exists().where(parts.c.picture_id == files.c.id, parts.c.file_id != files.c.id)
    unheld = sa.and_(files.c.digest.in_(digests), ~sent, ~wrapped)
    described = sa.select(vectors.c.encoder, vectors.c.id, files.c.digest).join_from(vectors, files).where(unheld)
    logged = [change_row(transaction, ChangeKind.FORGET, *row) for row in transaction.execute(described).all()]
    transaction.insert(changes, logged)
    transaction.counters["files_gone"] += transaction.execute(files.delete().where(unheld)).rowcount
    gone = digests - _held(transaction.connection, digests)
    keys = {(row.digest, hashed(row.claim)) for row in rows}
    _mark(transaction, keys)
    _flag(transaction, keys | {(digest, hashed("")) for digest in gone}, tally)
    return gone


def _held(connection: sa.Connection, digests: Collection[str]) -> set[str]:
    return set(connection.scalars(sa.select(files.c.digest).where(files.c.digest.in_(digests))))


def _among(table: sa.Table, keys: Collection[tuple[str, str]]) -> Condition:
    """The digests are named twice, as SQLite uses no index for a list of pairs."""
    digests = {digest for digest, _ in keys}
    return sa.and_(table.c.digest.in_(digests), sa.tuple_(table.c.digest, table.c.claim).in_(keys))


def _mark(transaction: Transaction, keys: Collection[tuple[str, str]]) -> None:
    transaction.execute(forgotten.delete().where(_among(forgotten, keys)))
    transaction.insert(forgotten, [{"digest": digest, "claim": claim, "erased": False} for digest, claim in keys])


def _flag(transaction: Transaction, keys: Collection[tuple[str, str]], tally: _Tally) -> None:
    which = _among(dataset_photos, keys)
    tally.versions.update(transaction.execute(sa.select(dataset_photos.c.version).where(which).distinct()).scalars())
    transaction.execute(dataset_photos.update().where(which).values(forgotten=True))
