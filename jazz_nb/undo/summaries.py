"""What a run changed, in words that a person can check against their data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from jazz_nb.common.formatting import listed, plural
from jazz_nb.record.changes import Column, FileState, Outline, RunChanges

MOST_NAMED = 4  # columns or keys, beyond which they are only counted
PERHAPS_A_THREADS = "a thread or a widget of yours may have done that"
PERHAPS_ANOTHERS = "another program may have done that"


@dataclass(frozen=True, slots=True)
class Change:
    """A variable of the user's, or a file, that a run changed, made or deleted."""

    name: str
    summary: str
    kind: Literal["variable", "file"]


def changes_of(run_changes: RunChanges) -> list[Change]:
    changes = []
    for name in sorted(run_changes.changed):
        if is_users(run_changes, name):
            doubt = f"; {PERHAPS_A_THREADS}" if name in run_changes.unclear else ""
            changes.append(Change(name, _of_variable(run_changes, name) + doubt, "variable"))
    for key in run_changes.changed_files:
        former, left = run_changes.former_files[key], run_changes.left_files[key]
        doubt = f"; {PERHAPS_ANOTHERS}" if left.is_unclear else ""
        changes.append(Change(former.name or key, _of_file(former.state, left) + doubt, "file"))
    return changes


def is_users(run_changes: RunChanges, name: str) -> bool:
    former = run_changes.former.get(name)
    return name != "_" and not (former and former.is_agents)


def _of_variable(run_changes: RunChanges, name: str) -> str:
    old = run_changes.former[name].outline if name in run_changes.former else None
    if run_changes.latest[name] is None:
        return f"deleted; it was {_describe(old)}" if old else "deleted"
    if old is None or name not in run_changes.outlines:
        return "changed"
    if run_changes.fingerprint(name) == run_changes.before[name]:
        return "replaced or changed, in parts that cannot be compared"
    return "; ".join(_differences(old, run_changes.outlines[name])) or "its contents changed"


def _describe(outline: Outline) -> str:
    if outline.text:
        return outline.text
    if len(outline.shape) > 1 and not outline.columns:
        return f"{outline.kind} of shape {outline.shape}"
    return f"{outline.kind} of {plural(outline.shape[0], outline.unit)}" if outline.shape else outline.kind


def _differences(old: Outline, new: Outline) -> Iterator[str]:
    if old.kind != new.kind or old.text != new.text:
        yield f"{_describe(old)} → {_describe(new)}"
        return
    has_same_length = old.shape[:1] == new.shape[:1]
    if old.shape != new.shape and not old.columns and max(len(old.shape), len(new.shape)) != 1:
        yield f"shape {old.shape} → {new.shape}"
    elif not has_same_length and old.shape and new.shape:
        yield f"{old.shape[0]:,} → {plural(new.shape[0], new.unit)}"
    if old.index != new.index:
        yield f"indexed by {_names(new.index)}" if new.index else f"no longer indexed by {_names(old.index)}"
    yield from _of_columns(old.columns, new.columns, has_same_length)
    yield from _counted([key for key in new.keys if key not in old.keys], "key", "added")
    yield from _counted([key for key in old.keys if key not in new.keys], "key", "removed")
    yield from _counted([key for key, now in new.keys.items() if old.keys.get(key, now) != now], "key", "changed")


def _of_columns(old: Sequence[Column], new: Sequence[Column], has_same_rows: bool) -> Iterator[str]:
    pairs = _paired(old, new)
    renamed = [f"`{before.name}` to `{after.name}`" for before, after in pairs if before.name != after.name]
    if renamed:
        yield f"renamed {', '.join(renamed)}" if len(renamed) <= 2 else f"{len(renamed)} columns renamed"
    kept = {id(column) for pair in pairs for column in pair}
    yield from _counted([column.name for column in new if id(column) not in kept], "column", "added")
    yield from _counted([column.name for column in old if id(column) not in kept], "column", "removed")
    retyped = [
        f"`{after.name}` from {before.kind} to {after.kind}" for before, after in pairs if before.kind != after.kind
    ]
    if retyped:
        yield listed(retyped, most=MOST_NAMED)
    gaps = [
        f"`{after.name}` {before.missing:,} → {after.missing:,}"
        for before, after in pairs
        if before.missing != after.missing
    ]
    if gaps:
        yield f"missing values: {listed(gaps, most=MOST_NAMED)}"
    edited = [after.name for before, after in pairs if before.kind == after.kind and before.digest != after.digest]
    if edited and has_same_rows:
        yield f"values or their order changed in {_names(edited)}"


def _paired(old: Sequence[Column], new: Sequence[Column]) -> list[tuple[Column, Column]]:
    """Find what each old column has become: the one of its name, else of its content, else of its spelling."""
    pairs = []
    unmatched = list(old)
    free = list(new)
    for trait in (lambda c: c.name, lambda c: c.digest, lambda c: "".join(filter(str.isalnum, c.name.lower()))):
        offered: dict[str, list[Column]] = {}
        for column in free:
            offered.setdefault(trait(column), []).append(column)
        found = [(column, offered[trait(column)].pop(0)) for column in unmatched if offered.get(trait(column))]
        taken = {id(column) for pair in found for column in pair}
        unmatched = [column for column in unmatched if id(column) not in taken]
        free = [column for column in free if id(column) not in taken]
        pairs += found
    return pairs


def _counted(names: Sequence[str], noun: str, verb: str) -> Iterator[str]:
    if names:
        yield f"{_names(names)} {verb}" if len(names) <= MOST_NAMED else f"{plural(len(names), noun)} {verb}"


def _names(names: Sequence[str]) -> str:
    return listed([f"`{name}`" for name in names], most=MOST_NAMED)


def _of_file(old: FileState, new: FileState) -> str:
    if old.kind == "absent":
        return f"made, {_describe_file(new)}"
    if new.kind == "absent":
        return f"deleted; it was {_describe_file(old)}"
    if (old.kind, old.fingerprint) == (new.kind, new.fingerprint):
        return f"renamed to {new.spelling}" if new.spelling else f"permissions {old.mode:o} → {new.mode:o}"
    if old.kind != "file" or new.kind != "file":
        return f"{_describe_file(old)} → {_describe_file(new)}"
    size = f"{old.size:,} → {plural(new.size, 'byte')}" if old.size != new.size else "other contents, of the same size"
    if old.lines is None or new.lines is None or old.lines == new.lines:
        return size
    return f"{old.lines:,} → {plural(new.lines, 'line')}; {size}"


def _describe_file(state: FileState) -> str:
    if state.kind == "file":
        return plural(state.size, "byte") if state.lines is None else plural(state.lines, "line")
    return f"a link to {state.fingerprint}" if state.kind == "link" else f"a {state.kind}".replace("other", "device")
