"""OpenAI's two protocols.

https://cookbook.openai.com/examples/responses_api/reasoning_items
"""

import json
import re
import secrets
from functools import partial
from itertools import pairwise

from support.wires.caches import AnyPrefix, WholeRequests
from support.wires.server import KEY, OUTPUT_TOKENS, Refusal, Refused, Wire, event, halves, require

FIELDS = {
    "model",
    "messages",
    "tools",
    "tool_choice",
    "stream",
    "temperature",
    "max_tokens",
    "reasoning_effort",
    "stop",
    "parallel_tool_calls",
}
MOST_TOOLS = 128  # https://github.com/0x4m4/hexstrike-ai/issues/29
NEEDS_RESPONSES = (
    "Function tools with reasoning_effort are not supported for {} in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
)


class Chat(Wire):
    model, prefix, key_variable = "openai/gpt-4o", "/v1", "OPENAI_API_KEY"
    overflow = (
        "This model's maximum context length is {window} tokens. However, your messages resulted in {sent} tokens."
    )
    fields, call_id = FIELDS | {"stream_options", "max_completion_tokens"}, r".{1,40}"
    takes_markers = False
    new_cache = partial(AnyPrefix, least=1_024, step=128)
    splits_arguments = True  # of a streamed call, over several chunks

    def read(self, heard):
        body, waiting = heard.body, set()
        require(heard.path == "/v1/chat/completions", heard.path)
        require(heard.headers["authorization"] == f"Bearer {KEY}", "the key")
        require(body.keys() <= self.fields, f"unknown parameters: {body.keys() - self.fields}")
        require("tools" in body or "tool_choice" not in body, "tool_choice needs tools")
        if not self.takes_markers and "cache_control" in json.dumps(body):
            raise Refused(Refusal(400, "Unknown parameter: 'messages[0].content[0].cache_control'."))
        if len(body.get("tools", ())) > MOST_TOOLS:
            raise Refused(Refusal(400, f"Invalid 'tools': array too long. Expected a maximum length of {MOST_TOOLS}."))
        heard.tools = {tool["function"]["name"]: tool["function"]["parameters"] for tool in body.get("tools", ())}
        heard.forbids = body.get("tool_choice") == "none"
        require_items(heard.tools)
        for message in body["messages"]:
            if message["role"] == "tool":
                require(message["tool_call_id"] in waiting, "a tool message answers no call")
                waiting.remove(message["tool_call_id"])
            else:
                require(not waiting, "a call has no result")
                waiting = {call["id"] for call in message.get("tool_calls", ())}
            self._read_message(message, heard)
        require(not waiting, "a call has no result")

    def _read_message(self, message, heard):
        role, content = message["role"], message.get("content") or ""
        require(content or message.get("tool_calls"), "an empty message")
        for part in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if part["type"] == "image_url":
                require(role == "user", "only the user can send an image")
                heard.add("image", part["image_url"])
            else:
                heard.add("result" if role == "tool" else role, part.get("text"))
        for call in message.get("tool_calls", ()):
            require(re.fullmatch(self.call_id, call["id"]), f"a call's id cannot be {call['id'][:50]}")
            heard.add("call", (call["function"]["name"], json.loads(call["function"]["arguments"])))

    def whole(self, answer, heard):
        message = {"role": "assistant", "content": answer.text or None, "tool_calls": self._calls(answer) or None}
        for fields in self._reasoning(answer, heard):
            message |= fields
        choice = {"index": 0, "message": message, "finish_reason": finish_of(answer)}
        return self._envelope("chat.completion") | {"choices": [choice], "usage": self._usage(answer, heard)}

    def stream(self, answer, heard):
        first_word, space, rest = answer.text.partition(" ")
        opening = self._reasoning(answer, heard)
        if answer.text or answer.hold or not answer.calls:
            opening.append({"content": first_word})
        remainder = [{"content": space + rest}] if space else []
        deltas = [*opening, *remainder, *self._call_deltas(answer)]
        deltas[0]["role"] = "assistant"
        envelope = self._envelope("chat.completion.chunk")
        for number, delta in enumerate(deltas, 1):
            yield chunk(envelope, delta)
            if answer.hold and number == len(opening):
                yield answer.hold
        yield chunk(envelope, {}, finish_of(answer))
        if self._streams_usage(heard):
            yield event(envelope | {"choices": [], "usage": self._usage(answer, heard)})
        yield "data: [DONE]\n\n"

    def error(self, refusal):
        kind = "server_error" if refusal.status >= 500 else "invalid_request_error"
        return {"error": {"message": refusal.message, "type": kind, "param": None, "code": None}}

    def _reasoning(self, answer, heard):
        """The fields that hold it, a delta at a time. OpenAI shows none on this route."""
        return []

    def _streams_usage(self, heard):
        return heard.body.get("stream_options", {}).get("include_usage")

    def _new_id(self, position):
        return "call_" + secrets.token_hex(12)

    def _calls(self, answer):
        calls = []
        for position, (name, arguments) in enumerate(answer.calls):
            function = {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
            call_id = answer.ids[position] if answer.ids else self._new_id(position)
            calls.append({"id": call_id, "type": "function", "function": function})
        return calls

    def _call_deltas(self, answer):
        for position, call in enumerate(self._calls(answer)):
            place = {"index": position if answer.index is None else answer.index}
            if not self.splits_arguments:
                yield {"tool_calls": [place | call]}
                continue
            yield {"tool_calls": [place | call | {"function": call["function"] | {"arguments": ""}}]}
            for piece in halves(call["function"]["arguments"]):
                yield {"tool_calls": [place | {"function": {"arguments": piece}}]}

    def _envelope(self, kind):
        return {"id": f"reply_{secrets.token_hex(8)}", "object": kind, "created": 1, "model": self.model.split("/")[-1]}

    def _usage(self, answer, heard):
        return {
            "prompt_tokens": heard.tokens,
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": heard.tokens + OUTPUT_TOKENS,
            "prompt_tokens_details": {"cached_tokens": heard.cached},
        }


def require_items(node):
    """https://github.com/digitalocean-labs/mcp-digitalocean/issues/265"""
    if isinstance(node, dict) and "array" in str(node.get("type") if not isinstance(node.get("type"), dict) else ""):
        require("items" in node, "array schema missing items")
    for inner in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        require_items(inner)


def chunk(envelope, delta, finish=None):
    return event(envelope | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})


