"""The list of changes beside an answer, with the offers to undo them and to keep the code, or what an undo left."""

import re

from jazz_nb.common.formatting import clip, listed, printable
from jazz_nb.record.events import Undone, UndoStarted
from jazz_nb.undo.summaries import Change
from jazz_nb.views import words
from jazz_nb.views.notices import Notice
from jazz_nb.views.transcript import Transcript
from jazz_nb.views.wire import WHOLE, Wire

MOST_CHANGES = 12
LONGEST_NAME = 200
LONGEST_SUMMARY = 500

UNFINISHED = "\nAn undo was begun and has not finished, so only some of these may be back."


class ChangeLine(Wire):
    """A variable or a file. The parts of `summary` alternate between prose and the name of a column or key."""

    name: str
    summary: list[str]


class ChangeList(Wire):
    """What a run changed. `undo` and `keep` are commands, each empty where there is nothing to offer."""

    run: str
    title: str  # empty if there are no lines
    lines: list[ChangeLine]
    small_print: list[str]
    undone: Notice | None
    undo: str
    keep: str


def change_list_of(transcript: Transcript, most: int = MOST_CHANGES) -> ChangeList:
    changes = transcript.changes
    own = _own_variables(transcript)
    undo = transcript.state.undo
    small_print = []
    if len(changes) > most:
        small_print.append(f"And {len(changes) - most:,} more. An export has them all.")
    if own and not undo:
        small_print.append(printable(f"The agent's own variables: {listed(own, most=most)}"))
    return ChangeList(
        run=transcript.folder.id,
        title=_title(transcript) if changes else "",
        lines=[_line(change, is_whole=most == WHOLE) for change in changes[:most]],
        small_print=small_print,
        undone=_undone(undo, most) if undo else None,
        undo=words.undo_command(transcript.folder.id) if _can_be_undone(transcript, bool(changes or own)) else "",
        keep=f"%agent keep {transcript.folder.id}" if _has_code_to_keep(transcript) else "",
    )


def _title(transcript: Transcript) -> str:
    if transcript.state.undo:
        return "Changes before the undo"
    return "Changes so far" if transcript.is_live else "Changes"


def _line(change: Change, is_whole: bool) -> ChangeLine:
    name = change.name if is_whole else clip(change.name, LONGEST_NAME)
    summary = change.summary if is_whole else clip(change.summary, LONGEST_SUMMARY)
    return ChangeLine(name=_on_one_line(name), summary=re.split("`([^`]+)`", _on_one_line(summary)))


def _on_one_line(text: str) -> str:
    """Spell out line breaks, so that a name cannot pass for a second change."""
    return printable(text).replace("\n", r"\n")


def _own_variables(transcript: Transcript) -> list[str]:
    """Return the variables that the run set, and that are neither the user's nor IPython's."""
    run_changes = transcript.state.all_changes
    users = {change.name for change in transcript.changes if change.kind == "variable"}
    return sorted({*run_changes.made, *run_changes.changed} - users - {"_", "_exit_code"})


def _can_be_undone(transcript: Transcript, has_changed_something: bool) -> bool:
    state = transcript.state
    if transcript.is_live or isinstance(state.undo, Undone):
        return False
    return has_changed_something or bool(state.undo or state.started)  # a killed step's changes are not yet on record


def _has_code_to_keep(transcript: Transcript) -> bool:
    is_finished = transcript.state.ended is not None and not transcript.state.parked
    return is_finished and any(step.code and step.phase == "ok" for step in transcript.steps)


def _undone(undo: UndoStarted | Undone, most: int) -> Notice:
    if isinstance(undo, UndoStarted):
        return Notice.of("undo_unfinished", UNFINISHED)
    text = "".join(f"\n{printable(line)}" for line in words.undone(undo, most))
    return Notice.of("undone", text, "warning" if undo.remaining else "info")
