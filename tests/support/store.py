"""Leaving a run's journal as a kill would have left it."""

import sqlite3
from contextlib import closing

from jazz_nb.store import journal

from support.insides import folder_of


def events(run):
    return [record.event for record in journal.read(folder_of(run).journal)]


def alter(path, statement, *values):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement, values)


def cut(path, after):
    alter(path, "DELETE FROM records WHERE seq > ?", after)


def cut_inside(run, step):
    """As if its process had died while that step ran."""
    started = (e.kind == "call_started" and e.step == step for e in events(run))
    cut(folder_of(run).journal, list(started).index(True) + 1)
    run._handle.moment = None