def finish_of(answer):
    return answer.finish or ("tool_calls" if answer.calls else "stop")


class Responses(Wire):
    """As for an account that retains no data: a reasoning item is only known by its encrypted content."""

    model, prefix, key_variable, signs = "openai/responses/gpt-6.2-sol", "/v1", "OPENAI_API_KEY", True
    overflow = "Your input exceeds the context window of this model. Please adjust your input and try again."
    error = Chat.error
    new_cache = WholeRequests

    def read(self, heard):
        body, waiting, items = heard.body, set(), heard.body["input"]
        require(heard.path == "/v1/responses", heard.path)
        require(heard.headers["authorization"] == f"Bearer {KEY}", "the key")
        require("temperature" not in body, "a reasoning model takes no temperature")
        require("include_usage" not in body.get("stream_options", {}), "include_usage is unknown")
        heard.tools = {tool["name"]: tool["parameters"] for tool in body.get("tools", ())}
        heard.forbids = body.get("tool_choice") == "none"
        # Else each parameter becomes a required one: https://github.com/open-webui/open-webui/pull/30046
        require(all(tool["strict"] is False for tool in body.get("tools", ())), "a schema would be made strict")
        require_items(heard.tools)
        heard.add("system", body.get("instructions"))
        for item, after in pairwise([*items, {}]):
            match item.get("type", "message"):
                case "reasoning":
                    require(self.signed.get(item.get("encrypted_content")) == item["id"], f"no item {item['id']}")
                    follows = after.get("role") == "assistant" or after.get("type") == "function_call"
                    require(follows, "a reasoning item without its required following item")
                    heard.add("signature", item["encrypted_content"])
                case "function_call":
                    require(len(item["call_id"]) <= 64, "call_id is too long")
                    waiting.add(item["call_id"])
                    heard.add("call", (item["name"], json.loads(item["arguments"])))
                case "function_call_output":
                    require(item["call_id"] in waiting, "an output answers no call")
                    waiting.remove(item["call_id"])
                    output = item["output"]
                    heard.add("result", output if isinstance(output, str) else output[0]["text"])
                case _:
                    self._read_message(item, heard)
        require(not waiting, "a call has no output")

    def _read_message(self, item, heard):
        kinds = ("output_text",) if item["role"] == "assistant" else ("input_text", "input_image")
        content = item["content"]
        for part in [{"type": kinds[0], "text": content}] if isinstance(content, str) else content:
            require(part["type"] in kinds, f"{item['role']} cannot send {part['type']}")
            heard.add(item["role"], part.get("text"))
            heard.add("image", part.get("image_url"))

    def whole(self, answer, heard):
        output = []
        if answer.reasoning:
            item = {"type": "reasoning", "id": "rs_" + secrets.token_hex(8)}
            if "reasoning.encrypted_content" in heard.body.get("include", ()):
                item["encrypted_content"] = self.sign(item["id"])
            output.append(item | {"summary": [{"type": "summary_text", "text": answer.reasoning}]})
        if answer.text:
            content = [{"type": "output_text", "text": answer.text, "annotations": []}]
            output.append(
                {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}
            )
        for name, arguments in answer.calls:
            ids = {"id": "fc_" + secrets.token_hex(24), "call_id": "call_" + secrets.token_hex(12)}
            output.append({"type": "function_call", "name": name, "arguments": json.dumps(arguments)} | ids)
        usage = {
            "input_tokens": heard.tokens,
            "input_tokens_details": {"cached_tokens": heard.cached, "cache_write_tokens": heard.cache_writes},
            "output_tokens": OUTPUT_TOKENS,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": heard.tokens + OUTPUT_TOKENS,
        }
        head = {"id": "resp_1", "object": "response", "created_at": 1, "model": heard.body["model"]}
        reason = {"length": "max_output_tokens"}.get(answer.finish, answer.finish)
        end = {"status": "incomplete", "incomplete_details": {"reason": reason}} if answer.finish else {}
        return head | {"status": "completed", "output": output, "usage": usage} | end

    def stream(self, answer, heard):
        reply = self.whole(answer, heard)
        yield _event("created", response=reply | {"status": "in_progress", "output": [], "usage": None})
        for index, item in enumerate(reply["output"]):
            at = {"output_index": index, "item_id": item["id"], "content_index": 0, "summary_index": 0}
            kind, blank, text = {
                "reasoning": ("reasoning_summary_text", {"summary": []}, answer.reasoning),
                "message": ("output_text", {"content": []}, answer.text),
                "function_call": ("function_call_arguments", {"arguments": ""}, item.get("arguments")),
            }[item["type"]]
            yield _event("output_item.added", output_index=index, item=item | blank)
            yield from (_event(f"{kind}.delta", delta=half, **at) for half in halves(text))
            yield _event("output_item.done", output_index=index, item=item)
        yield _event(reply["status"], response=reply)

    def stream_error(self, refusal):
        error = {"code": "server_error", "message": refusal.message}
        return _event(
            "failed", response={"id": "resp_1", "created_at": 1, "status": "failed", "output": [], "error": error}
        )


class OpenAI(Responses):
    """Both routes, under the default model's own name, as a gateway that only forwards has them.

    From GPT-5.6 on the chat route takes no tools: https://github.com/BerriAI/litellm/pull/34569
    """

    model = "openai/gpt-6.2-sol"

    def __init__(self):
        super().__init__()
        self._chat = Chat()
        self._chat.server_close()  # it only reads and writes

    def read(self, heard):
        if heard.path.endswith("/responses"):
            return super().read(heard)
        if heard.body.get("tools"):
            raise Refused(Refusal(400, NEEDS_RESPONSES.format(heard.body["model"])))
        return self._chat.read(heard)

    def whole(self, answer, heard):
        return (super() if heard.path.endswith("/responses") else self._chat).whole(answer, heard)


def _event(kind, **fields):
    return event({"type": f"response.{kind}", "sequence_number": 0} | fields, f"response.{kind}")
