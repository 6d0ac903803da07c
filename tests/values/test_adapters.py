"""Supporting one more library is one new file."""

import subprocess
import sys
from pathlib import Path

LIBRARY = '''
class Grid(dict):
    """It counts how often it is read, which is no part of its content. Its cells are not among its items."""

    def __init__(self, **columns):
        self._columns = {name: memoryview(bytearray(cells)) for name, cells in columns.items()}
        self.reads = 0

    @property
    def shape(self):
        return len(next(iter(self._columns.values()))), len(self._columns)

    def __getitem__(self, name):
        self.reads += 1
        return self._columns[name]

    def __repr__(self):
        return "<a grid>"

    def __reduce__(self):
        return _rebuild, ({name: bytes(cells) for name, cells in self._columns.items()}, self.reads)


def _rebuild(columns, reads):
    return Grid(**columns)
'''

ADAPTER = """
from jazz_nb.values.adapter import Adapter, Columns, Layout


class Grids(Adapter):
    library = "toy"
    types = ("Grid",)
    is_table = True

    def describe(self, grid):
        return Layout(grid.shape, names=list(grid._columns), dtypes=["byte"] * grid.shape[1])

    def survey(self, grid):
        return [("byte", 0)] * grid.shape[1]

    def digest(self, grid):
        return list(grid._columns), Columns(grid._columns.values())

    def parts(self, grid):
        return ()

    def hold(self, grid):
        return {name: bytes(cells) for name, cells in grid._columns.items()}

    def rewind(self, grid, state):
        for name, cells in state.items():
            grid._columns[name][:] = cells

    def widen(self, users):
        yield self.module.Grid, "__repr__", lambda grid: str(self.hold(grid))
"""

PROGRAM = """
import sys
from jazz_nb.values import adapters
adapters.__path__.append("more")
from jazz_nb import Agent
from jazz_nb.testing import ScriptedModel
import toy

def play(code):
    agent = Agent(model=ScriptedModel([("python", {"code": code}), "Done."]), namespace=namespace, approval="never")
    return agent, agent.run("Go.")

grid = toy.Grid(a=b"12", b=b"34")
namespace = {"grid": grid}
_, look = play("grid['a']; grid")
assert "toy.Grid, 2 rows × 2 columns: 'a' (byte), 'b' (byte)" in str(look.messages), look.messages
assert "b'34'" in str(look.messages) and not look.changes and repr(grid) == "<a grid>"
agent, edit = play("grid['b'][0] = 0")
assert [change.summary for change in edit.changes] == ["values or their order changed in `b`"], edit.changes
agent.undo(edit)
assert namespace["grid"] is grid and grid["b"] == b"34"
loaded = {adapter.library.partition(".")[0] for adapter in adapters.all_adapters()} & sys.modules.keys()
assert loaded - sys.stdlib_module_names == {"toy"}, loaded
"""


def test_one_new_file_has_a_library_described_compared_printed_and_undone_and_no_other_is_imported():
    Path("toy.py").write_text(LIBRARY)
    Path("more").mkdir()
    Path("more/toy.py").write_text(ADAPTER)
    result = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
