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

from jazz_nb import Agent, list_runs, open_run
from jazz_nb.store import gc
from jazz_nb.store.folder import Store
from jazz_nb.testing import ScriptedModel

from support import damage
from support import lab as jupyter
from support.hostile import dangers
from support.kernel import until
from support.script import play, py

ROUTES = [("GET", ""), ("POST", "/{}/control"), ("GET", "/{}/code"), ("GET", "/{}/origin"), ("POST", "/{}/notebook")]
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
        return self.send("GET", folder=query.pop("folder", None), query=query).raise_for_status().json()["runs"]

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


def made_in(notebook, monkeypatch, *script):
    """Make a run as a notebook's kernel would, and save the notebook with an output that shows it."""
    notebook = Path(notebook).absolute()
    with monkeypatch.context() as patch:
        patch.setenv("JPY_SESSION_NAME", str(notebook))
        patch.chdir(notebook.parent)
        run = play(*script)
    content = jupyter.notebook("%%agent\nGo.")
    content.cells[0].outputs = [nbformat.v4.new_output("display_data", metadata={"jazz_nb_run": run.id})]
    nbformat.write(content, notebook)
    return run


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


def test_a_runs_origin_is_its_notebook_for_as_long_as_the_server_has_that(client, monkeypatch, tmp_path):
    def notebook_of(run):
        return client.send("GET", f"/{run.id}/origin").json()["notebook"]

    assert notebook_of(play()) == ""
    for path, served in [(Path.cwd() / "own.ipynb", f"{Path.cwd().name}/own.ipynb"), (tmp_path / "outside.ipynb", "")]:
        monkeypatch.setenv("JPY_SESSION_NAME", str(path))
        path.touch()
        run = play()
        assert notebook_of(run) == served
        path.unlink()
        assert notebook_of(run) == ""


def test_the_open_notebooks_runs_come_first_after_those_that_wait(client, monkeypatch):
    waiting, north, south = parked(), made_in("north.ipynb", monkeypatch), made_in("south.ipynb", monkeypatch)
    made_in("north.ipynb", monkeypatch)._handle.folder.mark_as_reproduction(north._handle.folder)
    listed = [(card["id"], card["notebook"]) for card in client.runs(notebook="north.ipynb")]
    assert listed == [(waiting.id, ""), (north.id, "north.ipynb"), (south.id, "south.ipynb")]


@pytest.mark.parametrize("new", ["b.ipynb", "deep/b.ipynb"])
@pytest.mark.parametrize("by", ["jupyter", "the shell"])
def test_runs_follow_a_notebook_that_is_moved_and_not_one_that_is_copied(client, monkeypatch, by, new):
    def notebooks():
        listed = client.runs(folder=f"{here}/{Path(new).parent}", notebook="b.ipynb")
        return {card["id"]: card["notebook"] for card in listed}

    here = Path.cwd().name
    Path("deep").mkdir()
    earlier, shown = made_in("a.ipynb", monkeypatch), made_in("a.ipynb", monkeypatch)
    shutil.copy("a.ipynb", "copy.ipynb")
    assert [card["notebook"] for card in client.runs(notebook="copy.ipynb")] == ["a.ipynb"] * 2
    if by == "jupyter":
        nbformat.write(jupyter.notebook(), "a.ipynb")  # it needs no output to go by
        client.http.patch(f"/api/contents/{here}/a.ipynb", json={"path": f"{here}/{new}"}).raise_for_status()
    else:
        Path("a.ipynb").rename(new)
    until(lambda: notebooks() == {earlier.id: "b.ipynb", shown.id: "b.ipynb"})
    assert client.send("GET", f"/{shown.id}/origin").json()["notebook"] == f"{here}/{new}"
    assert [card["notebook"] for card in client.runs(notebook="copy.ipynb")] == ["b.ipynb"] * 2


