"""A case's outcomes and corrections. Nothing is overwritten: an undo is one more step."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields, replace
from typing import Any

import sqlalchemy as sa

from copydetect.archive import matches
from copydetect.archive.cases import rules, status
from copydetect.archive.cases.values import CaseStep, ClaimOutcome, StepKind
from copydetect.archive.database import Database, Transaction
from copydetect.archive.errors import NotFound, Stale
from copydetect.archive.reviews import standing
from copydetect.archive.rows import claim_of, claim_row, is_id, mention_of
from copydetect.archive.schema import cases, records, steps, unreadable
from copydetect.archive.values import ANY, Replaces
from copydetect.photos.corrections import corrected, differences
from copydetect.photos.ids import id_key


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, case_id: int) -> list[CaseStep]:
        """Oldest first."""
        with self._database.read() as connection:
            return _steps(connection, steps.c.case_id == case_id) if is_id(case_id) else []

    def set_outcome(
        self, seen: Mapping[int, Replaces], outcome: ClaimOutcome, by: str, note: str = ""
    ) -> list[CaseStep]:
        """For all these cases or for none: raises Stale if one's outcome has changed since it was seen."""
        with self._database.write() as transaction:
            batch, made = transaction.counters["reviews"] + 1, []
            for id, replaces in seen.items():
                last = next(reversed(_outcomes(transaction, id)), None)
                if replaces not in (ANY, last and last.id):
                    now = f"{last.by} has marked it as {last.outcome}" if last else "Its outcome has been undone"
                    raise Stale(f"{now} in the meantime, so the claim's outcome was not changed.")
                made.append(_append(transaction, id, "outcome", ClaimOutcome(outcome), by, note, batch))
            transaction.update(cases, [{"id": step.case_id, "step": step.id} for step in made])
            status.refresh(transaction, seen)
        return made

    def undo(self, step_id: int, by: str) -> list[CaseStep]:
        """Take back an outcome and those set with it, where they still stand. Returns those."""
        with self._database.write() as transaction:
            made = _steps(transaction.connection, steps.c.id == step_id) if is_id(step_id) else []
            if made and made[0].by != by:
                raise Stale(f"That outcome is {made[0].by}’s, and only they can undo it.")
            stands = sa.exists().where(cases.c.id == steps.c.case_id, cases.c.step == steps.c.id)
            if not (taken := made and _steps(transaction.connection, sa.and_(steps.c.batch == made[0].batch, stands))):
                raise Stale("That outcome has been undone or replaced already.")
            batch = transaction.counters["reviews"] + 1
            for step in taken:
                before = next(reversed(_outcomes(transaction, step.case_id)[:-1]), None)
                _append(transaction, step.case_id, "undo", before.outcome if before else None, by, "", batch)
                transaction.update(cases, [{"id": step.case_id, "step": before and before.id}])
            status.refresh(transaction, [step.case_id for step in taken])
        return taken

    def correct(self, case_id: int, values: Mapping[str, Any], by: str, note: str = "") -> CaseStep | None:
        """Give all the case's photos these `photos.corrections`. None if that changes nothing.

        Its pairs are related anew, and put to today's hold rules.
        """
        with self._database.write() as transaction:
            last = next(reversed(_outcomes(transaction, case_id)), None)
            if not (changes := _correct_photos(transaction, case_id, values)):
                return None
            batch = transaction.counters["reviews"] + 1
            step = _append(transaction, case_id, "correction", last.outcome if last else None, by, note, batch, changes)
            touched = matches.relate_again(transaction, case_id)
            # The rules read the amount from the case's row, and its status must change once, after them.
            status.refresh_fields(transaction, case_id)
            rules.apply(transaction, matches.of_case(case_id))
            rules.apply_signals(transaction, records.c.case_id == case_id)
            status.refresh(transaction, {case_id, *touched})
        return step

    def naming(self, customer: str) -> list[CaseStep]:
        """The corrections that took a claim from this customer."""
        with self._database.read() as connection:
            return _steps(connection, steps.c.former_customer == id_key(customer))

    def mentioning(self, ids: Iterable[str]) -> list[CaseStep]:
        """Those whose notes have one of these ids as a whole word, in any case."""
        if not (mentions := mention_of(ids)):
            return []
        pages = self._database.pages(sa.select(steps).where(steps.c.note != ""), steps.c.id)
        return [_step(row) for page in pages for row in page if mentions(row.note)]


def forget_former(transaction: Transaction, customer: str) -> None:
    """Blank a customer, given by their key, in the histories of the claims that were theirs by mistake."""
    were = sa.select(steps.c.case_id).where(steps.c.former_customer == customer).correlate(None)
    for step in _steps(transaction.connection, steps.c.case_id.in_(were)):
        if names := step.changes.get("customer"):
            blanked = [None if name and id_key(name) == customer else name for name in names]
            transaction.update(steps, [{"id": step.id, "changes": step.changes | {"customer": blanked}}])
    transaction.execute(steps.update().where(steps.c.former_customer == customer).values(former_customer=None))


def _correct_photos(transaction: Transaction, case_id: int, values: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Returns each changed field's old and new value, as the first photo on which it changed had them."""
    changes: dict[str, list[Any]] = {}
    for table in (records, unreadable):
        for row in transaction.execute(sa.select(table).where(table.c.case_id == case_id).order_by(table.c.id)).all():
            old = claim_of(row)
            if found := differences(old, new := corrected(old, values)):
                transaction.update(table, [{"id": row.id, **claim_row(new, row.added_at)}])
                changes = found | changes
    return changes


def _outcomes(transaction: Transaction, case_id: int) -> list[CaseStep]:
    """Those that haven't been undone. Raises NotFound."""
    if not (is_id(case_id) and transaction.scalar(sa.select(cases.c.id).where(cases.c.id == case_id))):
        raise NotFound(f"There is no case {case_id}.")
    return standing(_steps(transaction.connection, sa.and_(steps.c.case_id == case_id, steps.c.kind != "correction")))


def _append(
    transaction: Transaction,
    case_id: int,
    kind: StepKind,
    outcome: ClaimOutcome | None,
    by: str,
    note: str,
    batch: int,
    changes: dict[str, list[Any]] | None = None,
) -> CaseStep:
    step = CaseStep(
        transaction.next("reviews"), case_id, kind, outcome, changes or {}, by, note, transaction.now, batch
    )
    former = id_key(step.changes.get("customer", [""])[0] or "") or None
    transaction.insert(steps, [asdict(step) | {"outcome": outcome and outcome.value, "former_customer": former}])
    return step


def _steps(connection: sa.Connection, which: sa.ColumnElement[bool]) -> list[CaseStep]:
    return [_step(row) for row in connection.execute(sa.select(steps).where(which).order_by(steps.c.id))]


def _step(row: sa.Row) -> CaseStep:
    step = CaseStep(**{field.name: row._mapping[field.name] for field in fields(CaseStep)})
    return replace(step, outcome=row.outcome and ClaimOutcome(row.outcome))
