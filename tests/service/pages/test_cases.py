"""A returns team at work on its claims, in Chromium."""

import base64
import json
import queue
import subprocess
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx2
import pytest
from PIL import ImageOps
from playwright.sync_api import expect

from copydetect.archive import Archive, MatchFilter, Role
from copydetect.settings import Workspace
from pipelines.servers.processes import HOST, free_port
from tests.archive.conftest import postgresql, servers  # noqa: F401

pytestmark = pytest.mark.slow

NGINX = """daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
    log_format replica $upstream_addr; access_log {folder}/replicas.log replica;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path f; uwsgi_temp_path u; scgi_temp_path s;
    upstream replicas {{ server {replicas[0]}; server {replicas[1]}; }}
    server {{
        listen {host}:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
        location / {{ proxy_pass http://replicas; proxy_set_header Host $http_host; proxy_read_timeout 300; }}
    }}
}}"""


class Shop(HTTPServer):
    """Receives webhooks."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.server.events.put(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["data"])
            self.send_response(204)
            self.end_headers()

    def __init__(self):
        super().__init__((HOST, 0), self.Handler)
        self.events, secret = queue.Queue(), base64.b64encode(b"a secret that only this test knows").decode()
        self.settings = f'[webhooks]\nurls = ["http://{HOST}:{self.server_port}/"]\nsecrets = ["whsec_{secret}"]\n'

    def hears(self, claim, status):
        while ((event := self.events.get(timeout=120))["claim"], event["status"]) != (claim, status):
            pass
        return event


@pytest.fixture
def shop():
    with Shop() as shop:
        threading.Thread(target=shop.serve_forever).start()
        yield shop
        shop.shutdown()


def status(service, claim):
    return service.client("admin").get(f"/v1/claims/{claim}").json()["status"]


def test_a_case_from_its_submission_to_the_webhook(start, shop, open_tab, photo):
    service = start(shop.settings)
    service.submit("C1", photo(0), customer="ada", submitted_at="2026-01-01")
    service.submit("C0", photo(1), customer="bo", submitted_at="2026-01-15")
    service.submit(
        "C2", photo(0, ImageOps.mirror), photo(2), customer="bo", submitted_at="2026-02-01", amount="124,90 €"
    )
    page = open_tab(service.url)
    page.log_in(service.token("review", "Rae"), shop.hears("C2", "pending")["case_page"])
    expect(page.locator(".heading")).to_contain_text("124.90 EUR")
    expect(page.locator(".gallery")).to_contain_text("No match")
    expect(page.locator(".brief-claim .who b")).to_have_text(["C2", "C0"])

    page.get_by_text("Correct a field").click()
    page.get_by_label("Field", exact=True).select_option("amount")
    for typed, shown in (("a lot", "can’t be read"), ("1.249,00 €", "1,249.00 EUR")):
        page.get_by_label("Its right value").fill(typed)
        page.follow("Save")
        expect(page.locator("main")).to_contain_text(shown)

    page.leave_by("o")
    expect(page.heading).to_have_text("C2 matches C1")
    page.leave_by("r")
    expect(page.heading).to_have_text("C2")
    shop.hears("C2", "clear")
    page.leave_by("z")
    page.leave_by("c")
    page.note.fill("Sent by ada in January")
    page.follow("Refuse")
    shop.hears("C2", "refused")
    expect(page.get_by_text("The queue is clear")).to_be_visible()

    page.leave_by("z")
    shop.hears("C2", "pending")
    expect(page.note).to_have_value("Sent by ada in January")


def test_a_ring_of_14_accounts_takes_one_decision(page, service, photo):
    for number in range(14):
        sent = photo(0, (None, ImageOps.mirror, ImageOps.grayscale)[number % 3])
        service.submit(
            f"C{number}", sent, customer=f"u{number}", submitted_at=f"2026-01-{number + 10}", amount="10 EUR"
        )
    matches = service.archive.matches
    pairs = matches.count(MatchFilter(queue=True))
    assert pairs > 40
    page.log_in(service.token("review"))
    page.follow("Start reviewing")
    expect(page.locator(".group h3")).to_have_text("The same photo 14 times, from 14 customers")
    page.leave_by("c")
    expect(page.get_by_role("status")).to_contain_text(f"Confirmed: {pairs} pairs")
    assert matches.count(MatchFilter(decisions=("confirmed",))) == pairs

    page.get_by_label("The same for the 12 other held claims with this photo (120.00 EUR)").check()
    page.leave_by("x")
    expect(page.get_by_text("The queue is clear")).to_be_visible()
    assert [status(service, f"C{number}") for number in range(14)] == ["clear", *["refused"] * 13]


def test_a_photo_that_is_left_out_or_the_odd_one_leaves_the_rest_of_its_group_alone(page, service, plant):
    records = []
    for number in range(4):
        records.append(plant(f"C{number}", *records, day=f"2026-01-1{number}"))

    def decisions():
        pairs = service.archive.matches.all(MatchFilter())
        return {pair.query.claim.claim + pair.reference.claim.claim: pair.decision for pair in pairs if pair.decision}

    page.log_in(service.token("review"), f"/cases/{records[1].case_id}")
    page.follow("Not this claim’s")
    assert decisions() == dict.fromkeys(["C1C0", "C2C1", "C3C1"], "rejected")
    page.leave_by("z")
    page.get_by_label("Leave out C3").check()
    page.follow("Confirm all")
    assert decisions() == dict.fromkeys(["C1C0", "C2C0", "C2C1"], "confirmed")


def test_two_logins_work_one_queue(open_tab, service, pairs):
    pairs(3)
    rae, sam = open_tab(service.url), open_tab(service.url)
    for page, name, claim in ((rae, "Rae", "new1"), (sam, "Sam", "new2")):
        page.log_in(service.token("review", name))
        page.follow("Start reviewing")
        expect(page.heading).to_have_text(claim)
    rae.leave_by("c")
    rae.leave_by("x")
    expect(rae.heading).to_have_text("new3")

    sam.goto(rae.url)
    expect(sam.get_by_text("Rae has this claim in hand")).to_be_visible()
    rae.leave_by("c")
    sam.note.fill("only the floor")
    sam.follow("Reject")
    expect(sam.get_by_role("alert")).to_contain_text("Rae")
    expect(sam.note).to_have_value("only the floor")
    assert service.archive.matches.get(3).decision == "confirmed"
    rae.leave_by("w")
    sam.follow("Pay")
    expect(sam.get_by_role("alert")).to_contain_text("Rae")
    assert status(service, "new3") == "waiting"

    for page in (rae, sam):
        page.goto("/pairs/2")
    sam.leave_by("r")
    rae.leave_by("c")
    expect(rae.get_by_role("alert")).to_contain_text("Sam")
    expect(rae.get_by_role("button", name="Undo")).to_have_count(0)
    rae.leave_by("c")
    sam.follow("Undo")
    expect(sam.heading).to_have_text("That has changed in the meantime")
    assert service.archive.matches.get(2).reviewer == "Rae"


def test_the_ignore_button_clears_what_many_customers_share(page, service, photo):
    for number in range(5):
        service.submit(f"C{number}", photo(0), customer=f"u{number}", submitted_at=f"2026-01-1{number}")
    page.log_in(service.token("review"), "/pairs/1")
    page.note.fill("Our e-mail banner")
    page.follow("It’s ours")
    expect(page.heading).to_have_text("Pairs")
    expect(page.get_by_text("The queue is clear")).to_be_visible()
    assert status(service, "C4") == "clear"
    assert service.submit("C5", photo(0), customer="u5", submitted_at="2026-02-01")["status"] == "clear"

    page.follow("Ignore list", "link")
    expect(page.locator("#entries")).to_contain_text("Our e-mail banner")
    page.follow("Remove")
    assert status(service, "C4") == "pending"
    expect(page.locator("#suggestions")).to_contain_text("6 customers")
    page.follow("It’s ours")
    assert status(service, "C4") == "clear"
    page.leave_by("z")
    expect(page.get_by_text("Nothing is ignored")).to_be_visible()


def test_an_admin_previews_hold_rules_before_saving_them(page, service, plant):
    original = plant("C1")
    for claim, amount in (("cheap", 12), ("dear", 400)):
        plant(claim, original, amount=Decimal(amount), currency="EUR")
    page.log_in(service.token("admin"), "/rules")
    page.get_by_label("Lowest amount").first.fill("50")
    page.get_by_label("Currency").first.fill("xyz")
    page.follow("Preview")
    expect(page.get_by_role("alert")).to_contain_text("Rule 1, currency")
    page.get_by_label("Currency").first.fill("EUR")
    page.follow("Preview")
    expect(page.locator("#preview")).to_contain_text("No longer held: 1 claim, 12.00 EUR")
    assert status(service, "cheap") == "pending"

    page.get_by_label("Lowest amount").first.fill("60")
    expect(page.get_by_role("button", name="Save")).to_have_count(0)
    page.follow("Preview")
    page.get_by_label("Also apply them").check()
    page.follow("Save these rules")
    expect(page.get_by_label("Lowest amount").first).to_have_value("60")
    assert [status(service, claim) for claim in ("cheap", "dear")] == ["clear", "pending"]


def test_two_replicas_on_postgresql_behind_an_https_proxy(request, workspace, serve, shop, open_tab, photo, need):
    database, machine = (request.getfixturevalue(name) for name in ("postgresql", "servers"))
    settings = f'[archive]\nurl = "{database.url(database.create())}"\n{shop.settings}'
    (workspace.root / "copydetect.toml").write_text(settings)
    with Archive.open(Workspace.open(workspace.root)) as archive:
        tokens = {name: archive.tokens.create(name, Role.ADMIN) for name in ("shop", "Rae", "Sam")}
    replicas, port, folder = [serve()[1].removeprefix("http://") for _ in range(2)], free_port(), machine.folder
    certify = "req -x509 -newkey rsa:2048 -nodes -subj /CN=proxy -keyout key.pem -out cert.pem"
    subprocess.run([need("openssl"), *certify.split()], cwd=folder, check=True, capture_output=True)
    (folder / "nginx.conf").write_text(NGINX.format(folder=folder, replicas=replicas, host=HOST, port=port))
    url, bearer = f"https://{HOST}:{port}", {"Authorization": f"Bearer {tokens['shop']}"}
    with httpx2.Client(base_url=url, headers=bearer, verify=False, trust_env=False, timeout=300) as api:
        command = [need("nginx"), "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]
        machine.start("nginx", command, lambda: api.get("/healthz"), [httpx2.TransportError])

        def submit(number, scene):
            fields = {"claim": f"C{number}", "customer": f"u{number}", "submitted_at": f"2026-01-1{number}"}
            return api.post("/v1/claims", data=fields | {"amount": f"{9 - number} EUR"}, files={"photos": photo(scene)})

        assert [submit(number, number // 2).json()["status"] for number in range(4)] == ["clear", "pending"] * 2
        rae, sam = (open_tab(url, ignore_https_errors=True) for _ in range(2))
        for page, name, claim in ((rae, "Rae", "C1"), (sam, "Sam", "C3")):
            page.log_in(tokens[name])
            page.follow("Start reviewing")
            expect(page.heading).to_have_text(claim)
        assert [cookie["secure"] for cookie in rae.context.cookies()] == [True]
        rae.leave_by("c")
        rae.leave_by("x")
        shop.hears("C1", "refused")
        sam.leave_by("o")
        sam.follow("It’s ours")
        shop.hears("C3", "clear")
        assert [submit(number, 1).json()["status"] for number in (4, 5)] == ["clear", "clear"]  # one on each replica
    for path in ("/overview", "/ignored", "/linked", "/rules", "/?status=all&reviewer=Rae"):
        assert rae.goto(path).status == 200
    expect(rae.locator("a.claim")).to_contain_text("C1")
    assert set((folder / "replicas.log").read_text().split()) >= set(replicas)
