"""What a run read and changed, in the kernel and on disk: each step's `StepChanges`, and their sum."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import BaseModel, ConfigDict

T = TypeVar("T")

CLOSED_FILE = "it is a closed file"  # every `with open(...) as f` leaves one, and nobody misses it


class Saved(BaseModel):
    """The value that a step left in a variable. One of `file`, `alias` and `why` is set."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    fingerprint: str = ""
    file: str = ""
    size: int = 0
    holds: tuple[str, ...] = ()  # variables whose values the file refers to, instead of copying them
    alias: str = ""  # the variable that has the very same value
    why: str = ""  # it could not be saved

    @property
    def needs(self) -> tuple[str, ...]:
        return (self.alias,) if self.alias else self.holds


class StepChanges(BaseModel):
    """What one step read and changed."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    seen: dict[str, str] = {}  # the user's variables, by fingerprint, as the run first found them
    read: tuple[str, ...] = ()  # those of them that it read, and did not merely overwrite
    modules: dict[str, str] = {}  # the user's name for a module, or a submodule's dotted one -> its signed name
    bound: dict[str, Saved] = {}
    deleted: tuple[str, ...] = ()
    files: dict[str, str] = {}  # files, folders and globs, by fingerprint, as the run first found them
    written: dict[str, str] = {}  # the same as it left them; the fingerprint is empty unless it had read them
    retaken: dict[str, str] = {}  # variables that the user changed while the run was halted, by fingerprint
    unchecked: tuple[str, ...] = ()  # such as "a database"

    def __bool__(self) -> bool:
        return any(value for _, value in self)


@dataclass(frozen=True, slots=True)
class RunChanges:
    before: Mapping[str, str] = field(default_factory=dict)
    read: frozenset[str] = frozenset()
    modules: Mapping[str, str] = field(default_factory=dict)
    latest: Mapping[str, Saved | None] = field(default_factory=dict)  # None if the run deleted it
    files: Mapping[str, str] = field(default_factory=dict)
    written: Mapping[str, str] = field(default_factory=dict)
    _unchecked: tuple[str, ...] = ()

    def after(self, changes: StepChanges | None) -> "RunChanges":
        if changes is None:
            return self
        latest = self.latest
        if changes.retaken:
            latest = {name: saved for name, saved in latest.items() if name not in changes.retaken}
        return RunChanges(
            before=_last(_first(self.before, changes.seen), changes.retaken),
            read=self.read.union(changes.read) if changes.read else self.read,
            modules=_last(self.modules, changes.modules),
            latest=_last(latest, {**changes.bound, **dict.fromkeys(changes.deleted)}),
            files=_first(self.files, changes.files),
            written=_last(self.written, changes.written),
            _unchecked=tuple(dict.fromkeys(self._unchecked + changes.unchecked)),
        )

    @property
    def saved(self) -> dict[str, Saved]:
        """The latest values, without the deleted ones."""
        return {name: saved for name, saved in self.latest.items() if saved}

    @property
    def made(self) -> list[str]:
        return [name for name in self.saved if name not in self.before]

    @property
    def changed(self) -> list[str]:
        """The user's variables that the run rebound, deleted or changed."""
        return [name for name in self.latest if name in self.before]

    @property
    def unsaved(self) -> dict[str, str]:
        saved = self.saved
        unsaved = {name: entry.why for name, entry in saved.items() if entry.why}
        for name, why in list(unsaved.items()):
            for other in sorted(self.holders([name])):
                unsaved.setdefault(other, why if saved[other].alias == name else f"it holds {name}, which is not saved")
        return unsaved

    @property
    def unchecked(self) -> list[str]:
        return list(self._unchecked)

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
            fresh = {name for name, saved in self.latest.items() if saved and fresh.intersection(saved.needs)} - found
            found |= fresh
        return found


def _first(old: Mapping[str, T], new: Mapping[str, T]) -> Mapping[str, T]:
    return {**new, **old} if new else old


def _last(old: Mapping[str, T], new: Mapping[str, T]) -> Mapping[str, T]:
    return {**old, **new} if new else old
