"""What reading an attribute gives, by the rules of Python's classes."""

from dataclasses import replace
from functools import cached_property
from types import FunctionType, MemberDescriptorType, MethodDescriptorType
from typing import Any

from jazz_nb.kernel.risk import libraries, objects
from jazz_nb.kernel.risk.findings import Judge
from jazz_nb.kernel.risk.objects import is_a, static
from jazz_nb.kernel.risk.refs import (
    ABSENT,
    CLIENTS,
    CONTAINERS,
    PATH,
    TEXT,
    Args,
    Class,
    Constant,
    Data,
    Member,
    Named,
    Partial,
    Ref,
    Refs,
    Str,
    fresh,
    join,
)
from jazz_nb.kernel.risk.scopes import Function

_MEASURES = libraries.words("dtype itemsize nbytes ndim shape size")
_WRAPPERS = ((property, "fget"), (cached_property, "func"), (staticmethod, "__func__"), (classmethod, "__func__"))


def attribute(judge: Judge, value: Refs, name: str) -> Refs:
    return join(*(_attribute(judge, ref, name) for ref in value))


def _attribute(judge: Judge, ref: Ref, name: str) -> Refs:
    match ref:
        case Named():
            return named(judge, f"{ref.name}.{name}")
        case Str(is_path=True) if name in ("parent", "parents"):
            return PATH
        case Str() | Constant():
            return (
                Member(
                    "scalar",
                    receiver=ref,
                    name=name,
                    is_method=libraries.behaviour_of_method(name).operation != "compute",
                ),
            )
    if name in ("__globals__", "__builtins__", "f_globals", "f_locals", "user_ns", "user_global_ns"):
        return fresh("namespace")
    stored = ref.fields.get(name, ())
    if isinstance(ref, Class):
        return _bound(judge, inherited(judge, ref, name), None, ref) or (
            Member(within=(ref,), receiver=ref, name=name),
        )
    found = ABSENT if ref.live is ABSENT else static(ref.live, name)
    is_plain = found is not ABSENT and (static(type(found), "__get__") is ABSENT or _is_set_on(ref.live, name))
    if ref.family in ("array", "frame") and name in _MEASURES:
        return fresh("scalar")
    if is_plain and (ref.cls or ref.family in ("data", *CLIENTS)):
        return join(stored, judge.findings.lift.part(found, ref))
    if ref.cls and (defined := _bound(judge, inherited(judge, ref.cls, name), ref, ref.cls)):
        return join(stored, defined)
    if stored and (ref.cls or ref.live is ABSENT):
        return stored
    is_method = is_a(found, (FunctionType, MethodDescriptorType)) or (found is ABSENT and _seems_method(ref, name))
    family = "data" if ref.family in CONTAINERS else ref.family
    member = Member(family, (ref,), label=f"{ref.label}.{name}", receiver=ref, name=name, is_method=is_method)
    return join(stored, (member,), special(judge, (ref,), "__getattr__", TEXT), ref.holds if ref.cls else ())


def _seems_method(ref: Data, name: str) -> bool:
    """On a frame, `write_bytes` is more likely a column."""
    has_effect = name.startswith("to_") or libraries.behaviour_of_method(name).operation in ("delete", "sql")
    return has_effect or ref.family in ("list", "dict", *CLIENTS)


def _is_set_on(thing: object, name: str) -> bool:
    return static(type(thing), name) is ABSENT


def named(judge: Judge, name: str) -> Refs:
    found = objects.imported(name)
    is_own = found is not ABSENT and objects.is_own_module(name.rpartition(".")[0])
    return judge.findings.lift(found) if is_own or type(found) in (str, int) else (Named(name),)


def inherited(judge: Judge, cls: Class, name: str) -> Refs:
    """What the user's or the agent's classes define under that name."""
    found = ABSENT if cls.live is ABSENT else objects.of_class(cls.live, "__dict__").get(name, ABSENT)
    if found is ABSENT or is_a(found, MemberDescriptorType):
        bases = (inherited(judge, base, name) for base in cls.bases if isinstance(base, Class))
        return cls.fields.get(name) or next(filter(None, bases), ())
    for kind, inner in _WRAPPERS:
        if is_a(found, kind) and _is_generated(static(found, inner)):
            return ()
        if is_a(found, kind):
            binding = kind.__name__.removeprefix("cached_")
            inside = judge.findings.lift(static(found, inner))
            return tuple(replace(ref, binding=binding) if isinstance(ref, Function) else ref for ref in inside)
    return () if _is_generated(found) else join(cls.fields.get(name, ()), judge.findings.lift.part(found, cls))


def _is_generated(method: Any) -> bool:
    """What `dataclass` and `namedtuple` add to a class only stores and compares."""
    return type(method) is FunctionType and (
        "__create_fn__" in method.__code__.co_qualname
        or method.__globals__.get("__name__", "").startswith("namedtuple_")
    )


def _bound(judge: Judge, defined: Refs, instance: Data | None, cls: Class) -> Refs:
    def bind(ref: Ref) -> Refs:
        if not isinstance(ref, Function) or ref.binding == "staticmethod":
            return (ref,)
        first = cls if ref.binding == "classmethod" else instance
        if first is None:
            return (ref,)
        arguments = Args(((first,),))
        return (
            judge.call((ref,), arguments)
            if ref.binding == "property"
            else (Partial(callee=(ref,), arguments=arguments),)
        )

    return join(*map(bind, defined))


def special(judge: Judge, value: Refs, method: str, *arguments: Refs) -> Refs:
    """Calls a method that Python or a library would call unseen, where the user or the agent wrote one."""
    results = [
        judge.call(_bound(judge, defined, ref, ref.cls), Args(arguments))
        for ref in value
        if isinstance(ref, Data) and ref.cls and (defined := inherited(judge, ref.cls, method))
    ]
    return join(*results)
