"""Checking dropped photos. Nothing of them is kept, so their pictures travel inside the page."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import File, HTTPException, Request, Response
from PIL import Image

from copydetect.archive import Match
from copydetect.archive.holders import Asker
from copydetect.attachments import placed, read_attachment
from copydetect.decision import Verdict
from copydetect.detector import Result
from copydetect.detector.candidates import CANDIDATES
from copydetect.detector.pixels import LOST
from copydetect.photos import Claim
from copydetect.reports.evidence import draw_evidence
from copydetect.service.access import REVIEWERS
from copydetect.service.fields import Upload, entry_of
from copydetect.service.rendering import label, render
from copydetect.service.routing import router
from copydetect.service.state import Service, TheService

pages, checking = ROUTERS = router(REVIEWERS, page=True), router(REVIEWERS, page=True, costly=True)

_MOST_PHOTOS = 20
_MOST_PICTURES = 2  # of a photo's matches; the rest get a thumbnail
_MOST_HOLDERS = 1000


@dataclass(frozen=True)
class Checked:
    result: Result
    thumbnail: Image.Image | None
    flagged: list[Match]
    evidence: list[Image.Image]
    matched: int = 0  # photos in the archive; `flagged` has only the first few claims that hold a file
    more: bool = False  # there may be others still


@pages.get("/check")
async def check_page(request: Request) -> Response:
    return render(request, "check.html", most=_MOST_PHOTOS)


@checking.post("/check")
async def check_dropped(request: Request, photos: Annotated[list[Upload], File()], service: TheService) -> Response:
    if len(photos) > _MOST_PHOTOS:
        raise HTTPException(422, f"Drop at most {_MOST_PHOTOS} photos at once. 'copydetect check' takes any number.")

    def checked() -> Response:
        results = service.detector.check(entry_of(photo, Claim()) for photo in photos)
        return render(request, "check.html", most=_MOST_PHOTOS, checked=[_shown(service, result) for result in results])

    return await service.work(checked)


def _shown(service: Service, result: Result) -> Checked:
    service.metrics.count(result)
    if result.verdict is Verdict.UNREADABLE:
        return Checked(result, None, [], [])
    attachment, evidence = read_attachment(result.entry.source), []
    flagged = [match for match in result.matches if match.judgement.verdict.flagged]
    for match in flagged[:_MOST_PICTURES]:
        try:
            found = service.detector.photo(match.reference.digest)
        except LOST:  # the very same file is known without its pixels
            break
        photo = attachment.photo(match.part)
        judgement = service.detector.release.explain(photo, found, match.judgement)
        names = placed(result.entry.id, match.part), placed(label(match.reference), match.reference.part)
        evidence.append(draw_evidence(photo, found, judgement, names=names))
    thumbnail = Image.fromarray(attachment.photo(flagged[0].part if flagged else None).pixels)
    thumbnail.thumbnail((256, 256))
    files, anyone = {match.reference.digest for match in flagged}, Asker("", attachment.digest, "")
    holders = [len(service.archive.holders.several(digest, anyone, _MOST_HOLDERS)) for digest in files]
    more = len(flagged) >= CANDIDATES or _MOST_HOLDERS in holders
    return Checked(result, thumbnail, flagged, evidence, sum(holders), more)
