"""Long runs of `copydetect serve`. COPYDETECT_TEST_FULL=1 gives them their full sizes."""

import os
import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx2
import psutil
import pytest

from copydetect.archive import Archive

pytestmark = pytest.mark.slow

FULL = bool(os.environ.get("COPYDETECT_TEST_FULL"))
SMALL = (160, 120)


def admin_client(url, printed):
    token = re.search(r"Admin token: +(\S+)", printed)[1]
    return httpx2.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=300, trust_env=False)


def test_no_acknowledged_claim_is_lost_or_doubled_by_two_kills(serve, workspace, photo):
    total = 1000 if FULL else 60
    photos = {f"C{n}": photo(n - 9 if n % 20 == 19 else n, size=SMALL) for n in range(total)}
    process, url, printed = serve()
    acknowledged, broken, progress = {}, set(), threading.Condition()

    def submit(claim):
        """As a client should: sends the same request again until it is answered."""
        for _ in range(1200):
            try:
                answer = client.post("/v1/claims", data={"claim": claim}, files={"photos": photos[claim]})
            except httpx2.TransportError:
                broken.add(claim)
                time.sleep(0.25)
                continue
            with progress:
                acknowledged[claim] = answer.json()
                progress.notify()
            return answer.status_code

    with admin_client(url, printed) as client, ThreadPoolExecutor(8) as clients:
        statuses = clients.map(submit, photos)
        for mark in (total // 3, 2 * total // 3):
            with progress:
                assert progress.wait_for(lambda mark=mark: len(acknowledged) >= mark, 1800)
            process.kill()
            process.wait()
            process, _, printed = serve(url.rpartition(":")[2])
            assert "Admin token" not in printed
        assert Counter(statuses) == {200: total}
        assert len(broken) >= 8

        def found(claim):
            assert client.get(f"/v1/claims/{claim}").json() == acknowledged[claim]
            checked = client.post("/v1/check", files={"photos": photos[claim]}).json()["photos"][0]
            return claim in [match["reference"]["claim"] for match in checked["matches"]]

        assert [claim for claim, there in zip(photos, clients.map(found, photos), strict=True) if not there] == []
        for n in range(19, total, 20):
            pairs = client.get("/v1/matches", params={"claim": f"C{n}"}).json()["matches"]
            assert Counter(pair[side]["claim"] for pair in pairs for side in ("query", "reference"))[f"C{n - 9}"] == 1

    with Archive.open(workspace) as archive:
        assert Counter(record.claim.claim for record in archive.records.all()) == Counter(photos.keys())


def test_memory_stays_flat(serve, photo):
    rounds = 2000 if FULL else 100
    process, url, printed = serve()
    with admin_client(url, printed) as client:
        for n in range(4):
            client.post("/v1/claims", data={"claim": f"C{n}"}, files={"photos": photo(n // 2, size=SMALL)})

        def five_requests(n):
            # Bytes after a JPEG's end make each a new file, which no cache has seen.
            new = photo(n % 4, size=SMALL) + str(n).encode() * 20_000
            return {
                client.post("/v1/check", files={"photos": new}).status_code,
                client.post("/v1/claims", data={"claim": "C0"}, files={"photos": photo(0, size=SMALL)}).status_code,
                client.get(f"/v1/matches?search={n}").status_code,
                client.get("/v1/photos/1").status_code,
                client.get(f"/v1/claims/unknown-{n}").status_code,
            }

        megabytes = []
        with ThreadPoolExecutor(4) as clients:
            for fifth in range(5):
                numbers = range(fifth * rounds // 5, (fifth + 1) * rounds // 5)
                assert set().union(*clients.map(five_requests, numbers)) == {200, 404}
                megabytes.append(psutil.Process(process.pid).memory_info().rss >> 20)
    print(f"resident MB after each {rounds} requests: {megabytes}")
    assert megabytes[-1] - megabytes[1] < 25
