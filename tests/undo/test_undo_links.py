import os
from pathlib import Path

import pytest

from jazz_nb import Agent
from jazz_nb.testing import ScriptedModel
from jazz_nb.undo import file_reversal, replaced

from support.script import play, py

WRITE = "open('a', 'w').write('agent')"


def undo(run, **more):
    return Agent(model=ScriptedModel([]), namespace={}).undo(run, **more)


def texts(*names):
    return [Path(name).read_text() for name in names]


@pytest.fixture(autouse=True)
def _a_file():
    Path("a").write_text("former")


@pytest.mark.parametrize("source", [WRITE, "!echo -n agent > a", f"open('b', 'w').write('first'); {WRITE}"])
def test_a_file_is_restored_under_all_its_names(source):
    os.link("a", "b")
    run = play(py(source), namespace={})
    undo(run)
    assert texts("a", "b", run._handle.folder.replaced / "a") == ["former", "former", "agent"]
    assert Path("a").samefile("b")


def test_a_file_that_the_run_linked_the_path_to_is_left_alone():
    Path("other").write_text("other")
    undo(play(py("import os; os.remove('a'); os.link('other', 'a')"), namespace={}))
    assert texts("a", "other") == ["former", "other"]


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize("source", [WRITE, "import os; os.remove('a')"])
def test_a_file_keeps_its_owner_and_its_mode(source):
    os.chown("a", 1234, 5678)
    Path("a").chmod(0o640)
    undo(play(py(source), namespace={}))
    status = Path("a").stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777, texts("a")) == (1234, 5678, 0o640, ["former"])


def test_an_undo_that_is_cut_short_while_it_rewrites_a_file_can_be_made_again(monkeypatch):
    def cut_short(self, key):
        Path("a").write_text("for")
        raise OSError("cut short")

    os.link("a", "b")
    run = play(py(WRITE), namespace={})
    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="cut short"):
        patch.setattr(file_reversal.FileReversal, "_rewrite", cut_short)
        undo(run)
    undo(run)
    assert texts("a", "b", run._handle.folder.replaced / "a") == ["former", "former", "agent"]


def test_a_moved_file_that_was_too_large_to_keep_comes_back_after_an_undo_was_cut_short(monkeypatch):
    def cut_short(self):
        Path("b").unlink()
        raise OSError("cut short")

    monkeypatch.setattr(replaced, "MOST_SEARCHED", 0)
    run = play(py("import os; os.rename('a', 'b')"), namespace={}, snapshot_limit=0)
    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="cut short"):
        patch.setattr(file_reversal.FileReversal, "carry_out", cut_short)
        undo(run)
    undo(run)
    assert texts("a") == ["former"]
