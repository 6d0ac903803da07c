"""What `@tool` says of a function. It stands apart so that judging code needs none of the tools."""

import inspect

from jazz_nb.core.events import Json
from jazz_nb.runtime.tools.signatures import layers

MARKING = "_jazz_nb_tool"


def marking_of(function: object) -> Json | None:
    return next(filter(None, (inspect.getattr_static(layer, MARKING, None) for layer in layers(function))), None)
