"""Where pandas drops, compares, filters, joins and converts, and how each is measured.

A judge's parameters have pandas' own names, since it is given the call's arguments as they were written.
"""

import operator
import sys
from collections.abc import Iterator
from typing import Any

from jazz_nb.data_notes.findings import LABEL, Column, Findings, Shares
from jazz_nb.data_notes.nearest import sampled, twins
from jazz_nb.data_notes.watching import Watch


def watches(pandas: Any) -> Iterator[Watch]:
    frame, series = pandas.DataFrame, pandas.Series
    yield Watch(frame.dropna, _dropna, only_direct=True)
    yield Watch(pandas.merge, _merge)  # the methods `merge` and `join` end here
    for function in (pandas.to_numeric, pandas.to_datetime, pandas.to_timedelta):
        yield Watch(function, _convert)
    for function in (series.map, series.apply, series.astype, pandas.cut):
        yield Watch(function, _convert, only_direct=True)
    for function in (frame.__contains__, pandas.Index.__contains__):
        yield Watch(function, _contains, only_direct=True)
    yield Watch(series.__array__, _pass_on, only_direct=True, by_libraries=True)
    yield Watch(series.isin, _isin)
    for name in ("contains", "startswith", "endswith", "match", "fullmatch"):
        yield Watch(getattr(series.str, name), _search)
    for function in (frame.duplicated, series.duplicated, frame.isna, series.isna, frame.isnull):
        yield Watch(function, _check, only_direct=True)
    yield from (Watch(getattr(pandas.core.generic.NDFrame, name), _check) for name in ("isnull", "notna", "notnull"))
    # Every mask, `query` and `loc` comes to these. The public ways to them are also taken for each cell in a loop.
    yield from (Watch(kind._cmp_method, _compare) for kind in (series, pandas.Index))
    yield from (Watch(function, _pick) for function in (frame._getitem_bool_array, series._get_rows_with_mask))
    yield Watch(pandas.core.indexing._LocIndexer._getbool_axis, _locate)


def _dropna(findings: Findings, result: Any, frame: Any, subset: Any = None, **_: Any) -> None:
    columns = frame.columns if subset is None else _as_list(subset)
    findings.dropped(len(frame), len(result), lambda: _sample(frame)[columns].isna().mean().to_dict())


def _compare(findings: Findings, mask: Any, column: Any, other: Any, op: Any) -> None:
    is_a_miss = _pandas().api.types.is_scalar(other) and (mask.all() if op is operator.ne else not mask.any())
    if is_a_miss and column.dtype.kind == "M":
        other = _pandas().Series([other], dtype=column.dtype)[0]  # in its time zone
    findings.compared([other], _column(column) if is_a_miss else None)


def _isin(findings: Findings, mask: Any, column: Any, values: Any) -> None:
    is_a_miss = isinstance(values, list | tuple | set) and not mask.any()  # spelled out, and not from other data
    findings.compared(sorted(values, key=str) if is_a_miss else (), _column(column) if is_a_miss else None)


def _search(findings: Findings, mask: Any, texts: Any, pat: Any, *_: Any, **__: Any) -> None:
    findings.compared(_as_list(pat), None if mask.any() else _column(texts._orig))


def _check(findings: Findings, *_: Any, **__: Any) -> None:
    findings.checked()


def _locate(findings: Findings, result: Any, indexer: Any, key: Any, axis: int) -> None:
    if axis == 0:
        _pick(findings, result, indexer.obj, key)


def _pick(findings: Findings, result: Any, table: Any, mask: Any) -> None:
    def shares() -> Shares:
        gaps = _sample(table).isna()
        is_kept = _sample(_pandas().Series(mask)).to_numpy(bool, na_value=False)
        causes = gaps.loc[:, ~gaps[is_kept].any()]
        return causes.mean().to_dict() if (causes.any(axis=1) != is_kept).all() else {}

    is_a_summary = table.ndim == 1 and table.name is None and table.index.inferred_type == "string"
    rows = 0 if is_a_summary else len(table)  # what `isna().sum()` gives lists columns, and has no rows of data
    findings.filtered(rows, len(result), shares if table.ndim == 2 else dict)


def _merge(
    findings: Findings, result: Any, left: Any, right: Any, how: str = "inner", on: Any = None, **more: Any
) -> None:
    def keys(table: Any, side: str) -> Column:
        sample = _sample(_pandas().DataFrame(table))
        if more.get(f"{side}_index"):
            return _column(sample.index)
        names = _as_list(on or more.get(f"{side}_on") or left.columns.intersection(right.columns))
        return _column(sample.reset_index(drop=set(names) <= set(sample)).set_index(names).index)

    def unmatched() -> float:
        added = _sample(result.iloc[:, left.shape[1] : -1 if more.get("indicator") else None])
        return float(added.isna().all(axis=1).mean()) if added.shape[1] else 0

    if str(more.get("left_on")).startswith("['_cross_"):  # pandas 2 makes a cross join of an inner one
        return
    rows = len(left), len(right), len(result)
    findings.joined(how, rows, lambda: [keys(left, "left"), keys(right, "right")], unmatched)


def _convert(findings: Findings, result: Any, *arguments: Any, **options: Any) -> None:
    source = arguments[0] if arguments else options.get("arg", options.get("x"))
    if getattr(result, "ndim", 0) == 1 and (is_missing := _sample(_pandas().Series(result)).isna().to_numpy()).any():
        column = _pandas().Series(source)
        findings.converted(_column(column), _sample(column)[is_missing].dropna().tolist())


def _pass_on(findings: Findings, array: Any, column: Any, *_: Any, **__: Any) -> None:
    if array.dtype.kind == "f":
        findings.passed_on(column.name, int(_pandas().isna(array).sum()), len(array))


def _contains(findings: Findings, is_there: bool, holder: Any, key: Any) -> None:
    index = holder if isinstance(holder, _pandas().Index) else holder.keys()
    if not is_there and isinstance(key, str) and (found := twins(key, labels(index))):
        findings.missed(LABEL, key, found)


def labels(index: Any) -> list[object]:
    return list(_sample(index))


def _column(values: Any) -> Column:
    return Column(values.name, len(values), _sample(values).dropna().tolist())


def _sample(table: Any) -> Any:
    return table.take(sampled(len(table)))


def _as_list(labels: Any) -> list[Any]:
    return list(labels) if _pandas().api.types.is_list_like(labels) else [labels]


def _pandas() -> Any:
    return sys.modules["pandas"]
