"""Models behind litellm. Importing this module takes seconds, so nothing imports it at start-up."""

import logging
import os
import re
import uuid
import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from jazz_nb.common.environment import environment
from jazz_nb.common.errors import UsageError
from jazz_nb.models import (
    code_protocol,
    connections,
    litellm_patches,
    peculiarities,
    provider_errors,
    providers,
    request_options,
    responses,
    self_hosted,
    text_protocol,
    tokens,
)
from jazz_nb.models.model import Completion, Delta, Facts, Model, ModelRequest
from jazz_nb.models.peculiarities import Dialect
from jazz_nb.models.providers import PROVIDERS, SELF_HOSTED, address_in_environment, is_hosted
from jazz_nb.models.responses import RawReply
from jazz_nb.record.events import Faulted, Json, Usage
from jazz_nb.settings.definitions import EFFORTS, Settings

# Without these two, litellm fetches its catalogue from GitHub. It reads them after its import too.
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
tokens.encoding()  # first, because both set TIKTOKEN_CACHE_DIR
with environment("LITELLM_MODE", "PRODUCTION"):  # else it loads whatever .env it finds
    import litellm
    from litellm.litellm_core_utils import core_helpers
    from litellm.litellm_core_utils.litellm_logging import Logging
    from litellm.litellm_core_utils.reasoning_effort_capability import resolve_supported_reasoning_efforts
    from litellm.main import responses_api_bridge_check

litellm.suppress_debug_info = True
logging.getLogger("LiteLLM").addFilter(litellm_patches.is_wanted)
core_helpers._FINISH_REASON_MAP = litellm_patches.RecordingTable(core_helpers._FINISH_REASON_MAP)  # noqa: SLF001

IDLE_TIMEOUT = 600  # seconds without a byte. A reasoning model can be silent for minutes
OLLAMA = "ollama_chat"
WITH_RESPONSES = ("openai", "azure", "litellm_proxy")
FREELY_NAMED = (*SELF_HOSTED, "azure", "litellm_proxy")  # whoever runs the server names its models
PROPRIETARY = re.compile("claude|gemini")


class _SilentLog(litellm_patches.Unlogged, Logging):  # type: ignore[misc]
    pass


def route(name: str) -> tuple[str, str]:
    """Return the provider, and its own name for the model."""
    if name.startswith("ollama/"):  # litellm's route of that name pastes the tools into the prompt
        return OLLAMA, name.removeprefix("ollama/")
    try:
        model, provider, *_ = litellm.get_llm_provider(name)
    except Exception:
        raise UsageError(
            f"litellm cannot tell the provider of the model {name!r}. Write it as provider/name; "
            f"for a server that speaks OpenAI's protocol, that is openai/{name} with api_base."
        ) from None
    return provider, model


