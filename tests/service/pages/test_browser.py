"""The review pages, in Chromium."""

import base64
import hashlib

from PIL import ImageDraw, ImageOps
from playwright.sync_api import expect


def stained(image):
    ImageDraw.Draw(image).ellipse((230, 110, 330, 200), (70, 20, 10))
    return image


def drop(page, files):
    transfer = page.evaluate_handle(
        """files => {
            const transfer = new DataTransfer();
            for (const [name, text] of files) {
                transfer.items.add(new File([Uint8Array.from(atob(text), (each) => each.charCodeAt(0))], name));
            }
            return transfer;
        }""",
        [(name, base64.b64encode(content).decode()) for name, content in files.items()],
    )
    page.dispatch_event("main", "dragover", {"dataTransfer": transfer})
    expect(page.get_by_text("Drop a photo to check it")).to_be_visible()
    with page.expect_navigation():
        page.dispatch_event("main", "drop", {"dataTransfer": transfer})


def pictures_loaded(page):
    return page.evaluate("Promise.all([...document.images].map((each) => each.decode())).then((all) => all.length)")


def test_logging_in_dropping_photos_and_logging_out(page, service, photo):
    page.goto("/linked")
    for token, told in (("guess", "unknown"), (service.token("submit"), "only submit")):
        page.get_by_label("Your token").fill(token)
        page.leave_by("Enter")
        expect(page.get_by_role("alert")).to_contain_text(told)
    page.get_by_label("Your token").fill(service.token("review"))
    page.leave_by("Enter")
    expect(page.get_by_text("No linked claims")).to_be_visible()

    service.submit("C1", photo(0), customer="ada")
    drop(page, {"mirrored.jpg": photo(0, ImageOps.mirror), "other.jpg": photo(1), "letter.pdf": b"%PDF-1.7"})
    expect(page.locator(".checked .badge")).to_have_text(["Copy", "No match", "Unreadable"])
    expect(page.locator(".found")).to_contain_text("ada")
    assert pictures_loaded(page) == 3
    assert service.archive.records.count() == 1

    page.follow("Open the claim", "link")
    page.go_back()
    expect(page.locator(".checked .badge")).to_have_text(["Copy", "No match", "Unreadable"])

    page.get_by_role("button", name="Log out").click()
    page.wait_for_url("/login")
    page.goto("/")
    expect(page.get_by_label("Your token")).to_be_visible()


