"""Claims, photos, vectors, matches, reviews, the change log, and which release is live."""

from copydetect.archive.archive import Archive, require_archive
from copydetect.archive.cases.events import Event
from copydetect.archive.cases.overview import Week
from copydetect.archive.cases.policy import Preview
from copydetect.archive.cases.rules import DEFAULT_RULES, HoldRule
from copydetect.archive.cases.values import Case, CaseFilter, CaseStep, ClaimOutcome, ClaimStatus
from copydetect.archive.errors import NotFound, Stale
from copydetect.archive.forgetting import Unconfirmed
from copydetect.archive.ignored import Ignored, Suggestion
from copydetect.archive.releases import Superseded
from copydetect.archive.searching import COUNTED
from copydetect.archive.transfer import backup, restore
from copydetect.archive.unchecked import Portion, Position
from copydetect.archive.values import (
    ANY,
    CATALOGUE,
    Answer,
    Candidate,
    Decision,
    Direction,
    Forgotten,
    Links,
    Live,
    Login,
    Match,
    MatchFilter,
    Neighbours,
    Pair,
    Record,
    Relation,
    Replaces,
    Review,
    Role,
    Sender,
    Settled,
    Token,
    verdict_of,
)

__all__ = [
    "ANY",
    "CATALOGUE",
    "COUNTED",
    "DEFAULT_RULES",
    "Answer",
    "Archive",
    "Candidate",
    "Case",
    "CaseFilter",
    "CaseStep",
    "ClaimOutcome",
    "ClaimStatus",
    "Decision",
    "Direction",
    "Event",
    "Forgotten",
    "HoldRule",
    "Ignored",
    "Links",
    "Live",
    "Login",
    "Match",
    "MatchFilter",
    "Neighbours",
    "NotFound",
    "Pair",
    "Portion",
    "Position",
    "Preview",
    "Record",
    "Relation",
    "Replaces",
    "Review",
    "Role",
    "Sender",
    "Settled",
    "Stale",
    "Suggestion",
    "Superseded",
    "Token",
    "Unconfirmed",
    "Week",
    "backup",
    "require_archive",
    "restore",
    "verdict_of",
]
