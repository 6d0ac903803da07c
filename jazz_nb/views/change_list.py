"""The list of changes beside an answer, with the offers to undo them and to keep the code, or what an undo left."""

import re

from jazz_nb.common.formatting import clip, printable
from jazz_nb.record.events import Undone, UndoStarted
from jazz_nb.undo.summaries import Change
from jazz_nb.views import edits, words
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
    left_out: str  # how many more there are, in words
    undone: Notice | None
    undo: str
    keep: str


def change_list_of(transcript: Transcript, most: int = MOST_CHANGES) -> ChangeList:
    changes, undo = ([], None) if edits.are_settled(transcript) else (transcript.changes, transcript.state.undo)
    return ChangeList(
        run=transcript.folder.id,
        title=_title(transcript) if changes else "",
        lines=[_line(change, is_whole=most == WHOLE) for change in changes[:most]],
        left_out=f"And {len(changes) - most:,} more. An export has them all." if len(changes) > most else "",
        undone=_undone(undo, most) if undo else None,
        undo=f"%agent undo {transcript.folder.id}" if _can_be_undone(transcript) else "",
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


def _can_be_undone(transcript: Transcript) -> bool:
    state = transcript.state
    if transcript.is_live or isinstance(state.undo, Undone):
        return False
    variables = {*state.all_changes.made, *state.all_changes.changed} - {"_", "_exit_code"}  # those two are IPython's
    is_unfinished = state.undo or state.started  # a killed step's changes are not yet on record
    return bool(transcript.changes or variables or is_unfinished)


def _has_code_to_keep(transcript: Transcript) -> bool:
    """Code that is kept already is not offered. Nor is the try of an edit, whose change would then be made twice."""
    state = transcript.state
    is_kept = state.opened.recipe and not state.opened.recipe.source
    stands = transcript.status == "done" and not (state.undo or state.edits or is_kept)
    return stands and any(step.code and step.phase == "ok" for step in transcript.steps)


def _undone(undo: UndoStarted | Undone, most: int) -> Notice:
    if isinstance(undo, UndoStarted):
        return Notice.of("undo_unfinished", UNFINISHED)
    text = "".join(f"\n{printable(line)}" for line in words.undone(undo, most))
    return Notice.of("undone", text, "warning" if undo.remaining else "info")
