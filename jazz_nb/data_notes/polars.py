"""Where polars drops, compares, filters, joins and converts, and how each is measured.

A judge's parameters have polars' own names, since it is given the call's arguments as they were written.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from jazz_nb.data_notes.findings import Column, Findings, Shares
from jazz_nb.data_notes.nearest import sampled
from jazz_nb.data_notes.watching import Watch

SAMPLING_ERROR = 0.02  # by which a share of the sample's rows may differ from that of all rows

# An expression tells what it does only by how it prints.
_CONVERTS = re.compile(r"\.(?:cast|str\.strptime|str\.to_(?!\w+case)\w+|replace_strict)\(")
_MAKES_GAPS = re.compile(r"when\(|\.(?:shift|diff|rolling_\w+|pct_change|str\.extract)\(")
_COMPARES = re.compile(r" (?:[=!]=|[<>]=?) |\.(?:is_in|is_between|str\.\w+)\(")


def watches(polars: Any) -> Iterator[Watch]:
    frame, series = polars.DataFrame, polars.Series
    yield from (Watch(function, _drop) for function in (frame.drop_nulls, frame.drop_nans))
    yield from (Watch(function, _filter) for function in (frame.filter, series.filter))
    yield Watch(frame.join, _join)
    yield from (Watch(function, _select) for function in (frame.select, frame.select_seq, frame.with_columns))
    yield from (Watch(function, _cast) for function in (frame.cast, series.cast))
    yield Watch(series._comp, _compare)
    yield Watch(series.__array__, _pass_on, only_direct=True, by_libraries=True)


def _drop(findings: Findings, result: Any, frame: Any, subset: Any = None) -> None:
    findings.dropped(len(frame), len(result), lambda: _shares(frame, subset))


def _compare(findings: Findings, mask: Any, column: Any, other: Any, op: str) -> None:
    is_a_miss = isinstance(other, str | int | float) and (mask.all() if op == "neq" else not mask.any())
    findings.compared([other], _column(column) if is_a_miss else None)


def _filter(findings: Findings, result: Any, table: Any, *predicates: Any, **constraints: Any) -> None:
    def shares() -> Shares:
        if not (whole := [name for name, share in _shares(result, None).items() if not share]):
            return {}
        sample = _sample(table).fill_nan(None)
        kept_in_sample, kept = len(sample.drop_nulls(whole)) / len(sample), len(result) / len(table)
        return _shares(table, whole) if abs(kept_in_sample - kept) < SAMPLING_ERROR else {}

    tests = [*_expressions(predicates), *(_polars().col(name) == value for name, value in constraints.items())]
    if any(_COMPARES.search(str(test)) for test in tests):
        findings.compared()
    elif tests:
        findings.checked()
    for name, wanted in _sought(tests) if result.is_empty() else ():
        findings.compared(wanted, _column(table[name]))
    findings.filtered(len(table), len(result), shares if isinstance(table, _polars().DataFrame) else dict)


def _sought(tests: Iterable[Any]) -> Iterator[tuple[str, list[object]]]:
    """Yield each column that is set against constants, with those constants."""
    for test in tests:
        parts = test.meta.pop()
        constants = [_polars().select(part).item() for part in parts if part.meta.is_literal()]
        columns = [part.meta.output_name() for part in parts if part.meta.is_column()]
        if constants and columns:
            yield columns[0], list(constants[0]) if isinstance(constants[0], _polars().Series) else constants
        else:
            yield from _sought(parts)


def _join(
    findings: Findings, result: Any, left: Any, other: Any, on: Any = None, how: str = "inner", **more: Any
) -> None:
    def keys(table: Any, side: str) -> Column:
        found = _sample(table).select(more[f"{side}_on"] if on is None else on)
        return _column(found.to_series()) if found.width == 1 else Column("", len(found), found.rows())

    def unmatched() -> float:
        added = result[:, left.width :]
        return float(min(added.null_count().row(0)) / len(result)) if added.width else 0

    rows = len(left), len(other), len(result)
    findings.joined(how, rows, lambda: [keys(left, "left"), keys(other, "right")], unmatched)


def _select(findings: Findings, result: Any, frame: Any, *exprs: Any, **named: Any) -> None:
    renamed = (each.alias(name) for name, value in named.items() for each in _expressions([value]))
    for each in (*_expressions(exprs), *renamed):
        if _CONVERTS.search(str(each)) and not _MAKES_GAPS.search(str(each)):
            name, roots = each.meta.output_name(raise_if_undetermined=False), set(each.meta.root_names())
            if name is None:  # it stands for several columns, which keep their names
                _cast(findings, result, frame)
            elif len(roots) == 1:
                _cast(findings, result[name], frame[roots.pop()])


def _cast(findings: Findings, result: Any, source: Any, *_: Any, **__: Any) -> None:
    if isinstance(source, _polars().DataFrame):
        for name in (name for name in result.columns if name in source):
            _cast(findings, result[name], source[name])
    elif len(result) == len(source) and result.null_count() > source.null_count():
        findings.converted(_column(source), _sample(source).filter(_sample(result).is_null()).drop_nulls().to_list())


def _pass_on(findings: Findings, array: Any, column: Any, *_: Any, **__: Any) -> None:
    if array.dtype.kind == "f":
        findings.passed_on(column.name, column.fill_nan(None).null_count(), len(array))


def _shares(frame: Any, subset: Any) -> Shares:
    sample = _sample(frame if subset is None else frame.select(subset)).fill_nan(None)
    return {column.name: column.null_count() / len(sample) for column in sample}


def _expressions(given: Iterable[Any]) -> list[Any]:
    flat = (part for each in given for part in (each if isinstance(each, list | tuple) else [each]))
    return [each for each in flat if isinstance(each, _polars().Expr)]


def _column(values: Any) -> Column:
    return Column(values.name, len(values), _sample(values).drop_nulls().to_list())


def _sample(table: Any) -> Any:
    return table[sampled(len(table))]


def _polars() -> Any:
    return sys.modules["polars"]
