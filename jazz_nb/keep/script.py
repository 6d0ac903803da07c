"""A slice as the text of one cell."""

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from jazz_nb.common.formatting import one_line, printable
from jazz_nb.keep.goals import Goal
from jazz_nb.keep.slicing.backward import Slice
from jazz_nb.keep.slicing.statements import ANYTHING, SETTINGS, Executed, top_level
from jazz_nb.keep.slicing.steps import writes_a_file
from jazz_nb.record.events import RanStep

_FUTURE = "from __future__"
_PYPLOT = "import matplotlib.pyplot as plt"


class Script:
    """One cell does not show each step's last value, nor close its figures. So the script says both in full."""

    def __init__(self, statements: Sequence[Executed], steps: Sequence[RanStep], goal: Goal) -> None:
        self.pinned: set[Executed] = set()  # those that show what the goal wants shown
        self._showing: dict[Executed, str] = {}  # a step's last expression -> the function that shows it
        self._drawing = {step.call.step for step in steps if _draws_with_pyplot(step, goal)}
        by_step = {step: list(own) for step, own in groupby(statements, lambda each: each.step)}
        for step in steps:
            if own := by_step.get(step.call.step):
                self._pin(own, step, goal)

    def text(self, found: Slice, imports: Mapping[str, str]) -> str:
        """`imports` has the statement that gives each of the user's modules."""
        moved = _movable_imports(found, imports)
        statements = [each for each in found.statements if each not in moved]
        opening = [imports[name] for name in sorted(found.inputs & imports.keys())]
        opening += (ast.unparse(each.node) for each in moved)
        opening.sort(key=lambda line: _FUTURE not in line)
        steps = ["\n".join(self._lines(list(own))) for _, own in groupby(statements, lambda each: each.step)]
        if any("display" in each.called or self._showing.get(each) == "display" for each in statements):
            opening.append("from IPython.display import display")
        if self._drawing and not any(_PYPLOT in text for text in steps[:1]):
            opening.append(_PYPLOT)
        return "\n\n".join(filter(None, ["\n".join(dict.fromkeys(opening)), *steps]))

    def _pin(self, own: list[Executed], step: RanStep, goal: Goal) -> None:
        displays = [each.output for each in goal.displays if each.step == step.call.step]
        is_printing = step.call.step in goal.printing
        if displays:
            self.pinned.update(each for each in own if each.may_display)
        if is_printing:
            self.pinned.update(each for each in own if each.shows)
        value = next((each for each in step.result.outputs if each.node["output_type"] == "execute_result"), None)
        is_wanted = value and (value in displays or is_printing) and step.call.step not in self._drawing
        if is_wanted and isinstance(own[-1].node, ast.Expr):
            self._showing[own[-1]] = "display" if value in displays else "print"
            self.pinned.add(own[-1])

    def _lines(self, own: list[Executed]) -> Iterator[str]:
        for each in own:
            match each.node:
                case ast.Expr(value) if each in self._showing:
                    yield f"{self._showing[each]}({ast.unparse(value)})"
                case ast.FunctionDef() | ast.ClassDef() if each is not own[-1]:
                    yield f"{each.text}\n"
                case _:
                    yield each.text
        if own[0].step in self._drawing and "show" not in own[-1].called:
            yield "plt.show()"


def comment(text: str) -> str:
    """Return text as one comment, in which Python finds no declaration of an encoding."""
    return "# " + re.sub(r"coding(?=[:=])", "coding ", printable(one_line(text, 400)))


def _movable_imports(found: Slice, imports: Mapping[str, str]) -> list[Executed]:
    """Return the imports that mean the same at the top."""
    statements = found.statements
    if any(SETTINGS in each.alters or ANYTHING in each.alters or writes_a_file(each) for each in statements):
        return [each for each in statements if _FUTURE in each.text and each.is_an_import]
    meanings = defaultdict(set, {name: {imports.get(name, "")} for name in found.inputs})
    for each in statements:
        for name in each.may_bind:
            meanings[name].add(_meaning(each, name))
    return [
        each for each in statements if each.is_an_import and all(len(meanings[name]) == 1 for name in each.may_bind)
    ]


def _meaning(statement: Executed, name: str) -> str:
    """Return a text that two statements share if they give the name the same value."""
    match statement.node:
        case ast.Import(names) | ast.ImportFrom(names=names):
            alone = copy.copy(statement.node)
            alone.names = [each for each in names if (each.asname or each.name) == name]
            return ast.unparse(alone) if alone.names else f"import {name}"
    return statement.text


def _draws_with_pyplot(step: RanStep, goal: Goal) -> bool:
    code = step.call.code or ""
    figures = [each.output.node for each in goal.displays if each.step == step.call.step and each.noun == "figure"]
    is_displayed = any(node["output_type"] == "display_data" for node in figures)
    is_drawn = is_displayed or (bool(figures) and any(Executed(each).draws for each in top_level(code)))
    return is_drawn and "Image" not in code
