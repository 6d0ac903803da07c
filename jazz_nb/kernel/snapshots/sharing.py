"""Which variables have parts in common, such as a list of rows and a selection from it, or an array and its view.

A pickle keeps what is shared within it, except between arrays. So variables that are saved at the same time and share
parts are *mates*, and go into one file. Any other sharing is lost on loading, and is noted so that it can be named.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

from jazz_nb.core.changes import Saved
from jazz_nb.kernel import kinds, parts

MOST_NAMED = 5


class Sharing:
    """`values` has one name for each object. `owners` are the names of all objects that are variables, by id."""

    def __init__(self, values: Mapping[str, Any], owners: Mapping[int, str]) -> None:
        self._owners = owners
        self._parts = {name: parts.parts_of(value, leaves=owners) for name, value in values.items() if len(values) > 1}
        holders: dict[int, list[str]] = defaultdict(list)
        for name, found in self._parts.items():
            for key in found:
                holders[key].append(name)
        self._holders = {key: names for key, names in holders.items() if len(names) > 1}

    def mates(self, names: Collection[str]) -> dict[str, list[str]]:
        """Return, for each of these variables that has mates among them, its whole group."""
        groups: dict[str, list[str]] = {}
        for holders in {tuple(holders) for key, holders in self._holders.items() if self._makes_mates(key)}:
            joined = sorted({mate for name in holders if name in names for mate in groups.get(name, [name])})
            groups |= dict.fromkeys(joined if len(joined) > 1 else (), joined)
        return groups

    def lost(self, names: Collection[str], saved: Mapping[str, Saved]) -> dict[str, tuple[str, ...]]:
        """Return, for each of these variables, the others with which it will share no memory once it is loaded."""
        lost: dict[str, set[str]] = defaultdict(set)
        cases = {(self._owners.get(key), self._is_view(key), tuple(each)) for key, each in self._holders.items()}
        for owner, is_view, holders in cases:
            # A file that refers to a variable has the very part that the variable has.
            apart = [name for name in holders if name not in saved or owner not in saved[name].needs]
            places = {name: name if is_view else _place(name, saved) for name in apart}
            for name in set(apart).intersection(names):
                lost[name].update(other for other in apart[: MOST_NAMED + 1] if places[other] != places[name])
        return {name: tuple(sorted(others)[:MOST_NAMED]) for name, others in lost.items()}

    def _makes_mates(self, key: int) -> bool:
        """A part that is itself a variable can be referred to, unless it refers back."""
        if (owner := self._owners.get(key)) is None:
            return not self._is_view(key)
        held = {self._owners.get(part) for part in self._parts.get(owner, ())}
        return any(name != owner and name in held for name in self._holders[key])

    def _is_view(self, key: int) -> bool:
        """Whether the part is an array, of which one of its holders has a view that another lacks."""
        return any(self._holders.get(view) != self._holders[key] for view in self._views.get(key, ()))

    @cached_property
    def _views(self) -> dict[int, set[int]]:
        views = defaultdict(set)
        for found in self._parts.values():
            for key, part in found.items():
                if kinds.is_a(part, "numpy", "ndarray"):
                    views[id(part.base)].add(key)
        return views


def _place(name: str, saved: Mapping[str, Saved]) -> str:
    return saved[name].file if name in saved and saved[name].member is not None else name
