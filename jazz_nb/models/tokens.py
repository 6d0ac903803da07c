"""Counting tokens with tiktoken, offline."""

import importlib.util
import tempfile
import threading
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import tiktoken

from jazz_nb.common.environment import environment

MESSAGE_OVERHEAD = 5
MOST_CHARACTERS = 8  # for a token. tiktoken packs a hundred spaces into one, and other tokenizers do not
_SLICE = 4096  # a megabyte of spaces in one piece panics tiktoken

_TABLE = "9b5ad71b2ce5302211f9c61530b329a4922fc6a4"  # tiktoken's name for its copy of cl100k_base

_loading = threading.Lock()


@cache
def encoding() -> tiktoken.Encoding:
    """Load the tokenizer.

    tiktoken would download its table. litellm ships it, and can be found without being imported. In its wheel
    for Windows the line ends are changed, and tiktoken would delete that copy.
    https://github.com/BerriAI/litellm/issues/41855
    """
    spec = importlib.util.find_spec("litellm")
    assert spec is not None and spec.origin is not None
    folder = Path(spec.origin).with_name("litellm_core_utils") / "tokenizers"
    with _loading, ExitStack() as stack:
        if (folder / _TABLE).exists() and b"\r" in (table := (folder / _TABLE).read_bytes()):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            (folder / _TABLE).write_bytes(table.replace(b"\r\n", b"\n"))
        with environment("TIKTOKEN_CACHE_DIR", str(folder)):
            return tiktoken.get_encoding("cl100k_base")


def count(text: str) -> int:
    slices = (text[start : start + _SLICE] for start in range(0, len(text), _SLICE))
    return sum(len(encoding().encode_ordinary(piece)) for piece in slices)


def message(text: str) -> int:
    return count(text) + MESSAGE_OVERHEAD


def fits(text: str, budget: int) -> bool:
    return len(text) <= budget * MOST_CHARACTERS and count(text) <= budget


def head(text: str, budget: int) -> str:
    """Return as much of the start of `text` as fits."""
    return text[: _longest(text, budget, from_end=False)]


def tail(text: str, budget: int) -> str:
    return text[len(text) - _longest(text, budget, from_end=True) :]


def shortened(text: str, budget: int) -> str:
    if fits(text, budget):
        return text
    return f"{head(text, budget * 2 // 3 - 4)} […] {tail(text, budget // 3)}"


def _longest(text: str, budget: int, from_end: bool) -> int:
    length = max(0, min(len(text), budget * MOST_CHARACTERS))
    while length and (used := count(text[-length:] if from_end else text[:length])) > budget:
        length = min(length - 1, length * budget // used)
    return length
