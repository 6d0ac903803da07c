"""The items of containers, frames and arrays: what reading one gives, and what storing one changes."""

from jazz_nb.kernel.risk import libraries, objects
from jazz_nb.kernel.risk.attributes import special
from jazz_nb.kernel.risk.findings import Judge
from jazz_nb.kernel.risk.objects import static
from jazz_nb.kernel.risk.refs import (
    ABSENT,
    CLIENTS,
    CONTAINERS,
    PATH,
    TEXT,
    Args,
    Data,
    Member,
    Named,
    Ref,
    Refs,
    Str,
    fresh,
    join,
    literal,
    only,
)

_SETTINGS = ("options", "rc", "defaults", "templates", "renderers", "config", "backends")


def contents(judge: Judge, value: Refs) -> Refs:
    """All that a subscript may give."""
    return join(*(_contents(judge, ref) for ref in value))


def _contents(judge: Judge, ref: Ref) -> Refs:
    if isinstance(ref, Named):
        if ref.name == "sys.modules" or not libraries.is_known(ref.name):
            return TEXT if ref.name.startswith(("os.environ", "sys.argv", "sys.path")) else _foreign(ref.name)
        return fresh()
    if not isinstance(ref, Data):
        return PATH if isinstance(ref, Str) and ref.is_path else fresh("scalar")
    judge.findings.lift.open(ref)
    known = join(*ref.entries.values(), ref.holds)
    if known and ref.family in CONTAINERS:
        return join(known, (ref.rest,) if ref.rest else ())
    if ref.family == "array" and static(ref.live, "ndim") == 1:
        return fresh("scalar")
    if ref.rest is None:
        keeps_family = ref.family in ("array", "figure", "remote", "foreign")
        ref.rest = Data(ref.family if keeps_family else "data", (ref,), label=ref.label)
    return join(known, (ref.rest,))


def _foreign(label: str) -> Refs:
    return (Data("foreign", label=label),)


def elements(judge: Judge, value: Refs) -> Refs:
    """What iterating gives."""
    return join(*(_elements(judge, ref) for ref in value))


def _elements(judge: Judge, ref: Ref) -> Refs:
    if not isinstance(ref, Data):
        return _contents(judge, ref)
    if own := special(judge, (ref,), "__iter__"):
        return join(contents(judge, own), special(judge, own, "__next__"))
    _reach(judge, ref)
    match ref.family:
        case "iterator":
            judge.findings.change((ref,))
        case "dict":
            return keys(judge, ref)
        case "frame" | "scalar":
            return fresh("scalar")
        case "namespace":
            return TEXT
        case "data" if not (ref.within or ref.holds or ref.entries or ref.rest or ref.live is not ABSENT):
            return fresh("scalar")
    return _contents(judge, ref)


def keys(judge: Judge, mapping: Data) -> Refs:
    lift = judge.findings.lift
    return join(*map(lift, lift.open(mapping).entries), mapping.keys) or fresh("scalar")


def parts(judge: Judge, ref: Ref) -> list[Refs] | None:
    """The items of a sequence in order, if all are known."""
    if isinstance(ref, Data) and ref.family in ("list", "tuple") and not judge.findings.lift.open(ref).holds:
        return list(ref.entries.values())
    return None


def item(judge: Judge, value: Refs, key: Refs) -> Refs:
    return join(*(_item(judge, ref, key) for ref in value))


def _item(judge: Judge, ref: Ref, key: Refs) -> Refs:
    if not isinstance(ref, Data):
        return _contents(judge, ref)
    if own := special(judge, (ref,), "__getitem__", key):
        return own
    _reach(judge, ref)
    place = literal(key)
    is_slice = any(isinstance(part, Data) and part.family == "slice" for part in _axes(key))
    match ref.family:
        case "namespace" if isinstance(place, str):
            return look_up(judge, place)
        case "namespace":
            judge.findings.reads.update(judge.findings.top.live)
            return (Data("foreign", (ref,), label="globals()[…]"),)
        case "list" | "tuple" if is_slice:
            return fresh(ref.family, _contents(judge, ref))
        case "frame" | "array" if any(map(_selects, _axes(key))):
            return fresh(ref.family)
        case "array" if is_slice:
            return (Data("array", (ref,)),)
        case "array" if static(ref.live, "ndim") == sum(len(axes.entries) for axes in only(key, "tuple")):
            return fresh("scalar")
        case "frame" if ref.label.endswith(".Series") and not is_slice:
            return fresh("scalar")
        case "table":
            return fresh("table")
        case "frame":
            is_column = not (is_slice or isinstance(place, int) or (isinstance(ref, Member) and ref.name != "attrs"))
            is_view = is_column or (is_slice and str(objects.imported("pandas.__version__")).startswith(("1.", "2.")))
            return (Data("frame", (ref,) if is_view else ()),)
    if place in judge.findings.lift.open(ref).entries:
        return join(ref.entries[place], ref.holds)
    return _contents(judge, ref)


def _axes(key: Refs) -> Refs:
    inner = (part for ref in key if isinstance(ref, Data) and ref.family == "tuple" for part in ref.entries.values())
    return join(*inner) or key


def _selects(key: Ref) -> bool:
    """A mask or a list of positions gives a copy, where a label or a slice gives a view."""
    return isinstance(key, Data) and key.family not in ("scalar", "slice")


def look_up(judge: Judge, name: str) -> Refs:
    """A global of the notebook."""
    top = judge.findings.top
    if name in top.live:
        judge.findings.reads.add(name)
    return top.names.get(name) or (judge.findings.lift(top.live[name]) if name in top.live else fresh())


def _reach(judge: Judge, ref: Data) -> None:
    """Indexing or iterating over a client runs its library's code, as a call does."""
    if ref.family in CLIENTS and (ref.live is not ABSENT or isinstance(ref, Member)):
        judge.call((Member(receiver=ref, name="__iter__"),), Args())


def store(judge: Judge, target: Refs, stored: Refs, *, name: str = "", key: Refs = ()) -> None:
    """Sets or deletes the attribute `name`, or the item at `key`."""
    findings = judge.findings
    for ref in target:
        if isinstance(ref, Named):
            place = f"{ref.name}.{name}".rstrip(".")
            is_setting = any(part.startswith(_SETTINGS) for part in place.split(".")[1:])
            if not (libraries.is_known(ref.name) and is_setting):
                findings.add("escape", place, "changes {} for the whole kernel")
        elif isinstance(ref, Data):
            if ref.family == "namespace" or only(ref.within, "namespace"):
                findings.add("escape", "globals", "changes variables through {}()")
            elif ref.family in CLIENTS and not name:
                judge.call((Member(receiver=ref, name="__setitem__"),), Args())
            special(judge, (ref,), "__setattr__" if name else "__setitem__", key or TEXT, stored)
            if name:
                findings.change((ref,))
                ref.fields[name] = join(ref.fields.get(name, ()), stored)
            elif ref.family == "dict" and (place := literal(key)) is not ABSENT:
                findings.change((findings.lift.open(ref),))
                ref.entries[place] = join(ref.entries.get(place, ()), stored)
            else:
                ref.keys = join(ref.keys, key)
                put(judge, ref, stored)


def put(judge: Judge, container: Data, added: Refs) -> None:
    """Changes a container, after which nothing is sure of its place."""
    judge.findings.change((judge.findings.lift.open(container),))
    if container.family not in ("frame", "array"):  # these copy what they are given
        container.holds = join(*container.entries.values(), container.holds, added) or fresh("scalar")
