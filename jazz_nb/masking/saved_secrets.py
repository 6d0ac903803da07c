"""Keeps the known secrets in the folder of a run that has snapshots, encrypted like those.

A saved variable may hold a secret that only its source gave away, as `x = open(".env").read().split("=")[1]` does. A
kernel that loads the variable has not seen that source, so it has to be told.

Of the environment's secrets, only those that were also found in a variable or a file are saved.
"""

import json
from contextlib import suppress
from pathlib import Path

from jazz_nb.masking import secrets
from jazz_nb.store.folder import writing
from jazz_nb.store.signed_files import Refused, SignedFiles
from jazz_nb.store.writer import sync_folder

NAME = "known.secrets"

_saved: dict[Path, object] = {}  # the version that this process last wrote to each file


def save(snapshots: SignedFiles) -> None:
    """Raises `Refused`, and then no new snapshot may be recorded."""
    path = snapshots.folder.with_name(NAME)
    if path not in _saved:  # or what an earlier kernel knew would be lost
        recall(snapshots)
    if (version := secrets.version()) and version != _saved.get(path):
        name, _ = snapshots.save(lambda draft: draft.write(json.dumps(secrets.learned()).encode()))
        with writing(path.parent):
            (snapshots.folder / name).replace(path)
        sync_folder(path.parent)
        _saved[path] = version


def recall(snapshots: SignedFiles) -> None:
    with suppress(Refused, OSError), snapshots.opened_at(snapshots.folder.with_name(NAME)) as file:
        secrets.recall(*json.load(file))
