"""A run of the first release, killed in its third step. If one of these fails, migrate; never make the store again."""

import io
import runpy
import shutil
import sys
from pathlib import Path

import pytest

from jazz_nb import Agent, open_run
from jazz_nb.execution import plots
from jazz_nb.testing import ScriptedModel
from jazz_nb.values.snapshots import pickling

from support.script import notices, py, results

RELEASED = Path(__file__).with_name("released_snapshots")
MAKER = runpy.run_path(RELEASED / "make.py")

pytestmark = pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="snapshots load only on their own Python")


@pytest.fixture(autouse=True)
def _released_store(monkeypatch, tmp_path):
    shutil.copytree(RELEASED / "store", ".jazz")
    monkeypatch.setenv("XDG_STATE_HOME", str(shutil.copytree(RELEASED / "state", tmp_path / "state")))
    Path("prices.csv").write_bytes(MAKER["PRICES"].encode())


@pytest.fixture
def namespace():
    return MAKER["users_variables"]()


def resume(namespace, *steps):
    played = [None] * len(MAKER["STEPS"])
    model = ScriptedModel([*played, *map(py, steps), "Back."])
    return Agent(model=model, namespace=namespace, approval="never").resume("basket")


def warnings(run):
    return [notice.text for notice in notices(run) if notice.title == "Warning"]


def test_the_run_goes_on_from_its_last_finished_step_with_nothing_lost_or_stale(namespace):
    assert open_run("basket").status == "crashed"
    run = resume(namespace, "items, basket.total(), prices")
    assert run.answer == "Back."
    assert results(run)[-1] == repr(([1, 2, 3, 4], 28, MAKER["PRICES"]))
    assert warnings(run) == []


def test_functions_and_methods_use_the_live_globals(namespace):
    resume(namespace)
    namespace.update(rate=10, offset=0)
    assert namespace["scale"](2) == 20
    assert namespace["basket"].total() == 100


def test_a_closure_keeps_its_state_and_a_cached_function_its_cache(namespace):
    resume(namespace)
    assert namespace["tick"]() == 2
    assert namespace["fib"](10) == 55
    assert namespace["fib"].cache_info().hits == 8


def test_an_instance_is_of_the_restored_class(namespace):
    resume(namespace)
    assert namespace["basket"] == namespace["Basket"]([1, 2, 3, 4])


def test_aliases_share_their_value_again(namespace):
    resume(namespace)
    assert namespace["same"] is namespace["items"]
    assert namespace["basket"].items is namespace["items"]
    assert namespace["theirs"] is namespace["rows"]


def test_inputs_that_have_changed_since_are_named(namespace):
    Path("prices.csv").write_text("item,price\ntea,4\n")
    namespace["rate"] = 3
    assert warnings(resume(namespace)) == ["Changed since the run read them: the variable rate, the file prices.csv."]


def test_what_a_saved_pyplot_show_refers_to_is_found_under_its_former_name():
    """The store has no such snapshot, because it would load only with one version of IPython."""
    reference = io.BytesIO(b"cjazz_nb.kernel.figures\n_pyplot\n.")
    assert pickling.load(reference, {}, str) is plots._pyplot
