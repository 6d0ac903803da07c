"""All that is peculiar to a provider or a family of models, as data, each row with its source.

There are three tables: how a request has to be written, how a reply can end badly, and what a refusal means. The
other modules here act on them, and the loop sees only `Demands`. No hosted provider was asked: the sources are their
documents, and reports of those who met a refusal.
"""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal

from jazz_nb.record.events import Demands, Repair

# How a request has to be written


@dataclass(frozen=True, slots=True)
class Dialect:
    """The defaults suit any server that speaks OpenAI's chat protocol."""

    keeps_pressure: bool = False
    binds_thinking: bool = False
    most_figures: int = Demands().most_figures
    cache_markers: Literal["on_messages", "on_parts"] | None = None
    notes_in_thinking: bool = False  # what it says before a call comes as a thinking block
    keeps_block_order: bool = False  # litellm joins replies that follow each other, block by block
    one_call_a_reply: bool = False
    always_has_reasoning: bool = False  # in each reply that goes back
    mistral_template: bool = False
    loose_schemas: bool = False  # has to be asked for, or each optional parameter becomes a required one
    inlines_references: bool = False  # of a schema
    ignores_tool_choice: bool = False
    responses_route: bool = False  # for a request that has tools
    responses_only: bool = False  # for any request
    tools_as_text: bool = False
    max_tokens: int | None = None
    efforts: tuple[str, ...] | None = None  # where litellm's catalogue does not list them
    reports_cost: bool = False
    left_out: frozenset[str] = frozenset()  # options, and fields of messages

    @property
    def demands(self) -> Demands:
        return Demands(
            keeps_pressure=self.keeps_pressure, binds_thinking=self.binds_thinking, most_figures=self.most_figures
        )

    @property
    def keeps_history(self) -> bool:
        """Whether a history of text and calls is sent as it was written."""
        return not (self.cache_markers or self.always_has_reasoning or self.mistral_template)

    def needs_responses(self, has_tools: bool) -> bool:
        return self.responses_only or (self.responses_route and has_tools)

    def with_workarounds(self, *workarounds: str) -> "Dialect":
        """A workaround names a switch of the dialect, or else a field to leave out. Journals hold these names."""
        switches: dict[str, Any] = {name: True for name in workarounds if name in SWITCHES}
        return replace(self, **switches, left_out=self.left_out.union(workarounds).difference(SWITCHES))


SWITCHES = ("one_call_a_reply", "always_has_reasoning", "responses_route", "responses_only", "tools_as_text")


@dataclass(frozen=True, slots=True)
class Peculiarity:
    source: str
    traits: dict[str, Any]  # of the dialect
    provider: str = ""  # a pattern for the whole of its name in litellm. Without one, whoever hosts the model
    model: str = ""  # a pattern for a part of its name

    def applies_to(self, provider: str, model: str) -> bool:
        return bool(re.fullmatch(self.provider or ".*", provider) and re.search(self.model, model, re.IGNORECASE))


_MESSAGES_API = "anthropic|vertex_ai|azure_ai"
_WRITES_NOTES = r"claude-(fable|mythos-(5[-.][1-9]\b|[6-9])|(opus|sonnet)-(5[-.][5-9]\b|[6-9]|latest))"
_NEWER_GPT = r"gpt-(5\.([6-9]|\d\d)|[6-9])"

