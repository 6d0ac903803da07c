"""Claude's Messages API.

https://platform.claude.com/docs/en/api/messages
"""

import json
import re
import secrets

from support.wires import claude
from support.wires.caches import AtMarkers
from support.wires.server import KEY, OUTPUT_TOKENS, Refusal, Refused, Wire, event, halves, require

MODIFIED = "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified."
ERRORS = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error", 503: "overloaded_error"}
LONGEST_REMARK = 2  # sentences


class Anthropic(Wire):
    model, key_variable, signs = "anthropic/claude-sonnet-5-5", "ANTHROPIC_API_KEY", True
    overflow = "prompt is too long: {sent} tokens > {window} maximum"
    most_images = 100  # https://github.com/earendil-works/pi/pull/120
    new_cache = AtMarkers

    def read(self, heard):
        body, waiting = heard.body, []
        has_key = heard.headers.get("x-api-key") == KEY or heard.headers.get("authorization") == f"Bearer {KEY}"
        require(heard.path == "/v1/messages" and has_key, "the path or the key")
        require(body["max_tokens"] and heard.headers["anthropic-version"], "max_tokens and the version are required")
        require("thinking" not in body or body.get("temperature", 1) == 1, "thinking needs a temperature of 1")
        has_beta = "thinking-display-updates" in heard.headers.get("anthropic-beta", "")
        require(has_beta or _display(heard) != "updates", "that display is a beta")
        require(body["messages"][0]["role"] == body["messages"][-1]["role"] == "user", "the user speaks first and last")
        heard.tools = {tool["name"]: _checked(tool["input_schema"]) for tool in body.get("tools", ())}
        heard.forbids = body.get("tool_choice", {}).get("type") == "none"
        for message in [{"role": "system", "content": body["system"]}, *body["messages"]]:
            blocks = _blocks(message["content"])
            answered = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
            require(answered == waiting, "each tool_use needs its tool_result, first in the next message")
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
            self._check_order(blocks)
            before = heard.conversation
            for block in blocks:
                self._read_block(block, message["role"], heard, before)
                heard.marks += [len(heard.parts)] * json.dumps(block).count('"cache_control"')
        require(not waiting, "a tool_use has no tool_result")
        require(len(heard.marks) <= 4, "at most 4 blocks may have cache_control")
        claude.check_images(heard.all("image"))

    def _check_order(self, blocks):
        """A reply that has its thinking has to come back block by block.

        https://github.com/UKGovernmentBEIS/inspect_ai/pull/4922
        """
        thought = next((self.signed.get(block["signature"]) for block in blocks if "signature" in block), None)
        if thought and thought.order != tuple(block["type"] for block in blocks):
            raise Refused(Refusal(400, MODIFIED))

    def _read_block(self, block, role, heard, before):
        match block["type"]:
            case "text":
                require(block["text"].strip(), "a text block is blank")
                heard.add(role, block["text"])
            case "image":
                heard.add("image", block["source"]["data"])
            case "thinking":
                require(block.keys() == {"type", "thinking", "signature"}, "a thinking block has no other fields")
                claude.check_thought(self, heard, block["thinking"], block["signature"], before)
            case "tool_use":
                require(heard.tools and re.fullmatch(r"[\w-]+", block["id"]), "a tool_use needs tools and a plain id")
                heard.add("call", (block["name"], block["input"]))
            case _:
                heard.add("result", _blocks(block["content"])[0]["text"])

    def whole(self, answer, heard):
        content = _content(answer, heard)
        thoughts = [block for block in content if block["type"] == "thinking"]
        order = tuple(block["type"] for block in content)
        signatures = claude.sign(self, heard, [block["thinking"] for block in thoughts], order)
        for block, signature in zip(thoughts, signatures, strict=True):
            block["signature"] = signature
        stop = {"length": "max_tokens"}.get(answer.finish, answer.finish) or (
            "tool_use" if answer.calls else "end_turn"
        )
        usage = {
            "input_tokens": heard.tokens - heard.cached - heard.cache_writes,
            "cache_read_input_tokens": heard.cached,
            "cache_creation_input_tokens": heard.cache_writes,
            "output_tokens": OUTPUT_TOKENS,
        }
        head = {"id": "msg_1", "type": "message", "role": "assistant", "model": heard.body["model"]}
        return head | {"content": content, "stop_reason": stop, "stop_sequence": None, "usage": usage}

    def stream(self, answer, heard):
        reply = self.whole(answer, heard)
        usage = reply["usage"] | {"output_tokens": 1}
        yield _event("message_start", message=reply | {"content": [], "stop_reason": None, "usage": usage})
        for index, block in enumerate(reply["content"]):
            kind, key, blank, text = {
                "thinking": ("thinking_delta", "thinking", {"thinking": "", "signature": ""}, block.get("thinking")),
                "text": ("text_delta", "text", {"text": ""}, block.get("text")),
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


def _content(answer, heard):
    """A longer note before a call is a thinking block, and each call may have one. `display` says which have text.

    https://platform.claude.com/docs/en/build-with-claude/thinking/progress-updates/reference
    """
    display = _display(heard)
    reasoning = {"type": "thinking", "thinking": answer.reasoning if display == "summarized" else ""}
    content = [dict(reasoning)] if answer.reasoning else []
    if answer.calls and answer.text.count(".") > LONGEST_REMARK:
        content.append({"type": "thinking", "thinking": answer.text if display != "omitted" else ""})
    elif answer.text:
        content.append({"type": "text", "text": answer.text})
    one_only = heard.body.get("tool_choice", {}).get("disable_parallel_tool_use")
    for position, (name, arguments) in enumerate(answer.calls[:1] if one_only else answer.calls):
        if position and answer.reasoning:
            content.append(dict(reasoning))
        content.append({"type": "tool_use", "id": "toolu_" + secrets.token_hex(12), "name": name, "input": arguments})
    return content


def _checked(schema):
    """https://github.com/anthropics/claude-code/issues/79418 and https://github.com/dearlordylord/huly-mcp/issues/66"""
    require(not schema.keys() & {"anyOf", "oneOf", "allOf"}, "input_schema has no anyOf, oneOf or allOf at the top")
    for name in schema.get("properties", ()):
        require(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name), f"a property cannot be named {name}")
    return schema


def _display(heard):
    return heard.body.get("thinking", {}).get("display", "omitted")


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _event(kind, **fields):
    return event({"type": kind} | fields, kind)
