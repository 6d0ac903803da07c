import collections
import io
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import duckdb
import numpy as np
import requests
import sqlalchemy.orm

from jazz_nb.values.handles import is_handle


def test_what_stands_for_something_outside_itself_is_a_handle(tmp_path):
    engine = sqlalchemy.create_engine("sqlite://")
    with closing(sqlite3.connect(":memory:")) as lite, duckdb.connect() as duck, (tmp_path / "a").open("w") as file:
        databases = [lite, lite.cursor(), duck, engine, sqlalchemy.orm.Session(engine)]
        others = [file, threading.Thread(), threading.Lock(), ThreadPoolExecutor(), requests.Session()]
        assert [value for value in (*databases, *others) if not is_handle(value)] == []


def test_data_is_no_handle_even_if_it_came_through_one():
    received = [requests.Response(), subprocess.CompletedProcess([], 0), sqlite3.OperationalError()]
    plain = [io.StringIO(), np.ones(2), collections.deque(), [threading.Lock()], sqlite3, sqlite3.Connection]
    assert list(filter(is_handle, [*received, *plain])) == []
