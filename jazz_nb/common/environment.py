"""Environment variables. The preload sets some for a while, on its own thread, as options of litellm and tiktoken."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def environment(name: str, value: str) -> Iterator[None]:
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = before


def copy_of_environment() -> dict[str, str]:
    """Return the variables. `dict(os.environ)` raises if another thread removes one."""
    values = {name: os.environ.get(name) for name in os.environ}
    return {name: value for name, value in values.items() if value is not None}
