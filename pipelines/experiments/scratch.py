"""Throw-away workspaces, on SQLite or in a database of their own on a PostgreSQL server, and a service on one."""

import os
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import psutil
import sqlalchemy as sa

from copydetect.archive.database import database_url
from copydetect.errors import CopydetectError
from copydetect.settings import Settings, Workspace
from copydetect.settings.stores import ArchiveSettings
from pipelines.servers.processes import HOST, Processes, free_port


@contextmanager
def scratch_workspace(server: str | None) -> Iterator[Workspace]:
    """It has no release, and reads no settings, so that nothing can lead it to a real archive."""
    with tempfile.TemporaryDirectory(prefix="copydetect-") as folder, ExitStack() as stack:
        url = stack.enter_context(_database_on(server)) if server else None
        yield Workspace(Path(folder), Settings(archive=ArchiveSettings(url=url, starter=False)))


@contextmanager
def served(workspace: Workspace, ready: str) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    """A client of `copydetect serve`, once the path `ready` answers, and the service's process."""
    port, archive = free_port(), workspace.settings.archive
    serve = [sys.executable, "-m", "pipelines.cli.main", "serve", f"--port={port}", f"--workspace={workspace.root}"]
    elsewhere = ("COPYDETECT_ARCHIVE__", "COPYDETECT_STORAGE__", "COPYDETECT_WEBHOOKS__")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(elsewhere)}
    environment |= {"COPYDETECT_ARCHIVE__URL": archive.url or "", "COPYDETECT_ARCHIVE__STARTER": str(archive.starter)}
    url, others = f"http://{HOST}:{port}", set(psutil.Process().children())
    with (
        Processes(workspace.var / "logs") as processes,
        httpx.Client(base_url=url, trust_env=False, timeout=120) as http,
    ):
        processes.start("service", serve, environment)
        processes.wait_for("service", url + ready)
        yield http, max(set(psutil.Process().children()) - others, key=lambda child: child.memory_info().rss)


@contextmanager
def _database_on(server: str) -> Iterator[str]:
    if not server.startswith(("postgresql:", "postgres:")):
        raise CopydetectError("--database must be postgresql://user:password@host/database")
    url, name = database_url(server, Path(), Path()), f"copydetect_bench_{uuid.uuid4().hex[:12]}"
    engine = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)

    def run(statement: str) -> None:
        try:
            with engine.connect() as connection:
                connection.exec_driver_sql(statement)
        except sa.exc.DBAPIError as error:
            raise CopydetectError(f"{statement} failed: {str(error.orig).splitlines()[0]}") from error

    run(f"CREATE DATABASE {name}")
    try:
        yield url.set(database=name).render_as_string(hide_password=False)
    finally:
        run(f"DROP DATABASE {name} WITH (FORCE)")
