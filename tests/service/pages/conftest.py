"""Reviewers in Chromium, and matches that are put into the archive without the model."""

import io
from contextlib import ExitStack
from datetime import datetime
from itertools import count

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import Page, expect

from copydetect.archive import Match, uploads
from copydetect.archive.answers import Checked
from copydetect.archive.photos import digest_of, put_photo
from copydetect.archive.records import Arrival
from copydetect.decision import Judgement, Verdict
from copydetect.photos import Claim, Entry

expect.set_options(timeout=60_000)


class Tab(Page):
    def log_in(self, token, path="/"):
        self.goto(path)
        self.enter_token(token)

    def enter_token(self, token):
        self.get_by_label("Your token").fill(token)
        self.leave_by("Enter")

    def leave_by(self, key):
        with self.expect_navigation():
            self.keyboard.press(key)

    def follow(self, name, role="button"):
        with self.expect_navigation():
            self.get_by_role(role, name=name).first.click()

    @property
    def heading(self):
        return self.get_by_role("heading", level=1)

    @property
    def note(self):
        return self.get_by_label("Note", exact=True)


@pytest.fixture
def open_tab(browser):
    """In a browser of its own. An error in a script, a blocked resource or a request elsewhere fails the test."""
    faults = []
    with ExitStack() as stack:

        def open_tab(url, **options):
            context = browser.new_context(base_url=url, viewport={"width": 1280, "height": 800}, **options)
            stack.enter_context(context).set_default_timeout(60_000)
            page = Tab(context.new_page()._impl_obj)
            page.on("pageerror", lambda error: faults.append(error.message))
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
            page.on("request", lambda sent: sent.url.startswith((url, "data:")) or faults.append(sent.url))
            return page

        yield open_tab
    assert faults == []


@pytest.fixture
def page(open_tab, service):
    return open_tab(service.url)


@pytest.fixture
def plant(service):
    """Adds a checked claim whose 40 × 30 photo matches those of `earlier`: records, or (record, homography)."""
    archive, shades = service.archive, count()

    def plant(claim, *earlier, day=None, score=0.99, **fields):
        Image.new("RGB", (40, 30), next(shades)).save(file := io.BytesIO(), "PNG")
        uploads.begin(archive.database, [digest := digest_of(file.getvalue())])
        put_photo(archive.store, digest, file.getvalue())
        fields = {"customer": f"{claim}-buyer", "submitted_at": day and datetime.fromisoformat(day)} | fields
        arrival = Arrival(Entry(f"{claim}.png", file.getvalue(), Claim(claim, **fields)), digest, (40, 30), None)
        record = archive.records.add([arrival], "", owner="", to_check=False)[0].record
        placed = (each if isinstance(each, tuple) else (each, np.eye(3)) for each in earlier)
        found = [Match.of(record.claim, other, Judgement(Verdict.COPY, score, homography=at)) for other, at in placed]
        archive.answers.store(Checked(record, found, Verdict.DISTINCT, "planted"))
        archive.cases.close([claim])
        return record

    return plant


@pytest.fixture
def pairs(plant):
    """Plants pairs 1 to `number`, in the queue's order: new1 matches old1, and so on."""

    def pairs(number):
        for n in range(1, number + 1):
            plant(f"new{n}", plant(f"old{n}", day="2026-01-01"), day="2026-02-01", score=1 - n / 1000)

    return pairs
