"""Ollama's own API.

https://github.com/ollama/ollama/blob/main/docs/api.md
"""

import json

from support.wires.server import OUTPUT_TOKENS, Refusal, Refused, Wire, halves, require

DEFAULT_WINDOW = 4_096


class Ollama(Wire):
    model, key_variable, stream_type = "ollama/qwen3.5:4b", "OLLAMA_API_KEY", "application/x-ndjson"
    capabilities = ("completion", "tools", "vision", "thinking")

    def page(self, heard):
        if heard.path == "/api/show":
            return {"capabilities": self.capabilities, "template": "", "model_info": {"qwen35.context_length": 262_144}}
        return None

    def read(self, heard):
        """It has no `tool_choice`, and reads a schema into fixed fields."""
        require(heard.path == "/api/chat", heard.path)
        heard.tools = {tool["function"]["name"]: tool["function"]["parameters"] for tool in heard.body.get("tools", ())}
        require("$ref" not in json.dumps(heard.tools), "$ref would be lost")
        if heard.tools and "tools" not in self.capabilities:
            raise Refused(Refusal(400, f"{heard.body['model']} does not support tools"))
        for message in heard.body["messages"]:
            require(isinstance(message.get("content", ""), str), "content is a string")
            heard.add("result" if message["role"] == "tool" else message["role"], message.get("content"))
            for image in message.get("images", ()):
                require(not image.startswith("data:"), "an image is bare base64")
                heard.add("image", image)
            for call in message.get("tool_calls", ()):
                require(isinstance(call["function"]["arguments"], dict), "arguments are an object")
                heard.add("call", (call["function"]["name"], call["function"]["arguments"]))

    def fit(self, heard):
        """The oldest messages go, and nobody is told."""
        heard.truncated = False
        while heard.tokens > min(self.window, heard.body["options"].get("num_ctx", DEFAULT_WINDOW)) and heard.parts[2:]:
            heard.truncated = True
            del heard.parts[1]

    def whole(self, answer, heard):
        calls = [{"function": {"name": name, "arguments": arguments}} for name, arguments in answer.calls]
        message = {"content": answer.text, "thinking": answer.reasoning, "tool_calls": calls}
        counts = {"prompt_eval_count": heard.tokens, "eval_count": OUTPUT_TOKENS}
        return _reply(heard, message) | {"done": True, "done_reason": answer.finish or "stop"} | counts

    def stream(self, answer, heard):
        reply = self.whole(answer, heard)
        pieces = [{key: half} for key in ("thinking", "content") for half in halves(reply["message"].get(key, ""))]
        pieces += ({"tool_calls": [call]} for call in reply["message"].get("tool_calls", ()))
        chunks = [*(_reply(heard, piece) for piece in pieces), reply | {"message": _reply(heard, {})["message"]}]
        return (json.dumps(chunk) + "\n" for chunk in chunks)

    def error(self, refusal):
        return {"error": refusal.message}

    def stream_error(self, refusal):
        return json.dumps(self.error(refusal)) + "\n"


def _reply(heard, message):
    message = {"role": "assistant", "content": ""} | {key: value for key, value in message.items() if value}
    return {"model": heard.body["model"], "created_at": "2026-01-01T00:00:00Z", "message": message, "done": False}
