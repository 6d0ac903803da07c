"""What a first request says of the kernel, and of its earlier runs.

That text is never compacted, so each part gets only a share of the window.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from jazz_nb.common import prompts
from jazz_nb.common.errors import StoreError
from jazz_nb.common.formatting import fenced, listed, one_line, plural, printable, quoted
from jazz_nb.guards import inquiry
from jazz_nb.loop.ports import Notebook, Scene
from jazz_nb.masking.secrets import mask
from jazz_nb.models import tokens
from jazz_nb.record import cells
from jazz_nb.record.cells import ExecutedCell
from jazz_nb.record.events import CallFinished, Event, Extracted, Inquired, Limits, Note, Recalled, Replied, Steered
from jazz_nb.store import journal
from jazz_nb.store.folder import RunFolder

EXCHANGES_SHARE = 1 / 10
CONTEXT_SHARE = 1 / 16
CONTEXT_TOKENS = 4_000
FRAME = 40  # tokens of the headings, and of the count of what is left out
LEAST_CODE = 30  # tokens


@dataclass(frozen=True, slots=True)
class Exchange:
    folder: RunFolder
    prompt: str
    status: str
    answer: str
    untraced: Sequence[str] = ()
    number: int = 0  # of its cell
    is_undone: bool = False

    @property
    def marked_answer(self) -> str:
        if not self.untraced:
            return self.answer
        return prompts.DOUBTED.format(answer=self.answer, figures=listed(self.untraced, "; "))


def compose(
    request: str,
    limits: Limits,
    scene: Scene | None,
    notebook: Notebook | None = None,
    exchanges: Sequence[Exchange] = (),
) -> str:
    """Return the text of a first request. What changes least comes first, so that runs share a prefix.

    `exchanges` come oldest first.
    """
    room = min(int(limits.window * CONTEXT_SHARE), CONTEXT_TOKENS)
    context = [
        *(_scene(scene, limits, room) if scene else ()),
        *(_notebook(notebook, room) if notebook else ()),
        _section(prompts.EXCHANGES, _exchanges(exchanges, int(limits.window * EXCHANGES_SHARE))),
    ]
    if not any(context):
        return request
    return "\n\n".join([*filter(None, context), prompts.REQUEST.format(text=request)])


def _notebook(notebook: Notebook, room: int) -> list[str]:
    """Write the Markdown, the cells and the last traceback. The cells get what the others leave of the room."""
    nearest_first = (quoted(printable(text)) for text in reversed(notebook.markdown()))
    prose = "\n\n".join(reversed(_within(nearest_first, room // 4, room // 4, "Markdown cell")))
    markdown = _section(prompts.MARKDOWN, prose)
    traceback = ""
    above = [notebook.above] if notebook.above else []
    if failed := cells.failed([*notebook.cells, *above]):
        text = tokens.shortened(printable(notebook.traceback(failed[-1])), room // 3)
        traceback = prompts.TRACEBACK.format(number=failed[-1].number, text=fenced(text))
    place = "".join(prompts.ABOVE.format(number=cell.number) if cell.number else prompts.UNRUN_ABOVE for cell in above)
    left = room - tokens.count(markdown + traceback + place)
    newest_first = (_cell(cell, room // 3) for cell in reversed(notebook.cells))
    listing = "\n\n".join(reversed(_within(newest_first, left, left, "cell")))
    return [markdown, _section(prompts.CELLS, listing), traceback, place]


def _cell(cell: ExecutedCell, budget: int) -> str:
    if cell.is_agents:  # the exchanges have the rest
        request = cell.source.partition("%%agent")[2].partition("\n")[2]
        said = prompts.AGENT_CELL.format(number=cell.number, text=one_line(request, 200))
        return printable(f"{said}\n{prompts.RAISED.format(error=cell.error)}" if cell.error else said)
    source = fenced(tokens.shortened(printable(cell.source), budget), "python")
    if cell.error:  # its message may hold data, so only the last one is sent unasked
        return prompts.FAILED_CELL.format(number=cell.number, error=cell.error_name, source=source)
    return prompts.CELL.format(number=cell.number, source=source)


def _scene(scene: Scene, limits: Limits, room: int) -> list[str]:
    """Write the scene.

    Its sections share the room. The variables get what the others leave, which is a third at least.
    """
    lines = [prompts.USER_SEES, _approval(limits), *scene.host]
    setting = "\n".join(_fitting(map(_safe, lines), room // 3))
    files = _section(prompts.DATA_FILES, "\n".join(_within(map(_safe, scene.files), room // 3, room // 3, "file")))
    left = room - tokens.count(setting + files)
    variables = "\n".join(_within(map(_safe, scene.variables), left, room // 2, "variable"))
    return [setting, _section(prompts.VARIABLES, variables), files]


def _approval(limits: Limits) -> str:
    text = prompts.APPROVAL[limits.approval]
    if limits.allow and limits.approval != "never":
        text += prompts.ALLOWED.format(rules=listed(limits.allow))
    return f"{text}."


def _safe(line: str) -> str:
    return printable(mask(line))


def _section(heading: str, text: str) -> str:
    return heading.format(text=text) if text else ""


def _fitting(lines: Iterable[str], budget: int) -> Iterator[str]:
    for line in lines:
        if (size := tokens.count(line) + 1) <= budget:
            budget -= size
            yield line


def _within(items: Iterable[str], budget: int, each: int, noun: str) -> list[str]:
    """Return the leading items that fit, and a count of the rest. The first is shortened sooner than left out."""
    kept: list[str] = []
    rest = iter(items)
    budget -= 25  # for the heading and the count
    for item in rest:
        item = tokens.shortened(item, each if kept else min(each, budget))
        if (budget := budget - tokens.count(item) - 1) < 0 and kept:
            return [*kept, f"({plural(1 + sum(1 for _ in rest), 'more ' + noun)} left out)"]
        kept.append(item)
    return kept


# What a follow-up is told of the kernel's earlier runs


def _exchanges(exchanges: Sequence[Exchange], budget: int) -> str:
    """Write the newest exchanges that fit, newest first. The newest is shortened sooner than left out."""
    told: list[str] = []
    left = budget - FRAME
    for exchange in reversed(exchanges):
        events = _events(exchange.folder)
        conversation = _conversation(exchange, events, budget)
        if told and not tokens.fits(conversation, left):
            return "\n\n".join([*told, f"({plural(len(exchanges) - len(told), 'more request')} left out)"])
        code = (
            ""
            if exchange.is_undone
            else _code(events, max(min(budget // 3, left - tokens.count(conversation)), left // 5))
        )
        told.append("\n".join(filter(None, [tokens.shortened(conversation, left - tokens.count(code)), code])))
        left -= tokens.count(told[-1]) + 2
    return "\n\n".join(told)


def _events(folder: RunFolder) -> list[Event]:
    try:
        return [record.event for record in journal.scan(folder.journal)]
    except StoreError:  # the kernel still has the request and the answer of a run whose store is gone
        return []


def _conversation(exchange: Exchange, events: Sequence[Event], budget: int) -> str:
    """Return what was said in a run: its request, its questions and steering, and its answer."""
    status = prompts.UNDONE if exchange.is_undone else exchange.status
    cell = prompts.IN_CELL.format(number=exchange.number) if exchange.number else ""
    return "\n".join(
        [
            prompts.EARLIER_REQUEST.format(cell=cell, text=tokens.shortened(exchange.prompt, budget // 4)),
            *(tokens.shortened(line, budget // 4) for line in _dialogue(events, exchange.answer)),
            prompts.EARLIER_ANSWER.format(status=status, text=exchange.marked_answer),
        ]
    )


def _dialogue(events: Sequence[Event], answer: str) -> Iterator[str]:
    for event, following in pairwise([*events, None]):
        match event, following:
            case Inquired() as asked, _:
                yield prompts.YOU_ASKED.format(text=inquiry.with_options(asked))
            case Steered(text=text), _:
                yield prompts.USER_SAID.format(text=text)
            case Replied(text=text), Note(source="unsubmitted") if text.strip() not in answer:  # it may offer options
                yield prompts.YOU_SAID.format(text=text.strip())


def _code(events: Sequence[Event], budget: int) -> str:
    """Return the newest steps that changed variables and fit, in the order in which they ran."""
    steps = list(_changing_steps(events))
    kept: list[str] = []
    budget -= tokens.count(prompts.EARLIER_CODE) + 15
    if not steps or budget < LEAST_CODE:
        return ""
    while steps and (not kept or tokens.fits(steps[-1], budget)):
        kept.insert(0, tokens.shortened(steps.pop(), budget))
        budget -= tokens.count(kept[0]) + 1
    left_out = [f"# ({plural(len(steps), 'earlier step')} left out)"] if steps else []
    return prompts.EARLIER_CODE.format(code=fenced("\n\n".join([*left_out, *kept]), "python"))


def _changing_steps(events: Sequence[Event]) -> Iterator[str]:
    code: dict[int, str | None] = {}
    for event in events:
        if isinstance(event, Replied | Extracted | Recalled):
            code |= {call.step: call.code for call in event.calls}
        elif isinstance(event, CallFinished) and event.changes and (event.changes.bound or event.changes.deleted):
            source = mask(code.get(event.step) or "").strip()
            if source:
                yield source if event.outcome == "ok" else f"{prompts.UNENDED}\n{source}"
