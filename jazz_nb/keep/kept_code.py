"""The code to keep of one run."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from jazz_nb import kernel_state
from jazz_nb.common.errors import Refusal
from jazz_nb.common.formatting import listed, one_line
from jazz_nb.common.shell import users_shell
from jazz_nb.handle import RunHandle
from jazz_nb.keep import goals
from jazz_nb.keep.script import Script, comment
from jazz_nb.keep.slicing import steps
from jazz_nb.keep.slicing.backward import Program, Slice
from jazz_nb.keep.slicing.statements import top_level
from jazz_nb.keep.verifying import Verifier
from jazz_nb.store import past_cells
from jazz_nb.views.transcript import Transcript


class KeptCode:
    """By default it also makes those of the run's variables that the kernel's later runs read."""

    def __init__(self, run: RunHandle, names: Sequence[str]) -> None:
        self._run = run
        self._others = [item.run for item in kernel_state.current.past if item.run.folder != run.folder]
        self._transcript = Transcript.read(run.folder)
        self._state = self._transcript.state
        ran = self._transcript.ran_steps
        self._result = steps.result_name(self._state, ran)
        self._program = Program()
        for cell in past_cells.read(run.folder):
            for statement in top_level(cell.source) if "def " in cell.source else ():
                self._program.definitions.learn(statement)
        steps.add_run(self._program, ran, self._state.run_changes, self._result)
        statements = self._program.statements
        if names:
            idle = goals.open_to_change(self._state.run_changes, statements)
            self._goal = goals.named(names, {*self._state.run_changes.latest, *idle, self._result} - {""}, run.id)
        else:
            self._goal = goals.by_default(self._transcript, ran, self._result, statements, self._used_later())
        self._script = Script(statements, ran, self._goal)
        self._imports = steps.imports_of(self._state.run_changes)

    @cached_property
    def unverified(self) -> str:
        """The script, without its opening comments. It is empty if nothing of the run is code to keep."""
        return self._script.text(self._tight, self._imports) if self._tight.statements else ""

    def for_its_cell(self) -> str:
        """Return the code as the body of the run's own cell, where a typed result is its last expression."""
        if not self.unverified:
            raise Refusal("The run has no code to keep.")
        return f"{self.unverified}\n{self._result}".rstrip()

    def verified(self) -> str:
        """Return the script, with what came of its trial as the first line."""
        if not self.unverified:
            return comment(f"Not verified: run {self._run.id} has no code to keep.") + "\n"
        shell = users_shell()
        namespace = self._run.namespace if self._run.namespace is not None else shell.user_ns if shell else {}
        verifier = Verifier(self._run, self._transcript, self._goal, self._result, namespace, self._others)
        found, code = self._tight, self.unverified
        verification = verifier.verify(code, found, self._inputs(found))
        if verification.was_wrong and (whole := self._slice(whole_steps=True)) != found:
            longer = self._script.text(whole, self._imports)
            if (second := verifier.verify(longer, whole, self._inputs(whole))).has_held:
                found, code, verification = whole, longer, second
        return "\n".join([*map(comment, [verification.line, *self._origin(found)]), code, ""])

    @cached_property
    def _tight(self) -> Slice:
        return self._slice(whole_steps=False)

    def _slice(self, whole_steps: bool) -> Slice:
        wanted = [*self._goal.variables, *map(steps.file_thing, self._goal.files)]
        return self._program.slice(wanted, self._script.pinned, whole_steps)

    def _inputs(self, found: Slice) -> list[str]:
        return sorted(found.inputs & self._state.run_changes.before.keys() - self._imports.keys())

    def _origin(self, found: Slice) -> Iterator[str]:
        yield f"From run {self._run.id}: {one_line(self._state.opened.template, 80)}"
        needs = self._inputs(found)
        needs += [tool for tool in self._state.config.traits if tool in found.inputs and tool not in needs]
        needs += ["IPython"] if any("get_ipython" in each.called for each in found.statements) else []
        if needs:
            yield f"It needs {listed(needs, most=30)}."
        by_runs = {name for run in self._others if run.id < self._run.id for name in run.state.run_changes.latest}
        if earlier := [name for name in needs if name in by_runs]:
            yield f"An earlier run made or changed {listed(earlier)}, so keep its code too."

    def _used_later(self) -> Collection[str]:
        later = (run.state.run_changes for run in self._others if run.id > self._run.id)
        own = self._state.run_changes
        return {name for each in later for name in each.read if each.before.get(name) == own.fingerprint(name)}
