"""Plain text: the card where HTML is not shown, the tables of the commands, and progress in a terminal."""

from collections.abc import Collection, Sequence
from functools import partial

from jazz_nb.common.formatting import excerpt, one_line, plural, printable
from jazz_nb.record.events import Json, Undone
from jazz_nb.views import cards, html, marks, words
from jazz_nb.views.change_list import ChangeList
from jazz_nb.views.notices import Notice
from jazz_nb.views.transcript import Item, Remark, Step, Transcript

SAVED_ANSWER = 30_000  # this and the next two are in bytes of the notebook file
SAVED_STEPS = 12_000
SAVED_CHANGES = 5_000
SAVED_LINES = 40
LONGEST_WARNING = 500  # characters


def saved(transcript: Transcript, with_steps: bool) -> str:
    return f"{saved_answer(transcript)}\n\n{card(transcript, with_steps, [])}"


def saved_answer(transcript: Transcript) -> str:
    return html.fitted(lambda limit: printable(excerpt(transcript.answer, limit)), SAVED_ANSWER)


def card(transcript: Transcript, with_steps: bool, notices: list[Notice]) -> str:
    """Return the card under a cell: these notices, the footer and the newest steps."""
    parts = [*(printable(f"{notice.title}: {notice.text}") for notice in notices), footer(transcript)]
    lines = _lines(transcript) if with_steps else []
    if len(lines) > SAVED_LINES:
        lines[:-SAVED_LINES] = [f"({plural(len(lines) - SAVED_LINES, 'earlier line')} left out)"]
    if lines:
        parts.append(html.fitted(partial(excerpt, "\n".join(lines)), SAVED_STEPS))
    return "\n\n".join(parts)


def whole(transcript: Transcript) -> str:
    """Return the request, a line for each row, the answer and the footer."""
    steps = "\n".join(_lines(transcript))
    parts = [printable(transcript.state.opened.prompt), steps, printable(transcript.answer)]
    return "\n\n".join(filter(None, [*parts, footer(transcript, said=transcript.warnings)]))


def footer(transcript: Transcript, said: Collection[Notice] = ()) -> str:
    """Return what stands under an answer: its notices but those already `said`, the changes, the status and gauges."""
    card = cards.card_of(transcript)
    lines = []
    for notice in marks.notices(transcript) + transcript.preface:
        lines.append(f"{notice.title}: {one_line(notice.text, 2_000)}")
    lines.append(html.fitted(partial(excerpt, _changes(card.changes)), SAVED_CHANGES))
    for notice in marks.caveats(transcript):
        lines.append(f"{notice.title}:" + notice.text.replace("\n", "\n  "))
    for notice in transcript.warnings:
        if notice not in said:
            lines.append(f"{notice.title}: {one_line(notice.text, LONGEST_WARNING)}")
    lines += [
        " · ".join([card.badge.text, *card.gauges.facts, card.took, f"run {card.id}"]),
        " · ".join(f"{gauge.name} {gauge.text}" for gauge in card.gauges.each),
        words.guards(transcript),
        words.unsaved(transcript),
    ]
    return printable("\n".join(filter(None, lines)))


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


def offer(run_id: str) -> str:
    return f"To undo the run, in a notebook: {words.undo_command(run_id)}"


def undone(run_id: str, undone: Undone) -> str:
    """Return what an undo put back, removed and could not take back."""
    return printable("\n".join([f"Run {run_id} was undone.", *words.undone(undone)]))


def table(headings: list[str], rows: list[list[str]]) -> str:
    cells = [list(map(printable, row)) for row in [headings, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _changes(changes: ChangeList) -> str:
    lines = []
    if changes.undone:
        lines.append(f"{changes.undone.title}:" + changes.undone.text.replace("\n", "\n  "))
    if changes.title:
        lines.append(f"{changes.title}:")
    lines += [f"  {line.name}: {'`'.join(line.summary)}" for line in changes.lines]
    lines += changes.small_print
    if changes.undo:
        lines.append(offer(changes.run))
    if changes.keep:
        lines.append(f"To keep its code, in a notebook: {changes.keep}")
    return "\n".join(lines)


def _lines(transcript: Transcript) -> list[str]:
    return list(filter(None, map(line, transcript.items)))
