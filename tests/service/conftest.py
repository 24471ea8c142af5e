"""A real service on a workspace of its own: in a thread for most tests, and as the command for the rest."""

import io
import re
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from functools import cache

import httpx2
import pytest
import uvicorn
from PIL import Image

from copydetect.archive import Role
from copydetect.augment.sample import draw_scene
from copydetect.detector import Detector
from copydetect.service.app import create_app
from copydetect.settings import Workspace

PATIENCE = 300  # seconds; only a broken test waits that long


class Service:
    """Clients for one running service, and the calls that most tests start with."""

    def __init__(self, url, app, detector, workspace, stack):
        self.url, self.app, self.detector, self.workspace, self._stack = url, app, detector, workspace, stack
        self.archive = detector.archive
        self.secrets = {}

    def token(self, role, name=None):
        name = name or role
        if name not in self.secrets:
            self.secrets[name] = self.archive.tokens.create(name, Role(role))
        return self.secrets[name]

    def client(self, role=None, name=None):
        headers = {"Authorization": f"Bearer {self.token(role, name)}"} if role else {}
        # No TLS here, and loading the certificates would take longer than most requests.
        client = httpx2.Client(base_url=self.url, headers=headers, timeout=PATIENCE, trust_env=False, verify=False)
        return self._stack.enter_context(client)

    def logged_in(self, role="review", name=None):
        """A client with a login's cookie, and the value that its forms need."""
        client = self.client()
        client.post("/login", data={"token": self.token(role, name)})
        found = re.search(r'name="csrf" value="([^"]+)"', client.get("/check").text)
        return client, found and found[1]

    def submit(self, claim, *photos, client=None, **fields):
        files = [("photos", photo if isinstance(photo, tuple) else ("photo.jpg", photo)) for photo in photos]
        answer = (client or self.client("submit")).post("/v1/claims", data={"claim": claim, **fields}, files=files)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def pair(self, photo, first="C1", second="C2", **fields):
        """Two customers send one photo. Returns the match."""
        self.submit(first, photo, customer=f"{first}-buyer", submitted_at="2026-01-01", **fields)
        answer = self.submit(second, photo, customer=f"{second}-buyer", submitted_at="2026-02-01", **fields)
        return answer["photos"][0]["matches"][0]


@contextmanager
def running(workspace):
    with ExitStack() as stack:
        detector = stack.enter_context(Detector.open(workspace))
        listener = stack.enter_context(socket.socket(proto=socket.IPPROTO_TCP))
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        app = create_app(workspace, detector)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=5))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        yield Service(f"http://127.0.0.1:{listener.getsockname()[1]}", app, detector, workspace, stack)


@pytest.fixture
def start(workspace):
    """Starts a service with these settings. Every one that a test starts works on the same archive."""
    with ExitStack() as stack:

        def start(settings=""):
            (workspace.root / "copydetect.toml").write_text(settings)
            return stack.enter_context(running(Workspace.open(workspace.root)))

        yield start


@pytest.fixture
def service(start):
    return start()


@pytest.fixture(scope="module")
def lasting_service(tmp_path_factory):
    """One service for a module's tests, where they don't mind each other's claims."""
    with running(Workspace.open(tmp_path_factory.mktemp("workspace"))) as service:
        yield service


@pytest.fixture
def serve(workspace, tmp_path):
    """Runs `copydetect serve`. Returns the process, its address and what it printed; its log goes to serve.log."""
    processes = []

    def serve(port=0):
        command = [
            sys.executable,
            "-m",
            "pipelines.cli.main",
            "serve",
            "--port",
            str(port),
            "--workspace",
            workspace.root,
        ]
        with (tmp_path / "serve.log").open("a") as log:
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
        processes.append(process)
        printed = ""
        for line in process.stdout:
            printed += line
            if "token create" in line:
                return process, re.search(r"(http://\S+)/\n", printed)[1], printed
        pytest.fail((tmp_path / "serve.log").read_text())

    yield serve
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture(scope="session")
def photo():
    """photo(n) is the JPEG of scene n. `edit` takes and returns a Pillow image."""

    @cache
    def photo(scene, edit=None, size=(400, 300)):
        image, file = Image.fromarray(draw_scene(scene, size, product=scene, floor=scene)), io.BytesIO()
        (edit(image) if edit else image).save(file, "JPEG", quality=85)
        return file.getvalue()

    return photo
