"""What a run read and changed, in the kernel and on disk: each step's `StepChanges`, and their sum.

Journals hold the models here, so a field may be added with a default, and none may go.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from jazz_nb.record.hazards import Hazard

T = TypeVar("T")

CLOSED_FILE = "it is a closed file"  # every `with open(...) as f` leaves one, and nobody misses it

PARTIAL = "~"  # starts the fingerprint of a value that has parts which cannot be read

# Inputs that have no fingerprint
DATABASE = "a database"
PROCESS = "a process"
NETWORK = "the network"

_EMPTY: Any = Field(default_factory=dict)  # pydantic would copy a plain `{}` deeply, a hundred times a step


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Saved(Stored):
    """A variable's value at one moment. One of `file`, `alias` and `why` is set."""

    fingerprint: str = ""
    file: str = ""
    member: int | None = None  # its place in a file that holds several values, because they share parts
    size: int = 0
    holds: tuple[str, ...] = ()  # variables whose values the file refers to, instead of copying them
    shares: tuple[str, ...] = ()  # variables with which it shares memory, and will not once it is loaded
    alias: str = ""  # the variable that has the very same value
    why: str = ""  # it could not be saved

    @property
    def needs(self) -> tuple[str, ...]:
        return (self.alias,) if self.alias else self.holds


class Column(Stored):
    name: str
    kind: str  # such as "text"
    digest: str
    missing: int = 0


class Outline(Stored):
    """What a person can check of a value."""

    kind: str
    shape: tuple[int, ...] = ()
    unit: str = ""  # what the first number of the shape counts
    text: str = ""  # a short value, whole
    columns: tuple[Column, ...] = ()  # of a table
    index: tuple[str, ...] = ()  # the names of its index
    keys: dict[str, str] = _EMPTY  # of a dict, or an object's attributes -> a digest of each value


class Former(Stored):
    """A variable as the run found it, kept for undo."""

    saved: Saved
    outline: Outline | None = None
    twins: tuple[str, ...] = ()  # other names that the very same value had
    sharers: tuple[str, ...] = ()  # variables that had a part in common with it, such as its views
    is_agents: bool = False  # an earlier run had made it


class FileState(Stored):
    """What is at a path."""

    kind: Literal["absent", "file", "folder", "link", "other"] = "absent"
    fingerprint: str = ""  # of a file's content, or a link's target
    size: int = 0
    lines: int | None = None  # of a text
    mode: int = 0
    inode: int = 0  # of a file
    owner: tuple[int, int] | None = None  # its user and its group
    is_unclear: bool = False  # it came to be so while a step ran, but perhaps by another's hand
    spelling: str = ""  # of its name, if a step has changed only the case of that, on a disk that ignores case

    @property
    def essence(self) -> tuple[str, str, int]:
        return self.kind, self.fingerprint + self.spelling, self.mode


class FormerFile(Stored):
    """A path as the run found it, kept for undo."""

    state: FileState
    name: str = ""  # from the working folder, where that is not its key
    snapshot: str = ""  # of a file's content
    why: str = ""  # it could not be kept
    seal: str = ""  # shows that this user's own run wrote the record, since undo writes where it says


class StepChanges(Stored):
    """What one step read and changed."""

    seen: dict[str, str] = _EMPTY  # the user's variables, by fingerprint, as the run first found them
    read: tuple[str, ...] = ()  # those of them that it read, and did not merely overwrite
    perhaps_read: tuple[str, ...] = ()  # and those that it only may have read, as when a string names one
    absent: tuple[str, ...] = ()  # variables that it looked for and did not find
    modules: dict[str, str] = _EMPTY  # the user's name for a module, or a submodule's dotted one -> its signed name
    bound: dict[str, Saved] = _EMPTY
    deleted: tuple[str, ...] = ()
    unclear: tuple[str, ...] = ()  # those of both that a thread of the user's may have changed, and not the step
    former: dict[str, Former] = _EMPTY
    outlines: dict[str, Outline] = _EMPTY  # of the variables that have a `former`, as it left them
    retaken: dict[str, str] = _EMPTY  # variables that the user changed while the run was halted, by fingerprint
    files: dict[str, str] = _EMPTY  # inputs from outside the kernel, by fingerprint, as the run first found them
    written: dict[str, str] = _EMPTY  # those of them that it changed, as it left them
    former_files: dict[str, FormerFile] = _EMPTY
    left_files: dict[str, FileState] = _EMPTY
    process: dict[str, Saved] = _EMPTY  # what it set of the process, such as "the working folder"
    unchecked: tuple[str, ...] = ()  # such as `DATABASE`
    effects: tuple[Hazard, ...] = ()  # those that were observed
    sources: tuple[str, ...] = ()  # the database servers and the hosts that it read

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __or__(self, other: "StepChanges") -> "StepChanges":
        """Join what two watchers saw of one step."""
        joined = {
            name: theirs | ours if isinstance(ours, dict) else (*ours, *theirs)
            for name, theirs in vars(other).items()
            if theirs and (ours := getattr(self, name)) is not None
        }
        return self.model_copy(update=joined)


class StatementRecord(Stored):
    """What one top-level statement was observed to do."""

    read: tuple[str, ...] = ()  # variables, also through the functions that it used
    bound: tuple[str, ...] = ()  # or deleted
    changed: tuple[str, ...] = ()  # in place
    perhaps_changed: tuple[str, ...] = ()  # it reached them, and they are too large or too opaque to be compared
    aliases: dict[str, tuple[str, ...]] = _EMPTY  # a variable that it gave a value -> those with a part in common
    wrote: tuple[str, ...] = ()  # files, by key
    reread: tuple[str, ...] = ()  # the run's own files that it read
    printed: bool = False
    lines: int = 0  # that it ended on stdout
    displayed: bool = False
    gave_a_value: bool = False  # it is an expression, and that was not None
    was_cut_short: bool = False  # it raised, or was interrupted


