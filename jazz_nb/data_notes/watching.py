"""Watches functions of a library for the length of a step.

A function is not replaced. It gets other code, which calls its own and then reports. So it is watched under every name,
as after `from pandas import merge`, and no name that the step binds can keep a watcher alive.
"""

import inspect
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from traceback import walk_stack
from types import FunctionType, ModuleType
from typing import Any

from jazz_nb.common.libraries import is_library_file
from jazz_nb.common.swap import Replacement
from jazz_nb.data_notes.findings import Findings

MOST_LOOKS = 50  # at the calls from one place in the code, so that a loop stays fast


@dataclass(frozen=True, slots=True)
class Watch:
    """`judge` is given the step's `Findings`, the result of a call, and then that call's arguments."""

    function: Any
    judge: Callable[..., None]
    only_direct: bool = False  # the library also calls it for ends of its own
    by_libraries: bool = False  # it also counts if another library calls it


def watching(
    library: ModuleType, watches: Iterable[Watch], findings: Findings, is_the_steps: Callable[[], bool]
) -> Iterator[Replacement]:
    """Yield the replacements that have each call judged, if the step made it and not another library."""
    folder = library.__path__[0] + os.sep
    looks: Counter[object] = Counter()

    def reporter(watch: Watch) -> Callable[..., None]:
        def report(result: object, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
            caller = sys._getframe(2)
            while caller.f_code.co_filename.startswith(folder):
                if watch.only_direct or not caller.f_back:
                    return
                caller = caller.f_back
            place = caller.f_code.co_filename, caller.f_lineno, caller.f_lasti, id(watch)
            counts = watch.by_libraries or not is_library_file(caller.f_code.co_filename)
            if counts and looks[place] < MOST_LOOKS and is_the_steps():
                looks[place] += 1
                # That one group of many is small or empty is no news.
                if not any("GroupBy." in frame.f_code.co_qualname for frame, _ in walk_stack(caller)):
                    with suppress(Exception):  # what cannot be measured gets no note, and the code goes on
                        watch.judge(findings, result, *arguments, **options)

        return report

    for watch in watches:
        function = inspect.unwrap(watch.function)
        if not function.__closure__:  # its code could not be exchanged
            yield from _reporting(function, reporter(watch))


def _reporting(function: Any, report: Callable[..., None]) -> Iterator[Replacement]:
    """The new code claims the function's file, so that warnings and tracebacks skip it as they skip the library."""
    own = FunctionType(function.__code__, function.__globals__, argdefs=function.__defaults__)
    own.__kwdefaults__, own.__annotations__ = function.__kwdefaults__, function.__annotations__
    yield function, "__wrapped__", own  # for its signature and its source
    yield function, "__kwdefaults__", {**(function.__kwdefaults__ or {}), "_own": own, "_report": report}
    yield function, "__code__", _call_and_report.__code__.replace(co_filename=function.__code__.co_filename)


def _call_and_report(*arguments: Any, _own: Any, _report: Any, **options: Any) -> Any:
    """This runs among the library's globals, so it can use none of this module's."""
    if "inplace" not in (_own.__kwdefaults__ or ()) or not options.get("inplace"):  # to polars, it names a column
        _report(result := _own(*arguments, **options), arguments, options)
        return result
    before = arguments[0].copy(deep=False)
    result = _own(*arguments, **options)
    _report(arguments[0], (before, *arguments[1:]), options)
    return result
