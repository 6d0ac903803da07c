"""A run's code as one list of cells, which an exported notebook has and so does "Insert code", and the agreement to it.

A cell that raises halts Run All. It does not halt Shift+Enter, and cells can be run in any order. So a first cell lists
what the code does and holds the agreement, and every other cell begins with a line that raises without it. That
includes the cells that were harmless in the run: one that found its file in place may write it the next time.
"""

import ast
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from jazz_nb.analysis.python import read
from jazz_nb.answers import expressions
from jazz_nb.common.formatting import one_line, printable
from jazz_nb.record.events import RanStep
from jazz_nb.record.hazards import Hazard
from jazz_nb.views.transcript import Step, Transcript
from jazz_nb.views.wire import Wire

Key = int | str  # a step's number, the expression that draws a table or a chart in the answer, or `ANSWER`
ANSWER = ""  # the cell that prints the answer's figures, and binds an answer in words

LEFTOVER = "# Step {step} was cut off. This is the part of it that had finished, and that later steps need."
INSERTED = "The cells below are the code of run {run}. They can replace or change your variables."
UNSIGNED = "This code may be another user's, and may do more than its record says. Read every cell before you agree."
HALT = 'if not globals().get("{variable}"): raise RuntimeError("Agree first, in the cell that sets {variable}.")'
CHOICE = "{variable} = False  # Set this to True if you want that, and run this cell."


class CodeCell(Wire):
    source: str
    tags: list[str]


def whole_steps(transcript: Transcript) -> dict[int, RanStep]:
    """Return those whose code finished or raised. Any other could hang if run again, or do more than it did."""
    ran = (step for step in transcript.ran_steps if step.call.code)
    return {step.call.step: step for step in ran if step.result.outcome in ("ok", "error", "rejected")}


def cells_of(transcript: Transcript) -> dict[Key, CodeCell]:
    """Return the cell of each step that has one, in the order in which they ran, and then those of the answer."""
    state, into = transcript.state, "".join(f"{name} = " for name in result_variables(transcript))
    of_steps = _leftovers(transcript)
    for number, step in whole_steps(transcript).items():
        source = _assigning(step.call.code or "", into) if into and step.result.value else step.call.code or ""
        of_steps[number] = CodeCell(source=source, tags=["raises-exception"] if step.result.outcome == "error" else [])
    cells: dict[Key, CodeCell] = {n: of_steps[n] for step in transcript.steps if (n := step.call.step) in of_steps}
    computed = [each for each in expressions.places_in(transcript.answer, state) if not each.evaluated.problem]
    lines = list(dict.fromkeys(f"print({each.source})" for each in computed if not each.evaluated.outputs))
    lines += [f"{into}{transcript.answer!r}"] if into and not state.value else []
    of_answer = {ANSWER: "\n".join(lines)} | {each.source: each.source for each in computed if each.evaluated.outputs}
    return cells | {key: CodeCell(source=source, tags=[]) for key, source in of_answer.items() if source}


def result_variables(transcript: Transcript) -> list[str]:
    """Return the variables that `--into` gave the result. A recorded answer may have gone into several."""
    state = transcript.state
    names = [state.into or "", *(name for changes in state.assignments for name in changes.bound)]
    return list(filter(str.isidentifier, dict.fromkeys(names))) if transcript.status == "done" else []


def _assigning(code: str, into: str) -> str:
    """Return the code that was submitted, with its last expression assigned."""
    *before, last = read(code).statements
    return "\n".join([*(each.text for each in before), into + ast.unparse(last.node)])


def _leftovers(transcript: Transcript) -> dict[int, CodeCell]:
    """Return, for each step that was cut off, those of its finished statements that later steps need."""
    from jazz_nb.keep.slicing import steps  # it needs IPython, and the server starts without that
    from jazz_nb.keep.slicing.backward import Program

    ran = [step for step in transcript.ran_steps if step.call.code is not None]
    cut_off = {step.call.step for step in ran} - whole_steps(transcript).keys()
    if not cut_off:
        return {}
    program = Program()
    steps.add_run(program, transcript.state, ran)
    found = program.slice((), pinned={each for each in program.statements if each.step not in cut_off})
    return {
        step: CodeCell(source="\n".join([LEFTOVER.format(step=step), *(each.text for each in own)]), tags=[])
        for step, own in groupby(found.statements, lambda each: each.step or 0)
        if step in cut_off
    }


