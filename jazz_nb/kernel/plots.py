"""Collecting matplotlib's figures, whatever backend is in use."""

import importlib
import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from IPython.display import publish_display_data

from jazz_nb.kernel.swap import swapped


@contextmanager
def collecting(code: str) -> Iterator[Callable[[], None]]:
    """Yields a function that displays and closes the figures opened in the block, as the end of a cell does."""
    if re.search(r"\b(pyplot|pylab)\b", code):  # `show` has to be replaced before the code can call it
        with suppress(ImportError):
            importlib.import_module("matplotlib.pyplot")
    users = set(_open_figures())

    def flush() -> None:
        for number in _open_figures():
            if number not in users:
                figure = _pyplot().figure(number)
                _pyplot().close(figure)  # first, or one that cannot be drawn would fail every later call too
                if figure.axes or figure.images or figure.texts or figure.artists:
                    publish_display_data(bundle(figure))

    def show(*arguments: object, **options: object) -> None:
        if active:
            flush()
        else:  # `from matplotlib.pyplot import show` outlives the call
            _pyplot().show(*arguments, **options)

    active = True
    with ExitStack() as stack:
        if _pyplot():
            stack.enter_context(swapped(_pyplot(), "show", show))
            stack.enter_context(swapped(_pyplot().Figure, "show", show))
            stack.enter_context(swapped(_pyplot().Figure, "_repr_mimebundle_", lambda figure, **_: bundle(figure)))
        try:
            yield flush
        finally:
            active = False


def bundle(figure: Any) -> dict[str, object]:
    image = io.BytesIO()
    figure.savefig(image, format="png", bbox_inches="tight")
    return {"image/png": image.getvalue(), "text/plain": repr(figure)}


def _pyplot() -> Any:
    return sys.modules.get("matplotlib.pyplot")


def _open_figures() -> list[int]:
    return _pyplot().get_fignums() if _pyplot() else []