class Lineage(Stored):
    """How a step's changes came about."""

    statements: tuple[StatementRecord, ...] = ()  # one for each that was begun
    reread: tuple[str, ...] = ()  # the run's own files that the step read
    # Store format 2 has these, and no `statements`.
    through: dict[str, tuple[str, ...]] = _EMPTY  # a variable that it used -> the globals of the functions inside that
    last_line: int | None = None  # at which its code raised, or was interrupted
    seal: str = ""  # showed that this user's own run executed the code. Journals are signed now


@dataclass(frozen=True)
class RunChanges:
    before: Mapping[str, str] = field(default_factory=dict)
    read: frozenset[str] = frozenset()
    perhaps_read: frozenset[str] = frozenset()
    absent: frozenset[str] = frozenset()
    modules: Mapping[str, str] = field(default_factory=dict)
    latest: Mapping[str, Saved | None] = field(default_factory=dict)  # None if the run deleted it
    unclear: frozenset[str] = frozenset()
    former: Mapping[str, Former] = field(default_factory=dict)
    outlines: Mapping[str, Outline] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    written: Mapping[str, str] = field(default_factory=dict)
    former_files: Mapping[str, FormerFile] = field(default_factory=dict)
    left_files: Mapping[str, FileState] = field(default_factory=dict)
    process: Mapping[str, Saved] = field(default_factory=dict)
    unchecked: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()

    def after(self, changes: StepChanges | None) -> "RunChanges":
        if changes is None:
            return self
        return RunChanges(
            before=_last(_first(self.before, changes.seen), changes.retaken),
            read=_union(self.read, changes.read),
            perhaps_read=_union(self.perhaps_read, changes.perhaps_read),
            absent=_union(self.absent, changes.absent),
            modules=_last(self.modules, changes.modules),
            latest=_last(_without(self.latest, changes.retaken), {**changes.bound, **dict.fromkeys(changes.deleted)}),
            unclear=_union(self.unclear, changes.unclear),
            former=_first(_without(self.former, changes.retaken), changes.former),
            outlines=_last(self.outlines, changes.outlines),
            files=_first(self.files, changes.files),
            written=_last(self.written, changes.written),
            former_files=_first(self.former_files, changes.former_files),
            left_files=_last(self.left_files, changes.left_files),
            process=_last(self.process, changes.process),
            unchecked=tuple(dict.fromkeys(self.unchecked + changes.unchecked)),
            sources=tuple(dict.fromkeys(self.sources + changes.sources)),
        )

    def without(self, names: Collection[str]) -> "RunChanges":
        """Return them as if the run had left these variables alone."""
        return replace(self, latest={name: saved for name, saved in self.latest.items() if name not in names})

    @property
    def saved(self) -> dict[str, Saved]:
        """The latest values, without the deleted ones."""
        return {name: saved for name, saved in self.latest.items() if saved}

    @property
    def made(self) -> list[str]:
        return [name for name in self.saved if name not in self.before]

    @property
    def changed(self) -> list[str]:
        """The variables that were there before the run, and that it deleted or left with another value."""
        found = ((name, self.before[name]) for name in self.latest if name in self.before)
        return [name for name, before in found if self.fingerprint(name) != before or before.startswith(PARTIAL)]

    @property
    def changed_files(self) -> list[str]:
        """The keys of the paths that the run left otherwise than it found them."""
        left = self.left_files
        return sorted(
            key for key, found in self.former_files.items() if key in left and left[key].essence != found.state.essence
        )

    @property
    def unsaved(self) -> dict[str, str]:
        saved = self.saved
        unsaved = {name: entry.why for name, entry in saved.items() if entry.why}
        for name, why in list(unsaved.items()):
            for other in sorted(self.holders([name])):
                unsaved.setdefault(other, why if saved[other].alias == name else f"it holds {name}, which is not saved")
        return unsaved

    def fingerprint(self, name: str) -> str | None:
        """Return the fingerprint of the value that the run takes the variable to have now, if any."""
        if name not in self.latest:
            return self.before.get(name)
        return saved.fingerprint if (saved := self.latest[name]) else None

    def holders(self, names: Iterable[str]) -> set[str]:
        """Return the variables that cannot be restored without one of these."""
        found: set[str] = set()
        fresh = set(names)
        while fresh:
            fresh = {holder for name in fresh for holder in self._direct_holders.get(name, ())} - found
            found |= fresh
        return found

    @cached_property
    def _direct_holders(self) -> dict[str, list[str]]:
        holders = defaultdict(list)
        for name, saved in self.saved.items():
            for needed in saved.needs:
                holders[needed].append(name)
        return holders


def _first(old: Mapping[str, T], new: Mapping[str, T]) -> Mapping[str, T]:
    return {**new, **old} if new else old


def _last(old: Mapping[str, T], new: Mapping[str, T]) -> Mapping[str, T]:
    return {**old, **new} if new else old


def _without(old: Mapping[str, T], names: Mapping[str, object]) -> Mapping[str, T]:
    return {name: value for name, value in old.items() if name not in names} if names else old


def _union(old: frozenset[str], new: tuple[str, ...]) -> frozenset[str]:
    return old.union(new) if new else old
