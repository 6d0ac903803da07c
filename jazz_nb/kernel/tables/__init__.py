"""Tables as a model needs them: all columns and whole texts, a row to a line.

Libraries fit a table to a screen. Setting their options for a whole step would change what the step reads back, and
the HTML that people see. So for the length of a step the methods that turn a table into text are replaced, and each
widens the options only while it runs.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial
from types import ModuleType

from jazz_nb.kernel.importing import adapted
from jazz_nb.kernel.swap import Replacement
from jazz_nb.kernel.tables import arrays, frames, relations
from jazz_nb.kernel.tables.options import Adapter, UsersOptions

_ADAPTERS: dict[str, Adapter] = {
    "pandas": frames.pandas,
    "pandas.io.formats.style": frames.styler,
    "polars": frames.polars,
    "numpy": arrays.numpy,
    "duckdb": relations.duckdb,
}

__all__ = ["UsersOptions", "widened"]


def widened(users: UsersOptions) -> AbstractContextManager[None]:
    def for_this_run(adapter: Adapter, module: ModuleType) -> Iterator[Replacement]:
        return adapter(module, users)

    return adapted({name: partial(for_this_run, adapter) for name, adapter in _ADAPTERS.items()})
