"""Claims, photos, vectors, matches, reviews, the change log, and which release is live."""

from copydetect.archive.archive import Archive, require_archive
from copydetect.archive.forgetting import Unconfirmed
from copydetect.archive.releases import Superseded
from copydetect.archive.reviews import NotFound
from copydetect.archive.transfer import backup, restore
from copydetect.archive.values import (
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
    Pair,
    PairPage,
    Record,
    Relation,
    Review,
    Role,
    Settled,
    Token,
    verdict_of,
)

__all__ = [
    "CATALOGUE",
    "Answer",
    "Archive",
    "Candidate",
    "Decision",
    "Direction",
    "Forgotten",
    "Links",
    "Live",
    "Login",
    "Match",
    "MatchFilter",
    "NotFound",
    "Pair",
    "PairPage",
    "Record",
    "Relation",
    "Review",
    "Role",
    "Settled",
    "Superseded",
    "Token",
    "Unconfirmed",
    "backup",
    "require_archive",
    "restore",
    "verdict_of",
]
