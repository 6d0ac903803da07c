"""The user's own functions, as tools."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, TypeVar, get_args, overload

from jazz_nb.common.errors import UsageError
from jazz_nb.common.formatting import one_line
from jazz_nb.record.events import Json, Risk, Traits
from jazz_nb.settings import parse
from jazz_nb.tools import schemas
from jazz_nb.tools.built_in import RESERVED
from jazz_nb.tools.signatures import MARKING, Signature, layers, marking_of

F = TypeVar("F", bound=Callable[..., Any])

current_step: ContextVar[str] = ContextVar("current_step")


@dataclass(frozen=True, slots=True)
class GivenTool:
    """A tool that is not ours. `read` raises a ValueError for the model, or gives the call, ready to be made."""

    name: str
    schema: Json
    traits: Traits
    read: Callable[[Json], Callable[[], Any]]
    timeout: float | None = None  # in place of `tool_timeout`; 0 is no limit
    function: object = None  # None if it is a server's

    def with_plain_names(self) -> "GivenTool":
        """Return the tool, with an alias for each parameter whose name a provider would refuse."""
        if not (chosen := schemas.aliases_for(self.schema)):
            return self
        schema = schemas.with_aliases(self.schema, chosen)
        return replace(
            self, schema=schema, read=lambda arguments: self.read(schemas.without_aliases(arguments, chosen))
        )


@overload
def tool(function: F, /, *, risk: Risk = ..., idempotent: bool = ..., timeout: float | str | None = ...) -> F: ...
@overload
def tool(*, risk: Risk = ..., idempotent: bool = ..., timeout: float | str | None = ...) -> Callable[[F], F]: ...
def tool(
    function: Any = None, /, *, risk: Risk = "high", idempotent: bool = False, timeout: float | str | None = None
) -> Any:
    """Makes a typed function, sync or async, a tool. It stays callable.

    A `high` risk call needs approval and runs alone; `read_only` and `low` ones run unasked, and together. After a
    crash, only an `idempotent` or `read_only` call runs again by itself. `timeout` replaces `tool_timeout`.
    """
    if risk not in get_args(Risk):
        raise UsageError(f"A tool's risk is read_only, low or high, and cannot be {risk!r}.")
    try:
        marking = {
            "risk": risk,
            "idempotent": parse.switch(idempotent),
            "timeout": None if timeout is None else parse.duration(timeout),
        }
    except ValueError as error:
        raise UsageError(f"@tool cannot take idempotent={idempotent!r}, timeout={timeout!r}: {error}.") from None

    def mark(function: Any) -> Any:
        if not callable(function):
            raise UsageError(f'@tool takes a function, not {function!r}. Write options as in @tool(risk="low").')
        if not inspect.isfunction(function) or marking_of(function) or _is_a_librarys(function):
            function = named(function, name_of(function))  # it cannot be marked, or not without marking it for others
        setattr(function, MARKING, marking)
        return function

    return mark if function is None else mark(function)


def step_id() -> str:
    """Return an idempotency key for the tool call that is running. A call that is made again keeps its key."""
    try:
        return current_step.get()
    except LookupError:
        raise UsageError(
            "step_id() works only inside a tool that an agent called, on that tool's own thread."
        ) from None


def name_of(function: object) -> str:
    names = (getattr(layer, "__name__", None) or type(layer).__name__ for layer in layers(function))
    return next(name for name in names if name != "partial")


def named(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    wrapper = functools.partial(function)
    vars(wrapper).update(__name__=name, __doc__=function.__doc__)
    return wrapper


def given(functions: Iterable[object]) -> list[GivenTool]:
    if callable(functions) or isinstance(functions, str | dict) or not isinstance(functions, Iterable):
        raise UsageError(f"tools takes a list of functions, and cannot be {one_line(repr(functions), 60)}.")
    distinct = {id(function): function for function in functions}.values()
    tools = [each if isinstance(each, GivenTool) else _tool(each) for each in distinct]
    check_names(tools)
    return tools


def check_names(tools: Iterable[GivenTool]) -> None:
    names = [*RESERVED, *(each.name for each in tools)]
    if taken := next((name for name in names if names.count(name) > 1), None):
        raise UsageError(f"There is already a tool named {taken}. Rename the function, or set its __name__.")


def _is_a_librarys(function: Any) -> bool:
    module = sys.modules.get(function.__module__)
    return function.__module__ != "__main__" and getattr(module, function.__name__, None) is function


def _tool(function: object) -> GivenTool:
    if not callable(function):
        raise UsageError(f"A tool is a function, and cannot be {one_line(repr(function), 60)}.")
    if not schemas.NAME.fullmatch(name := name_of(function)):
        raise UsageError(f"{name!r} cannot be a tool's name. Use def, with up to 64 ASCII letters, digits or _.")
    try:
        signature = Signature(function)
    except Exception as error:
        raise UsageError(f"{name} cannot be a tool: {one_line(str(error), 400).rstrip('.')}.") from None
    marking = marking_of(function) or {"risk": "high", "idempotent": False, "timeout": None}
    schema = schemas.of_tool(name, signature.description, signature.schema)
    traits = Traits(risk=marking["risk"], idempotent=marking["idempotent"])
    return GivenTool(name, schema, traits, signature.bound, marking["timeout"], function).with_plain_names()
