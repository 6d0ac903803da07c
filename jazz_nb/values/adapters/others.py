"""Libraries that need little. Most only keep things in an object that are no part of its content.

Were those to count, a model would change by predicting, and a cell that builds the same thing again would give another.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from jazz_nb.values.adapter import UNREAD, Adapter, Facet, Leaf

_SHOWN = ("get_text", "get_label", "get_xydata", "get_offsets", "get_array", "get_segments", "get_xy", "get_height")


class Matplotlib(Adapter):
    library = "matplotlib"
    types = ("Artist",)
    facets = (
        Facet(
            "matplotlib's options",
            "matplotlib",
            lambda it: {key: value for key, value in dict.items(it.rcParams) if key not in ("backend", "interactive")},
            lambda it, new: it.rcParams.update(new),
        ),
    )

    def trim(self, artist: Any, state: Any) -> Any:
        return [*self._shown_by(artist), UNREAD]

    def _shown_by(self, artist: Any) -> Iterator[object]:
        """Yield the texts and the data of a figure, or of a part of one. All else changes whenever it is drawn."""
        kinds = {kind.__name__ for kind in type(artist).__mro__}
        if "Axis" in kinds:  # its ticks are made when they are drawn
            yield artist.get_label_text(), artist.get_scale()
        elif "Legend" in kinds:
            yield [text.get_text() for text in artist.get_texts()]
        elif "Spine" not in kinds:
            shown = (getattr(artist, name)() for name in _SHOWN if hasattr(artist, name))
            yield type(artist).__name__, [getattr(part, "_data", part) for part in shown]  # without a mask
            for child in artist.get_children():
                yield from self._shown_by(child)


class ScikitLearn(Adapter):
    library = "sklearn"
    incidental = ("refit_time_", "_skl_callbacks")
    facets = (
        Facet("scikit-learn's options", "sklearn", lambda it: it.get_config(), lambda it, new: it.set_config(**new)),
    )

    def trim(self, value: Any, state: Any) -> Any:
        if type(value).__name__ in ("KDTree", "BallTree"):  # its integers count the queries
            return [part for part in state if type(part) is not int]
        if isinstance(state, dict) and type(results := state.get("cv_results_")) is dict:
            return state | {"cv_results_": {name: part for name, part in results.items() if not name.endswith("_time")}}
        return state


class SciPy(Adapter):
    library = "scipy"
    incidental = ("_has_sorted_indices", "_has_canonical_format")


class Statsmodels(Adapter):
    library = "statsmodels"
    incidental = ("_cache", "_summary_cache", "_nobs_int", "diagn", "_use_t")


class Patsy(Leaf):
    """It puts one of these on each frame that it makes from a formula, and refuses to pickle it."""

    library = "patsy"
    types = ("DesignInfo",)

    def digest(self, design: Any) -> Iterable[object]:
        return design.column_names, design.term_names


class SQLAlchemy(Adapter):
    """The tables and the bookkeeping behind a mapped class. Queries fill their caches, and they do not pickle."""

    library = "sqlalchemy"
    types = ("ClassManager", "FacadeDict", "InstanceState", "InstrumentedAttribute", "Mapper", "MetaData", "registry")

    def digest(self, value: Any) -> Iterable[object]:
        return sorted(value) if type(value).__name__ == "FacadeDict" else self.parts(value)  # the tables' names

    def parts(self, value: Any) -> Iterable[object]:
        return [value.tables] if type(value).__name__ == "MetaData" else ()


class SQLAlchemyTables(Adapter):
    library = "sqlalchemy"
    types = ("Table",)

    def digest(self, table: Any) -> Iterable[object]:
        return table.fullname, [(str(column.name), repr(column.type)) for column in table.columns]


class Openpyxl(Adapter):
    library = "openpyxl"
    incidental = ("created", "modified")


class PyTorch(Adapter):
    library = "torch"
    types = ("Tensor",)
