"""Correcting a claim's fields."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from copydetect.photos.claim import PURCHASE_FIELDS, Claim
from copydetect.photos.money import read_currency
from copydetect.photos.purchase import purchase_fields, purchase_names, with_purchase

_PLAIN = ("customer", "order", "product", "category", "submitted_at")


def corrected(claim: Claim, values: Mapping[str, Any]) -> Claim:
    """`values` has plain fields as they are kept, the purchase's as they were written, and further ones under `extra`.

    An empty value clears its field.
    """
    names = purchase_names(claim.extra)
    written = {names.get(field, field): values[field] for field in PURCHASE_FIELDS if field in values}
    changed = {**values.get("extra", {}), **written}
    extra = {name: text for name, text in {**claim.extra, **changed}.items() if text or name not in changed}
    new = replace(claim, **{name: values[name] for name in _PLAIN if name in values}, extra=extra)
    # What isn't corrected stays as it was read, perhaps with the help of its manifest's other rows.
    read, touched = with_purchase(new), purchase_names(changed)
    again: dict[str, Any] = {field: getattr(read, field) for field in touched}
    if "currency" in touched:  # it outranks a sign in an amount that wasn't corrected
        again["currency"] = read_currency(extra.get(touched["currency"], "")) or read.currency
    elif "amount" in touched:
        again["currency"] = read.currency or claim.currency
    return replace(new, **again)


def differences(old: Claim, new: Claim) -> dict[str, list[Any]]:
    """Each field that differs, with both values as JSON holds them. A further field is called `extra.NAME`."""
    before, after = _values(old), _values(new)
    return {name: both for name in before | after if (both := [before.get(name), after.get(name)])[0] != both[1]}


def _values(claim: Claim) -> dict[str, Any]:
    values = {name: getattr(claim, name) for name in _PLAIN} | purchase_fields(claim)
    values |= {"submitted_at": claim.submitted_at and claim.submitted_at.isoformat()}
    values |= {f"extra.{name}": text for name, text in claim.extra.items()}
    return {name: None if value == "" else value for name, value in values.items()}
