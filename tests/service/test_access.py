import io

import pytest
from PIL import Image

OPEN = {None, "submit", "review", "admin"}
ANY, SUBMIT, REVIEW, ADMIN = OPEN - {None}, {"submit", "admin"}, {"review", "admin"}, {"admin"}

# Every route, and who may use it. The order leaves a decision for each undo.
API = {
    "GET /healthz": OPEN,
    "GET /readyz": OPEN,
    "GET /metrics": ANY,
    "GET /openapi.json": ANY,
    "POST /v1/claims": SUBMIT,
    "POST /v1/check": ANY,
    "POST /v1/compare": ANY,
    "GET /v1/claims/{claim}": ANY,
    "GET /v1/photos/{id}": ANY,
    "GET /v1/matches/{id}/evidence": ANY,
    "GET /v1/matches": REVIEW,
    "GET /v1/matches.csv": REVIEW,
    "GET /v1/matches/{id}": REVIEW,
    "POST /v1/matches/{id}/reviews": REVIEW,
    "POST /v1/matches/{id}/undo": REVIEW,
    "GET /v1/matches/{id}/group": REVIEW,
    "POST /v1/reviews": REVIEW,
    "PATCH /v1/claims/{claim}": ANY,
    "POST /v1/claims/{claim}/outcome": REVIEW,
    "GET /v1/events": ANY,
    "GET /v1/cases": REVIEW,
    "POST /v1/cases/next": REVIEW,
    "GET /v1/rules": REVIEW,
    "POST /v1/rules/preview": ADMIN,
    "PUT /v1/rules": ADMIN,
    "GET /v1/ignored": REVIEW,
    "GET /v1/ignored/suggestions": REVIEW,
    "POST /v1/ignored": REVIEW,
    "POST /v1/matches/{id}/ignore": REVIEW,
    "GET /v1/ignored/{id}/picture": REVIEW,
    "DELETE /v1/ignored/{id}": REVIEW,
    "DELETE /v1/claims/{claim}": ADMIN,
    "DELETE /v1/customers/{customer}": ADMIN,
}
PAGES = {
    "GET /login": OPEN,
    "GET /": REVIEW,
    "GET /review.js": REVIEW,
    "GET /pairs/{id}": REVIEW,
    "GET /pairs/{id}/aligned": REVIEW,
    "GET /pairs/{id}/lines": REVIEW,
    "POST /pairs/{id}/review": REVIEW,
    "POST /pairs/{id}/undo": REVIEW,
    "GET /pairs": REVIEW,
    "GET /cases": REVIEW,
    "POST /next": REVIEW,
    "GET /cases/{id}": REVIEW,
    "POST /cases/{id}/review/{decision}": REVIEW,
    "POST /cases/{id}/outcome": REVIEW,
    "POST /cases/{id}/undo": REVIEW,
    "POST /cases/{id}/correct": REVIEW,
    "GET /ignored": REVIEW,
    "POST /ignored": REVIEW,
    "POST /ignored/{id}/remove": REVIEW,
    "POST /pairs/{id}/ignore": REVIEW,
    "GET /overview": REVIEW,
    "GET /rules": ADMIN,
    "POST /rules/preview": ADMIN,
    "POST /rules": ADMIN,
    "GET /linked": REVIEW,
    "GET /check": REVIEW,
    "POST /check": REVIEW,
    "POST /logout": REVIEW,
    "POST /login": REVIEW,
}


@pytest.fixture(scope="module")
def service(lasting_service):
    return lasting_service


@pytest.fixture(scope="module")
def match(service, photo):
    return service.pair(photo(0))


