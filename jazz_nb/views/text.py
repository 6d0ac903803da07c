"""A run as plain text: the twin of the static HTML, and progress in a terminal."""

from collections.abc import Sequence
from functools import partial

from jazz_nb.core.events import Json
from jazz_nb.core.formatting import excerpt, money, one_line, plural, printable
from jazz_nb.views import html, marks, words
from jazz_nb.views.notices import Notice
from jazz_nb.views.transcript import Item, Remark, Step, Transcript

SAVED_ANSWER = 30_000
SAVED_LINES = 40


def saved(transcript: Transcript, with_steps: bool) -> str:
    answer = html.fitted(lambda limit: printable(excerpt(transcript.answer, limit)), SAVED_ANSWER)
    parts = [answer, footer(transcript)]
    if with_steps and (lines := list(filter(None, map(line, transcript.items)))):
        if len(lines) > SAVED_LINES:
            lines[:-SAVED_LINES] = [f"({plural(len(lines) - SAVED_LINES, 'earlier line')} left out)"]
        parts.append(html.fitted(partial(excerpt, "\n".join(lines)), 12_000))
    return "\n\n".join(parts)


def whole(transcript: Transcript) -> str:
    steps = "\n".join(filter(None, map(line, transcript.items)))
    parts = [printable(transcript.state.opened.prompt), steps, printable(transcript.answer), footer(transcript)]
    return "\n\n".join(filter(None, parts))


def runs(transcripts: Sequence[Transcript]) -> str:
    rows = [
        [
            each.folder.id,
            one_line(each.state.opened.name or "", 40),
            each.status,
            str(each.state.root.iterations),
            "" if each.state.cost is None else money(each.state.cost),
            one_line(each.state.opened.prompt, 60),
        ]
        for each in transcripts
    ]
    return table(["id", "name", "status", "iterations", "cost", "request"], rows) if rows else "There are no runs yet."


def footer(transcript: Transcript) -> str:
    caveats = words.caveats(transcript)
    first = [*marks.notices(transcript), *transcript.preface]
    lines = [
        *(f"{notice.title}: {one_line(notice.text, 2_000)}" for notice in first),
        *([f"{words.CAVEATS}:", *(f"  {line}" for line in caveats)] if caveats else []),
        *(f"{notice.title}: {one_line(notice.text, 500)}" for notice in transcript.warnings[-5:]),
        f"{words.status(transcript.status)} · {words.summary(transcript)} · run {transcript.folder.id}",
        f"Iteration budget {words.budget(transcript)} · Token pressure {words.pressure(transcript)} · "
        f"Meltdown window {words.distinct(transcript)}",
        words.guards(transcript),
        words.unsaved(transcript),
    ]
    return printable("\n".join(filter(None, lines)))


def line(item: Item) -> str:
    match item:
        case Remark():
            text = f"     {one_line(item.text, 160)}" if item.text else ""
        case Step():
            text = f"{item.call.step:>4} {' · '.join([item.title, *words.tags(item)])}"
        case Notice():
            text = f"   ! {item.title}: {one_line(item.text, 200)}"
    return printable(text and "    │" * item.depth + text)


def dry_run(model: str, messages: list[Json], tools: list[str], tokens: int, window: int) -> str:
    parts = [f"Dry run: nothing was sent. {model} would get about {tokens:,} tokens, of a window of {window:,}."]
    for message in messages:
        content = message["content"] if isinstance(message["content"], str) else ""
        calls = [
            f"{call['function']['name']}({call['function']['arguments']})" for call in message.get("tool_calls", ())
        ]
        parts.append("\n".join(filter(None, [f"── {message['role']} ──", content, *calls])))
    return printable("\n\n".join([*parts, f"── tools ──\n{', '.join(tools)}"]))


def table(headings: list[str], rows: list[list[str]]) -> str:
    cells = [list(map(printable, row)) for row in [headings, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
