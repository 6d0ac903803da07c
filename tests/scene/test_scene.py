"""The first request sets the scene, without contents."""

import gzip
import json
import os
import sqlite3
import threading
import time
from contextlib import closing
from datetime import date
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

from jazz_nb import Agent, scene
from jazz_nb.loop.first_request import CONTEXT_TOKENS
from jazz_nb.models import tokens
from jazz_nb.scene import datafiles
from jazz_nb.testing import ScriptedModel

from support.script import py

PRIVATE = "Zanzibar"
SALES = f"day,city,amount\n2024-01-05,{PRIVATE},12.5\n2024-01-06,Paris,7.25\n"
COLUMNS = "columns 'day', 'city', 'amount'"


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    """A busy machine can take seconds to import a reader."""
    monkeypatch.setattr(scene, "SECONDS", 60)


def first_request(prompt="Go.", **settings):
    run = Agent(model=ScriptedModel(["Finished."]), **settings).run(prompt)
    return next(message["content"] for message in run.messages if message["role"] == "user")


def variables(**namespace):
    return "\n".join(scene.survey(namespace, namespace.keys(), "Go.").variables)


def files(request):
    return scene.survey({}, set(), request).files


def described(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return datafiles.describe(Path(name))


def test_the_first_request_has_the_date_the_folder_the_libraries_and_the_rules():
    Path("sales.csv").write_text(SALES)
    text = first_request("Sum sales.csv.", namespace={"limit": 0.85}, approval="risky")
    version = ".".join(pd.__version__.split(".")[:2])
    wanted = [str(date.today()), f"{Path.cwd()}: sales.csv", f"pandas {version}", "need approval", "The user sees"]
    assert [part for part in [*wanted, COLUMNS, "limit: float 0.85"] if part not in text] == []
    assert PRIVATE not in text


def test_no_context_means_no_scene():
    assert first_request(namespace={"limit": 1}, context="none") == "Go."


def test_a_crowded_kernel_keeps_to_its_share_and_to_what_the_request_names():
    table = pd.DataFrame(columns=[f"column_{n}" for n in range(500)])
    text = first_request("Plot t3.", namespace={f"t{n}": table.copy() for n in range(200)})
    assert tokens.count(text) < CONTEXT_TOKENS + 20
    assert "- t3: " in text
    assert "more variables left out" in text


def test_a_follow_up_is_told_who_made_each_variable():
    agent = Agent(model=ScriptedModel([py("mine = 2"), "Made."]), namespace={"yours": 1}, approval="never")
    agent.run("Go.")
    text = str(agent.run("Again.").messages)
    assert "- yours: int 1" in text
    assert "- mine (an agent's): int 2" in text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (True, "bool True"),
        (np.float32(0.5), "numpy.float32 0.5"),
        ({"region": PRIVATE, 1: 2}, "dict of 2 items, keys 'region', 1"),
        (pd.DataFrame({" price ": [1]}), "pandas.DataFrame, 1 row × 1 column: ' price ' (int64)"),
        (pl.LazyFrame({"km": [1]}), "polars.LazyFrame, columns 'km' (Int64)"),
        (duckdb.sql("select 1 as km"), "duckdb.DuckDBPyRelation, columns 'km' (INTEGER)"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_variable_is_described(value, text):
    assert variables(x=value) == f"- x: {text}"


def test_an_alias_is_named():
    rows = [1]
    assert "- rows: the same object as same" in variables(rows=rows, same=rows)


def test_no_variable_gives_away_its_contents():
    enum = pl.Series("city", [PRIVATE], dtype=pl.Enum([PRIVATE]))
    text = variables(
        text=PRIVATE,
        items=[PRIVATE],
        array=np.array([PRIVATE]),
        indexed=pd.Series([1], index=[PRIVATE]),
        categories=pd.DataFrame({"city": pd.Categorical([PRIVATE])}),
        enum=enum,
        frame=enum.to_frame(),
        lazy=enum.to_frame().lazy(),
        relation=duckdb.sql(f"select '{PRIVATE}'::enum('{PRIVATE}') as city"),
        card_pin=98765,
    )
    assert PRIVATE not in text
    assert "98765" not in text


def test_a_lazy_frames_python_source_is_not_asked():
    asked = []
    frame = pl.defer(lambda: asked.append("rows"), schema=lambda: asked.append("schema"))
    assert variables(x=frame) == "- x: polars.LazyFrame"
    assert asked == []


@pytest.mark.parametrize("address", [":memory:", "my shop.db"])
def test_sqlite_is_listed_and_its_transaction_stays_open(address):
    with closing(sqlite3.connect(address)) as connection:
        connection.execute("create table invoices (due)")
        connection.execute("insert into invoices values (?)", [PRIVATE])
        assert variables(x=connection) == "- x: sqlite3.Connection, tables 'invoices' ('due')"
        assert connection.in_transaction
    assert variables(x=connection) == "- x: sqlite3.Connection"


def test_duckdb_is_listed_and_its_pending_result_stays():
    with duckdb.connect() as connection:
        connection.execute("create table invoices as select 7 as due").execute("from invoices")
        assert variables(x=connection).endswith("tables 'invoices' ('due' (INTEGER))")
        assert connection.fetchall() == [(7,)]


def test_sqlalchemy_is_listed_and_its_transaction_stays_open():
    engine = pytest.importorskip("sqlalchemy").create_engine("sqlite://")
    with engine.connect() as connection:
        connection.exec_driver_sql("create table invoices (due)")
        connection.exec_driver_sql("insert into invoices values (7)")
        assert variables(x=engine).endswith("tables 'invoices' ('due')")
        assert connection.exec_driver_sql("select * from invoices").all() == [(7,)]


SAVED = {
    "plain": (SALES, COLUMNS),
    "by Excel": ("\ufeff" + SALES.replace("\n", "\r\n"), COLUMNS),
    "old Mac": (SALES.replace("\n", "\r"), COLUMNS),
    "tabs": (SALES.replace(",", "\t"), f"delimiter '\\t', {COLUMNS}"),
    "UTF-16": (SALES.encode("utf-16"), f"encoding utf-16, {COLUMNS}"),
    "title": (f"Sales in {PRIVATE},,\n\n{SALES}", f"2 rows above the header, {COLUMNS}"),
    "spaces": (SALES.replace(",", ", "), "columns 'day', ' city', ' amount'"),
    "decimal commas": ("net, EUR;kg\n1,5;2\n3,5;4\n", "delimiter ';', columns 'net, EUR', 'kg'"),
    "index": (",km\n0,1.5\n1,2.5\n", "columns '', 'km'"),
    "years": ("land,2000,2005,2010\nChad,1,2,3\n", "columns 'land', '2000', '2005', '2010'"),
    "only texts": (f"name,city\nAda,{PRIVATE}\nBo,Rome\n", "columns 'name', 'city'"),
    "no header": (SALES.partition("\n")[2], "3 columns, no header recognized"),
    "only texts, no header": (f"Ada,{PRIVATE}\nBo,Rome\n", "2 columns, no header recognized"),
    "empty": ("", ""),
}


@pytest.mark.parametrize(("content", "text"), SAVED.values(), ids=SAVED)
def test_a_header_is_read_as_people_save_it(content, text):
    assert described("sales.csv", content) == text


def test_a_very_wide_header_is_read():
    content = ",".join(f"gene_{n}" for n in range(20_000)) + "\n" + ",".join(["1.5"] * 20_000)
    assert described("genes.csv", content).endswith("'gene_59', and 19,940 more")


def test_a_compressed_file_is_read():
    assert described("sales.csv.gz", gzip.compress(SALES.encode())) == COLUMNS


def test_json_lines_give_the_keys_of_their_first_records():
    records = [{"day": 1, "city": f"{PRIVATE} " * 20_000}, {"amount": 2}]
    assert described("sales.jsonl", "\n".join(map(json.dumps, records))) == COLUMNS


def test_parquet_and_workbooks_are_read():
    table = pd.DataFrame({"km": [9.5]})
    table.to_parquet("trips.parquet")
    with pd.ExcelWriter("trips.xlsx") as book:
        table.to_excel(book, sheet_name="May", index=False, startrow=2)
        pd.DataFrame().to_excel(book, sheet_name="June")
    assert files("Compare trips.parquet and trips.xlsx.") == [
        "- trips.parquet: columns 'km' (double)",
        "- trips.xlsx: sheet 'May': 2 rows above the header, columns 'km'; sheet 'June': empty",
    ]


def test_a_database_file_is_read_and_nothing_is_left_beside_it():
    with closing(sqlite3.connect("shop.db")) as connection:
        connection.executescript("pragma journal_mode=wal; create table invoices (due)")
    assert files("Open shop.db") == ["- shop.db: tables 'invoices' ('due')"]
    assert list(Path().iterdir()) == [Path("shop.db")]


@pytest.mark.parametrize("mention", ["raw data/Q1 sales (2).CSV", "`Q1 sales (2).CSV`", "“Q1 sales (2).CSV”"])
def test_a_name_with_spaces_is_found_also_without_its_folder(mention):
    Path("raw data").mkdir()
    Path("raw data/Q1 sales (2).CSV").write_text(SALES)
    Path("other.csv").write_text(SALES)
    assert files(f"Please sum up {mention}, by day.") == [f"- raw data/Q1 sales (2).CSV: {COLUMNS}"]


def test_a_file_that_is_missing_or_broken_is_left_out():
    for name in ("a.parquet", "b.xlsx", "c.db", "d.csv.gz"):
        Path(name).write_text(SALES)
    assert files("Read a.parquet, b.xlsx, c.db, d.csv.gz and e.csv.") == []


def test_only_the_start_of_a_huge_file_is_read():
    Path("sales.csv").write_text(SALES + "2024-01-06,Paris,7.25\n" * 60_000)
    os.truncate("sales.csv", 1 << 32)
    assert files("sales.csv") == [f"- sales.csv: {COLUMNS}"]


def test_a_huge_folder_gets_a_short_listing():
    for number in range(scene.MOST_COUNTED + 1):
        Path(f"{number}.png").touch()
    assert scene.working_folder().count(".png") == scene.MOST_LISTED
    assert scene.working_folder().endswith("and many more")


def test_a_file_that_hangs_is_given_up(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(scene, "SECONDS", 0.2)
    monkeypatch.setattr(datafiles, "describe", lambda path: released.wait(60))
    Path("sales.csv").write_text(SALES)
    start = time.monotonic()
    assert files("sales.csv") == []
    assert time.monotonic() - start < 10
    released.set()