class LiteLLM(Model):
    def __init__(self, name: str, settings: Settings, fixed: Json | None = None, label: str | None = None) -> None:
        """`fixed` options go with every request. `label` is the name that the user knows the model by."""
        self._settings = settings
        # litellm silences these when it is imported, but on another thread, where a `catch_warnings` can undo it.
        warnings.filterwarnings("ignore", r"Accessing the 'model_\w+' attribute|.*`ReadOnly` qualifier")
        if litellm.ssl_verify is True:  # it takes no certificates for one request alone
            litellm.ssl_verify = providers.certificates() or True
        self._provider, self._model = route(name)
        self._name = f"{OLLAMA}/{self._model}" if self._provider == OLLAMA else name
        given = settings.request_options or {}
        self._options = request_options.merged(request_options.of_environment(self._provider), given, fixed or {})
        real_name = str(given.get("base_model") or self._model.removeprefix("responses/"))
        self._dialect = peculiarities.dialect_of(self._provider, real_name)
        self._entry = {} if self._provider == OLLAMA else _entry(real_name, self._provider, "base_model" in given)
        address = settings.api_base or address_in_environment(self._provider)
        facts = Facts(label or name, self._provider, address, demands=self._dialect.demands)
        facts = self._ask_ollama(facts) if self._provider == OLLAMA else self._look_up(self._with_key(facts))
        self._facts = self._with_effort(facts)
        is_ollama = self._provider == OLLAMA or urlsplit(address).netloc.endswith(":11434")
        self._truncation = self_hosted.TruncationCheck(facts.name) if is_ollama else None

    def _ask_ollama(self, facts: Facts) -> Facts:
        facts = self_hosted.ollama(replace(facts, address=facts.address or self_hosted.OLLAMA), self._model)
        self._options |= {"api_base": facts.address, "num_ctx": self._settings.limits(facts.window).window}
        return replace(facts, key_variable=providers.key_of(OLLAMA).variable)

    def _with_key(self, facts: Facts) -> Facts:
        key = providers.key_of(self._provider)
        if self._options.get("api_key", key.value) != key.value:
            return replace(facts, key_variable="api_key in request_options")
        facts = replace(facts, key_variable=key.variable)
        if key.is_garbled:
            return replace(facts, key_problem=f"{key.variable} holds a character that no key has. Paste it again.")
        if key.value or litellm.api_key or self._provider not in PROVIDERS:  # the others may log in by other means
            return facts
        if self._provider == "openai" and facts.address:  # a local server needs no key, but the client insists on one
            self._options["api_key"] = "none"
        if facts.address:
            return facts
        how = (
            providers.only_in_dotenv([self._provider])
            or f"Set {key.variable} in the environment, or choose another model."
        )
        return replace(facts, key_problem=f"{facts.name} needs a key. {how}")

    def _look_up(self, facts: Facts) -> Facts:
        entry = self._entry
        if self._dialect.max_tokens and entry.get("max_output_tokens"):
            self._dialect = replace(self._dialect, max_tokens=min(self._dialect.max_tokens, entry["max_output_tokens"]))
        # Where a route has no `tools` parameter, `drop_params` would drop them in silence.
        routed = litellm.get_supported_openai_params(self._model, self._provider)
        facts = replace(
            facts,
            window=entry.get("max_input_tokens"),
            vision=bool(entry.get("supports_vision")),
            # Unknown names of some providers are priced at 0, which means unknown, not free.
            input_price=entry.get("input_cost_per_token") or None,
            reports_cost=self._dialect.reports_cost,
            hosted=is_hosted(self._provider, facts.address),
            takes_tools=False if routed and "tools" not in routed else entry.get("supports_function_calling"),
        )
        if facts.window or not facts.address or self._provider not in SELF_HOSTED:
            return facts
        return self_hosted.llama_server(facts, self._options.get("api_key"))

    def _with_effort(self, facts: Facts) -> Facts:
        """Ask for the nearest effort that the model has. litellm would drop another in silence, or raise."""
        if not (wanted := self._settings.reasoning_effort):
            return facts
        effort = request_options.nearest_effort(wanted, self._efforts())
        would_be_dropped = self._provider in FREELY_NAMED and not self._entry.get("supports_reasoning")
        allowed = {"allowed_openai_params": ["reasoning_effort"]} if effort and would_be_dropped else {}
        self._options = {"reasoning_effort": effort, **allowed, **self._options}
        if effort == wanted:
            return facts
        instead = f"{effort} is used" if effort else "it is not sent"
        return replace(facts, caveats=(f"{facts.name} has no reasoning_effort {wanted}, so {instead}.",))

    def _efforts(self) -> Sequence[str]:
        """Return the levels that the model takes. An empty list counts only if litellm has a price for the model."""
        listed = resolve_supported_reasoning_efforts(self._entry, deployment_is_mapped=True) if self._entry else None
        if listed or (listed is not None and self._entry.get("input_cost_per_token")):
            return tuple(listed)
        return self._dialect.efforts or EFFORTS

    @cached_property
    def _goes_by_responses(self) -> bool:
        """Whether litellm takes the Responses API. It does for OpenAI's newer models, once a request has tools."""
        info, _ = responses_api_bridge_check(
            self._model,
            self._provider,
            tools=[{"type": "function", "function": {"name": "python"}}],
            reasoning_effort=self._options.get("reasoning_effort"),
            api_base=self._settings.api_base,
        )
        return self._provider in WITH_RESPONSES and info.get("mode") == "responses"

    @cached_property
    def _is_direct(self) -> bool:
        """Whether litellm posts a chat history as it gets it. A user's option may have it rewritten, or rerouted."""
        takes_system_message = not self._entry or self._entry.get("supports_system_messages")
        return self._provider == "openai" and bool(takes_system_message) and not self._settings.request_options

    def facts(self) -> Facts:
        return self._facts

    def summarizer(self) -> Model:
        return LiteLLM(self._name, replace(self._settings, stream=False, reasoning_effort=None), label=self._facts.name)

    def quote(self, usage: Usage) -> float | None:
        return self._priced(usage, None)

    def answer(self, request: ModelRequest) -> Iterator[Delta | Completion | Faulted]:
        if self._facts.key_problem:  # litellm would send the prompt to find that out
            yield Faulted(cause="fatal", text=self._facts.key_problem)
            return
        try:
            reply = yield from self._exchange(request, self._dialect.with_workarounds(*request.workarounds))
        except Exception as error:
            if provider_errors.came_after_acceptance(error):
                yield Delta()
            yield provider_errors.diagnose(error, self._facts, request, request_options.masker_of(self._options))
        else:
            fault = self._truncation and self._truncation.check(request, reply.usage.input_tokens)
            yield responses.discarded(reply, fault) if fault else reply

    def _exchange(self, request: ModelRequest, dialect: Dialect) -> Generator[Delta, None, Completion]:
        as_text = bool(request.tools) and (dialect.tools_as_text or self._facts.takes_tools is False)
        needs_responses = self._provider in WITH_RESPONSES and dialect.needs_responses(has_tools=bool(request.tools))
        if by_responses := needs_responses or self._goes_by_responses:
            dialect = replace(dialect, loose_schemas=True)
        has_reasoning = (needs_responses and request.tools) or self._entry.get("supports_reasoning")
        issuer = "responses" if by_responses and has_reasoning else self._provider
        ours: Json = {
            "model": f"{self._provider}/responses/{self._model.removeprefix('responses/')}"
            if needs_responses
            else self._name,
            "api_base": self._settings.api_base,
            "stream_options": {"include_usage": True} if self._settings.stream else None,
            "stop": [text_protocol.STOP] if as_text else None,
            "timeout": IDLE_TIMEOUT,
        }
        sent = text_protocol.request(request) if as_text else request
        shaped = request_options.of_request(sent, dialect, issuer, self._is_direct and not by_responses)
        given = request_options.merged(ours, shaped, self._options)
        options = {name: value for name, value in given.items() if value is not None and name not in dialect.left_out}
        with litellm_patches.finish_reasons() as reasons_to_end:
            raw = (yield from _streamed(options, request)) if self._settings.stream else _whole(options)
        raw.reasons.extend(reasons_to_end)
        reply = responses.read(raw, request, issuer, request_options.shows_notes(options))
        reply = responses.judged(replace(reply, cost=self._cost(raw, reply.usage)), raw, self._facts.name)
        return text_protocol.completion(reply, request) if as_text else reply

    def _cost(self, raw: RawReply, usage: Usage) -> float | None:
        if (reported := responses.reported_cost(raw)) is not None:
            return reported
        return self._priced(usage, raw.response.usage if responses.is_metered(raw) else None)

    def _priced(self, usage: Usage, details: Any) -> float | None:
        if not self._facts.priced:
            return None
        costs = litellm.cost_per_token(
            self._entry["name"],
            usage.input_tokens,
            usage.output_tokens,
            custom_llm_provider=self._entry["provider"],
            usage_object=details,
        )
        return float(sum(costs))


