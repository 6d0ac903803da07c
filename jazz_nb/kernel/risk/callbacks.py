"""Functions that are handed to a library, which may call them."""

from jazz_nb.kernel.risk import attributes, items, objects
from jazz_nb.kernel.risk.findings import Judge
from jazz_nb.kernel.risk.refs import (
    ABSENT,
    CONTAINERS,
    Args,
    Class,
    Data,
    Member,
    Named,
    Partial,
    Ref,
    Refs,
    fresh,
    join,
    only,
)
from jazz_nb.kernel.risk.scopes import Function

_CALLED_BY_LIBRARIES = ("__call__", "__iter__", "__len__", "fit", "transform", "predict", "write")


def run(judge: Judge, receiver: Refs, arguments: Args) -> Refs:
    """A library may call any function that it is given, with the items of whatever else it is given."""
    given = tuple(arguments)
    containers = only(given, *CONTAINERS)
    nested = (ref for container in containers for value in container.entries.values() for ref in value)
    candidates = (*given, *nested, *(ref for container in containers for ref in container.holds))
    for ref in given:
        if isinstance(ref, Data) and ref.family == "iterator":
            judge.findings.change((ref,))
        elif isinstance(ref, Data) and ref.cls:
            for method in _CALLED_BY_LIBRARIES:  # on a copy, as scikit-learn makes one
                attributes.special(judge, (Data(cls=ref.cls, fields=dict(ref.fields), holds=ref.holds),), method)
    functions = tuple(filter(is_callable, candidates))
    if not functions:
        return ()
    each = data_in(items.elements(judge, only((*receiver, *given), *CONTAINERS))) or fresh()
    # What follows a function is passed on to it, as are keywords that it has.
    passes_more = "args" in arguments.keywords or any(is_callable(ref) for ref in join(*arguments.positional[:-1]))
    more = join(each, data_in(join(*arguments.positional[1:]))) if passes_more else ()
    keywords = {name: value for name, value in arguments.keywords.items() if not any(map(is_callable, value))}
    return judge.call(functions, Args((each,), keywords, more))


def data_in(value: Refs) -> Refs:
    return tuple(ref for ref in value if not is_callable(ref))


def is_callable(ref: Ref) -> bool:
    match ref:
        case Named(name):
            found, last = objects.imported(name), name.rpartition(".")[2]
            return callable(found) if found is not ABSENT else not (last.isupper() or last.startswith("__"))
        case Member():
            return ref.is_method
        case Data(family="foreign" | "remote"):
            return callable(ref.live)
    return isinstance(ref, Function | Class | Partial)
