"""What a function says of itself: its purpose, the parameters that a model may fill in, and what `@tool` marked."""

import functools
import inspect
import typing
import warnings
from collections.abc import Callable, Iterator
from inspect import Parameter
from types import SimpleNamespace
from typing import Annotated, Any

import docstring_parser
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, create_model
from pydantic.fields import FieldInfo

from jazz_nb.common import prompts
from jazz_nb.common.formatting import one_line
from jazz_nb.record.events import Json
from jazz_nb.tools import schemas

MARKING = "_jazz_nb_tool"


def marking_of(function: object) -> Json | None:
    return next(filter(None, (inspect.getattr_static(layer, MARKING, None) for layer in layers(function))), None)


def layers(function: Any) -> Iterator[Any]:
    """Go through a callable, and then all that it passes its call on to."""
    yield function
    if isinstance(function, functools.partial):
        yield from layers(function.func)
    elif inspect.ismethod(function):
        yield from layers(function.__func__)
    elif inspect.isfunction(call := inspect.getattr_static(type(function), "__call__", None)):
        yield call


class Signature:
    """Raises a TypeError that names the parameter, if a model could not give it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        documentation = docstring_parser.parse(_docstring(function))
        returns = documentation.returns and documentation.returns.description
        purpose = (documentation.description or "").strip()
        self.description = f"{purpose}\n\nReturns: {returns}".strip() if returns else purpose
        self._parameters, self._names = _unbound(function)
        notes = {note.arg_name: note.description for note in documentation.params}
        scope = getattr(inspect.unwrap([*layers(function)][-1]), "__globals__", {})
        with warnings.catch_warnings(action="ignore"):  # of defaults that JSON cannot hold
            self._model = _model(self._parameters, notes, scope)
            self.schema = self._model.model_json_schema()

    def bound(self, arguments: Json) -> Callable[[], Any]:
        """Return the call, ready to be made. Raises a ValueError, worded for the model, if the arguments do not fit."""
        valid = schemas.read(self._model, arguments)
        positional = []
        keywords = dict(valid.model_extra or {})
        if hidden := keywords.keys() & self._names:  # `**kwargs` lets any name through
            raise ValueError(prompts.BAD_ARGUMENTS.format(why=f"{min(hidden)} cannot be set."))
        for parameter in self._parameters:
            # A default is left to the function, where pydantic would give a copy.
            is_given = _field(parameter) in valid.model_fields_set or isinstance(parameter.default, FieldInfo)
            value = getattr(valid, _field(parameter)) if is_given else parameter.default
            if parameter.kind is Parameter.POSITIONAL_ONLY:
                positional.append(value)
            elif is_given:
                keywords[parameter.name] = value
        return functools.partial(self._function, *positional, **keywords)


def _docstring(function: object) -> str:
    found = (layer.__doc__ for layer in layers(function) if layer.__doc__ != functools.partial.__doc__)
    return "\n\n".join(dict.fromkeys(map(inspect.cleandoc, filter(None, found))))


def _unbound(function: Any) -> tuple[list[Parameter], set[str]]:
    """Return the parameters that no partial has fixed, and all the names that are spoken for."""
    fixed: set[str] = set()
    positional: tuple[object, ...] = ()
    while isinstance(function, functools.partial):
        positional = function.args + positional
        fixed |= function.keywords.keys()
        function = function.func
    parameters = inspect.signature(functools.partial(function, *positional)).parameters.values()
    left = [each for each in parameters if each.name not in fixed and each.kind is not Parameter.VAR_POSITIONAL]
    return left, fixed | {each.name for each in left if each.kind is not Parameter.VAR_KEYWORD}


def _model(parameters: list[Parameter], notes: dict[str, str | None], scope: dict[str, Any]) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for parameter in parameters:
        if (kind := _kind(parameter, scope)) is None:
            continue
        if parameter.kind is Parameter.VAR_KEYWORD:
            fields["__pydantic_extra__"] = (dict[str, kind], Field(init=False))  # type: ignore[valid-type]
            continue
        note = notes.get(parameter.name)
        named = Field(alias=parameter.name, description=note) if note else Field(alias=parameter.name)
        default = ... if parameter.default is Parameter.empty else parameter.default
        fields[_field(parameter)] = (Annotated[kind, named], default)
    config = ConfigDict(extra="allow" if "__pydantic_extra__" in fields else "forbid")
    return create_model("Arguments", __config__=config, **fields)


def _field(parameter: Parameter) -> str:
    """Name the field for a parameter. pydantic keeps names such as `schema`, `json` and `_id` for itself."""
    return f"the {parameter.name}"


def _kind(parameter: Parameter, scope: dict[str, Any]) -> Any:
    """Return a parameter's type, or None for one that is not for a model to give, such as `conn=conn`."""
    is_optional = parameter.default is not Parameter.empty or parameter.kind is Parameter.VAR_KEYWORD
    try:
        if parameter.annotation is Parameter.empty:
            TypeAdapter(Any).dump_json(None if parameter.default is Parameter.empty else parameter.default)
            return Any
        annotated = SimpleNamespace(__annotations__={"kind": parameter.annotation})
        kind = typing.get_type_hints(annotated, scope, include_extras=True)["kind"]
        TypeAdapter(kind).json_schema()
    except NameError as error:
        raise TypeError(f"the type of {parameter.name} is unknown ({error}). Define it at the top level") from None
    except Exception as error:
        if is_optional and not isinstance(parameter.default, FieldInfo):
            return None
        why = one_line(str(error).partition(". ")[0], 160)
        raise TypeError(
            f"JSON cannot hold its parameter {parameter.name} ({why}). Use a type such as str, list[int] or a "
            "pydantic model, or fix its value with functools.partial"
        ) from None
    return typing.Optional[kind] if parameter.default is None else kind  # noqa: UP045
