"""A table's fingerprint is taken from its buffers, and has to depend on its cells alone."""

import pandas as pd
import polars as pl
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from jazz_nb.kernel.fingerprints import Reader, fingerprint
from jazz_nb.kernel.fingerprints.first_scheme import FirstWalk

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


def test_a_record_of_the_first_format_is_compared_by_its_own_scheme():
    frame = pd.DataFrame({"text": ["a", "b"]})
    recorded = FirstWalk(None).fingerprint(frame)
    assert [Reader(None).compare(value, recorded) for value in (frame.copy(), frame.head(1))] == ["same", "changed"]


def test_a_value_that_cannot_be_read_never_passes_for_the_same():
    recorded = fingerprint(number for number in range(3))
    assert Reader(None).compare((number for number in range(4)), recorded) == "unknown"
