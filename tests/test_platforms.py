"""What differs on Windows. `.ci/windows` runs these on its Python, and elsewhere some of them imitate it."""

import errno
import importlib.util
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import pytest
from filelock import FileLock

from jazz_nb import Agent, list_runs
from jazz_nb.analysis import shell_lines
from jazz_nb.common import platforms
from jazz_nb.common.errors import StoreError
from jazz_nb.models import tokens
from jazz_nb.observe.audit.events import _line_of
from jazz_nb.store import signing
from jazz_nb.testing import ScriptedModel

from support.command import PROGRAM, model_flags
from support.script import play, py, results

on_windows = pytest.mark.skipif(os.name != "nt", reason="needs Windows")


def undo(run):
    return Agent(model=ScriptedModel([]), namespace={}).undo(run)


def overwrite_a_file():
    Path("a.csv").write_text("old")
    return play(py("from pathlib import Path; Path('a.csv').write_text('new')"), namespace={})


def test_the_tokenizer_needs_no_network_though_its_table_has_the_line_ends_of_windows(tmp_path):
    within = Path("litellm_core_utils/tokenizers", tokens._TABLE)
    shipped, copy = Path(importlib.util.find_spec("litellm").origin).parent / within, tmp_path / "litellm" / within
    copy.parent.mkdir(parents=True)
    (tmp_path / "litellm/__init__.py").touch()
    copy.write_bytes(b"\r\n".join(shipped.read_bytes().splitlines()) + b"\r\n")
    source = (
        "import sys; from jazz_nb.models import tokens\n"
        "sys.addaudithook(lambda event, _: event == 'socket.getaddrinfo' and sys.exit('It went to the network.'))\n"
        "print(tokens.count('two words'))"
    )
    assert subprocess.check_output([sys.executable, "-c", source], text=True).strip() == "2" and copy.exists()


@pytest.mark.parametrize(
    "code", ["shutil.copy2('new/a.csv', 'A.CSV'.lower())", "shutil.copytree('new', '.', dirs_exist_ok=True)"]
)
def test_a_file_that_was_copied_over_is_put_back(code):
    Path("new").mkdir()
    Path("new/a.csv").write_text("newer")
    Path("a.csv").write_text("old")
    run = play(py(code), namespace={"shutil": shutil})
    assert Path("a.csv").read_text() == "newer"
    undo(run)
    assert Path("a.csv").read_text() == "old"


@pytest.mark.parametrize("make", [Path.touch, Path.mkdir])
def test_a_name_whose_case_was_changed_is_listed_and_put_back(make):
    Path("data").mkdir()
    make(Path("data/a.csv"))
    run = play(py("import os; os.rename('data/a.csv', 'data/A.csv')"), namespace={})
    assert "A.csv" in " ".join(f"{change.name} {change.summary}" for change in run.changes)
    undo(run)
    assert [path.name for path in Path("data").iterdir()] == ["a.csv"]


def test_undo_waits_for_a_file_that_is_open():
    run = overwrite_a_file()
    with Path("a.csv").open(), pytest.raises(RuntimeError, match=r"has a\.csv open"):
        undo(run)
    undo(run)
    assert Path("a.csv").read_text() == "old"


@pytest.mark.parametrize("check", ["os.path.exists(f'ready-{1}')", "os.path.isfile(f'ready-{1}')"])
def test_a_check_for_a_file_is_an_input_though_it_is_native(monkeypatch, check):
    for name in ("exists", "isfile"):
        monkeypatch.setattr(os.path, name, lambda path: os.access(path, os.F_OK))
    assert "exists:ready-1" in play(py(f"import os; {check}"), namespace={})._handle.state.run_changes.files


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("import asyncio; await asyncio.sleep(0, 42)", "42"),
        ("import asyncio; asyncio.run(asyncio.sleep(0, 42))", "42"),
        ("import os; open(os.devnull, 'w').write('abc')", "3"),
        ("!echo hi", "hi"),
        ("import subprocess; subprocess.check_output('echo hi', shell=True, text=True)", "hi"),
        pytest.param("open('NUL', 'w').write('abc')", "3", marks=on_windows),
        pytest.param("!dir /b data\\*.csv", "a.csv", marks=on_windows),
    ],
)
def test_a_harmless_step_neither_asks_nor_is_blocked(code, result):
    Path("data").mkdir()
    Path("data/a.csv").touch()
    run = play(py(code), approval="risky", namespace={})
    assert run.status == "done" and result in results(run)[0] and "Blocked" not in results(run)[0]


