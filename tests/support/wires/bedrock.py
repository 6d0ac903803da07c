"""Bedrock's Converse API, for whole replies only, and with few of its rules.

https://github.com/BerriAI/litellm/issues/41529
"""

from support.wires.server import OUTPUT_TOKENS, Wire, require


class Bedrock(Wire):
    model, key_variable = "bedrock/us.anthropic.claude-sonnet-5-5", "AWS_BEARER_TOKEN_BEDROCK"

    def read(self, heard):
        require(heard.path.endswith("/converse"), heard.path)
        heard.add("system", heard.body["system"][0]["text"])
        heard.most_output = heard.body["inferenceConfig"].get("maxTokens", 4_096)

    def whole(self, answer, heard):
        usage = {
            "inputTokens": heard.tokens,
            "outputTokens": OUTPUT_TOKENS,
            "totalTokens": heard.tokens + OUTPUT_TOKENS,
        }
        message = {"role": "assistant", "content": [{"text": answer.text}]}
        return {"output": {"message": message}, "stopReason": answer.finish or "end_turn", "usage": usage}

    def error(self, refusal):
        return {"message": refusal.message}
