"""Routers that decide on a request from its headers, before any of its body is read.

FastAPI's dependencies can't: they run after it has parsed the body.
"""

from collections.abc import Callable, Collection, Coroutine
from contextlib import nullcontext
from typing import Annotated, Any

import anyio
from fastapi import APIRouter, Path, Request, Response, params
from fastapi.routing import APIRoute
from starlette.convertors import PathConvertor, register_url_convertor

from copydetect.archive import Role
from copydetect.service import access, bodies, unsent, uploads
from copydetect.service.state import Service

Id = Annotated[int, Path(ge=1, lt=2**31)]
PUBLIC = ()


class _AnyText(PathConvertor):
    regex = r"[\s\S]*"  # Starlette's `path` stops at a line break


register_url_convertor("text", _AnyText())


def router(roles: Collection[Role], *, page: bool = False, costly: bool = False) -> APIRouter:
    """Routes for `roles`. Those that are `costly` take photos or run matchers, and are refused under overload."""

    class Guarded(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def guard(request: Request) -> Response:
                service: Service = request.app.state.service
                form = page and request.method == "POST"
                if form:
                    access.require_own_site(request)
                if roles:
                    token = await anyio.to_thread.run_sync(lambda: access.identify(request, service.archive, page=page))
                    if token:
                        request.state.token = token
                    elif page:
                        return await unsent.to_login(request)
                    access.require_role(token, roles)
                if self.body_field and isinstance(self.body_field.field_info, params.Form):
                    bodies.require_form(request)
                request = bodies.watched(request, service.settings.max_body_mb * 2**20 if costly else bodies.SMALL)
                with service.admitted() if costly else nullcontext():
                    async with uploads.spooled(request) if costly and bodies.is_multipart(request) else nullcontext():
                        if form and roles and not await access.is_own_form(request):
                            return await unsent.offer_again(request)
                        return await handle(request)

            if roles and not page:
                self.openapi_extra = {"security": [{"token": []}], "x-roles": list(roles)}
            return guard

    return APIRouter(route_class=Guarded, include_in_schema=not page)
