"""Photos within other files, and signals, over HTTP."""

import io

import numpy as np
import pytest
import sqlalchemy as sa
from PIL import Image
from wrappers import endless_pdf, locked_pdf, noise, saved, scene, tagged, telling, video, wrapped

from copydetect.archive import schema
from copydetect.archive.records import Arrival
from copydetect.photos import Claim, Entry, limits


def shows(response, image):
    shown = Image.open(io.BytesIO(response.content))
    return np.abs(np.asarray(shown.resize(image.size), int) - image).mean() < 10


def kinds(answer):
    return [[signal["kind"] for signal in photo["signals"]] for photo in answer["photos"]]


def test_an_old_photo_is_found_in_every_wrapper_and_the_reviewer_sees_that_picture(service):
    files, reviewer = wrapped(scene(0)), service.client("review")
    service.submit("old", saved(scene(0)))
    answer = service.submit("new", *((name, data) for name, (data, *_) in files.items()))
    assert (answer["status"], [photo["name"] for photo in answer["photos"]]) == ("pending", list(files))
    for photo, (_, page, second) in zip(answer["photos"], files.values(), strict=True):
        [match] = photo["matches"]
        assert (match["verdict"], match["page"], match["second"]) == ("copy", page, second)
        assert shows(reviewer.get(reviewer.get(f"/v1/matches/{match['id']}").json()["query"]["picture"]), scene(0))
    assert reviewer.get(match["evidence"]).status_code == 200
    assert reviewer.get(f"/v1/photos/{photo['photo']['id']}?part=other").status_code == 404
    assert service.client("submit").get("/v1/claims/new").json() == answer
    compared = reviewer.post("/v1/compare", files={"a": files["clip.mov"][0], "b": files["scan.tif"][0]}).json()
    assert (compared["verdict"], compared["second"] is None, compared["reference_page"] is None) == (
        "copy",
        False,
        False,
    )


@pytest.mark.slow
def test_a_still_is_found_in_every_wrapper_of_the_archive(service):
    for number, (name, (_, page, second)) in enumerate(wrapped(scene(0)).items()):
        service.submit(name, wrapped(scene(number))[name][0])
        match = service.submit(f"still of {name}", saved(scene(number)))["photos"][0]["matches"][0]
        assert (match["reference"]["claim"], match["page"]) == (name, None)
        assert (match["reference"]["page"], match["reference"]["second"]) == (page, second)
        assert shows(service.client("review").get(match["reference"]["picture"]), scene(number))


@pytest.mark.slow
def test_a_video_is_found_trimmed_and_recompressed_as_one_pair_and_is_forgotten_whole(service, workspace):
    wide = scene(0, (800, 600))
    pan = [wide.crop((20 * step, 150, 20 * step + 400, 450)) for step in range(20)]
    service.submit("old", video(pan))
    again = video([frame.resize((320, 240)) for frame in pan[9:17]], "libx265", "mov", crf=32)
    [match] = service.submit("new", again)["photos"][0]["matches"]
    assert match["reference"]["second"] > 1
    assert service.client("review").get("/v1/matches").json()["total"] == 1
    for claim in ("old", "new"):
        assert service.client("admin").delete(f"/v1/claims/{claim}").json()["photos"] == 1
    assert list(workspace.root.glob("var/archive/files/photos/*/*")) == []
    assert service.submit("later", saved(pan[10]))["verdict"] == "distinct"


@pytest.mark.slow
def test_what_was_not_read_is_said_and_spares_the_other_photos(service, monkeypatch):
    long = service.submit("long", saved(noise(0), "TIFF", *[noise(0)] * 20))
    assert (long["status"], long["photos"][0]["error"]) == ("incomplete", None)
    assert "the limit is 20 pages" in long["photos"][0]["unread"]
    service.submit("old", saved(scene(0)))
    monkeypatch.setattr(limits, "MAX_READING_BYTES", 300 * 2**20)
    answer = service.submit("bad", endless_pdf(), locked_pdf(), saved(scene(1)))
    assert (answer["status"], answer["photos"][2]["verdict"]) == ("incomplete", "distinct")
    assert "crashed" in answer["photos"][0]["error"]
    assert "locked" in answer["photos"][1]["error"]


def test_each_signal_is_told_and_holds_a_claim_only_by_a_rule(service):
    files, admin = telling(), service.client("admin")
    answer = service.submit("C1", *((name, data) for name, (data, _) in files.items()), ordered_at="2026-03-01")
    assert kinds(answer) == [expected for _, expected in files.values()]
    assert (answer["status"], answer["flagged"]) == ("clear", False)
    assert admin.get("/v1/claims/C1").json()["photos"] == answer["photos"]

    rules = {"rules": [{"signals": ["taken_before_order"]}], "days": 1}
    assert [case["claim"] for case in admin.post("/v1/rules/preview", json=rules).json()["newly_held"]] == ["C1"]
    admin.put("/v1/rules", json=rules)
    assert [case["claim"] for case in admin.get("/v1/cases").json()["cases"]] == ["C1"]
    corrected = admin.patch("/v1/claims/C1", json={"ordered_at": "2025-05-01"}).json()
    assert (corrected["status"], kinds(corrected)[-1]) == ("clear", [])

    early = tagged(scene(4), taken="2025:06:01 10:00:00")
    checked = admin.post("/v1/check", data={"ordered_at": "2026-03-01"}, files={"photos": early}).json()
    assert checked["status"] == service.submit("C2", early, ordered_at="2026-03-01")["status"] == "pending"
    assert admin.put("/v1/rules", json={"rules": [{"signals": ["edited"], "min_score": 0.5}]}).status_code == 422


@pytest.mark.slow
def test_photos_that_an_earlier_release_archived_get_their_signals_and_their_pages(service):
    files = {name: data for name, (data, _) in telling().items()} | {"scan.tif": saved(noise(0), "TIFF", scene(4))}
    entries = [Entry(name, data, Claim("C1")) for name, data in files.items()]
    with pytest.MonkeyPatch.context() as patch:  # as the migration leaves them
        patch.setattr("copydetect.detector.intake.Job.arrival", first_picture_alone)
        list(service.detector.add(entries))
    with service.archive.database.write() as transaction:
        for table in (schema.readings, schema.backlog):
            transaction.execute(table.delete())
        transaction.execute(schema.backlog.insert().from_select(["record_id"], sa.select(schema.records.c.id)))
    answer = service.client("review").get("/v1/claims/C1").json()
    assert kinds(answer) == [["altered_within_claim"], [], ["generated"], ["edited"], [], [], []]
    assert list(service.archive.readings.backlog()) == []
    [match] = service.submit("C2", saved(scene(4)))["photos"][0]["matches"]
    assert (match["reference"]["name"], match["reference"]["page"]) == ("scan.tif", 2)


def first_picture_alone(job):
    return Arrival(job.entry, job.digest, job.pictures[0].part.size, job.pictures[0].description)
