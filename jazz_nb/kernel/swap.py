"""Replacing an attribute for the length of a block."""

from collections.abc import Iterator
from contextlib import contextmanager

Replacement = tuple[object, str, object]  # an owner, the name of its attribute, and the value for the block

_ABSENT = object()


@contextmanager
def swapped(owner: object, name: str, value: object) -> Iterator[None]:
    """What the owner only inherited is inherited again afterwards, not pinned to it."""
    managed = hasattr(getattr(type(owner), name, None), "__set__")  # a property or a trait
    before = getattr(owner, name) if managed else vars(owner).get(name, _ABSENT)
    setattr(owner, name, value)
    try:
        yield
    finally:
        if before is not _ABSENT:
            setattr(owner, name, before)
        elif name in vars(owner):
            delattr(owner, name)
