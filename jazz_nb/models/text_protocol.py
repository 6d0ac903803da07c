"""The text protocol, for a model whose server cannot take tools: they go in the prompt, and calls come back as text."""

import json
import re
from dataclasses import replace

from jazz_nb.common import prompts
from jazz_nb.loop import messages
from jazz_nb.models import text_calls
from jazz_nb.models.model import Completion, ModelRequest
from jazz_nb.record.events import Json

STOP = "<tool_response>"  # a small model goes on to invent the result

_CALL_LINE = re.compile(r"^[ \t]*<tool_call>", re.MULTILINE)


def request(native: ModelRequest) -> ModelRequest:
    """Rewrite a request as system, user and assistant messages in strict alternation, as some templates need."""
    system, *rest = map(_as_text, native.messages)
    schemas = "\n".join(json.dumps(tool["function"], ensure_ascii=False) for tool in native.tools)
    opening = {"role": "system", "content": f"{system['content']}\n\n{prompts.TEXT_TOOLS.format(tools=schemas)}"}
    return replace(native, messages=[opening, *messages.alternating(rest)], tools=(), pressed=False)


def completion(reply: Completion, native: ModelRequest) -> Completion:
    if reply.calls or not native.may_call_tools:
        return reply
    text = text_calls.spoken(reply.text)
    # The form that we asked for is a call whatever leads up to it, unless it is in a code block.
    lead = _CALL_LINE.split(text, maxsplit=1)[0]
    if lead.count("```") % 2 == 0 and (
        calls := text_calls.calls_in(text[len(lead) :], native.tools, cut_off=reply.cut_off)
    ):
        return replace(reply, text=lead.rstrip(), calls=calls)
    return replace(reply, calls=text_calls.calls_in(reply.text, native.tools, cut_off=reply.cut_off))


def _as_text(message: Json) -> Json:
    if message["role"] == "tool":
        return {"role": "user", "content": prompts.TEXT_RESULT.format(text=message["content"])}
    if message["role"] != "assistant":
        return message
    calls = (call["function"] for call in message.get("tool_calls", ()))
    blocks = (
        prompts.TEXT_CALL.format(call=f'{{"name": "{call["name"]}", "arguments": {call["arguments"]}}}')
        for call in calls
    )
    return {"role": "assistant", "content": "\n".join(filter(None, [message["content"], *blocks]))}
