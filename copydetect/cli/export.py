"""`copydetect export`: what is held on one customer, with nothing of the claims that theirs match."""

import json
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path, PurePath
from typing import Any

from copydetect.archive import (
    Answer,
    Archive,
    Case,
    CaseStep,
    MatchFilter,
    Pair,
    Record,
    Review,
    Settled,
    require_archive,
)
from copydetect.cli.console import count, note
from copydetect.errors import CopydetectError
from copydetect.photos.formats import DOCUMENT_SUFFIXES, PHOTO_SUFFIXES
from copydetect.photos.ids import id_key
from copydetect.photos.purchase import purchase_fields
from copydetect.reports.table import claim_fields
from copydetect.settings import Workspace
from copydetect.storage import Damaged


def export(arguments: Namespace) -> int:
    workspace, customer, folder = Workspace.open(arguments.workspace), arguments.customer, arguments.photos
    require_archive(workspace)
    if folder and folder.exists() and any(folder.iterdir()):
        raise CopydetectError(f"{folder} isn't empty: name a new folder, so that nobody else's photos go with these")
    with Archive.open(workspace) as archive:
        answers = archive.answers.of_customer(customer)
        claims = {answer.claim.claim for answer in answers} - {""}
        files = _write_photos(archive, answers, folder) if folder else {}
        pairs = _pairs(archive, customer, claims)
        photos = [_photo(answer, pairs, files) for answer in answers]
        notes = {review.id: review for review in archive.reviews.mentioning([customer, *claims])}
        for match in (match for photo in photos for match in photo["matches"]):
            notes |= {review.id: review for review in archive.reviews.history(match["id"]) if review.note}
        cases = list(filter(None, map(archive.cases.of_claim, sorted({id_key(claim) for claim in claims}))))
        steps = {step.id: step for step in archive.history.mentioning([customer, *claims])}
        steps |= {step.id: step for case in cases for step in archive.history.of(case.id) if step.note}
        held = {
            "customer": customer,
            "exported_at": datetime.now(UTC),
            "photos": photos,
            "claims": [_claim(archive, case) for case in cases],
            "corrected_away": [{"at": step.at} for step in archive.history.naming(customer)],
            "notes": [*(_note(notes[id]) for id in sorted(notes)), *(_step_note(steps[id]) for id in sorted(steps))],
            "dataset_versions": archive.datasets.holding(customer, claims),
        }
    print(json.dumps(held, indent=2, default=datetime.isoformat))
    note(f"The archive holds {count(len(photos), 'photo')} of customer {customer}.")
    if written := len(notes) + len(steps):
        note(f"Read the {count(written, 'note')} before you hand this over: a reviewer may have named someone else.")
    return 1 if None in files.values() else 0


def _pairs(archive: Archive, customer: str, claims: set[str]) -> list[Pair]:
    filters = [MatchFilter(customer=customer), *(MatchFilter(claim=claim) for claim in claims)]
    filters += [replace(which, ignored=True) for which in filters]
    found = {pair.id: pair for which in filters for pair in archive.matches.all(which)}
    return [found[id] for id in sorted(found)]


def _claim(archive: Archive, case: Case) -> dict[str, Any]:
    """A correction's former customer is somebody else, and a later match's claim somebody else's."""
    history = [
        {"at": step.at, "kind": step.kind, "outcome": step.outcome, "changes": _own_changes(step)}
        for step in archive.history.of(case.id)
    ]
    events = [{"at": one.at, "type": one.type, "status": one.data["status"]} for one in archive.events.of(case.id)]
    return {"claim": case.claim, "status": case.status, "history": history, "events": events}


def _own_changes(step: CaseStep) -> dict[str, list[Any]]:
    return step.changes | ({"customer": [None, None]} if "customer" in step.changes else {})


def _write_photos(archive: Archive, answers: Sequence[Answer], folder: Path) -> dict[int, str | None]:
    """By record, the file's name, or None for one that is lost."""
    folder.mkdir(parents=True, exist_ok=True)
    files: dict[int, str | None] = {}
    for record in filter(None, (answer.record for answer in answers)):
        try:
            (folder / _file_name(record)).write_bytes(archive.read(record.file))
            files[record.id] = _file_name(record)
        except Damaged as error:
            note(str(error))
            files[record.id] = None
    return files


def _file_name(record: Record) -> str:
    suffix = PurePath(record.name).suffix.lower()  # the sender chose it, so it must not be one that runs
    return f"{record.id}{suffix if suffix in PHOTO_SUFFIXES | DOCUMENT_SUFFIXES else '.img'}"


def _photo(answer: Answer, pairs: Sequence[Pair], files: dict[int, str | None]) -> dict[str, Any]:
    record = answer.record
    own = [pair for pair in pairs if record and record.id in (pair.query.id, pair.reference.id)]
    return {
        "name": answer.name,
        **claim_fields(answer.claim),
        **purchase_fields(answer.claim),
        "extra": dict(answer.claim.extra),
        "added_at": record and record.added_at,
        "sha256": record and record.file,
        "file": record and files.get(record.id),
        "verdict": answer.verdict if answer.release else None,
        "error": answer.error,
        "unread": answer.unread,
        "signals": [signal.to_json() for signal in answer.signals],
        "release": answer.release,
        "matches": [*map(_match, own), *map(_settled, answer.settled)],
    }


def _match(pair: Pair) -> dict[str, Any]:
    summary = {"verdict": pair.judgement.verdict, "score": pair.judgement.score, "decision": pair.decision}
    return {
        "id": pair.id,
        **summary,
        "relation": pair.relation,
        "reasons": pair.judgement.reasons,
        "ignored": bool(pair.ignored),
    }


def _settled(match: Settled) -> dict[str, Any]:
    summary = {"verdict": match.verdict, "score": match.score, "decision": match.decision}
    return {"id": match.id, **summary, "relation": None, "reasons": ["the other photo has been forgotten"]}


def _note(review: Review) -> dict[str, Any]:
    return {"id": review.id, "match": review.match_id, "at": review.at, "text": review.note}


def _step_note(step: CaseStep) -> dict[str, Any]:
    return {"id": step.id, "match": None, "at": step.at, "text": step.note}
