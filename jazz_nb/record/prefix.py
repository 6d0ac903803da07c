"""The prompt's prefix: what a request holds beside the history, and what it leaves out of it.

Theory of operation
-------------------
A provider caches a prompt by its start, and some sign the model's thinking together with all that came before it. So
each request should begin with the whole of the last one. Three things would break that, and each is a mark on a turn:

- `pressure`. Where the provider demands it, a warning that was sent once stays before the reply that it got.
- `hidden_figures`. A provider takes only so many images, so the oldest are named and no longer sent.
- `unsigned`. Thinking that is bound to a prefix which has since changed would be refused, so it stays at home.

The marks shape requests only. `run.messages` and summaries show the history without them.

Only a compaction, hiding figures, a repair or a new configuration changes a prefix. Each does so through this module,
which unsigns the turns after the change. A turn never gets its signature back.
"""

from collections.abc import Iterator, Sequence

from jazz_nb.record.events import Configured, Demands, Entry, Turn

History = tuple[Entry, ...]


def turns(entries: Sequence[Entry]) -> Iterator[Turn]:
    return (entry for entry in entries if isinstance(entry, Turn))


def stages_heard(entries: Sequence[Entry]) -> set[str]:
    """Return the stages of pressure that still stand in the prompt."""
    return {stage for turn in turns(entries) if turn.pressure for stage in turn.pressure.stages}


def figures_shown(entries: Sequence[Entry]) -> int:
    return sum(turn.figures_shown for turn in turns(entries))


def has_thinking(entries: Sequence[Entry]) -> bool:
    replies = (turn.reply for turn in turns(entries) if not turn.unsigned)
    return any(reply.extra or reply.reasoning for reply in replies)


def unmarked(entries: History) -> History:
    return tuple(_marked(entry, pressure=None, hidden_figures=0, unsigned=False) for entry in entries)


def unsigned(entries: History, start: int = 0) -> History:
    return (*entries[:start], *(_marked(entry, unsigned=True) for entry in entries[start:]))


def afresh(entries: History, demands: Demands) -> History:
    """Return the history for a prompt whose very start has changed."""
    return _changed_at(without_pressure(entries, demands), 0, demands)


def without_pressure(entries: History, demands: Demands) -> History:
    pressed = (index for index, entry in enumerate(entries) if isinstance(entry, Turn) and entry.pressure)
    if (first := next(pressed, None)) is None:
        return entries
    return _changed_at(tuple(_marked(entry, pressure=None) for entry in entries), first, demands)


def with_newest_figures(entries: History, kept: int, demands: Demands) -> History:
    excess = figures_shown(entries) - kept
    found = list(entries)
    changed = []
    for index, entry in enumerate(entries):
        if isinstance(entry, Turn) and (more := min(excess, entry.figures_shown)) > 0:
            found[index] = _marked(entry, hidden_figures=entry.hidden_figures + more)
            changed.append(index)
            excess -= more
    # A turn's figures come after its own thinking.
    return _changed_at(tuple(found), changed[0] + 1, demands) if changed else entries


def handed_over(entries: History, old: Configured, new: Configured, same_budget: bool = False) -> History:
    """Return the history for a resume, a fork or a follow-up. Pressure stands only while its budget does."""
    if _opening(old) != _opening(new):
        return afresh(entries, new.demands)
    return entries if same_budget else without_pressure(entries, new.demands)


def _opening(config: Configured) -> tuple[object, ...]:
    return config.model, config.system, config.tools, config.protocol, config.vision


def _changed_at(entries: History, index: int, demands: Demands) -> History:
    return unsigned(entries, index) if demands.binds_thinking else entries


def _marked(entry: Entry, **marks: object) -> Entry:
    return entry.with_fields(**marks) if isinstance(entry, Turn) else entry
