"""Which of a recorded run's inputs have changed, and which cannot be checked."""

from contextlib import suppress
from functools import cached_property

from jazz_nb import scene
from jazz_nb.common.errors import StoreError
from jazz_nb.common.template import words_in
from jazz_nb.handle import RunHandle
from jazz_nb.loop.request import RunRequest
from jazz_nb.notebook.users_notebook import notebook_of
from jazz_nb.observe.audit.files import Files
from jazz_nb.observe.ownership import Ownership
from jazz_nb.record.events import Terms
from jazz_nb.reuse import cell_inputs, module_state, policy
from jazz_nb.reuse.comparison import Comparison
from jazz_nb.store import replay
from jazz_nb.store.folder import Store
from jazz_nb.store.signed_files import Refused
from jazz_nb.undo.undoing import recover
from jazz_nb.values.fingerprints import Reader
from jazz_nb.values.variables import visible


class Inputs:
    """`into` is the variable that gets the answer. It has not changed if it holds that."""

    def __init__(self, run: RunHandle, ownership: Ownership, reader: Reader, into: str | None) -> None:
        self._run = run
        self._state = run.state
        self._namespace = ownership.namespace
        self._reader = reader
        self._into = into
        self._files = Files(run.folder.store)
        self.recovered = recover(run.folder, self._state, self._files)
        self._run_changes = self._state.run_changes.after(self.recovered)
        self.comparison = Comparison(self._namespace, self._run_changes, self._files, reader)

    def changed(self, run_request: RunRequest, terms: Terms) -> list[str]:
        """Return, in words, each input that is no longer what the run had."""
        wording = run_request.wording
        stated = policy.changed_terms(self._state.opened, wording.prompt, wording.template, terms, self._is_own)
        new = [name for name in self.comparison.new_variables() if not self._holds_the_result(name)]
        return [
            *stated,
            *(f"the variable {name}" for name in self.changed_variables()),
            *(f"the variable {name}, which was missing" for name in new),
            *self._changed_descriptions(),
            *self.changed_files(),
            *(cell for cell, verdict in self._cells if verdict == "changed"),
        ]

    def changed_variables(self) -> list[str]:
        return [name for name in self.comparison.changed_variables() if not self._holds_the_result(name)]

    def changed_files(self) -> list[str]:
        in_flux = [*self.recovered.left_files]
        if self._state.started:  # a step that was killed had no time to record what it wrote
            foreseen = (hazard for hazard in self._state.gate.hazards or () if hazard.kind in ("write", "delete"))
            keys = (self._files.key(hazard.subject) for hazard in foreseen if hazard.subject)
            in_flux += [*self._run_changes.written, *filter(None, keys)]
        changed = self.comparison.changed_files(in_flux, lambda: self._made_by_later_runs)
        return changed + self.comparison.other_files(self._state.opened.folder)

    def missing(self) -> list[str]:
        """Return the user's variables that are gone, of those that the run read or was approved to read."""
        run_changes = self._run_changes
        approved = self._state.gate.request.inputs.keys() if self._state.gate.request else set()
        absent = approved - self._namespace.keys() - run_changes.latest.keys() - run_changes.modules.keys()
        return sorted(absent.union(self.comparison.missing_variables()))

    def unknown(self) -> list[str]:
        """Return, in words, each input that is not known to be the same."""
        variables = (f"the variable {name}" for name in self.comparison.unknown_variables())
        cells = (cell for cell, verdict in self._cells if verdict == "unknown")
        return list(dict.fromkeys([*self._run_changes.unchecked, *variables, *self._modules(), *cells]))

    def _modules(self) -> list[str]:
        """Return the user's modules whose state it may have read. Only their files are compared."""
        keys = {self._files.path(key): key for key in sorted(self._run_changes.files) if self._files.is_content(key)}
        return [f"the state of the module {self._files.name(keys[path])}" for path in module_state.with_state(keys)]

    @cached_property
    def _cells(self) -> list[tuple[str, cell_inputs.CellVerdict]]:
        return list(cell_inputs.compared(self._state, notebook_of(self._namespace)))

    def _changed_descriptions(self) -> list[str]:
        """Compare what the first request said of the variables and files, as far as the run may have relied on it.

        That is what its request or its answer names. It is all of it if the run never looked at anything itself, or if
        a figure of the answer came from there.
        """
        state = self._state
        run_changes = self._run_changes
        if (described := state.opened.described) is None or self._run.status != "done":
            return []
        is_quoted = state.traced and any(figure.seen and figure.step is None for figure in state.traced.figures)
        never_looked = state.steps == state.opened.steps_before
        asked_of = words_in(state.opened.prompt)
        named = asked_of | words_in(self._run.answer)
        relied_on = described.keys() if never_looked or is_quoted else described.keys() & named
        live = visible(self._namespace)
        names = {*relied_on, *(asked_of if never_looked else ())} & live.keys()
        names -= {*run_changes.latest, *run_changes.read, self._into}
        now = scene.digests(self._namespace, names, f"{state.opened.prompt}\n{state.opened.template}")
        changed = [f"the variable {name}" for name in sorted(names & now.keys()) if now[name] != described.get(name)]
        if never_looked and now.get(scene.FILES) != described.get(scene.FILES):
            changed.append("the files that the request names")
        return changed

    @cached_property
    def _made_by_later_runs(self) -> set[str]:
        made: set[str] = set()
        for folder in Store(self._run.folder.store).runs():
            with suppress(StoreError):
                if folder.id > self._run.id:
                    former = replay.latest(folder)[1].run_changes.former_files
                    made.update(key for key in former if former[key].state.kind == "absent")
        return made - self._run_changes.former_files.keys()

    def _is_own(self, name: str) -> bool:
        return self._is_as_the_run_left_it(name) or self._holds_the_result(name)

    def _is_as_the_run_left_it(self, name: str) -> bool:
        if name not in self._run_changes.latest:
            return False
        left = self._run_changes.fingerprint(name)
        if name not in self._namespace:
            return left is None
        return not self._reader.differs(self._namespace[name], left)

    def _holds_the_result(self, name: str) -> bool:
        with suppress(Refused):
            if name == self._into and name in self._namespace and self._run.status == "done":
                result = self._run.value(self._namespace) if self._state.value else self._run.answer
                return not self._reader.differs(self._namespace[name], self._reader.read(result).fingerprint)
        return False
