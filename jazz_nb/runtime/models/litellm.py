"""Models behind litellm. Importing this module takes seconds, so nothing imports it at start-up."""

import logging
import os
import uuid
import warnings
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from jazz_nb.core import code_protocol
from jazz_nb.core.errors import UsageError
from jazz_nb.core.events import Faulted, Json
from jazz_nb.core.model import Completion, Delta, Facts, Model, ModelRequest, RawCall
from jazz_nb.core.settings.definitions import Settings
from jazz_nb.runtime.models import (
    dialects,
    litellm_logging,
    probes,
    provider_errors,
    responses,
    text_protocol,
    tokens,
    truncation,
)
from jazz_nb.runtime.models.environment import environment
from jazz_nb.runtime.models.providers import PROVIDERS, address_in_environment

# Without these two, litellm fetches its catalogue from GitHub. It reads them after its import too.
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
tokens.encoding()  # first, because both set TIKTOKEN_CACHE_DIR
with environment("LITELLM_MODE", "PRODUCTION"):  # else it loads whatever .env it finds
    import litellm
    from litellm.litellm_core_utils.litellm_logging import Logging
    from litellm.main import responses_api_bridge_check

litellm.suppress_debug_info = True
logging.getLogger("LiteLLM").addFilter(litellm_logging.is_wanted)

IDLE_TIMEOUT = 600  # seconds without a byte. A reasoning model can be silent for minutes
OLLAMA = "ollama_chat"
SELF_HOSTED = ("openai", "hosted_vllm", "llamafile", "lm_studio")  # with an address, the server can be anything
# Claude's thinking is signed together with all that came before it, which pressure and compaction change.
DROP_STALE_THINKING = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}


class _SilentLog(litellm_logging.Unlogged, Logging):  # type: ignore[misc]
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
        self._fixed = dict(fixed or {})
        self._refused: set[str] = set()  # options, and fields of messages
        # litellm silences these when it is imported, but on another thread, where a `catch_warnings` can undo it.
        warnings.filterwarnings("ignore", r"Accessing the 'model_\w+' attribute|.*`ReadOnly` qualifier")
        self._provider, self._model = route(name)
        self._name = f"{OLLAMA}/{self._model}" if self._provider == OLLAMA else name
        self._issuer = self._provider
        facts = Facts(label or name, self._provider, settings.api_base or address_in_environment(self._provider))
        self._known = self._ask_ollama(facts) if self._provider == OLLAMA else self._look_up(self._with_key(facts))
        is_ollama = self._provider == OLLAMA or urlsplit(facts.address).netloc.endswith(":11434")
        self._watch = truncation.TruncationCheck(facts.name) if is_ollama else None

    def _ask_ollama(self, facts: Facts) -> Facts:
        facts = probes.ollama(replace(facts, address=facts.address or probes.OLLAMA), self._model)
        self._fixed |= {"api_base": facts.address, "num_ctx": self._settings.limits(facts.window).window}
        return facts

    def _with_key(self, facts: Facts) -> Facts:
        key = os.environ.get(provider_errors.key_variable(self._provider), "")
        if key != key.strip():  # a line's end, from the file that it was read from, is illegal in a header
            self._fixed.setdefault("api_key", key.strip())
        if key.strip() or litellm.api_key or self._provider not in PROVIDERS:  # the others may log in by other means
            return facts
        if self._provider == "openai" and facts.address:  # a local server needs no key, but the client insists on one
            self._fixed.setdefault("api_key", "none")
        has_another = not key and litellm.validate_environment(self._name)["keys_in_environment"]
        return replace(facts, lacks_key=not (facts.address or has_another))

    def _look_up(self, facts: Facts) -> Facts:
        try:
            info = litellm.get_model_info(self._model.removeprefix("responses/"), self._provider)
        except Exception:  # it raises a bare Exception for a model that it does not know
            info = {}
        if info.get("supports_reasoning") and self._uses_responses():
            # Else only the provider's own copy can stand behind a reasoning item, and not every account has one kept.
            self._fixed["extra_body"] = {"include": ["reasoning.encrypted_content"]}
            self._issuer = "responses"
        # Where a route has no `tools` parameter, `drop_params` would drop them in silence.
        routed = litellm.get_supported_openai_params(self._model, self._provider)
        facts = replace(
            facts,
            window=info.get("max_input_tokens"),
            vision=bool(info.get("supports_vision")),
            # Unknown names of some providers are priced at 0, which means unknown, not free.
            priced=bool(info.get("input_cost_per_token")),
            takes_tools=False if routed and "tools" not in routed else info.get("supports_function_calling"),
        )
        if facts.window or not facts.address or self._provider not in SELF_HOSTED:
            return facts
        if self._settings.reasoning_effort:  # else it is dropped for a model that litellm does not know
            self._fixed["allowed_openai_params"] = ["reasoning_effort"]
        key = self._fixed.get("api_key") or os.environ.get(provider_errors.key_variable(self._provider))
        return probes.llama_server(facts, key)

    def _uses_responses(self) -> bool:
        """Whether requests go by the Responses protocol.

        litellm moves OpenAI's newer models to that protocol by itself, once a request has tools.
        """
        info, _ = responses_api_bridge_check(
            self._model,
            self._provider,
            tools=[{"type": "function", "function": {"name": "python"}}],
            reasoning_effort=self._settings.reasoning_effort,
            api_base=self._settings.api_base,
        )
        return self._provider in ("openai", "azure") and info.get("mode") == "responses"

    def facts(self) -> Facts:
        return self._known

    def summarizer(self) -> Model:
        return LiteLLM(self._name, replace(self._settings, stream=False, reasoning_effort=None), label=self._known.name)

    def answer(self, request: ModelRequest) -> Iterator[Delta | Completion | Faulted]:
        if self._known.lacks_key:  # litellm would send the prompt to find that out
            yield Faulted(cause="fatal", text=provider_errors.no_key(self._known))
            return
        while True:
            try:
                reply = yield from self._exchange(request)
            except Exception as error:
                if self._adapt_to(error, request):
                    continue
                yield provider_errors.diagnose(error, self._known)
            else:
                yield (self._watch and self._watch.check(request, reply.usage.input_tokens)) or reply
            return

    def _adapt_to(self, error: Exception, request: ModelRequest) -> bool:
        """Whether the refusal has shown another way to ask, which then holds for the rest of the run. They are few."""
        if request.tools and self._known.takes_tools is not False and provider_errors.refuses_tools(error):
            self._known = replace(self._known, takes_tools=False)
        elif "thinking" not in self._fixed and provider_errors.refuses_stale_thinking(error):
            self._fixed["thinking"] = DROP_STALE_THINKING
        elif fields := provider_errors.refused_fields(error) - self._refused:
            self._refused |= fields
        else:
            return False
        return True

    def _exchange(self, request: ModelRequest) -> Generator[Delta, None, Completion]:
        as_text = bool(request.tools) and self._known.takes_tools is False
        options = self._options(text_protocol.request(request) if as_text else request)
        if as_text:
            options["stop"] = [text_protocol.STOP]
        response, calls = (yield from _streamed(options, request)) if self._settings.stream else _whole(options)
        reply = responses.read(response, calls, request, self._issuer)
        reply = replace(reply, cost=self._cost(response, reply))
        return text_protocol.completion(reply, request) if as_text else reply

    def _options(self, request: ModelRequest) -> Json:
        options: Json = {
            "model": self._name,
            "messages": dialects.messages(request, self._issuer, self._model, self._refused),
            "stream_options": {"include_usage": True} if self._settings.stream else None,
            "api_base": self._settings.api_base,
            "reasoning_effort": self._settings.reasoning_effort,
            "temperature": request.temperature,
            "timeout": IDLE_TIMEOUT,
            "max_retries": 0,  # retries are the loop's, so that they show and can be stopped
            "caching": False,  # the user's own code may have given litellm a cache of replies
            "drop_params": True,
        }
        if request.tools and (request.may_call_tools or self._provider != OLLAMA):  # which ignores tool_choice
            options["tools"] = dialects.tools(request.tools, self._provider)
            options["tool_choice"] = None if request.may_call_tools else "none"
        given = (options | self._fixed).items()
        return {name: value for name, value in given if value is not None and name not in self._refused}

    def _cost(self, response: Any, reply: Completion) -> float | None:
        if not self._known.priced:
            return None
        costs = litellm.cost_per_token(
            self._model.removeprefix("responses/"),
            reply.usage.input_tokens,
            reply.usage.output_tokens,
            custom_llm_provider=self._provider,
            usage_object=response.usage if responses.is_metered(response) else None,
        )
        return float(sum(costs))


