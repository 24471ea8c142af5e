"""Submitting, checking, reading, deciding, correcting and forgetting claims."""

from dataclasses import replace
from typing import Annotated

from fastapi import File, HTTPException, Path

from copydetect.archive import Answer, Case, Token
from copydetect.attachments import read_attachment
from copydetect.detector.comparing import compare_files
from copydetect.photos import Claim, UnreadablePhoto
from copydetect.photos.claim import PURCHASE_FIELDS, TEXT_FIELDS
from copydetect.service.access import ADMINS, ANY_ROLE, REVIEWERS, SUBMITTERS, Caller, may_see
from copydetect.service.api.inputs import Correction, NewOutcome, PhotosToCheck, PhotosToCompare, Submission
from copydetect.service.api.outputs import ClaimAnswer, Comparison, Forgotten
from copydetect.service.fields import Text, entry_of, name_of
from copydetect.service.routing import router
from copydetect.service.state import Service, TheService

submitting, checking = router(SUBMITTERS, costly=True), router(ANY_ROLE, costly=True)
reading, deciding, forgetting = router(ANY_ROLE), router(REVIEWERS), router(ADMINS)
ROUTERS = (submitting, checking, reading, deciding, forgetting)

Name = Annotated[Text, Path(pattern=r"\S")]


@submitting.post("/v1/claims")
async def submit_claim(form: Annotated[Submission, File()], service: TheService, caller: Caller) -> ClaimAnswer:
    """Adds the photos to the archive and judges each. Sending them again changes nothing and gives the same answer."""
    return await service.work(lambda: _judged(service, form, caller, add=True))


@checking.post("/v1/check")
async def check_photos(form: Annotated[PhotosToCheck, File()], service: TheService, caller: Caller) -> ClaimAnswer:
    """Judges each photo against the archive, and keeps nothing."""
    return await service.work(lambda: _judged(service, form, caller, add=False))


def _judged(service: Service, form: PhotosToCheck, caller: Token, *, add: bool) -> ClaimAnswer:
    claim, answers = _completed(service, form.to_claim(), caller), []
    for result in service.detector.check((entry_of(photo, claim) for photo in form.photos), add=add, owner=caller.name):
        service.metrics.count(result)
        record = result.record if add else None
        answers.append(
            Answer(
                result.entry.id,
                claim,
                caller.name,
                record,
                result.verdict,
                result.matches,
                result.release,
                result.error,
                result.settled,
                result.signals,
                result.unread,
            )
        )
    return _answered(service, claim.claim, answers, caller, kept=add)


def _answered(service: Service, claim: str, answers: list[Answer], caller: Token, *, kept: bool = True) -> ClaimAnswer:
    archive = service.archive
    if case := archive.cases.of_claim(claim) if kept else None:
        return ClaimAnswer.of(claim, answers, caller, case.status, case, archive.history.of(case.id))
    return ClaimAnswer.of(claim, answers, caller, archive.rules.status_for(answers))


def _completed(service: Service, claim: Claim, caller: Token) -> Claim:
    """Photos that join a claim take the fields that they leave empty from its first. `forget` relies on that."""
    earlier = [one.claim for one in service.archive.answers.of_claim(claim.claim) if may_see(caller, one.owner)]
    empty = [name for name in (*TEXT_FIELDS, "submitted_at", *PURCHASE_FIELDS) if getattr(claim, name) in ("", None)]
    return replace(claim, **{name: getattr(earlier[0], name) for name in empty}) if earlier else claim


@checking.post("/v1/compare")
async def compare_photos(form: Annotated[PhotosToCompare, File()], service: TheService) -> Comparison:
    """Judges two photos against each other, and keeps neither."""

    def compared() -> Comparison:
        release, photos = service.detector.release, []
        for upload in (form.a, form.b):
            try:
                photos.append(read_attachment(upload.file.read()))
            except UnreadablePhoto as error:
                raise HTTPException(422, f"{name_of(upload)} can't be read: {error.cause}") from error
        found = compare_files(release, *photos)
        return Comparison.of(found.judgement, release=release.id, unread=found.unread or None, **found.places)

    return await service.work(compared)


@reading.get("/v1/claims/{claim:text}")
def read_claim(claim: Name, service: TheService, caller: Caller) -> ClaimAnswer:
    """Each of the claim's photos, with the answer that it got. A submit token reads only those that it sent."""
    if case := service.archive.cases.of_claim(claim):
        service.detector.complete_signals(case.id)
    answers = [answer for answer in service.archive.answers.of_claim(claim) if may_see(caller, answer.owner)]
    if not answers:
        raise HTTPException(404, f"There is no claim {claim!r} that this token may read.")
    return _answered(service, claim, answers, caller)


@reading.patch("/v1/claims/{claim:text}")
def correct_claim(claim: Name, correction: Correction, service: TheService, caller: Caller) -> ClaimAnswer:
    """Corrects fields, and relates the claim's matches anew. A submit token must have sent all its photos."""
    case = _case(service, claim, caller)
    if not all(may_see(caller, answer.owner) for answer in service.archive.answers.of_case(case.id)):
        raise HTTPException(403, "Another token sent some of this claim's photos. Correcting it needs the role review.")
    service.archive.history.correct(case.id, correction.changes(), caller.name, correction.note)
    return read_claim(claim, service, caller)


@deciding.post("/v1/claims/{claim:text}/outcome")
def set_outcome(claim: Name, body: NewOutcome, service: TheService, caller: Caller) -> ClaimAnswer:
    """Records what the shop does about the claim, which becomes its status. It decides none of its matches."""
    case = _case(service, claim, caller)
    service.archive.history.set_outcome({case.id: body.seen}, body.outcome, caller.name, body.note)
    return read_claim(claim, service, caller)


def _case(service: Service, claim: str, caller: Token) -> Case:
    read_claim(claim, service, caller)
    if case := service.archive.cases.of_claim(claim):
        return case
    raise HTTPException(404, f"{claim!r} holds only catalogue photos, so it is no claim to decide or correct.")


@forgetting.delete("/v1/claims/{claim:text}")
def forget_claim(claim: Name, service: TheService) -> Forgotten:
    """Removes the claim's photos, vectors, matches and reviews. An unknown claim is already forgotten."""
    return Forgotten.of(service.detector.forget(claim=claim))


@forgetting.delete("/v1/customers/{customer:text}")
def forget_customer(customer: Name, service: TheService) -> Forgotten:
    """Forgets every claim of the customer."""
    return Forgotten.of(service.detector.forget(customer=customer))
