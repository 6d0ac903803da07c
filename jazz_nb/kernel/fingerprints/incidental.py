"""What libraries keep in an object that is no part of its content.

Were it to count, a model would change by predicting, and a cell that builds the same thing again would give another.
"""

import functools
import io
from collections.abc import Iterator
from typing import Any

from jazz_nb.kernel import kinds

_ATTRIBUTES = {
    "sklearn": ("refit_time_", "_skl_callbacks"),
    "openpyxl": ("created", "modified"),
    "pandas": ("_cache", "_observed_grouper_cache"),
    "statsmodels": ("_cache", "diagn", "_use_t"),
    "scipy": ("_has_sorted_indices", "_has_canonical_format"),
}
_SHOWN = ("get_text", "get_label", "get_xydata", "get_offsets", "get_array", "get_segments", "get_xy", "get_height")


class Attributes(dict[str, Any]):
    """An object's attributes, whose order does not count."""


def content_of(value: object, state: Any) -> Any:
    """Return an object's state, as pickle would save it, without what is incidental."""
    kind = type(value)
    if kinds.is_a(value, "sklearn.neighbors", "KDTree", "BallTree"):  # its integers count the queries
        return [part for part in state if type(part) is not int]
    if kind in (io.StringIO, io.BytesIO):  # its attributes are None until somebody has looked at them
        return *state[:-1], state[-1] or None
    if type(state) is not dict:
        return state
    left_out = _ATTRIBUTES.get(kinds.library(kind), ())
    content = Attributes(
        (name, part)
        for name, part in state.items()
        if name not in left_out and type(getattr(kind, str(name), None)) is not functools.cached_property
    )
    if type(results := content.get("cv_results_")) is dict:
        content["cv_results_"] = {name: part for name, part in results.items() if not name.endswith("_time")}
    return content


def shown_by(artist: Any) -> Iterator[object]:
    """Yield the texts and the data of a figure, or of a part of one. All else changes whenever it is drawn."""
    if kinds.is_a(artist, "matplotlib.axis", "Axis"):  # its ticks are made when they are drawn
        yield artist.get_label_text(), artist.get_scale()
    elif kinds.is_a(artist, "matplotlib.legend", "Legend"):
        yield [text.get_text() for text in artist.get_texts()]
    elif not kinds.is_a(artist, "matplotlib.spines", "Spine"):
        shown = (getattr(artist, name)() for name in _SHOWN if hasattr(artist, name))
        yield type(artist).__name__, [getattr(part, "_data", part) for part in shown]  # without a mask
        for child in artist.get_children():
            yield from shown_by(child)
