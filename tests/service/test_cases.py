"""A claim's way from submission to outcome, over HTTP."""

import json

import pytest
from PIL import ImageDraw


@pytest.fixture(scope="module")
def service(lasting_service):
    return lasting_service


def test_a_ring_is_queued_by_amount_and_takes_one_decision(service, photo):
    shop, rae, sam = service.client("submit"), service.client("review", "Rae"), service.client("review", "Sam")
    for n in range(14):
        fields = {"customer": f"ring{n}", "submitted_at": f"2026-01-{n + 1:02}", "Amount": f"1.{n:03},00 €"}
        answer = service.submit(f"R{n}", photo(0), client=shop, ordered_at="soon", **fields)
    assert (answer["status"], answer["amount"], answer["currency"], answer["ordered_at"]) == (
        "pending",
        1013,
        "EUR",
        None,
    )
    assert answer["photos"][0]["photo"]["extra"] == {"Amount": "1.013,00 €", "ordered_at": "soon"}
    page = rae.get("/v1/cases?search=RING&limit=2").json()
    assert ([case["claim"] for case in page["cases"]], page["total"]) == (["R13", "R12"], 13)
    assert rae.get(page["next"]).json()["cases"][0]["claim"] == "R11"
    assert [one.post("/v1/cases/next?search=ring").json()["claim"] for one in (rae, sam, rae)] == ["R13", "R12", "R13"]

    group = rae.get(f"/v1/matches/{answer['photos'][0]['matches'][0]['id']}/group").json()["matches"]
    decision = {"decision": "rejected", "matches": [{"id": one["id"], "replaces": one["review"]} for one in group]}
    assert len(rae.post("/v1/reviews", json=decision).json()["reviews"]) == len(group) > 13
    late = sam.post("/v1/reviews", json=decision)
    assert late.status_code == 409 and "Rae has marked" in late.json()["detail"]
    assert (rae.post("/v1/cases/next?search=ring").json(), shop.get("/v1/claims/R13").json()["status"]) == (
        None,
        "clear",
    )
    assert rae.get("/v1/matches?reviewer=Rae&decided_since=2026-01-01&search=ring").json()["total"] == len(group)


def test_replaces_is_optional_and_null_means_undecided(service, photo):
    client, path = service.client("review"), f"/v1/matches/{service.pair(photo(1), 'A1', 'A2')['id']}/reviews"
    first = client.post(path, json={"decision": "unsure", "replaces": None}).json()["id"]
    sent = [{"replaces": None}, {"replaces": first}, {"replaces": first}, {}]
    assert [client.post(path, json={"decision": "confirmed", **one}).status_code for one in sent] == [
        409,
        200,
        409,
        200,
    ]


def test_a_shop_hears_of_its_own_claims_and_reads_no_notes(service, photo):
    mine, theirs, reviewer = (
        service.client("submit", "mine"),
        service.client("submit", "theirs"),
        service.client("review"),
    )
    service.submit("B/1", photo(2), client=mine, amount="5")
    assert service.submit("B2", photo(2), client=theirs)["photos"][0]["matches"][0]["reference"]["amount"] is None
    decided = reviewer.post("/v1/claims/B/1/outcome", json={"outcome": "paid", "note": "the original"}).json()
    assert (decided["status"], decided["history"][0]["note"]) == ("paid", "the original")
    assert mine.get("/v1/claims/B/1").json()["history"][0]["note"] is None

    first = mine.get("/v1/events?limit=2").json()
    assert [event["type"] for event in first["events"]] == ["claim.status_changed", "claim.matched"]
    assert first["events"][1]["data"]["match"]["claim"] == "B2"
    rest = mine.get(first["next"]).json()
    assert [(one["data"]["previous"], one["data"]["status"]) for one in rest["events"]] == [("clear", "paid")]
    assert mine.get(rest["next"]).json() == {"events": [], "next": rest["next"]}
    assert [event["data"]["claim"] for event in theirs.get("/v1/events").json()["events"]] == ["B2"]

    assert theirs.patch("/v1/claims/B/1", json={"customer": "x"}).status_code == 404
    service.submit("B/1", photo(2), ("more.jpg", b"?"), client=theirs)
    assert theirs.patch("/v1/claims/B/1", json={"customer": "x"}).status_code == 403
    assert theirs.get("/v1/claims/B/1").json()["history"] == []


