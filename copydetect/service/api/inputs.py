"""The bodies of requests."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from copydetect.archive import ANY, ClaimOutcome, Decision, Replaces
from copydetect.errors import CopydetectError
from copydetect.photos import Claim
from copydetect.photos.columns import find_columns
from copydetect.photos.fields import read_moment, read_source
from copydetect.photos.limits import MAX_CELL_LENGTH, MAX_FIELD_LENGTH, MAX_PHOTOS_PER_CLAIM
from copydetect.photos.purchase import with_purchase
from copydetect.service.fields import ClaimField, Note, Source, SubmittedAt, Upload, storable


class PhotosToCheck(BaseModel):
    """Photos, and what is known of their claim. Any further text field is kept, and shown to reviewers."""

    model_config = ConfigDict(extra="allow")

    photos: list[Upload] = Field(min_length=1, max_length=MAX_PHOTOS_PER_CLAIM)
    claim: ClaimField = ""
    customer: ClaimField = ""
    order: ClaimField = ""
    product: ClaimField = ""
    category: ClaimField = ""
    submitted_at: SubmittedAt = Field(None, description="Tells which photo of a pair is the reuse. No zone is UTC")
    source: Source = "claim"

    @model_validator(mode="before")
    @classmethod
    def _named_as_in_manifests(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        # FastAPI has filled in the defaults, which must not hide a field that came under another name.
        values = {name: value for name, value in values.items() if value != "" and (name, value) != ("source", "claim")}
        others = [name for name, value in values.items() if name not in cls.model_fields and isinstance(value, str)]
        for field, (at, *_) in find_columns(others, {}).items():
            if field in cls.model_fields and field not in values and _could_be(field, values[others[at]]):
                values[field] = values.pop(others[at])
        return values

    @model_validator(mode="after")
    def _further_fields_are_text(self) -> Self:
        for name, value in (self.model_extra or {}).items():
            if not isinstance(value, str):
                raise ValueError(f"{name[:80]!r} is a file or is repeated, as only 'photos' may be")
            if len(name) > MAX_FIELD_LENGTH or len(value) > MAX_CELL_LENGTH:
                limits = f"{MAX_FIELD_LENGTH} characters for its name and {MAX_CELL_LENGTH:,} for its text"
                raise ValueError(f"{name[:80]!r} is over a further field's limits of {limits}")
            storable(name + value)
        return self

    def to_claim(self) -> Claim:
        extra = self.model_extra or {}
        return with_purchase(Claim(**self.model_dump(exclude={"photos", *extra}), extra=extra))


def _could_be(field: str, text: str) -> bool:
    """`Source=email` and `submitted=yes` mean something else, so they stay further fields."""
    try:
        if field == "source":
            read_source(text)
        elif field == "submitted_at":
            read_moment(text)
    except CopydetectError:
        return False
    return True


class Submission(PhotosToCheck):
    """A claim's photos and fields, or catalogue photos. Any further text field is kept, and shown to reviewers."""

    claim: ClaimField = Field("", description="Required, except for catalogue photos")

    @model_validator(mode="after")
    def _named(self) -> Self:
        if not self.claim and self.source == "claim":
            raise ValueError(
                "'claim' is missing, or is a placeholder such as N/A: give the claim's id, or source=catalogue for "
                "the shop's own photos"
            )
        return self


class PhotosToCompare(BaseModel):
    model_config = ConfigDict(extra="forbid")

    a: Upload
    b: Upload


class _Replacing(BaseModel):
    model_config = ConfigDict(extra="forbid")

    replaces: int | None = Field(
        None, description="The id of the decision that stands, or null for none: 409 if that is stale. Optional"
    )

    @property
    def seen(self) -> Replaces:
        return self.replaces if "replaces" in self.model_fields_set else ANY


class NewReview(_Replacing):
    decision: Decision
    note: Note = ""


class MatchToReview(_Replacing):
    id: int


class NewReviews(BaseModel):
    model_config = ConfigDict(extra="forbid")

    matches: list[MatchToReview] = Field(min_length=1)
    decision: Decision
    note: Note = ""


class NewOutcome(_Replacing):
    outcome: ClaimOutcome
    note: Note = ""


def _as_written(value: object) -> object:
    """A JSON number's point is a decimal mark, however many digits follow it."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    return f"{value}0" if re.fullmatch(r"-?\d+\.\d{3}", str(value)) else str(value)


FurtherName = Annotated[str, Field(min_length=1, max_length=MAX_FIELD_LENGTH), AfterValidator(storable)]
FurtherText = Annotated[str, AfterValidator(storable)]


class Correction(BaseModel):
    """The fields to change, on all of a claim's photos. Null or an empty text clears one."""

    model_config = ConfigDict(extra="forbid")

    customer: ClaimField | None = None
    order: ClaimField | None = None
    product: ClaimField | None = None
    category: ClaimField | None = None
    submitted_at: SubmittedAt = None
    amount: Annotated[FurtherText | None, BeforeValidator(_as_written, json_schema_input_type=str | float | None)] = (
        None
    )
    currency: FurtherText | None = None
    ordered_at: FurtherText | None = None
    extra: dict[FurtherName, FurtherText | None] = Field({}, description="Further fields; the others stay")
    note: Note = Field("", description="Why, for the history")

    def changes(self) -> dict[str, Any]:
        given = self.model_dump(include=self.model_fields_set - {"note"})
        return {name: "" if value is None and name != "submitted_at" else value for name, value in given.items()}
