"""The places that a claim's fields and a photo's landmarks earn, among made-up vectors."""

import hashlib

import numpy as np
import pytest
import sqlalchemy as sa

from copydetect.archive import Archive
from copydetect.archive.holders import LATEST, Asker
from copydetect.archive.photos import photo_key
from copydetect.archive.records import Arrival
from copydetect.attachments import Part, Reading
from copydetect.augment.sample import draw_scene
from copydetect.detector import Detector
from copydetect.detector.candidates import CANDIDATES, find_candidates
from copydetect.detector.follower import Follower
from copydetect.detector.runtime import NO_PICTURE
from copydetect.embedding import DIMENSION, Description
from copydetect.embedding.description import as_probes
from copydetect.embedding.landmarks import Landmarks
from copydetect.locator.quads import UNIT
from copydetect.photos import Claim, Entry


def described(likeness, name, pixels=None):
    """As similar as that to the query, whose likeness is 1."""
    digest = hashlib.sha256(name.encode()).hexdigest()
    vector = np.zeros((1, DIMENSION), np.float32)
    rest = np.random.default_rng(int(digest, 16)).normal(size=DIMENSION - 3)
    vector[0, :-1] = likeness, *(rest / np.linalg.norm(rest) * np.sqrt(1 - likeness**2)), 1
    landmarks = () if pixels is None else (Landmarks.of(pixels, UNIT),)
    return digest, Description(UNIT[None], vector, as_probes(vector), landmarks=landmarks)


class Shop:
    def __init__(self, archive):
        self.archive, self.follower = archive, Follower(archive, "encoder", None, lambda _: None)
        archive.vectors.use("encoder")

    def add(self, names, likeness, pixels=None, **fields):
        arrivals = [
            Arrival(Entry(name, b"", Claim(name, **fields)), digest, (9, 9), description)
            for name in names
            for digest, description in [described(likeness, name, pixels)]
        ]
        return self.archive.records.add(arrivals, "encoder", owner="", to_check=False)[0].record.id

    def shortlist(self, pixels=None, claim="new", before=2**62, skip=(), **fields):
        index, (digest, query) = self.follower.at(self.archive.changes.head().change), described(1, "query", pixels)
        asker = Asker("key", digest, claim, before, fields=Claim(claim, **fields))
        return find_candidates(self.archive, index, "encoder", query, asker, skip)

    def listed(self, pixels=None, **asked):
        """Those that aren't mere look-alikes."""
        names = [candidate.record.name for candidate in self.shortlist(pixels, **asked).candidates]
        assert len(names) == CANDIDATES
        return [name for name in names if not name.startswith("alike")]


@pytest.fixture
def shop(tmp_path):
    """Its look-alikes fill the index's search."""
    with Archive.temporary(tmp_path) as archive:
        (shop := Shop(archive)).add((f"alike {n}" for n in range(60)), 0.3)
        yield shop


def test_the_order_customer_and_product_get_places_for_their_most_similar_photos(shop):
    shop.add(["source"], 0.9)
    for n in range(5):
        shop.add([f"eva {n}"], 0.2 - n / 100, customer="Eva@Example.com")
        shop.add([f"order {n}"], 0.1 - n / 100, order="O1")
        shop.add([f"mug {n}"], 0.05 - n / 100, product="mug")
    assert shop.listed() == shop.listed(customer="bob", order="O2", product="cup") == ["source"]
    fields = {"customer": "eva@example.com", "order": "O1", "product": "mug"}
    assert shop.listed(**fields) == ["source", "eva 0", "eva 1", "eva 2", "order 0", "mug 0"]
    assert shop.shortlist(**fields).query.baseline == shop.shortlist().query.baseline


def scene(number):
    return draw_scene(number, (512, 384), product=number, floor=number)


SEEN_AS = {
    "a close-up": lambda pixels: pixels[100:300, 120:400].copy(),
    "a mirror image": lambda pixels: pixels[:, ::-1].copy(),
    "a negative": lambda pixels: 255 - pixels,
}


@pytest.mark.parametrize("nearer", [12, 900])
@pytest.mark.parametrize("seen_as", SEEN_AS)
def test_a_less_similar_photo_gets_a_place_by_its_landmarks_and_only_if_they_are_many(shop, nearer, seen_as):
    shop.add((f"alike and nearer {n}" for n in range(nearer)), 0.5)
    shop.add((f"alike {n} with landmarks" for n in range(30)), 0.45, scene(9))
    for number in range(2):
        shop.add([f"scene {number}"], 0.4, scene(number))
    assert (shop.listed(SEEN_AS[seen_as](scene(1))), shop.listed(scene(2))) == (["scene 1"], [])


def test_a_listed_photos_landmarks_leave_places_for_others_that_share_fewer(shop):
    shop.add((f"alike and nearer {n}" for n in range(100)), 0.5)
    shop.add(["whole"], 0.9, scene(0))
    shop.add([f"part {n}" for n in range(5)], 0.4, scene(0)[60:330, 80:440].copy())
    assert [name.split()[0] for name in shop.listed(scene(0))] == ["whole", "part", "part"]