def test_a_notebook_that_is_moved_into_the_root_changes_no_run_outside_it(client, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path)
        run = made_in("a.ipynb", monkeypatch)._handle.folder
    shutil.move(tmp_path / "a.ipynb", "b.ipynb")
    assert client.runs(notebook="b.ipynb") == [] and not run.notebook.exists()


def test_a_search_finds_every_word_in_the_request_the_answer_or_the_notebooks_name(client, monkeypatch):
    def found(search):
        return client.send("GET", query={"search": search, "limit": 1}).json()

    old = made_in("north.ipynb", monkeypatch, "It is the Pool.")
    waiting, _ = parked(), play()
    for search in ("pool", "go. NORTH", old.id):
        assert ([card["id"] for card in found(search)["runs"]], found(search)["total"]) == ([old.id], 1)
    assert found("pool south") == {"runs": [], "total": 0, "waiting": [waiting.id]}


def test_delete_needs_the_right_to_write_refuses_a_live_run_and_removes_one_folder(client):
    kept, run, damaged = play(), play(py("open('made', 'w')"), approval="never"), play()
    damage.overwrite(damaged)
    play()._handle.folder.mark_as_reproduction(run._handle.folder)
    assert client.send("POST", f"/{run.id}/delete", headers={"Forbid": "write contents"}).status_code == 403
    with run._handle.folder.owned():
        refused = client.send("POST", f"/{run.id}/delete")
    assert refused.status_code == 409 and "is running" in refused.json()["message"]
    assert statuses(client.send("POST", f"/{each.id}/delete") for each in (run, run, damaged)) == [200, 404, 200]
    assert [path.name for path in Path(".jazz/runs").glob("[!.]*")] == [kept.id] and Path("made").exists()


def test_the_inspector_is_answered_with_no_kernel_and_writes_nothing(client):
    run = play(py("6 * 7"))
    assert client.send("POST", f"/{run.id}/inspect", {"type": "overview", "run": run.id}).json()["count"] == 2
    for wrong in ({"type": "export", "run": run.id, "suffix": ".md"}, {"type": "overview", "run": play().id}, None):
        assert client.send("POST", f"/{run.id}/inspect", wrong).status_code == 400
    assert [path.name for path in Path().iterdir()] == [".jazz"]


@pytest.mark.parametrize("credentials", [{}, {"Authorization": "token wrong"}])
def test_every_route_needs_the_token(client, credentials):
    run = parked()
    with httpx.Client(base_url=client.http.base_url, headers=credentials, timeout=60, trust_env=False) as http:
        assert statuses(Client(client.root, http).everything(run)) == [403] * 5
    assert run.status == "awaiting_approval" and not list(Path().glob("*.ipynb"))


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("read contents", [403] * 5),
        ("execute kernels", [200, 403, 200, 200, 200]),
        ("write contents", [200, 200, 200, 200, 403]),
    ],
)
def test_every_route_asks_the_authorizer(client, right, expected):
    assert statuses(client.everything(play(), headers={"Forbid": right})) == expected


def test_a_route_answers_only_its_own_method(client):
    run = play()
    wrong = [client.send("GET", f"/{run.id}/{route}") for route in ("delete", "notebook", "control")]
    assert statuses([*wrong, client.send("POST", f"/{run.id}/code")]) == [405] * 4
    assert list_runs() == [run] and not list(Path().glob("*.ipynb"))


@pytest.fixture
def outside(tmp_path):
    return play(py("print('secret ' * 9_000)"), py("open('made', 'w')"), approval="risky", store=tmp_path / ".jazz")


def test_no_path_leads_out_of_the_root(client, outside, tmp_path):
    here = Path.cwd().name
    for folder in (f"../{tmp_path.name}", f"{here}/../../{tmp_path.name}"):
        assert statuses(client.everything(outside, folder=folder)) == [403] * 5
    for folder in (str(tmp_path), "missing", "a\0b", ".jupyter"):
        assert statuses(client.everything(outside, folder=folder)) == [404] * 5
    stray = f"../../../../{tmp_path.name}/.jazz/runs/{outside.id}".replace("/", "%2F")
    assert client.send("GET", f"/{stray}/code").status_code == 404
    assert outside.status == "awaiting_approval"


