"""The *set-up* of a run: those of the statements that ran before it on which its inputs depend."""

import ast
import builtins
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from jazz_nb.analysis.scopes import declared_global
from jazz_nb.keep.slicing import steps
from jazz_nb.keep.slicing.backward import Program
from jazz_nb.keep.slicing.statements import ANYTHING, SETTINGS, Executed, top_level, unwrapped
from jazz_nb.record.cells import PastCell
from jazz_nb.views.transcript import Transcript

_IMPORTS_US = re.compile(r"(from|import) jazz_nb\b")
_IN_EVERY_KERNEL = {*vars(builtins), "display", "get_ipython"}


@dataclass(frozen=True, slots=True)
class SetupCell:
    cell: PastCell
    statements: list[Executed]  # all of its own
    needed: set[int]  # by their places among those


@dataclass(frozen=True, slots=True)
class Setup:
    cells: list[SetupCell]
    missing: set[str]  # the wanted names that no cell surely gives, and what those cells need in turn
    unmet: set[str]  # those of them without which the cells themselves would fail


def setup_for(wanted: set[str], past: Mapping[PastCell, Transcript | None]) -> Setup:
    """`past` has the cells in order, each agent cell with its run if that can be read."""
    program = Program()
    own: list[list[Executed]] = []
    ours = {"_agent", "jazz_nb"}
    for cell, run in past.items():
        known = len(program.statements)
        if not cell.run:
            for statement in _finished(cell):
                if _IMPORTS_US.match(ast.unparse(statement.node)):
                    ours |= statement.may_bind
                elif not statement.reads & ours:  # an export runs without jazz_nb
                    ours -= statement.binds
                    program.add(statement)
        elif run:
            _add_run(program, run)
        own.append(program.statements[known:])
    found = program.slice({*wanted, SETTINGS})
    kept = set(found.statements)
    cells = (
        SetupCell(cell, statements, {place for place, each in enumerate(statements) if each in kept})
        for cell, statements in zip(past, own, strict=True)
    )
    assigned = {name for each in kept for name in each.may_bind}
    missing = found.inputs - assigned
    return Setup([cell for cell in cells if cell.needed], missing, missing & _loaded_by(kept))


def _loaded_by(statements: set[Executed]) -> set[str]:
    """Return the variables that the statements load, or none if there is no telling what they bind."""
    if any(ANYTHING in each.alters for each in statements):
        return set()
    declared = {name for each in statements for name in declared_global(each.node)}
    return (
        {name for each in statements for name in each.statement.loads | each.statement.defers}
        - declared
        - _IN_EVERY_KERNEL
    )


def _finished(cell: PastCell) -> Iterator[Executed]:
    """All that is known of a cell is where it failed, and whether its last statement gave a value."""
    statements = top_level(cell.source)
    for statement in statements:
        for inner in unwrapped(statement) if cell.failed_at is None or statement.last_line < cell.failed_at else ():
            executed = Executed(inner)
            executed.is_shown = statement is statements[-1] and cell.gave_a_value
            yield executed


def _add_run(program: Program, run: Transcript) -> None:
    steps.add_run(program, run.state, run.ran_steps)
    if run.state.into and run.status == "done" and not run.state.value:
        for statement in top_level(f"{run.state.into} = {run.answer!r}"):
            program.add(Executed(statement))
