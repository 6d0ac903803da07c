"""What a walk has found so far, and what its parts need of one another."""

import ast
from collections.abc import Collection
from functools import cached_property
from typing import Any, Protocol

from jazz_nb.core.formatting import one_line, printable
from jazz_nb.core.hazards import Hazard, HazardKind
from jazz_nb.kernel.risk import objects
from jazz_nb.kernel.risk.lifting import Lifter
from jazz_nb.kernel.risk.refs import ABSENT, HOLE, Args, Data, Named, Refs
from jazz_nb.kernel.risk.scopes import NameScope
from jazz_nb.kernel.variables import visible
from jazz_nb.runtime.secrets import mask

MOST_WORK = 30_000  # expressions and calls
LONGEST_QUOTE = 100


class TooMuch(Exception):
    """The code is too large or too deep to judge."""


class Findings:
    def __init__(self, namespace: dict[str, Any], users: Collection[str]) -> None:
        self.hazards: dict[tuple[HazardKind, str, str], Hazard] = {}
        self.reads: set[str] = set()
        self.binds: set[str] = set()
        self.paths: set[str] = set()
        self.stored: set[Named] = set()  # library functions that were put somewhere
        self.called: set[Named] = set()
        self.running: list[ast.AST] = []
        self.top = NameScope(live=namespace)
        self.lift = Lifter(self.top)
        self._namespace, self._users = namespace, users
        self._changed: set[Data] = set()
        self._work = 0

    def spend(self) -> None:
        self._work += 1
        if self._work > MOST_WORK:
            raise TooMuch

    def add(self, kind: HazardKind, subject: str, reason: str) -> None:
        """`reason` may have a `{}` for the subject, of which it shows as much as is known."""
        subject = mask(subject).encode(errors="replace").decode()  # a journal cannot hold a lone surrogate
        quote = printable(one_line(subject.replace(HOLE, "…"), LONGEST_QUOTE))
        reason = reason.replace("{}", quote if quote.strip("…") else "(not known until it runs)")
        hazard = Hazard(kind=kind, subject="" if HOLE in subject else subject, reason=reason)
        self.hazards.setdefault((kind, hazard.subject, "" if hazard.subject else reason), hazard)

    def has(self, kind: HazardKind) -> bool:
        return any(hazard.kind == kind for hazard in self.hazards.values())

    def bind(self, name: str, reason: str | None = "replaces your variable {}") -> None:
        self.binds.add(name)
        is_users = name in self._users and name != "_"
        if reason and is_users and not objects.is_scratch_figure(self._namespace.get(name)):
            self.add("variable", name, reason)

    def change(self, value: Refs) -> None:
        """Notes a change in place, for every name that would see it."""
        for ref in value:
            if isinstance(ref, Data) and ref not in self._changed:
                self._changed.add(ref)
                if ref.live is not ABSENT:
                    for name in objects.sharing(ref.live, self._variables):
                        self.bind(name, "changes your variable {} in place")
                self.change(ref.within)

    @cached_property
    def _variables(self) -> dict[str, Any]:
        users = {name: self._namespace[name] for name in self._users if name in self._namespace}
        return visible(self._namespace) | users


class Judge(Protocol):
    findings: Findings
    scope: NameScope

    def call(self, callee: Refs, arguments: Args) -> Refs: ...

    def evaluate(self, node: ast.expr) -> Refs: ...

    def walk(self, body: list[ast.stmt] | ast.expr, scope: NameScope) -> Refs: ...

    def assign(self, name: str, value: Refs) -> None: ...
