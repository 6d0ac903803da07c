"""What can happen to a run's journal, each with the words that its reader is to be told."""

import sqlite3
from contextlib import closing

from support.insides import folder_of


def _executing(statement):
    def harm(run):
        with closing(sqlite3.connect(folder_of(run).journal)) as db, db:
            db.execute(statement)

    return harm


def overwrite(run):
    folder_of(run).journal.write_bytes(b"not a database" * 100)


HARMS = [
    (overwrite, "cannot be read"),
    (_executing("PRAGMA user_version = 99"), "Upgrade jazz-nb"),
    (_executing("DELETE FROM records WHERE seq = 4"), "records are missing"),
    (_executing("""UPDATE records SET event = '{"kind": "unheard of"}' WHERE seq = 5"""), "a later release"),
]


def rewrite(run, old, new):
    with closing(sqlite3.connect(folder_of(run).journal)) as db, db:
        db.execute("UPDATE records SET event = replace(event, ?, ?)", (old, new))


def crash_in_the_last_call(run):
    """Leaves the journal as a kill would have."""
    started = """SELECT max(seq) FROM records WHERE json_extract(event, '$.kind') LIKE '%started'"""
    _executing(f"DELETE FROM records WHERE seq > ({started})")(run)