def to_insert(transcript: Transcript) -> list[CodeCell]:
    """Return the cells for the user's own notebook. They always wait for an agreement.

    They run among the user's variables as those are today, and no record says what the code does to them: a variable
    that the run made may have become the user's since.
    """
    run, cells = transcript.folder.id, cells_of(transcript)
    if not cells:
        return []
    does = [*consequences(transcript, cells, with_variables=True)]
    does += (f"sets {name} (the result)" for name in result_variables(transcript))
    # The name depends on the code, so that one agreement does not cover other code in the same kernel.
    variable = f"AGREED_{hashlib.blake2b(ascii((run, cells)).encode(), digest_size=4).hexdigest()}"
    first = agreement(variable, INSERTED.format(run=run) if transcript.is_own else UNSIGNED, does)
    waiting = (CodeCell(source=guarded(cell.source, variable), tags=cell.tags) for cell in cells.values())
    return [CodeCell(source=first, tags=[]), *waiting]


def consequences(transcript: Transcript, cells: dict[Key, CodeCell], with_variables: bool) -> Iterator[str]:
    """Yield what the cells were seen to do, and what was foreseen: a branch that was idle may be taken next time."""
    for step in transcript.steps:
        if (number := step.call.step) in cells:
            seen = (effect.hazard for effect in transcript.state.effects if effect.step == number)
            hazards = [*_on_variables(step), *step.hazards, *seen]
            yield from in_words((each for each in hazards if with_variables or each.outside), f"step {number}")


def _on_variables(step: Step) -> Iterator[Hazard]:
    if changes := step.result and step.result.changes:
        if names := [name for name in changes.bound if name != "_"]:
            yield Hazard(kind="variable", reason=f"sets or changes {', '.join(names)}")
        if changes.deleted:
            yield Hazard(kind="variable", reason=f"deletes {', '.join(changes.deleted)}")


def in_words(hazards: Iterable[Hazard], where: str) -> Iterator[str]:
    distinct = {(each.kind, each.subject or each.reason): each.reason for each in hazards}
    return (f"{one_line(reason, 200)} ({where})" for reason in distinct.values())


def agreement(variable: str, preamble: str, does: Sequence[str]) -> str:
    """Return the source of the cell in which the reader agrees. No path with a line break leaves its comment."""
    lines = [f"# {printable(one_line(preamble, 300))}"]
    if does:
        lines.append("# Running the code will again do these things:")
        lines += (f"#   - {printable(one_line(each, 300))}" for each in does)
    return "\n".join([*lines, "", CHOICE.format(variable=variable), HALT.format(variable=variable)])


def guarded(source: str, variable: str) -> str:
    """Return a cell that does nothing until the reader has agreed."""
    return f"{HALT.format(variable=variable)}\n{movable(source)}"


def movable(source: str) -> str:
    """Return the code without what IPython understands only at the top of a cell, such as `%%bash` or an indent."""
    from IPython.core.inputtransformer2 import TransformerManager  # the server starts without IPython

    transforms: list[Any] = TransformerManager().cleanup_transforms
    lines = source.splitlines(keepends=True)
    for transform in transforms:
        lines = transform(lines)
    if not lines or not lines[0].startswith("%%"):
        return "".join(lines)
    magic, _, arguments = lines[0].removeprefix("%%").rstrip().partition(" ")
    body = ast.Constant("".join(lines[1:]).removesuffix("\n") + "\n")
    in_triple_quotes = ast.unparse(ast.Module([ast.Expr(body)], []))  # written as a docstring, it keeps its lines
    return f"get_ipython().run_cell_magic({magic!r}, {arguments!r}, {in_triple_quotes})"
