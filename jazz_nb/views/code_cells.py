"""A run's code as cells, which an exported notebook has and so does "Insert code", and the reader's agreement to it.

A cell that raises halts Run All. It does not halt Shift+Enter, and cells can be run in any order. So a first cell lists
what the code does and holds the agreement, and every other cell begins with a line that raises without it. That
includes the cells that were harmless in the run: one that found its file in place may write it the next time.
"""

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from jazz_nb.common.formatting import one_line, printable
from jazz_nb.record.hazards import Hazard
from jazz_nb.views.transcript import Step, Transcript
from jazz_nb.views.wire import Wire

LEFTOVER = "# Step {step} was cut off. This is the part of it that had finished, and that later steps need.\n{code}"
UNSIGNED = "This code may be another user's, and may do more than its record says. Read every cell before you agree."
HALT = 'if not globals().get("{variable}"): raise RuntimeError("Agree first, in the cell that sets {variable}.")'
CHOICE = "{variable} = False  # Set this to True if you want that, and run this cell."


class CodeCell(Wire):
    source: str
    tags: list[str]


def is_whole_cell(step: Step) -> bool:
    """Whether its code finished or raised. Any other step could hang if run again, or do more than it did."""
    return bool(step.code) and step.phase in ("ok", "error", "rejected")


def code_cells(transcript: Transcript) -> dict[int, CodeCell]:
    """Return the cell of each step that has one, by the step's number and in the order in which they ran."""
    leftovers = _leftovers(transcript)
    cells = {}
    for step in transcript.steps:
        number = step.call.step
        if is_whole_cell(step):
            cells[number] = CodeCell(source=step.code or "", tags=["raises-exception"] if step.phase == "error" else [])
        elif number in leftovers:
            cells[number] = CodeCell(source=LEFTOVER.format(step=number, code=leftovers[number]), tags=[])
    return cells


def _leftovers(transcript: Transcript) -> dict[int, str]:
    """Return, for each step that was cut off, those of its finished statements that later steps need."""
    from jazz_nb.keep.slicing import steps  # it needs IPython, and the server starts without that
    from jazz_nb.keep.slicing.backward import Program

    ran = [step for step in transcript.ran_steps if step.call.code is not None]
    cut_off = {step.call.step for step in ran} - {step.call.step for step in transcript.steps if is_whole_cell(step)}
    if not cut_off:
        return {}
    program = Program()
    steps.add_run(program, ran, transcript.state.run_changes, steps.result_name(transcript.state, ran))
    found = program.slice((), pinned={each for each in program.statements if each.step not in cut_off})
    by_step = groupby(found.statements, lambda each: each.step or 0)
    return {step: "\n".join(each.text for each in own) for step, own in by_step if step in cut_off}


@dataclass(frozen=True, slots=True)
class Agreement:
    variable: str
    preamble: str
    consequences: Sequence[str]

    def cell(self) -> str:
        """Return the source of the cell in which the reader agrees."""
        comments = [f"# {_on_one_line(self.preamble)}"]
        if self.consequences:
            comments.append("# Running the code will again do these things:")
            comments += (f"#   - {_on_one_line(each)}" for each in self.consequences)
        return "\n".join([*comments, "", CHOICE.format(variable=self.variable), HALT.format(variable=self.variable)])

    def guarding(self, source: str) -> str:
        """Return a cell that does nothing until the reader has agreed."""
        return f"{HALT.format(variable=self.variable)}\n{_movable(source)}"


def hazards_of(transcript: Transcript) -> dict[int, list[Hazard]]:
    """Return what each step did or was expected to do. What did not happen in the run may happen the next time."""
    found = {step.call.step: list(step.hazards) for step in transcript.steps}
    for effect in transcript.state.effects:
        found.setdefault(effect.step, []).append(effect.hazard)
    return found


def consequences_of(hazards: Iterable[Hazard], where: str) -> Iterator[str]:
    distinct = {(each.kind, each.subject or each.reason): each.reason for each in hazards}
    return (f"{one_line(reason, 200)} ({where})" for reason in distinct.values())


def _on_one_line(text: str) -> str:
    """Keep a path that holds a line break from leaving its comment."""
    return printable(one_line(text, 300))


def _movable(source: str) -> str:
    """Return the code without what IPython understands only at the top of a cell, such as `%%bash` or an indent."""
    from IPython.core.inputtransformer2 import TransformerManager  # the server starts without IPython

    transforms: list[Any] = TransformerManager().cleanup_transforms
    lines = source.splitlines(keepends=True)
    for transform in transforms:
        lines = transform(lines)
    if not lines or not lines[0].startswith("%%"):
        return "".join(lines)
    magic, _, arguments = lines[0].removeprefix("%%").rstrip().partition(" ")
    body = "".join(lines[1:]).removesuffix("\n") + "\n"
    return f"get_ipython().run_cell_magic({magic!r}, {arguments!r}, {_in_triple_quotes(body)})"


def _in_triple_quotes(text: str) -> str:
    """Return a literal that keeps its lines, so that it can be read. That is how `ast` writes a docstring."""
    return ast.unparse(ast.Module([ast.Expr(ast.Constant(text))], []))
