"""Gemini's generateContent.

https://ai.google.dev/gemini-api/docs/thought-signatures
"""

import base64
import re
from functools import partial

from support.wires.caches import AnyPrefix
from support.wires.server import KEY, OUTPUT_TOKENS, Wire, event, halves, require

UNSIGNED = base64.b64encode(b"skip_thought_signature_validator").decode()  # for another model's calls
STATUSES = {401: "UNAUTHENTICATED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}
# `parameters` is a subset of OpenAPI, without references.
SCHEMA_FIELDS = {
    *("type", "format", "title", "description", "nullable", "enum", "default", "example", "pattern", "anyOf"),
    *("properties", "required", "propertyOrdering", "items", "minItems", "maxItems", "minimum", "maximum"),
    *("minLength", "maxLength", "minProperties", "maxProperties"),
}


class Gemini(Wire):
    model, prefix, key_variable, signs = "gemini/gemini-flash-latest", "/v1beta", "GEMINI_API_KEY", True
    overflow = "The input token count ({sent}) exceeds the maximum number of tokens allowed ({window})."
    new_cache = partial(AnyPrefix, least=4_096)

    def read(self, heard):
        body, waiting, before = heard.body, [], "model"
        require(re.match(r"/v1beta/models/[\w.-]+:(streamG|g)enerateContent", heard.path), heard.path)
        require(heard.headers.get("x-goog-api-key") == KEY or KEY in heard.path, "the key")
        for function in (function for tool in body.get("tools", ()) for function in _get(tool, "functionDeclarations")):
            _check_schema(function.get("parameters", {"type": "object"}))
            heard.tools[function["name"]] = function.get("parameters") or _get(function, "parametersJsonSchema") or {}
        heard.forbids = _get(body, "toolConfig") == {"functionCallingConfig": {"mode": "NONE"}}
        for part in (_get(body, "systemInstruction") or {}).get("parts", ()):
            heard.add("system", part["text"])
        for content in body["contents"]:
            parts, role = content["parts"], content.get("role", "user")
            answered = [response["name"] for part in parts if (response := _get(part, "functionResponse"))]
            require(parts and answered == waiting, "each function call needs its response, in the next turn")
            calls = [part for part in parts if _get(part, "functionCall")]
            require(not calls or before == "user", "a function call has to follow a user's turn or a response")
            require(not calls or _get(calls[0], "thoughtSignature"), "Function call is missing a thought_signature")
            waiting, before = [_get(part, "functionCall")["name"] for part in calls], role
            for part in parts:
                self._read_part(part, role, heard)
        require(before == "user", "the user speaks last")

    def _read_part(self, part, role, heard):
        call = _get(part, "functionCall")
        if (signature := _get(part, "thoughtSignature")) not in (None, UNSIGNED):
            require(signature in self.signed, "Corrupted thought signature")
            require(
                self.signed[signature] == (call and call["name"]), "a signature belongs on the part that it came on"
            )
            heard.add("signature", signature)
        if call:
            heard.add("call", (call["name"], call["args"]))
        elif response := _get(part, "functionResponse"):
            require(isinstance(response["response"], dict), "a response is an object")
            heard.add("result", response["response"].get("content", response["response"]))
        elif not part.get("thought"):
            heard.add("image", _get(part, "inlineData"))
            heard.add("user" if role == "user" else "assistant", part.get("text"))

    def whole(self, answer, heard):
        return self._reply(self._parts(answer), answer, heard)

    def stream(self, answer, heard):
        *early, last = self._parts(answer)
        yield from (event({"candidates": [{"content": {"role": "model", "parts": [part]}}]}) for part in early)
        yield event(self._reply([last], answer, heard))

    def _parts(self, answer):
        """The signature is on the first call or, if there is none, on the last part."""
        thoughts = [{"text": answer.reasoning, "thought": True}] if answer.reasoning else []
        texts = [{"text": half} for half in halves(answer.text)]
        calls = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in answer.calls]
        (calls or texts[::-1])[0]["thoughtSignature"] = self.sign(answer.calls[0][0] if calls else None)
        return thoughts + texts + calls

    def _reply(self, parts, answer, heard):
        usage = {
            "promptTokenCount": heard.tokens,
            "cachedContentTokenCount": heard.cached,
            "candidatesTokenCount": OUTPUT_TOKENS - 4,
            "thoughtsTokenCount": 4,
            "totalTokenCount": heard.tokens + OUTPUT_TOKENS,
        }
        candidate = {
            "content": {"role": "model", "parts": parts},
            "finishReason": {"length": "MAX_TOKENS"}.get(answer.finish, answer.finish or "STOP"),
        }
        return {"candidates": [candidate], "usageMetadata": usage}

    def error(self, refusal):
        status = STATUSES.get(refusal.status, "INVALID_ARGUMENT")
        return {"error": {"code": refusal.status, "message": refusal.message, "status": status}}


def _get(message, field):
    """The API takes each field under two spellings."""
    return message.get(field, message.get(re.sub("[A-Z]", lambda letter: "_" + letter[0].lower(), field)))


def _check_schema(schema):
    require(schema.keys() <= SCHEMA_FIELDS, f"unknown names in a schema: {schema.keys() - SCHEMA_FIELDS}")
    require(schema.get("type") != "array" or "items" in schema, "an array needs items")
    require(all(isinstance(value, str) for value in schema.get("enum", ())), "an enum holds strings")
    for inner in [
        *schema.get("properties", {}).values(),
        *schema.get("anyOf", ()),
        *filter(None, [schema.get("items")]),
    ]:
        _check_schema(inner)
