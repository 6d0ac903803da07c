"""The flags that name things in the notebook: `--tools` and `--returns`."""

import functools
import re
import sys
import typing
from typing import Any

from jazz_nb.common.errors import UsageError, closest
from jazz_nb.common.formatting import one_line
from jazz_nb.tools import functions
from jazz_nb.tools.result_type import ResultType


def tools(text: str, namespace: dict[str, Any]) -> list[object]:
    """Return the functions that `--tools` names. A name may be that of a function, a method or a list of those."""
    found: list[object] = []
    for path in dict.fromkeys(re.findall(r"[^\s,\[\]{}]+", text)):
        name, *attributes = path.split(".")
        try:
            value = functools.reduce(getattr, attributes, namespace[name])
        except (KeyError, AttributeError):
            known = [other for other, value in namespace.items() if callable(value) and not other.startswith("_")]
            hint = f", or did you mean {closest(path, known)}?" if known else "."
            raise UsageError(
                f"--tools names {path}, which is not defined. Run the cell that defines it{hint}"
            ) from None
        items = value if isinstance(value, list | tuple) else [value]
        if not all(map(callable, items)):
            raise UsageError(f"--tools takes functions, and {path} is a {type(value).__name__}.")
        # A resume finds a tool by its name, so a partial, a lambda or an alias goes by its variable's.
        is_renamed = not attributes and callable(value) and functions.name_of(value) != name
        found += [functions.named(value, name)] if is_renamed else items
    return found


def result_type(text: str, namespace: dict[str, Any]) -> ResultType:
    """Return the type that `--returns` names. `Literal` and `DataFrame` work without being imported by name."""
    pandas = {name: getattr(sys.modules["pandas"], name) for name in ("DataFrame", "Series") if "pandas" in sys.modules}
    try:
        kind = eval(text, {name: getattr(typing, name) for name in typing.__all__} | pandas | namespace)
    except Exception as error:
        raise UsageError(
            f"--returns cannot be {text!r} ({one_line(str(error), 100)}). Give a type that this notebook defines or "
            "has imported, such as list[str] or pd.DataFrame."
        ) from None
    return ResultType(kind)
