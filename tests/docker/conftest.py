"""The Compose file's services as plain processes: its commands, settings and health checks, on loopback."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from pipelines.servers.processes import HOST, START_SECONDS, Processes, free_port
from pipelines.tracking.code import ROOT

PORTS = ("5432", "6379", "8333", "9418", "5000", "8080", "8000")
# PostgreSQL refuses to run as root.
UNPRIVILEGED = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] if os.geteuid() == 0 else []


@pytest.fixture(scope="module")
def compose(need, tmp_path_factory):
    """Runs `docker-compose config`, by default with fresh secrets."""
    secrets = tmp_path_factory.mktemp("compose") / "env"
    subprocess.run([ROOT / "docker" / "make-secrets", secrets], check=True, capture_output=True)

    def compose(*options, env_file=secrets):
        command = [need("docker-compose"), "-f", ROOT / "docker" / "compose.yaml", "--env-file", env_file, *options]
        return subprocess.run([*command, "config", "--format=json"], env={}, capture_output=True, text=True)

    return compose


class Stack:
    """Each service has a folder of its own for /data, and each of the file's ports becomes a free one."""

    def __init__(self, services, root, processes):
        self.services, self.root, self.processes = services, root, processes
        self.ports = {port: free_port() for port in PORTS}

    def url(self, port):
        return f"http://{HOST}:{self.ports[port]}"

    def local(self, text, name):
        text = re.sub(rf"\b({'|'.join(self.services)}):(?=\d{{4}}\b)", f"{HOST}:", text.replace("$$", "$"))
        text = re.sub(rf"\b({'|'.join(PORTS)})\b", lambda port: str(self.ports[port[0]]), text)
        text = re.sub(r"(?<!\w)/data\b", str(self.root / name), text)
        return text.replace("/opt/copydetect", str(ROOT)).replace("0.0.0.0", HOST)

    def environment(self, service, name=None):
        (self.root / (name := name or service)).mkdir(exist_ok=True)
        settings = {
            key: self.local(value, name) for key, value in self.services[service].get("environment", {}).items()
        }
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("AIRFLOW", "AWS_"))}
        here = {"PATH": f"{sys.prefix}/bin:{os.environ['PATH']}", "no_proxy": HOST, "AWS_EC2_METADATA_DISABLED": "true"}
        return inherited | here | settings

    def start(self, service, *options, program=(), name=None, **environment):
        name = name or service
        command = [*program, *(self.local(word, name) for word in self.services[service]["command"]), *options]
        self.processes.start(name, command, self.environment(service, name) | environment, cwd=self.root / name)

    def run(self, service):
        command = [self.local(word, service) for word in self.services[service]["command"]]
        self.processes.run(service, command, self.environment(service))

    def is_healthy(self, service):
        check = self.local(self.services[service]["healthcheck"]["test"][1], service)
        return not subprocess.run(check, shell=True, env=self.environment(service), capture_output=True).returncode

    def wait_for(self, *services):
        self.wait_until(lambda: all(map(self.is_healthy, services)))

    def wait_until(self, condition, seconds=START_SECONDS):
        deadline = time.monotonic() + seconds
        while not condition():
            self.processes.check()
            assert time.monotonic() < deadline, f"see {self.processes.logs}"
            time.sleep(1)


@pytest.fixture
def stores(compose, need, tmp_path):
    """The stack with its databases, broker, bucket and git remote up, and the rest still to be started."""
    for program in ("initdb", "redis-server", "weed", "curl"):
        need(program)
    with tempfile.TemporaryDirectory() as cluster, Processes(tmp_path / "logs") as processes:
        stack = Stack(json.loads(compose().stdout)["services"], tmp_path, processes)
        # What the postgres image does before it runs the command.
        (Path(cluster) / "password").write_text(stack.environment("postgres")["POSTGRES_PASSWORD"])
        if UNPRIVILEGED:
            shutil.chown(cluster, "nobody")
        initdb = ["initdb", "--no-sync", "--username=postgres", "--auth=scram-sha-256", "--encoding=UTF8"]
        subprocess.run([*UNPRIVILEGED, *initdb, "--pwfile=password", "data"], cwd=cluster, check=True)
        stack.start("postgres", "--unix_socket_directories=", program=UNPRIVILEGED, PGDATA=f"{cluster}/data")
        stack.start("redis")
        inner = [f"-{server}.port{kind}" for server in ("master", "volume", "filer") for kind in ("", ".grpc")]
        stack.start("s3", *(f"{flag}={free_port()}" for flag in [*inner, "-s3.port.grpc"]), program=["weed"])
        stack.start("git")
        stack.wait_for("postgres", "redis", "s3", "git")
        stack.run("prepare")
        yield stack
