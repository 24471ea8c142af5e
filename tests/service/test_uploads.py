"""Uploads when memory, disk, files or time run short."""

import hashlib
import http.client
import resource
import select
import tracemalloc
from contextlib import closing, contextmanager

import pytest

from copydetect.service import bodies, rendering

FORM = {"Content-Type": "multipart/form-data; boundary=b"}
PART = b'--b\r\nContent-Disposition: form-data; name="photos"; filename="a.jpg"\r\n\r\n'
SMALL = (160, 120)


@contextmanager
def limited(what, soft):
    before = resource.getrlimit(what)
    resource.setrlimit(what, (soft, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(what, before)


def test_many_small_photos_are_not_held_in_memory(lasting_service):
    client, part = lasting_service.client("submit"), PART + bytes(500_000) + b"\r\n"
    client.get("/readyz")
    tracemalloc.start()
    try:
        answer = client.post("/v1/claims", content=iter([*[part] * 60, b"--b--\r\n"]), headers=FORM)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "'claim' is missing" in answer.json()["detail"]  # which is known only once all of it is read
    assert peak < 10 * 2**20


def test_photos_that_share_the_spool_arrive_whole(lasting_service, photo):
    sent = [photo(0, size=SMALL) + bytes([n]) * size for n, size in enumerate((10, 1_500_000, 0, 700_000))]
    answers = lasting_service.submit("U1", *sent[:2], b"", *sent[2:])["photos"]
    assert "empty" in answers.pop(2)["error"]
    digests = [lasting_service.archive.records.get(each["photo"]["id"]).digest for each in answers]
    assert digests == [hashlib.sha256(data).hexdigest() for data in sent]


@pytest.mark.parametrize("files", [None, {"photos": b"bytes"}])
def test_fields_cant_fill_the_memory_either(lasting_service, files):
    fields = {f"note{n}": "x" * 100_000 for n in range(22)}
    answer = lasting_service.client("submit").post("/v1/check", data=fields, files=files)
    assert (answer.status_code, answer.json()["detail"]) == (413, bodies.TOO_MUCH_TEXT)


@pytest.mark.parametrize(
    ("what", "soft", "cause"),
    [(resource.RLIMIT_FSIZE, 2**21, "File too large"), (resource.RLIMIT_NOFILE, 3, "Too many open files")],
)
def test_an_upload_that_cant_be_held_is_to_be_sent_again(lasting_service, photo, what, soft, cause):
    client, large = lasting_service.client("submit"), {"photos": photo(1, size=SMALL) + bytes(3 * 2**20)}
    assert client.post("/v1/check", files=large).status_code == 200
    with limited(what, soft):
        refused = client.post("/v1/check", files=large)
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "10")
    assert cause in refused.json()["detail"]
    assert client.post("/v1/check", files=large).status_code == 200


def test_a_page_that_cant_open_its_file_is_to_be_asked_for_again(lasting_service):
    client = lasting_service.client()
    client.get("/healthz")
    rendering._templates.cache.clear()
    with limited(resource.RLIMIT_NOFILE, 3):
        assert client.get("/login").status_code == 503


def test_an_upload_that_trickles_gives_up_its_place_however_fast_it_began(lasting_service, monkeypatch):
    monkeypatch.setattr(bodies, "_SILENCE", 0.3)
    headers = FORM | {"Authorization": f"Bearer {lasting_service.token('submit')}", "Content-Length": "9000000"}
    with closing(http.client.HTTPConnection(lasting_service.url.removeprefix("http://"), timeout=120)) as connection:
        connection.request("POST", "/v1/claims", PART + bytes(500_000), headers)
        for _ in range(1000):
            if select.select([connection.sock], [], [], 0.02)[0]:
                break
            connection.send(b"x")
        else:
            pytest.fail("it still has its place")
        assert connection.getresponse().status == 408
