"""The ignore list: the shop's own pictures and designs, which are no evidence of reuse."""

from typing import Annotated

from fastapi import File, Form, HTTPException, Query, Request, Response

from copydetect.archive import Ignored
from copydetect.attachments import read_attachment
from copydetect.photos import UnreadablePhoto
from copydetect.service.access import REVIEWERS, Caller
from copydetect.service.fields import Note, Upload, name_of
from copydetect.service.pages.navigation import PairList, Place
from copydetect.service.pages.notices import Back, LastStep, TheNotice, undone
from copydetect.service.rendering import render
from copydetect.service.routing import Id, router
from copydetect.service.state import TheService

pages, adding = ROUTERS = router(REVIEWERS, page=True), router(REVIEWERS, page=True, costly=True)


@pages.get("/ignored")
def ignored_page(request: Request, service: TheService, notice: TheNotice) -> Response:
    ignored = service.archive.ignored
    return render(request, "ignored.html", entries=ignored.all(), suggestions=ignored.suggestions(), notice=notice)


@adding.post("/pairs/{id}/ignore")
async def ignore_shared(
    id: Id,
    listing: Annotated[PairList, Query()],
    service: TheService,
    caller: Caller,
    note: Annotated[Note, Form()] = "",
    back: Back = "",
) -> Response:
    def ignored() -> Response:
        pair = service.pair(id)
        entry = service.detector.ignore_shared(pair, caller.name, note)
        place = Place.of(pair, listing, service.archive)
        return _added(entry, back or f"/pairs/{id}{listing.query()}", back or place.after or place.list)

    return await service.work(ignored)


@adding.post("/ignored")
async def ignore_picture(
    picture: Annotated[Upload, File()], service: TheService, caller: Caller, note: Annotated[Note, Form()] = ""
) -> Response:
    def ignored() -> Response:
        try:
            photo = read_attachment(picture.file.read()).photo()
        except UnreadablePhoto as error:
            raise HTTPException(422, f"{name_of(picture)} can’t be read: {error.cause}") from error
        return _added(service.detector.ignore(photo, caller.name, note), "/ignored", "/ignored")

    return await service.work(ignored)


def _added(entry: Ignored, page: str, then: str) -> Response:
    return LastStep("ignored", entry.id, 0, 1, page).leading_to(then)


@pages.post("/ignored/{id}/remove")
def remove(id: Id, service: TheService, back: Back = "") -> Response:
    service.archive.ignored.remove(id)
    return undone(back or "/ignored")
