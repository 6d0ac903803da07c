"""The messages of a request, computed from the state. The same history always gives the same prefix."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

from jazz_nb.common import prompts
from jazz_nb.common.formatting import plural
from jazz_nb.models import code_protocol
from jazz_nb.models.model import ModelRequest
from jazz_nb.record import prefix
from jazz_nb.record.events import Asked, CallFinished, Entry, Json, Replied, Turn
from jazz_nb.record.state import State

FigureUrl = Callable[[str], str | None]  # a file's name -> a data URL, or None if the file is gone

_REMINDERS = (prompts.CODE_FAILED, prompts.CODE_NOTED, prompts.CODE_NEXT)


def request(state: State, asked: Asked, figure_url: FigureUrl) -> ModelRequest:
    pressure = [{"role": "user", "content": asked.pressure}] if asked.pressure else []
    common = ModelRequest(
        messages=(),
        may_call_tools=asked.may_call_tools,
        iteration=state.all_replies + 1,
        tokens=state.counted_with(asked),
        scale=state.scale,
        workarounds=state.config.demands.workarounds,
    )
    if state.config.protocol == "code":
        sent = _messages(state, state.history, figure_url, partial(_as_block, submits="submit" in state.tools))
        if not asked.may_call_tools and sent[-1]["content"] in _REMINDERS:
            sent.pop()
        return replace(common, messages=alternating(sent + pressure), block_tools=state.config.tools)
    sent = _messages(state, state.history, figure_url, as_calls) + pressure
    passes = bool(pressure) and not state.config.demands.keeps_pressure
    return replace(common, messages=sent, tools=state.config.tools, pressed=passes)


def messages(state: State, figure_url: FigureUrl) -> list[Json]:
    """Return the history in OpenAI's chat format, whatever the protocol."""
    return _messages(state, prefix.unmarked(state.history), figure_url, as_calls)


def alternating(sent: Iterable[Json]) -> list[Json]:
    """Join the messages of one role that follow each other, since some chat templates take nothing else."""
    runs = (list(run) for _, run in groupby(sent, key=lambda message: message["role"]))
    return [run[-1] | {"content": _joined([message["content"] for message in run])} for run in runs]


def _joined(contents: list[str | list[Json]]) -> str | list[Json]:
    plain = [content for content in contents if isinstance(content, str)]
    if len(plain) == len(contents):
        return "\n\n".join(plain)
    lists = ([{"type": "text", "text": content}] if isinstance(content, str) else content for content in contents)
    return [part for parts in lists for part in parts]


def _messages(
    state: State, entries: Iterable[Entry], figure_url: FigureUrl, write: Callable[[Turn], Iterable[Json]]
) -> list[Json]:
    found: list[Json] = [{"role": "system", "content": state.config.system}]
    for entry in entries:
        if not isinstance(entry, Turn):
            found.append({"role": "user", "content": entry.text})
            continue
        if entry.pressure:
            found.append({"role": "user", "content": entry.pressure.pressure})
        found += write(entry)
        if state.config.vision and (figures := _figures(entry, figure_url)):
            found.append({"role": "user", "content": figures})  # not every provider takes an image in a tool message
    return found


def as_calls(turn: Turn) -> list[Json]:
    """Return a turn's messages. Every later request holds the same objects, so copy one before you change it."""
    if not turn.written:
        turn.written[:] = _calls_and_results(turn)
    return turn.written


def _calls_and_results(turn: Turn) -> Iterator[Json]:
    yield _assistant(turn.reply, signed=not turn.unsigned)
    for call, result in turn.finished:
        yield {"role": "tool", "tool_call_id": call.wire_id, "content": result.text}


def _as_block(turn: Turn, submits: bool) -> Iterator[Json]:
    yield {"role": "assistant", "content": code_protocol.written(turn.reply)}
    for _, result in turn.finished:
        yield {"role": "user", "content": prompts.CODE_OUTPUT.format(text=result.text)}
    if turn.results and (reminder := _reminder(turn.results, submits)):
        yield {"role": "user", "content": reminder}


def _reminder(results: Sequence[CallFinished], submits: bool) -> str | None:
    """Return what follows a block's output. `State.scale` learns of its few tokens."""
    outcome = next((result.outcome for result in results if result.outcome != "ok"), "ok")
    if outcome == "error":
        return prompts.CODE_FAILED
    if outcome != "ok" or submits:  # an answer in words would not end a run that has to submit
        return None
    return prompts.CODE_NOTED if any(result.notes for result in results) else prompts.CODE_NEXT


def _figures(turn: Turn, figure_url: FigureUrl) -> list[Json]:
    parts: list[Json] = []
    to_hide = turn.hidden_figures
    for call, result in turn.finished:
        hidden = min(to_hide, len(result.figures))
        to_hide -= hidden
        if hidden:
            named = prompts.FIGURES_HIDDEN.format(figures=plural(hidden, "figure"), step=call.step)
            parts.append({"type": "text", "text": named})
        if urls := list(filter(None, map(figure_url, result.figures[hidden:]))):
            parts.append({"type": "text", "text": prompts.FIGURES.format(step=call.step)})
            parts += ({"type": "image_url", "image_url": {"url": url}} for url in urls)
    return parts


def _assistant(reply: Replied, signed: bool) -> Json:
    message: Json = {"role": "assistant", "content": reply.text if reply.text.strip() else None}
    if signed:
        message |= reply.extra
    if signed and reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    if reply.calls:
        message["tool_calls"] = [
            {
                "id": call.wire_id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.wire_arguments},
                **(call.extra if signed else {}),
            }
            for call in reply.calls
        ]
    return message
