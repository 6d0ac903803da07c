"""All that is watched of one step: its variables, what it does outside the kernel, and the state of the process."""

import inspect
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from jazz_nb.analysis import intent
from jazz_nb.analysis.python import Code, read
from jazz_nb.guards.approval import Permit
from jazz_nb.observe import outside_inputs
from jazz_nb.observe.audit import events, listener
from jazz_nb.observe.audit.step import Audit, Trail
from jazz_nb.observe.observer import Found, looked_for, named_in_queries
from jazz_nb.observe.statements import StatementLog
from jazz_nb.observe.step_variables import StepVariables
from jazz_nb.record.changes import Lineage, Saved, StatementRecord, StepChanges
from jazz_nb.record.hazards import Hazard
from jazz_nb.store import home
from jazz_nb.tools.signatures import marking_of
from jazz_nb.values import databases, kinds, parts
from jazz_nb.values.fingerprints import Reader
from jazz_nb.values.handles import is_handle

IN_MEMORY = "what it changed in a database in memory"
TIME_TO_CANCEL = 2.0  # seconds

_SCRIPT = re.compile(r"\s*%%(?:script\s+)?(?:ba|z)?sh\b.*\n((?s:.*))")
_BINDING_ANY_NAME = {"globals", "locals", "vars", "exec", "eval", "__main__", "f_globals", "user_ns", "push", "modules"}
_SEEDING = {"seed", "setstate", "set_state"}


def hold(found: Found, code: Code, hazards: Sequence[Hazard]) -> tuple[StepVariables, dict[str, str]]:
    """Hold all that the code can reach. Return the variables, and why any of them could not be put back."""
    streams = {name for name in code.loads if kinds.is_stream(type(found.values.get(name)))}
    stores = {name for each in code.statements for name in intent.Definitions().intent(each).stores} & code.loads
    to_change = {name for name in streams | stores if not is_handle(found.values.get(name))}
    to_change |= {hazard.subject for hazard in hazards if hazard.kind == "variable"} - code.may_bind
    variables = StepVariables(found, found.reach_of(code), code.may_bind, to_change)
    return variables, variables.hold()