def filled_in(pattern, pair, case):
    """A page's form, as the page would send it now."""
    return {
        "/pairs/{id}/review": {"decision": "unsure", "replaces": pair.review or 0},
        "/cases/{id}/review/{decision}": {"pairs": f"{pair.id}-{pair.review or 0}"},
        "/cases/{id}/outcome": {"outcome": "waiting", "replaces": case.step or 0},
        "/cases/{id}/undo": {"step": case.step or 0},
        "/cases/{id}/correct": {"field": "product", "value": "mug"},
        "/rules": {"rules": "[{}]"},
    }.get(pattern, {})


def test_the_table_has_every_route(service):
    routes = {f"{method} {route.path_format}" for route in service.app.routes for method in route.methods}
    assert routes == API.keys() | PAGES.keys()


@pytest.mark.parametrize("role", [None, "submit", "review", "admin"])
def test_every_route_with_every_role(service, match, photo, role):
    file = ("photo.jpg", photo(0))
    bearer = service.client(role)
    browser, csrf = service.logged_in(role) if role else (service.client(), "")
    bodies = {
        "/v1/claims": {"data": {"claim": "C1"}, "files": {"photos": file}},
        "/v1/check": {"files": {"photos": file}},
        "/v1/compare": {"files": {"a": file, "b": file}},
        "/v1/matches/{id}/reviews": {"json": {"decision": "unsure"}},
        "/v1/reviews": {"json": {"decision": "unsure", "matches": [{"id": match["id"]}]}},
        "/v1/claims/{claim}": {"json": {"product": "mug"}},
        "/v1/claims/{claim}/outcome": {"json": {"outcome": "waiting"}},
        "/v1/rules": {"json": {"rules": [{}]}},
        "/v1/rules/preview": {"json": {"rules": []}},
        "/v1/ignored": {"files": {"photo": file}},
        "/v1/matches/{id}/ignore": {"json": {}},
        "/ignored": {"data": {"csrf": csrf}, "files": {"picture": file}},
        "/check": {"data": {"csrf": csrf}, "files": {"photos": file}},
        "/login": {"data": {"token": service.token(role) if role else ""}},
    }
    got, wanted = {}, {}
    for route, roles in (API | PAGES).items():
        method, pattern = route.split()
        id = match["reference"]["id"] if "photos" in pattern else match["id"]
        id = max(service.archive.ignored.ids(), default=1) if "ignored/" in pattern else id
        case = service.archive.cases.of_claim("C2")
        id = case.id if "/cases/" in pattern else id
        path = pattern.format(
            id=id, claim="nobody" if method == "DELETE" else "C1", customer="nobody", decision="unsure"
        )
        form = {"data": {"csrf": csrf} | filled_in(pattern, service.archive.matches.get(match["id"]), case)}
        body = bodies.get(pattern, form) if method in ("POST", "PUT", "PATCH") else {}
        answer = (bearer if route in API else browser).request(method, path, **body)
        to_login = answer.headers.get("location", "").startswith("/login") and not answer.headers.get("set-cookie")
        got[route] = "log in" if to_login else "allowed" if answer.status_code < 400 else answer.status_code
        refusal = "log in" if route in PAGES and pattern != "/login" and role != "review" else 403 if role else 401
        wanted[route] = "allowed" if role in roles else refusal
        if route in API and role not in roles:
            assert answer.headers["content-type"] == "application/problem+json"
    assert got == wanted


def test_the_schema_states_the_roles_that_are_enforced(service):
    paths = service.client("submit").get("/openapi.json").json()["paths"]
    stated = {
        f"{method.upper()} {path}": set(each.get("x-roles", OPEN))
        for path in paths
        for method, each in paths[path].items()
    }
    assert stated == {route: roles for route, roles in API.items() if route != "GET /openapi.json"}


