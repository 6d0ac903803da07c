"""A run as static HTML: what stays under the cell, and the page that an export writes.

Styles are inline and colours are translucent greys, because Jupyter's sanitizer strips `<style>` and the theme is not
known.
"""

import json
from collections.abc import Callable, Sequence
from functools import partial

from jazz_nb.core.formatting import excerpt, one_line, plural
from jazz_nb.views import marks, markup, outputs, words
from jazz_nb.views.markup import escape
from jazz_nb.views.notices import Notice
from jazz_nb.views.outputs import Attach
from jazz_nb.views.transcript import Item, Remark, Slot, Step, Transcript

BLUE, AMBER, RED, GREY = "#2f7fd0", "#d18400", "#d9483b", "rgba(128,128,128,0.28)"
KEY_COLOURS = [
    "86,180,233",
    "230,159,0",
    "31,181,139",
    "204,121,167",
    "227,215,60",
    "79,143,217",
    "232,116,42",
    "166,139,224",
    "160,160,160",
    "185,138,90",
]
QUIET = "color:#858585"
MUTED = f"{QUIET};font-size:90%"
MOST_FIGURES = 4

# Under a cell, in characters. With the plain-text twin this stays below 200 kB.
SAVED, ANSWER, FIGURES, TEXT, TABLE = 140_000, 40_000, 90_000, 1_500, 6_000
WHOLE = 10**9


def saved(transcript: Transcript, with_steps: bool) -> str:
    answer = fitted(partial(marks.html, transcript), ANSWER) + _under_the_answer(transcript, marks.MOST_NAMED)
    figures = _figures(transcript, min(FIGURES, SAVED - size(answer) - 25_000))
    content = _overview(transcript, answer + figures, words.caveats(transcript))
    if with_steps and (rows := _newest_rows(transcript, SAVED - size(content))):
        content += _div("margin-top:8px", _folded(words.steps(transcript), rows))
    return _card(content)


def page(transcripts: Sequence[Transcript], attach: Attach) -> str:
    """Needs nothing but itself, and tells the browser to fetch nothing."""
    runs = (
        _div(f"{MUTED};margin-top:32px", "Request")
        + _div("font-size:115%;margin-bottom:16px", markup.from_markdown(transcript.state.opened.prompt))
        + _card(_overview(transcript, _whole_answer(transcript), words.caveats(transcript, None)))
        + _div(f"{MUTED};margin:24px 0 8px", words.steps(transcript))
        + "".join(_row(item, transcript, attach) for item in transcript.items)
        for transcript in transcripts
    )
    opened = transcripts[0].state.opened
    return _PAGE.format(title=escape(opened.name or one_line(opened.prompt, 80)), body="\n".join(runs))


def size(text: str) -> int:
    """In a notebook file, where a character can take 12 bytes and each line is a list item."""
    return len(json.dumps(text)) + 12 * text.count("\n")


def fitted(render: Callable[[int], str], room: int) -> str:
    """Return the longest rendering that fits. `render` is told how many characters of its text to take."""
    limit = room
    while size(rendered := render(limit)) > room:
        limit = limit * 2 // 3
    return rendered


def _whole_answer(transcript: Transcript) -> str:
    return marks.html(transcript, WHOLE) + _under_the_answer(transcript, WHOLE)


def _under_the_answer(transcript: Transcript, most: int) -> str:
    return "".join(_notice(notice, WHOLE) for notice in marks.notices(transcript, most))


def _card(content: str) -> str:
    style = f"border:1px solid {GREY};border-radius:6px;padding:10px 14px;max-width:950px"
    # Without these classes, "$5 to $7" is typeset as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{content}</div>'


