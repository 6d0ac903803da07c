"""Python's rules for what a name means, over values that are only partly known."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from jazz_nb.kernel.risk.refs import Data, Refs, join

Names = dict[str, Refs]


@dataclass(eq=False)
class NameScope:
    parent: "NameScope | None" = None
    names: Names = field(default_factory=dict)
    live: dict[str, Any] = field(default_factory=dict)  # a module's globals, as they are before the code runs
    function: ast.AST | None = None
    is_comprehension: bool = False
    is_class: bool = False
    declared: "dict[str, NameScope]" = field(default_factory=dict)  # by `global` and `nonlocal`
    returned: Refs = ()
    yielded: Refs = ()

    @property
    def module(self) -> "NameScope":
        return self.parent.module if self.parent else self

    def holder(self, name: str) -> "NameScope":
        """The scope in which `name` is looked up."""
        if name in self.declared:
            return self.declared[name]
        return self if name in self.names or not self.parent else self.parent.holder(name)

    def merge(self, other: Names, lift: Callable[[object], Refs]) -> None:
        """Takes in how another path through the code left the names."""
        for name in self.names.keys() | other.keys():
            ours, theirs = self.names.get(name), other.get(name)
            if ours is not theirs:
                before = lift(self.live[name]) if name in self.live and not (ours and theirs) else ()
                self.names[name] = join(ours or before, theirs or before)

    def is_fixed(self, name: str) -> bool:
        """Whether it is a parameter that keeps the value it was called with."""
        if self.function is None or name not in self.names:
            return False
        uses = (node for node in ast.walk(self.function) if isinstance(node, ast.Name) and node.id == name)
        return all(isinstance(use.ctx, ast.Load) for use in uses)


@dataclass(eq=False, kw_only=True)
class Function(Data):
    """A function whose body can be walked, and the scope that it was defined in."""

    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: NameScope
    defaults: Names
    binding: str = "method"  # or staticmethod, classmethod or property
