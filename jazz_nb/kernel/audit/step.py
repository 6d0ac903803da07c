"""One step's audit: what it may do outside the kernel, and what it has done."""

import os
import threading
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import CodeType

from jazz_nb.core.changes import DATABASE, RunChanges, StepChanges
from jazz_nb.core.effects import ON_FILES
from jazz_nb.core.guards.approval import Permit
from jazz_nb.core.hazards import Hazard
from jazz_nb.kernel.audit import named
from jazz_nb.kernel.audit.files import AnyPath, Files, entry_at, target_of
from jazz_nb.kernel.audit.hook import Callers
from jazz_nb.kernel.audit.reads import Reads
from jazz_nb.kernel.audit.trail import Trail
from jazz_nb.kernel.audit.writes import MOST_LISTED, Writes, hazard_of
from jazz_nb.kernel.undo.file_copies import FileCopies


class Blocked(BaseException):
    """An outside effect had no permit. It is no `Exception`, so that a library does not try again in another way."""

    __module__ = "builtins"  # so that a traceback shows the bare name


@dataclass
class Site:
    """What the audits of one run share."""

    files: Files
    copies: FileCopies
    scratch: set[str] = field(default_factory=set)  # the paths that `tempfile` has handed out


class Audit:
    def __init__(self, site: Site, run_changes: RunChanges, permit: Permit, trail: Trail | None = None) -> None:
        self.site = site
        self.files = site.files
        self.writes = Writes(site.files, site.copies, run_changes)
        self.reads = Reads(site.files, run_changes, self.writes.begun)
        self.lock = threading.RLock()
        self.blocked: Hazard | None = None
        self.trusted: Collection[CodeType] = ()  # of tools, which the gate has judged by their traits
        self.may_write_unseen = False  # in native code, or in another process
        self.has_script = False
        self.host = ""  # the last that was looked up
        self.variables_set: set[str] = set()  # of the environment
        self._permit = replace(permit, rules=(*permit.rules, *_with_links_followed(permit.rules, site.files.home)))
        self._trail = trail
        self._effects: dict[Hazard, None] = {}
        self._patterns: dict[str, list[str]] = {}  # that the step names, each with what it matched then

    # Before the step

    def judge_in_advance(self, hazard: Hazard) -> Hazard:
        """Return a foreseen write as one that undo can take back, or with the reason that it cannot."""
        if hazard.subject:
            return self._judge(hazard, _path_of(hazard), deep=True)
        return hazard.judged("its path is not known" if hazard.unseen else "")  # or it is judged when it is seen coming

    def expect(self, hazards: Iterable[Hazard]) -> None:
        """Keep the files that the step is expected to change without an event."""
        for hazard in hazards:
            self.may_write_unseen |= hazard.unseen or hazard.kind in ("sql", "unknown", "escape")
            if hazard.kind in ON_FILES and hazard.unseen and hazard.subject:
                with suppress(OSError, ValueError):
                    self._leave_trail(StepChanges(former_files=self.writes.claim(_path_of(hazard), deep=True)))

    def suspect(self, text: str) -> None:
        """Watch the path, or the paths of the pattern, that a text may name."""
        with suppress(OSError, ValueError):
            paths = [absolute := os.path.abspath(text)]
            if named.is_pattern(text) and not os.path.exists(text):
                paths = self._patterns.setdefault(absolute, list(named.matches(absolute)))
            for path in paths:
                self.writes.suspect(path, hold=self.may_write_unseen)

    def use_database(self, path: str) -> None:
        self.reads.note_unchecked(DATABASE)
        if path:
            self.suspect(path)

    # During it

    def require(self, callers: Callers, *forms: Hazard) -> None:
        """Raise `Blocked`, unless the permit covers an effect in one of its forms. After one block it covers none."""
        is_covered = any(map(self._permit.covers, forms)) or any(
            each.f_code in self.trusted for each in callers.stack()
        )
        if self.blocked or not is_covered:
            self.blocked = self.blocked or forms[0]
            raise Blocked(f"this {forms[0].reason}, which was not approved")

    def change(self, callers: Callers, absolute: str, into: str = "file", deep: bool = False) -> None:
        """A path is about to turn `into` this kind, and with `deep` all in it to change. Keep it, or block that."""
        if self.files.is_cache(absolute) or self.is_scratch(absolute) or callers.are_scribbling:
            return
        if self.files.is_in_store(absolute) and callers.include("jazz_nb"):
            return
        self.reads.catch_up()
        if into == "absent" and self.writes.is_own(absolute):  # whoever may write a file may take it away again
            into = "file"
        hazard = hazard_of(self.files.name(self.files.key_of(absolute)), into)
        if self._permit.whatever_is_kept:
            hazard = self._judge(hazard, absolute, deep)
        self.require(callers, hazard, hazard_of(absolute, into))
        kept = self.writes.claim(absolute, deep)
        if not self.writes.begun.issuperset(kept):
            self.writes.begun.update(kept)
            self._leave_trail(StepChanges(former_files=kept))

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

    # After it

    def changes(self, was_cut_off: bool = False) -> StepChanges:
        with self.lock:
            self._settle_suspects()
            changed = self.writes.changes()
            return (
                changed
                | self.reads.changes(changed.left_files, was_cut_off)
                | StepChanges(effects=tuple(self._effects))
            )

    def _settle_suspects(self) -> None:
        """Decide of each named path whether it was written or read. What Python was seen to do with it says most."""
        self.reads.catch_up()
        seen = self.reads.opened | self.writes.begun
        for pattern, before in self._patterns.items():
            for path in set(named.matches(pattern)).difference(before) if self.may_write_unseen else ():
                self.writes.suspect_as_absent(path)
        altered, unaltered = self.writes.sort_suspects()
        for key in altered:
            if self.may_write_unseen or key not in seen:
                self.writes.convict(key)
            elif key not in self.writes.begun:  # Python only read it, so somebody else is writing
                self.reads.note_in_flux(key)
        for pattern, before in self._patterns.items():
            if before and seen.isdisjoint(map(self.files.key, before)):
                self.reads.note_source(pattern)
            else:
                unaltered.difference_update(map(self.files.key, before))
        self.reads.postponed += map(self.files.path, sorted(unaltered - seen))

    def _judge(self, hazard: Hazard, absolute: str, deep: bool) -> Hazard:
        if not self.files.is_at_home(absolute):
            return hazard.judged("it is outside the working folder")
        kept = self.writes.claim(absolute, deep).values()
        return hazard.judged(next((former.why for former in kept if former.why), ""))

    def _leave_trail(self, changes: StepChanges) -> None:
        if self._trail:
            self._trail.add(changes)


def _path_of(hazard: Hazard) -> str:
    path = os.path.expanduser(hazard.subject)
    return entry_at(path) if hazard.kind == "delete" else target_of(path)


def _with_links_followed(rules: Iterable[str], home: Path) -> list[str]:
    """Return each rule for writing with the place that it really names, which is how a write is seen."""
    targets = (rule.removeprefix("write:") for rule in rules if rule.startswith("write:"))
    return [f"write:{target_of(home / os.path.expanduser(path))}{'/' * path.endswith('/')}" for path in targets]
