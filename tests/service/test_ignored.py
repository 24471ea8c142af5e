"""The ignore list, over HTTP and from the command."""

import io
import random
from datetime import timedelta

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from copydetect.archive import Archive, backup, schema
from copydetect.detector import upkeep
from copydetect.detector.shared_parts import Sketch, share_only, shared_picture
from copydetect.photos import decode
from pipelines.datasets.pairs import stored


def saved(image, scale=1, quality=85):
    file = io.BytesIO()
    image.resize((int(image.width * scale), int(image.height * scale))).save(file, "JPEG", quality=quality)
    return file.getvalue()


def logo():
    image = Image.new("RGB", (420, 200), "white")
    ImageDraw.Draw(image).ellipse((15, 50, 105, 140), fill="crimson")
    ImageDraw.Draw(image).text((120, 65), "Nord & Co", "navy", ImageFont.load_default(56))
    return image


def framed(photo=None, box=(40, 150, 560, 540)):
    page, rng = Image.new("RGB", (600, 800), "lavender"), random.Random(0)
    page.paste(logo().resize((252, 120)), (30, 10))
    for top in range(580, 780, 30):
        words = " ".join("".join(rng.choices("abcdeghklmnorst", k=rng.randint(3, 8))) for _ in range(8))
        ImageDraw.Draw(page).text((30, top), words, "black", ImageFont.load_default(20))
    size = box[2] - box[0], box[3] - box[1]
    page.paste(Image.open(io.BytesIO(photo)).resize(size) if photo else Image.new("RGB", size, "grey"), box[:2])
    return page


def status(service, claim):
    return service.client("admin").get(f"/v1/claims/{claim}").json()["status"]


@pytest.mark.slow
def test_a_logo_is_suggested_cleared_at_once_on_every_replica_and_restored(start, photo):
    one, other = start(), start()
    other.secrets, reviewer = one.secrets, one.client("review")
    for n in range(5):
        one.submit(f"L{n}", saved(logo(), 0.8 if n == 4 else 1), customer=f"c{n}")
    reused = one.pair(photo(0))
    [suggestion] = reviewer.get("/v1/ignored/suggestions").json()["suggestions"]
    assert (suggestion["customers"], status(one, "L4")) == (5, "pending")

    entry = reviewer.post(f"/v1/matches/{suggestion['match']['id']}/ignore", json={"note": "our logo"}).json()
    assert entry["pairs"] == suggestion["pairs"] == reviewer.get("/v1/matches?status=ignored").json()["total"]
    assert [match["id"] for match in reviewer.get("/v1/matches").json()["matches"]] == [reused["id"]]
    assert [reviewer.get("/v1/claims/L4").json()[name] for name in ("status", "flagged")] == ["clear", False]
    assert {pair.label for pair in stored(one.archive) if pair.a != pair.b} == {"rejected"}
    later = other.submit("L5", saved(logo(), 1.2, 60), customer="c5")
    assert (later["status"], later["verdict"], later["photos"][0]["matches"]) == ("clear", "distinct", [])
    assert not reviewer.post("/v1/check", files={"photos": saved(logo())}).json()["flagged"]

    source = suggestion["match"]["query"]["claim"]
    assert one.client("admin").delete(f"/v1/claims/{source}").json()["ignored"] == [entry["id"]]
    assert Image.open(io.BytesIO(reviewer.get(entry["picture"]).content)).size == (420, 200)
    reviewer.delete(f"/v1/ignored/{entry['id']}")
    assert (status(one, "L4"), status(one, "L5"), one.archive.cases.mend()) == ("pending", "pending", 0)
    assert other.submit("L6", saved(logo()))["status"] == "pending"


@pytest.mark.slow
def test_a_photo_inside_an_ignored_frame_is_still_checked(service, photo):
    reviewer = service.client("review")
    assert reviewer.post("/v1/ignored", files={"photo": saved(framed())}).status_code == 200
    sent = [photo(0), saved(framed(photo(0))), saved(framed(photo(1))), saved(framed(photo(1)), quality=60)]
    sent += [saved(framed())] * 2
    statuses = [service.submit(f"C{n}", file)["status"] for n, file in enumerate(sent)]
    assert statuses == ["clear", "pending", "clear", "pending", "clear", "clear"]

    for file, cause in ((b"?", "can't be read"), (saved(Image.new("RGB", (99, 99))), "too blank")):
        refused = reviewer.post("/v1/ignored", files={"photo": file})
        assert refused.status_code == 422 and cause in refused.json()["detail"]


def stained(image):
    ImageDraw.Draw(image).ellipse((190, 135, 220, 160), fill=(70, 40, 15))
    return image


@pytest.mark.slow
def test_damage_painted_on_an_ignored_picture_is_not_cleared_with_it(service, photo):
    claims = {"plain": photo(0), "again": photo(0), "stained": photo(0, stained)}
    for claim, file in claims.items():
        service.submit(claim, file)
    service.client("review").post("/v1/ignored", files={"photo": photo(0)})
    assert [status(service, claim) for claim in claims] == ["clear", "clear", "pending"]
    assert service.submit("later", photo(0, stained))["status"] == "pending"


def test_an_entry_cut_from_a_pair_keeps_the_frame_and_neither_photo(photo):
    a, b, c = (decode(saved(framed(photo(n)))) for n in range(3))
    own, same = Sketch.of(decode(shared_picture(a, b, np.eye(3)))), np.eye(3)
    a, b, c = map(Sketch.of, (a, b, c))
    small = Sketch.of(decode(saved(framed(photo(2), (200, 250, 400, 400)))))
    assert share_only(own, b, c, same)
    assert not any(share_only(own, one, one, same) for one in (a, small))
    assert shared_picture(decode(photo(0)), decode(photo(1)), None) is None


def test_the_commands_and_what_a_backup_and_verify_make_of_the_list(run, workspace, tmp_path, monkeypatch):
    for claim in "abcde":
        (tmp_path / "claims" / claim).mkdir(parents=True)
        (tmp_path / "claims" / claim / "sig.jpg").write_bytes(saved(logo()))
    logo().save(tmp_path / "logo.png")
    check = "check", "--add", tmp_path / "claims", "--claim-from", "folder"
    assert "4 with a match" in run(*check).out
    assert "5 customers share" in run("ignore", "list").err
    assert (run("ignore", "add").status, run("ignore", "remove", 7).status) == (2, 1)
    added = run("ignore", "add", tmp_path / "none.png", tmp_path / "logo.png")
    assert (added.status, "none.png" in added.err) == (1, True) and "entry 1: 9 matches cleared" in added.out
    assert "no reuse found" in run(*check).out

    assert "entry 2" in run("ignore", "add", "--match", 1).out
    assert "9 matches restored" in run("ignore", "remove", 1).out
    monkeypatch.setattr(upkeep, "_UNDER_WAY", timedelta(0))
    run("tidy")
    backup(workspace, tmp_path / "copy")
    assert "9 matches cleared" in run("--workspace", tmp_path / "copy", "ignore", "list").out

    with Archive.open(workspace) as archive, archive.database.write() as transaction:
        transaction.execute(schema.ignored.update().values(picture=b"rot"))
    verified = run("verify")
    assert verified.status == 1 and "entry 2 of the ignore list" in verified.out
