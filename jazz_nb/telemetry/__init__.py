"""OpenTelemetry spans of a run, by the GenAI semantic conventions.

Theory of operation
-------------------
The spans are one more reading of the journal. A record opens a span, ends one, or becomes an event on one:

    invoke_agent jazz_nb             from when a process takes the run on, until it lets go
      chat {model}                   `Asked` or `SummaryAsked`, until its reply or its fault. A retry is another
      execute_tool {name}            `CallStarted` or `Inquired`, until `CallFinished`
      execute_tool delegate          `Delegated`, until `CallFinished`
        invoke_agent sub-agent       with spans of its own

The newest open span is the current one. A model's request, a tool and the agent's code each start right after their
record, in that context or in a copy of it, so the spans that they open nest by themselves.

    span_tree      which record opens and ends which span
    conventions    what a span says of itself: names, counts and outcomes, and no text of the run's
    content        the texts, which are added only if the user opts in

Only `span_tree` imports OpenTelemetry, and it is imported only in a process that has done so already.

A kill loses the open spans, and by default the SDK keeps only a span's last 128 events. Under `Agent.map`, an item's
spans arrive when it ends, and those that its tools open do not nest in them.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import dropwhile
from typing import TYPE_CHECKING

from jazz_nb.loop.ports import Observer
from jazz_nb.models.choice import Models
from jazz_nb.models.model import Facts
from jazz_nb.record.events import Resumed
from jazz_nb.record.state import State
from jazz_nb.settings import trust
from jazz_nb.store import replay
from jazz_nb.store.folder import RunFolder
from jazz_nb.telemetry.conventions import FactsOfModel

if TYPE_CHECKING:
    from jazz_nb.telemetry.span_tree import SpanTree

_is_left_to_the_caller = False


@contextmanager
def following(folder: RunFolder, state: State, models: Models) -> Iterator[Observer]:
    """Yield the observer of a run that this process is about to drive. Its spans end with the block."""

    def facts(state: State) -> Facts:
        if state.recipe:
            return _facts_on_record(state)
        return (models.summarizer_after(state.context.failures) if state.context.summarizing else models.main).facts()

    if not (tree := _tree(folder, facts)):
        yield Observer()
        return
    cause = None
    try:
        tree.begin(state, time.time())
        yield tree
    except BaseException as error:
        cause = type(error).__name__
        raise
    finally:
        tree.finish(time.time(), cause)


def leave_to_the_caller() -> None:
    """Make no spans in this process, because the one that waits for its run is going to `retell` it."""
    global _is_left_to_the_caller
    _is_left_to_the_caller = True


def retell(folder: RunFolder, since: float) -> None:
    """Make the spans of what other processes have recorded of a run since then, each at the time that it happened."""
    if not (tree := _tree(folder, _facts_on_record)):
        return
    try:
        for record, state in dropwhile(lambda moment: moment[0].at < since, replay.moments(folder)):
            if isinstance(record.event, Resumed):
                tree.finish()
            tree.recorded(record, state)
    finally:
        tree.finish()


def _facts_on_record(state: State) -> Facts:
    """A journal does not say which model wrote a summary."""
    return Facts("") if state.context.summarizing else Facts(state.config.model, trust.provider(state.config.model))


def _tree(folder: RunFolder, facts: FactsOfModel) -> "SpanTree | None":
    may_have_a_provider = "opentelemetry.trace" in sys.modules or "OTEL_PYTHON_TRACER_PROVIDER" in os.environ
    if _is_left_to_the_caller or not may_have_a_provider:
        return None
    from jazz_nb.telemetry.span_tree import SpanTree

    return SpanTree.if_wanted(folder.id, facts)
