"""Workspaces on the embedded stores and on the distributed ones: a real PostgreSQL and a real S3 server."""

import json
import os
import shutil
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import pytest

from copydetect.archive import Archive, Match, Role, uploads
from copydetect.archive.answers import Checked
from copydetect.archive.photos import digest_of, put_photo
from copydetect.archive.records import Arrival
from copydetect.decision import Judgement, Verdict
from copydetect.photos import Claim, Entry
from copydetect.photos.purchase import with_purchase
from copydetect.settings import Workspace
from pipelines.servers.processes import HOST, START_SECONDS, Processes, free_port

# PostgreSQL and PgBouncer refuse to run as root.
UNPRIVILEGED = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] if os.geteuid() == 0 else []


class Servers:
    """A folder that an unprivileged server may write to, and the processes that end with it."""

    def __init__(self, folder, processes):
        self.folder, self.processes = folder, processes

    def start(self, name, command, answers, faults, **environment):
        self.processes.start(name, command, os.environ | environment, cwd=self.folder)
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            self.processes.check()
            with suppress(*faults):
                return answers()
            time.sleep(0.2)
        pytest.fail(self.processes.log(name).read_text())


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    with tempfile.TemporaryDirectory() as folder, Processes(tmp_path_factory.mktemp("logs")) as processes:
        if UNPRIVILEGED:
            shutil.chown(folder, "nobody")
        yield Servers(Path(folder), processes)


class PostgreSQL:
    def __init__(self, port):
        self.port = port

    def url(self, database):
        return f"postgresql://postgres@{HOST}:{self.port}/{database}"

    def run(self, statement, database="postgres"):
        import psycopg

        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def create(self):
        self.run(f"CREATE DATABASE {(name := f'a{uuid.uuid4().hex}')}")
        return name


@pytest.fixture(scope="session")
def postgresql(servers, need):
    import psycopg

    initdb = [need("initdb"), "--no-sync", "--username=postgres", "--auth=trust", "--encoding=UTF8", "data"]
    subprocess.run([*UNPRIVILEGED, *initdb], cwd=servers.folder, check=True, capture_output=True)
    server = PostgreSQL(free_port())
    command = [*UNPRIVILEGED, need("postgres"), "-D", "data", "-F", "-h", HOST, "-p", str(server.port), "-k", ""]
    servers.start("postgres", command, lambda: server.run("SELECT 1"), [psycopg.OperationalError])
    return server


@pytest.fixture(scope="session")
def pgbouncer(servers, postgresql, need):
    """The same server, through PgBouncer in transaction mode."""
    import psycopg

    pooler = PostgreSQL(free_port())
    (servers.folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host={HOST} port={postgresql.port} user=postgres\n[pgbouncer]\npool_mode = transaction\n"
        f"listen_addr = {HOST}\nlisten_port = {pooler.port}\nunix_socket_dir =\nauth_type = any\n"
    )
    command = [*UNPRIVILEGED, need("pgbouncer"), "pgbouncer.ini"]
    servers.start("pgbouncer", command, lambda: pooler.run("SELECT 1"), [psycopg.OperationalError])
    return pooler


@pytest.fixture(scope="session")
def bucket(servers, need):
    """The `[storage]` settings of a bucket, but for its `url`."""
    import boto3
    from botocore.exceptions import BotoCoreError, ClientError

    port, keys = free_port(), {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "secret"}
    inner = [f"-{server}.port{kind}" for server in ("master", "volume", "filer") for kind in ("", ".grpc")]
    command = [need("weed"), "server", "-dir=.", f"-ip={HOST}", f"-ip.bind={HOST}", "-master.telemetry=false"]
    command += ["-master.volumeSizeLimitMB=256", "-volume.max=0", "-s3", f"-s3.port={port}", "-s3.port.iceberg=0"]
    command += [f"{flag}={free_port()}" for flag in [*inner, "-s3.port.grpc"]]
    endpoint = f"http://{HOST}:{port}"
    with pytest.MonkeyPatch.context() as patch:
        stay_local(patch)
        client = boto3.client("s3", "us-east-1", endpoint_url=endpoint, **{k.lower(): v for k, v in keys.items()})
        servers.start("s3", command, client.list_buckets, [BotoCoreError, ClientError], **keys)
        client.create_bucket(Bucket="photos")
    return {"endpoint": endpoint, "region": "us-east-1", "access_key": "test", "secret_key": "secret"}


def stay_local(patch):
    patch.setenv("no_proxy", HOST)
    patch.setenv("AWS_EC2_METADATA_DISABLED", "true")


