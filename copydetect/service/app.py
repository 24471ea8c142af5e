"""The web application: the API, the review pages and the probes, over one detector."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from copydetect.detector import Detector
from copydetect.service import api, pages, probes
from copydetect.service.envelope import Envelope
from copydetect.service.problems import MEDIA_TYPE, Problem, handle_problems
from copydetect.service.state import Service
from copydetect.service.upkeep import upkeep
from copydetect.service.webhooks import webhooks
from copydetect.settings import Workspace


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        summary = "Finds reused photos in refund claims. Each operation's x-roles lists the roles that may call it."
        schema = get_openapi(title="copydetect", version="1", summary=summary, routes=self.routes)
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        return schema


def create_app(workspace: Workspace, detector: Detector | None = None) -> FastAPI:
    """Opens nothing until it starts: then the workspace's detector, unless it is given one."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with (
            nullcontext(detector) if detector else Detector.open(workspace) as opened,
            upkeep(opened),
            webhooks(opened.archive, workspace.settings.webhooks),
        ):
            app.state.service = Service(opened, workspace.settings.service, tuple(workspace.settings.webhooks.keys))
            yield

    problem = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    app = _App(
        lifespan=lifespan,
        openapi_url=None,  # FastAPI's own route needs no token, and its documentation pages load from elsewhere
        redirect_slashes=False,
        responses={"default": {"description": "What went wrong", "content": problem}},
        generate_unique_id_function=lambda route: route.name,
    )
    for router in (*api.ROUTERS, *probes.ROUTERS, *pages.ROUTERS):
        app.include_router(router)
    handle_problems(app)
    app.add_middleware(Envelope)
    return app
