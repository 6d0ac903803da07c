"""What a first request says of the kernel. It is never compacted, so each thing gets only a share of the window."""

from collections.abc import Iterable, Iterator, Sequence

from jazz_nb.core import cells, prompts
from jazz_nb.core.cells import ExecutedCell
from jazz_nb.core.events import Limits
from jazz_nb.core.formatting import fenced, listed, one_line, plural, printable, quoted
from jazz_nb.runtime import earlier_runs
from jazz_nb.runtime.earlier_runs import Exchange
from jazz_nb.runtime.models import tokens
from jazz_nb.runtime.ports import Notebook, Scene
from jazz_nb.runtime.secrets import mask

EXCHANGES_SHARE = 1 / 10
CONTEXT_SHARE = 1 / 16
CONTEXT_TOKENS = 4_000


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
        _section(prompts.EXCHANGES, earlier_runs.recounted(exchanges, int(limits.window * EXCHANGES_SHARE))),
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
    if failed := cells.failed(notebook.cells):
        text = tokens.shortened(printable(notebook.traceback(failed[-1])), room // 3)
        traceback = prompts.TRACEBACK.format(number=failed[-1].number, text=fenced(text))
    left = room - tokens.count(markdown + traceback)
    newest_first = (_cell(cell, room // 3) for cell in reversed(notebook.cells))
    listing = "\n\n".join(reversed(_within(newest_first, left, left, "cell")))
    return [markdown, _section(prompts.CELLS, listing), traceback]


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
        text += prompts.ALLOWED.format(rules=listed([mask(rule) for rule in limits.allow]))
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
