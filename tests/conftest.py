import io
import os
import shutil
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    # The longest files start first, so that both workers end together.
    items.sort(key=lambda item: item.path.name not in {"test_stack.py", "test_install.py"})
    if not (SHARED / "photos").is_dir():
        for item in items:
            if item.get_closest_marker("shared") or "shared" in item.fixturenames:
                item.add_marker(pytest.mark.skip(reason="needs the real photos in ../shared"))


@pytest.fixture(scope="session")
def shared():
    """The folder of real photos beside the checkout."""
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def no_settings_from_the_shell():
    """Keeps tests away from the workspace and the stores that the developer's shell points at."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name == "COPYDETECT_WORKSPACE" or (name.startswith("COPYDETECT_") and "__" in name):
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def need():
    """Gives a program's path. Without the program the test is skipped, but in CI, which must run it, it fails."""

    def find(program):
        if path := shutil.which(program):
            return path
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {program} on the PATH")

    return find


@pytest.fixture(scope="module")
def browser(need):
    from playwright.sync_api import sync_playwright

    # For a module, not the session: Playwright keeps an event loop running in this thread while it is open.
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=need("chromium"))
        yield chromium
        chromium.close()


@pytest.fixture
def workspace(tmp_path):
    from copydetect.settings import Workspace

    (tmp_path / "workspace").mkdir(exist_ok=True)
    return Workspace.open(tmp_path / "workspace")


@dataclass(frozen=True)
class Ran:
    status: int
    out: str
    err: str


@pytest.fixture
def run(workspace, capsys):
    """Runs the `copydetect` command in this process, in `workspace`."""
    from pipelines.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        try:
            status = main(["--workspace", str(workspace.root), *map(str, arguments)])
        except SystemExit as stop:
            status = stop.code
        return Ran(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """A folder of six unrelated photos, scene0.jpg to scene5.jpg. Don't write to it."""
    from PIL import Image

    from copydetect.augment.sample import draw_scene

    folder = tmp_path_factory.mktemp("scenes")
    for number in range(6):
        pixels = draw_scene(number, (512, 384), product=number, floor=number)
        Image.fromarray(pixels).save(folder / f"scene{number}.jpg", quality=90)
    return folder


@pytest.fixture(scope="session")
def starter():
    from copydetect.release import Release

    return Release.starter()


@pytest.fixture(scope="session")
def rival(starter, tmp_path_factory):
    """A release that judges as the starter does, from vectors that would mean nothing in the starter's index."""
    from copydetect.release import Release
    from copydetect.release.encoder import Networks
    from copydetect.training.fitting import FitReport, write_release

    folder, own = tmp_path_factory.mktemp("rival"), starter.encoder.normalisation
    reversed_ = replace(own, whitening=own.whitening[:, ::-1], background=own.background[:, ::-1])
    Networks.load(starter.folder).save(folder, reversed_)
    write_release(folder, folder, starter.verifier, starter.card, FitReport((), {}))
    return Release.load(folder)


@pytest.fixture(scope="session")
def entry():
    """Makes an entry of a claim: synthetic scene `number`, or with a `crop` of some pixels a copy of it."""
    from PIL import Image

    from copydetect.augment.sample import draw_scene
    from copydetect.photos import Claim, Entry

    @cache
    def photo(number, crop):
        file = io.BytesIO()
        pixels = draw_scene(number, (400, 300), product=number, floor=number)[crop:, crop:]
        Image.fromarray(pixels).save(file, "JPEG", quality=90)
        return file.getvalue()

    def entry(claim, number, crop=0, **fields):
        return Entry(f"{claim}.jpg", photo(number, crop), Claim(claim=claim, **fields))

    return entry
