"""A look changes nothing, not even an open transaction."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from jazz_nb import Agent
from jazz_nb.testing import ScriptedModel

from support.script import py, results
from support.witness import run_cell

SQLITE = """
import sqlite3, pandas as pd
con = sqlite3.connect("shop.db"{options})
con.executescript("create table t (x); insert into t values (1)")
cur, holder = con.cursor(), {{"db": [con]}}
deep = [[[n] for n in range(100)] for _ in range(100)]
def hidden(source):
    '''A function whose code cannot be read in advance.'''
    return eval(f"lambda: {{source}}", globals())
commit, rollback, close = hidden("con.commit()"), hidden("con.rollback()"), hidden("con.close()")
commit_in_sql, wipe = hidden("con.execute('commit')"), hidden("con.execute('delete from t')")
"""
IDLE = SQLITE.format(options="")
PENDING = IDLE + "con.execute('insert into t values (2)')\n"
DUCKDB = "import duckdb\ncon = duckdb.connect()\ncon.execute('create table t (x int)')\n"
ENGINE = """
import pandas as pd, sqlalchemy as sa, sqlalchemy.orm
engine = sa.create_engine("sqlite://")
con = engine.connect()
con.execute(sa.text("create table t (x)"))
con.commit()
"""
DRIVER = """
class Driver:
    def cursor(self): ...
    def commit(self): ...
    def rollback(self): ...