def test_landmarks_give_no_place_to_the_claims_own_photos_later_ones_and_lost_ones(shop):
    shop.add((f"alike and nearer {n}" for n in range(100)), 0.5)
    ids = [shop.add([name], 0.4, scene(0)) for name in ("own", "lost", "earlier", "later")]
    assert shop.listed(scene(0), claim="own", skip={ids[1]}, before=ids[3]) == ["earlier"]


def test_the_claims_own_photos_later_ones_and_lost_ones_get_no_place(shop):
    ids = [shop.add([name], 0.1, customer="eva") for name in ("own", "lost", "earlier", "later")]
    assert shop.listed(claim="own", skip={ids[1]}, before=ids[3], customer="eva") == ["earlier"]


def test_a_best_seller_keeps_its_place_for_an_old_photo_that_the_index_finds_or_its_catalogue_picture(shop):
    shop.add(["catalogue"], 0.2, product="mug", source="catalogue")
    shop.add((f"mug {n}" for n in range(LATEST)), 0.1, product="mug")
    assert shop.listed(product="mug") == ["catalogue"]

    shop.add((f"alike and nearer {n}" for n in range(12)), 0.5)
    shop.add(["old"], 0.4, product="mug")
    shop.add((f"newer mug {n}" for n in range(LATEST)), 0.1, product="mug")
    assert (shop.listed(), shop.listed(product="mug")) == ([], ["old"])


@pytest.fixture
def steps(shop):
    """Gains one for each of SQLite's instructions."""
    steps = []
    count = lambda driver, *_: driver.set_progress_handler(lambda: steps.append(1), 1)  # noqa: E731
    sa.event.listen(shop.archive.database._engine, "checkout", count)
    return steps


@pytest.mark.parametrize("one_file", [False, True])
def test_a_page_that_ten_times_the_claims_hold_is_no_more_work(shop, steps, one_file):
    digest, description = described(0.9, "terms")
    page, reading = Arrival(Entry("", b""), digest, (9, 9), description), Reading((Part(digest, (9, 9), page=1),))

    def send(numbers):
        files = [(Entry(f"{n}", b"", Claim(f"{n}")), described(0, f"{0 if one_file else n}")[0]) for n in numbers]
        arrivals = [Arrival(*file, (0, 0), NO_PICTURE, reading=reading, pictures=(page,)) for file in files]
        shop.archive.records.add(arrivals, "encoder", owner="", to_check=False)

    def work(number):
        steps.clear()
        send([number])
        asker = Asker("key", digest, "0")
        [first] = shop.archive.holders.records(shop.archive.holders.first("encoder", [], asker)).values()
        assert first.name == "1"
        assert [record.name for record in shop.archive.holders.several(digest, asker, 3)] == ["1", "2", "3"]
        return len(steps)

    send(range(LATEST))
    few = work(LATEST)
    send(range(LATEST + 1, 10 * LATEST))
    assert 0 < work(10 * LATEST) < 1.1 * few


def test_the_database_does_no_more_work_for_ten_times_the_photos(shop, steps):
    fields = {"customer": "eva", "order": "O1", "product": "mug"}

    def work():
        steps.clear()
        for name in fields:
            for claim in (Claim(**fields), Claim(**dict.fromkeys(fields, "unseen"))):
                shop.archive.holders.sharing(name, "encoder", Asker("key", "", "new", fields=claim))
        return len(steps)

    shop.add((f"first {n}" for n in range(LATEST)), 0.1, **fields)
    few = work()
    shop.add((f"more {n}" for n in range(9 * LATEST)), 0.1, **fields)
    assert 0 < work() < 1.1 * few


def test_landmarks_are_read_once_and_not_remembered_of_a_forgotten_photo(starter, entry):
    with Detector.temporary(starter) as detector:
        list(detector.add([entry("kept", 1), entry("forgotten", 2)]))
        vectors = detector.archive.vectors
        kept, forgotten = ids = vectors.ids(starter.encoder_id, 0, 99)
        assert vectors.landmarks(ids)[forgotten] is vectors.landmarks(ids)[forgotten]
        detector.forget(claim="forgotten")
        assert list(vectors.landmarks(ids)) == [kept]


def test_a_check_hands_the_claims_fields_to_the_search(starter, entry):
    with Detector.temporary(starter) as detector:

        def customers(**fields):
            [found] = detector.retrieve([entry("new", 0, crop=20, **fields)])
            return {candidate.record.claim.customer for candidate in found.candidates}

        list(detector.add(entry(f"C{n}", n, customer=f"buyer {n}") for n in range(CANDIDATES + 1)))
        [left_out] = {f"buyer {n}" for n in range(CANDIDATES + 1)} - customers()
        assert {left_out, "buyer 0"} <= customers(customer=left_out)


def test_only_the_chosen_candidates_are_judged_and_a_lost_one_costs_no_other_its_turn(starter, entry):
    with Detector.temporary(starter) as detector:
        added = detector.add(entry(name, 1, crop) for name, crop in [("lost", 0), ("kept", 10), ("passed over", 20)])
        lost, *_ = (result.record for result in added)
        detector.archive.store.delete(photo_key(lost.digest))

        def choose(found):
            return [one for one in found.candidates if one.record.claim.claim != "passed over"]

        ((_, matches),) = detector.judge_chosen([entry("new", 1, 30)], choose)
    assert [(match.reference.claim.claim, match.judgement.verdict) for match in matches] == [("kept", "copy")]
