"""The two things that we change inside litellm. `tests/models/test_litellm_internals.py` checks each name they rest on.

Its logging is kept out of our requests, and only out of ours. For each chunk of a stream, litellm starts an event
loop, copies the history and calls the callbacks that the process has registered. It also prices each reply several
times over. That is most of the time that a step takes, and a callback would send the prompt to a third party. Its
switches for this are global, and the user's own code may rely on them, so the work is cut from each request's own
objects. If litellm renamed one of these, its logging would come back in silence.

The provider's own word for why a reply ended is recorded. litellm turns `error`, a malformed call and any word that it
does not know into `stop`, and on most routes a stream keeps no trace of the original. Every route looks the word up in
one table, though. So that table is replaced by a copy that records each look-up, on a thread that has asked for that.
"""

import logging
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from jazz_nb.models import provider_errors
from jazz_nb.models.relay import THREAD

# The second puts a stream together twice, for the log. We do that once.
STREAM_LOGGING = ("run_success_logging_and_cache_storage", "_build_complete_streaming_response")


def _nothing(*_: object, **__: object) -> None:
    return None


async def _nothing_awaited(*_: object, **__: object) -> None:
    return None


class Unlogged:
    """Goes before litellm's `Logging` among a class's bases."""

    pre_call = response_cost_calculator = _nothing
    success_handler = stream_end_success_handler = failure_handler = _nothing
    async_success_handler = async_failure_handler = _nothing_awaited
    reply_body: object = None

    def post_call(self, original_response: object = None, *_: object, **__: object) -> None:
        """Keep a whole reply as the provider sent it. litellm shows that to its log alone."""
        self.reply_body = original_response

    def record_recovered_provider_errors(self, errors: Sequence[object], *_: object, **__: object) -> None:
        """Let through a refusal that we can repair, which litellm is about to work round in silence.

        Its fix lasts for one request only, so every later request would be refused once too.
        """
        if (refusal := sys.exception()) and provider_errors.has_repair(str(errors)):
            raise refusal


def is_wanted(record: logging.LogRecord) -> bool:
    """Whether to pass on a line of litellm's log.

    Its warnings about our requests would land in the user's cell, unmasked. Its debug log still passes.
    """
    return record.threadName != THREAD or record.levelno < logging.WARNING


def without_logging(stream: Any) -> Any:
    vars(stream).update(dict.fromkeys(STREAM_LOGGING, _nothing))
    return stream


# Why a reply ended

_listening = threading.local()


class RecordingTable(dict[str, str]):
    def get(self, reason: str, default: Any = None) -> Any:
        getattr(_listening, "heard", []).append(reason)
        return super().get(reason, default)


@contextmanager
def finish_reasons() -> Iterator[list[str]]:
    """Yield a list that gathers the reasons which litellm translates on this thread."""
    heard: list[str] = []
    _listening.heard = heard
    try:
        yield heard
    finally:
        vars(_listening).pop("heard", None)