def _overview(transcript: Transcript, answer: str, caveats: list[str]) -> str:
    mark, colour = {"done": ("✓", BLUE), "failed": ("✕", RED)}.get(transcript.status, ("▲", AMBER))
    status = f"{_span(f'color:{colour}', mark)} <b>{escape(words.status(transcript.status))}</b> "
    facts = escape(f"{words.summary(transcript)} · {words.date(transcript.started)} · run {transcript.folder.id}")
    heading = f"<div>{status}{_span(f'{MUTED};margin-left:8px', facts)}</div>"
    beside = [Notice("warning", words.CAVEATS, "".join(f"\n{line}" for line in caveats))] if caveats else []
    notices = "".join(_notice(notice, WHOLE) for notice in [*beside, *transcript.warnings[-5:]])
    heading += "".join(_notice(notice, 2 * TEXT) for notice in transcript.preface)
    return heading + _div("margin:10px 0", answer) + notices + _gauges(transcript)


def _gauges(transcript: Transcript) -> str:
    state = transcript.state
    gauges = [
        ("Iteration budget", words.budget(transcript), _bar(state.iterations / state.limits.max_iterations)),
        ("Token pressure", words.pressure(transcript), _bar(state.token_pressure)),
        ("Meltdown window", words.distinct(transcript), f"<div>{''.join(map(_slot, transcript.window))}</div>"),
    ]
    style = "display:inline-block;vertical-align:top;width:210px;margin:8px 24px 0 0;font-size:12px"
    cells = (_div(style, f"{_span(QUIET, name)} {value}{picture}") for name, value, picture in gauges)
    small_print = filter(None, [words.guards(transcript), words.unsaved(transcript)])
    fired = "".join(_div(f"{MUTED};margin-top:4px", escape(line)) for line in small_print)
    return _div(f"border-top:1px solid {GREY};margin-top:10px", "".join(cells) + fired)


def _bar(share: float) -> str:
    shape = "height:6px;border-radius:3px;background-color"
    return _div(f"margin:5px 0;{shape}:{GREY}", _div(f"width:{min(100, round(share * 100))}%;{shape}:{BLUE}", ""))


def _slot(slot: Slot) -> str:
    shape = "display:inline-block;width:18px;margin-right:2px;border-radius:3px;text-align:center;font-size:11px"
    colour = KEY_COLOURS[ord(slot.letter) - ord("A")]
    paint = f"rgb({colour});color:#000;font-weight:bold" if slot.repeated else f"rgba({colour},0.28)"
    return _span(f"{shape};background-color:{paint}", slot.letter)


def _figures(transcript: Transcript, room: float) -> str:
    """The newest that fit. They are results, so they stay in sight when the steps are folded."""
    drawn = [step for step in transcript.steps if step.result and any(map(outputs.is_figure, step.result.outputs))]
    nodes = [node for step in drawn[-MOST_FIGURES:] for node in outputs.nodes(step, transcript.folder)]
    nodes = list(filter(outputs.image_file, nodes))[-MOST_FIGURES:]
    shown: list[str] = []
    for count, node in enumerate(reversed(nodes)):
        url = outputs.image_of(node, room / (len(nodes) - count)) or ""
        if len(url) <= room:
            shown.insert(0, _image(url))
            room -= len(url)
    return "".join(shown)


def _newest_rows(transcript: Transcript, budget: int) -> str:
    rows: list[str] = []
    for index, item in reversed(list(enumerate(transcript.items))):
        if (budget := budget - size(row := _row(item, transcript, None))) < 0:
            count = plural(sum(isinstance(earlier, Step) for earlier in transcript.items[: index + 1]), "earlier step")
            rows.append(_div(MUTED, f"Left out to keep the notebook small: {count}. An export has them all."))
            break
        rows.append(row)
    return "".join(reversed(rows))


def _row(item: Item, transcript: Transcript, attach: Attach | None) -> str:
    row = _item(item, transcript, attach)
    for _ in range(item.depth if row else 0):
        row = _div(f"margin-left:5px;padding:1px 0 1px 12px;border-left:2px solid {GREY}", row)
    return row