def _entry(model: str, provider: str, is_declared: bool) -> Json:
    """Return what litellm's catalogue has on a model, with the `name` and the `provider` that it was found under.

    A gateway's model is also looked up under its maker, if it is proprietary or the user named it with `base_model`.
    An open model's name says nothing of its price or window on that server.
    """
    with suppress(Exception):  # it raises a bare Exception for a model that it does not know
        return {**litellm.get_model_info(model, provider), "name": model, "provider": provider}
    if is_declared or PROPRIETARY.search(model):
        with suppress(Exception):
            name, maker, *_ = litellm.get_llm_provider(model.rpartition("/")[2])
            return {**litellm.get_model_info(name, maker), "name": name, "provider": maker}
    return {}


def _log_for(options: Json, stream: bool) -> _SilentLog:
    log = _SilentLog(options["model"], options["messages"], stream, "completion", datetime.now(), str(uuid.uuid4()), "")
    log.update_environment_variables({}, {}, options["model"], "", stream_options=options.get("stream_options"))
    return log


def _complete(log: _SilentLog, **options: Any) -> Any:
    # The user's own code may have set this. litellm obeys it, unless a router is calling, and clears it at any failure.
    if retries := litellm.num_retries:
        options["metadata"] = options.get("metadata", {}) | {"model_group": options["model"]}
    try:
        return litellm.completion(**options, litellm_call_id=log.litellm_call_id, litellm_logging_obj=log)
    finally:
        litellm.num_retries = litellm.num_retries or retries


def _whole(options: Json) -> RawReply:
    log = _log_for(options, stream=False)
    response = _complete(log, **options)
    message = response.choices[0].message.model_dump() if response.choices else {}
    calls = [call | {"index": index} for index, call in enumerate(message.get("tool_calls") or ())]
    return RawReply(response, [message | {"tool_calls": calls}], getattr(response, "usage", None), log.reply_body)


def _streamed(options: Json, request: ModelRequest) -> Generator[Delta, None, RawReply]:
    deltas: list[Json] = []
    text = ""
    log = _log_for(options, stream=True)
    with connections.kept() as read_out, closing(_complete(log, **options, stream=True)) as stream:
        for choice in (choice for chunk in litellm_patches.without_logging(stream) for choice in chunk.choices):
            deltas.append(choice.delta.model_dump())
            delta = responses.read_delta(deltas[-1])
            text += delta.text
            if request.block_tools and code_protocol.is_over(text):
                break  # hanging up stops the model. A stop sequence could not tell a closed block from an open one
            if delta != Delta():
                yield delta
        else:
            if not (stream.received_finish_reason or stream.intermittent_finish_reason):  # else litellm says "stop"
                raise EOFError("The stream ended before the reply was finished")
            read_out()
    response = litellm.stream_chunk_builder(
        stream.chunks,
        options["messages"],
        logging_obj=stream.logging_obj,
        count_prompt_tokens=lambda: round(request.tokens * request.scale),
    )
    usages = (getattr(chunk, "usage", None) for chunk in reversed(stream.chunks))
    return RawReply(response, deltas, next(filter(None, usages), None))
