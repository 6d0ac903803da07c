"""A file that changed is the step's doing only if the step could have changed it."""

import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from jazz_nb import Agent
from jazz_nb.execution.workspace import KernelWorkspace
from jazz_nb.observe.audit import files, reads
from jazz_nb.observe.audit.step import Audit
from jazz_nb.reuse.recipes import Work
from jazz_nb.testing import ScriptedModel

from support.script import play, py, results


@pytest.fixture
def other():
    """Another program. Once it is told to, it appends to app.log and makes export.csv."""
    Path("app.log").write_text("x\n1\n")
    script = "read signal; echo 2 >> app.log; printf 'x\\n3\\n' > draft; mv draft export.csv; echo done"
    with subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process


@pytest.fixture
def meanwhile(other, monkeypatch):
    """Lets a step wait for that program with `time.meanwhile()`, which is plain Python to look at."""
    monkeypatch.setattr("time.meanwhile", lambda: other.poll() is None and other.communicate(b"\n"), raising=False)


def undo(run, namespace, **more):
    return Agent(model=ScriptedModel([]), namespace=namespace).undo(run, **more)


def files_of(run):
    return {change.name: change.summary for change in run.changes if change.kind == "file"}


WAIT = "while not os.path.exists('export.csv'): time.meanwhile()\n"
IMPORTS = "import glob, os, time\n"


@pytest.mark.parametrize(
    "code",
    [
        WAIT,
        WAIT + "import pandas\nrows = pandas.read_csv('export.csv')",
        WAIT + "import duckdb\nduckdb.sql(\"from 'export.csv'\").fetchall()",
        "import pandas\nwhile not glob.glob('exp*.csv'): time.meanwhile()\nname = 'export.csv'",
        "import numpy\nwhile os.path.getsize('app.log') < 5: time.meanwhile()",
        "time.meanwhile(); os.path.getsize('app.log')",
        "import pandas\ntime.meanwhile(); pandas.read_csv('app.log')",
        "import polars\ntime.meanwhile(); polars.read_csv('app.log')",
        "time.meanwhile()\n!tail -1 app.log",
    ],
)
def test_a_step_that_waits_for_a_file_or_reads_it_has_changed_nothing(code, meanwhile):
    run = play(py(IMPORTS + code), namespace=(namespace := {}))
    assert "Traceback" not in results(run)[0] and "changed" not in results(run)[0]
    assert not files_of(run) and not run._handle.state.effects
    undo(run, namespace, force=True)
    assert Path("export.csv").exists() and Path("app.log").read_text() == "x\n1\n2\n"


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize(
    "code",
    [
        "import subprocess; subprocess.run(['touch', '.flag'])\ntime.meanwhile(); open('app.log').close()",
        "import duckdb\ntime.meanwhile(); duckdb.sql(\"from read_csv('app.log')\").fetchall()",
    ],
    ids=["a command", "native code"],
)
def test_an_unclear_change_is_listed_as_such_and_undone_only_by_force(code, force, meanwhile):
    run = play(py(IMPORTS + code), namespace=(namespace := {}))
    assert "another program may have" in files_of(run)["app.log"]
    undone = undo(run, namespace, force=force)
    assert Path("app.log").read_text() == ("x\n1\n" if force else "x\n1\n2\n")
    assert ("app.log (another program may have changed it)" in undone.remaining) != force


@pytest.mark.parametrize(
    "code",
    [
        "!cp app.log copy.txt",
        "!cp app.log app.bak",
        "!sort < app.log > copy.txt",
        "!gzip -k app.log",
        "!tar cf copy.tar app.log",
        "import duckdb; duckdb.sql(\"copy (from read_csv('app.log')) to 'copy.txt'\")",
        "import duckdb; duckdb.sql(\"copy (from read_csv('app.log')) to 'app.parquet'\")",
        "import duckdb; duckdb.sql(\"copy (select 1) to 'app.parquet'\")",
    ],
)
def test_undo_leaves_what_another_program_added_to_a_source_and_takes_back_the_destination(code, meanwhile):
    Path("copy.txt").write_text("old")
    run = play(py(IMPORTS + code + "\ntime.meanwhile()"), namespace=(namespace := {}))
    assert "another program may have" in files_of(run)["app.log"]
    undo(run, namespace)
    assert contents() == {"app.log": b"x\n1\n2\n", "copy.txt": b"old", "export.csv": b"x\n3\n"}


