"""The routes, on a real Jupyter server."""

import json
import shutil
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

import httpx
import nbformat
import pytest

from jazz_nb import Agent, list_runs
from jazz_nb.store import gc
from jazz_nb.store.folder import Store
from jazz_nb.testing import ScriptedModel

from support import damage
from support import lab as jupyter
from support.kernel import until
from support.script import play, py

ROUTES = [("GET", ""), ("POST", "/{}/control"), ("GET", "/{}/code"), ("POST", "/{}/notebook")]
STOP = {"type": "stop"}

# Jupyter as it is, but for an authorizer that tests can set, and a note of the modules that it has loaded.
SERVER = """
import sys
from pathlib import Path
from jupyter_server.auth import Authorizer
from jupyterlab.labapp import main

class Listed(Authorizer):
    def is_authorized(self, handler, user, action, resource):
        Path(".jupyter/modules").write_text(" ".join(sys.modules))
        return f"{action} {resource}" != handler.request.headers.get("Forbid")

main([*sys.argv[1:], "--ServerApp.authorizer_class=__main__.Listed"])
"""


@dataclass
class Client:
    root: Path
    http: httpx.Client

    def send(self, method, path="", body=None, folder=None, **more):
        query = {"folder": Path.cwd().name if folder is None else folder} | more.pop("query", {})
        return self.http.request(method, f"/jazz-nb/runs{path}", params=query, json=body, **more)

    def runs(self, **query):
        return self.send("GET", query=query).raise_for_status().json()["runs"]

    def control(self, run, **request):
        return self.send("POST", f"/{run.id}/control", request)

    def everything(self, run, **more):
        return [self.send(method, path.format(run.id), STOP, **more) for method, path in ROUTES]