def test_a_submit_token_cannot_read_what_another_sent(service, photo):
    service.submit("theirs", photo(1), email="bo@example.com")
    mine = service.client("submit", "another shop")
    answer = service.submit("mine", photo(1), client=mine)["photos"][0]
    match = answer["matches"][0]

    assert Image.open(io.BytesIO(mine.get(answer["photo"]["picture"]).content)).size == (400, 300)
    assert mine.get(match["reference"]["picture"]).status_code == 403
    assert mine.get(match["evidence"]).status_code == 403
    assert mine.get("/v1/claims/theirs").status_code == 404
    assert match["reference"]["extra"] == {}

    service.submit("theirs", photo(2), client=mine)  # joining a claim doesn't open its other photos
    assert len(mine.get("/v1/claims/theirs").json()["photos"]) == 1
    assert mine.get(match["reference"]["picture"]).status_code == 403


def test_revoking_ends_the_token_and_its_logins(service):
    bearer, (browser, _) = service.client("review", "leaver"), service.logged_in("review", "leaver")
    assert bearer.get("/v1/matches").status_code == browser.get("/").status_code == 200
    service.archive.tokens.revoke("leaver")
    assert bearer.get("/v1/matches").status_code == browser.get("/v1/matches").status_code == 401
    assert browser.get("/").headers["location"] == "/login"


def test_a_cookie_kept_after_logging_out_is_worthless(service):
    browser, csrf = service.logged_in()
    kept = dict(browser.cookies)
    browser.post("/logout", data={"csrf": csrf})
    browser.cookies.update(kept)
    assert browser.get("/").status_code == 303


def test_tokens_and_cookies_are_stored_only_as_hashes(service):
    browser, _ = service.logged_in("admin")
    stored = b"".join(file.read_bytes() for file in service.workspace.var.rglob("*") if file.is_file())
    assert b"admin" in stored
    for secret in (service.token("admin"), *browser.cookies.values()):
        assert secret.encode() not in stored


@pytest.mark.parametrize("header", ["Bearer", "Bearer nonsense", "Basic YTpi", b"Bearer \xe9"])
def test_a_malformed_token_is_refused(service, header):
    answer = service.client().get("/v1/matches", headers={"Authorization": header})
    assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer")


@pytest.mark.parametrize(
    ("own_csrf", "headers"),
    [
        (False, {}),
        (True, {"Origin": "https://elsewhere.example"}),
        (True, {"Origin": "null"}),
        (True, {"Sec-Fetch-Site": "same-site"}),
        (True, {"Sec-Fetch-Site": "cross-site"}),
    ],
)
def test_a_form_from_elsewhere_decides_nothing(service, match, own_csrf, headers):
    (browser, csrf), (_, other_csrf) = service.logged_in(), service.logged_in("admin")
    before = service.archive.reviews.history(match["id"])
    form = {"decision": "rejected", "csrf": csrf if own_csrf else other_csrf}
    assert browser.post(f"/pairs/{match['id']}/review", data=form, headers=headers).status_code == 403
    assert service.archive.reviews.history(match["id"]) == before


def test_another_site_cannot_log_a_browser_in(service):
    form = {"token": service.token("review")}
    assert (
        service.client().post("/login", data=form, headers={"Origin": "https://elsewhere.example"}).status_code == 403
    )
    assert service.client().post("/login", data=form, headers={"Origin": service.url}).status_code == 303


def test_a_login_changes_nothing_through_the_api(service, match):
    browser, _ = service.logged_in("admin")
    assert browser.post(f"/v1/matches/{match['id']}/undo").status_code == 401
    assert browser.delete("/v1/claims/C1").status_code == 401


@pytest.mark.parametrize(
    ("asked", "reached"),
    [
        ("/pairs/3?at=2", "/pairs/3?at=2"),
        ("//elsewhere.example", "/"),
        ("/\\elsewhere.example", "/"),
        ("https://elsewhere.example", "/"),
        ("/?a=\r\nSet-Cookie: b", "/"),
    ],
)
def test_logging_in_leads_only_to_our_own_pages(service, asked, reached):
    answer = service.client().post("/login", data={"token": service.token("review"), "next": asked})
    assert answer.headers["location"] == reached
    assert "httponly" in answer.headers["set-cookie"].lower()