PECULIARITIES = (  # where two rows have the same trait, the later one wins
    Peculiarity(
        "https://platform.claude.com/docs/en/build-with-claude/prompt-caching",
        {"cache_markers": "on_messages", "keeps_pressure": True},
        model="claude",
    ),
    Peculiarity(  # what stands behind an address may be OpenRouter, which has its markers on parts
        "https://github.com/openrouterteam/ai-sdk-provider",
        {"cache_markers": "on_parts"},
        provider="openai",
        model="claude",
    ),
    Peculiarity(
        "https://platform.claude.com/docs/build-with-claude/preserved-thinking",
        {"binds_thinking": True},
        model=r"claude-[a-z]+-([5-9]|latest)",
    ),
    Peculiarity(
        "https://platform.claude.com/docs/en/build-with-claude/thinking/progress-updates/reference",
        {"notes_in_thinking": True},
        provider=f"{_MESSAGES_API}|bedrock|litellm_proxy",
        model=_WRITES_NOTES,
    ),
    Peculiarity(
        "https://github.com/UKGovernmentBEIS/inspect_ai/pull/4922",
        {"keeps_block_order": True},
        provider=_MESSAGES_API,
        model="claude",
    ),
    Peculiarity(  # on this route litellm moves every call behind all the thinking
        "https://github.com/UKGovernmentBEIS/inspect_ai/pull/4922",
        {"one_call_a_reply": True},
        provider="bedrock",
        model=_WRITES_NOTES,
    ),
    Peculiarity(  # without a limit it stops at 4,096. The largest would be reserved from the account's quota
        "https://github.com/BerriAI/litellm/issues/41529",
        {"max_tokens": 32_000},
        provider="bedrock",
        model="claude",
    ),
    Peculiarity(  # a prefix is cached only where a request ended
        "https://developers.openai.com/api/docs/guides/prompt-caching",
        {"keeps_pressure": True},
        model=_NEWER_GPT,
    ),
    Peculiarity(  # a deployment's name says nothing of its model
        "https://learn.microsoft.com/en-ca/Azure/foundry/openai/how-to/prompt-caching",
        {"keeps_pressure": True},
        provider="azure",
    ),
    Peculiarity(  # a gateway may move these models to the Responses API by itself
        "https://github.com/open-webui/open-webui/pull/30046",
        {"loose_schemas": True},
        model=_NEWER_GPT,
    ),
    Peculiarity(
        "https://github.com/craft-ai-agents/craft-agents-oss/issues/703",
        {"always_has_reasoning": True},
        provider="deepseek",
    ),
    Peculiarity(  # call ids of nine characters, and no user message straight after a result
        "https://github.com/anomalyco/opencode/issues/1680 https://github.com/datapizza-labs/datapizza-ai/issues/98",
        {"mistral_template": True},
        model="(mi[sx]|minis|magis|devs|codes|pix)tral",
    ),
    Peculiarity(
        "https://github.com/earendil-works/pi/pull/120",
        {"mistral_template": True, "most_figures": 8},
        provider="mistral",
    ),
    Peculiarity("https://github.com/earendil-works/pi/pull/120", {"most_figures": 5}, provider="groq"),
    Peculiarity(
        "https://console.groq.com/docs/reasoning",
        {"efforts": ("low", "medium", "high")},
        model="gpt-oss",
    ),
    Peculiarity(
        "litellm, which raises at any other",
        {"efforts": ("minimal", "low", "medium", "high")},
        provider="gemini|vertex_ai",
        model="gemini",
    ),
    Peculiarity(
        "https://openrouter.ai/docs/use-cases/usage-accounting",
        {"reports_cost": True},
        provider="openrouter",
    ),
    Peculiarity(  # it reads a schema into fixed fields, and `$ref` is not among them
        "https://github.com/ollama/ollama/blob/main/docs/api.md",
        {"inlines_references": True, "ignores_tool_choice": True},
        provider="ollama_chat",
    ),
)

# Claude takes no more once a request has over 20 images: https://github.com/earendil-works/pi/issues/401
LONGEST_SIDE = 2_000  # pixels


def dialect_of(provider: str, model: str) -> Dialect:
    rows = (row for row in PECULIARITIES if row.applies_to(provider, model))
    return Dialect(**{name: value for row in rows for name, value in row.traits.items()})


# How a reply can end badly, by the provider's own word for it

Ending = Literal["withheld", "broken_off", "overflowed", "cut_off"]

ENDINGS: dict[Ending, str] = {
    # https://platform.claude.com/docs/test-and-evaluate/strengthen-guardrails/handle-streaming-refusals
    "withheld": "refusal|content_filter|guardrail|safety|recitation|blocklist|prohibited|spii|toxic|^other$|^language$",
    # Gemini's and Bedrock's malformed calls, Mistral's and OpenRouter's error, DeepSeek's insufficient_system_resource.
    # https://github.com/UKGovernmentBEIS/inspect_ai/pull/2990
    "broken_off": "malformed|error|insufficient|unexpected_tool|too_many_tool|missing_thought|abort",
    # https://platform.claude.com/docs/en/build-with-claude/handling-stop-reasons
    "overflowed": "context_window_exceeded",
    "cut_off": "length|max_tokens",
}

# What a refusal means

Meaning = Literal["overflow", "images", "no_images", "payload", "bad_reply"] | Repair


@dataclass(frozen=True, slots=True)
class Complaint:
    source: str
    wording: str  # a pattern
    meaning: Meaning


def _from_now_on(how: str, *workarounds: str, unsigns: bool = False) -> Repair:
    return Repair(how=how, demands=Demands(workarounds=workarounds), unsigns=unsigns)


_WITHOUT_THINKING = "It is asked again without its earlier thinking"
_BY_RESPONSES = "Requests go to the Responses API from now on."

