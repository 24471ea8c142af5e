"""Runs the service in this process."""

import errno
import gc
import os
import signal
import socket
from contextlib import suppress

import structlog
import uvicorn

from copydetect.archive import Archive, Role
from copydetect.detector import Detector
from copydetect.errors import CopydetectError
from copydetect.service.app import create_app
from copydetect.service.logs import start_logging
from copydetect.settings import Workspace

_GRACE = 30  # seconds that a stop allows the requests in hand
_KEEP_ALIVE = 75  # longer than a load balancer's usual 60, or it would send requests into closing connections

log = structlog.get_logger()


def serve(workspace: Workspace, host: str | None = None, port: int | None = None) -> None:
    """Serves until SIGINT or SIGTERM, then finishes the requests in hand."""
    settings = workspace.settings.service
    with _bound(host or settings.host, settings.port if port is None else port) as listener:
        start_logging()
        with Detector.open(workspace) as detector:
            try:
                detector.warm()
            except CopydetectError as error:  # reviewing works without a release, and one may go live at any time
                log.error("not ready", cause=str(error))
            config = uvicorn.Config(
                create_app(workspace, detector),
                log_config=None,
                access_log=False,
                server_header=False,
                ws="none",
                timeout_keep_alive=_KEEP_ALIVE,
                timeout_graceful_shutdown=_GRACE,
            )
            gc.freeze()  # or every full collection walks all of torch's objects, in the midst of some request
            listener.listen(config.backlog)
            # Once it has stopped, uvicorn raises the signal again. Both then unwind this function.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            with suppress(KeyboardInterrupt):
                print(_way_in(listener, detector.archive), flush=True)
                uvicorn.Server(config).run([listener])


def _bound(host: str, port: int) -> socket.socket:
    """Bound before anything is loaded, so that a port in use is told at once."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    try:
        if os.name != "nt":  # where it would let a second server take a port that is in use
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        if error.errno == errno.EADDRINUSE:
            raise CopydetectError(f"port {port} is in use: stop what holds it, or choose another with --port") from None
        raise CopydetectError(f"can't listen on {host}, port {port}: {error.strerror}") from None
    return listener


def _way_in(listener: socket.socket, archive: Archive) -> str:
    host, port = listener.getsockname()[:2]
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    lines = [f"Review pages: {address}/", f"API:          {address}/v1"]
    with archive.lock("first token"):  # replicas may start together
        if not archive.tokens.all():
            lines.append(f"Admin token:  {archive.tokens.create('admin', Role.ADMIN)}")
            lines.append("Log in with it, or send it as a bearer token. Keep it: it is shown only this once.")
    lines.append("For another token: copydetect token create NAME --role submit|review|admin")
    return "\n".join(lines)