def test_reviewing_the_queue_by_keyboard(page, service, photo):
    for scene in range(3):
        service.pair(photo(scene), f"old{scene}", f"new{scene}")
    api = service.client("admin")
    queue = api.get("/v1/matches").json()["matches"]
    titles = [f"{match['query']['claim']} matches {match['reference']['claim']}" for match in queue]
    heading = page.get_by_role("heading", level=1)

    page.log_in(service.token("review", "Rae"), "/pairs")
    page.keyboard.press("j")
    page.leave_by("Enter")
    expect(heading).to_have_text(titles[0])
    page.leave_by("j")
    expect(heading).to_have_text(titles[1])
    page.leave_by("k")

    page.keyboard.type("ncrumpled corner")  # n opens the note, whose letters then decide nothing
    page.keyboard.press("Escape")
    page.leave_by("c")
    expect(heading).to_have_text(titles[1])
    page.leave_by("c")
    page.leave_by("z")
    expect(heading).to_have_text(titles[1])
    expect(page.locator(".history .badge")).to_have_text(["Undone", "Confirmed"])
    page.leave_by("r")
    expect(heading).to_have_text(titles[2])
    page.leave_by("u")
    expect(page.get_by_text("The queue is clear")).to_be_visible()

    reviewed = [api.get(f"/v1/matches/{match['id']}").json() for match in queue]
    assert [match["decision"] for match in reviewed] == ["confirmed", "rejected", "unsure"]
    assert [(each["reviewer"], each["note"]) for each in reviewed[0]["reviews"]] == [("Rae", "crumpled corner")]

    page.get_by_role("link", name="All 3").click()
    page.wait_for_url("/pairs?status=all")
    page.keyboard.type("/OLD1")
    page.leave_by("Enter")
    expect(page.locator(".pair")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    header, row = download.value.path().read_text("utf-8-sig").splitlines()
    assert header.startswith("query_id,") and "new1" in row


def test_the_viewer_marks_aligns_and_draws_lines(page, service, photo):
    service.submit("C2", photo(0, stained), submitted_at="2026-02-01")  # loaded first, but the later of the two
    answer = service.submit("C1", photo(0), submitted_at="2026-01-01")
    page.log_in(service.token("review", "Rae"), answer["photos"][0]["matches"][0]["review_page"])
    expect(page.get_by_role("heading", level=1)).to_have_text("C2 matches C1")
    expect(page.locator(".fields")).to_contain_text("31 days later")
    assert pictures_loaded(page) == 2

    frame, mark = (page.locator(f"#sides {each}").first.bounding_box() for each in (".frame", ".changed"))
    assert mark["x"] < frame["x"] + 0.7 * frame["width"] < mark["x"] + mark["width"]
    assert mark["y"] < frame["y"] + 0.52 * frame["height"] < mark["y"] + mark["height"]
    page.keyboard.press("m")
    expect(page.locator("#sides .changed").first).to_be_hidden()

    page.keyboard.press("l")
    expect(page.locator("#matchers")).to_contain_text("points")
    line = page.locator("#lines line").first.bounding_box()
    assert line["width"] > 0.9 * frame["width"] and line["height"] < 15  # the same place in both photos

    page.keyboard.press("a")
    expect(page.locator("#slider")).to_be_focused()
    page.keyboard.press("ArrowRight")
    expect(page.locator("#aligned .over")).to_have_css("clip-path", "inset(0px 0px 0px 52%)")
    page.keyboard.press("s")
    expect(page.locator("#sides")).to_be_visible()


def test_linked_claims_show_a_ring_and_users_text_stays_text(page, service, photo):
    sly = "\"'><img src=x onerror=alert(1)>{{7*7}}&x=#"
    service.submit("C1", photo(0), customer="ada", submitted_at="2026-01-01")
    service.submit("C3", photo(1), customer=sly, submitted_at="2026-03-01")
    service.submit("C4", photo(1), customer="cy", submitted_at="2026-04-01")
    sent = service.submit(sly, ("<i>.jpg", photo(0)), customer=sly, submitted_at="2026-02-01", **{"<u>": sly})
    service.pair(photo(2), "D1", "D2")
    match = sent["photos"][0]["matches"][0]
    service.client("admin").post(f"/v1/matches/{match['id']}/reviews", json={"decision": "confirmed", "note": sly})

    page.log_in(service.token("review", "Rae"), "/linked")
    rings = ["4 linked claims from 3 customers", "2 linked claims from 2 customers"]
    expect(page.locator(".ring b")).to_have_text(rings)
    page.locator(".ring").first.click()
    expect(page.locator(".timeline b")).to_have_text(["C1", sly, "C3", "C4"])
    expect(page.locator(".sender title")).to_have_text(["ada", sly, "cy"])
    assert [page.locator(f".graph {each}").count() for each in ("image", "path", "path.confirmed")] == [2, 4, 2]
    page.locator(".sender").nth(1).click()
    expect(page.locator(".sender.chosen title")).to_have_text(sly)

    case = service.archive.cases.of_claim("C4").id
    page.set_viewport_size({"width": 360, "height": 740})
    for path in (
        match["review_page"],
        "/?status=all",
        "/pairs?status=all",
        f"/cases/{case}",
        "/overview",
        "/linked",
        "/linked?search=ada",
    ):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(sly)
        assert page.locator("img[src=x], main u").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360

    service.client("admin").post(f"/v1/matches/{match['id']}/reviews", json={"decision": "rejected"})
    page.reload()
    expect(page.get_by_text("Nothing links")).to_be_visible()


def test_clicks_become_labels_in_the_next_dataset_version(page, service, photo):
    from pipelines.datasets.dataset import Label
    from pipelines.datasets.registry import Registry
    from pipelines.stages.snapshot import snapshot

    addresses, digests = [], []
    for scene in range(3):
        both = photo(scene), photo(scene, ImageOps.mirror)
        service.submit(f"old{scene}", both[0])
        addresses.append(service.submit(f"new{scene}", both[1])["photos"][0]["matches"][0]["review_page"])
        digests.append(frozenset(hashlib.sha256(each).hexdigest() for each in both))
    page.log_in(service.token("review", "Rae"))
    for address, button in zip(addresses, ("Confirm", "Reject", "Unsure"), strict=True):
        page.goto(address)
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role("status")).to_contain_text(button)

    dataset = Registry(service.workspace).checkout(snapshot(service.workspace).tag)
    reviewed = {frozenset((pair.a, pair.b)): pair.label for pair in dataset.pairs if pair.reviewed}
    assert reviewed == {digests[0]: Label.COPY, digests[1]: Label.REJECTED}