COMPLAINTS = (  # the first that matches counts
    Complaint(  # Groq quotes what the model wrote, which could match any other row
        "https://github.com/huggingface/smolagents/issues/1119",
        "tool_use_failed|output_parse_failed|failed to call a function",
        "bad_reply",
    ),
    Complaint(
        "litellm, which calls a reply that it cannot read a 4xx",
        "Error converting to valid response|Got unexpected response",
        "bad_reply",
    ),
    Complaint(
        "https://github.com/BerriAI/litellm/pull/34569",
        "function tools.{0,200}use /v1/responses",
        _from_now_on(_BY_RESPONSES, "responses_route"),
    ),
    Complaint(
        "https://github.com/Wei-Shaw/sub2api/issues/885 https://github.com/sigoden/aichat/pull/1318",
        "use /v1/responses|only supported in v1/responses",
        _from_now_on(_BY_RESPONSES, "responses_only"),
    ),
    Complaint(
        "https://platform.claude.com/docs/build-with-claude/preserved-thinking/fix-bound-to-a-different-conversation",
        "bound to a different conversation",
        Repair(how=f"{_WITHOUT_THINKING}.", demands=Demands(keeps_pressure=True, binds_thinking=True), unsigns=True),
    ),
    Complaint(
        "https://github.com/UKGovernmentBEIS/inspect_ai/pull/4922",
        "blocks in the latest assistant message cannot be modified",
        _from_now_on(f"{_WITHOUT_THINKING}, and for one call a reply.", "one_call_a_reply", unsigns=True),
    ),
    Complaint(  # another account, or another model behind the same gateway
        "https://github.com/agno-agi/agno/pull/5802 https://cookbook.openai.com/examples/responses_api/reasoning_items",
        r"invalid .?signature.? in|(corrupted|invalid) thought.signature|thought.signature is not valid|"
        r"invalid_encrypted_content|encrypted content .{0,80}could not be|item .{0,12}rs_\w+",
        Repair(how=f"{_WITHOUT_THINKING}.", unsigns=True),
    ),
    Complaint(
        "https://github.com/craft-ai-agents/craft-agents-oss/issues/703",
        "reasoning_content.{0,40}(must be passed back|is missing)",
        _from_now_on("Each reply goes back with reasoning from now on.", "always_has_reasoning"),
    ),
    Complaint(  # a gateway that does not pass the beta on
        "https://platform.claude.com/docs/en/build-with-claude/thinking/progress-updates/reference",
        r"thinking\.(\w+\.)?display|thinking-display-updates",
        _from_now_on("The text of its longer notes is no longer asked for.", "thinking"),
    ),
    Complaint(  # the words of vLLM, llama-server and Gemini have no source
        "https://github.com/ollama/ollama/issues/8345 https://github.com/Kilo-Org/kilocode/issues/9006",
        r"(does not|doesn't|endpoints found that) support (tools|tool use|tool calling|function calling)|"
        r"requires --(enable-auto-tool-choice|jinja)|function calling is not (enabled|supported)",
        _from_now_on("The tools go in the prompt from now on.", "tools_as_text"),
    ),
    Complaint(  # no wait can make room for a request that is larger than the whole minute's quota
        "https://github.com/continuedev/continue/issues/11717",
        r"request too large for .{0,200}limit:? \d",
        "overflow",
    ),
    Complaint(  # the source is for xAI's words
        "https://github.com/cline/cline/issues/3120",
        r"context.?(length|window|size|limit)|(prompt|input) is too long|too large for model|"
        r"maximum (prompt|model) length|input token count.{0,30}exceeds|"
        r"exceeds? the (model's )?max\w* (number of tokens|prompt|input)",
        "overflow",
    ),
    Complaint(
        "https://github.com/earendil-works/pi/issues/401",
        "payload size exceeds|request_too_large|request exceeds the maximum size|entity too large",
        "payload",
    ),
    Complaint(  # the words of vLLM and llama-server have no source
        "https://github.com/can1357/oh-my-pi/pull/9169 https://github.com/JohnnyZ93/oai-compatible-copilot/issues/229 "
        "https://github.com/roboflow/awesome-openai-vision-api-experiments/issues/11",
        r"(not|n't|no endpoints found that) support\w* (image|vision|multimodal)|not a multimodal model|"
        r"image(_url| inputs?) (is|are) (only|not) supported|unknown variant .image_url",
        "no_images",
    ),
    Complaint(
        "https://github.com/earendil-works/pi/pull/120 https://github.com/vllm-project/vllm/issues/17092",
        r"\bimages?\b|\bimage_url\b|too much media",
        "images",
    ),
)

# What a request can do without, and how a strict server says that it does not take one of these.
DISPENSABLE = (
    *("temperature", "stream_options", "reasoning_effort", "parallel_tool_calls", "cache_control", "strict"),
    *("reasoning_content", "reasoning_details", "thinking_blocks", "provider_specific_fields", "extra_content"),
)
NOT_TAKEN = "unsupported|not (support|permitted|allowed)|unknown|unrecognized|deprecated|only"