def _item(item: Item, transcript: Transcript, attach: Attach | None) -> str:
    """Whole on a page, which is what has somewhere to attach files, and abridged under a cell."""
    limit = WHOLE if attach else TEXT
    match item:
        case Remark():
            reasoning = _div(f"{MUTED};white-space:pre-wrap", escape(excerpt(item.reasoning, limit)))
            thought = _folded(_span(MUTED, "Reasoning"), reasoning) if item.reasoning else ""
            said = markup.from_markdown(excerpt(item.text, limit)).replace("<p>", '<p style="margin:4px 0">')
            return thought + (_div("margin-top:8px", said) if said else "")
        case Step():
            return _step(item, transcript, attach, limit)
        case Notice():
            return _notice(item, limit)


def _step(step: Step, transcript: Transcript, attach: Attach | None, limit: int) -> str:
    body = []
    if step.code is not None:
        code = markup.highlighted(step.code) if attach else escape(excerpt(step.code, limit))
        body.append(_pre("background-color:rgba(128,128,128,0.1);border-radius:4px", code))
    for node in outputs.nodes(step, transcript.folder):
        if attach and (url := outputs.image_of(node)):
            body.append(_image(url))
        elif rich := outputs.rich_html(node, WHOLE if attach else TABLE):
            body.append(_div("overflow:auto", rich))
        else:
            edge = f";border-left:2px solid {RED}" if node["output_type"] == "error" else ""
            body.append(_pre(f"background-color:transparent{edge}", escape(excerpt(outputs.text_of(node), limit))))
    if not attach and len(body) > 7:
        body[4:-3] = [_div(MUTED, "…")]
    if attach and step.offload and (link := outputs.attach_result(transcript, step.offload, attach)):
        body.append(f'<a href="{link}">The whole output</a>')
    heading = [
        _span(MUTED, str(step.call.step)),
        _span("font-family:monospace;font-size:12px", escape(step.title)),
        _span(f"{MUTED};margin-left:6px", escape(" · ".join(words.tags(step)))),
    ]
    # The anchor is inside the fold, so that following a link to it opens the fold.
    content = f'<div id="{marks.anchor(transcript, step.call.step)}" style="margin-left:14px">{"".join(body)}</div>'
    return _folded(" ".join(heading), content, is_open=bool(attach))


def _notice(notice: Notice, limit: int = TEXT) -> str:
    colour = AMBER if notice.tone == "warning" else BLUE
    style = f"border-left:3px solid {colour};padding:2px 8px;margin:6px 0;font-size:90%;white-space:pre-wrap"
    return _div(style, f"<b>{escape(notice.title)}</b> {escape(excerpt(notice.text, limit))}")


def _image(url: str) -> str:
    return _div("margin:6px 0", f'<img alt="A figure that the agent drew" src="{url}" style="max-width:100%">')


def _folded(summary: str, content: str, is_open: bool = False) -> str:
    return f'<details{" open" * is_open}><summary style="cursor:pointer">{summary}</summary>{content}</details>'


def _pre(style: str, content: str) -> str:
    return f'<pre style="margin:4px 0;padding:6px 8px;white-space:pre-wrap;font-size:12px;{style}">{content}</pre>'


def _div(style: str, content: str) -> str:
    return f'<div style="{style}">{content}</div>'


def _span(style: str, content: str) -> str:
    return f'<span style="{style}">{content}</span>'


_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }}
body {{ max-width: 900px; margin: 0 auto 64px; padding: 0 20px; overflow-wrap: anywhere; }}
p {{ margin: 0.4em 0; }}
pre {{ overflow: auto; }}
code {{ font-size: 0.9em; }}
details {{ margin: 4px 0; }}
table {{ border-collapse: collapse; font-size: 13px; margin: 6px 0; overflow-wrap: normal; }}
th, td {{ padding: 3px 10px; border-bottom: 1px solid #8884; }}
blockquote {{ margin: 0; padding-left: 12px; border-left: 3px solid #8884; }}
.k, .kc, .kn, .ow {{ color: light-dark(#8250df, #d2a8ff); }}
.s1, .s2, .sa, .sd, .se, .si {{ color: light-dark(#0a3069, #a5d6ff); }}
.mi, .mf, .nb {{ color: light-dark(#0550ae, #79c0ff); }}
.c1 {{ color: #858585; }}
</style>
{body}
</html>
"""
