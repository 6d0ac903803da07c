"""What a tool returned or raised, as the text that the model gets."""

import json
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

_PLUMBING = (str(Path(__file__).parent), str(Path(traceback.__file__).with_name("contextlib.py")))


class ToolError(Exception):
    """Its text is the whole result, with no traceback."""


def as_text(value: object) -> str:
    """Return a tool's value as text, uncut. It never raises: a model would repeat a call that had worked."""
    with suppress(Exception):
        if isinstance(value, str) or _is_table(value):
            return str(_plain(value))
        return json.dumps(to_jsonable_python(value, fallback=_plain), ensure_ascii=False)
    with suppress(Exception):
        return repr(value)
    return f"<a {type(value).__name__} that cannot be shown>"


def as_traceback(error: BaseException) -> str:
    if isinstance(error, ToolError):
        return str(error)
    summary = traceback.TracebackException.from_exception(error)
    frames = [frame for frame in summary.stack if not frame.filename.startswith(_PLUMBING)]
    summary.stack = traceback.StackSummary.from_list(frames)
    return "".join(summary.format())


def _is_table(value: object) -> bool:
    return hasattr(type(value), "to_csv") and type(value).__module__.partition(".")[0] == "pandas"


def _plain(value: Any) -> object:
    if isinstance(value, str):
        return value
    if _is_table(value):
        return value.to_csv()
    if hasattr(type(value), "tolist"):
        return value.tolist()
    return dict(value) if hasattr(type(value), "keys") else repr(value)  # such as a row from a database
