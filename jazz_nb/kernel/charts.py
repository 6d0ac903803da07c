"""Makes plotly and Altair display a chart as its specification, whatever renderer is set.

Their other renderers give a script, which is never run, or open a browser.
"""

import json
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from IPython.display import publish_display_data

from jazz_nb.kernel.swap import Replacement
from jazz_nb.runtime.output.displays import PLOTLY, VEGA_LITE


def plotly(module: ModuleType) -> Iterator[Replacement]:
    def show(figure: Any, *_: object, config: object = None, **options: object) -> None:
        chart = json.loads(figure.to_json())
        chart["layout"] |= {side: options[side] for side in ("width", "height") if options.get(side)}
        publish_display_data({PLOTLY: chart | ({"config": config} if config else {})})

    yield module.BaseFigure, "show", show
    yield module.BaseFigure, "_ipython_display_", show


def altair(module: ModuleType) -> Iterator[Replacement]:
    yield module.TopLevelMixin, "_repr_mimebundle_", lambda chart, **_: {VEGA_LITE: chart.to_dict()}
