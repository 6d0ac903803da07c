"""The options of a request to litellm: ours, the dialect's, the environment's and the user's."""

from collections.abc import Iterator, Mapping, Sequence

from jazz_nb.core.events import Json
from jazz_nb.core.masking import Masker
from jazz_nb.core.model import ModelRequest
from jazz_nb.core.settings.definitions import EFFORTS
from jazz_nb.runtime.models import dialects, keys
from jazz_nb.runtime.models.peculiarities import Dialect

SHORTEST_HIDDEN = 8  # characters. Hiding a shorter option in an error would blank out its words
# Under this display, reasoning has no text, so a thinking block that has some is a note.
SHOW_NOTES = {"type": "adaptive", "display": "updates"}
# Else only the provider's own copy can stand behind a reasoning item, and not every account has one kept.
ENCRYPTED_REASONING = {"include": ["reasoning.encrypted_content"]}


def of_request(request: ModelRequest, dialect: Dialect, issuer: str) -> Json:
    options: Json = {
        "messages": dialects.messages(request, dialect, issuer),
        "temperature": request.temperature,
        "max_tokens": dialect.max_tokens,
        "max_retries": 0,  # retries are the loop's, so that they show and can be stopped
        "caching": False,  # the user's own code may have given litellm a cache of replies
        "drop_params": True,
    }
    if request.tools and (request.may_call_tools or not dialect.ignores_tool_choice):
        options["tools"] = dialects.tools(request.tools, dialect)
        options["tool_choice"] = None if request.may_call_tools else "none"
        options["parallel_tool_calls"] = False if dialect.one_call_a_reply and request.may_call_tools else None
        options["thinking"] = SHOW_NOTES if dialect.notes_in_thinking else None
    if issuer == "responses":
        options["extra_body"] = ENCRYPTED_REASONING
    return options


def of_environment(provider: str) -> Json:
    key = keys.key_of(provider)
    found: Json = {"api_key": key.value, "extra_headers": keys.headers_of(provider)}
    if key.variable == keys.BEARER:  # litellm reads it by itself, but as it was pasted
        found |= {"use_bearer_for_custom_base": True} if key.was_cleaned else {"api_key": None}
    return {name: value for name, value in found.items() if value}


def merged(*layers: Mapping[str, object]) -> Json:
    """The later layers win, but add to the headers and the body of the earlier ones."""
    found: Json = {}
    for layer in layers:
        for name, value in layer.items():
            adds = name in ("extra_headers", "extra_body") and isinstance(value, Mapping)
            found[name] = {**(found.get(name) or {}), **value} if adds else value  # type: ignore[dict-item]
    return found


def shows_notes(options: Json) -> bool:
    thinking = options.get("thinking")
    return isinstance(thinking, dict) and (
        thinking.get("display") == "updates" or thinking.get("type") == "between_tools"
    )


def nearest_effort(wanted: str, taken: Sequence[str]) -> str | None:
    """Return the level that is closest to the one wanted, of those that a model takes."""
    levels = [level for level in EFFORTS if level in taken]
    return min(levels, key=lambda level: abs(EFFORTS.index(level) - EFFORTS.index(wanted)), default=None)


def masker_of(options: Json) -> Masker:
    """Return what hides the options in a provider's error, which may quote a key or a header."""
    private = {name: value for name, value in options.items() if name not in ("api_base", "allowed_openai_params")}
    texts = {word for text in _texts(private) for word in (text, *text.split()[-1:]) if len(word) >= SHORTEST_HIDDEN}
    return Masker(dict.fromkeys(texts, "option"))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