class ObservedStep:
    """Implements `loop.ports.CodeWatch`. `hazards` are what the step was asked about, or allowed."""

    def __init__(self, found: Found, step: int, code: str, permit: Permit, hazards: Sequence[Hazard]) -> None:
        self._observer = found.observer
        self._found = found
        self._run_changes = found.run_changes
        self._code = code
        self._step = read(code)
        self._hazards = hazards
        self._trail = Trail(self._observer.folder.former, step)
        self._audit = Audit(self._observer.site, self._run_changes, permit, self._trail)
        self._variables, _ = hold(found, self._step, hazards)
        self._modules = set(self._step.names)  # names, of which some are of modules that the step uses
        self._loaded = set(sys.modules)
        self._in_memory = False
        self._left_alone_until = 0.0
        self._records: tuple[StatementRecord, ...] = ()
        self._audit.expect(hazards)
        self._note_inputs()
        readings = {name: found.reading(name) for name in self._variables.reached}
        self.log = StatementLog(self._observer.namespace, readings, len(self._step.statements), self._audit)
        self.users = self._variables.users

    def start(self) -> StepChanges:
        return self._variables.start()

    @property
    def blocked(self) -> Hazard | None:
        """What the step was stopped from doing."""
        return self._audit.blocked

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Watch the process while the code runs."""
        try:
            with (
                self._observer.transactions.guarding(self._code, self._hazards, self._audit),
                self._observer.process.watching(),
                listener.listening(self._audit, self._observer.namespace),
            ):
                yield
        finally:
            home.stay_at(self._audit.files.home)

    def wind_up(self, is_interrupted: bool) -> bool:
        """Cancel the step's queries, from another thread. Return whether to interrupt it now.

        The interrupt comes first, or the step would merely fail. And a driver that is interrupted again while it
        cancels drops its connection, so it is given a while.
        """
        if not (self._audit.uses_a_server and is_interrupted):
            return True
        self._observer.transactions.cancel(self._code, self._audit)
        self._left_alone_until = self._left_alone_until or time.monotonic() + TIME_TO_CANCEL
        return time.monotonic() > self._left_alone_until

    def show_life(self) -> None:
        self._trail.show_life()

    def changes(self, error: str = "", was_cut_off: bool = False) -> StepChanges:
        outside_inputs.note_modules(self._audit, self._modules | (sys.modules.keys() - self._loaded))
        changes = self._variable_changes(error)
        for name in changes.bound:
            self._note_new_value(name)
        seeds = not _SEEDING.isdisjoint(self._step.names | self._variables.names_in_functions)
        process = self._observer.process.save(self._run_changes.process, self._audit.variables_set, seeds)
        if self._audit.writes_sql and self._in_memory:
            process[IN_MEMORY] = Saved(why="such a database cannot be saved")
        late = self._observer.site.late_changes()
        return changes | self._audit.changes(was_cut_off) | late | StepChanges(process=process)

    def lineage(self) -> Lineage:
        return Lineage(statements=self._records, reread=self._audit.reads.of_own_files)

    def _variable_changes(self, traceback: str) -> StepChanges:
        code, namespace, found = self._step, self._observer.namespace, self._found.values
        reader = Reader(namespace)
        self.log.close(reader)
        changes = self._variables.compare(
            reader, self._could_bind(code), self.log.may_have_changed() | code.unread_words
        )
        changed = {name: namespace[name] for name in changes.bound if found.get(name) is namespace[name]}
        aliases = parts.Index(changed).sharers(changed) if len(self.log.entries) > 1 else {}
        touched = {*changes.bound, *changes.deleted}
        self._records = self.log.records(touched, aliases)
        # A query that the step made or loaded may have named further variables.
        named = named_in_queries(code, namespace) & found.keys() - self._variables.reached - touched
        absent = looked_for(code, traceback) - found.keys() - self._run_changes.absent
        changes |= self._variables.see(named, set(), named)
        return changes | StepChanges(absent=tuple(sorted(absent)), modules=self._find_submodules(code))

    def _could_bind(self, code: Code) -> set[str]:
        """Return the names that the step's code, or a function that it can reach, could have bound."""
        in_functions = self._variables.names_in_functions
        if _BINDING_ANY_NAME & (code.names | in_functions) or any(each.may_bind_any_name for each in code.statements):
            return {*self._found.values, *self._observer.namespace}
        return code.may_bind.union(in_functions, code.unread_words, *(each.defers for each in code.statements))

    def _find_submodules(self, code: Code) -> dict[str, str]:
        """Return the submodules that the code imported, each with its signed name.

        `import xml.dom` binds only `xml`, and importing that again would not bring `dom` with it.
        """
        imported = {name for name in code.names - self._run_changes.modules.keys() if "." in name} & sys.modules.keys()
        bound = (name for name in imported if name.partition(".")[0] in code.may_bind)
        return {name: self._observer.latest.sign(name) for name in sorted(bound)}

    def _note_inputs(self) -> None:
        outside_inputs.note_texts(self._audit, self._step.strings)
        for name in self._variables.reached:
            value = self._found.values[name]
            reading = self._found.reading(name)
            outside_inputs.note_value(self._audit, value, reading, name not in self._run_changes.made)
            self._modules |= reading.modules | reading.names
            self._in_memory |= "" in databases.files(value)
            if name in self._variables.may_change and (path := kinds.mapped_file(value)):
                self._audit.expect([Hazard(kind="write", subject=path, reason=f"writes {path}", unseen=True)])
            if inspect.isfunction(value) and marking_of(value):
                self._audit.trusted.add(value.__code__)
        if script := _SCRIPT.match(self._code):
            events.note_script(self._audit, script[1])

    def _note_new_value(self, name: str) -> None:
        """A path that the step worked out may have gone to native code."""
        value = self._observer.namespace[name]
        self._in_memory |= self._audit.writes_sql and "" in databases.files(value)
        outside_inputs.note_value(self._audit, value, self._observer.readings[name], is_users=False)
