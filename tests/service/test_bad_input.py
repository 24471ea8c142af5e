import http.client
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from copydetect.service import bodies
from copydetect.storage import Unavailable

FILE = {"photos": ("a.jpg", b"bytes")}


def problem(answer, status):
    assert (answer.status_code, answer.headers["content-type"]) == (status, "application/problem+json"), answer.text
    assert answer.json()["status"] == status
    return answer.json()["detail"]


def headers_only(service, length, token=True):
    """Starts an upload and sends none of its body, so any answer came before the body was read."""
    connection = http.client.HTTPConnection(service.url.removeprefix("http://"), timeout=120)
    connection.putrequest("POST", "/v1/claims")
    connection.putheader("Content-Type", "multipart/form-data; boundary=b")
    connection.putheader("Content-Length", str(length))
    if token:
        connection.putheader("Authorization", f"Bearer {service.token('submit')}")
    connection.endheaders()
    return closing(connection)


@pytest.mark.parametrize(
    ("request_line", "sent", "status", "named"),
    [
        ("POST /v1/claims", {"files": FILE}, 422, "'claim' is missing"),
        ("POST /v1/claims", {"data": {"claim": "  "}, "files": FILE}, 422, "'claim' is missing"),
        ("POST /v1/claims", {"data": {"claim": "N/A"}, "files": FILE}, 422, "placeholder"),
        ("POST /v1/claims", {"data": {"claim": "C", "order_id": "1.2E+11"}, "files": FILE}, 422, "rounded the order"),
        ("POST /v1/claims", {"data": {"claim": "C", "submitted_at": "26/03/04"}, "files": FILE}, 422, "two ways"),
        ("POST /v1/claims", {"data": {"claim": "C"}}, 422, "photos"),
        ("POST /v1/claims", {"json": {"claim": "C"}}, 415, "multipart"),
        ("POST /v1/claims", {"data": {"claim": "C", "photos": "https://shop.example/a.jpg"}}, 422, "never fetched"),
        ("POST /v1/claims", {"data": {"claim": "C"}, "files": FILE | {"photo2": ("b.jpg", b"b")}}, 422, "photo2"),
        ("POST /v1/claims", {"data": {"claim": "C" * 257}, "files": FILE}, 422, "256"),
        (
            "POST /v1/claims",
            {"data": {"claim": "C", "customer": "a\0"}, "files": FILE},
            422,
            "customer: contains a NUL",
        ),
        ("POST /v1/claims", {"data": {"claim": "C", "remark": "a\0"}, "files": FILE}, 422, "NUL"),
        ("POST /v1/claims", {"data": {"claim": "C", "remark": "a" * 200_000}, "files": FILE}, 422, "remark"),
        ("POST /v1/claims", {"data": {"claim": "C", "submitted_at": "03/04/2026"}, "files": FILE}, 422, "two ways"),
        ("POST /v1/claims", {"data": {"claim": "C", "source": "shop"}, "files": FILE}, 422, "'catalogue'"),
        ("POST /v1/claims", {"data": {"claim": "C"}, "files": [*FILE.items()] * 1001}, 400, "1000"),
        ("POST /v1/claims", {"content": b"x", "headers": {"Content-Type": "multipart/form-data"}}, 400, "boundary"),
        ("POST /v1/compare", {"files": {"a": ("a.pdf", b"%PDF-1"), "b": b"b"}}, 422, "a.pdf can't be read: the PDF"),
        ("POST /v1/matches/1/reviews", {"json": {"decision": "yes"}}, 422, "'confirmed'"),
        ("POST /v1/matches/1/reviews", {"json": {"decision": "unsure", "note": "n" * 4001}}, 422, "4000"),
        ("POST /v1/matches/1/reviews", {"content": b"{", "headers": {"Content-Type": "application/json"}}, 422, "JSON"),
        ("POST /v1/matches/1/reviews", {"content": b" " * 70_000}, 413, "64 KB"),
        ("GET /v1/matches?custmer=ada", {}, 422, "custmer"),
        ("GET /v1/matches?limit=501", {}, 422, "500"),
        ("GET /v1/matches?min_score=nan", {}, 422, "min_score"),
        ("GET /v1/matches?search=%00", {}, 422, "NUL"),
        (f"GET /v1/matches?offset={10**30}", {}, 422, "offset"),
        (f"GET /v1/photos/{10**30}", {}, 422, "id"),
        ("GET /v1/photos/999", {}, 404, "no photo 999"),
        ("GET /v1/claims/%00", {}, 422, "NUL"),
        ("DELETE /v1/claims/", {}, 422, "claim"),
        ("DELETE /v1/customers/%20", {}, 422, "customer"),
        ("GET /v1/nothing", {}, 404, "Not Found"),
        ("PUT /v1/claims", {}, 405, "Not Allowed"),
    ],
)
def test_a_bad_request_is_told_what_is_wrong(lasting_service, request_line, sent, status, named):
    assert named in problem(lasting_service.client("admin").request(*request_line.split(), **sent), status)
    assert lasting_service.archive.answers.of_claim("C") == []


