"""What a follow-up is told of the kernel's earlier runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from jazz_nb.core import prompts
from jazz_nb.core.errors import StoreError
from jazz_nb.core.events import CallFinished, Event, Extracted, Inquired, Note, Replied, Steered
from jazz_nb.core.formatting import fenced, listed, plural
from jazz_nb.core.guards import inquiry
from jazz_nb.runtime.models import tokens
from jazz_nb.runtime.secrets import mask
from jazz_nb.store import journal
from jazz_nb.store.folder import RunFolder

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


def recounted(exchanges: Sequence[Exchange], budget: int) -> str:
    """Recount the newest exchanges that fit, newest first. The newest is shortened sooner than left out."""
    told: list[str] = []
    left = budget - FRAME
    for exchange in reversed(exchanges):
        events = _events(exchange.folder)
        talk = _talk(exchange, events, budget)
        if told and not tokens.fits(talk, left):
            return "\n\n".join([*told, f"({plural(len(exchanges) - len(told), 'more request')} left out)"])
        code = "" if exchange.is_undone else _code(events, max(min(budget // 3, left - tokens.count(talk)), left // 5))
        told.append("\n".join(filter(None, [tokens.shortened(talk, left - tokens.count(code)), code])))
        left -= tokens.count(told[-1]) + 2
    return "\n\n".join(told)


def _events(folder: RunFolder) -> list[Event]:
    try:
        return [record.event for record in journal.scan(folder.journal)]
    except StoreError:  # the kernel still has the request and the answer of a run whose store is gone
        return []


def _talk(exchange: Exchange, events: Sequence[Event], budget: int) -> str:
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
        if isinstance(event, Replied | Extracted):
            code |= {call.step: call.code for call in event.calls}
        elif isinstance(event, CallFinished) and event.changes and (event.changes.bound or event.changes.deleted):
            source = mask(code.get(event.step) or "").strip()
            if source:
                yield source if event.outcome == "ok" else f"{prompts.UNENDED}\n{source}"
