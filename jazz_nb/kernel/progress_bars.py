"""Makes tqdm's notebook bars print, as they do in a terminal. A widget would stay as it was first displayed."""

import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from jazz_nb.kernel.swap import Replacement

COLUMNS = 80


def tqdm(module: ModuleType) -> Iterator[Replacement]:
    def start(bar: Any, *arguments: object, **options: object) -> None:
        start_with_a_widget(bar, *arguments, **options | {"display": False})

    def draw(bar: Any, *_: object, close: bool = False, bar_style: str | None = None, **__: object) -> None:
        line = "" if close else bar.format_meter(**bar.format_dict | {"ncols": COLUMNS})
        sys.stderr.write(f"\r{line or ' '}" + ("\n" if bar_style else "\r" if close else ""))

    start_with_a_widget = module.tqdm_notebook.__init__
    yield module.tqdm_notebook, "__init__", start
    yield module.tqdm_notebook, "display", draw
