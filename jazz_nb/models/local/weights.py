"""Finding a GGUF file: at a path, in Hugging Face's cache or, once, on its hub."""

import hashlib
import re
import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, TextIO

from IPython.core.getipython import get_ipython
from tqdm import tqdm

from jazz_nb.common.errors import JazzError, UsageError
from jazz_nb.common.formatting import one_line
from jazz_nb.masking.secrets import mask

if TYPE_CHECKING:
    from huggingface_hub.hf_api import RepoFile

DEFAULT = "unsloth/Qwen3.5-4B-GGUF:Q4_K_M"
USUAL_QUANT = "Q4_K_M"
ALTERNATIVES = (
    "Or choose another with --model or JAZZ_NB_MODEL: local/<path>.gguf for a file that you have, "
    "local/<owner>/<repo>:<quant>, ollama/<name>, or provider/name with its key, such as OPENAI_API_KEY."
)

_PART = re.compile(r"-\d{5}-of-(\d{5})(?=\.gguf$)")  # of a model that is split over several files


@dataclass(frozen=True, slots=True)
class File:
    path: Path

    @property
    def name(self) -> str:
        return self.path.name

    def on_disk(self) -> Path:
        try:
            with self.path.open("rb") as file:
                if file.read(4) == b"GGUF":
                    return self.path
            why = "it is not a GGUF file"
        except OSError as error:
            why = str(error.strerror).lower()
        raise UsageError(f"{self.path} cannot be a model: {why}. Check the path. {ALTERNATIVES}")

    fetch = on_disk


@dataclass(frozen=True, slots=True)
class Repository:
    repo: str
    quant: str

    @property
    def name(self) -> str:
        return f"{self.repo}:{self.quant}" if self.quant else self.repo

    def on_disk(self) -> Path | None:
        for snapshot in _cache().glob(f"models--{self.repo.replace('/', '--')}/snapshots/*"):
            names = (path.relative_to(snapshot).as_posix() for path in snapshot.rglob("*.gguf") if path.exists())
            if chosen := _choose(names, self.quant):
                return snapshot / chosen[0]
        return None

    def fetch(self) -> Path:
        try:
            return self.on_disk() or self._download()
        except UsageError:
            raise
        except KeyboardInterrupt:
            raise JazzError(f"The download of {self.name} was interrupted. Run it again. {ALTERNATIVES}") from None
        except Exception as error:  # the hub's client, its HTTP library and the disk each have their own
            raise self._failure(_cause(error)) from None

    def _download(self) -> Path:
        from huggingface_hub import list_repo_tree
        from huggingface_hub.hf_api import RepoFile

        listed = {item.path: item for item in list_repo_tree(self.repo, recursive=True) if isinstance(item, RepoFile)}
        if not (files := [listed[name] for name in _choose(listed, self.quant)]):
            found = ", ".join(_models(listed)) or "no GGUF file"
            raise self._failure(f"the repository has {one_line(found, 600)}. Name a quantization after a colon")
        size = sum(file.size for file in files)
        cache = _cache()
        cache.mkdir(parents=True, exist_ok=True)
        if (free := shutil.disk_usage(cache).free) < size:
            raise self._failure(f"it takes {_size(size)}, and {cache} has {_size(free)}. Make room, or set HF_HOME")
        say(f"Downloading {self.name} ({_size(size)}) to {cache}. This happens once.")
        paths = [self._verified_download(file) for file in files]
        return paths[0]

    def _verified_download(self, listed: "RepoFile") -> Path:
        """Download a file, and keep it only once its checksum is known to be right.

        Damaged weights may well load, and then only make the answers worse.
        """
        from huggingface_hub import hf_hub_download

        path = Path(hf_hub_download(self.repo, listed.path, tqdm_class=Bar))
        try:
            with path.open("rb") as file:
                if listed.lfs and hashlib.file_digest(file, "sha256").hexdigest() != listed.lfs.sha256:
                    raise self._failure(f"{listed.path} arrived damaged, and was removed. Try again")
        except BaseException:
            for unverified in {path.resolve(), path}:
                unverified.unlink()
            raise
        return path

    def _failure(self, why: str) -> UsageError:
        return UsageError(f"The local model {self.name} could not be downloaded: {why}. {ALTERNATIVES}")


