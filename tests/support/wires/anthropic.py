"""Claude's Messages API.

https://platform.claude.com/docs/en/build-with-claude/prompt-caching
https://platform.claude.com/docs/en/build-with-claude/preserved-thinking/fix-bound-to-a-different-conversation
"""

import json
import re
import secrets

from support.wires.server import KEY, OUTPUT_TOKENS, Refusal, Refused, Wire, count, event, halves, require

LOOKBACK = 20  # blocks
STALE = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
ERRORS = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error", 503: "overloaded_error"}


class Anthropic(Wire):
    model, key_variable, signs = "anthropic/claude-sonnet-5-5", "ANTHROPIC_API_KEY", True
    overflow = "prompt is too long: {sent} tokens > {window} maximum"

    def __init__(self):
        super().__init__()
        self.cache = set()

    def read(self, heard):
        body, waiting, marks = heard.body, [], []
        require(heard.path == "/v1/messages" and heard.headers["x-api-key"] == KEY, "the path or the key")
        require(body["max_tokens"] and heard.headers["anthropic-version"], "max_tokens and the version are required")
        require("thinking" not in body or body.get("temperature", 1) == 1, "thinking needs a temperature of 1")
        require(body["messages"][0]["role"] == body["messages"][-1]["role"] == "user", "the user speaks first and last")
        heard.tools = {tool["name"]: tool["input_schema"] for tool in body.get("tools", ())}
        heard.forbids = body.get("tool_choice", {}).get("type") == "none"
        for message in [{"role": "system", "content": body["system"]}, *body["messages"]]:
            blocks = _blocks(message["content"])
            answered = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
            require(answered == waiting, "each tool_use needs its tool_result, first in the next message")
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
            for block in blocks:
                self._read_block(block, message["role"], heard)
                marks += [len(heard.parts)] * json.dumps(block).count('"cache_control"')
        require(not waiting, "a tool_use has no tool_result")
        require(len(marks) <= 4, "at most 4 blocks may have cache_control")
        heard.marks = marks

    def _read_block(self, block, role, heard):
        match block["type"]:
            case "text":
                require(block["text"].strip(), "a text block is blank")
                heard.add(role, block["text"])
            case "image":
                heard.add("image", block["source"]["data"])
            case "thinking":
                self._read_thinking(block, heard)
            case "tool_use":
                require(heard.tools and re.fullmatch(r"[\w-]+", block["id"]), "a tool_use needs tools and a plain id")
                heard.add("call", (block["name"], block["input"]))
            case _:
                heard.add("result", _blocks(block["content"])[0]["text"])

    def _read_thinking(self, block, heard):
        thinking, prefix = self.signed.get(block.get("signature"), (None, None))
        require(block["thinking"] == thinking, "a thinking block was changed, or is not Claude's")
        require("cache_control" not in block, "a thinking block cannot be cached")
        if binding := heard.body.get("thinking", {}).get("block_binding"):
            require("thinking-binding-controls" in heard.headers.get("anthropic-beta", ""), "block_binding is a beta")
        if prefix != _prefix(heard) and binding != {"prefix_mismatch_behavior": "drop_block"}:
            raise Refused(Refusal(400, STALE))
        heard.add("signature", block["signature"])

    def whole(self, answer, heard):
        content = [{"type": "text", "text": answer.text}] if answer.text else []
        if answer.reasoning:
            signature = self.sign((answer.reasoning, _prefix(heard)))
            content.insert(0, {"type": "thinking", "thinking": answer.reasoning, "signature": signature})
        for name, arguments in answer.calls:
            content.append(
                {"type": "tool_use", "id": "toolu_" + secrets.token_hex(12), "name": name, "input": arguments}
            )
        stop = "max_tokens" if answer.finish else "tool_use" if answer.calls else "end_turn"
        head = {"id": "msg_1", "type": "message", "role": "assistant", "model": heard.body["model"]}
        return head | {"content": content, "stop_reason": stop, "stop_sequence": None, "usage": self._usage(heard)}

    def _usage(self, heard):
        """The cache is written at each marker, and searched backwards from each."""
        near = {end for mark in heard.marks for end in range(max(1, mark - LOOKBACK), mark + 1)}
        found = max((end for end in near if _prefix(heard, end) in self.cache), default=0)
        self.cache |= {_prefix(heard, mark) for mark in heard.marks}
        heard.cached = count(heard.parts[:found])
        heard.cache_writes = count(heard.parts[found : max(heard.marks, default=0)])
        return {
            "input_tokens": heard.tokens - heard.cached - heard.cache_writes,
            "cache_read_input_tokens": heard.cached,
            "cache_creation_input_tokens": heard.cache_writes,
            "output_tokens": OUTPUT_TOKENS,
        }

    def stream(self, answer, heard):
        reply = self.whole(answer, heard)
        usage = reply["usage"] | {"output_tokens": 1}
        yield _event("message_start", message=reply | {"content": [], "stop_reason": None, "usage": usage})
        for index, block in enumerate(reply["content"]):
            kind, key, blank, text = {
                "thinking": ("thinking_delta", "thinking", {"thinking": "", "signature": ""}, answer.reasoning),
                "text": ("text_delta", "text", {"text": ""}, answer.text),
                "tool_use": ("input_json_delta", "partial_json", {"input": {}}, json.dumps(block.get("input"))),
            }[block["type"]]
            deltas = [{"type": kind, key: half} for half in halves(text)]
            if "signature" in block:
                deltas.append({"type": "signature_delta", "signature": block["signature"]})
            yield _event("content_block_start", index=index, content_block=block | blank)
            yield from (_event("content_block_delta", index=index, delta=delta) for delta in deltas)
            yield _event("content_block_stop", index=index)
        yield _event(
            "message_delta", delta={"stop_reason": reply["stop_reason"]}, usage={"output_tokens": OUTPUT_TOKENS}
        )
        yield _event("message_stop")

    def error(self, refusal):
        kind = ERRORS.get(refusal.status, "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": refusal.message}}


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _prefix(heard, end=None):
    return hash(json.dumps([heard.tools, heard.parts[:end]]))


def _event(kind, **fields):
    return event({"type": kind} | fields, kind)
