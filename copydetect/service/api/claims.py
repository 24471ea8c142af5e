"""Submitting, checking, reading and forgetting claims."""

from dataclasses import replace
from typing import Annotated

from fastapi import File, HTTPException, Path

from copydetect.archive import Answer, Token
from copydetect.photos import Claim, UnreadablePhoto, decode
from copydetect.photos.claim import TEXT_FIELDS
from copydetect.service.access import ADMINS, ANY_ROLE, SUBMITTERS, Caller, may_see
from copydetect.service.api.inputs import PhotosToCheck, PhotosToCompare, Submission
from copydetect.service.api.outputs import ClaimAnswer, Comparison, Forgotten
from copydetect.service.fields import Text, entry_of, name_of
from copydetect.service.routing import router
from copydetect.service.state import Service, TheService

submitting, checking = router(SUBMITTERS, costly=True), router(ANY_ROLE, costly=True)
reading, forgetting = router(ANY_ROLE), router(ADMINS)
ROUTERS = (submitting, checking, reading, forgetting)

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
            )
        )
    return ClaimAnswer.of(claim.claim, answers, caller)


def _completed(service: Service, claim: Claim, caller: Token) -> Claim:
    """Photos that join a claim take the fields that they leave empty from its first. `forget` relies on that."""
    earlier = [one.claim for one in service.archive.answers.of_claim(claim.claim) if may_see(caller, one.owner)]
    empty = [name for name in (*TEXT_FIELDS, "submitted_at") if not getattr(claim, name)]
    return replace(claim, **{name: getattr(earlier[0], name) for name in empty}) if earlier else claim


@checking.post("/v1/compare")
async def compare_photos(form: Annotated[PhotosToCompare, File()], service: TheService) -> Comparison:
    """Judges two photos against each other, and keeps neither."""

    def compared() -> Comparison:
        release, photos = service.detector.release, []
        for upload in (form.a, form.b):
            try:
                photos.append(decode(upload.file.read()))
            except UnreadablePhoto as error:
                raise HTTPException(422, f"{name_of(upload)} can't be read: {error.cause}") from error
        return Comparison.of(release.compare(*photos), release=release.id)

    return await service.work(compared)


@reading.get("/v1/claims/{claim:text}")
def read_claim(claim: Name, service: TheService, caller: Caller) -> ClaimAnswer:
    """Each of the claim's photos, with the answer that it got. A submit token reads only those that it sent."""
    answers = [answer for answer in service.archive.answers.of_claim(claim) if may_see(caller, answer.owner)]
    if not answers:
        raise HTTPException(404, f"There is no claim {claim!r} that this token may read.")
    return ClaimAnswer.of(claim, answers, caller)


@forgetting.delete("/v1/claims/{claim:text}")
def forget_claim(claim: Name, service: TheService) -> Forgotten:
    """Removes the claim's photos, vectors, matches and reviews. An unknown claim is already forgotten."""
    return Forgotten.of(service.detector.forget(claim=claim))


@forgetting.delete("/v1/customers/{customer:text}")
def forget_customer(customer: Name, service: TheService) -> Forgotten:
    """Forgets every claim of the customer."""
    return Forgotten.of(service.detector.forget(customer=customer))
