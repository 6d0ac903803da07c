"""`local`: a GGUF model, served by llama.cpp in a child process."""

import importlib.util
from collections.abc import Iterator
from dataclasses import replace

from jazz_nb.core.errors import JazzError, UsageError
from jazz_nb.core.events import Faulted
from jazz_nb.core.model import Completion, Delta, Facts, Model, ModelRequest
from jazz_nb.core.settings.definitions import Settings
from jazz_nb.runtime.models import keys, probes
from jazz_nb.runtime.models.local import progress, servers, weights
from jazz_nb.runtime.models.providers import PROVIDERS

INSTALL = "install jazz-nb with the extra local"
REPLY_SHARE = 4  # a reply may take a quarter of the window. A small model can repeat itself until that is full
TEMPERATURE = 0.2  # without thinking. A model that thinks keeps the server's own, since a low one makes it loop


def is_installed() -> bool:
    return all(map(importlib.util.find_spec, ("xllamacpp", "huggingface_hub")))


class Local(Model):
    def __init__(self, name: str, settings: Settings, why: str = "") -> None:
        """`why` is the reason for this model, where the user did not choose it."""
        if not is_installed():
            raise UsageError(f"The model {name} needs llama.cpp: {INSTALL}, or choose another model.")
        self._name = name
        self._settings = settings
        self.why = why
        unloaded = why and keys.only_in_dotenv(PROVIDERS)
        self._caveats = (unloaded,) if unloaded else ()
        self._thinks = bool(settings.reasoning_effort)
        self.weights = weights.named(name.partition("/")[2])
        self._server: servers.LlamaServer | None = None
        self._served: Model | None = None

    def prepare(self) -> None:
        if self._server and self._server.is_running():
            return
        if self.why and not self.weights.on_disk():
            progress.say(" ".join([self._announcement(), *self._caveats]))
        window = self._settings.context_window or probes.AFFORDABLE_WINDOW
        server = servers.serving(self.weights.fetch(), window)
        from jazz_nb.runtime.models.litellm import LiteLLM  # takes seconds

        options = {
            "api_key": server.key,
            "client": server.client(),
            # Thinking takes minutes on a CPU, so it waits to be asked for.
            "extra_body": {"chat_template_kwargs": {"enable_thinking": self._thinks}},
        }
        given = {"max_tokens": min(window, server.window) // REPLY_SHARE, **(self._settings.request_options or {})}
        settings = replace(self._settings, api_base=server.address, request_options=given)
        self._server = server
        self._served = LiteLLM("openai/local", settings, options, self.facts().name)

    def _announcement(self) -> str:
        """Return which model was chosen and why. Another model's summaries may well leave the machine."""
        private = "" if self._settings.summary_model else ", and nothing that you give it leaves the machine"
        return f"{self.why}, so the model is {self.facts().name}. It runs on this machine{private}."

    def facts(self) -> Facts:
        known = self._served.facts() if self._served else Facts(f"local/{self.weights.name}")
        return replace(known, provider="local", address="", caveats=self._caveats)

    def summarizer(self) -> Model:
        return Local(self._name, replace(self._settings, reasoning_effort=None))

    def answer(self, request: ModelRequest) -> Iterator[Delta | Completion | Faulted]:
        try:
            self.prepare()  # again, so that a retry finds a new server where one has died
        except JazzError as error:
            yield Faulted(cause="fatal", text=str(error))
        else:
            assert self._served
            if request.temperature is None and not self._thinks:
                request = replace(request, temperature=TEMPERATURE)
            yield from self._served.answer(request)
