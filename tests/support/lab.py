"""A real JupyterLab, in Chromium."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import nbformat
from nbformat import v4
from playwright.sync_api import TimeoutError as BrowserTimeout

from support.kernel import until

HOME = ".jupyter"  # in the server's root
QUIET_SERVER = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--port=0",
    "--expose-app-in-browser",
    "--LabApp.extension_manager=readonly",
    "--LabApp.news_url=None",
    "--ServerApp.jpserver_extensions=jupysql_plugin=False",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]
QUIET_BROWSER = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
QUIET = {"apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False}}
SETTINGS = QUIET | {"notebook-extension/tracker": {"windowingMode": "none"}}
PAGE_CONFIG = {"disabledExtensions": {"jupysql-plugin": True}}  # it comes with jupysql, and adds to the toolbars
KERNEL_IS_IDLE = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"


def find_browser():
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


def notebook(*sources):
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    return v4.new_notebook(cells=[v4.new_code_cell(source) for source in sources], metadata=metadata)


def set_settings(root, settings):
    """These become the user's only settings."""
    folder = Path(root, HOME, "lab/user-settings/@jupyterlab")
    shutil.rmtree(folder, ignore_errors=True)
    for plugin, values in settings.items():
        path = folder / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))


@contextmanager
def server(root, command=("-m", "jupyterlab"), settings=SETTINGS):
    """Yields the address and the token."""
    home, token = Path(root, HOME), secrets.token_hex(8)
    set_settings(root, settings)
    (home / "labconfig").mkdir(exist_ok=True)
    (home / "labconfig/page_config.json").write_text(json.dumps(PAGE_CONFIG))
    homes = dict.fromkeys(["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"], str(home))
    with (home / "log").open("w") as log:
        arguments = [sys.executable, *command, *QUIET_SERVER, f"--IdentityProvider.token={token}"]
        process = subprocess.Popen(arguments, cwd=root, env=os.environ | homes, stdout=log, stderr=log)

    def address():
        said = (home / "log").read_text()
        assert process.poll() is None, said
        return re.search(r"http://127.0.0.1:[1-9]\d*", said)

    try:
        yield until(address)[0], token
    finally:
        process.terminate()
        try:
            process.wait(15)
        except subprocess.TimeoutExpired:  # stopped in the middle of a request, Jupyter waits for ever for its worker
            process.kill()
            process.wait()


class Lab:
    def __init__(self, page, root, address, token):
        self.page, self.root, self.address, self.token = page, Path(root), address, token
        self.folder = self.root  # where notebooks are made
        page.set_default_timeout(60_000)
        self.panel = page.get_by_role("region", name="Agent run", exact=True)
        self.inspector = page.get_by_role("region", name="Run inspector")
        self.sidebar = page.locator("#jazz-nb-runs")
        self.cells = page.locator(".jp-Notebook:visible .jp-Cell")

    def open(self, *sources):
        return self.open_notebook(notebook(*sources))

    def open_notebook(self, content):
        path = self.folder / f"{secrets.token_hex(4)}.ipynb"
        nbformat.write(content, path)
        self.visit(f"/lab/workspaces/{path.stem}/tree/{quote(path.relative_to(self.root).as_posix())}")
        return path

    def visit(self, path):
        self.page.goto(f"{self.address}{path}?token={self.token}")
        self.page.wait_for_function(KERNEL_IS_IDLE)

    def command(self, name, arguments=None):
        self.page.evaluate("([name, args]) => void jupyterapp.commands.execute(name, args)", [name, arguments or {}])

    def run_all(self, *sources):
        path = self.open("%load_ext jazz_nb", *sources)
        self.command("notebook:run-all-cells")
        return path

    def palette(self, label):
        """The palette closes when it loses the focus, which a cell may yet take for an earlier command."""
        field = self.page.locator(".lm-CommandPalette-input")
        item = self.page.locator(".lm-CommandPalette-item").get_by_text(label, exact=True)

        def chosen():
            self.command("apputils:activate-command-palette")
            with suppress(BrowserTimeout):
                field.fill(label, timeout=5_000)
                item.click(timeout=15_000)
                return True

        until(chosen, 120)

    def sources(self):
        return self.page.evaluate("jupyterapp.shell.currentWidget.model.sharedModel.cells.map((cell) => cell.source)")

    def save(self):
        self.page.evaluate("jupyterapp.commands.execute('docmanager:save')")

    def theme(self, name):
        self.command("apputils:change-theme", {"theme": f"JupyterLab {name}"})
        self.page.locator(f"body[data-jp-theme-name='JupyterLab {name}']").wait_for(state="attached")
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")