con = Driver()
"""


@pytest.fixture
def play():
    namespace = {"__name__": "__main__"}

    def play(cell, *steps, **settings):
        run_cell(cell, namespace)
        model = ScriptedModel([*map(py, steps), "Done."])
        play.agent = Agent(model=model, namespace=namespace, check_answer="off", **{"approval": "risky"} | settings)
        return play.agent.run("Go.")

    play.namespace = namespace
    yield play
    if "con" in namespace and hasattr(namespace["con"], "close"):
        namespace["con"].close()


def rows(con):
    return con.execute("select count(*) from t").fetchall()[0][0]


def committed_rows():
    with closing(sqlite3.connect("shop.db")) as other:
        return rows(other)


def asks_about_the_transaction(run):
    return run.status == "awaiting_approval" and "the transaction that is open" in run.answer


@pytest.mark.parametrize(
    "code",
    [
        "with con:\n    print(con.execute('select * from t').fetchall())",
        "with holder['db'][0]:\n    1 / 0",
        "cur.executescript('select 1')",
        "pd.read_sql('select nope from t', con)",
        "commit()",
        "rollback()",
        "with cur.connection:\n    pass",
        "[lambda: rollback() for _ in deep][0]()",
        "commit_in_sql()",
    ],
)
def test_a_step_that_was_not_asked_about_leaves_the_transaction_open_and_is_told_so(play, code):
    run = play(PENDING, code)
    assert (run.status, rows(play.namespace["con"]), committed_rows()) == ("done", 2, 1)
    assert "stays open" in results(run)[0]


def test_a_look_leaves_it_open_even_if_nothing_needs_approval(play):
    play(PENDING, "pd.read_sql('select nope from t', con)", approval="never")
    assert (rows(play.namespace["con"]), committed_rows()) == (2, 1)


def test_the_user_can_commit_afterwards_with_the_very_statement_that_was_skipped(play):
    play(PENDING, "commit_in_sql()")
    play.namespace["commit_in_sql"]()
    assert committed_rows() == 2


def test_a_commit_in_so_many_words_asks_and_then_happens(play):
    run = play(PENDING, "con.commit()")
    assert asks_about_the_transaction(run)
    run.approve()
    play.agent.resume(run)
    assert committed_rows() == 2


def test_an_approval_does_not_cover_a_transaction_that_the_user_began_after_the_question(play):
    run = play(IDLE, "with con:\n    con.execute('insert into t values (3)')")
    play.namespace["con"].execute("delete from t")
    run.approve()
    assert asks_about_the_transaction(play.agent.resume(run))
    assert committed_rows() == 1


def test_a_rule_for_a_write_does_not_cover_the_users_pending_work(play):
    run = play(PENDING, "with con:\n    con.execute('insert into t values (3)')", allow="sql:insert")
    assert asks_about_the_transaction(run)


def test_a_transaction_that_the_run_began_is_not_asked_about(play):
    steps = ["con.execute('insert into t values (3)')", "with con:\n    con.execute('insert into t values (4)')"]
    assert (play(IDLE, *steps, allow="sql:insert").answer, committed_rows()) == ("Done.", 3)


def test_closing_through_a_helper_asks(play):
    assert asks_about_the_transaction(play(PENDING, "close()"))


def test_a_write_that_was_not_foreseen_is_stopped_and_its_repeat_asks(play):
    run = play(IDLE, "wipe()", "wipe()")
    assert (run.status, rows(play.namespace["con"])) == ("awaiting_approval", 1)
    run.approve()
    play.agent.resume(run)
    assert rows(play.namespace["con"]) == 0


@pytest.mark.parametrize("query", ["pragma user_version = 3", "vacuum into 'copy.db'", "attach 'copy.db' as copy"])
def test_a_write_that_changes_no_row_is_stopped_too(play, query):
    run = play(IDLE + f"write = hidden('''con.execute(\"{query}\")''')", "write()", "write()")
    version = play.namespace["con"].execute("pragma user_version").fetchone()
    assert (run.status, version, Path("copy.db").exists()) == ("awaiting_approval", (0,), False)


def test_reading_a_virtual_table_is_no_write(play):
    run = play(IDLE, "con.execute(\"select * from json_each('[7]'), pragma_table_info('t')\").fetchall()")
    assert (run.status, "Traceback" in results(run)[0]) == ("done", False)


def test_reading_an_rtree_is_no_write_and_writing_to_it_is(play):
    cell = IDLE + "con.execute('create virtual table r using rtree(id, a, b)')\ncon = sqlite3.connect('shop.db')\n"
    cell += "write = hidden('con.execute(query)')\nquery = 'insert into r values (1, 2, 3)'"
    run = play(cell, "con.execute('select * from r').fetchall()", "write()", "write()")
    assert (results(run)[0], run.status) == ("[]", "awaiting_approval")
    assert play.namespace["con"].execute("select * from r").fetchall() == []


@pytest.mark.parametrize(
    "code", ["res.df()", "con.description\ncon.fetchall()", "pd.DataFrame(res.fetchall())", "get()"]
)
def test_fetching_a_result_from_duckdb_neither_asks_nor_costs_the_result(play, code):
    run = play(DUCKDB + "import pandas as pd\nres = con.execute('select 42')\ndef get(): return con.fetchall()", code)
    assert run.status == "done" and "42" in results(run)[0]


@pytest.mark.parametrize("approval", ["risky", "irreversible"])
@pytest.mark.parametrize(
    "code", ["cur.fetchmany(5)", "list(cur)", "for row in cur: pass", "jobs.get()", "jobs.get_nowait()"]
)
def test_using_up_the_users_cursor_or_queue_asks_unless_undo_takes_it_back(play, code, approval):
    cell = IDLE + "import queue\njobs = queue.Queue()\njobs.put(1)\ncur.execute('select * from t')"
    run = play(cell, code, approval=approval)
    if approval == "irreversible" and run.status == "done":
        play.agent.undo(run)
    assert (play.namespace["cur"].fetchall(), play.namespace["jobs"].qsize()) == ([(1,)], 1)


def test_fetching_the_steps_own_query_from_the_users_cursor_does_not_ask(play):
    run = play(IDLE + "cur.execute('select 1').fetchall()", "cur.execute('select * from t')\ncur.fetchone(), list(cur)")
    assert run.status == "done"


def test_the_users_own_authorizer_is_obeyed_and_kept(play):
    cell = IDLE + "con.set_authorizer(lambda action, *_: sqlite3.SQLITE_DENY * (action == sqlite3.SQLITE_READ))"
    assert "prohibited" in results(play(cell, "con.execute('select x from t')"))[0]
    with pytest.raises(sqlite3.DatabaseError, match="prohibited"):
        play.namespace["con"].execute("select x from t")


def test_a_result_that_the_user_is_reading_goes_on(play):
    play(PENDING + "cur.execute('select x from t').fetchone()", "con.execute('select 1')")
    assert play.namespace["cur"].fetchall() == [(2,)]


@pytest.mark.parametrize(
    ("idle", "begin", "look"),
    [
        (SQLITE.format(options=", check_same_thread=False"), "cur.execute('delete from t')", "cur.execute('select 1')"),
        (DUCKDB, "con.begin()", "con.sql('from t').fetchall()"),
        (DUCKDB + "table = con.table('t')\n", "con.begin()", "table.fetchall()"),
        (DUCKDB, "con.begin()\ncon.execute('from range(9)').fetchone()", "con.execute('from t').fetchall()"),
        (ENGINE, "con.execute(sa.text('insert into t values (1)'))", "pd.read_sql('select * from t', con)"),
        (
            ENGINE + "session = sa.orm.Session(engine)\n",
            "session.execute(sa.text('insert into t values (1)'))",
            "session.execute(sa.text('select 1'))",
        ),
        (DRIVER + "con.in_transaction = False\n", "con.in_transaction = True", "con.cursor()"),
        (DRIVER + "con.autocommit = True\n", "con.autocommit = False", "con.cursor()"),
    ],
    ids=["shared", "duckdb", "relation", "unfinished", "sqlalchemy", "session", "driver", "silent driver"],
)
def test_a_connection_that_cannot_be_guarded_asks_only_while_its_transaction_is_open(play, idle, begin, look):
    assert play(idle, look).status == "done"
    assert asks_about_the_transaction(play(begin, look))
    assert play("", "1 + 1").status == "done"


def test_a_rule_can_waive_that_question(play):
    assert play(DUCKDB + "con.begin()", "con.sql('from t')", allow="sql:rollback").status == "done"


def test_the_default_connection_of_duckdb_is_found(play):
    run = play("import duckdb as d\nd.begin()", "import duckdb\nduckdb.sql('select 1')")
    play.namespace["d"].rollback()
    assert asks_about_the_transaction(run)


def test_asking_duckdb_costs_neither_its_transaction_nor_a_result_that_the_step_wants(play):
    play(DUCKDB + "con.begin()\ncon.execute('insert into t values (1)')", "con.sql('from t')")
    assert rows(play.namespace["con"]) == 1
    play("con.rollback()\ncon.execute('select 7')", "con.fetchall()\ncon.execute('select 1')")
    assert play.namespace["con"].fetchall() == [(7,)]


def test_an_engine_that_shares_the_users_connection_does_not_roll_it_back(play):
    run = play(ENGINE + "con.execute(sa.text('insert into t values (1)'))", "pd.read_sql('select * from t', engine)")
    play.namespace["con"].commit()
    assert (run.status, play.namespace["con"].exec_driver_sql("select count(*) from t").scalar()) == ("done", 1)
