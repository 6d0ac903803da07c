"""This process's llama.cpp servers, one for each model. They outlive a run, so that a follow-up starts at once."""

import atexit
import json
import os
import secrets
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from jazz_nb.core.errors import UsageError
from jazz_nb.core.formatting import one_line
from jazz_nb.core.model import Facts
from jazz_nb.runtime.models import probes
from jazz_nb.runtime.models.local.weights import ALTERNATIVES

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
        self.window = probes.llama_server(Facts("", address=self.address), self.key).window or window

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
        import openai

        direct = openai.DefaultHttpxClient(trust_env=False)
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
