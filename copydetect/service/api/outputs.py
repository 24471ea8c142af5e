"""The bodies of answers. They are a contract: a field may be added, but none removed or changed."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, Field

from copydetect import archive, decision
from copydetect.archive import ClaimOutcome, ClaimStatus, Decision, Direction, Relation, Token
from copydetect.archive.cases.values import StepKind
from copydetect.attachments import place_fields
from copydetect.decision import Verdict
from copydetect.service.access import REVIEWERS, may_see
from copydetect.service.rendering import picture_path
from copydetect.signals import SignalKind

_WEIGHT = (Verdict.COPY, Verdict.SAME_SCENE, Verdict.DISTINCT, Verdict.INSUFFICIENT, Verdict.UNREADABLE)


class Photo(BaseModel):
    """A file in the archive, with its claim's fields. In a match, `picture` is the page or the frame that matched."""

    id: int
    name: str
    claim: str
    customer: str
    order: str
    product: str
    category: str
    submitted_at: datetime | None
    source: str
    extra: dict[str, str] = Field(description="The further fields; empty to a submit token that didn't send them")
    picture: str = Field(description="The picture's path")
    amount: float | None = Field(description="Like the next two, it is read from `extra`, and hidden where that is")
    currency: str = Field(description="Its ISO 4217 code; empty if unknown")
    ordered_at: datetime | None
    page: int | None = Field(description="The picture's page in a PDF or a TIFF, from 1")
    second: float | None = Field(description="The picture's time in a video or an animation")

    @classmethod
    def of(cls, record: archive.Record, caller: Token) -> Self:
        hidden: dict[str, Any] = {"extra": {}, "amount": None, "currency": "", "ordered_at": None}
        fields = vars(record.claim) | ({} if may_see(caller, record.owner) else hidden)
        return cls(id=record.id, name=record.name, picture=picture_path(record), **fields, **place_fields(record.part))


class Judgement(BaseModel):
    """Of a photo A, the query, against a photo B. Pixels are those of the upright photos at full size."""

    verdict: Verdict
    score: float = Field(description="From 0 to 1; it means the same for every photo")
    reasons: list[str]
    inliers: int
    mirrored: bool
    homography: list[list[float]] | None = Field(description="3×3, from A's pixels to B's")
    changed: list[tuple[float, float, float, float]] = Field(description="Altered regions of A: x0, y0, x1, y1")

    @classmethod
    def of(cls, judgement: decision.Judgement, **more: Any) -> Self:
        return cls(**judgement.to_json(), **more)


class Comparison(Judgement):
    release: str
    page: int | None = Field(description="Like `second`, where in A the picture is that was judged")
    second: float | None
    reference_page: int | None = Field(description="Like `reference_second`, the same for B")
    reference_second: float | None
    unread: str | None = Field(description="What of the two files was not read, and why")


class Match(Judgement):
    """A flagged pair. One that a check found without adding isn't stored, and has no id and no paths."""

    id: int | None
    reference: Photo
    relation: Relation
    direction: Direction
    evidence: str | None = Field(description="The evidence picture's path")
    review_page: str | None = Field(description="The path of the pair's page")
    page: int | None = Field(description="Like `second`, where in the query's file the match is")
    second: float | None

    @classmethod
    def of_match(cls, match: archive.Match | archive.Pair, caller: Token, **more: Any) -> Self:
        return cls.of(
            match.judgement,
            id=match.id,
            reference=Photo.of(match.reference, caller),
            relation=match.relation,
            direction=match.direction,
            evidence=match.id and f"/v1/matches/{match.id}/evidence",
            review_page=match.id and f"/pairs/{match.id}",
            **place_fields(match.part),
            **more,
        )


class StoredMatch(Match):
    query: Photo = Field(description="The photo whose check found the pair")
    release: str
    found_at: datetime
    decision: Decision | None
    review: int | None = Field(description="The id of the review that stands, for the next one's `replaces`")
    holds: bool = Field(description="It holds the later photo's claim, unless it is rejected")
    ignored: int | None = Field(description="The entry of the ignore list that has cleared it")

    @classmethod
    def of_pair(cls, pair: archive.Pair, caller: Token, **more: Any) -> Self:
        more |= {
            name: getattr(pair, name) for name in ("release", "found_at", "decision", "review", "holds", "ignored")
        }
        return cls.of_match(pair, caller, query=Photo.of(pair.query, caller), **more)


class Review(BaseModel):
    """A step in a pair's history."""

    decision: Decision | None = Field(description="What stands after this step")
    undo: bool
    reviewer: str
    note: str
    at: datetime
    id: int
    match_id: int

    @classmethod
    def of(cls, review: archive.Review) -> Self:
        return cls.model_validate(review, from_attributes=True)


class ReviewedMatch(StoredMatch):
    reviews: list[Review] = Field(description="The earliest first")


class MadeReviews(BaseModel):
    reviews: list[Review]


class MatchGroup(BaseModel):
    matches: list[StoredMatch]
    truncated: bool


class MatchPage(BaseModel):
    matches: list[StoredMatch]
    total: int
    next: str | None = Field(description="The next page's path")


