"""The items of containers, frames and arrays: what reading one gives, and whether it is a view or a copy."""

from jazz_nb.kernel.risk import objects
from jazz_nb.kernel.risk.values import ABSENT, CONTAINERS, Guess, constant, join, settled, text


def contents(whole: Guess) -> Guess:
    """Return all that a subscript may give."""
    if whole.family in ("text", "path", "scalar"):
        return text(family=whole.family)
    if whole.family == "array" and objects.static(whole.live, "ndim") == 1:
        return Guess("scalar")
    if not (whole.entries or whole.held):
        family = whole.family if whole.family in ("array", "figure", "foreign") else "data"
        whole.held.append(Guess(family, within=() if whole.family in CONTAINERS else whole.within, label=whole.label))
    return join(*map(settled, filter(None, (*whole.entries.values(), whole.held))))


def elements(whole: Guess) -> Guess:
    """Return what iterating gives."""
    if whole.family == "dict":
        return join(*map(constant, whole.entries), *([Guess("scalar")] if whole.held or not whole.entries else []))
    return Guess("scalar") if whole.family in ("frame", "namespace") else contents(whole)


def item(whole: Guess, key: Guess) -> Guess:
    axes = (key.parts if key.family == "tuple" else None) or [key]
    is_slice = any(axis.family == "slice" for axis in axes)
    match whole.family:
        case "list" | "tuple" if is_slice:
            return Guess(whole.family, [contents(whole)])
        case "frame" | "array" if any(axis.family not in ("scalar", "slice", "text") for axis in axes):
            return Guess(whole.family)  # a mask or a list of positions gives a copy
        case "array" if is_slice:
            return Guess("array", within=whole.within)
        case "array" if objects.static(whole.live, "ndim") == len(axes):
            return Guess("scalar")
        case "frame":
            is_column = not (is_slice or whole.method or whole.label.endswith(".Series") or type(key.constant) is int)
            return Guess("frame", within=whole.within if is_column else ())
        case "table":
            return Guess("table")
    if key.constant is not ABSENT and key.constant in whole.entries:
        return join(settled(whole.entries[key.constant]), *whole.held)
    return contents(whole)


def put(whole: Guess, added: Guess, key: Guess | None = None) -> None:
    """Store an item at a key, or else at the end. Frames and arrays copy what they are given."""
    if whole.family == "dict" and key and key.constant is not ABSENT:
        whole.entries.setdefault(key.constant, []).append(added)
    elif whole.family == "list" and key:
        whole.held = [contents(whole), added]
        whole.entries = {}
    elif whole.family in CONTAINERS:
        whole.held.append(added)


def shallow_copy(whole: Guess) -> Guess:
    if whole.family not in CONTAINERS:
        return Guess(whole.family, label=whole.label, inherits=whole.inherits)
    return Guess(whole.family, list(whole.held), entries={key: list(stored) for key, stored in whole.entries.items()})