@pytest.mark.parametrize(
    ("line", "only_looks"),
    [
        ("echo hi", True),
        (r"type data\a.csv", True),
        ("git status", True),
        ("del a.csv", False),
        (r"echo a\>x.csv", False),
        ("echo 'a & del x.csv'", False),
        ("echo %ANYTHING%", False),
        ("sort /o x.csv a.csv", False),
    ],
)
@pytest.mark.parametrize("form", [r'C:\Windows\system32\cmd.exe /c "{}"', "{}"])
def test_only_bare_words_of_windows_can_pass_for_a_look(form, line, only_looks):
    assert shell_lines.only_looks(_line_of(platforms.as_bash_words(form.format(line)))) is only_looks


@pytest.mark.parametrize(
    "code",
    [
        "import time; time.sleep(600)",
        "import subprocess, sys; subprocess.run([sys.executable, '-c', 'import time; time.sleep(600)'])",
    ],
)
def test_a_step_that_waits_is_cut_off(code):
    assert "timed out" in results(play(py(code), tool_timeout=1, namespace={}))[0]


@on_windows
def test_a_redirection_that_bash_would_not_see_is_stopped():
    run = play(py(r"!echo a\>x.csv"), approval="risky", namespace={})
    assert not Path("x.csv").exists() and "Blocked" in results(run)[0]


def test_a_rule_for_a_folder_covers_a_file_in_it():
    Path("out").mkdir()
    code = "from pathlib import Path; Path('out', f'{1}.txt').write_text('a')"
    assert play(py(code), approval="risky", allow=["write:out/"], namespace={}).status == "done"
    assert Path("out/1.txt").exists()


def test_a_store_is_read_whatever_its_path_holds(tmp_path):
    store = tmp_path / "50% of #1"
    run = play(store=store, namespace={})
    assert [each.id for each in list_runs(store)] == [run.id]
    assert platforms.sqlite_address(Path("//server/share/a.db"), "mode=rw").count("/") == 0  # so it has no host


def test_a_store_where_sqlite_cannot_lock_names_the_cause_and_the_setting(monkeypatch):
    connect = sqlite3.connect
    with closing(connect("held.db")) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        monkeypatch.setattr(sqlite3, "connect", lambda *_, **__: connect("held.db", timeout=0))
        with pytest.raises(StoreError, match=r"database is locked.*network shares.*Set store"):
            play(namespace={})


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_store_without_file_locks_names_the_cause_and_the_setting(monkeypatch, number):
    monkeypatch.setattr(FileLock, "acquire", Mock(side_effect=OSError(number, "Refused")))
    with pytest.raises(StoreError, match=r"network shares.*Set store"):
        play(namespace={})


@pytest.mark.skipif(sys.platform == "win32", reason="imitates a mount of Linux")
def test_a_mount_that_has_one_mode_for_all_files_still_allows_undo(monkeypatch):
    Path("a.csv").touch(0o600)
    run = overwrite_a_file()
    monkeypatch.setattr(Path, "chmod", Mock(side_effect=PermissionError(errno.EPERM, "Refused")))
    undo(run)
    assert Path("a.csv").read_text() == "old"


def test_a_home_folder_without_links_or_locks_still_allows_undo(monkeypatch, tmp_path_factory):
    state = tmp_path_factory.mktemp("state")
    monkeypatch.setattr(signing.platformdirs, "user_state_path", lambda name: state / name)
    refuse = Mock(side_effect=OSError(errno.EOPNOTSUPP, "Refused"))
    monkeypatch.setattr(os, "link", refuse)
    monkeypatch.setattr(signing, "FileLock", refuse)
    undo(overwrite_a_file())
    assert Path("a.csv").read_text() == "old"


@pytest.mark.parametrize(
    ("saved_as", "system"), [("utf-8", "cp1252"), ("utf-16", "cp1252"), ("cp932", "cp932"), ("utf-8-sig", "utf-8")]
)
def test_a_redirected_prompt_is_read_as_it_was_saved(provider, saved_as, system):
    provider.play("Fine.")
    command = [*PROGRAM, "run", "-", *model_flags(provider)]
    saved = "Sum the rows.\r\n東京の売上は?".encode(saved_as)
    subprocess.run(command, input=saved, env=os.environ | {"PYTHONIOENCODING": system}, check=True)
    assert provider.seen[0].messages[-1]["content"].endswith("\nSum the rows.\n東京の売上は?")


def test_a_redirected_answer_survives_a_code_page(provider):
    provider.play("North → south")
    command = [*PROGRAM, "run", "Go.", *model_flags(provider)]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert printed.decode().strip() == "North → south"
