"""Small operations on text that every layer needs."""

import hashlib
import re
from collections.abc import Sequence

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out control characters and lone surrogates, which break files, terminals and providers."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: max(0, limit - 1)] + "…"


def excerpt(text: str, limit: int) -> str:
    """Return the head and the tail, which is where a long text says what it is and how it ended."""
    if len(text) <= limit:
        return text
    head, tail = ends(text[: limit // 2], text[len(text) - limit // 2 :])
    return head + gap(len(text) - len(head) - len(tail)) + tail


def ends(head: str, tail: str) -> tuple[str, str]:
    """Return two ends of a text, less the broken line at each cut where that loses little."""
    whole_head = head.rpartition("\n")[0]
    whole_tail = tail.partition("\n")[2]
    return (
        whole_head if 2 * len(whole_head) > len(head) else head,
        whole_tail if 2 * len(whole_tail) > len(tail) else tail,
    )


def gap(characters: int) -> str:
    return f"\n[… {characters:,} characters left out …]\n"


def one_line(text: str, limit: int) -> str:
    return clip(" ".join(text[: limit * 20].split()), limit)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], separator: str = ", ", most: int = 10) -> str:
    more = [f"and {len(items) - most:,} more"] if len(items) > most else []
    return separator.join([*(one_line(item, 200) for item in items[:most]), *more])


def fenced(text: str, language: str = "") -> str:
    """Return a Markdown code block that nothing in `text` can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def quoted(markdown: str) -> str:
    return "\n".join(f"> {line}" for line in markdown.splitlines())


def rough_tokens(text: str) -> int:
    """Return the size of a message that the loop writes itself, where no tokenizer is at hand."""
    return len(text) // 4 + 5


def money(dollars: float) -> str:
    return f"${dollars:.4f}" if 0 < dollars < 0.01 else f"${dollars:,.2f}"


def duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.1f} s" if seconds < 9.95 else f"{seconds:.0f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=12).hexdigest()
