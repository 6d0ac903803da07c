"""The one definition of each setting. Its keyword, flag, environment variable, file key and help all come from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import PurePath
from typing import Any

from jazz_nb.models.model import Model
from jazz_nb.record import hazards
from jazz_nb.record.events import Limits, Usage
from jazz_nb.settings import parse, trust
from jazz_nb.settings.parse import choice, count, dollars, duration, optional, positive, share, size, switch

UNKNOWN_WINDOW = 32_000
LARGEST_DEFAULT_WINDOW = 200_000
CACHE_WRITE_SURCHARGE = 0.25  # of the input price, at both Anthropic and OpenAI
CAP_NAMES = ("max_iterations", "max_cost", "max_total_tokens", "max_duration", "hard_timeout")
EFFORTS = ("minimal", "low", "medium", "high", "xhigh", "max")
OUR_OPTIONS = ("model", "api_base", "base_url", "stream", "reasoning_effort", "messages", "tools", "tool_choice", "n")


@dataclass(frozen=True, slots=True)
class Price:
    """US dollars for a million tokens."""

    input: float
    output: float
    cached: float

    def of(self, usage: Usage) -> float:
        fresh = usage.input_tokens - usage.cached_tokens + usage.cache_write_tokens * CACHE_WRITE_SURCHARGE
        return (fresh * self.input + usage.cached_tokens * self.cached + usage.output_tokens * self.output) / 1e6


def _price(value: object) -> Price:
    rates = {key.lower(): dollars(rate) for key, rate in parse.table(value).items()}
    if not {"input", "output"} <= rates.keys() <= {"input", "output", "cached"}:
        raise ValueError('it takes dollars a million tokens, such as {"input": 3, "output": 15, "cached": 0.3}')
    return Price(**{"cached": rates["input"]} | rates)


def _rules(value: object) -> tuple[str, ...]:
    return tuple(map(hazards.check_rule, parse.names(value)))


def _request_options(value: object) -> dict[str, object]:
    options = {"extra_headers" if name == "headers" else name: item for name, item in parse.table(value).items()}
    if ours := next((name for name in options if name in OUR_OPTIONS), None):
        raise ValueError(f"{ours} is a setting of its own" if ours in DEFINITIONS else f"jazz_nb sets {ours} itself")
    for name in ("extra_headers", "extra_body"):
        if not isinstance(options.get(name, {}), Mapping):
            raise ValueError(f"{name} takes a dict, or a JSON object")
    if "extra_headers" in options:  # TOML and JSON have numbers, and a header does not
        options["extra_headers"] = {name: str(item) for name, item in parse.table(options["extra_headers"]).items()}
    return options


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
    secret: bool  # its value is never shown

    def shown(self, written: str) -> str:
        return "[not shown]" if self.secret else written


def setting(
    default: str,
    read: Callable[[object], object],
    meaning: str,
    unset: str = "",
    sensitive: bool = False,
    secret: bool = False,
) -> Any:
    """Define a setting. `default` is written as a user would type it; `unset` says what its `none` comes to."""
    definition = Definition(read, unset or default, meaning, sensitive or secret, secret)
    return field(default=read(default), repr=not secret, metadata={"definition": definition})


@dataclass(frozen=True, slots=True)
class Settings:
    model: str | Model | None = setting(
        "none", optional(_model), "Any litellm model, as provider/name, or local.", unset="by your API key, else local"
    )
    api_base: str | None = setting(
        "none", optional(parse.url), "The address of the model's server.", unset="the provider's", sensitive=True
    )
    summary_model: str | Model | None = setting(
        "none", optional(_model), "Writes compaction summaries.", unset="a small model of the same provider, else model"
    )
    max_iterations: int = setting("100", positive(count), "The most requests to the model. 500 suits an investigation.")
    max_cost: float | None = setting(
        "$5", optional(positive(dollars)), "Graceful cap on cost, where the model is priced."
    )
    max_total_tokens: int | None = setting(
        "none", optional(positive(count)), "Graceful cap on the tokens of all requests and replies."
    )
    max_duration: float | None = setting("none", optional(positive(duration)), "Graceful cap on wall-clock time.")
    hard_timeout: float | None = setting("none", optional(positive(duration)), "Outer deadline, without warning.")
    price: Price | None = setting(
        "none",
        optional(_price),
        'Dollars a million tokens: {"input": 3, "output": 15, "cached": 0.3}.',
        unset="from litellm",
        sensitive=True,
    )
    context_window: int | None = setting(
        "none",
        optional(positive(count)),
        "The most tokens in a request.",
        unset="the model's, up to 200k; 32k if unknown",
    )
    warn_at: float = setting(
        "50%", share, "The share of the window at which the agent is told to write down its findings."
    )
    compact_at: float = setting("65%", share, "The share of the window at which history is summarized.")
    offload_tokens: int = setting(
        "2,000", positive(count), "Larger results go to disk. At most an eighth of the window."
    )
    stall_after: int = setting("3", optional(count, 0), "Meltdowns without progress that end the run. 0 is never.")
    tool_timeout: float = setting("180s", optional(duration, 0), "The time that one call may take. 0 is no limit.")
    approval: str = setting(
        "risky",
        choice("always", "risky", "irreversible", "never"),
        "When to ask: always, risky, irreversible (only for what undo could not take back) or never.",
        sensitive=True,
    )
    allow: tuple[str, ...] = setting(
        "none",
        optional(_rules, ()),
        "What needs no asking: kubectl get, sql:select, get:example.com, write:out/, var:df.",
        sensitive=True,
    )
    context: str = setting(
        "notebook",
        choice("none", "variables", "notebook"),
        "What the model is told of the kernel: none, variables, or notebook (its cells too).",
    )
    transcript: str = setting(
        "steps", choice("steps", "answer"), "What stays in the saved output: steps, or only the answer."
    )
    stream: bool = setting("on", switch, "Off asks for whole replies.")
    reasoning_effort: str | None = setting(
        "none",
        optional(choice(*EFFORTS)),
        "How hard a reasoning model thinks: minimal, low, medium, high, xhigh or max.",
    )
    instructions: str | None = setting(
        "none", optional(parse.remarks), "Added to the system prompt, as is AGENTS.md in the working folder."
    )
    reuse: str = setting(
        "unchanged",
        choice("unchanged", "never", "only"),
        "When a recorded run stands in for a new one: unchanged, never or only.",
    )
    snapshot_limit: int = setting("1GB", optional(size, 0), "The most that a run's saved variables may take up.")
    store: str = setting(".jazz", _folder, "The folder that holds the runs, and so raw data.", sensitive=True)
    mcp: Mapping[str, object] | None = setting("none", optional(parse.table), "Named MCP servers.", sensitive=True)
    check_answer: str = setting(
        "ask",
        choice("ask", "mark", "off"),
        "What to do about figures that no step computed: ask once, mark (the default for a ScriptedModel) or off.",
    )
    protocol: str = setting(
        "auto",
        choice("auto", "tools", "code"),
        "How the model acts: by tools, or by code in fenced blocks. auto chooses by the model.",
    )
    question_timeout: float = setting(
        "10m",
        optional(duration, 0),
        "How long ask_user waits. 0 takes the tool away; setting it offers the tool where nobody is watching too.",
    )
    outage_timeout: float = setting(
        "1h", optional(duration, 0), "How long to keep trying a provider that has answered before in this run."
    )
    request_options: Mapping[str, object] | None = setting(
        "none",
        optional(_request_options),
        "Passed to litellm with each request: headers, max_tokens, extra_body, api_version. Never stored or shown.",
        secret=True,
    )
    given: frozenset[str] = frozenset()  # the settings that somebody chose
    typed: frozenset[str] = frozenset()  # those of them that a keyword or a flag gave
    from_the_folder: frozenset[str] = frozenset()  # and those that the working folder's file did
    usual_caps: Mapping[str, float | None] = field(default_factory=dict)  # in the configuration, even if overridden
    warnings: tuple[str, ...] = ()

    @property
    def expects_questions(self) -> bool:
        """Whether somebody has said that they will answer `ask_user`, even if nobody is seen to be watching."""
        return "question_timeout" in self.given and self.question_timeout > 0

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
