"""Masking by the environment as it is now. The agent's code can load a `.env` file, and print it in the same call."""

import os
from functools import lru_cache

from jazz_nb.core.masking import Masker
from jazz_nb.runtime.models.environment import copy_of_environment


def masker() -> Masker:
    # This runs for every `print`, and the public mapping decodes each variable each time.
    return _masker(tuple(getattr(os.environ, "_data", os.environ).items()))


def mask(text: str) -> str:
    return masker()(text)


@lru_cache(maxsize=1)
def _masker(environment: object) -> Masker:
    return Masker.of(copy_of_environment())
