"""A signal, and the part of a file's metadata that signals are made from."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any, Self

# Clocks run from 12 hours behind UTC to 14 ahead, and neither the camera nor the shop need say which it keeps.
_ZONES = timedelta(hours=26)
# An unset clock counts from 1970, 1980, 2000 or 2004, from a day in 2002 on some phones, or from a 1 January.
_FIRST_YEAR = 2005
_NEW_YEAR = timedelta(days=31)  # an order this soon after a 1 January makes that date a likely one


class SignalKind(StrEnum):
    GENERATED = "generated"
    EDITED = "edited"
    TAKEN_BEFORE_ORDER = "taken_before_order"
    ALTERED_WITHIN_CLAIM = "altered_within_claim"


@dataclass(frozen=True)
class Signal:
    kind: SignalKind
    detail: str

    def to_json(self) -> dict[str, str]:
        return {"kind": self.kind.value, "detail": self.detail}


@dataclass(frozen=True)
class Provenance:
    """`taken` are the times at which a file's pictures were taken, by the camera's own clock."""

    signals: tuple[Signal, ...] = ()
    taken: tuple[datetime, ...] = ()

    @classmethod
    def joined(cls, several: Iterable["Provenance"]) -> Self:
        """With the first signal of each kind."""
        signals: dict[SignalKind, Signal] = {}
        taken: set[datetime] = set()
        for one in several:
            signals = {signal.kind: signal for signal in reversed(one.signals)} | signals
            taken.update(one.taken)
        return cls(tuple(signals[kind] for kind in SignalKind if kind in signals), tuple(sorted(taken)))

    def signals_for(self, ordered_at: datetime | None) -> tuple[Signal, ...]:
        """Its own signals, and the one that an order's date adds."""
        if not ordered_at:
            return self.signals
        ordered = ordered_at.astimezone(UTC).replace(tzinfo=None)
        if not (early := [taken for taken in self.taken if _is_before(taken, ordered)]):
            return self.signals
        days = (ordered.date() - early[0].date()).days
        detail = f"taken on {early[0]:%Y-%m-%d}, {days:,} day{'s' * (days > 1)} before the order of {ordered:%Y-%m-%d}"
        return *self.signals, Signal(SignalKind.TAKEN_BEFORE_ORDER, detail)

    def to_json(self) -> dict[str, Any]:
        return {"signals": [one.to_json() for one in self.signals], "taken": [one.isoformat() for one in self.taken]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        signals = tuple(Signal(SignalKind(one["kind"]), one["detail"]) for one in stored["signals"])
        return cls(signals, tuple(map(datetime.fromisoformat, stored["taken"])))


def _is_before(taken: datetime, ordered: datetime) -> bool:
    unset = taken.year < _FIRST_YEAR or ((taken.month, taken.day) == (1, 1) and ordered - taken > _NEW_YEAR)
    return not unset and ordered - taken > _ZONES
