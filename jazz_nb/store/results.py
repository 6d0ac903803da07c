"""Reading a result of any size by characters, in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

CHUNK = 1 << 20

TextSource = Path | str  # an offloaded result's file, or a small result itself


@dataclass(frozen=True, slots=True)
class Page:
    text: str
    start: int
    total: int


def chunks(source: TextSource) -> Iterator[str]:
    if isinstance(source, str):
        yield source
        return
    with source.open(encoding="utf-8", errors="replace", newline="") as file:
        while chunk := file.read(CHUNK):
            yield chunk


def page(source: TextSource, offset: int, limit: int) -> Page:
    """Read a page. A negative offset counts from the end."""
    if offset < 0:
        offset = max(0, offset + sum(map(len, chunks(source))))
    text = ""
    total = 0
    for chunk in chunks(source):
        text += chunk[max(0, offset - total) : max(0, offset + limit - total)]
        total += len(chunk)
    return Page(text, offset, total)
