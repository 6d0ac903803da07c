"""One step's audit: what it may do outside the kernel, and what it has done."""

import functools
import operator
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import CodeType
from typing import NoReturn

from pydantic import ValidationError

from jazz_nb.analysis import sql
from jazz_nb.common import platforms
from jazz_nb.common.errors import StoreError
from jazz_nb.guards.approval import Permit
from jazz_nb.observe.audit.callers import Callers
from jazz_nb.observe.audit.files import AnyPath, Files, entry_at, stamp_of, state_of, target_of
from jazz_nb.observe.audit.reads import Reads
from jazz_nb.observe.audit.records import MOST_LISTED, FileRecords, effects_of, hazard_of
from jazz_nb.record.changes import DATABASE, RunChanges, StepChanges
from jazz_nb.record.effects import ON_FILES
from jazz_nb.record.hazards import Hazard
from jazz_nb.store import writer
from jazz_nb.undo.file_copies import FileCopies

LEAVES_A_THREAD = Hazard(kind="unknown", reason="leaves a thread running")

SLACK = 1.0  # seconds by which a step may have outlived its last sign of life


class Blocked(BaseException):
    """An outside effect had no permit. It is not an `Exception`, so no library catches it and tries again."""

    __module__ = "builtins"  # so that a traceback shows the bare name


class _BlockedOnAThread(Blocked, Exception):
    """On another thread it is an `Exception` too. Anything else would kill a pool's worker, which may be the user's."""

    __module__ = "builtins"
    __qualname__ = "Blocked"


@dataclass
class Site:
    """What the audits of one run share."""

    files: Files
    copies: FileCopies
    scratch: set[str] = field(default_factory=set)  # the paths that `tempfile` has handed out
    code_files: set[str] = field(default_factory=set)  # the names under which the steps were compiled
    late: set["Audit"] = field(default_factory=set)  # of the steps whose threads have outlived them

    def late_changes(self) -> StepChanges:
        """Return what the threads of finished steps have done since they were last asked."""
        return functools.reduce(operator.or_, [audit.changes() for audit in tuple(self.late)], StepChanges())


