"""The server behind the `provider` fixture, and short ways to write its script."""

import json
from functools import cached_property
from itertools import count

from support.history import check
from support.wires.openai import Chat
from support.wires.server import Answer, Heard, Refusal

__all__ = ["Answer", "Provider", "Refusal", "Seen", "busy", "call", "code"]


def code(source, text=""):
    return Answer(text, [("python", {"code": source})])


def call(name, /, **arguments):
    return Answer(calls=[(name, arguments)])


def busy(words=5, summary="Some steps were taken."):
    """A model that finds something new for ever, until it may not call tools."""
    steps = count(1)

    def answer(seen):
        if seen.is_summary:
            return summary(seen) if callable(summary) else summary
        return code(f"print('step', {next(steps)} * 7919, 'lorem ' * {words})") if seen.may_call else "Half done."

    return answer


class Seen(Heard):
    """A request to the provider, by its chat messages."""

    @cached_property
    def tokens(self):
        """By a rule that no tokenizer follows, so that a client has to calibrate."""
        return len(json.dumps([self.messages, self.body.get("tools")])) // 3

    @property
    def messages(self):
        return self.body["messages"]

    def said(self, role):
        return [message["content"] for message in self.messages if message["role"] == role]

    @property
    def results(self):
        return self.said("tool")

    @property
    def text(self):
        return "\n".join(message["content"] for message in self.messages if isinstance(message.get("content"), str))

    @property
    def notes(self):
        return self.said("user")[1:]

    @property
    def is_summary(self):
        return "tools" not in self.body

    @property
    def may_call(self):
        return "tools" in self.body and self.body.get("tool_choice") != "none"


class Provider(Chat):
    """OpenAI's chat protocol as a compatible server speaks it: for any model, with any key and any parameters.

    It still refuses a history that hosted providers refuse.
    """

    model = "openai/mock"
    overflow = "maximum context length is {window} tokens, but you sent {sent} tokens"
    request_type = Seen
    new_cache = None
    splits_arguments = False

    @property
    def seen(self):
        return self.heard

    @property
    def invalid(self):
        return self.broken

    @property
    def overflows(self):
        return len(self.refused)

    def read(self, seen):
        check(seen.messages)

    def respond_whole(self, answer, seen):
        """A reply that is dropped says how long it should have been, which a client meets as another error."""
        status, headers, (text,) = super().respond_whole(answer, seen)
        if answer.drop:
            headers = {"Content-Length": 2 * len(text)}
        return status, headers, [text]

    def cut(self, pieces):
        """The calls arrive whole. Only the finish reason, the usage and the end mark are lost."""
        return pieces[:-3]

    def _reasoning(self, answer, seen):
        return [{"reasoning_content": answer.reasoning}] if answer.reasoning else []

    def _streams_usage(self, seen):
        return True

    def _new_id(self, position):
        return f"call_{len(self.seen)}_{position}"
