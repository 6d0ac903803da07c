"""One Chromium and one JupyterLab serve this package.

They do not last the whole session, since Playwright keeps an event loop running on the main thread.
"""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support import lab as jupyter

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def chromium():
    if (program := jupyter.find_browser()) is None:
        complaint = "No browser on PATH. Install Chromium (apt install chromium) or Google Chrome."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(complaint)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=jupyter.QUIET_BROWSER)


@pytest.fixture(scope="package")
def _jupyterlab(chromium, tmp_path_factory, _server):
    root = tmp_path_factory.mktemp("lab")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAZZ_NB_MODEL", "openai/mock")
        patch.setenv("JAZZ_NB_API_BASE", _server.url)
        with jupyter.server(root) as (address, token):
            patch.undo()
            yield root, address, token


@pytest.fixture(scope="module")
def _as_new(_jupyterlab):
    """No module finds the files, the runs or the settings that an earlier one left."""
    root, *_ = _jupyterlab
    for path in set(root.iterdir()) - {root / jupyter.HOME}:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    jupyter.set_settings(root, jupyter.SETTINGS)


@pytest.fixture
def lab(chromium, _jupyterlab, _as_new):
    with chromium.new_page(viewport={"width": 1300, "height": 1300}) as page:
        yield jupyter.Lab(page, *_jupyterlab)
        page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")


@pytest.fixture
def folder(lab, tmp_path, monkeypatch):
    """The notebook's and the test's, so that the test starts with an empty store and can make runs in it."""
    lab.folder = lab.root / f"{tmp_path.name} ü&"
    lab.folder.mkdir()
    monkeypatch.chdir(lab.folder)
    return lab.folder
