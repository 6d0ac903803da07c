"""A fingerprint depends on all of a value's content, and on nothing else."""

import ctypes
import functools
import pickle
import threading
from collections import defaultdict
from typing import ClassVar
from xml.dom import minidom

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jazz_nb.values.fingerprints import Reader, digest_of, fingerprint, is_partial

KINDS = [
    (pa.int64(), st.integers(0, 2)),
    (pa.bool_(), st.booleans()),
    (pa.string(), st.text("ab", max_size=2)),
    (pa.list_(pa.string()), st.lists(st.none() | st.text("a", max_size=2), max_size=2)),
    (pa.struct({"n": pa.int8()}), st.fixed_dictionaries({"n": st.none() | st.integers(0, 1)})),
]


@st.composite
def two_columns(draw):
    kind, cell = draw(st.sampled_from(KINDS))
    cells = st.lists(st.none() | cell, max_size=4)
    return kind, draw(cells), draw(cells), draw(st.integers(0, 4))


@given(two_columns())
def test_columns_have_one_fingerprint_if_and_only_if_their_cells_are_equal(case):
    kind, cells, others, cut = case
    plain = pa.chunked_array([pa.array(cells, kind)])
    cut_up = pa.chunked_array([pa.array(others + cells[:cut], kind)[len(others) :], pa.array(cells[cut:], kind)])
    different = pa.chunked_array([pa.array(others, kind)])
    for table_of in (lambda column: pa.table({"x": column}), lambda column: pl.DataFrame({"x": pl.from_arrow(column)})):
        assert fingerprint(table_of(plain)) == fingerprint(table_of(cut_up))
        assert (fingerprint(table_of(plain)) == fingerprint(table_of(different))) == (cells == others)


def test_a_frame_that_is_built_in_another_way_is_the_same():
    frame = pd.DataFrame({"text": ["a", None, "c"], "n": [1, 2, 3]})
    rebuilt = pd.concat([frame.iloc[:1], frame.iloc[[1, 2]]])
    assert fingerprint(frame) == fingerprint(rebuilt) != fingerprint(frame.iloc[::-1])


@pytest.mark.parametrize(
    "cells",
    [pd.array(["a", "b"], "string[python]"), pd.Categorical(["a", "b"]), pd.interval_range(0, 2), pd.cut([1, 5], 2)],
    ids=["texts without pyarrow", "categories", "intervals", "bins"],
)
def test_a_copy_of_a_frame_is_the_same_and_another_order_is_not(cells):
    frame = pd.DataFrame({"x": cells}, index=cells)
    assert fingerprint(frame) == fingerprint(frame.copy())
    assert fingerprint(frame) != fingerprint(frame.assign(x=cells[::-1]))


def test_a_value_that_cannot_be_read_never_passes_for_the_same():
    recorded = fingerprint(number for number in range(3))
    assert Reader(None).compare((number for number in range(4)), recorded) == "unknown"


class Prices(pd.DataFrame):
    _metadata: ClassVar = ["rate"]


class Metres(np.ndarray):
    pass


class Lots(pl.DataFrame):
    pass


def having(value, **attributes):
    for name, attribute in attributes.items():
        setattr(value, name, attribute)
    return value


def sites(crs):
    geopandas = pytest.importorskip("geopandas")
    return geopandas.GeoDataFrame({"n": [1]}, geometry=geopandas.points_from_xy([11], [48]), crs=crs)


