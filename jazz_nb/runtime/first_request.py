"""What a first request says of the kernel. It is never compacted, so each thing gets only a share of the window."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from jazz_nb.core import prompts
from jazz_nb.core.events import Limits
from jazz_nb.core.formatting import fenced, listed, plural, printable
from jazz_nb.runtime.models import tokens
from jazz_nb.runtime.ports import Scene
from jazz_nb.runtime.secrets import mask

EXCHANGES_SHARE = 1 / 10
CONTEXT_SHARE = 1 / 16
CONTEXT_TOKENS = 4_000


@dataclass(frozen=True, slots=True)
class Exchange:
    prompt: str
    status: str
    answer: str
    untraced: Sequence[str] = ()

    @property
    def marked_answer(self) -> str:
        if not self.untraced:
            return self.answer
        return prompts.DOUBTED.format(answer=self.answer, figures=listed(self.untraced, "; "))


def compose(
    request: str, limits: Limits, scene: Scene | None, cells: Iterable[str] = (), exchanges: Sequence[Exchange] = ()
) -> str:
    """Return the text of a first request. What changes least comes first, so that runs share a prefix.

    `cells` come newest first, and `exchanges` oldest first.
    """
    window = limits.window
    room = min(int(window * CONTEXT_SHARE), CONTEXT_TOKENS)
    sources = (fenced(tokens.shortened(mask(cell), room // 3), "python") for cell in cells)
    earlier = (
        prompts.EXCHANGE.format(
            prompt=tokens.shortened(e.prompt, window // 40), status=e.status, answer=e.marked_answer
        )
        for e in reversed(exchanges)
    )
    context = [
        *(_scene(scene, limits, room) if scene else ()),
        _section(prompts.CELLS, "\n\n".join(reversed(_within(sources, room, room, "cell")))),
        _section(prompts.EXCHANGES, "\n\n".join(_within(earlier, int(window * EXCHANGES_SHARE), window, "request"))),
    ]
    if not any(context):
        return request
    return "\n\n".join([*filter(None, context), prompts.REQUEST.format(text=request)])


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
