"""A slice as the text of one cell."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, takewhile

from jazz_nb.common.formatting import one_line, printable
from jazz_nb.keep.goals import Goal
from jazz_nb.keep.slicing.statements import ANYTHING, SETTINGS, Executed


def text(statements: Sequence[Executed], goal: Goal, imports: Sequence[str]) -> str:
    """`imports` give the modules that the run had from the user. Each step is a paragraph."""
    moved = _movable_imports(statements)
    opening = [*imports, *(each.text for each in moved)]
    if any("display" in each.called or goal.showing.get(each) == "display" for each in statements):
        opening.append("from IPython.display import display")
    if goal.plotting and not any("plt" in each.may_bind for each in moved):
        opening.append("import matplotlib.pyplot as plt")
    opening.sort(key=lambda line: "__future__" not in line)
    steps = groupby((each for each in statements if each not in moved), lambda each: each.step)
    paragraphs = [dict.fromkeys(opening), *(_lines(list(own), goal) for _, own in steps)]
    return "\n\n".join(filter(None, map("\n".join, paragraphs)))


def printing(expression: str, is_drawn: bool) -> str:
    """Return the statement that shows one of an answer's expressions, with what it is made of as its label."""
    value = labelled = ast.parse(expression.strip(), mode="eval").body
    if isinstance(value, ast.JoinedStr):
        labelled = next((part.value for part in value.values if isinstance(part, ast.FormattedValue)), value)
    label = f"{one_line(ast.unparse(labelled), 60)}:"
    return f"display({ast.unparse(value)})" if is_drawn else f"print({label!r}, {ast.unparse(value)})"


def comment(text: str) -> str:
    """Return text as one comment, in which Python finds no declaration of an encoding."""
    return "# " + re.sub(r"coding(?=[:=])", "coding ", printable(one_line(text, 600)))


def _lines(own: Sequence[Executed], goal: Goal) -> Iterator[str]:
    """One cell does not show each step's last value, nor close its figures. So the script says both in full."""
    for each in own:
        match each.node:
            case ast.Expr(value) if each in goal.showing:
                yield f"{goal.showing[each]}({ast.unparse(value)})"
            case ast.FunctionDef() | ast.ClassDef() if each is not own[-1]:
                yield f"{each.text}\n"
            case _:
                yield each.text
    drawing = [each for each in own if "print" not in each.called]
    if own[0].step in goal.plotting and not any("show" in each.called for each in drawing[-1:]):
        yield "plt.show()"


def _movable_imports(statements: Sequence[Executed]) -> list[Executed]:
    """Return the imports that mean the same at the top: nothing prepares them, and their names mean nothing else."""
    meanings: dict[str, set[str]] = {}
    for each in statements:
        for name, meaning in _meanings(each).items():
            meanings.setdefault(name, set()).add(meaning)

    def prepares_no_import(each: Executed) -> bool:
        is_a_setting = SETTINGS in each.alters and each.statement.loads - {"pd", "np", "plt", "sns"}
        return not (is_a_setting or ANYTHING in each.alters or any(thing.endswith(".py") for thing in each.alters))

    imports = [each for each in statements if each.is_an_import and all(len(meanings[n]) == 1 for n in each.may_bind)]
    early = set(takewhile(prepares_no_import, statements))
    texts = {each.text for each in imports if each in early or "__future__" in each.text}
    return [each for each in imports if each.text in texts]


def _meanings(each: Executed) -> Mapping[str, str]:
    """Return, for each name that it binds, a text that two statements share if they give it the same value."""
    match each.node:
        case ast.Import(names):
            return {one.asname or one.name.split(".")[0]: one.name if one.asname else "" for one in names}
        case ast.ImportFrom(module, names):
            return {one.asname or one.name: f"{module}.{one.name}" for one in names}
    return dict.fromkeys(each.may_bind, each.text)
