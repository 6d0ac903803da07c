"""A value is held so that it can be put back, or its memento says that it cannot."""

import sqlite3
from contextlib import closing

import pytest

from jazz_nb.undo import mementos
from jazz_nb.undo.mementos import Memento
from jazz_nb.values.fingerprints import Reader, fingerprint

ROOM = 1 << 20
CELL = """
import array, collections, ctypes, io, random, types, xml.etree.ElementTree as ET
import numpy as np, pandas as pd, polars as pl, pyarrow as pa
class Prices(pd.DataFrame): _metadata = ['rate']
class Metres(np.ndarray): pass
class Slotted: __slots__ = ('a', 'b')
class Shop:
    rate = 1
    items = []
def sites(n):
    import geopandas
    return geopandas.GeoDataFrame(geometry=geopandas.points_from_xy([11] * n, [48] * n), crs=4326).assign(x=1.0)
"""
IN_PLACE = [
    ("x = Prices({'net': [1]}); x.rate = 2", "x.rate = 3; x.tax = 1; x.loc[0, 'net'] = 5"),
    ("x = pd.DataFrame({'n': range(600_000)})", "x.loc[0, 'n'] = 5; x.index.name = 'i'"),
    ("x = pd.Series(1, pd.date_range('2024', periods=3))", "x.index.freq = None; x.name = 'n'"),
    ("x = pd.DataFrame({'tags': [[1]]}); x.attrs['u'] = [1]", "x.tags[0].append(2); x.attrs['u'].append(2)"),
    ("x = pd.Series(['a'] * 5000 + [[1]])", "x[5000].append(2)"),
    ("x = pd.Series([1, None], dtype='Int64')", "x[1] = 2"),
    ("x = sites(2)", "x.set_crs(3857, allow_override=True, inplace=True)"),
    ("x = np.ones(2).view(Metres); x.unit = 'm'", "x.unit = 'ft'; x[0] = 3"),
    ("x = np.ma.array([1, 2], mask=[0, 1])", "x[0] = np.ma.masked; x[1] = 5; x.fill_value = 0; x.harden_mask()"),
    ("x = np.ma.array([1, 2])", "x[0] = np.ma.masked"),
    ("x = pl.DataFrame({'n': [1]})", "x[0, 'n'] = 2; x.columns = ['m']"),
    ("x = {'t': pa.table({'n': [1]})}", "x['t'] = x['t'].replace_schema_metadata({'u': 'm'})"),
    ("x = ET.ElementTree(ET.fromstring('<a><b n=\"1\">t</b></a>'))", "b = x.find('b'); b.set('n', '2'); b.text = 'u'"),
    ("x = ET.fromstring('<a><b/></a>')", "x.remove(x[0]); x.set('n', '2'); ET.SubElement(x, 'c')"),
    ("import re; x = [re.match('a', 'a'), {'k': [1]}.values()]", "next(iter(x[1])).append(2)"),
    ("x = Slotted(); x.a = [1]", "x.a.append(2); x.b = 1"),
    ("x = Shop()", "x.items.append(1); Shop.rate = 2; Shop.tax = 1; x.n = 1"),
    ("x = types.SimpleNamespace(rows=collections.OrderedDict(a=1, b=2))", "x.rows.move_to_end('a'); x.n = 1"),
    ("x = [random.Random(1), np.random.default_rng(1), io.StringIO('a')]", "x[0].random(); x[1].random(); x[2].read()"),
    ("import xarray; x = xarray.Dataset({'r': ('d', [1.0])})", "x.r[0] = 2; x['s'] = x.r; x.attrs['u'] = 1"),
]


def after(code):
    for library in ("geopandas", "xarray"):
        if library in code or (library == "geopandas" and "sites" in code):
            pytest.importorskip(library)
    namespace = {"__name__": "__main__"}
    exec(CELL + code, namespace)
    return namespace


def held(value, room=ROOM):
    return Memento.of(value, room, Reader(None).read(value))


@pytest.mark.parametrize(("cell", "change"), IN_PLACE, ids=[change for _, change in IN_PLACE])
def test_the_very_object_is_rewound(cell, change):
    namespace = after(cell)
    value = namespace["x"]
    found, memento = fingerprint(value), held(value, 8 * ROOM)
    exec(change, namespace)
    left = fingerprint(value)
    with mementos.rewound([memento]):
        assert fingerprint(value) == found != left
    assert fingerprint(value) == left
    memento.rewind()
    assert (memento.is_enough, fingerprint(value)) == (True, found)


@pytest.mark.parametrize(
    "cell",
    [
        "x = [Shop(), array.array('b', [1])]",
        "x = [[n] for n in range(101_000)]",
        "x = bytearray(2 << 20)",
        "x = {'X': np.zeros(400_000)}",
        "x = np.memmap('cells.bin', 'int8', 'w+', shape=4)",
        "x = [ctypes.c_void_p()]",
    ],
)
def test_a_memento_that_is_not_enough_says_so(cell):
    assert not held(after(cell)["x"]).is_enough


def test_a_handle_is_left_alone_and_what_is_beside_it_is_held():
    with closing(sqlite3.connect(":memory:")) as connection:
        job = {"db": connection, "rows": [1]}
        memento = held(job)
        job["rows"].append(2)
        memento.rewind()
        assert (memento.is_enough, job) == (True, {"db": connection, "rows": [1]})
