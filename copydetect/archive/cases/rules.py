"""Which matches and signals hold a claim."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Literal, Self

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from copydetect.archive.database import Transaction
from copydetect.archive.rows import RECORDS, record_of
from copydetect.archive.schema import cases, matches, notes, records
from copydetect.archive.values import Relation
from copydetect.photos.money import MAX_AMOUNT, read_currency
from copydetect.signals import Signal, SignalKind

NOTE = "hold rules"
# All that a rule asks of a pair.
FACTS = sa.select(
    *matches.c["id", "case_id", "verdict", "relation", "score", "altered", "holds", "ignored", "quiet", "decision"],
    *cases.c["amount", "currency"],
).join_from(matches, cases, cases.c.id == matches.c.case_id)
# The same of a photo. One that was added without a check, or is quiet, is never held.
PHOTOS = (
    RECORDS.add_columns(cases.c.amount.label("case_amount"), cases.c.currency.label("case_currency"))
    .join(cases, cases.c.id == records.c.case_id)
    .where(records.c.verdict.is_not(None), ~records.c.quiet)
)


class HoldRule(BaseModel):
    """A match holds its later claim if all that one rule asks is true of it. An empty list asks nothing.

    A rule with `signals` is about no match: it holds a claim in which a photo has one of them.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    verdicts: tuple[Literal["copy", "same_scene"], ...] = ()
    relations: tuple[Relation, ...] = ()
    min_score: float = Field(0, ge=0, le=1)
    min_amount: Decimal | None = Field(None, ge=0, lt=MAX_AMOUNT, description="A claim of unknown amount fits any")
    currency: str = Field("", description="Only claims in this currency, or in none that is known")
    altered: bool = Field(False, description="Only if something was painted on")
    signals: tuple[SignalKind, ...] = ()

    @model_validator(mode="after")
    def _about_one_thing(self) -> Self:
        if self.signals and (self.verdicts or self.relations or self.min_score or self.altered):
            raise ValueError("a rule with signals takes only min_amount and currency: write another for matches")
        return self

    @field_validator("currency")
    @classmethod
    def _as_code(cls, text: str) -> str:
        if text.strip() and not read_currency(text):
            raise ValueError(f"{text[:20]!r} is no currency: write its code, such as EUR")
        return read_currency(text)

    def fits(
        self, verdict: str, relation: str, score: float, altered: bool, amount: Decimal | None, currency: str
    ) -> bool:
        return (
            not self.signals
            and verdict in (self.verdicts or (verdict,))
            and relation in (self.relations or (relation,))
            and score >= self.min_score
            and (altered or not self.altered)
            and self._fits_amount(amount, currency)
        )

    def fits_signals(self, signals: Sequence[Signal], amount: Decimal | None, currency: str) -> bool:
        return any(signal.kind in self.signals for signal in signals) and self._fits_amount(amount, currency)

    def _fits_amount(self, amount: Decimal | None, currency: str) -> bool:
        return (amount is None or amount >= (self.min_amount or 0)) and currency in ("", self.currency or currency)


DEFAULT_RULES = (
    HoldRule(relations=tuple(relation for relation in Relation if relation is not Relation.SAME_ORDER)),
    HoldRule(relations=(Relation.SAME_ORDER,), altered=True),
)


def current(connection: sa.Connection) -> tuple[HoldRule, ...]:
    stored = connection.scalar(sa.select(notes.c.value).where(notes.c.name == NOTE))
    return DEFAULT_RULES if stored is None else tuple(map(HoldRule.model_validate, stored))


def holds(rules: Sequence[HoldRule], pair: sa.Row) -> bool:
    """For a row of `FACTS`."""
    facts = pair.verdict, pair.relation, pair.score, pair.altered, pair.amount, pair.currency
    return not (pair.ignored or pair.quiet) and any(rule.fits(*facts) for rule in rules)


def apply(transaction: Transaction, which: sa.ColumnElement[bool]) -> set[int]:
    """Put these pairs to today's rules. Returns the cases for which that changes something, to be refreshed."""
    rules = current(transaction.connection)
    changed = [pair for pair in transaction.execute(FACTS.where(which)) if holds(rules, pair) != pair.holds]
    transaction.update(matches, [{"id": pair.id, "holds": not pair.holds} for pair in changed])
    return {pair.case_id for pair in changed}


def holds_photo(rules: Sequence[HoldRule], photo: sa.Row) -> bool:
    """For a row of `PHOTOS`."""
    wanted = (rule for rule in rules if rule.signals)
    return any(rule.fits_signals(record_of(photo).signals, photo.case_amount, photo.case_currency) for rule in wanted)


def apply_signals(transaction: Transaction, which: sa.ColumnElement[bool]) -> set[int]:
    """The same as `apply`, for these records' signals."""
    rules = current(transaction.connection)
    changed = [photo for photo in transaction.execute(PHOTOS.where(which)) if holds_photo(rules, photo) != photo.held]
    transaction.update(records, [{"id": photo.id, "held": not photo.held} for photo in changed])
    return {photo.case_id for photo in changed}
