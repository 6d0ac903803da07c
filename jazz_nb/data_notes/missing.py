"""Reads from an error which column, key, attribute, name or file was missing, and finds the real ones."""

import ast
import inspect
import linecache
import os
import re
import sys
import traceback
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from types import FrameType
from typing import Any

from jazz_nb.common.libraries import is_library_file
from jazz_nb.data_notes.findings import LABEL, Findings
from jazz_nb.data_notes.nearest import MOST_QUOTED, SAMPLE, nearest
from jazz_nb.values.adapters import adapter_for

# Libraries put a sentence where the key belongs. The keys are in its first clause.
_SENTENCE = re.compile(r" (?:not in index|not found|are in the|do not exist|is not defined|are not)|unable to find")
_END_OF_CLAUSE = re.compile(r"(?<=['\"])[];\n]")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


def explain(error: BaseException, findings: Findings, is_caught: bool) -> None:
    """Note what was missing. A traceback says as much, so then there is a note only if it can name something near."""
    with suppress(Exception):  # as from a value's own `__dir__`. The error itself is what matters
        if isinstance(error, FileNotFoundError):
            _explain_path(error, findings)
        for noun, wanted, real in islice(_missing(error), MOST_QUOTED):
            # Any column may be the one that was meant, but few of a module's names can be.
            found = nearest(wanted, (each for each in real if each != wanted), only_alike=noun not in (LABEL, "key"))
            module = _module_with(wanted, error)
            if found or module or is_caught:
                findings.missed(noun, wanted, found, module)


def _module_with(name: object, error: BaseException) -> str:
    """Return the imported module that exports a name which the code took from another, if only one library does."""
    is_of_a_module = isinstance(error, AttributeError) and inspect.ismodule(error.obj)
    if not (is_of_a_module or isinstance(error, ImportError)):
        return ""
    public = {path: module for path, module in sys.modules.copy().items() if "._" not in f".{path}"}
    paths = [path for path, module in public.items() if name in _exports(module)]
    libraries = {path.partition(".")[0] for path in paths}
    return min(paths, key=len) if len(libraries) == 1 else ""


def _exports(module: object) -> Collection[object]:
    names = inspect.getattr_static(module, "__all__", ())  # `getattr` would load a lazy module
    return names if isinstance(names, list | tuple) else ()


def _explain_path(error: FileNotFoundError, findings: Findings) -> None:
    """Compare the first part of the path that is missing with what its folder holds. A shared suffix is no likeness."""
    path = Path(error.filename or str(error).partition("(os error 2): ")[2])  # polars has it only in its message
    if wanted := next((part for part in reversed([path, *path.parents]) if not os.path.lexists(part)), None):
        names = {each.stem: each.name for each in sorted(islice(wanted.parent.iterdir(), SAMPLE))}
        if stems := [wanted.stem] if wanted.stem in names else nearest(wanted.stem, names, only_alike=True):
            findings.missed("file or folder", wanted.name, [names[str(stem)] for stem in stems])


def _missing(error: BaseException) -> Iterator[tuple[str, object, list[Any]]]:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, AttributeError) and error.name:
        if hasattr(type(error.obj), error.name):  # it is there, and says itself what is wrong, as `.dt` does of text
            return
        public = [name for name in dir(error.obj) if name.startswith("_") == error.name.startswith("_")]
        yield "attribute", error.name, [*_labels(error.obj), *public]
    elif isinstance(error, ImportError) and (match := re.match(r"cannot import name '(\w+)'", str(error))):
        yield "name", match[1], dir(sys.modules[error.name or ""])
    elif isinstance(error, NameError) and error.name:
        names = [*frames[-1].f_locals, *frames[-1].f_globals, *frames[-1].f_builtins]
        yield "name", error.name, [name for name in names if not name.startswith("_")]
    elif isinstance(error, KeyError | NameError) or type(error).__name__ == "ColumnNotFoundError":
        if isinstance(holder := _subscripted(error, frames[-1]), Mapping):
            yield "key", error.args[0], list(islice(holder, SAMPLE))
        elif tables := _labels_at_hand(error, frames):
            yield from ((LABEL, key, [*chain(*tables)]) for key in _keys(error.args[0]) if key not in tables[-1])
    elif (cause := error.__context__) and not is_library_file(frames[-1].f_code.co_filename):  # raised by a handler
        yield from _missing(cause)


def _keys(said: Any) -> list[object]:
    if isinstance(said, str) and _SENTENCE.search(said):
        in_quotes = _QUOTED.findall(_END_OF_CLAUSE.split(said.rpartition("DataFrame: ")[2])[0])
        return [ast.literal_eval(each) for each in in_quotes] or re.findall(r"not found: (.*)", said)
    return list(said) if isinstance(said, list) or getattr(said, "ndim", 0) > 0 else [said]  # as of an Index


def _labels_at_hand(error: BaseException, frames: list[FrameType]) -> list[list[object]]:
    """Return the labels that the error lists, or else those of each table whose method was running, outermost first."""
    if listed := re.search(r"valid columns: (\[.*\])", str(error)):
        return [ast.literal_eval(listed[1])]
    return list(filter(None, (_labels(frame.f_locals.get("self")) for frame in frames)))


def _labels(value: object) -> list[object]:
    adapter = adapter_for(type(value))
    return adapter.labels(value) if adapter else []


def _subscripted(error: BaseException, frame: FrameType) -> object:
    """Return `a` if the frame failed at `a[b]`. A plain dict has no frame of its own to be found in."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    if is_library_file(place.filename):
        return frame.f_locals.get("self")
    end = place.end_lineno, place.end_colno
    for node in ast.walk(ast.parse("".join(linecache.getlines(place.filename)))):
        if isinstance(node, ast.Subscript) and (node.end_lineno, node.end_col_offset) == end:
            return _look_up(node.value, {**frame.f_globals, **frame.f_locals})
    return None


def _look_up(node: ast.expr, names: dict[str, Any]) -> Any:
    """Return the value of a path such as `config.hosts[0]`, as far as that runs no code."""
    match node:
        case ast.Constant():
            return node.value
        case ast.Name():
            return names.get(node.id)
        case ast.Attribute():
            return inspect.getattr_static(_look_up(node.value, names), node.attr, None)
        case ast.Subscript() if type(holder := _look_up(node.value, names)) in (dict, list, tuple):
            return holder[_look_up(node.slice, names)]
    return None