def test_a_linked_folder_is_served_as_jupyter_serves_it(client, monkeypatch, tmp_path):
    shared = f"{Path.cwd().name}/shared"
    Path("shared").symlink_to(tmp_path)
    run = made_in(Path("shared/a.ipynb").absolute(), monkeypatch)
    assert client.http.get(f"/api/contents/{shared}/a.ipynb").status_code == 200
    assert statuses(client.everything(run, folder=shared)) == [200] * 5
    assert client.send("GET", f"/{run.id}/origin", folder=shared).json()["notebook"] == f"{shared}/a.ipynb"


@pytest.mark.parametrize(
    "linked", ["", "runs", "runs/{}", *(f"runs/{{}}/{name}" for name in ("journal.db", "lock", "results"))]
)
def test_no_link_in_a_store_leads_out_of_the_root(client, outside, tmp_path, linked):
    shutil.copytree(tmp_path / ".jazz", ".jazz")
    link = Path(".jazz", linked.format(outside.id))
    shutil.rmtree(link) if link.is_dir() else link.unlink(missing_ok=True)
    link.symlink_to(tmp_path / link)
    listing, *others = client.everything(outside)
    assert statuses(others) == [403] * 4 and "Go." not in listing.text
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
    took = client.runs()[0]["took"]
    until(lambda: client.runs()[0]["took"] != took)  # although no record has come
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
    assert "AGREED" in guard["source"] and last["source"].endswith("\nopen('made', 'w')")
    assert failed["source"].endswith("\n1 / 0") and failed["tags"] == ["raises-exception"]


def test_a_run_opens_as_the_same_notebook_until_it_goes_on_or_the_file_is_anothers(client):
    def opened():
        return client.send("POST", f"/{run.id}/notebook").json()["name"].removeprefix(f"run-{run.id}")

    run = parked()
    assert [opened(), opened()] == [".ipynb", ".ipynb"]
    run.stop()
    assert [opened(), opened()] == ["-2.ipynb", "-2.ipynb"]
    Path(f"run-{run.id}-2.ipynb").write_text("{}")
    assert opened() == "-3.ipynb"


def test_runs_that_need_the_user_come_first_however_old_and_say_when_they_have_their_answer(client):
    approved, denied, stopped = parked(), parked(), parked()
    newest = [play() for _ in range(3)][-1]
    stopped.stop()
    assert [card["id"] for card in client.runs(limit=3)] == [denied.id, approved.id, newest.id]
    assert {card["badge"]["text"] for card in client.runs(limit=2)} == {"Awaiting approval"}
    approved.approve()
    denied.deny()
    assert [(card["status"], card["badge"]["text"]) for card in client.runs(limit=2)] == [
        ("awaiting_approval", "Denied, resume to go on"),
        ("awaiting_approval", "Approved, resume to go on"),
    ]


def test_a_run_that_was_over_comes_first_once_it_is_resumed_and_asks(client):
    older, newer = play(py("1"), max_iterations=1), play()
    assert client.runs(limit=1)[0]["id"] == newer.id
    Agent(model=ScriptedModel(lambda messages: py("open('made', 'w')")), approval="risky", max_iterations=5).resume(
        older
    )
    assert client.runs(limit=1)[0]["id"] == older.id


def test_a_card_has_the_answer_with_its_marks_or_else_the_reason(client):
    damage.crash_in_the_last_call(play(py("1")))
    play(py("1"), py("2"), max_iterations=1)
    play(py("6 * 7"), "It is **42**, or 4711. <script>", check_answer="mark")
    parked()
    waiting, done, capped, crashed = (card["ending"] for card in client.runs())
    assert waiting is None and "is gone" in crashed["reason"] and "iteration" in capped["reason"]
    assert "<strong>42</strong>" in done["answer"] and "computed" in done["answer"] and not dangers(done["answer"])