def named(name: str) -> File | Repository:
    if name.lower().endswith(".gguf"):
        return File(Path(name).expanduser().absolute())
    if not (match := re.fullmatch(r"([\w.-]+/[\w.-]+)(?::([\w.-]+))?", name or DEFAULT)):
        raise UsageError(
            f"local/{name} names no model. Write local, local/<owner>/<repo>:<quant> or local/<path>.gguf."
        )
    return Repository(match[1], match[2] or "")


def _cache() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE)


def _models(names: Iterable[str]) -> dict[str, list[str]]:
    """Return the files of each model. A vision projector (`mmproj`) is not a model."""
    found: dict[str, list[str]] = {}
    for name in sorted(names):
        if name.endswith(".gguf") and "mmproj" not in name.lower():
            found.setdefault(_PART.sub("", name), []).append(name)
    return found


def _choose(names: Iterable[str], quant: str) -> list[str]:
    """Return the files of the model with this quantization, if they are all there."""
    models = _models(names)
    wanted = re.compile(rf"(?i)(^|[-_.]){re.escape(quant or USUAL_QUANT)}$")
    fitting = [name for name in models if wanted.search(PurePosixPath(name).stem) or (not quant and len(models) == 1)]
    if not fitting:
        return []
    files = models[min(fitting, key=len)]
    return files if len(files) == (int(part[1]) if (part := _PART.search(files[0])) else 1) else []


def _cause(error: Exception) -> str:
    match getattr(getattr(error, "response", None), "status_code", None):
        case 401 | 404:
            return "the hub shows no such repository. Check its name, and set HF_TOKEN if it is private"
        case 403:
            return "the hub refused it (403). A gated model needs HF_TOKEN, and a firewall may be in the way"
    return f"{one_line(mask(str(error)), 300).rstrip('.')} ({type(error).__name__}). Check the network, and try again"


def _size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


# A download's progress is plain text, which shows in a terminal, a log and a saved notebook alike

REDRAW_EVERY = 0.5  # seconds


def say(line: str) -> None:
    print(line, file=_console(), flush=True)


class Bar(tqdm):  # type: ignore[type-arg]
    """One file's progress, for the hub's client, whose own bar is hidden wherever stderr is no terminal.

    The client counts the bytes that have arrived and those that it has written. Either can lag, so the larger shows.
    """

    def __init__(self, total: int | None = None, initial: int = 0, **_: Any) -> None:
        from huggingface_hub.utils.tqdm import are_progress_bars_disabled

        self._arrived = self._written = initial
        super().__init__(
            total=total,
            initial=initial,
            unit="B",
            unit_scale=True,
            file=_console(),
            mininterval=REDRAW_EVERY,
            disable=are_progress_bars_disabled(),
        )

    def update(self, n: Any = 1) -> None:
        self._written += n
        self._catch_up()

    def update_transfer(self, n: int) -> None:
        """Without this method, the client draws a second bar, which a notebook garbles."""
        self._arrived += n
        self._catch_up()

    def set_transfer_postfix_str(self, *_: Any, **__: Any) -> None:
        """The client's own figure for the speed, which the bar already shows."""

    set_postfix_str = set_transfer_postfix_str

    def _catch_up(self) -> None:
        done = max(self._arrived, self._written)
        super().update(min(done, self.total or done) - self.n)  # what arrives twice is counted twice


def _console() -> TextIO:
    """Return the stream to write to. A notebook paints stderr red. Elsewhere stdout is for the answer."""
    return sys.stdout if hasattr(get_ipython(), "kernel") else sys.stderr