DAYS = ["2024-01-01", "2024-01-02", "2024-01-03"]
VARIANTS = {
    "a coordinate system": lambda n: sites([4326, 3857][n]),
    "the coordinate system of a plain frame's column": lambda n: pd.DataFrame(sites([4326, 3857][n])),
    "a subclass's attribute": lambda n: having(Prices({"net": [1]}), rate=n),
    "one that pickle leaves out": lambda n: having(Prices({"net": [1]}), _tax=n),
    "a subclass's cells": lambda n: Prices({"net": [n]}),
    "being a subclass": lambda n: [pd.DataFrame, Prices][n]({"net": [1]}),
    "a frame's attribute": lambda n: having(pd.DataFrame({"net": [1]}), rate=n),
    "attrs": lambda n: having(pd.Series([1]), attrs={"unit": n}),
    "flags": lambda n: pd.Series([1]).set_flags(allows_duplicate_labels=bool(n)),
    "freq": lambda n: pd.Series(1, pd.DatetimeIndex(DAYS, freq=[None, "D"][n])),
    "the order of categories": lambda n: pd.Series(pd.Categorical(["a"], ordered=bool(n))),
    "a sparse fill value": lambda n: pd.Series(pd.arrays.SparseArray([0, 1], fill_value=n)),
    "the closed side": lambda n: pd.Series(pd.interval_range(0, 2, closed=["left", "right"][n])),
    "a missing integer": lambda n: pd.Series([[0, None][n]], dtype="Int64"),
    "an array's attribute": lambda n: having(np.ones(2).view(Metres), unit=n),
    "being a matrix": lambda n: np.ones((2, 2)).view([np.ndarray, np.matrix][n]),
    "a mask": lambda n: np.ma.array([1, 2], mask=[0, n]),
    "a fill value": lambda n: np.ma.array([1, 2], fill_value=n),
    "a hard mask": lambda n: np.ma.array([1, 2], hard_mask=bool(n)),
    "a table's metadata": lambda n: pa.table({"x": [1]}, metadata={"unit": str(n)}),
    "a field's metadata": lambda n: pa.table([[1]], schema=pa.schema([pa.field("x", "int64", metadata={"u": str(n)})])),
    "a polars subclass's attribute": lambda n: having(Lots({"x": [1]}), rate=n),
    "a polars category": lambda n: pl.Series([["a", "b"][n]], dtype=pl.Categorical),
    "a polars array": lambda n: pl.Series([[1, n]], dtype=pl.Array(pl.Int8, 2)),
    "an object in a long list": lambda n: [*range(99), pd.Series([n])],
    "a scalar in a long list": lambda n: [*range(99), np.float32(n)],
    "what is beside a lock": lambda n: defaultdict(int, lock=threading.Lock(), n=n),
}


@pytest.mark.parametrize("make", VARIANTS.values(), ids=VARIANTS)
def test_all_that_code_can_see_of_a_value_counts(make):
    assert fingerprint(make(0)) == fingerprint(make(0)) != fingerprint(make(1))


@pytest.mark.parametrize("name", ["a coordinate system", "a subclass's attribute", "attrs", "freq", "a mask"])
def test_a_copy_that_went_through_a_pickle_is_the_same(name):
    value = VARIANTS[name](1)
    assert fingerprint(pickle.loads(pickle.dumps(value))) == fingerprint(value)


def test_printing_a_document_is_no_change():
    document = minidom.parseString("<a><b/></a>")
    found = fingerprint(document)
    document.toxml()
    assert fingerprint(document) == found


def nested(depth, width):
    return functools.reduce(lambda inner, n: [inner, *[{"k": n}] * width], range(depth), [])


def from_below(depth, function):
    return from_below(depth - 1, function) if depth else function()


@pytest.mark.parametrize(("depth", "width"), [(5000, 1), (200, 64), (20, 64)])
def test_a_deep_value_is_read_whole_wherever_the_caller_is(depth, width):
    deep = nested(depth, width)
    assert from_below(600, lambda: fingerprint(deep)) == fingerprint(deep) != fingerprint(nested(depth + 1, width))
    assert not is_partial(fingerprint(deep))


@pytest.mark.parametrize("look", ["data.rain.mean()", "data.rain.values", "data.load()", "repr(data), data.attrs"])
def test_reading_a_dataset_from_disk_is_no_change_and_writing_to_it_is(look):
    xarray = pytest.importorskip("xarray")
    xarray.Dataset({"rain": ("day", [1.0, 2.0])}, coords={"day": [1, 2]}).to_netcdf("rain.nc")
    with xarray.open_dataset("rain.nc") as data:
        found = fingerprint(data)
        assert not data.rain.variable._in_memory
        eval(look)
        assert Reader(None).compare(data, found) == "same"
        data.rain[0] = 5
        assert Reader(None).compare(data, found) == "changed"


class Matrix:
    """Its data is in a native library's memory."""

    def __init__(self):
        self.handle = ctypes.c_void_p()


def test_two_opaque_objects_are_told_apart_even_at_one_address():
    first = Matrix()
    recorded = fingerprint(first)
    assert Reader(None).compare(first, recorded) == "unknown"
    del first
    assert Reader(None).compare(Matrix(), recorded) == "changed"


def test_a_fingerprint_of_an_older_scheme_cannot_be_checked_and_matches_nothing():
    reader, frame, older = Reader(None), pd.DataFrame({"x": [1]}), "=" + "0" * 32
    assert reader.compare(frame, older) == "unknown" and reader.differs(frame, older)


def test_plain_data_keeps_the_digest_by_which_stored_batches_name_their_items():
    assert (
        digest_of(fingerprint({"n": [1, 2.5, None], "s": ("a", b"b", {True}), "long": list(range(99))}))
        == "37eab7bcbaff4897eef6204294ceda78"
    )
