"""The providers that speak a variant of OpenAI's chat protocol."""

import json
import re
import secrets
from itertools import pairwise

from support.wires import claude
from support.wires.caches import AtMarkers
from support.wires.openai import FIELDS, Chat, chunk, finish_of
from support.wires.server import Refusal, Refused, halves, require


class Mistral(Chat):
    """https://github.com/anomalyco/opencode/issues/1680 (its ids)
    https://github.com/datapizza-labs/datapizza-ai/issues/98 (its order of roles)
    """

    model, key_variable = "mistral/mistral-medium-latest", "MISTRAL_API_KEY"
    overflow = (
        "Prompt contains {sent} tokens and 0 draft tokens, too large for model with {window} maximum context length"
    )
    fields, call_id = FIELDS, r"[A-Za-z0-9]{9}"
    most_images = 8  # https://github.com/earendil-works/pi/pull/120
    new_cache = None

    def read(self, heard):
        super().read(heard)
        messages = heard.body["messages"]
        roles = [message["role"] for message in messages]
        require(("tool", "user") not in pairwise(roles), "Unexpected role 'user' after role 'tool'")
        require(roles[-1] in ("user", "tool"), "Expected last role User or Tool")
        for message in messages:
            require(message.keys() <= {"role", "content", "tool_calls", "tool_call_id", "name"}, message.keys())

    def whole(self, answer, heard):
        reply = super().whole(answer, heard)
        if answer.reasoning:
            reply["choices"][0]["message"]["content"] = [_thought(answer), {"type": "text", "text": answer.text}]
        return reply

    def stream(self, answer, heard):
        """Calls come whole, in the last chunk, and so does the usage."""
        contents = ["", *([[_thought(answer)]] if answer.reasoning else []), *halves(answer.text)]
        envelope = self._envelope("chat.completion.chunk")
        yield from (chunk(envelope, {"role": "assistant", "content": content}) for content in contents)
        calls = [call | {"index": index} for index, call in enumerate(self._calls(answer))]
        last = envelope | {"usage": self._usage(answer, heard)}
        yield chunk(last, {"content": "", "tool_calls": calls or None}, finish_of(answer))
        yield "data: [DONE]\n\n"

    def error(self, refusal):
        return {"object": "error", "message": refusal.message, "type": "invalid_request_error", "code": None}

    def _new_id(self, position):
        return secrets.token_hex(5)[:9]


def _thought(answer):
    return {"type": "thinking", "thinking": [{"type": "text", "text": answer.reasoning}]}


class DeepSeek(Chat):
    """Each reply has to come back with its reasoning, even one that had none.

    https://github.com/NousResearch/hermes-agent/pull/17341
    """

    model, key_variable = "deepseek/deepseek-pro-latest", "DEEPSEEK_API_KEY"
    fields = Chat.fields | {"thinking"}
    most_images = 0

    def _read_message(self, message, heard):
        if message["role"] == "assistant" and not message.get("reasoning_content"):
            raise Refused(Refusal(400, "The `reasoning_content` in the thinking mode must be passed back to the API."))
        super()._read_message(message, heard)

    def _reasoning(self, answer, heard):
        return [{"reasoning_content": answer.reasoning}]


class Groq(Chat):
    """It takes no field of a message that it does not know, and three levels of effort.

    https://github.com/NousResearch/hermes-agent/issues/11089
    """

    model, key_variable = "groq/openai/gpt-oss-120b", "GROQ_API_KEY"
    most_images = 5  # https://github.com/earendil-works/pi/pull/120

    def read(self, heard):
        super().read(heard)
        require(heard.body.get("reasoning_effort", "low") in ("low", "medium", "high"), "an unknown reasoning_effort")
        for message in heard.body["messages"]:
            for name in message.keys() - {"role", "content", "tool_calls", "tool_call_id", "name", "reasoning"}:
                raise Refused(Refusal(400, f"property '{name}' is unsupported"))

    def _reasoning(self, answer, heard):
        return [{"reasoning": answer.reasoning}] if answer.reasoning else []


class OpenRouter(Chat):
    """With Claude behind it. A thinking block streams in fragments, and has to come back as one.

    https://github.com/agno-agi/agno/pull/5802
    """

    model, key_variable, signs = "openrouter/anthropic/claude-sonnet-5.5", "OPENROUTER_API_KEY", True
    fields = Chat.fields | {"usage"}
    takes_markers, most_images, new_cache = True, 100, AtMarkers
    dollars_a_token = 1e-6

    def read(self, heard):
        super().read(heard)
        claude.check_images([image["url"] for image in heard.all("image")])

    def _read_message(self, message, heard):
        before = heard.conversation
        for detail in message.get("reasoning_details", ()):
            claude.check_thought(self, heard, detail.get("text"), detail.get("signature"), before)
        super()._read_message(message, heard)
        if isinstance(message.get("content"), list) and "cache_control" in message["content"][-1]:
            heard.marks.append(len(heard.parts))

    def _reasoning(self, answer, heard):
        if not answer.reasoning:
            return []
        (signature,) = claude.sign(self, heard, [answer.reasoning])
        block = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
        if not heard.body.get("stream"):
            whole = block | {"text": answer.reasoning, "signature": signature}
            return [{"reasoning": answer.reasoning, "reasoning_details": [whole]}]
        texts = [
            {"reasoning": half, "reasoning_details": [block | {"text": half}]} for half in halves(answer.reasoning)
        ]
        return [*texts, {"reasoning_details": [block | {"signature": signature}]}]

    def _usage(self, answer, heard):
        return super()._usage(answer, heard) | {"cost": (heard.tokens - 0.9 * heard.cached) * self.dollars_a_token}


class GeminiAsOpenAI(Chat):
    """Google's own endpoint for OpenAI's clients. A reply's first call has a signature, which has to come back.

    https://github.com/earendil-works/pi/pull/7745
    """

    model, signs = "openai/gemini-flash-latest", True

    def _read_message(self, message, heard):
        for call in message.get("tool_calls", ())[:1]:
            found = re.search(r'"thought_signature": "(.+?)"', json.dumps(call.get("extra_content")))
            require(found and found[1] in self.signed, "Function call is missing a thought_signature")
            heard.add("signature", found[1])
        super()._read_message(message, heard)

    def _calls(self, answer):
        calls = super()._calls(answer)
        for call in calls[:1]:
            call["extra_content"] = {"google": {"thought_signature": self.sign()}}
        return calls