class Stores:
    """Makes workspaces, each with a database and a store of its own unless it is given another's."""

    def __init__(self, folder, postgresql=None, bucket=None):
        self.folder, self.postgresql, self.bucket, self._numbers = folder, postgresql, bucket, count()

    def workspace(self, root=None, *, storage=None, **archive):
        root = root or self.folder / f"workspace-{next(self._numbers)}"
        sections = {"archive": archive, "storage": {"url": storage or str(root / "var/archive/files")}}
        if self.postgresql:
            archive.setdefault("url", self.postgresql.url(self.postgresql.create()))
            sections["storage"] = self.bucket | {"url": storage or f"s3://photos/{uuid.uuid4().hex}"}
        root.mkdir(exist_ok=True)
        lines = (f"{name}.{key} = {json.dumps(value)}\n" for name in sections for key, value in sections[name].items())
        (root / "copydetect.toml").write_text("".join(lines))
        return Workspace.open(root)

    def empty_database(self, workspace):
        if self.postgresql:
            name = workspace.settings.archive.url.rpartition("/")[2]
            self.postgresql.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public", name)
        else:
            os.truncate(workspace.root / "var/archive/archive.db", 0)

    def delete_database(self, workspace):
        if self.postgresql:
            self.postgresql.run(f"DROP DATABASE {workspace.settings.archive.url.rpartition('/')[2]} WITH (FORCE)")
        else:
            (workspace.root / "var/archive/archive.db").unlink()

    def clone(self, workspace):
        """A copy of the database that was made behind copydetect's back, on the same store."""
        storage = workspace.settings.storage.url
        if self.postgresql:
            name = workspace.settings.archive.url.rpartition("/")[2]
            self.postgresql.run(f"CREATE DATABASE {name}_clone TEMPLATE {name}")
            return self.workspace(storage=storage, url=self.postgresql.url(f"{name}_clone"))
        clone = self.workspace(storage=storage)
        shutil.copytree(workspace.var, clone.var)
        return clone


@pytest.fixture(params=["embedded", pytest.param("distributed", marks=pytest.mark.slow)])
def stores(request, tmp_path, monkeypatch):
    if request.param == "embedded":
        return Stores(tmp_path)
    stay_local(monkeypatch)
    return Stores(tmp_path, request.getfixturevalue("postgresql"), request.getfixturevalue("bucket"))


@pytest.fixture
def bare(stores, tmp_path):
    """The workspace in which `run` runs, on each kind of store, with no release."""
    return stores.workspace(tmp_path / "workspace", starter=False)


@pytest.fixture
def live(stores, tmp_path):
    """The same with the starter."""
    return stores.workspace(tmp_path / "workspace")


@pytest.fixture(scope="session")
def keep():
    """Puts bytes into a workspace or an open archive as a claim's photo, without the networks. Gives the record."""

    @contextmanager
    def opened(where):
        if isinstance(where, Archive):
            yield where
        else:
            with Archive.open(where) as archive:
                yield archive

    def keep(where, claim, data=None, **fields):
        data = data or f"the photo of {claim}".encode()
        with opened(where) as archive:
            uploads.begin(archive.database, [digest := digest_of(data)])
            put_photo(archive.store, digest, data)
            arrival = Arrival(Entry(f"{claim}.jpg", data, Claim(claim, **fields)), digest, (4, 3), None)
            return archive.records.add([arrival], "", owner="", to_check=False)[0].record

    return keep


@pytest.fixture(scope="session")
def client_of():
    """An admin's client of the service on a detector, for a `with` block."""
    from fastapi.testclient import TestClient

    from copydetect.service.app import create_app

    def client_of(workspace, detector):
        token = detector.archive.tokens.create("admin", Role.ADMIN)
        return TestClient(create_app(workspace, detector), headers={"Authorization": f"Bearer {token}"})

    return client_of


@pytest.fixture
def archive(bare):
    with Archive.open(bare) as opened:
        yield opened


@pytest.fixture(scope="session")
def send():
    """Stores a checked photo of a claim that is a copy of these records, without the networks. Gives the record."""

    def send(archive, claim, *like, score=0.9, changed=(), last=True, owner="shop", day=None, **fields):
        extra = {name: fields.pop(name) for name in ("amount", "currency") if name in fields}
        at = day and datetime(2026, 3, 1, tzinfo=UTC) + timedelta(day)
        claimed = with_purchase(Claim(claim, submitted_at=at, extra=extra, **{"customer": f"{claim}-buyer"} | fields))
        put_photo(archive.store, digest := digest_of(data := uuid.uuid4().bytes), data)
        arrival = Arrival(Entry(f"{claim}.jpg", data, claimed), digest, (4, 3), None)
        record = archive.records.add([arrival], "", owner=owner, to_check=True)[0].record
        found = [Match.of(claimed, other, Judgement(Verdict.COPY, score, changed=changed)) for other in like]
        archive.answers.store(Checked(record, found, Verdict.DISTINCT, "release"))
        if last:
            archive.cases.close([claim])
        return record

    return send
