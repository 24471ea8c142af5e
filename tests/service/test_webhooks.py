"""Deliveries to receivers that the tests run themselves, checked with the specification's own library."""

import base64
import json
import queue
import runpy
import socket
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests
import uvicorn
from standardwebhooks import Webhook

from copydetect.archive import Archive
from copydetect.errors import CopydetectError
from copydetect.service import webhooks
from copydetect.settings import Workspace

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()
PATIENCE = 120


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(webhooks, "_IDLE", 0.05)
    monkeypatch.setattr(webhooks, "_LONGEST_PAUSE", 0.1)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def receiver():
    """Makes a server that answers with its `status`, and puts a request's path, headers and body in `got[status]`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body, status = self.rfile.read(int(self.headers["content-length"])), self.server.status
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.server.got[status].put((self.path, dict(self.headers), body))

        do_PUT = do_POST

        def log_message(self, *_):
            pass

    with ExitStack() as stack:

        def receiver(status=200):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.status, server.url = status, f"http://127.0.0.1:{server.server_port}"
            server.got = {status: queue.Queue() for status in (200, 307, 422, 429, 503)}
            threading.Thread(target=server.serve_forever, args=(0.02,)).start()
            stack.callback(server.shutdown)
            return server

        yield receiver


def settings(*urls, secret=SECRET):
    return f"[webhooks]\nurls = {json.dumps(urls)}\nsecrets = {json.dumps([secret] * len(urls))}\n"


def taken(server, count):
    requests = [server.got[200].get(timeout=PATIENCE) for _ in range(count)]
    assert {path for path, _, _ in requests} == {"/hook"}
    return [Webhook(SECRET).verify(body, headers) for _, headers, body in requests]


def test_each_receiver_gets_the_feed_once_from_two_replicas_though_another_is_down(start, receiver, photo):
    up, down = receiver(), receiver(307)
    service, _ = (start(settings(f"{up.url}/hook", f"{down.url}/hook")) for _ in range(2))
    service.pair(photo(0))
    service.client("review").post("/v1/claims/C2/outcome", json={"outcome": "refused"})
    feed = service.client("submit").get("/v1/events").json()["events"]
    assert [(event["data"]["claim"], event["data"]["status"]) for event in feed] == [
        ("C1", "clear"),
        ("C2", "pending"),
        ("C1", "clear"),
        ("C2", "refused"),
    ]
    assert taken(up, 4) == feed
    assert "copydetect_webhook_backlog 4.0" in service.client("admin").get("/metrics").text

    attempts = [down.got[307].get(timeout=PATIENCE) for _ in range(3)]
    assert len({(path, headers["webhook-id"]) for path, headers, _ in attempts}) == 1
    down.status = 200
    assert taken(down, 4) == feed
    assert up.got[200].empty()


def test_what_happened_while_no_service_ran_is_sent_at_its_start(run, workspace, receiver, scenes):
    server = receiver(503)
    assert run("check", "--add", scenes / "scene0.jpg", "--claim-from", r"(scene\d)\.jpg").status == 0
    (workspace.root / "copydetect.toml").write_text(settings(f"{server.url}/hook"))
    assert run("check", "--add", scenes / "scene1.jpg", "--claim-from", r"(scene\d)\.jpg").status == 0

    configured = Workspace.open(workspace.root)
    with Archive.open(configured) as archive, webhooks.webhooks(archive, configured.settings.webhooks):
        server.got[503].get(timeout=PATIENCE)
    server.status = 200
    with Archive.open(configured) as archive, webhooks.webhooks(archive, configured.settings.webhooks):
        assert taken(server, 1)[0]["data"]["claim"] == "scene1"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (settings("ftp://shop.example/hook"), "webhooks.urls: URL scheme"),
        (settings("https://shop.example/hook", secret="hunter2"), "whsec_ and 24 to 64 bytes"),
        ('webhooks.urls = ["https://shop.example/hook"]', "as many secrets"),
    ],
)
def test_a_wrong_setting_is_named_without_its_secret(tmp_path, text, message):
    (tmp_path / "copydetect.toml").write_text(text)
    with pytest.raises(CopydetectError, match=message) as raised:
        Workspace.open(tmp_path)
    assert "hunter2" not in str(raised.value)


def test_secrets_in_the_shell_do_not_shut_a_workspace_without_webhooks(tmp_path, monkeypatch):
    monkeypatch.setenv("COPYDETECT_WEBHOOKS__SECRETS", json.dumps([SECRET]))
    assert Workspace.open(tmp_path).settings.webhooks.keys == {}


@contextmanager
def serving(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def test_the_recipe_writes_the_result_into_the_ticket(start, receiver, photo, monkeypatch):
    zendesk = receiver(429)
    given = {"WEBHOOK_SECRET": SECRET, "REVIEW_PAGES_URL": "https://review.example", "ZENDESK_TOKEN": "t0ken"}
    for name, value in (given | {"ZENDESK_URL": zendesk.url}).items():
        monkeypatch.setenv(name, value)
    with serving(runpy.run_path(Path(__file__).parents[2] / "docs/zendesk.py")["app"]) as url:
        assert requests.post(f"{url}/copydetect", json={"data": {"claim": "1"}}).status_code == 401
        service = start(settings(f"{url}/copydetect"))
        service.pair(photo(0), "../users/1", "1042")
        zendesk.got[429].get(timeout=PATIENCE)
        zendesk.status = 200
        path, headers, body = zendesk.got[200].get(timeout=PATIENCE)
        assert (path, headers["Authorization"]) == ("/api/v2/tickets/1042", "Bearer t0ken")
        words = "A photo matches an earlier one. Hold the refund for a reviewer. https://review.example/cases/2"
        assert json.loads(body) == {"ticket": {"comment": {"body": f"copydetect: {words}", "public": False}}}

        zendesk.status = 422  # a closed ticket
        for outcome in ("waiting", "refused"):
            service.client("review").post("/v1/claims/1042/outcome", json={"outcome": outcome})
        notes = [zendesk.got[422].get(timeout=PATIENCE)[2] for _ in range(2)]
        assert b"waiting for more" in notes[0] and b"refuse" in notes[1]
