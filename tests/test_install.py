"""The product as users install it: in an environment of its own, outside the checkout, at a path with spaces."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest

from copydetect.augment.sample import write_sample
from copydetect.release import STARTER
from pipelines.servers.client import WAITING, AirflowClient

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[1]
OFFLINE = """
import os, sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        os.write(2, f"used the network: {arguments}".encode())
        os._exit(9)
sys.addaudithook(refuse)
"""


class Installation:
    def __init__(self, home):
        self.home, self.venv = home, home / "venv"
        self.uv("venv", self.venv, "--python", sys.executable)

    def uv(self, *arguments):
        subprocess.run([sys.executable, "-m", "uv", "--system-certs", "--quiet", *arguments], check=True)

    def install(self, requirement):
        pins = (CHECKOUT / "requirements.txt").as_uri()  # uv splits a constraint's path at spaces
        self.uv("pip", "install", "--python", self.venv, "--constraint", pins, requirement)
        self._borrow_bytecode()

    def _borrow_bytecode(self):
        """Spares minutes of compiling. Python uses a cached file only if the source beside it has its time and size."""
        ours, theirs = Path(sysconfig.get_path("purelib")), next(self.venv.glob("lib/*/site-packages"))
        for cached in ours.rglob("__pycache__/*.pyc"):
            if (place := theirs / cached.relative_to(ours)).parent.parent.is_dir():
                with suppress(OSError):  # it is there already, or on another disk
                    place.parent.mkdir(exist_ok=True)
                    place.hardlink_to(cached)

    def start(self, *arguments, **variables):
        # Root ignores a file's permissions, unless it gives up its capabilities.
        as_a_user = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
        return subprocess.Popen(
            [*as_a_user, self.venv / "bin/copydetect", *arguments],
            cwd=self.home,
            env=os.environ | {"HOME": str(self.home), "PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": ""} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def run(self, *arguments, status=0, **variables):
        with self.start(*arguments, **variables) as process:
            said = process.stdout.read()
        assert process.returncode == status, said
        return said

    @contextmanager
    def serving(self, *arguments, until, **variables):
        with self.start(*arguments, **variables) as process:
            try:
                said = ""
                while until not in said:
                    said += (line := process.stdout.readline())
                    assert line, said
                yield said
            finally:
                servers = psutil.Process(process.pid).children(recursive=True)
                process.send_signal(signal.SIGINT)
                process.communicate()
        assert process.returncode == 0
        assert [server for server in servers if server.is_running() and server.status() != psutil.STATUS_ZOMBIE] == []


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of what the package is built from, as it is in the working tree."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("copydetect", "pipelines", "dags"):
        shutil.copytree(CHECKOUT / name, folder / name)
    for name in ("pyproject.toml", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=0"]
    for arguments in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "Source"]):
        subprocess.run([*git, *arguments], check=True)
    return folder


@pytest.fixture(scope="module")
def installed(source, tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("a user's home "))
    installation.uv("build", "--wheel", source, "--out-dir", installation.home)
    installation.install(next(installation.home.glob("*.whl")))
    yield installation
    shutil.rmtree(installation.venv)  # gigabytes, where uv can't link to its cache


def free_ports(number):
    with ExitStack() as stack:
        return [
            str(stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]) for _ in range(number)
        ]


def test_the_base_install_has_none_of_the_lifecycles_tools_and_says_which_extra_has(installed):
    packages = {path.name for path in next(installed.venv.glob("lib/*/site-packages")).iterdir()}
    assert {"copydetect", "torch"} <= packages
    assert not {"airflow", "mlflow", "dvc", "great_expectations", "dags", "tests"} & packages
    for command in ("retrain", "up"):
        assert re.fullmatch(r"copydetect: .*\[lifecycle\].*\n", installed.run(command, status=1))


def test_the_wheel_scans_a_read_only_folder_offline(installed, scenes):
    photos = shutil.copytree(scenes, installed.home / "my photos")
    shutil.copy(photos / "scene0.jpg", photos / "again é.jpg")
    (photos / "closed.jpg").write_bytes(b"private")
    (photos / "closed.jpg").chmod(0)
    photos.chmod(0o555)
    (installed.home / "sitecustomize.py").write_text(OFFLINE)
    said = installed.run("scan", "my photos", "--report", "report.html", status=1, PYTHONPATH=str(installed.home))
    photos.chmod(0o755)
    assert "closed.jpg: permission denied" in said
    assert "Scanned 8 photos: 1 group of matching photos; 1 unreadable." in said
    assert "again é.jpg" in (installed.home / "report.html").read_text("utf-8")


def test_the_wheel_keeps_an_archive_and_serves_its_pages(installed, scenes):
    installed.run("add", scenes, "--workspace", "desk")
    assert json.loads(installed.run("status", "--json", "--workspace", "desk"))["photos"] == 6
    assert "is live already" in installed.run("adopt", "--workspace", "desk")
    with installed.serving("serve", "--port", "0", "--workspace", "desk", until="http://127.0.0.1") as said:
        address = re.search(r"http://127\.0\.0\.1:\d+", said)[0]
        assert "<form" in httpx.get(address, follow_redirects=True, timeout=120, trust_env=False).text


def log_in(page, url, user, password):
    page.goto(url)
    page.locator("input[name=username]").fill(user)
    page.locator("input[name=password]").fill(password)
    page.keyboard.press("Enter")
    page.get_by_test_id("trigger-dag-button").first.wait_for()


def press_trigger(page, url, preset=None, **form):
    """Returns the run's address, and its path in the API."""
    if page.url != url:
        page.goto(url)
    page.get_by_test_id("trigger-dag-button").first.click()
    for field, value in form.items():
        page.locator(f"#element_{field}").fill(value)
    if preset:
        page.locator("#element_preset").click()
        page.get_by_role("option", name=preset).click()
    page.get_by_test_id("trigger-dag-submit").click()
    page.wait_for_url(re.compile("/runs/"))
    started = page.url
    page.goto("about:blank")  # Airflow's pages poll, which takes much of a core
    return started, started[started.index("/dags/") :].replace("/runs/", "/dagRuns/")


