"""Hearing the provider's own word for why a reply ended.

litellm turns `error`, a malformed call and any word that it does not know into `stop`, and on most routes a stream
keeps no trace of the original. Every route looks the word up in one table, though. So that table is replaced by one
with the same contents, which notes what is looked up on a thread that has asked to listen.
"""

import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from jazz_nb.runtime.models.peculiarities import ENDINGS, Ending

_listening = threading.local()


class OverheardTable(dict[str, str]):
    def get(self, reason: str, default: Any = None) -> Any:
        getattr(_listening, "heard", []).append(reason)
        return super().get(reason, default)


@contextmanager
def overheard() -> Iterator[list[str]]:
    """Yield a list that gathers the reasons which litellm translates on this thread."""
    heard: list[str] = []
    _listening.heard = heard
    try:
        yield heard
    finally:
        vars(_listening).pop("heard", None)


def worst(reasons: Iterable[str]) -> tuple[Ending | None, str]:
    """Return how a reply ended, if badly, and the first word that says so."""
    words = [reason for reason in reasons if isinstance(reason, str)]
    found = ((ending, word) for ending, sign in ENDINGS.items() for word in words if re.search(sign, word.lower()))
    return next(found, (None, ""))
