"""The message that stands in for the history that a compaction replaces, checked for what the summary dropped."""

from collections.abc import Callable, Iterable, Iterator

from jazz_nb.common import prompts
from jazz_nb.guards.context import TRIM_AT
from jazz_nb.guards.offload import SKILLS_SHARE
from jazz_nb.loop import plans
from jazz_nb.loop.actions import Compact
from jazz_nb.record import history, identifiers, prefix
from jazz_nb.record.events import Compacted, Turn
from jazz_nb.record.state import RESERVE, State

IDENTIFIER_SHARE = 0.15  # of the window
SLACK = 1.25  # the skills' share was dealt out by a rougher count

Count = Callable[[str], int]


def compacted(state: State, action: Compact, count: Count) -> Compacted:
    old = state.history[: action.cut]
    parts = [prompts.TRIMMED if action.trimmed else prompts.SUMMARIZED, action.summary]
    parts += _skills(state, action.cut, count)
    if state.plan:
        parts.append(prompts.YOUR_PLAN.format(text=plans.written(state.plan)))
    verbatim = sum(entry.tokens for entry in state.history if history.is_verbatim(entry))
    free = state.room(TRIM_AT) - 2 * RESERVE - state.config.tokens - verbatim - count("\n\n".join(parts))
    room = min(state.room(IDENTIFIER_SHARE), free) - count(prompts.PUT_BACK + prompts.NO_ROOM)
    lines, restored, lost = _put_back(_dropped(history.mentions(old), action.summary), room, count)
    if lines:
        parts.append("\n".join([prompts.PUT_BACK, *lines]))
    if lost:
        parts.append(prompts.NO_ROOM.format(count=lost))
    text = "\n\n".join(filter(None, parts))
    return Compacted(
        cut=action.cut,
        turns=sum(isinstance(entry, Turn) for entry in old),
        trimmed=action.trimmed,
        summary=action.summary,
        restored=restored,
        lost=lost,
        text=text,
        tokens=count(text),
    )


def _skills(state: State, cut: int, count: Count) -> Iterator[str]:
    """Yield the skills that were read before the cut. Only a window that has shrunk since can lack the room."""
    staying = {result.skill for turn in prefix.turns(state.history[cut:]) for result in turn.results}
    room = state.room(SKILLS_SHARE) * SLACK
    for name, text in state.skills.items():
        if name in staying:
            continue
        if (size := count(text)) <= room:
            room -= size
            yield text
        else:
            yield prompts.SKILL_DROPPED.format(name=name)


def _dropped(lines: Iterable[str], summary: str) -> list[tuple[str, list[str]]]:
    """Return each line that has identifiers which neither the summary nor a newer line has, with them."""
    covered = set(identifiers.find(summary))
    dropped = []
    for line in lines:
        if missing := [word for word in dict.fromkeys(identifiers.find(line)) if word not in covered]:
            covered.update(missing)
            dropped.append((line, missing))
    return dropped


def _put_back(dropped: list[tuple[str, list[str]]], room: float, count: Count) -> tuple[list[str], int, int]:
    """Return the lines, how many identifiers they restore, and how many there was no room for.

    Where whole lines would crowd older identifiers out, only the newest half of the room goes to lines.
    """
    bare = [count(" ".join(missing) + "\n") for _, missing in dropped]
    older = sum(bare)
    half = room / 2
    lines: list[str] = []
    for (line, missing), bare_size in zip(dropped, bare, strict=True):
        size = count(line + "\n")
        older = older - bare_size
        if room - size < min(older, half):
            line = " ".join(missing)
            size = bare_size
        if (room := room - size) < 0:
            break
        lines.append(line)
    counts = [len(missing) for _, missing in dropped]
    return lines, sum(counts[: len(lines)]), sum(counts[len(lines) :])
