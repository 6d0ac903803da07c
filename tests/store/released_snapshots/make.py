"""Writes the store beside this file, with the code of commit f2d57c2 on the path: python make.py FOLDER.

It is never made again. A store holds paths, so neither FOLDER nor the place of this file should tell of your machine.
"""

import os
import shutil
import sys
from pathlib import Path

from jazz_nb import Agent
from jazz_nb.testing import ScriptedModel

PRICES = "item,price\ntea,3\n"
STEPS = [
    """
import dataclasses, functools, math
from getpass import getpass
offset = 1
def scale(x): return math.floor(x * rate) + offset
@functools.cache
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
def counter():
    n = 0
    def count():
        nonlocal n
        n += 1
        return n
    return count
@dataclasses.dataclass
class Basket:
    items: list
    def total(self): return sum(map(scale, self.items))
""",
    """
tick = counter()
tick()
items = [*rows, 4]
same = items
theirs = rows
basket = Basket(items)
prices = open("prices.csv").read()
basket.total()
""",
    "items.append(5); import os; os.kill(os.getpid(), 9)",
]


def users_variables() -> dict[str, object]:
    return {"rows": [1, 2, 3], "rate": 2.5}


def make() -> None:
    Path("prices.csv").write_bytes(PRICES.encode())
    model = ScriptedModel([("python", {"code": code}) for code in STEPS])
    child = os.fork()
    if child == 0:
        Agent(model=model, namespace=users_variables(), approval="never").run("Fill the basket.", "basket")
        os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -9


if __name__ == "__main__":
    target = Path(__file__).absolute().parent
    folder = Path(sys.argv[1]).absolute()
    folder.mkdir(parents=True)
    os.chdir(folder)
    os.environ["XDG_STATE_HOME"] = str(folder / "state")
    make()
    shutil.copytree(".jazz", target / "store", ignore=shutil.ignore_patterns(".gitignore", "*lock", "*-journal"))
    shutil.copytree("state", target / "state")  # the key that signed these snapshots, and nothing else
