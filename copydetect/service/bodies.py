"""The limits on a request's body."""

import anyio
from fastapi import HTTPException, Request
from python_multipart.multipart import parse_options_header
from starlette.types import Message

SMALL = 64 * 2**10  # a form or a review: anything but photos
TEXT = 2 * 2**20  # all that an upload holds beside its photos, which stays in memory
TOO_MUCH_TEXT = f"The request's fields are over the limit of {TEXT >> 20} MB. Send each photo as a multipart file."
_SILENCE = 60  # seconds that an upload may stall, or fall behind _PACE, before it gives up its place
_PACE = 10_000  # bytes a second: slower than any line that photos are sent over
_TAIL = 1024  # room for the closing boundary, and for the blank lines that some clients put after it


def require_form(request: Request) -> None:
    kind, _ = parse_options_header(request.headers.get("content-type"))
    if kind not in (b"multipart/form-data", b"application/x-www-form-urlencoded"):
        raise HTTPException(415, "Send the fields and photos as multipart/form-data, as curl -F does.")


def is_multipart(request: Request) -> bool:
    return parse_options_header(request.headers.get("content-type"))[0] == b"multipart/form-data"


def watched(request: Request, limit: int) -> Request:
    """The same request, whose reading fails if the body is over `limit` bytes, is too slow or is cut off."""
    size = f"{limit >> 20} MB (the setting service.max_body_mb)" if limit > SMALL else f"{limit >> 10} KB"
    too_large = f"The request's body is over the limit of {size}."
    if limit > TEXT and not is_multipart(request):
        limit, too_large = TEXT, TOO_MUCH_TEXT
    if int(request.headers.get("content-length", 0)) > limit:
        raise HTTPException(413, too_large)
    boundary = parse_options_header(request.headers.get("content-type"))[1].get(b"boundary")
    received, tail, patience = 0, b"", float(_SILENCE)

    async def receive() -> Message:
        nonlocal received, tail, patience
        started = anyio.current_time()
        try:
            with anyio.fail_after(patience):
                message = await request.receive()
        except TimeoutError:
            too_slow = f"The body stalled, or came at under {_PACE // 1000} kB a second, so nothing of it was kept."
            raise HTTPException(408, too_slow, {"Connection": "close"}) from None
        body = message.get("body", b"")
        # Capped, so that a fast start doesn't pay for hours of trickling.
        patience = min(_SILENCE, patience - (anyio.current_time() - started) + len(body) / _PACE)
        received, tail = received + len(body), (tail + body[-_TAIL:])[-_TAIL:]
        if received > limit:  # a chunked body states no length
            raise HTTPException(413, too_large)
        # python-multipart takes a body without its closing boundary for a whole one.
        unclosed = boundary and not message.get("more_body") and b"--%b--" % boundary not in tail
        if unclosed or message["type"] == "http.disconnect":
            raise HTTPException(400, "The body is cut off, so nothing of it was kept. Send the request again.")
        return message

    return Request(request.scope, receive)
