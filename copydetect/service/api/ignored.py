"""The ignore list."""

from datetime import datetime
from typing import Annotated, Self

from fastapi import File, HTTPException, Response
from pydantic import BaseModel, ConfigDict, Field

from copydetect.archive import Ignored
from copydetect.attachments import read_attachment
from copydetect.photos import UnreadablePhoto
from copydetect.service.access import REVIEWERS, Caller
from copydetect.service.api.outputs import StoredMatch
from copydetect.service.fields import Note, Upload, name_of
from copydetect.service.routing import Id, router
from copydetect.service.state import TheService

listing, adding = ROUTERS = router(REVIEWERS), router(REVIEWERS, costly=True)


class IgnoredPicture(BaseModel):
    id: int
    note: str
    by: str
    at: datetime
    pairs: int = Field(description="The matches that it has cleared")
    picture: str = Field(description="The picture's path")

    @classmethod
    def of(cls, entry: Ignored) -> Self:
        return cls(**vars(entry), picture=f"/v1/ignored/{entry.id}/picture")


class IgnoredPictures(BaseModel):
    ignored: list[IgnoredPicture]


class SharedPicture(BaseModel):
    match: StoredMatch = Field(description="The most confident of its undecided matches")
    customers: int
    pairs: int


class SharedPictures(BaseModel):
    suggestions: list[SharedPicture]


class PictureToIgnore(BaseModel):
    model_config = ConfigDict(extra="forbid")

    photo: Upload
    note: Note = ""


class MatchToIgnore(BaseModel):
    model_config = ConfigDict(extra="forbid")

    note: Note = ""


class PngResponse(Response):
    media_type = "image/png"


@listing.get("/v1/ignored")
def list_ignored(service: TheService) -> IgnoredPictures:
    """The shop's own pictures and designs. Photos that share nothing else don't match."""
    return IgnoredPictures(ignored=list(map(IgnoredPicture.of, service.archive.ignored.all())))


@listing.get("/v1/ignored/suggestions")
def suggest_ignored(service: TheService, caller: Caller) -> SharedPictures:
    """The pictures that many customers share. A ring looks the same, so look before you ignore one."""
    suggestions = [
        SharedPicture(match=StoredMatch.of_pair(one.pair, caller), customers=one.customers, pairs=one.pairs)
        for one in service.archive.ignored.suggestions()
    ]
    return SharedPictures(suggestions=suggestions)


@adding.post("/v1/ignored")
async def ignore_picture(
    form: Annotated[PictureToIgnore, File()], service: TheService, caller: Caller
) -> IgnoredPicture:
    """Adds a picture, and clears the undecided matches that share nothing else."""

    def added() -> Ignored:
        try:
            photo = read_attachment(form.photo.file.read()).photo()
        except UnreadablePhoto as error:
            raise HTTPException(422, f"{name_of(form.photo)} can't be read: {error.cause}") from error
        return service.detector.ignore(photo, caller.name, form.note)

    return IgnoredPicture.of(await service.work(added))


@adding.post("/v1/matches/{id}/ignore")
async def ignore_match(
    id: Id, service: TheService, caller: Caller, body: MatchToIgnore | None = None
) -> IgnoredPicture:
    """The same for what a pair's two photos share."""
    note = body.note if body else ""
    return IgnoredPicture.of(
        await service.work(lambda: service.detector.ignore_shared(service.pair(id), caller.name, note))
    )


@listing.get("/v1/ignored/{id}/picture", response_class=PngResponse)
def read_ignored_picture(id: Id, service: TheService) -> Response:
    """The entry's picture."""
    return PngResponse(service.archive.ignored.picture(id))


@listing.delete("/v1/ignored/{id}")
def remove_ignored(id: Id, service: TheService) -> IgnoredPicture:
    """Takes an entry off the list. The matches that it cleared count again."""
    return IgnoredPicture.of(service.archive.ignored.remove(id))