def _complete(**options: Any) -> Any:
    call_id = str(uuid.uuid4())
    model = options["model"]
    log = _SilentLog(
        model, options["messages"], options.get("stream", False), "completion", datetime.now(), call_id, ""
    )
    log.update_environment_variables({}, {}, model, "", stream_options=options.get("stream_options"))
    # The user's own code may have set this. litellm obeys it, unless a router is calling, and clears it at any failure.
    if retries := litellm.num_retries:
        options["metadata"] = {"model_group": model}
    try:
        return litellm.completion(**options, litellm_call_id=call_id, litellm_logging_obj=log)
    finally:
        litellm.num_retries = litellm.num_retries or retries


def _whole(options: Json) -> tuple[Any, list[RawCall]]:
    response = _complete(**options)
    calls = (response.choices[0].message.tool_calls or []) if response.choices else []
    return response, [responses.read_call(call.model_dump()) for call in calls]


def _streamed(options: Json, request: ModelRequest) -> Generator[Delta, None, tuple[Any, list[RawCall]]]:
    calls: list[Json] = []
    text = ""
    with closing(litellm_logging.hush(_complete(**options, stream=True))) as stream:
        for choice in (choice for chunk in stream for choice in chunk.choices):
            calls += [call.model_dump() for call in choice.delta.tool_calls or []]
            delta = Delta(choice.delta.content or "", getattr(choice.delta, "reasoning_content", None) or "")
            text += delta.text
            if request.block_tools and code_protocol.is_over(text):
                break  # hanging up stops the model. A stop sequence could not tell a closed block from an open one
            if delta.text or delta.reasoning:
                yield delta
        else:
            if not (stream.received_finish_reason or stream.intermittent_finish_reason):  # else litellm says "stop"
                raise ConnectionError("The stream ended before the reply was finished")
    response = litellm.stream_chunk_builder(
        stream.chunks,
        options["messages"],
        logging_obj=stream.logging_obj,
        count_prompt_tokens=lambda: round(request.tokens * request.scale),
    )
    return response, responses.assemble(calls)
