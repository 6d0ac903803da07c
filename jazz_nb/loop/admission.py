"""Turn the calls that a provider sent into calls that a history can hold, whatever was wrong with them."""

import json
import re

from jazz_nb.common import prompts
from jazz_nb.common.formatting import clip
from jazz_nb.masking import write_back
from jazz_nb.models.model import Completion, RawCall
from jazz_nb.record.events import Call, Json, Turn
from jazz_nb.record.state import State

MAX_CALLS = 256  # in one reply
MAX_ARGUMENTS = 1_000_000  # characters
MAX_NESTING = 50


def admit(state: State, completion: Completion) -> tuple[Call, ...]:
    taken = {call.wire_id for entry in state.history if isinstance(entry, Turn) for call in entry.reply.calls}
    calls: list[Call] = []
    for step, raw in enumerate(completion.calls[: MAX_CALLS + 1], state.steps + 1):
        wire_id = raw.id if raw.id.strip() and raw.id not in taken else _fresh_id(step, taken)
        taken.add(wire_id)
        name, arguments, problem = _read(raw, state.tools, completion.cut_off)
        call = Call(step=step, wire_id=wire_id, name=name, arguments=arguments, extra=raw.extra)
        problem = problem or _writes_a_mask(call, state)
        if len(calls) == MAX_CALLS:  # it answers for all the rest
            problem = prompts.TOO_MANY_CALLS.format(count=len(completion.calls), most=MAX_CALLS)
        calls.append(call.model_copy(update={"problem": problem}) if problem else call)
    return tuple(calls)


def unknown_tool(name: str, tools: list[str]) -> str | None:
    """Return what to tell a model that calls this tool, if there is none."""
    return None if name in tools else prompts.UNKNOWN_TOOL.format(name=name, tools=", ".join(tools))


def _writes_a_mask(call: Call, state: State) -> str | None:
    """Return what to tell a model whose call may put a mask where a secret is. No approval can let that through."""
    if call.code is not None:
        mask = write_back.mask_in_code(call.code)
    elif call.name in state.config.traits:  # a tool of the user's
        mask = None if state.config.traits[call.name].risk == "read_only" else write_back.mask_in(call.arguments)
    elif call.name == "add_cell" and call.arguments.get("kind") != "markdown":  # the user will run it
        mask = write_back.mask_in_code(str(call.arguments.get("source")))
    else:
        return None
    return mask and prompts.HOLDS_A_MASK.format(mask=mask)


def _fresh_id(step: int, taken: set[str]) -> str:
    """Return nine letters and digits, which is what the strictest provider takes."""
    return next(new for number in range(step, 10**8) if (new := f"j{number:08}") not in taken)


def _read(raw: RawCall, tools: list[str], cut_off: bool) -> tuple[str, Json, str | None]:
    # Channel tokens and namespaces leak into names, and providers refuse a history with such a name in it.
    name = re.sub(r"[^A-Za-z0-9_-]", "_", raw.name.partition("<|")[0].strip().removeprefix("functions."))[:64]
    name = name or "unnamed"
    try:
        arguments = _arguments(raw.arguments)
        problem = None
    except (ValueError, RecursionError) as error:
        arguments = {}
        problem = prompts.BAD_JSON.format(why=error, raw=clip(raw.arguments, 200))
    if cut_off:  # even a call that looks whole: a provider may close the JSON of half its code
        problem = prompts.CUT_OFF
    return name, arguments, raw.problem or unknown_tool(name, tools) or problem


def _arguments(text: str) -> Json:
    if len(text) > MAX_ARGUMENTS:
        raise ValueError(f"it has {len(text):,} characters, and the most is {MAX_ARGUMENTS:,}")
    value = json.loads(text.strip() or "{}", strict=False)
    if not isinstance(value, dict):
        raise ValueError(f"it is a {type(value).__name__}")
    level: list[object] = [value]
    for _ in range(MAX_NESTING):
        inner = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        if not (level := [item for items in inner for item in items]):
            json.dumps(value, allow_nan=False)  # Python reads NaN and 1e999, which JSON cannot hold
            return value
    raise ValueError(f"it is nested more than {MAX_NESTING} deep")
