"""Checks an answer against all that its run has seen, which the journal and the offloaded results hold."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import takewhile

from jazz_nb import answers
from jazz_nb.answers import Passage, expressions, typed
from jazz_nb.guards import delegation
from jazz_nb.loop.report import own_words
from jazz_nb.output import results
from jazz_nb.record.events import Call, CallFinished, Extracted, Note, Replied, Traced, TracedFigure
from jazz_nb.record.state import State
from jazz_nb.store import replay
from jazz_nb.store.folder import RunFolder

FROM_THE_USER = ("request", "earlier_request", "steering")
LONGEST_WORD = 10_000

_LAST_BREAK = re.compile(r".*\n|.*[\s,;]", re.DOTALL)


def check(
    folder: RunFolder, state: State, answer: str, status: str, give_up: Callable[[], bool] = lambda: False
) -> Traced:
    """Trace each figure. Offloaded results can be huge, so they are read only for what their previews lack."""
    places = expressions.places_in(answer, state)
    failed = [TracedFigure(start=each.start, end=each.end, seen=False) for each in places if each.evaluated.problem]
    figures = answers.figures_in(answer, state.opened.prompt)
    figures = [each for each in figures if not any(each.start < at.end and at.start < each.end for at in places)]
    if not figures:
        return Traced(figures=tuple(failed))
    passages = [*_given(folder, state, status), *_said(folder)]
    verdicts = sorted(answers.trace(figures, passages) + failed, key=lambda verdict: verdict.start)
    doubted = {verdict.start for verdict in verdicts if not verdict.seen}
    if not doubted:
        return Traced(figures=tuple(verdicts))
    in_full = _with_offloaded(passages, folder, give_up)
    again = answers.trace([figure for figure in figures if figure.start in doubted], in_full)
    merged = sorted(
        [verdict for verdict in verdicts if verdict.seen] + again + failed, key=lambda verdict: verdict.start
    )
    return Traced(figures=tuple(merged), gone=_gone(folder))


def is_quoted(folder: RunFolder, state: State, source: str) -> bool:
    """Whether the model was sent this very expression as data. Whoever wrote that data may not have it run."""
    written = re.compile(r"\{python\}\s+" + r"\s+".join(map(re.escape, source.split())) + r"\s*`")
    said = replay.said(folder)
    data = (each for each in said if isinstance(each, CallFinished) or getattr(each, "source", "") == "request")
    return not written.search(state.opened.prompt) and any(written.search(getattr(each, "text", "")) for each in data)


def _given(folder: RunFolder, state: State, status: str) -> Iterator[Passage]:
    yield Passage([" ; ".join(state.opened.doubted)], typed=True)
    yield Passage([state.config.system])
    if status != "done":
        yield Passage([own_words(state), folder.id])


def _said(folder: RunFolder) -> Iterator[Passage]:
    calls: dict[int, Call] = {}
    for item in replay.said(folder):
        match item:
            case Note() if item.source in FROM_THE_USER:
                yield Passage([item.text])
            case Replied() | Extracted():
                calls |= {call.step: call for call in item.calls}
            case CallFinished():
                yield from _of_step(calls.pop(item.step), item)


def _of_step(call: Call, result: CallFinished) -> Iterator[Passage]:
    """Yield the passages of one step.

    A sub-agent's answer is a model's word, and a search may find the model's own replies. Its count is a fact,
    and so is what it finds in the result of an earlier run.
    """
    if call.name == "search_result":
        yield Passage([result.text.partition("\n")[0]], call.step)
    if call.name in results.LOOK_UPS:
        yield Passage(results.from_earlier_results(result.text), call.step)
    elif call.name != delegation.TOOL:
        yield typed.passage(call, failed=result.outcome != "ok")
        yield Passage([result.text, result.value.shown if result.value else ""], call.step)


def _with_offloaded(passages: Iterable[Passage], folder: RunFolder, give_up: Callable[[], bool]) -> Iterator[Passage]:
    stored = set(folder.results())
    for passage in passages:
        yield passage
        if not passage.typed and (ref := f"r{passage.step}") in stored:
            pieces = _between_words(results.chunks(folder.result(ref)))
            yield replace(passage, pieces=takewhile(lambda _: not give_up(), pieces))


def _between_words(chunks: Iterable[str]) -> Iterator[str]:
    rest = ""
    for chunk in chunks:
        text = rest + chunk
        last_break = _LAST_BREAK.match(text, max(0, len(text) - LONGEST_WORD))
        cut = last_break.end() if last_break else len(text)
        yield text[:cut]
        rest = text[cut:]
    yield rest


def _gone(folder: RunFolder) -> tuple[int, ...]:
    offloaded = (item for item in replay.said(folder) if isinstance(item, CallFinished))
    return tuple(item.step for item in offloaded if item.offload and not folder.result(item.offload.ref).exists())
