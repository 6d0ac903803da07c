"""The standard library's objects whose attributes or pickles do not tell their state well."""

from collections.abc import Iterable
from typing import Any

from jazz_nb.values.adapter import Adapter, Facet, Leaf


class _ByState(Leaf):
    def hold(self, value: Any) -> Any:
        return value.__getstate__()

    def rewind(self, value: Any, state: Any) -> None:
        value.__setstate__(state)


class RandomNumbers(_ByState):
    library = "random"
    types = ("Random",)
    facets = (
        Facet(
            "the seed of random",
            "random",
            lambda it: {"state": it.getstate()},
            lambda it, new: it.setstate(new["state"]),
            is_a_generator=True,
        ),
    )


class Buffers(_ByState):
    library = "io"
    types = ("StringIO", "BytesIO")


class Mappings(Adapter):
    """Their pickles leave out the attributes of a subclass."""

    library = "collections"
    types = ("Counter", "defaultdict")
    own = ()


class XmlElements(_ByState):
    library = "xml.etree"
    types = ("Element",)

    def parts(self, element: Any) -> Iterable[object]:
        return [element.attrib, *element]


class DomElements(Adapter):
    library = "xml.dom"
    types = ("Element",)

    def trim(self, element: Any, state: Any) -> Any:
        attributes, slots = state  # the two tables are None until somebody has looked at them
        return attributes, slots | {name: slots[name] or None for name in ("_attrs", "_attrsNS")}


class Matches(Leaf):
    library = "re"
    types = ("Match",)

    def digest(self, match: Any) -> Iterable[object]:
        return match.re, match.string, match.regs


class Rows(Leaf):
    library = "sqlite3"
    types = ("Row",)

    def digest(self, row: Any) -> Iterable[object]:
        return row.keys(), *row
