"""Turns plots, charts and progress bars into outputs that can be stored, whatever backend or renderer is set.

matplotlib        a figure becomes an image
plotly, Altair    a chart is displayed as its specification. Their renderers give a script, or open a browser
tqdm              a bar is printed, as in a terminal. A widget would stay as it was first displayed
"""

import io
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from typing import Any

from IPython.display import publish_display_data

from jazz_nb.common.swap import Replacement, adapted
from jazz_nb.execution import threads
from jazz_nb.output.displays import PLOTLY, VEGA_LITE

BAR_COLUMNS = 80


@contextmanager
def collecting() -> Iterator[Callable[[], None]]:
    """Yields a function that displays and closes the figures opened in the block, as the end of a cell does."""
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

    def make(new_manager: Callable[..., Any], number: int, *arguments: object, **options: object) -> Any:
        (users.discard if threads.is_the_steps() else users.add)(number)
        return new_manager(number, *arguments, **options)

    def pyplot(module: ModuleType) -> Iterator[Replacement]:
        yield module, "new_figure_manager", partial(make, module.new_figure_manager)
        yield threads.diversion(module, "show", show)
        yield threads.diversion(module.Figure, "show", show)
        yield module.Figure, "_repr_mimebundle_", lambda figure, **_: bundle(figure)

    active = True
    adapters = {"matplotlib.pyplot": pyplot, "plotly.basedatatypes": _plotly, "altair": _altair, "tqdm.notebook": _tqdm}
    with adapted(adapters):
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


def _plotly(module: ModuleType) -> Iterator[Replacement]:
    def show(figure: Any, *_: object, config: object = None, **options: object) -> None:
        chart = json.loads(figure.to_json())
        chart["layout"] |= {side: options[side] for side in ("width", "height") if options.get(side)}
        publish_display_data({PLOTLY: chart | ({"config": config} if config else {})})

    yield module.BaseFigure, "show", show
    yield module.BaseFigure, "_ipython_display_", show


def _altair(module: ModuleType) -> Iterator[Replacement]:
    yield module.TopLevelMixin, "_repr_mimebundle_", lambda chart, **_: {VEGA_LITE: chart.to_dict()}


def _tqdm(module: ModuleType) -> Iterator[Replacement]:
    def start(bar: Any, *arguments: object, **options: object) -> None:
        start_with_a_widget(bar, *arguments, **options | {"display": False})

    def draw(bar: Any, *_: object, close: bool = False, bar_style: str | None = None, **__: object) -> None:
        line = "" if close else bar.format_meter(**bar.format_dict | {"ncols": BAR_COLUMNS})
        sys.stderr.write(f"\r{line or ' '}" + ("\n" if bar_style else "\r" if close else ""))

    start_with_a_widget = module.tqdm_notebook.__init__
    yield module.tqdm_notebook, "__init__", start
    yield module.tqdm_notebook, "display", draw