def work_in(folder, monkeypatch):
    """As the kernel of a notebook in the test's folder would after `%cd`."""
    with monkeypatch.context() as patch:
        patch.setenv("JPY_SESSION_NAME", str(Path("notebook.ipynb").absolute()))
        Path(folder).mkdir(exist_ok=True)
        patch.chdir(folder)
        return play(py("'elsewhere'"))


def test_a_run_made_after_a_change_of_folder_is_served_until_it_is_deleted(client, monkeypatch):
    own, moved = play(), work_in("data", monkeypatch)
    play(store="data/.jazz")
    assert [card["id"] for card in client.runs()] == [moved.id, own.id]
    assert statuses(client.everything(moved)) == [200] * 5
    shutil.rmtree(moved._handle.folder.path)
    assert [card["id"] for card in client.runs()] == [own.id]


@pytest.mark.parametrize(
    ("hidden", "status", "words"), [(False, 403, "outside the server's root"), (True, 404, "hidden")]
)
def test_a_run_made_where_the_server_may_not_look_is_only_named(client, monkeypatch, tmp_path, hidden, status, words):
    run = work_in(".private" if hidden else tmp_path, monkeypatch)
    listing, *others = client.everything(run)
    assert words in listing.json()["runs"][0]["error"] and "Go." not in listing.text
    assert statuses(others) == [status] * 4


def test_a_notebooks_run_is_opened_by_its_id_from_any_working_folder(monkeypatch, tmp_path):
    runs = [play(), work_in("data", monkeypatch)]
    monkeypatch.setenv("JPY_SESSION_NAME", str(tmp_path / "notebook.ipynb"))
    for folder in (tmp_path, tmp_path / "data"):
        monkeypatch.chdir(folder)
        assert [open_run(run.id) for run in runs] == runs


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
    assert statuses([*client.everything(run), *client.everything(parked())]) == [200] * 10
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


def underway(run, store=None):
    return {"store": str(store or Path(".jazz").absolute()), "run": run.id, "with_steps": True}


def test_a_stand_in_is_replaced_as_the_notebook_is_saved(client):
    run = play()
    stand_in = nbformat.v4.new_output("display_data", {"text/plain": "?"}, metadata={"jazz_nb_underway": underway(run)})
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=[stand_in])])
    model = {"type": "notebook", "content": notebook}
    client.http.put(f"/api/contents/{Path.cwd().name}/a.ipynb", json=model).raise_for_status()
    answer, card = nbformat.read("a.ipynb", 4).cells[0].outputs
    assert answer.data["text/markdown"] == "Finished." and card.metadata == {"jazz_nb_run": run.id}


def test_outputs_are_given_only_to_a_reader_and_from_inside_the_root(client, tmp_path):
    def status(body, **headers):
        return client.http.post("/jazz-nb/outputs", json=body, headers=headers).status_code

    run, outside = play(), play(store=tmp_path / "store")
    assert status(underway(run)) == 200
    assert status(underway(run), Forbid="read contents") == status(underway(run), Authorization="") == 403
    assert status(underway(outside, tmp_path / "store")) == 403
    assert (status({"run": run.id}), status(underway(outside))) == (400, 404)


def test_a_chips_result_is_paged_for_a_reader(client):
    run = play(py("print('word ' * 9_000)"))
    read = {"type": "read", "reference": {"kind": "result", "name": "r1"}, "offset": 44_995}
    assert client.send("POST", f"/{run.id}/result", read).json()["text"] == "word \n"
    assert client.send("POST", f"/{run.id}/result", read, headers={"Forbid": "read contents"}).status_code == 403
    assert client.send("POST", f"/{run.id}/result", STOP).status_code == 400