@pytest.mark.parametrize(
    "command", ["sed -i s/old/new/ a.txt", "echo new >> a.txt", "sort -o a.txt b.txt", "mv a.txt c"]
)
def test_undo_takes_back_what_a_command_is_known_to_change(command):
    for name in ("a.txt", "b.txt"):
        Path(name).write_text(f"old {name}")
    before = contents()
    undo(play(py(f"!{command}"), namespace=(namespace := {})), namespace)
    assert contents() == before


@pytest.mark.parametrize(("also", "is_unclear"), [("", False), ("sqlite3.connect('other.db').close()", True)])
def test_sql_is_known_to_change_a_database_only_if_the_step_names_no_other(also, is_unclear):
    for name in ("shop.db", "other.db"):
        with closing(sqlite3.connect(name)) as connection:
            connection.execute("create table t (n)")
    run = play(py(f"import sqlite3\nsqlite3.connect('shop.db').executescript('insert into t values (1)')\n{also}"))
    assert ("another program may have" in files_of(run)["shop.db"]) == is_unclear


def test_undo_brings_back_what_another_program_had_made_of_a_file_before_the_step_wrote_it(meanwhile):
    run = play(py(IMPORTS + WAIT + "open('export.csv', 'w').close()"), namespace=(namespace := {}))
    undo(run, namespace)
    assert Path("export.csv").read_text() == "x\n3\n"


def test_what_another_program_puts_in_a_folder_that_the_step_made_stays(meanwhile):
    Path("export.csv").symlink_to("inbox")  # so that the program moves its file in there
    run = play(py(IMPORTS + "os.mkdir('inbox'); time.meanwhile()"), namespace=(namespace := {}))
    assert list(files_of(run)) == ["inbox"]
    undo(run, namespace)
    assert Path("inbox/draft").exists()


def test_a_namesake_of_a_file_that_python_wrote_is_not_the_steps(meanwhile):
    run = play(py(IMPORTS + "open('export.txt', 'w').close(); time.meanwhile()"))
    assert list(files_of(run)) == ["export.txt"]


def test_a_namesake_that_was_there_is_not_taken_for_new():
    for name in ("a.csv", "a.parquet", "b.txt"):
        Path(name).write_text("old")
    run = play(py("import numpy, os\nnamed = 'b.txt'\nos.remove('a' + os.extsep + 'csv')"))
    assert list(files_of(run)) == ["a.csv"]


def test_a_file_of_a_long_series_is_not_taken_for_a_new_companion():
    for number in range(25):
        Path(f"chunk.{number}").write_text("old")
    run = play(py("!rm chunk.? ./chunk.10"))
    assert set(files_of(run)) == {f"chunk.{number}" for number in range(11)}


@pytest.mark.skipif(not Path("/dev/shm").is_dir(), reason="there is no such folder")
def test_a_file_in_shared_memory_is_no_device():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        run = play(py(f"open('{folder}/a.txt', 'w').close(); open('/dev/null', 'w').close()"))
    assert list(files_of(run)) == [f"{folder}/a.txt"]


def test_what_a_command_is_given_is_the_steps_with_its_companions():
    Path("app.log").write_text("old")
    run = play(py("!gzip app.log"), namespace=(namespace := {}))
    assert sorted(files_of(run)) == ["app.log", "app.log.gz"]
    undo(run, namespace)
    assert [path.name for path in Path().glob("app*")] == ["app.log"] and Path("app.log").read_text() == "old"


def save_sites(name):
    geopandas = pytest.importorskip("geopandas")
    sites = geopandas.GeoDataFrame({"visits": [3]}, geometry=geopandas.points_from_xy([11], [48]), crs=4326)
    sites.to_file(name)
    return sites


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize("name", ["'sites.shp'", "'new.shp'", "'phs.setis'[::-1]"])
def test_a_shapefiles_companions_are_listed_and_undone(name):
    namespace = {"sites": save_sites("sites.shp")}
    before = contents()
    run = play(py(f"sites.assign(visits=8).to_crs(3857).to_file({name})"), namespace=namespace)
    assert set(files_of(run)) == {name for name, content in contents().items() if before.get(name) != content}
    undo(run, namespace)
    assert contents() == before


