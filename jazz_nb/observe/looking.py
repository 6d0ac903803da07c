"""Watches code that may only look, as an answer's expression. It is observed as a step is, and then put back."""

import inspect
import io
from collections.abc import Set
from contextlib import suppress

from jazz_nb import risk
from jazz_nb.common.environment import copy_of_environment
from jazz_nb.guards.approval import Permit
from jazz_nb.observe.observer import Found
from jazz_nb.observe.step_watch import ObservedStep
from jazz_nb.record.changes import RunChanges, StepChanges
from jazz_nb.record.hazards import Hazard
from jazz_nb.store.signed_files import Refused
from jazz_nb.tools.signatures import marking_of
from jazz_nb.undo.holding import MOST_HELD
from jazz_nb.undo.mementos import Memento
from jazz_nb.values import kinds
from jazz_nb.values.fingerprints import Reader
from jazz_nb.values.handles import is_handle
from jazz_nb.values.snapshots.restoring import Loader


class ObservedLook(ObservedStep):
    """Implements `loop.ports.LookWatch`."""

    def __init__(self, found: Found, code: str) -> None:
        super().__init__(found, step=0, code=code, permit=Permit(), hazards=())
        self._values = dict(found.values)
        tools = (value for value in map(found.values.get, self._variables.reached) if inspect.isfunction(value))
        self._audit.trusted = {tool.__code__ for tool in tools if (marking_of(tool) or {}).get("risk") == "read_only"}
        self._environment = copy_of_environment()
        self._fingerprints = {name: found.reading(name).fingerprint for name in self._variables.reached}
        self._mementos = {name: self._memento_of(name) for name in self._variables.may_change}
        self._copies = self._observer.holdings.copies_for(self._variables.reached, found.run_changes)

    @property
    def hazards(self) -> tuple[Hazard, ...]:
        streams = sorted(name for name in self._step.loads if _is_used_up(self._values.get(name)))
        return (
            *risk.assess(self._code, self._observer.namespace, users=self._values),  # the agent's own variables too
            *(Hazard(kind="variable", subject=name, reason=f"may use up {name}") for name in streams),
        )

    @property
    def reads(self) -> tuple[str, ...]:
        loaded = {name: self._values[name] for name in self._step.loads & self._values.keys()}
        return tuple(sorted(name for name, value in loaded.items() if not _is_imported(value)))

    def put_back(self) -> tuple[list[str], StepChanges]:
        changes = self.changes()
        touched = {*changes.bound, *changes.deleted} - set(changes.unclear)
        changed = self._differing(touched)
        self._put_back_variables(changed)
        self._observer.process.put_back(changes.process, self._environment)
        lasting = self._differing(changed).union(changes.unclear)
        self._observer.ownership.credit_agent(
            {name: self._fingerprints[name] for name in touched - lasting - self.users if name in self._fingerprints}
        )
        rest = {
            "bound": {name: saved for name, saved in changes.bound.items() if name in lasting},
            "deleted": tuple(name for name in changes.deleted if name in lasting),
            "former": changes.former if lasting else {},
            "outlines": changes.outlines if lasting else {},
            "process": {},
        }
        return [*sorted(changed), *changes.process, *changes.left_files], changes.model_copy(update=rest)

    def _memento_of(self, name: str) -> Memento:
        """The holdings have what is still as the run found it. What the run made or changed is held here."""
        if held := self._observer.holdings.held.get(name):
            return held.memento
        return Memento.of(self._values[name], MOST_HELD, self._found.reading(name))

    def _differing(self, names: Set[str]) -> set[str]:
        namespace = self._observer.namespace
        reader = Reader(namespace)

        def differs(name: str) -> bool:
            if name not in namespace or name not in self._values:
                return (name in namespace) != (name in self._values)
            if name in self._fingerprints:
                return reader.differs(namespace[name], self._fingerprints[name])
            return namespace[name] is not self._values[name]  # or it changed only with a value that it holds

        return set(filter(differs, names))

    def _put_back_variables(self, names: Set[str]) -> None:
        """Rewind each value in its place. One that was too large for a memento is loaded from its snapshot."""
        namespace = self._observer.namespace
        for name in names:
            namespace.pop(name, None)
            if name in self._values:
                namespace[name] = self._values[name]
            if name in self._mementos:
                self._mementos[name].rewind()
        stuck = self._differing(names)
        present = {name: value for name, value in self._values.items() if name not in stuck}
        as_found = RunChanges(latest={name: copy.saved for name, copy in self._copies.items()})
        for records, files in ((self._run_changes, self._observer.latest), (as_found, self._observer.holdings.files)):
            loader = Loader(namespace, records, files, present)
            for name in stuck & records.saved.keys():
                with suppress(Refused):
                    namespace[name] = loader.value(name)


def _is_used_up(value: object) -> bool:
    """Whether reading it moves it on, to where nothing can put it back from."""
    if is_handle(value):
        return isinstance(value, io.IOBase) and not value.closed
    return kinds.is_stream(type(value))


def _is_imported(value: object) -> bool:
    is_a_definition = inspect.isroutine(value) or inspect.isclass(value)
    return kinds.is_module(value) or (is_a_definition and getattr(value, "__module__", None) not in ("__main__", None))
