"""Receives copydetect's webhooks, and writes each as a private note into the claim's Zendesk ticket. See events.md."""

import os
import re

import requests
from fastapi import FastAPI, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from standardwebhooks import Webhook, WebhookVerificationError

SIGNATURES = Webhook(os.environ["WEBHOOK_SECRET"])
PAGES = os.environ["REVIEW_PAGES_URL"].rstrip("/")
ZENDESK = os.environ["ZENDESK_URL"].rstrip("/")
LOGIN = {"Authorization": f"Bearer {os.environ['ZENDESK_TOKEN']}"}
WORDS = {
    "clear": "No match holds this claim.",
    "pending": "A photo matches an earlier one. Hold the refund for a reviewer.",
    "incomplete": "A file couldn't be checked. Look at it, or ask for it again.",
    "paid": "The reviewer's outcome: pay.",
    "refused": "The reviewer's outcome: refuse.",
    "waiting": "The reviewer is waiting for more.",
}

app = FastAPI(openapi_url=None)


@app.post("/copydetect")
async def receive(request: Request) -> None:
    try:
        event = SIGNATURES.verify(await request.body(), dict(request.headers))
    except WebhookVerificationError:
        raise HTTPException(401) from None
    if re.fullmatch("[0-9]+", ticket := event["data"]["claim"]):  # any other claim didn't come from Zendesk
        await run_in_threadpool(write_note, ticket, event)


def write_note(ticket: str, event: dict) -> None:
    data = event["data"]
    words = "A later claim has a photo that matches one of this claim's." if data["match"] else WORDS[data["status"]]
    comment = {"body": f"copydetect: {words} {PAGES}{data['case_page']}", "public": False}
    url = f"{ZENDESK}/api/v2/tickets/{ticket}"
    answer = requests.put(url, json={"ticket": {"comment": comment}}, headers=LOGIN, timeout=10)
    # A ticket that is gone or closed takes no note, and must not hold up the events behind it.
    if not answer.ok and answer.status_code not in (404, 422):
        raise HTTPException(502, f"Zendesk answered {answer.status_code}")  # copydetect sends the event again
