"""The wire between Python and the front end: the base of its models, and what keeps its messages small.

Whatever crosses it is a `Wire` model. `npm run build` in `labextension/` writes the same models as TypeScript, in
`src/protocol.ts`, and their docstrings go along.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from jazz_nb.common.errors import UsageError
from jazz_nb.common.formatting import printable
from jazz_nb.record.events import Json

WHOLE = 10**9  # a limit that cuts nothing

_adapter_for = cache(TypeAdapter)

Html = Annotated[str, Field(description="Sanitized markup. A string without this note is text.")]
Text = Annotated[str, AfterValidator(printable)]  # from a user, a model or a tool


class Wire(BaseModel):
    # A field with a default is sent too, so TypeScript may count on it.
    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)

    def to_json(self) -> Json:
        return self.model_dump(mode="json")


class BaseRow(Wire):
    index: int = 0  # its place in the transcript
    depth: int = 0  # how many sub-agents down it is
    is_cut: bool = False  # the view had no room for all of it


def parsed(expected: Any, received: object, refusal: str) -> Any:
    """Return what the front end sent as the `expected` model, or one of a union. No value is converted to fit."""
    try:
        return _adapter_for(expected).validate_python(received, strict=True)
    except ValidationError:
        raise UsageError(refusal) from None


def peaks(values: Sequence[float], columns: int) -> list[float]:
    """Thin a chart's values to the highest in each column. The peaks are what the guards act on."""
    if len(values) <= columns:
        return list(values)
    edges = [len(values) * column // columns for column in range(columns + 1)]
    return [max(values[edges[column] : edges[column + 1]]) for column in range(columns)]


def spaced(numbers: Iterable[int], count: int, columns: int) -> list[int]:
    """Thin a chart's marks, which are numbers from 1 to `count`, to the first in each column."""
    firsts: dict[int, int] = {}
    for number in numbers:
        firsts.setdefault((number - 1) * columns // count, number)
    return list(firsts.values())
