"""Plain text: the footer where HTML is not shown, the tables of the commands, and progress in a terminal."""

from collections.abc import Collection, Sequence
from functools import partial

from jazz_nb.common.formatting import excerpt, one_line, printable
from jazz_nb.record.events import Json, Undone
from jazz_nb.views import cards, html, words
from jazz_nb.views.change_list import ChangeList
from jazz_nb.views.footer import InACell, footer_of
from jazz_nb.views.notices import Notice
from jazz_nb.views.transcript import Item, Remark, Step, Transcript

SAVED_ANSWER = 30_000  # this and the next are in bytes of the notebook file
SAVED_FOOTER = 20_000
LONGEST_WARNING = 500  # characters


def saved(text: str) -> str:
    """Return as much of a text as a saved output has room for."""
    return html.fitted(partial(cut, text), SAVED_ANSWER)


def cut(text: str, limit: int) -> str:
    return printable(excerpt(text.strip("\n"), limit))


def whole(transcript: Transcript) -> str:
    """Return the request, a line for each row, the answer and the unfolded footer."""
    steps = "\n".join(filter(None, map(line, transcript.items)))
    parts = [printable(transcript.state.opened.prompt), steps, printable(transcript.answer)]
    return "\n\n".join(filter(None, [*parts, footer(transcript, said=transcript.warnings, is_unfolded=True)]))


def footer(
    transcript: Transcript, said: Collection[Notice] = (), cell: InACell | None = None, is_unfolded: bool = False
) -> str:
    """Return what stands under an answer, less the notices already `said`.

    Text has no folds. So it has every notice, and leaves the gauges and the steps to the command that shows a run.
    """

    def draw(limit: int) -> str:
        made = footer_of(transcript, limit, cell)
        card = made.card
        notices = [notice for notice in (*made.open, *made.folded) if notice not in said]
        lines = [*map(_notice, notices), *_changes(card.changes)]
        if is_unfolded:
            gauges = " · ".join(f"{gauge.name} {gauge.text}" for gauge in card.gauges.each)
            lines += [" · ".join([made.status, *made.facts]), gauges, *made.small_print]
        else:
            lines.append(" · ".join([made.status, *made.facts, transcript.state.config.model, f"run {card.id}"]))
        if card.changes.undo and (card.changes.lines or card.status != "done" or is_unfolded):
            lines.append(f"To undo the run, in a notebook: {card.changes.undo}")
        if card.changes.keep and is_unfolded:
            lines.append(f"To keep its code, in a notebook: {card.changes.keep}")
        if card.resume:
            lines.append(f"To go on: {card.resume.command}")
        return printable("\n".join(lines))

    return html.fitted(draw, SAVED_FOOTER)


def line(item: Item) -> str:
    """Return an item in one line, indented by its depth. A remark without words has none."""
    match item:
        case Remark(text=""):
            return ""
        case Remark():
            text = f"     {one_line(item.text, 160)}"
        case Step():
            text = f"{item.call.step:>4} {' · '.join([item.title, *words.tags(item)])}"
        case _:
            text = f"   ! {item.title}: {one_line(item.text, LONGEST_WARNING if item.kind == 'warning' else 200)}"
    return printable("    │" * item.depth + text)


def runs(transcripts: Sequence[Transcript]) -> str:
    """Return the table of these runs."""
    return run_table([cards.card_of(transcript) for transcript in transcripts], len(transcripts))


def run_table(newest: Sequence[cards.Card | cards.UnreadableRun], total: int) -> str:
    """Return the table of the newest runs, out of `total`."""
    if not newest:
        return "There are no runs yet."
    shown = table(cards.HEADINGS, [cards.cells(run) for run in newest])
    return "\n".join(filter(None, [shown, words.runs_left_out(total - len(newest))]))


def dry_run(model: str, messages: list[Json], tools: list[str], tokens: int, window: int) -> str:
    """Return what a run's first request would hold."""
    parts = [f"Dry run: nothing was sent. {model} would get about {tokens:,} tokens, of a window of {window:,}."]
    for message in messages:
        content = message["content"] if isinstance(message["content"], str) else ""
        parts.append("\n".join(filter(None, [f"── {message['role']} ──", content, *words.calls(message)])))
    return printable("\n\n".join([*parts, f"── tools ──\n{', '.join(tools)}"]))


def undone(run_id: str, undone: Undone) -> str:
    """Return what an undo put back, removed and could not take back."""
    return printable("\n".join([f"Run {run_id} was undone.", *words.undone(undone)]))


def table(headings: list[str], rows: list[list[str]]) -> str:
    cells = [list(map(printable, row)) for row in [headings, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _notice(notice: Notice) -> str:
    """Its later lines are indented, so that none can pass for a line of ours."""
    first, *later = [*notice.text.split("\n"), *notice.diff.splitlines()]
    return "\n  ".join([f"{notice.title}: {first}".rstrip(), *later])


def _changes(changes: ChangeList) -> list[str]:
    lines = [f"  {line.name}: {'`'.join(line.summary)}" for line in changes.lines]
    undone = _notice(changes.undone) if changes.undone else ""
    return list(filter(None, [undone, changes.title and f"{changes.title}:", *lines, changes.left_out]))