def test_a_cut_off_upload_is_not_acknowledged(lasting_service, photo):
    client = lasting_service.client("submit")
    whole = client.build_request(
        "POST", "/v1/claims", data={"claim": "cut"}, files=[("photos", photo(n)) for n in (0, 1)]
    )
    answer = client.post(
        "/v1/claims", content=whole.read()[:-2000], headers={"Content-Type": whole.headers["content-type"]}
    )
    assert "cut off" in problem(answer, 400)
    assert lasting_service.archive.answers.of_claim("cut") == []


def test_names_never_choose_a_path(lasting_service, photo):
    root = lasting_service.workspace.root
    names = ["../../escaped.jpg", f"{root}/escaped.jpg", "n" * 1000 + ".jpg"]
    answer = lasting_service.submit("../escaped", *((name, photo(n)) for n, name in enumerate(names)))
    assert [each["name"] for each in answer["photos"]] == [name[-256:] for name in names]
    assert not list(root.parent.rglob("*escaped*"))


def test_too_large_a_body_is_refused_before_it_is_read(start):
    service = start("[service]\nmax_body_mb = 1")
    with headers_only(service, 2**20 + 1) as connection:
        answer = connection.getresponse()
        assert (answer.status, answer.headers["content-type"]) == (413, "application/problem+json")
        assert "max_body_mb" in json.load(answer)["detail"]
    with headers_only(service, 1000, token=False) as connection:
        assert connection.getresponse().status == 401

    head = b'--b\r\nContent-Disposition: form-data; name="photos"; filename="a.jpg"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    chunked = service.client("submit").post("/v1/claims", content=iter([head, *[bytes(2**16)] * 17]), headers=headers)
    assert "1 MB" in problem(chunked, 413)


def test_overload_is_refused_with_retry_after_while_the_rest_still_answers(start, photo, monkeypatch):
    service = start("[service]\nmax_pending = 1")
    client, check, busy, free = service.client("admin"), service.detector.check, threading.Event(), threading.Event()

    def slow_check(*arguments, **options):
        busy.set()
        free.wait(120)
        return check(*arguments, **options)

    monkeypatch.setattr(service.detector, "check", slow_check)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(service.submit, "C1", photo(0))
        busy.wait(120)
        with headers_only(service, 1000) as connection:
            refused = connection.getresponse()
        others = [client.get(path).status_code for path in ("/healthz", "/readyz", "/v1/matches")]
        free.set()
    assert (refused.status, refused.headers["retry-after"], others) == (503, "2", [200] * 3)
    assert first.result()["verdict"] == "distinct"
    assert service.submit("C2", photo(0))["flagged"]


def test_stalled_and_abandoned_uploads_give_up_their_places(lasting_service, monkeypatch):
    monkeypatch.setattr(bodies, "_SILENCE", 0.1)
    with headers_only(lasting_service, 1000) as connection:
        assert connection.getresponse().status == 408
    monkeypatch.undo()
    client = lasting_service.client("admin")

    def pending_reaches(number):
        return any(f"pending_requests {number}.0" in client.get("/metrics").text or time.sleep(0.1) for _ in range(300))

    with headers_only(lasting_service, 1000):
        assert pending_reaches(1)
    assert pending_reaches(0)


def test_a_store_that_is_down_is_named_only_to_those_with_a_token(lasting_service, monkeypatch):
    def down(*arguments, **options):
        raise Unavailable("the database at db.internal doesn't answer")

    client = lasting_service.client("review")
    monkeypatch.setattr(lasting_service.archive, "ping", down)
    monkeypatch.setattr(lasting_service.archive.matches, "page", down)
    monkeypatch.setattr(lasting_service.archive.matches, "all", down)
    for path in ("/v1/matches", "/v1/matches.csv"):
        assert "db.internal" in problem(client.get(path), 503)
    assert client.get("/v1/matches").headers["retry-after"]
    assert "db.internal" not in problem(lasting_service.client().get("/readyz"), 503)
    assert client.get("/healthz").status_code == 200


def test_a_fault_of_ours_gives_its_request_id_and_no_traceback(lasting_service, monkeypatch):
    monkeypatch.setattr(lasting_service.archive.matches, "page", lambda *arguments, **options: 1 / 0)
    answer = lasting_service.client("review").get("/v1/matches")
    assert answer.headers["x-request-id"] in problem(answer, 500)
    assert "ZeroDivision" not in answer.text
