"""Changing the hold rules, and seeing first what that would do."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from copydetect.archive import notes
from copydetect.archive.cases import rules, status
from copydetect.archive.cases.queue import cases_by_id
from copydetect.archive.cases.rules import HoldRule
from copydetect.archive.cases.values import Case, ClaimStatus
from copydetect.archive.database import Database
from copydetect.archive.schema import cases, matches, records
from copydetect.archive.values import Answer, Decision, Direction

_PREVIEWED = 10_000  # claims, the latest
_LISTED = 100


@dataclass(frozen=True)
class Preview:
    """How many recent `claims` a signal or an unrejected match holds, whatever their outcome, by each set of rules.

    Of those that would change, the latest hundred each way are listed. `truncated` means that there were more claims.
    """

    claims: int
    held_now: int
    held_then: int
    newly_held: tuple[Case, ...]
    released: tuple[Case, ...]
    truncated: bool


class Policy:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self) -> tuple[HoldRule, ...]:
        with self._database.read() as connection:
            return rules.current(connection)

    def status_for(self, answers: Sequence[Answer]) -> ClaimStatus:
        """The status that a claim with these answers would get. For one that isn't kept."""
        today = self.get()
        held = any(
            rule.fits(
                found.verdict, match.relation, found.score, bool(found.changed), one.claim.amount, one.claim.currency
            )
            for one in answers
            for match in one.matches
            if (found := match.judgement).verdict.flagged and match.direction is not Direction.REFERENCE_IS_LATER
            for rule in today
        )
        held |= any(
            rule.fits_signals(one.signals, one.claim.amount, one.claim.currency) for one in answers for rule in today
        )
        whole = not any(one.error or one.unread or not all(match.compared for match in one.matches) for one in answers)
        return status.status_of(held=held, whole=whole)

    def preview(self, proposed: Sequence[HoldRule], days: int = 30) -> Preview:
        recent = sa.select(cases.c.id).where(_came_within(days)).order_by(cases.c.added_at.desc(), cases.c.id.desc())
        with self._database.read() as connection:
            ids = connection.scalars(recent.limit(_PREVIEWED + 1)).all()
            first = min(ids[:_PREVIEWED], default=2**62)  # ids rise with the time of adding
            pairs = defaultdict(list)
            for pair in connection.execute(rules.FACTS.where(matches.c.case_id >= first)):
                if pair.decision != Decision.REJECTED:
                    pairs[pair.case_id].append(pair)
            now = {id for id, own in pairs.items() if any(pair.holds for pair in own)}
            then = {id for id, own in pairs.items() if any(rules.holds(proposed, pair) for pair in own)}
            photos = rules.PHOTOS.where(records.c.case_id >= first)
            for photo in connection.execute(photos if _on_signals(proposed) else photos.where(records.c.held)):
                now |= {photo.case_id} if photo.held else set()
                then |= {photo.case_id} if rules.holds_photo(proposed, photo) else set()
            newly_held, released = (
                tuple(reversed(cases_by_id(connection, sorted(some)[-_LISTED:]).values()))
                for some in (then - now, now - then)
            )
        return Preview(min(len(ids), _PREVIEWED), len(now), len(then), newly_held, released, len(ids) > _PREVIEWED)

    def set(self, chosen: Sequence[HoldRule], days: int = 0) -> None:
        """For the matches found from now on, and those of the last `days`' claims that have no outcome."""
        with self._database.write() as transaction:
            notes.put(transaction, rules.NOTE, [rule.model_dump(mode="json") for rule in chosen])
        open_ = cases.c.status.in_([ClaimStatus.CLEAR.value, ClaimStatus.PENDING.value, ClaimStatus.INCOMPLETE.value])
        matched = sa.exists().where(matches.c.case_id == cases.c.id)
        held = sa.exists().where(records.c.case_id == cases.c.id, records.c.held)
        due = sa.select(cases.c.id).where(
            open_, _came_within(days), sa.true() if _on_signals(chosen) else matched | held
        )
        for page in self._database.pages(due, cases.c.id) if days else ():
            ids = [row.id for row in page]
            with self._database.write() as transaction:  # many short ones, so that claims keep arriving
                changed = rules.apply(transaction, matches.c.case_id.in_(ids))
                status.refresh(transaction, changed | rules.apply_signals(transaction, records.c.case_id.in_(ids)))


def _on_signals(some: Sequence[HoldRule]) -> bool:
    return any(rule.signals for rule in some)


def _came_within(days: int) -> sa.ColumnElement[bool]:
    return cases.c.added_at >= datetime.now(UTC) - timedelta(days)
