"""Explains a result of nan. In scipy and NumPy, one missing value is enough to give that."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from jazz_nb.analysis.python import read
from jazz_nb.data_notes.findings import Gap
from jazz_nb.values.adapters import adapter_for

# As a number prints. A table has `NaN`, and a list that holds nan is only a look at the values.
_NAN = re.compile(r"^[^\[{\n]*\bnan\b", re.MULTILINE)


def shows_nan(output: str) -> bool:
    return "nan" in output and bool(_NAN.search(output))


def in_columns_of(code: str, namespace: Mapping[str, Any]) -> Iterator[Gap]:
    """Yield the missing values of each column that the code names, in the tables that it names."""
    named = read(code).names | read(code).strings
    for variable in sorted(read(code).names & namespace.keys()):
        table = namespace[variable]
        with suppress(Exception):  # what cannot be measured gets no note
            if (adapter := adapter_for(type(table))) and adapter.is_table and table.shape[1:]:
                columns = [label for label in adapter.labels(table) if label in named]
                surveyed = zip(columns, adapter.survey(table[columns]), strict=True)
                yield from [Gap(variable, column, count, len(table)) for column, (_, count) in surveyed if count]
