"""What a load balancer, Prometheus and a client's code generator ask."""

from typing import Any

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from copydetect.archive import MatchFilter
from copydetect.service.access import ANY_ROLE
from copydetect.service.routing import PUBLIC, router
from copydetect.service.state import TheService

public, guarded = ROUTERS = router(PUBLIC), router(ANY_ROLE)


@public.get("/healthz")
async def health() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok"}


@public.get("/readyz")
def readiness(service: TheService) -> dict[str, str]:
    """The archive answers, and the live release and its index are loaded."""
    service.archive.ping()
    service.detector.warm()
    return {"status": "ready"}


@guarded.get("/metrics", response_class=PlainTextResponse)
def metrics(service: TheService) -> Response:
    """This process's metrics, in Prometheus's text format."""
    service.metrics.queue.set(service.archive.matches.count(MatchFilter(queue=True)))
    service.metrics.backlog.set(max(map(service.archive.events.backlog, service.receivers), default=0))
    if live := service.archive.releases.live():
        service.metrics.release.info({"release": live.release, "version": live.version})
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@guarded.get("/openapi.json", include_in_schema=False)
def openapi(request: Request) -> dict[str, Any]:
    return request.app.openapi()
