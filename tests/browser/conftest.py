"""Opens the pages that `weir profile --html` writes in headless Chromium."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


def pytest_addoption(parser):
    parser.addoption("--weir", required=True, help="the weir command")
    parser.addoption("--screenshots", help="save a picture of each test's page in this folder")


@pytest.fixture(scope="session")
def browser():
    found = [path for name in BROWSERS if (path := shutil.which(name))]
    if not found:
        pytest.exit("there is no Chromium on PATH. Install it, as with `apt install chromium`.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found[0])


@pytest.fixture(scope="session")
def profile(pytestconfig, tmp_path_factory):
    """Profiles a model in the text language, and returns its page's path and its JSON."""

    def run(statements, *options):
        folder = tmp_path_factory.mktemp("profile")
        (folder / "model.weir").write_text("weir 1\n" + statements, encoding="utf-8")
        command = [pytestconfig.getoption("--weir"), "profile", "model.weir", "--threads", "1"]
        command += ["--html", "page.html", "--json", "-", *options]
        done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True)
        return folder / "page.html", json.loads(done.stdout)

    return run


@pytest.fixture
def open_page(browser, request):
    """Fails the test if the page raises an error, opens a dialog or asks for anything else."""
    context = browser.new_context(viewport={"width": 1360, "height": 900}, offline=True)
    page = context.new_page()
    problems = []
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda message: problems.append(message.text))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))

    def load(path, scheme="light"):
        page.on("request", lambda r: r.url == path.as_uri() or problems.append(r.url))
        page.emulate_media(color_scheme=scheme)
        page.goto(path.as_uri())
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        return page

    yield load
    if folder := request.config.getoption("--screenshots"):
        page.screenshot(path=Path(folder) / f"{request.node.name}.png", full_page=True)
    context.close()
    assert problems == []