@pytest.fixture(scope="module")
def _client(tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    with (
        jupyter.server(root, ["-c", SERVER]) as (address, token),
        httpx.Client(
            base_url=address, headers={"Authorization": f"token {token}"}, timeout=60, trust_env=False
        ) as http,
    ):
        yield Client(root, http)


@pytest.fixture
def client(_client, tmp_path, monkeypatch):
    """The test works in a folder of its own under the root. `tmp_path` is outside it."""
    (folder := _client.root / tmp_path.name).mkdir()
    monkeypatch.chdir(folder)
    return _client


def parked():
    return play(py("open('made', 'w')"), approval="risky")


def statuses(responses):
    return [response.status_code for response in responses]


def test_runs_are_listed_newest_first_with_their_gauges(client):
    assert client.runs() == [] and not Path(".jazz").exists()
    older, newer = play(py("1")), play(py("1"), py("2"), max_iterations=2)
    assert [(card["id"], card["status"]) for card in client.runs()] == [
        (newer.id, "iteration_capped"),
        (older.id, "done"),
    ]
    (card,) = client.runs(limit=1)
    assert (card["request"], card["gauges"]["budget"]["text"]) == ("Go.", "2 of 2")
    assert client.send("GET", query={"limit": "-1"}).status_code == 400


def test_a_listing_has_every_field_that_was_released(client):
    parked()
    (card,) = client.runs()
    gauges = card["gauges"]
    released = [
        (card, "id name request status live started iterations cost took gauges controls"),
        (gauges, "activity guards facts budget pressure window"),
        (gauges["budget"], "value max text marks"),
        (gauges["pressure"], "value max text marks"),
        (gauges["window"], "slots size text distinct threshold"),
        (card["controls"], "interactive question asked queued answer stopping"),
        (card["controls"]["question"], "step code reasons rules"),
    ]
    for found, names in released:
        assert found.keys() >= set(names.split())


@pytest.mark.parametrize("credentials", [{}, {"Authorization": "token wrong"}])
def test_every_route_needs_the_token(client, credentials):
    run = parked()
    with httpx.Client(base_url=client.http.base_url, headers=credentials, timeout=60, trust_env=False) as http:
        assert statuses(Client(client.root, http).everything(run)) == [403] * 4
    assert run.status == "awaiting_approval" and not list(Path().glob("*.ipynb"))


@pytest.mark.parametrize(
    ("right", "expected"),
    [("read contents", [403] * 4), ("execute kernels", [200, 403, 200, 200]), ("write contents", [200, 200, 200, 403])],
)
def test_every_route_asks_the_authorizer(client, right, expected):
    assert statuses(client.everything(play(), headers={"Forbid": right})) == expected


@pytest.fixture
def outside(tmp_path):
    return play(py("print('secret ' * 9_000)"), py("open('made', 'w')"), approval="risky", store=tmp_path / ".jazz")


def test_no_path_leads_out_of_the_root(client, outside, tmp_path):
    here = Path.cwd().name
    Path("link").symlink_to(tmp_path)
    for folder in (f"../{tmp_path.name}", f"{here}/../../{tmp_path.name}", f"{here}/link"):
        assert statuses(client.everything(outside, folder=folder)) == [403] * 4
    for folder in (str(tmp_path), "missing", "a\0b", ".jupyter"):
        assert statuses(client.everything(outside, folder=folder)) == [404] * 4
    stray = f"../../../../{tmp_path.name}/.jazz/runs/{outside.id}".replace("/", "%2F")
    assert client.send("GET", f"/{stray}/code").status_code == 404
    assert outside.status == "awaiting_approval"


@pytest.mark.parametrize(
    "linked", ["", "runs", "runs/{}", *(f"runs/{{}}/{name}" for name in ("journal.db", "lock", "results"))]
)
def test_no_link_in_a_store_leads_out_of_the_root(client, outside, tmp_path, linked):
    shutil.copytree(tmp_path / ".jazz", ".jazz")
    link = Path(".jazz", linked.format(outside.id))
    shutil.rmtree(link) if link.is_dir() else link.unlink(missing_ok=True)
    link.symlink_to(tmp_path / link)
    listing, *others = client.everything(outside)
    assert statuses(others) == [403] * 3 and "Go." not in listing.text
    assert outside.status == "awaiting_approval"


def test_an_export_neither_reads_nor_writes_through_a_link(client, tmp_path):
    run = play(py("print('word ' * 9_000)"))
    Path(f"run-{run.id}.ipynb").symlink_to(tmp_path / "written")
    Path(f"run-{run.id}-2.ipynb.files").symlink_to(tmp_path)
    assert client.send("POST", f"/{run.id}/notebook").json() == {"name": f"run-{run.id}-3.ipynb"}
    assert not list(tmp_path.iterdir())
    run._handle.folder.result("r1").unlink()
    run._handle.folder.result("r1").symlink_to(tmp_path / "private")
    assert client.send("POST", f"/{run.id}/notebook").status_code == 403


def test_a_name_in_a_journal_cannot_place_an_exported_file(client):
    run, ref = play(py("print('word ' * 9_000)")), "x/../../../stray"
    damage.rewrite(run, '"ref":"r1"', json.dumps({"ref": ref})[1:-1])
    run._handle.folder.result("r1").rename(run._handle.folder.result(ref))
    name = client.send("POST", f"/{run.id}/notebook").json()["name"]
    assert [path.is_file() for path in Path(f"{name}.files").iterdir()] == [True]
    assert not list(client.root.glob("stray*"))


def test_a_live_run_is_steered_and_stopped(client):
    hold = threading.Event()
    agent = Agent(model=ScriptedModel(lambda messages: hold.wait(60) and "Late."))
    (driver := threading.Thread(target=agent.run, args=["Go."])).start()
    (run,) = until(list_runs)
    until(lambda: client.runs()[0]["gauges"]["activity"] == "Thinking")
    client.control(run, type="steer", text="Look at Lima.").raise_for_status()
    assert client.runs()[0]["controls"]["queued"] == ["Look at Lima."]
    client.control(run, **STOP).raise_for_status()
    driver.join()
    hold.set()
    assert client.runs()[0]["status"] == "stopped"


def test_a_parked_run_is_approved_by_its_step_and_seen_to_resume(client):
    run = parked()
    assert client.runs()[0]["controls"]["question"]["code"] == "open('made', 'w')"
    late = client.control(run, type="approve", step=2, scope="once")
    assert late.status_code == 400 and "not step 2" in late.json()["message"]
    client.control(run, type="approve", step=1, scope="once").raise_for_status()
    Agent(model=ScriptedModel(lambda messages: "Done.")).resume(run)
    assert Path("made").exists() and client.runs()[0]["status"] == "done"


@pytest.mark.parametrize("body", [None, [], {"type": "steer"}, {"type": "steer", "text": " "}, {"type": "approve"}])
def test_a_wrong_control_is_refused(client, body):
    response = client.send("POST", f"/{parked().id}/control", body)
    assert response.status_code == 400 and response.json()["message"]


def test_a_runs_code_comes_after_the_cell_that_halts_before_its_effects(client):
    run = play(py("1 / 0"), py("open('made', 'w')"))
    guard, failed, last = client.send("GET", f"/{run.id}/code").json()["cells"]
    assert "AGREED" in guard["source"] and last["source"] == "open('made', 'w')"
    assert failed == {"source": "1 / 0", "tags": ["raises-exception"]}


def test_a_collected_run_still_opens_as_a_notebook(client):
    run = play(py("print('word ' * 9_000)"))
    gc.collect(Store(".jazz"), older_than=0, dry_run=False)
    exported = nbformat.read(client.send("POST", f"/{run.id}/notebook").json()["name"], 4)
    assert any("no longer stored" in cell.source for cell in exported.cells)


@pytest.mark.parametrize(("harm", "words"), damage.HARMS)
def test_a_run_that_cannot_be_read_hides_no_other(client, harm, words):
    _, bad = play(py("1")), play(py("1"))
    harm(bad)
    listing, *others = client.everything(bad)
    assert words in listing.json()["runs"][0]["error"] and listing.json()["runs"][1]["status"] == "done"
    assert all(response.status_code == 409 and words in response.json()["message"] for response in others)


def test_the_server_loads_neither_a_model_library_nor_a_snapshot(client):
    source = "class Loud:\n    def __reduce__(self): return open, ('unpickled', 'w')\nloud = Loud()"
    run = play(py(source), py("open('made', 'w')"), approval="never")
    assert list(run._handle.folder.variables.iterdir())
    assert statuses([*client.everything(run), *client.everything(parked())]) == [200] * 8
    client.runs()
    assert not {"litellm", "tiktoken", "cloudpickle"} & set((client.root / ".jupyter/modules").read_text().split())
    assert not (client.root / "unpickled").exists()


def test_the_store_setting_is_followed_even_where_another_setting_is_wrong(monkeypatch):
    from jazz_nb.server.places import Place

    monkeypatch.setenv("JAZZ_NB_STORE", "records")
    monkeypatch.setenv("JAZZ_NB_MAX_COST", "plenty")
    assert Place.find(".", "", allow_hidden=False).store.path == Path("records").resolve()


def test_installing_enables_the_server_extension_and_the_front_end():
    for lister, name in (
        ("jupyter_server.extension.serverextension", "jazz_nb.server"),
        ("jupyterlab.labextensions", "jazz-nb"),
    ):
        listed = subprocess.run([sys.executable, "-m", lister, "list"], capture_output=True, text=True, check=True)
        assert any(name in line and "OK" in line for line in (listed.stdout + listed.stderr).splitlines())