class Audit:
    def __init__(self, site: Site, run_changes: RunChanges, permit: Permit, trail: "Trail | None" = None) -> None:
        self.site = site
        self.files = site.files
        self.records = FileRecords(site.files, site.copies, run_changes)
        self.reads = Reads(site.files, run_changes, self.records)
        self.thread = threading.get_ident()  # the step's own
        self.busy: set[int] = set()  # the threads that are inside the audit, whose events are its own doing
        self.has_threads: Callable[[], bool] = bool  # whether any of the step's is still at work
        self.blocked: Hazard | None = None
        self.trusted: set[CodeType] = set()  # of tools, which the gate has judged by their traits
        self.has_script = False
        self.sources: dict[str, None] = {}  # that it has read
        self.uses_a_server = False  # of a database
        self.writes_sql = False
        self.querying: dict[int, object] = {}  # by thread, the connection or the cursor that it has last sent SQL on
        self.host = ""  # the last that was looked up
        self.variables_set: set[str] = set()  # of the environment
        self._permit = replace(permit, rules=(*permit.rules, *_with_links_followed(permit.rules, site.files.home)))
        self._trail = trail
        self._lock = threading.RLock()
        self._is_over = False
        self._effects: dict[Hazard, None] = {}

    @contextmanager
    def unheard(self) -> Iterator[None]:
        """Hold the lock, and do not hear this thread: taking a fingerprint opens files too."""
        self.busy.add(threading.get_ident())
        try:
            with self._lock:
                yield
        finally:
            self.busy.discard(threading.get_ident())

    # Before the step

    def judge_in_advance(self, hazard: Hazard) -> Hazard:
        """Return a foreseen write as one that undo can take back, or with the reason that it cannot."""
        if not hazard.subject:  # unless native code does it, it is judged when it is seen coming
            return hazard.judged("its path is not known" if hazard.unseen else "")
        return self._judge(hazard, _path_of(hazard), deep=True)

    def expect(self, hazards: Iterable[Hazard]) -> None:
        """Prepare for what was foreseen in native code. No event will announce that."""
        for hazard in hazards:
            self.uses_a_server |= hazard.kind in ("sql", "select")
            self.writes_sql |= hazard.kind == "sql" and hazard.unseen
            if hazard.is_read:
                self.sources |= dict.fromkeys(hazard.sources if hazard.unseen else ())
            elif hazard.kind in ON_FILES and hazard.subject and hazard.unseen:
                with suppress(OSError, ValueError):
                    self._leave_trail(StepChanges(former_files=self.records.mark_target(_path_of(hazard))))
            elif hazard.kind in ON_FILES and hazard.subject:
                self.records.watch(os.path.expanduser(hazard.subject))
            elif hazard.unseen or hazard.kind in ("unknown", "escape"):
                self.records.may_write_anywhere = True
                self.records.changes_a_database |= _changes_a_database(hazard)

    def use_database(self, path: str) -> None:
        self.reads.note_unchecked(DATABASE)
        if path:
            self.records.watch(path)

    # During it

    def require(self, callers: Callers, *forms: Hazard) -> None:
        """Raise `Blocked`, unless the permit covers an effect in one of its forms. After one block it covers none."""
        if self.blocked or not (any(map(self._permit.covers, forms)) or callers.are_within(self.trusted)):
            self._block(forms[0])

    def allows(self, hazard: Hazard) -> bool:
        """Whether native code may go on to an effect that it has announced. If not, the step is blocked."""
        try:
            self.change_database(Callers(sys._getframe(), {}), hazard)
        except Blocked:
            return False
        return True

    def change_database(self, callers: Callers, hazard: Hazard) -> None:
        self.require(callers, hazard)
        self.writes_sql = self.records.may_write_anywhere = True
        self.records.changes_a_database |= _changes_a_database(hazard)
        self.note_effect(hazard)

    def read(self, callers: Callers, hazard: Hazard) -> None:
        self.require(callers, hazard)
        self.sources[hazard.subject] = None

    def use_server(self, client: object) -> None:
        self.uses_a_server = True
        self.querying[threading.get_ident()] = client

    def change(self, callers: Callers, absolute: str, into: str = "file", deep: bool = False) -> None:
        """Back up a path that is about to change, or block that. `into` is what it becomes. `deep` takes its tree."""
        if self.files.is_cache(absolute) or self.is_scratch(absolute) or callers.is_library_cache:
            return
        if self.files.is_in_store(absolute) and callers.include("jazz_nb"):
            return
        self.reads.catch_up()
        if into == "absent" and self.records.is_made_by_the_run(absolute):  # whoever may write it may remove it again
            into = "file"
        hazard = hazard_of(self.files.name(self.files.key_of(absolute)), into)
        by_full_path = hazard_of(absolute, into)  # a rule may name the file in either way
        try:
            self.require(callers, self._judge(hazard, absolute, deep), by_full_path)
            copies = self.records.back_up(absolute, deep)
        except StoreError:
            self._block(hazard.judged("the store has no room for its copy"))
        lost = next((former.why for former in copies.values() if former.why and former.state.kind != "other"), "")
        if lost and not (self._permit.may_lose(hazard, by_full_path) or callers.are_within(self.trusted)):
            self._block(hazard.judged(lost))
        self._leave_trail(StepChanges(former_files=self.records.mark_written(absolute, copies, deep)))

    def is_scratch(self, absolute: AnyPath) -> bool:
        if not self.site.scratch:
            return False
        path = Path(os.path.realpath(os.fsdecode(absolute)))
        return not self.site.scratch.isdisjoint(map(os.fspath, (path, *path.parents)))

    def note_effect(self, hazard: Hazard) -> None:
        if len(self._effects) >= MOST_LISTED and hazard not in self._effects:
            hazard = Hazard(kind=hazard.kind, reason="has more effects of these kinds")
        if hazard not in self._effects:
            self._effects[hazard] = None
            self._leave_trail(StepChanges(effects=(hazard,)))

    def take_touched(self) -> tuple[set[str], set[str]]:
        """Return the keys of the files that were written, and that Python read, since the last call."""
        with self.unheard():
            self.reads.catch_up()
            read, self.reads.recent = self.reads.recent, set()
            return self.records.take_written(), read

    # After it

    def changes(self, was_cut_off: bool = False) -> StepChanges:
        """Return what the step has done since the last call. Only a thread that outlives it can do more."""
        with self.unheard():
            has_threads = self.has_threads()
            (self.site.late.add if has_threads else self.site.late.discard)(self)
            if has_threads and not self._is_over and (self._permit.everything or self._permit.rules):
                self.note_effect(LEAVES_A_THREAD)
            self.reads.catch_up()
            changed, only_named = self.records.changes()
            self.reads.note_native(only_named)
            effects, self._effects = tuple(self._effects), {}
            self._is_over = True
            sources, self.sources = tuple(self.sources), {}
            inputs = self.reads.changes(changed.left_files, was_cut_off)
            return changed | inputs | StepChanges(effects=effects, sources=sources)

    def _judge(self, hazard: Hazard, absolute: str, deep: bool) -> Hazard:
        """If a write may go unasked because undo can take it back, copy the file now. Otherwise only check its size."""
        if not self._permit.whatever_is_kept:
            return hazard.judged(self.records.obstacle(absolute, deep, with_companions=hazard.unseen))
        if not self.files.is_at_home(absolute):
            return hazard.judged("it is outside the working folder")
        if self._is_over and not self.records.is_written(self.files.key_of(absolute)):
            return hazard.judged("its step is over")
        copies = self.records.back_up(absolute, deep, with_companions=hazard.unseen).values()
        return hazard.judged(next((former.why for former in copies if former.why), ""))

    def _block(self, hazard: Hazard) -> NoReturn:
        self.blocked = self.blocked or hazard
        error = Blocked if threading.get_ident() == self.thread else _BlockedOnAThread
        raise error(f"this {hazard.reason}, which was not approved")

    def _leave_trail(self, changes: StepChanges) -> None:
        if self._trail and changes and not self._is_over:
            self._trail.add(changes)


