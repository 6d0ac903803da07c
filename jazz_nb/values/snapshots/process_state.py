"""What a step sets besides variables: the working folder, the environment, seeds and libraries' options.

Each is a *facet*, which is read as a dict before and after a step. The entries that a run has changed are one snapshot.

A generator of random numbers changes by being used. Unless the run seeded it, its record has the fingerprint of the
state that the run found, and it is restored only from that state: another seed would have led to another one.
"""

import os
import pickle
import sys
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from jazz_nb.common.environment import copy_of_environment
from jazz_nb.common.swap import once_imported
from jazz_nb.record.changes import Saved
from jazz_nb.store import home
from jazz_nb.store.signed_files import Refused, SignedFiles
from jazz_nb.values.adapter import Entries, Facet
from jazz_nb.values.adapters import all_adapters
from jazz_nb.values.fingerprints import fingerprint
from jazz_nb.values.snapshots import pickling

FOLDER = "the working folder"
ENVIRONMENT = "environment variables"
IMPORT_PATH = "the import path"


def _write_environment(module: Any, entries: Entries) -> None:
    for name, value in entries.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _write_import_path(module: Any, entries: Entries) -> None:
    sys.path[:0] = [path for path in entries if path not in sys.path]


def _write_decimal(module: Any, entries: Entries) -> None:
    for name, value in entries.items():
        setattr(module.getcontext(), name, value)


_PYTHONS = (
    Facet(FOLDER, "os", lambda _: {"path": home.current()}, lambda _, new: os.chdir(new["path"])),
    Facet(ENVIRONMENT, "os", lambda it: dict.fromkeys(it.environ), _write_environment),  # the audit says which were set
    Facet(IMPORT_PATH, "sys", lambda _: dict.fromkeys(sys.path, True), _write_import_path),
    Facet(
        "decimal's options",
        "decimal",
        lambda it: {name: getattr(it.getcontext(), name) for name in ("prec", "rounding")},
        _write_decimal,
    ),
)
_LIBRARIES = (facet for adapter in all_adapters() for facet in adapter.facets)
FACETS = {facet.name: facet for facet in (*_PYTHONS, *_LIBRARIES)}


class ProcessState:
    """`project` is the folder that holds the store. The working folder is saved from there, so that both can move."""

    def __init__(self, namespace: dict[str, Any], signed_files: SignedFiles, project: Path) -> None:
        self._namespace = namespace
        self._signed_files = signed_files
        self._project = project
        self._before: dict[str, Entries] = {}
        self._first: dict[str, Entries] = {}  # as the first step found each
        self._first_environment = copy_of_environment()

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Read each facet now, or as soon as its library has been imported."""

        def read(module_name: str, module: object) -> None:
            for name, facet in FACETS.items():
                if facet.module == module_name and (entries := _read(facet, module)) is not None:
                    self._before[name] = entries
                    self._first.setdefault(name, entries)

        self._before = {}
        with once_imported({facet.module: partial(read, facet.module) for facet in FACETS.values()}):
            yield

    def save(self, earlier: Mapping[str, Saved], variables_set: Collection[str], seeds: bool) -> dict[str, Saved]:
        """Return a new record of each facet that the step changed. `seeds` says whether it seeded a generator."""
        records = {}
        for name, before in self._before.items():
            facet = FACETS[name]
            now = _read(facet, sys.modules.get(facet.module)) or {}
            changed = _changed(before, now)
            if name == ENVIRONMENT:
                changed = {key: os.environ.get(key) for key in variables_set if key in now or key in before}
            if name == FOLDER and changed.get("path") and changed["path"].is_relative_to(self._project):
                changed["path"] = changed["path"].relative_to(self._project)
            if changed and facet.is_a_generator:
                found = earlier[name].fingerprint if name in earlier else fingerprint(before)
                records[name] = self._write(changed, None).model_copy(update={"fingerprint": "" if seeds else found})
            elif changed:
                records[name] = self._write(changed, earlier.get(name))
        return records

    def put_back(self, names: Collection[str], environment: Entries) -> None:
        """Set these facets as they were before the step. The environment's values are not among what was read."""
        for name in names & self._before.keys():
            facet, before = FACETS[name], self._before[name]
            module = sys.modules[facet.module]
            now = _read(facet, module) or {}
            if name == ENVIRONMENT:
                before, now = dict.fromkeys(now) | environment, copy_of_environment()
            with warnings.catch_warnings(action="ignore"):
                facet.write(module, before if facet.is_a_generator else _changed(now, before))
        if IMPORT_PATH in names:
            sys.path[:] = self._before[IMPORT_PATH]

    def take_back(self, names: Collection[str]) -> None:
        """Set these facets as the first step found them."""
        self._before = self._first
        self.put_back(names, self._first_environment)

    def restore(self, records: Mapping[str, Saved]) -> tuple[list[str], dict[str, str]]:
        """Return the facets that were restored, and why each of the others was not."""
        restored = []
        lost = {}
        for name, saved in records.items():
            try:
                if self._is_as_found(name, saved):
                    self._restore(name, self._load(saved))
                    restored.append(name)
            except Exception as error:
                lost[name] = str(Refused.because("it cannot be set", error))
        return restored, lost

    def _restore(self, name: str, entries: Entries) -> None:
        users_folder = home.folder()
        if name == FOLDER:
            if entries["path"] is None:
                raise Refused("the run left it deleted")
            entries["path"] = self._project / entries["path"]
        with warnings.catch_warnings(action="ignore"):
            FACETS[name].write(import_module(FACETS[name].module), entries)
        home.stay_at(users_folder)

    def _is_as_found(self, name: str, saved: Saved) -> bool:
        if not (saved.fingerprint and name in FACETS):
            return True
        return fingerprint(_read(FACETS[name], sys.modules.get(FACETS[name].module))) == saved.fingerprint

    def _write(self, changed: Entries, earlier: Saved | None) -> Saved:
        try:
            entries = (self._load(earlier) if earlier else {}) | changed
            file, size = self._signed_files.save(lambda draft: pickling.dump(entries, draft, self._namespace, _copied))
        except Refused as refusal:
            return Saved(why=str(refusal))
        return Saved(file=file, size=size)

    def _load(self, saved: Saved) -> Entries:
        if saved.why:
            raise Refused(saved.why)
        try:
            with self._signed_files.opened(saved.file) as file:
                entries: Any = pickling.load(file, self._namespace, _copied)
        except (pickle.UnpicklingError, ImportError, AttributeError) as error:
            raise Refused.because("its snapshot cannot be loaded", error) from None
        return dict(entries)


def _copied(part: object) -> None:
    """No part is another variable's."""


def _read(facet: Facet, module: object) -> Entries | None:
    with suppress(Exception):  # another version, or a user's module of that name
        return facet.read(module)
    return None


def _changed(old: Entries, new: Entries) -> Entries:
    """Return the entries of `new` that `old` lacks, or has otherwise."""
    suspects = new if _differ(old, new) else {}
    return {key: value for key, value in suspects.items() if key not in old or _differ(old[key], value)}


def _differ(old: object, new: object) -> bool:
    with suppress(Exception):
        return old is not new and bool(old != new)
    return True
