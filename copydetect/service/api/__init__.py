"""The HTTP API, under /v1."""

from copydetect.service.api import cases, claims, events, ignored, matches, pictures

ROUTERS = tuple(router for part in (claims, cases, events, matches, ignored, pictures) for router in part.ROUTERS)
