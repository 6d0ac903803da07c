"""A *handle* is a figure, or a file that is open for writing. What is done with one belongs to its opening.

Observation cannot link them: `close()` changes no variable, and a buffered write changes no file.
"""

import ast
import re

from jazz_nb.slicing.statements import Statement

OPENS_FOR_WRITING = re.compile(
    r"""(?x) \b (?: open | \w+File ) \( .* ["'] (?: [wax] | r\+ ) [bt+]* ["']
           | \b (?: \w+Writer | PdfPages | Workbook ) \("""
)
_ONLY_GIVES_OUT = {"display", "save", "savefig", "show", "write_html", "write_image"}


class Handles:
    def __init__(self) -> None:
        self._openers: dict[str, set[Statement]] = {}  # of each handle, and of what is made from it, such as its axes
        self._latest: set[Statement] = set()  # pyplot draws on the latest figure of its step

    def follow(self, statement: Statement) -> None:
        """Make the statement a mate of those that opened the handles which it uses."""
        openers = {opener for name in statement.reads for opener in self._openers.get(name, ())}
        current = {each for each in self._latest if statement.draws and each.step and each.step == statement.step}
        if _may_change_a_handle(statement):
            for opener in openers | current:
                opener.mates.add(statement)
        if isinstance(statement.node, ast.Assign) and (statement.draws or OPENS_FOR_WRITING.search(statement.text)):
            openers.add(statement)
            self._latest = {statement} if statement.draws else self._latest
        self._openers |= dict.fromkeys(statement.assigns, openers)


def _may_change_a_handle(statement: Statement) -> bool:
    match statement.node:
        case ast.Expr(ast.Call(ast.Name("print"), keywords=keywords)):
            return any(keyword.arg == "file" for keyword in keywords)
        case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(attr=name))):
            return name not in _ONLY_GIVES_OUT
    return bool(statement.calls or statement.stores)
