"""The code to keep of one run."""

import re
from collections.abc import Collection, Iterator, Sequence

from jazz_nb import kernel_state
from jazz_nb.answers import expressions
from jazz_nb.common.errors import Refusal
from jazz_nb.common.formatting import listed
from jazz_nb.common.shell import users_shell
from jazz_nb.handle import RunHandle
from jazz_nb.keep import consecutive, goals, script
from jazz_nb.keep.consecutive import HandedOver
from jazz_nb.keep.slicing import steps
from jazz_nb.keep.slicing.backward import Program, Slice
from jazz_nb.keep.slicing.statements import Executed, top_level
from jazz_nb.keep.verifying import Draft, Verification, Verifier
from jazz_nb.masking.write_back import mask_in_code
from jazz_nb.store import past_cells
from jazz_nb.views.transcript import Transcript

# A number so exact that the model must have copied it from somewhere. Years are left out.
_EXACT = re.compile(r"(?<![\w.])(?!20\d\d\b)[1-9][\d.]{2,}[1-9](?![\w.])")


class KeptCode:
    """`unverified` is the code without its comment. It is empty if nothing of the run is code to keep."""

    def __init__(self, run: RunHandle, names: Sequence[str]) -> None:
        self._run = run
        self._others = consecutive.neighbours(run)
        self._transcript = Transcript.read(run.folder)
        self._state = self._transcript.state
        shell = users_shell()
        self._namespace = run.namespace if run.namespace is not None else shell.user_ns if shell else {}
        self._result = steps.result_name(self._state, self._transcript.ran_steps)
        self._program = self._read_program()
        statements = self._program.statements
        if names:
            self._goal = goals.named(names, self._transcript, statements, self._result)
        else:
            used = set(consecutive.used_later(run, self._others))
            self._goal = goals.whole_work(self._transcript, statements, self._result, used)
            self._add_expressions()
        self._draft = self._draft_with(self._goal.pinned)
        self.unverified = self._draft.code

    def for_its_cell(self, is_a_repair: bool = False) -> str:
        """Return the code as the body of the run's own cell, where a typed result is its last expression.

        A repair that one step holds whole is taken as it is. A slice would lose the user's own looks and comments.
        """
        if why := next(self._reasons_not_to_stand_alone(), ""):
            raise Refusal(f"The code cannot stand alone, and is not kept: {why}.")
        self._hand_over(self._draft.found)
        numbers = {each.step for each in self._draft.found.statements if each.step}
        steps = [step for step in self._transcript.ran_steps if step.call.step in numbers]
        if is_a_repair and len(steps) == 1 and steps[0].result.outcome == "ok" and not self._result:
            return steps[0].call.code or ""
        return f"{self.unverified}\n{self._result}".rstrip()

    def verified(self) -> str:
        """Return the code under one line of comment, which says what came of its trial."""
        if not self.unverified:
            return script.comment(f"Not verified: run {self._run.id} has no code to keep.") + "\n"
        draft, verification = self._tried()
        found, code, loan = draft
        self._hand_over(found)
        flaw = next(self._flaws(draft), "")
        needs = [*sorted(loan.inputs), *(self._tools(found) - loan.inputs.keys())]
        needs += ["IPython"] if any("get_ipython" in each.called for each in found.statements) else []
        verdict = f"Not verified: {flaw}." if flaw else verification.line
        needing = f" It needs {listed(needs, most=30)}." if needs else ""
        return f"{script.comment(f'{verdict} From run {self._run.id}.{needing}')}\n{code}\n"

    def _tried(self) -> tuple[Draft, Verification]:
        """If the slice gives other results, the steps that it draws on are tried whole."""
        verifier = Verifier(self._run, self._transcript, self._goal, self._result, self._namespace, self._others)
        first = verifier.verify(self._draft)
        if first.was_wrong:
            numbers = {each.step for each in self._draft.found.statements}
            whole = self._draft_with([each for each in self._program.statements if each.step in numbers])
            if whole.found != self._draft.found and (second := verifier.verify(whole)).has_held:
                return whole, second
        return self._draft, first

    def _read_program(self) -> Program:
        program = Program()
        for cell in past_cells.read(self._run.folder):
            for statement in top_level(cell.source) if "def " in cell.source else ():
                program.definitions.learn(statement)
        given = self._state.config.traits
        ran = [step for step in self._transcript.ran_steps if step.call.code is not None or step.call.name in given]
        steps.add_run(program, self._state, ran)
        return program

    def _add_expressions(self) -> None:
        """The answer's own expressions are the code's last statements."""
        evaluated = {each.source: each for each in self._state.evaluated}
        for source, text in expressions.values(self._state):
            is_drawn = bool(evaluated[source].outputs)
            shown = Executed(top_level(script.printing(source, is_drawn))[0])
            shown.reads.update(evaluated[source].reads)
            self._program.add(shown)
            self._goal.pinned.add(shown)
            self._goal.figures += [] if is_drawn else [text]
            self._goal.displays += is_drawn

    def _slice(self, pinned: Collection[Executed]) -> Slice:
        """For the whole work, each variable that the slice binds is wanted too, so that none is left half-made."""
        wanted = {*self._goal.variables, *self._goal.things}
        while True:
            found = self._program.slice(wanted, pinned)
            made = {name for each in found.statements if not each.is_an_import for name in each.binds}
            if not self._goal.is_whole or made <= wanted:
                return found
            wanted |= made

    def _draft_with(self, pinned: Collection[Executed]) -> Draft:
        found = self._slice(pinned)
        before, imports = self._state.run_changes.before, steps.imports_of(self._state.run_changes)
        inputs = {name: before[name] for name in found.inputs & before.keys() - imports.keys()}
        loan = consecutive.loan_for(self._run, inputs, self._namespace)
        opening = [*(imports[name] for name in sorted(found.inputs & imports.keys())), *loan.lines]
        return Draft(found, script.text(found.statements, self._goal, opening) if found.statements else "", loan)

    def _hand_over(self, found: Slice) -> None:
        kernel_state.current.handed_over[self._run.id] = HandedOver(self._run, self._program, set(found.statements))

    def _tools(self, found: Slice) -> set[str]:
        return found.inputs & self._state.config.traits.keys()

    def _flaws(self, draft: Draft) -> Iterator[str]:
        """Yield what is wrong with the code, even if it gives the run's values."""
        if draft.loan.lack:
            yield draft.loan.lack
        submitting = [each for each in draft.found.statements if self._result in each.binds][-1:]
        has_looked = any(each.output for each in self._program.statements if each not in submitting)
        if has_looked and any(not (each.statement.loads or each.called) for each in submitting):
            yield "the model typed its result, which would stay the same on other data"
        numbers = sorted({number for each in draft.found.statements for number in _EXACT.findall(each.text)})
        for step in (step for step in self._transcript.ran_steps if step.call.name in self._state.config.traits):
            for number in (number for number in numbers if number in step.result.text):
                yield f"the model typed {number} from the tool {step.call.name}, which the code would not ask again"

    def _reasons_not_to_stand_alone(self) -> Iterator[str]:
        if not self.unverified:
            yield "the run has none"
        yield from self._flaws(self._draft)
        if tools := sorted(self._tools(self._draft.found) - self._namespace.keys()):
            yield f"it calls the tool {listed(tools)}, which is no function of the notebook's"
        if mask_in_code(self.unverified):
            yield "a secret in it was masked"
        if self._run.id in self.unverified:
            yield "it reads a file of its run's, which stays in the store"
