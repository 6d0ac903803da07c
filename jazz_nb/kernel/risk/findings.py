"""What a walk has found so far."""

from collections.abc import Collection, Iterable
from functools import cached_property

from jazz_nb.core.formatting import one_line, printable
from jazz_nb.core.hazards import Hazard, HazardKind
from jazz_nb.kernel.risk import objects
from jazz_nb.kernel.risk.values import HOLE, Guess
from jazz_nb.kernel.shell import Namespace
from jazz_nb.kernel.variables import visible
from jazz_nb.runtime.secrets import mask

LONGEST_QUOTE = 100


class TooMuch(Exception):
    """The code is too large or too deep to judge."""


class Findings:
    def __init__(self, namespace: Namespace, users: Collection[str]) -> None:
        self.namespace = namespace
        self.hazards: dict[tuple[HazardKind, str, str], Hazard] = {}
        self.binds: set[str] = set()
        self._users = users
        self._sharing: dict[int, tuple[object, list[str]]] = {}  # keeps the object, or its id could be reused

    def add(self, kind: HazardKind, subject: str, reason: str, unseen: bool = False) -> None:
        """`reason` may have a `{}` for the subject, of which it shows as much as is known."""
        subject = mask(subject).encode(errors="replace").decode()  # a journal cannot hold a lone surrogate
        quote = printable(one_line(subject.replace(HOLE, "…"), LONGEST_QUOTE))
        reason = reason.replace("{}", quote if quote.strip("…") else "(not known until it runs)")
        hazard = Hazard(kind=kind, subject="" if HOLE in subject else subject, reason=reason, unseen=unseen)
        key = (kind, hazard.subject, "" if hazard.subject else reason)
        if unseen or key not in self.hazards:
            self.hazards[key] = hazard

    def bind(self, name: str, reason: str | None) -> None:
        self.binds.add(name)
        if reason and self._is_minded(name):
            self.add("variable", name, reason)

    def change(self, value: Guess) -> None:
        """Note a change in place, for every name that would see it."""
        for name in self._names_of([value]):
            self.bind(name, "changes your variable {} in place")

    def users_among(self, values: Iterable[Guess]) -> list[str]:
        """Return the user's variables that would change with these values."""
        return list(filter(self._is_minded, self._names_of(values)))

    def _is_minded(self, name: str) -> bool:
        return name in self._users and name != "_" and not objects.is_scratch_figure(self.namespace.get(name))

    def _names_of(self, values: Iterable[Guess]) -> list[str]:
        names: list[str] = []
        for thing in (thing for value in values for thing in value.within):
            if id(thing) not in self._sharing:
                self._sharing[id(thing)] = (thing, list(objects.sharing(thing, self._variables)))
            names += self._sharing[id(thing)][1]
        return list(dict.fromkeys(names))

    @cached_property
    def _variables(self) -> Namespace:
        users = {name: self.namespace[name] for name in self._users if name in self.namespace}
        return visible(self.namespace) | users