def refusal(airflow, run):
    [failed] = [task for task in airflow.follow(run) if task.state == "failed"]
    return airflow.xcom(run, failed, "error")


def test_from_a_git_address_a_person_presses_trigger_approves_and_the_candidate_goes_live(installed, source, browser):
    installed.install(f"epid-copydetect[lifecycle] @ git+{source.as_uri()}")
    write_sample(claims := installed.home / "my shop" / "claims", photos=80, size=(320, 240))
    names = ("LIFECYCLE__AIRFLOW_PORT", "LIFECYCLE__MLFLOW_PORT", "SERVICE__PORT")
    settings = {f"COPYDETECT_{name}": port for name, port in zip(names, free_ports(3), strict=True)}
    settings["COPYDETECT_WORKSPACE"] = "my shop"
    (claims.parent / "copydetect.toml").write_text("[archive]\nstarter = false\n[lifecycle]\napproval = true\n")

    with installed.serving("up", until="Ctrl-C", **settings) as said, browser.new_page() as page:
        url, user, password = re.search(r"(http\S+) +log in as (\w+), password (\w+)", said).groups()
        page.set_default_timeout(120_000)
        airflow = AirflowClient(url.partition("/dags/")[0], user, password)
        log_in(page, url, user, password)
        _, run = press_trigger(page, url, photos="claims", flag_share="1%")
        assert "must be a number from 0.00001 to 0.5, not '1%'" in refusal(airflow, run)
        assert {task.task: task.state for task in airflow.tasks(run)}["tell_mlflow_of_failure"] == "success"
        _, run = press_trigger(page, url.replace("retrain", "promote"), version="0")
        assert "must be a whole number of 1 or more, not '0'" in refusal(airflow, run)

        started, run = press_trigger(page, url, "smoke", photos="claims", start=str(STARTER))
        assert any(task.state == WAITING for task in airflow.follow(run))
        assert airflow.waits_for_a_person("retrain") and not airflow.waits_for_a_person("promote")

        page.goto(f"{started}/tasks/gate/details")
        report = page.get_by_role("link", name="Gate report").get_attribute("href")
        page.goto(f"{started}/tasks/approve/required_actions")
        assert page.get_by_role("link", name="Open the report").get_attribute("href") == report
        assert json.loads(installed.run("status", "--json", **settings))["release"] is None
        # A click ends before its request does, and `follow` stops at a task that still waits.
        with page.expect_response(lambda response: response.request.method == "PATCH") as answer:
            page.get_by_test_id("hitl-option-Approve").click()
        assert answer.value.ok
        assert {task.task: task.state for task in airflow.follow(run)}["promote"] == "success"
        status = json.loads(installed.run("status", "--json", **settings))
        assert (status["version"], status["alias_agrees"]) == (1, True)
        page.goto(re.search(r"MLflow +(http\S+)", said)[1])
        page.get_by_text("passed, on v1").first.wait_for()
        page.goto("about:blank")

        refused = installed.run("retrain", "--dataset", "v1", "--preset", "smoke", "--start", "7", status=1, **settings)
        assert re.search(r"copydetect: snapshot failed: .*7.*\n$", refused)