def _changes_a_database(hazard: Hazard) -> bool:
    """SQL that attaches a database or exports a file is asked about too, but only reads the database."""
    return hazard.kind == "sql" and not (sql.verb(hazard.subject) == "attach" or sql.files_written(hazard.subject))


def _path_of(hazard: Hazard) -> str:
    path = os.path.expanduser(hazard.subject)
    return entry_at(path) if hazard.kind == "delete" else target_of(path)


def _with_links_followed(rules: Iterable[str], home: Path) -> list[str]:
    """Return each rule for writing with the place that it really names, which is how a write is seen."""
    targets = (rule.removeprefix("write:") for rule in rules if rule.startswith("write:"))
    followed = (f"write:{target_of(home / os.path.expanduser(path))}{'/' * path.endswith('/')}" for path in targets)
    return list(map(platforms.with_slashes, followed))


class Trail:
    """What the running step has kept and done so far, in a file beside the journal.

    A step's record is written when it ends, and a kill may come first. The trail is not synced: it is there for a dead
    process, and a power cut may lose it. Its time is kept current, so it also says when the step was last alive.
    """

    def __init__(self, folder: Path, step: int) -> None:
        self._path = folder / f"step-{step}.trail"

    def add(self, changes: StepChanges) -> None:
        with suppress(OSError):  # a full disk will stop the run at its next record
            writer.append_record(self._path, changes)

    def show_life(self) -> None:
        with suppress(OSError):  # most steps leave no trail
            os.utime(self._path)

    def recover(self, files: Files, run_changes: RunChanges) -> StepChanges:
        """Return what the step did before it was killed. A file that changed later is not taken for its work."""
        try:
            lines = self._path.read_text(encoding="utf-8").splitlines()
            last_alive = self._path.stat().st_mtime_ns + SLACK * 1e9
        except (OSError, UnicodeError):
            return StepChanges()
        entries = []
        for line in lines:
            with suppress(ValidationError):  # the last may be cut short
                entries.append(StepChanges.model_validate_json(line))
        former = {key: kept for entry in entries for key, kept in entry.former_files.items()}
        left = {}
        for key, kept in former.items():
            stamp = stamp_of(files.path(key))
            state = state_of(files.path(key))
            if state.essence != run_changes.left_files.get(key, kept.state).essence:
                is_later = stamp and stamp.time > last_alive
                left[key] = state.model_copy(update={"fingerprint": "unknown"}) if is_later else state
        effects = tuple(effect for entry in entries for effect in entry.effects)
        return StepChanges(former_files=former, left_files=left, effects=effects + effects_of(left, files.name))
