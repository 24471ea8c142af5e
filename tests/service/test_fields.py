"""A request's fields are read as a manifest's are."""

from urllib.parse import quote

import pytest

from copydetect.photos import ListingOptions
from copydetect.photos.manifest import read_manifest

SMALL = (160, 120)


@pytest.mark.parametrize(
    "fields",
    [
        {"claim": "F1", "customer": "null", "order": "N/A", "product": "#REF!", "submitted_at": "None", "source": "-"},
        {"Claim ID": "F2", "customer_id": "Jose\u0301\xa0Gil", "orderNumber": '="007"', "Submitted At": "04.03.2026"},
        {"claim": "F3", "customer": "Eva@Example.com", "customer_id": "7", "Source": "Catalog"},
    ],
)
def test_a_request_and_a_manifest_give_the_same_claim(lasting_service, photo, tmp_path, fields):
    (tmp_path / "m.csv").write_text(f"photo,{','.join(fields)}\na.jpg,{','.join(fields.values())}\n", "utf-8")
    (row,) = read_manifest(tmp_path / "m.csv", ListingOptions())
    answer = lasting_service.client("submit").post("/v1/claims", data=fields, files={"photos": photo(1, size=SMALL)})
    assert lasting_service.archive.records.get(answer.json()["photos"][0]["photo"]["id"]).claim == row.claim


def test_a_field_that_only_sounds_like_ours_is_kept_as_it_is(lasting_service, photo):
    fields = {"Source": "email", "submitted": "yes"}
    lasting_service.submit("F4", photo(2, size=SMALL), **fields)
    assert lasting_service.archive.answers.of_claim("F4")[0].claim.extra == fields


def test_a_copy_between_two_unknown_orders_reaches_the_queue(lasting_service, photo):
    match, client = lasting_service.pair(photo(0), "F5", "F6", order="N/A"), lasting_service.client("review")
    assert match["relation"] == "other_customer"
    assert client.get("/v1/matches?status=queue&claim=F6").json()["total"] == 1
    assert client.get("/v1/matches?order=N/A").json()["total"] == 0


@pytest.mark.parametrize(("sent", "asked"), [("F7\nb", "F7\nb"), ("Zoë", "Zoe\u0308"), ("Rene\u0301", "René")])
def test_any_claim_that_was_accepted_can_be_read_and_forgotten(lasting_service, photo, sent, asked):
    lasting_service.submit(sent, photo(3, size=SMALL))
    client, path = lasting_service.client("admin"), f"/v1/claims/{quote(asked)}"
    assert len(client.get(path).json()["photos"]) == client.delete(path).json()["photos"] == 1
    assert client.get(path).status_code == 404