def test_companions_are_kept_even_if_the_write_was_not_foreseen(monkeypatch):
    monkeypatch.setattr(KernelWorkspace, "assess", lambda *_: ())
    monkeypatch.setattr(Audit, "expect", lambda *_: None)
    namespace = {"sites": save_sites("sites.shp")}
    before = contents()
    run = play(py("sites.assign(visits=8).to_file('sites.shp')"), namespace=namespace)
    assert "sites.dbf" in files_of(run)
    undo(run, namespace, force=True)
    assert contents() == before


def test_a_companion_that_cannot_be_kept_asks():
    sites = save_sites("sites.shp")
    Path("sites.dbf").write_bytes(bytes(200_000))
    step = py("sites.to_file('sites.shp')")
    run = play(step, namespace={"sites": sites}, approval="irreversible", snapshot_limit="100kB")
    assert run.status == "awaiting_approval" and "snapshot_limit" in run.answer


def test_an_older_file_with_the_same_stem_is_not_copied():
    Path("sales.csv").write_bytes(bytes(200_000))
    step = py("import polars; polars.DataFrame({'x': [1]}).write_parquet('sales.parquet')")
    run = play(step, approval="irreversible", snapshot_limit="100kB")
    assert (run.status, list(files_of(run))) == ("done", ["sales.parquet"])


@pytest.fixture
def shop():
    with closing(sqlite3.connect("shop.db")) as connection:
        connection.executescript("pragma journal_mode = wal; create table t (n); insert into t values (1)")
        yield connection


def test_a_write_that_reaches_only_the_log_of_a_database_is_listed_and_a_look_is_not(shop):
    assert not play(py("shop.execute('select * from t').fetchall()"), namespace={"shop": shop}).changes
    run = play(py("shop.execute('insert into t values (2)'); shop.commit()"), namespace={"shop": shop})
    assert "shop.db-wal" in files_of(run)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows a process its own locks")
@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_a_look_leaves_the_locks_of_the_users_transaction(shop, journal):
    shop.execute(f"pragma journal_mode = {journal}")
    shop.execute("delete from t")
    play(py("shop.execute('select * from t').fetchall()"), namespace={"shop": shop})
    rival = "import sqlite3; sqlite3.connect('shop.db', timeout=0).execute('begin immediate')"
    assert "locked" in subprocess.run([sys.executable, "-Sc", rival], capture_output=True, text=True).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows a process its own locks")
def test_two_readers_of_one_database_leave_its_locks(shop):
    shop.execute("pragma journal_mode = delete")
    shop.execute("delete from t")
    with files.reading("shop.db"), files.reading("shop.db"):
        pass
    rival = "import sqlite3; sqlite3.connect('shop.db', timeout=0).execute('begin immediate')"
    assert "locked" in subprocess.run([sys.executable, "-Sc", rival], capture_output=True, text=True).stderr


@pytest.mark.parametrize("code", ["path.stat().st_size", "os.path.getsize(path)", "path.is_file()"])
def test_beyond_many_files_a_folder_stands_for_the_sizes_in_it(code, monkeypatch):
    def run():
        step = py(f"import os, pathlib\nsum({code} for path in sorted(pathlib.Path('data').iterdir()))")
        return Agent(model=ScriptedModel([step, "Done."]), namespace={}).run("Go.", name="job")

    monkeypatch.setattr(reads, "MOST_HASHED", 5)
    monkeypatch.setattr(Work, "may_run_again", False)
    Path("data").mkdir()
    for number in range(30):
        Path(f"data/{number:02}").write_text("x")
    first = run()
    assert len(first._handle.state.run_changes.files) == 6 and run().id == first.id
    Path("data/29").write_text("longer")
    assert run().id != first.id


def test_a_command_that_only_looks_has_its_files_as_inputs_and_is_itself_unchecked():
    Path("a.txt").write_text("x")
    inputs = play(py("!cat a.txt"))._handle.state.run_changes
    assert (list(inputs.files), inputs.unchecked) == (["a.txt"], ("a process",))
