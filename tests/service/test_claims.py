import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps


def matched(answer):
    return [match["reference"]["claim"] for photo in answer["photos"] for match in photo["matches"]]


def test_the_very_next_request_finds_a_mirrored_copy(service, photo):
    first = service.submit("C1", photo(0), customer="ada", submitted_at="2026-01-01T10:00:00Z")
    second = service.submit("C2", photo(0, ImageOps.mirror), photo(1), customer="bo", submitted_at="2026-02-01 09:00")

    assert (first["verdict"], first["flagged"]) == ("distinct", False)
    assert (second["verdict"], second["flagged"]) == ("copy", True)
    copy, honest = second["photos"]
    [match] = copy["matches"]
    assert (honest["verdict"], honest["matches"]) == ("distinct", [])
    assert (match["relation"], match["direction"], match["mirrored"]) == ("other_customer", "query_is_later", True)
    assert match["reference"] == first["photos"][0]["photo"]
    assert "mirrored" in " ".join(match["reasons"])
    assert copy["release"] == service.detector.release.id
    assert Image.open(io.BytesIO(service.client("submit").get(match["evidence"]).content)).width >= 1000


def test_a_decided_claim_sent_again_still_lists_the_match_whose_other_side_is_forgotten(service, photo):
    service.submit("C1", photo(0), customer="ada")
    copy = "a.jpg", photo(0, ImageOps.mirror)
    [match] = service.submit("C2", copy, customer="bo")["photos"][0]["matches"]
    service.client("review").post(f"/v1/matches/{match['id']}/reviews", json={"decision": "confirmed"})
    service.detector.forget(customer="ada")

    [again] = service.submit("C2", copy, customer="bo")["photos"]
    assert (again["verdict"], again["matches"], len(again["settled"])) == ("copy", [], 1)


def test_sending_a_claim_again_changes_nothing_and_more_photos_can_join(service, photo):
    service.submit("C1", photo(0))
    photos = ("a.jpg", photo(0)), ("b.jpg", photo(1)), ("c.jpg", b"not a photo")
    answer = service.submit("2026/C 2", *photos, customer="ada", ticket="T-9")
    service.submit("C3", photo(1))
    service.client("review").post(
        f"/v1/matches/{answer['photos'][0]['matches'][0]['id']}/reviews", json={"decision": "rejected"}
    )

    assert answer["status"] == "pending"
    answer["status"] = "incomplete"  # nothing holds it now, but c.jpg was never read
    assert service.submit("2026/C 2", *photos, customer="ada", ticket="T-9") == answer
    assert service.client("submit").get("/v1/claims/2026%2FC%202").json() == answer
    assert service.archive.records.count() == 4

    joined = service.submit("2026/C 2", ("d.jpg", photo(0, ImageOps.mirror)))
    assert matched(joined) == ["C1"]
    assert joined["photos"][0]["photo"]["customer"] == "ada"
    whole = service.client("submit").get("/v1/claims/2026/C 2").json()
    assert whole["photos"] == answer["photos"] + joined["photos"]


def test_copies_sent_at_the_same_moment_find_each_other(service, photo):
    clients = [service.client("submit") for _ in range(2)]
    for scene in range(3):
        copies = [(f"{scene}a", photo(scene), clients[0]), (f"{scene}b", photo(scene, ImageOps.mirror), clients[1])]
        with ThreadPoolExecutor() as pool:
            a, b = pool.map(lambda each: service.submit(*each[:2], client=each[2]), copies)
        assert matched(a) + matched(b) in ([f"{scene}a"], [f"{scene}b"])


def test_bad_photos_get_their_own_verdicts_while_the_rest_are_judged(service, photo):
    service.submit("C1", photo(0))
    blank = photo(0, lambda image: Image.new("RGB", image.size))
    answer = service.submit("C2", b"", photo(0)[:900], b"%PDF-1.7", blank, photo(0))
    assert [each["verdict"] for each in answer["photos"]] == ["unreadable"] * 3 + ["insufficient", "copy"]
    for each, cause in zip(answer["photos"], ("empty", "cut off", "PDF"), strict=False):
        assert cause in each["error"]
    assert answer["verdict"] == "copy"
    assert service.submit("C3", b"%PDF-1.7")["verdict"] == "unreadable"


def test_catalogue_photos_are_references_only(service, photo):
    service.submit("", ("front.jpg", photo(0)), source="catalogue", product="P1")
    assert not service.submit("", ("again.jpg", photo(0)), source="catalogue", product="P2")["flagged"]
    matches = service.submit("C1", photo(0), customer="ada")["photos"][0]["matches"]
    assert {(match["relation"], match["direction"]) for match in matches} == {("catalogue", "query_is_later")}
    assert "the shop’s own product picture" in service.logged_in()[0].get(matches[0]["review_page"]).text


def test_checking_and_comparing_keep_nothing(service, photo):
    service.submit("C1", photo(0))
    client, mirrored = service.client("review"), photo(0, ImageOps.mirror)
    checked = client.post("/v1/check", files={"photos": mirrored}).json()
    compared = client.post("/v1/compare", files={"a": mirrored, "b": photo(0)}).json()

    assert matched(checked) == ["C1"]
    assert checked["photos"][0]["photo"] is checked["photos"][0]["matches"][0]["evidence"] is None
    assert (compared["verdict"], compared["mirrored"]) == ("copy", True)
    x, y, w = np.array(compared["homography"]) @ (100, 50, 1)
    assert (x / w, y / w) == pytest.approx((300, 50), abs=3)
    assert (service.archive.records.count(), client.get("/v1/matches").json()["total"]) == (1, 0)


def test_forgetting_removes_pictures_and_matches_but_keeps_anothers_bytes(service, photo):
    match = service.pair(photo(0))
    admin = service.client("admin")
    seen = admin.get(match["reference"]["picture"])
    assert admin.get(match["reference"]["picture"], headers={"If-None-Match": seen.headers["etag"]}).status_code == 304

    assert admin.delete("/v1/claims/C1").json() == {"photos": 1, "matches": 1, "kept": 1, "dataset_versions": []}
    for path in ("/v1/claims/C1", match["reference"]["picture"], match["evidence"], f"/v1/matches/{match['id']}"):
        assert admin.get(path, headers={"If-None-Match": seen.headers["etag"]}).status_code == 404
    assert "C1" not in admin.get("/v1/claims/C2").text
    assert matched(admin.post("/v1/check", files={"photos": photo(0)}).json()) == ["C2"]

    assert admin.delete("/v1/customers/C2-buyer").json()["photos"] == 1
    assert matched(admin.post("/v1/check", files={"photos": photo(0)}).json()) == []
    assert admin.delete("/v1/customers/C2-buyer").json()["photos"] == 0

    service.pair(photo(1), "C8", "C9")  # an old link must never lead to another's photo
    assert admin.get(match["reference"]["picture"]).status_code == admin.get(match["evidence"]).status_code == 404


def test_pictures_are_upright_and_carry_no_metadata(service, photo):
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "Ada Private"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (52.0, 22.0, 0.0)
    Image.open(io.BytesIO(photo(0))).save(file, "JPEG", exif=exif, comment="Ada Private", xmp=b"<x>Ada Private</x>")
    match = service.pair(file.getvalue())

    path, client = match["reference"]["picture"], service.client("review")
    for address in (f"{path}?size=small", path, f"{path}?size=large", match["evidence"]):
        content = client.get(address).content
        assert b"Ada Private" not in content
        assert not Image.open(io.BytesIO(content)).getexif()
    assert Image.open(io.BytesIO(client.get(f"{path}?size=small").content)).size == (192, 256)