def test_a_correction_is_kept_in_the_history_and_the_export(service, photo, run):
    shop = service.client("submit")
    service.submit("D1", photo(3), customer="dee", order="9")
    assert service.submit("D2", photo(3), b"?", customer="de", order="9", ticket="1")["status"] == "pending"
    body = {"customer": "dee", "amount": 12.345, "ordered_at": "2026-01-02", "extra": {"ticket": None}, "note": "typo"}
    answer = shop.patch("/v1/claims/D2", json=body).json()
    assert (answer["status"], answer["amount"], answer["ordered_at"]) == ("incomplete", 12.345, "2026-01-02T00:00:00Z")
    assert answer["photos"][0]["matches"][0]["relation"] == "same_order"
    [step] = answer["history"]
    assert (step["changes"]["customer"], step["changes"]["extra.ticket"], step["note"]) == (
        ["de", "dee"],
        ["1", None],
        "typo",
    )

    held = json.loads(run("--workspace", service.workspace.root, "export", "--customer", "dee").out)
    claim = held["claims"][1]
    assert (claim["status"], claim["history"][0]["changes"]["customer"]) == ("incomplete", [None, None])
    assert ([event["status"] for event in claim["events"]], held["notes"][0]["text"]) == (
        ["pending", "incomplete"],
        "typo",
    )


@pytest.mark.parametrize(
    ("request_line", "body", "status", "cause"),
    [
        ("POST /v1/claims/never/outcome", {"outcome": "paid"}, 404, "no claim 'never'"),
        ("POST /v1/claims/never/outcome", {"outcome": "clear"}, 422, "'paid', 'refused' or 'waiting'"),
        ("PATCH /v1/claims/never", {"custmer": "x"}, 422, "custmer"),
        ("PATCH /v1/claims/never", {"submitted_at": "03/04/26"}, 422, "submitted_at"),
        ("PATCH /v1/claims/never", {"extra": {"a": "\0"}}, 422, "NUL"),
        ("GET /v1/events?after=-1", None, 422, "after"),
        ("PUT /v1/rules", {"rules": [{"currency": "gold"}]}, 422, "no currency"),
        ("PUT /v1/rules", {"rules": [{"min_amount": "NaN"}]}, 422, "finite"),
        ("POST /v1/reviews", {"decision": "unsure", "matches": [{"id": 2**70}]}, 404, "isn't in the archive"),
    ],
)
def test_bad_input_is_named(service, request_line, body, status, cause):
    answer = service.client("admin").request(*request_line.split(), json=body)
    assert answer.status_code == status and cause in answer.json()["detail"]


def test_rules_are_previewed_and_then_decide_a_check_too(start, photo):
    service = start()
    admin, rules = service.client("admin"), {"rules": [{"relations": ["other_customer"], "min_amount": 50}]}
    service.pair(photo(0), amount="20")
    preview = admin.post("/v1/rules/preview", json=rules).json()
    assert (preview["held_now"], preview["held_then"], preview["released"][0]["claim"]) == (1, 0, "C2")
    admin.put("/v1/rules", json=rules | {"days": 30})
    assert [admin.get("/v1/claims/C2").json()[name] for name in ("status", "flagged")] == ["clear", True]
    checks = [
        admin.post("/v1/check", data={"customer": "z", "amount": n}, files={"photos": photo(0)}) for n in (49, 50)
    ]
    assert [check.json()["status"] for check in checks] == ["clear", "pending"]


def stained(image):
    ImageDraw.Draw(image).ellipse((170, 120, 225, 165), fill=(70, 35, 10))
    return image


def test_a_photo_sent_again_with_a_stain_is_queued_within_one_order(service, photo):
    same = {"customer": "eve", "order": "5"}
    assert [service.submit(f"E{n}", photo(4), **same)["status"] for n in (1, 2)] == ["clear", "clear"]
    assert service.submit("E3", photo(4, stained), **same)["status"] == "pending"
