"""One contract for the embedded stores, and for PostgreSQL with S3."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from copydetect.archive import Decision, MatchFilter, Role, backup, restore
from copydetect.detector import Detector
from copydetect.settings import Workspace
from copydetect.storage import Missing


@pytest.fixture(params=["embedded", pytest.param("distributed", marks=pytest.mark.slow)])
def target(request, tmp_path, monkeypatch):
    """Makes a replica's workspace. Distributed ones share no folder."""
    if request.param == "embedded":
        return lambda name: Workspace.open(tmp_path / "embedded")
    environment = request.getfixturevalue("stores").environment("service")

    def replica(name):
        for key, value in environment.items():
            if key.startswith(("COPYDETECT_", "AWS_", "no_proxy")):
                monkeypatch.setenv(key, value)
        return Workspace.open(tmp_path / name)

    return replica


def sources(result):
    return [match.reference.claim.claim for match in result.matches if match.judgement.verdict.flagged]


def test_an_archive_moved_to_these_stores_keeps_every_promise(workspace, target, entry, rival, tmp_path):
    probe, when = entry("probe", 0, crop=30), datetime(2026, 3, 4, 9, 30, tzinfo=UTC)
    with Detector.open(workspace) as old:
        list(old.add([entry("007", 0, customer="Zoë'; --", submitted_at=when, extra={"note": "50%_"}), entry("B", 1)]))
        token = old.archive.tokens.create("shop", Role.SUBMIT)
        [before] = old.check([probe])
    assert sources(before) == ["007"]
    assert restore(workspace.root, target("mover")) == 2

    with Detector.open(target("one")) as one, Detector.open(target("other")) as other:
        assert list(other.check([probe])) == [before]
        assert one.archive.tokens.verify(token).name == "shop"

        with ThreadPoolExecutor() as pool:
            at_once = [(one, entry("C", 2)), (other, entry("D", 2, crop=20))]
            answers = list(pool.map(lambda job: next(job[0].check([job[1]], add=True)), at_once))
        assert sorted(map(sources, answers)) in ([[], ["C"]], [[], ["D"]])
        [again] = other.check([entry("C", 2)], add=True)
        assert (again.matches, again.new, one.archive.records.count()) == (answers[0].matches, False, 4)

        [reuse] = one.check([entry("E", 0, crop=10, customer="bo")], add=True)
        [pair] = other.archive.matches.page(MatchFilter(search="ZOË'"))
        assert (pair.id, pair.relation, pair.reference.claim.submitted_at) == (
            reuse.matches[0].id,
            "other_customer",
            when,
        )
        assert not other.archive.matches.count(MatchFilter(search="%"))
        other.archive.reviews.decide(pair.id, Decision.CONFIRMED, "ada")
        assert one.archive.matches.get(pair.id).decision == "confirmed"

        one.make_live(rival)
        [promoted] = other.check([probe])
        assert (promoted.release, sorted(sources(promoted))) == (rival.id, ["007", "E"])
        [digest] = other.forget(claim="007").digests
        one.rollback()
        [last] = one.check([probe])
        assert (last.release, sources(last)) == (before.release, ["E"])
        with pytest.raises(Missing):
            one.archive.read(digest)

    backup(target("one"), tmp_path / "backup")
    with Detector.open(Workspace(tmp_path / "backup", workspace.settings)) as restored:
        assert list(restored.check([probe])) == [last]
