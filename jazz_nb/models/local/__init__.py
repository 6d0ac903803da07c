"""`local`: a GGUF model, served by llama.cpp in a child process."""

import atexit
import importlib.util
import json
import os
import secrets
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from jazz_nb.common.errors import JazzError, UsageError
from jazz_nb.common.formatting import one_line
from jazz_nb.models import providers, self_hosted
from jazz_nb.models.local import weights
from jazz_nb.models.local.weights import ALTERNATIVES
from jazz_nb.models.model import Completion, Delta, Facts, Model, ModelRequest
from jazz_nb.models.providers import PROVIDERS
from jazz_nb.record.events import Faulted, Json
from jazz_nb.settings.definitions import Settings

INSTALL = "install jazz-nb with the extra local"
REPLY_SHARE = 4  # a reply may take a quarter of the window. A small model can repeat itself until that is full
# How to sample without thinking. A model that thinks keeps the server's own, since a low temperature makes it loop.
SAMPLING: Json = {"temperature": 0.2}
QWENS_SAMPLING: Json = {"temperature": 0.7, "top_p": 0.8, "top_k": 20, "presence_penalty": 1.5}  # its makers' advice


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
        unloaded = why and providers.only_in_dotenv(PROVIDERS)
        self._caveats = (unloaded,) if unloaded else ()
        self._thinks = bool(settings.reasoning_effort)
        self.weights = weights.named(name.partition("/")[2])
        sampling = QWENS_SAMPLING if "qwen3.5" in self.weights.name.lower() else SAMPLING
        self._sampling = {} if self._thinks else dict(sampling)
        self._temperature = self._sampling.pop("temperature", None)  # a request may have its own
        self._server: LlamaServer | None = None
        self._served: Model | None = None

    def prepare(self) -> None:
        if self._server and self._server.is_running():
            return
        if self.why and not self.weights.on_disk():
            weights.say(" ".join([self._announcement(), *self._caveats]))
        window = self._settings.context_window or self_hosted.AFFORDABLE_WINDOW
        server = serving(self.weights.fetch(), window)
        from jazz_nb.models.litellm import LiteLLM  # takes seconds

        options = {
            "api_key": server.key,
            "client": server.client(),
            # Thinking takes minutes on a CPU, so it waits to be asked for.
            "extra_body": {"chat_template_kwargs": {"enable_thinking": self._thinks}},
        }
        longest = min(window, server.window) // REPLY_SHARE
        given = {"max_tokens": longest, **self._sampling, **(self._settings.request_options or {})}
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
            if request.temperature is None:
                request = replace(request, temperature=self._temperature)
            yield from self._served.answer(request)


# This process's servers, one for each model. They outlive a run, so that a follow-up starts at once

_starting = threading.Lock()
_servers: dict[Path, "LlamaServer"] = {}


class LlamaServer:
    def __init__(self, model: Path, window: int) -> None:
        self.asked_window = window
        self.key = secrets.token_hex(16)  # loopback is open to other users, and to any page in a browser
        with tempfile.TemporaryFile() as log:
            self._process = subprocess.Popen(
                # -P, because the working folder may come from a stranger.
                [sys.executable, "-P", Path(__file__).with_name("serve.py"), str(os.getpid())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,  # Jupyter's interrupt goes to the kernel's whole group
            )
            if not (address := self._load({"model": str(model), "window": window, "key": self.key})):
                log.seek(0)
                raise _failure(model, window, log.read().decode(errors="replace"))
        self.address = f"{address}/v1"
        # Less than was asked for, if the model was trained on less.
        self.window = self_hosted.llama_server(Facts("", address=self.address), self.key).window or window

    def _load(self, order: dict[str, object]) -> str:
        """Return the address, once the model is loaded. Empty if the process has died."""
        assert self._process.stdin and self._process.stdout
        address = ""
        try:
            with self._process.stdin as requests:
                requests.write(json.dumps(order).encode())
            with self._process.stdout as replies:
                address = replies.readline().decode().strip()
        except BrokenPipeError:
            pass
        finally:
            if not address:
                self.stop()
        return address

    def client(self) -> Any:
        """Return a client that uses no proxy.

        litellm's own would hand the prompt to whatever proxy the environment names.
        """
        import httpx
        import openai

        direct: Any = httpx.Client(trust_env=False)
        return openai.OpenAI(base_url=self.address, api_key=self.key, http_client=direct, max_retries=0)

    def is_running(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()


def serving(model: Path, window: int) -> LlamaServer:
    with _starting:
        if (server := _servers.get(model)) and server.is_running():
            if server.asked_window == window:
                return server
            server.stop()
        _servers[model] = LlamaServer(model, window)
        return _servers[model]


@atexit.register
def stop_all() -> None:
    while _servers:
        _servers.popitem()[1].stop()


def _failure(model: Path, window: int, log: str) -> UsageError:
    lines = log.strip().splitlines() or ["Its process was killed, which is often for lack of memory"]
    cause = next((line for line in lines if "error" in line.lower() or "failed" in line.lower()), lines[-1])
    return UsageError(
        f"llama.cpp could not load {model}: {one_line(cause, 300).rstrip('.')}. If the file is damaged, delete it. "
        f"If memory is short, set context_window below {window:,}. {ALTERNATIVES}"
    )
