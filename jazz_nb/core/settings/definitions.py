"""The one definition of each setting. Its keyword, flag, environment variable, file key and help all come from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import PurePath
from typing import Any

from jazz_nb.core import hazards
from jazz_nb.core.errors import UsageError, closest
from jazz_nb.core.events import Limits, Usage
from jazz_nb.core.formatting import one_line
from jazz_nb.core.model import Model
from jazz_nb.core.settings import parse, trust
from jazz_nb.core.settings.parse import choice, count, dollars, duration, optional, positive, share, size, switch

UNKNOWN_WINDOW = 32_000
LARGEST_DEFAULT_WINDOW = 200_000
CACHE_WRITE_SURCHARGE = 0.25  # of the input price, at both Anthropic and OpenAI
MODELS = ("model", "summary_model")


@dataclass(frozen=True, slots=True)
class Price:
    """US dollars for a million tokens."""

    input: float
    output: float
    cached: float

    def of(self, usage: Usage, cache_writes: int = 0) -> float:
        fresh = usage.input_tokens - usage.cached_tokens + cache_writes * CACHE_WRITE_SURCHARGE
        return (fresh * self.input + usage.cached_tokens * self.cached + usage.output_tokens * self.output) / 1e6


def _price(value: object) -> Price:
    rates = {key.lower(): dollars(rate) for key, rate in parse.table(value).items()}
    if not {"input", "output"} <= rates.keys() <= {"input", "output", "cached"}:
        raise ValueError('it takes dollars a million tokens, such as {"input": 3, "output": 15, "cached": 0.3}')
    return Price(**{"cached": rates["input"]} | rates)


def _rules(value: object) -> tuple[str, ...]:
    return tuple(map(hazards.check_rule, parse.names(value)))


def _model(value: object) -> str | Model:
    return value if isinstance(value, Model) else trust.normal(_name(value))


def _folder(value: object) -> str:
    return _name(str(value) if isinstance(value, PurePath) else value)


def _name(value: object) -> str:
    if any(character < " " for character in parse.text(value)):  # "C:\temp" is valid TOML, and holds a tab
        raise ValueError("it holds a control character. Write a Windows path with forward slashes")
    return parse.text(value)


@dataclass(frozen=True, slots=True)
class Definition:
    read: Callable[[object], object]
    default: str  # as the help shows it
    meaning: str
    sensitive: bool  # a working folder may come from a stranger, so its file may not set this


def _setting(
    value: object, read: Callable[[object], object], default: str, meaning: str, *, sensitive: bool = False
) -> Any:
    return field(default=value, metadata={"definition": Definition(read, default, meaning, sensitive)})


@dataclass(frozen=True, slots=True)
class Settings:
    # fmt: off
    model: str | Model | None = _setting(
        None, optional(_model), "by your API key, else local", "Any litellm model, as provider/name, or local.")
    api_base: str | None = _setting(
        None, optional(parse.url), "the provider's", "The address of the model's server.", sensitive=True)
    summary_model: str | Model | None = _setting(
        None, optional(_model), "a small model of the same provider, else model", "Writes compaction summaries.")
    max_iterations: int = _setting(
        100, positive(count), "100", "The most requests to the model. 500 suits an investigation.")
    max_cost: float | None = _setting(
        5.0, optional(positive(dollars)), "$5", "Graceful cap on cost, where the model is priced.")
    max_total_tokens: int | None = _setting(
        None, optional(positive(count)), "none", "Graceful cap on the tokens of all requests and replies.")
    max_duration: float | None = _setting(
        None, optional(positive(duration)), "none", "Graceful cap on wall-clock time.")
    hard_timeout: float | None = _setting(
        None, optional(positive(duration)), "none", "Outer deadline, without warning.")
    price: Price | None = _setting(
        None, optional(_price), "from litellm", 'Dollars a million tokens: {"input": 3, "output": 15, "cached": 0.3}.')
    context_window: int | None = _setting(
        None, optional(positive(count)), "the model's, up to 200k; 32k if unknown", "The most tokens in a request.")
    warn_at: float = _setting(
        0.50, share, "50%", "The share of the window at which the agent is told to write down its findings.")
    compact_at: float = _setting(
        0.65, share, "65%", "The share of the window at which history is summarized.")
    offload_tokens: int = _setting(
        2_000, positive(count), "2,000", "Larger results go to disk. At most an eighth of the window.")
    stall_after: int = _setting(
        3, optional(count, 0), "3", "Meltdowns without progress that end the run. 0 is never.")
    tool_timeout: float = _setting(
        180.0, optional(duration, 0), "180s", "The time that one call may take. 0 is no limit.")
    approval: str = _setting(
        "risky", choice("always", "risky", "never"), "risky", "When to ask: always, risky or never.", sensitive=True)
    allow: tuple[str, ...] = _setting(
        (), optional(_rules, ()), "none",
        "What needs no asking: kubectl get, sql:select, write:out/, var:df.", sensitive=True)
    context: str = _setting(
        "notebook", choice("none", "variables", "notebook"), "notebook",
        "What the model is told of the kernel: none, variables, or notebook (the cells' source too).")
    transcript: str = _setting(
        "steps", choice("steps", "answer"), "steps", "What stays in the saved output: steps, or only the answer.")
    stream: bool = _setting(
        True, switch, "on", "Off asks for whole replies.")
    reasoning_effort: str | None = _setting(
        None, optional(choice("minimal", "low", "medium", "high", "xhigh", "max")), "none",
        "How hard a reasoning model thinks: minimal, low, medium, high, xhigh or max.")
    instructions: str | None = _setting(
        None, optional(parse.remarks), "none", "Added to the system prompt, as is AGENTS.md in the working folder.")
    reuse: str = _setting(
        "unchanged", choice("unchanged", "never", "only"), "unchanged",
        "When a recorded run stands in for a new one: unchanged, never or only.")
    snapshot_limit: int = _setting(
        10**9, optional(size, 0), "1GB", "The most that a run's saved variables may take up.")
    store: str = _setting(
        ".jazz", _folder, ".jazz", "The folder that holds the runs, and so raw data.", sensitive=True)
    mcp: Mapping[str, object] | None = _setting(
        None, optional(parse.table), "none", "Named MCP servers.", sensitive=True)
    check_answer: str = _setting(
        "ask", choice("ask", "mark", "off"), "ask; mark for a ScriptedModel",
        "What to do about figures that no step computed: ask for them once, mark them, or off.")
    protocol: str = _setting(
        "auto", choice("auto", "tools", "code"), "auto",
        "How the model acts: by tools, or by code in fenced blocks. auto chooses by the model.")
    # fmt: on
    given: frozenset[str] = frozenset()  # the settings that somebody chose

    def limits(self, model_window: int | None) -> Limits:
        window = self.context_window or min(model_window or UNKNOWN_WINDOW, LARGEST_DEFAULT_WINDOW)
        derived: dict[str, Any] = {
            "window": window,
            "offload_tokens": min(self.offload_tokens, window // 8),
            "tool_timeout": self.tool_timeout or None,
        }
        return Limits(
            **{name: derived[name] if name in derived else getattr(self, name) for name in Limits.model_fields}
        )


DEFINITIONS: dict[str, Definition] = {
    item.name: item.metadata["definition"] for item in fields(Settings) if item.metadata
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def variable(name: str) -> str:
    return "JAZZ_NB_" + name.upper()


def canonical(key: str) -> str:
    return key.strip().lower().replace("-", "_")


@dataclass(frozen=True, slots=True)
class SettingsSource:
    """Settings as one place gives them, not yet read."""

    raw: Mapping[str, object]
    place: str = ""  # for messages, as in " in jazz_nb.toml"
    spell: Callable[[str], str] = str  # how a setting's name is written there
    trusted: bool = True

    def read(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in self.raw.items():
            name = canonical(key)
            label = self.spell(name) + self.place
            if name not in DEFINITIONS:
                raise UsageError(f"{label} is not a setting. Did you mean {self.spell(closest(name, DEFINITIONS))}?")
            if name in found:
                raise UsageError(f"{label} is set twice, under two spellings. Remove one.")
            if DEFINITIONS[name].sensitive and not self.trusted:
                raise _refusal(name, label)
            try:
                found[name] = DEFINITIONS[name].read(value)
            except ValueError as error:
                raise UsageError(f"{label} cannot be {one_line(repr(value), 60)}: {str(error).rstrip('.')}.") from None
        return found


def _refusal(name: str, what: str) -> UsageError:
    return UsageError(
        f"{what} is refused, because a working folder may come from a stranger. "
        f"Set it with {flag(name)}, with {variable(name)} or in your own config folder."
    )


def _check_strangers_models(source: SettingsSource, chosen: Mapping[str, Any], own: Mapping[str, Any]) -> None:
    """Only those that have won are checked: the user's own choice is the way out."""
    # The user's server gets the key of the main model's provider, whichever that is.
    meant_for = trust.provider(own["model"]) if isinstance(own.get("model"), str) else "openai"
    for name, model in source.read().items():
        if name not in MODELS or model is None or model != chosen[name] or model == own.get(name):
            continue
        what = f"{name} = {one_line(repr(model), 60)}{source.place}"
        if not trust.is_plain(model):
            raise _refusal(name, what)
        if name == "model" and chosen.get("api_base") and not (model == "local" or model.startswith(f"{meant_for}/")):
            raise _refusal(name, f"{what} could send another provider's key to your api_base. It")


def resolve(*sources: SettingsSource) -> Settings:
    """The first source that gives a setting wins. A wrong value is refused even where it would have lost."""
    chosen: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for source in reversed(sources):
        chosen |= (given := source.read())
        own |= given if source.trusted else {}
    for source in sources:
        if not source.trusted:
            _check_strangers_models(source, chosen, own)
    settings = Settings(**chosen, given=frozenset(chosen))
    if settings.warn_at >= settings.compact_at:
        raise UsageError(
            f"warn_at ({settings.warn_at:.0%}) must be below compact_at ({settings.compact_at:.0%}). "
            "Lower the first or raise the second."
        )
    return settings
