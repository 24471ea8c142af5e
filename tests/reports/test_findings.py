import csv
import io
from datetime import datetime

import pytest

from copydetect.archive import Direction, Relation
from copydetect.decision import Judgement, Verdict
from copydetect.photos import Claim
from copydetect.reports.findings import Cluster, Link, Side
from copydetect.reports.table import PairTable


def side(claim, day=None, **fields):
    return Side(f"{claim}.jpg", Claim(claim, submitted_at=day and datetime.fromisoformat(day), **fields))


def link(query, reference):
    relation, direction = (
        Relation.between(query.claim, reference.claim),
        Direction.between(query.claim, reference.claim),
    )
    return Link(query, reference, relation, direction, Judgement(Verdict.COPY, 0.99))


@pytest.mark.parametrize(
    ("days", "known"),
    [
        (["2026-01-01", "2026-05-01", "2026-05-01"], True),
        (["2026-01-01", "2026-05-01", None], True),
        (["2026-01-01", "2026-01-01", "2026-05-01"], False),
        (["2026-01-01", None], False),
        ([None, None], False),
    ],
)
def test_the_original_is_named_when_it_is_older_than_every_dated_copy(days, known):
    photos = tuple(side(f"C{number}", day) for number, day in enumerate(days))
    assert Cluster(photos, tuple(map(link, photos[1:], photos))).dated == known


def test_the_csv_says_who_is_later_whichever_was_sent_first():
    ada, bo = side("C1", "2026-01-01", customer="ada"), side("C2", "2026-02-01", customer="=bo")
    table = PairTable(text := io.StringIO(), ["note"])
    for pair in ((bo, ada), (ada, bo), (ada, side("C3"))):
        table.write(link(*pair))
    rows = list(csv.DictReader(text.getvalue().splitlines()))
    told = [[row[name] for name in ("later_claim", "later_customer", "earlier_id")] for row in rows]
    assert told == [["C2", "'=bo", "C1.jpg"], ["C2", "'=bo", "C1.jpg"], ["", "", ""]]
    assert list(rows[0])[22:24] == ["reference_extra", "note"]