class SettledMatch(BaseModel):
    """A decided pair whose other photo has been forgotten."""

    id: int
    verdict: Verdict
    score: float
    decision: Decision | None = Field(description="None to a submit token, which reads no decisions")
    reviewer: str | None
    decided_at: datetime | None

    @classmethod
    def of(cls, pair: archive.Settled, caller: Token) -> Self:
        review = {name: getattr(pair, name) for name in ("decision", "reviewer", "decided_at")}
        shown = review if caller.role in REVIEWERS else dict.fromkeys(review)
        return cls(id=pair.id, verdict=pair.verdict, score=pair.score, **shown)


class Signal(BaseModel):
    """What a file says of itself, or its claim's other photos of it. It is no verdict."""

    kind: SignalKind
    detail: str


class PhotoAnswer(BaseModel):
    """One for each file, however many pages or frames it has."""

    name: str
    verdict: Verdict
    error: str | None = Field(description="Why the photo is unreadable")
    release: str | None = Field(description="The release that judged it; none if it was added without a check")
    photo: Photo | None = Field(description="What the archive keeps; none if it was unreadable or only checked")
    matches: list[Match] = Field(description="The flagged ones, the most confident first")
    uncompared: int = Field(description="Candidates whose stored files are lost, which the verdict leaves out")
    settled: list[SettledMatch]
    signals: list[Signal]
    unread: str | None = Field(description="What of the file was not read, and why. The claim is then not `clear`")

    @classmethod
    def of(cls, answer: archive.Answer, caller: Token) -> Self:
        return cls(
            name=answer.name,
            verdict=answer.verdict,
            error=answer.error or None,
            release=answer.release or None,
            photo=Photo.of(answer.record, caller) if answer.record else None,
            matches=[Match.of_match(match, caller) for match in answer.matches if match.judgement.verdict.flagged],
            uncompared=sum(not match.compared for match in answer.matches),
            settled=[SettledMatch.of(pair, caller) for pair in answer.settled if pair.told or caller.role in REVIEWERS],
            signals=[Signal(kind=signal.kind, detail=signal.detail) for signal in answer.signals],
            unread=answer.unread or None,
        )


class ClaimStep(BaseModel):
    """An outcome, the undoing of one, or a correction."""

    id: int
    kind: StepKind
    outcome: ClaimOutcome | None = Field(description="What stands after this step")
    changes: dict[str, list[Any]] = Field(description="Each corrected field's old and new value")
    by: str | None = Field(description="Like the note, none to a submit token unless the step is its own")
    note: str | None
    at: datetime

    @classmethod
    def of(cls, step: archive.CaseStep, caller: Token) -> Self:
        return cls(**vars(step) | ({} if may_see(caller, step.by) else {"by": None, "note": None}))


class ClaimAnswer(BaseModel):
    claim: str
    verdict: Verdict = Field(description="The first of the verdicts, in their listed order, that any photo has")
    flagged: bool
    uncompared: int = Field(description="The sum of the photos' own. Above 0, a match may have been missed")
    photos: list[PhotoAnswer]
    status: ClaimStatus = Field(description="The claim's outcome; without one, whether a match or a signal holds it")
    case_page: str | None = Field(description="The path of the claim's page; none if nothing was kept")
    amount: float | None
    currency: str
    ordered_at: datetime | None
    history: list[ClaimStep] = Field(description="The earliest first; a submit token's only if it sent the claim first")

    @classmethod
    def of(
        cls,
        claim: str,
        answers: Sequence[archive.Answer],
        caller: Token,
        status: ClaimStatus,
        case: archive.Case | None = None,
        history: Sequence[archive.CaseStep] = (),
    ) -> Self:
        verdict = min((answer.verdict for answer in answers), key=_WEIGHT.index)
        photos = [PhotoAnswer.of(answer, caller) for answer in answers]
        uncompared = sum(photo.uncompared for photo in photos)
        claims = [answer.record.claim if answer.record else answer.claim for answer in answers]
        priced = next((one for one in claims if one.amount is not None), claims[0])
        return cls(
            claim=claim,
            verdict=verdict,
            flagged=verdict.flagged,
            uncompared=uncompared,
            photos=photos,
            status=status,
            case_page=case and f"/cases/{case.id}",
            amount=priced.amount,
            currency=priced.currency,
            ordered_at=next((one.ordered_at for one in claims if one.ordered_at), None),
            history=[ClaimStep.of(step, caller) for step in history if case and may_see(caller, case.owner)],
        )


class Mention(BaseModel):
    note: int = Field(description="For `copydetect forget --note`")
    match: int


class Forgotten(BaseModel):
    photos: int
    matches: int
    kept: int = Field(description="Files that stay, because another claim holds the same bytes")
    dataset_versions: list[str] = Field(description="Earlier dataset versions that still hold these photos")
    notes: list[Mention] = Field(
        [], description="Reviewers' notes that still mention them; absent if none", exclude_if=lambda notes: not notes
    )
    claim_notes: list[int] = Field(
        [], description="The same on other claims, each for `copydetect forget --note`", exclude_if=lambda ids: not ids
    )
    ignored: list[int] = Field(
        [], description="Entries of the ignore list that were cut from their photos", exclude_if=lambda ids: not ids
    )

    @classmethod
    def of(cls, gone: archive.Forgotten) -> Self:
        return cls(
            photos=gone.records,
            matches=gone.matches,
            kept=gone.kept,
            dataset_versions=list(gone.dataset_versions),
            notes=[Mention(note=review.id, match=review.match_id) for review in gone.notes],
            claim_notes=[step.id for step in gone.steps],
            ignored=list(gone.ignored),
        )
