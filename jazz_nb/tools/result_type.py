"""The type that a run has to return: any that pydantic validates, or a class such as `DataFrame`."""

import json
import re
import typing
import warnings
from contextlib import suppress
from dataclasses import is_dataclass
from typing import Any

from pydantic import ConfigDict, RootModel

from jazz_nb.common.errors import UsageError
from jazz_nb.common.formatting import one_line
from jazz_nb.tools import schemas

LONGEST_JSON = 1 << 20


class ResultType:
    def __init__(self, kind: Any) -> None:
        self.kind = kind
        is_class = isinstance(kind, type) and not typing.get_args(kind)
        self.name = (
            kind.__name__ if is_class else re.sub(r"(?:[\w<>]+\.)+(?=[A-Za-z_]\w*(?:[\[\], ]|$))", "", repr(kind))
        )
        try:
            if not (is_class or typing.get_origin(kind) or type(kind).__module__.startswith("typing")):
                raise TypeError("it is not a type")

            class Result(RootModel[Any]):
                # A dataclass takes any values, so an instance is no proof that its fields fit.
                model_config = ConfigDict(arbitrary_types_allowed=True, revalidate_instances="always")
                root: kind

            Result.model_rebuild()
        except Exception as error:
            why = one_line(str(error).partition("For further information")[0], 160).rstrip(".")
            raise UsageError(
                f"returns cannot be {one_line(repr(kind), 60)}: {why}. "
                "Give a type, such as list[str], a dataclass, a pydantic model or DataFrame."
            ) from None
        self._model = Result

    @property
    def schema(self) -> str:
        """Empty if JSON cannot say it."""
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            return json.dumps(schemas.lean(self._model.model_json_schema()), sort_keys=True)
        return ""

    def validated(self, value: object) -> Any:
        valid = self._model.model_validate(value).root
        if hasattr(type(value), "columns") and isinstance(valid, list | tuple | set | frozenset):
            raise ValueError("it is a table, and would give only the names of its columns")
        # A dataclass was built again to check its fields. That ran `__post_init__` twice, and lost a subclass.
        is_altered = type(value) is not type(valid) or hasattr(value, "__post_init__")
        return value if is_dataclass(valid) and isinstance(value, type(valid)) and is_altered else valid

    def as_json(self, value: object) -> str | None:
        """Return the value as JSON, or None unless `from_json` gives it back."""
        with suppress(Exception):
            text = self._model.model_construct(value).model_dump_json(by_alias=True, warnings="error")
            if len(text) <= LONGEST_JSON and self.from_json(text) == value:
                return text
        return None

    def from_json(self, text: str) -> Any:
        return self._model.model_validate_json(text).root
