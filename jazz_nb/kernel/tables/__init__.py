"""Tables as a model needs them: all columns and whole texts, a row to a line.

Libraries fit a table to a screen. Setting their options for a whole step would change what the step reads back, and
the HTML that people see. So for the length of a step the methods that turn a table into text are replaced, and each
widens the options only while it runs.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from types import ModuleType

from jazz_nb.kernel.importing import once_imported
from jazz_nb.kernel.swap import swapped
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


@contextmanager
def widened(users: UsersOptions) -> Iterator[None]:
    with ExitStack() as stack:

        def adapt(adapter: Adapter, module: ModuleType) -> None:
            with suppress(AttributeError, LookupError, TypeError):  # another version, or a user's module of that name
                for replacement in adapter(module, users):
                    stack.enter_context(swapped(*replacement))

        stack.enter_context(once_imported({name: partial(adapt, adapter) for name, adapter in _ADAPTERS.items()}))
        yield
