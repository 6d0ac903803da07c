"""All that a run has seen, each text under the reference by which a model can search it or read it again.

A result of any size is read by characters, in bounded memory.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from jazz_nb.guards import delegation
from jazz_nb.record import history
from jazz_nb.record.events import Delegated, Extracted, Note, Recalled, Replied, Summary
from jazz_nb.store import replay
from jazz_nb.store.folder import RunFolder

CHUNK = 1 << 20
LOOK_UPS = ("read_result", "search_result")  # left out, or each search would find the last

# The start of a match or of a page, as `prompts` has them. The group is set if it is from a result.
_EXCERPT = re.compile(r"^\[(?:((?:[\w-]+/)?r\d+)|[\w/-]+)(?: offset=\d+|: characters .*)\]", re.MULTILINE)

TextSource = Path | str  # an offloaded result's file, or a small result itself
Texts = dict[str, TextSource | None]  # by reference. None stands for an offloaded result whose file was deleted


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


def of_run(folder: RunFolder, is_earlier: bool = False) -> Texts:
    """Return the notes, replies and results, oldest first.

    An earlier run's references start with its id. Its notes repeat other runs, and a sub-agent's result is a reply
    too, so both are left out.
    """
    prefix = f"{folder.id}/" if is_earlier else ""
    left_out = (*LOOK_UPS, delegation.TOOL) if is_earlier else LOOK_UPS
    seen: Texts = {}
    refs: dict[int, str] = {}
    stored = set(folder.results())
    for number, item in enumerate(replay.said(folder), 1):
        if isinstance(item, Note | Summary | Delegated):
            if not is_earlier:
                seen[f"note{number}"] = item.request.text if isinstance(item, Delegated) else item.text
        elif isinstance(item, Replied | Extracted | Recalled):
            made = [call for call in item.calls if call.name not in left_out]
            refs |= {call.step: call.ref for call in made}
            if isinstance(item, Replied):
                seen[f"{prefix}reply{number}"] = "\n".join([item.text, *map(history.spelled_out, made)])
        elif (ref := refs.get(item.step)) in stored:
            seen[prefix + ref] = folder.result(ref)
        elif ref:
            seen[prefix + ref] = None if item.offload else item.text
    return seen


def from_results(look_up: str, but: Collection[str]) -> str:
    """Return a look-up's result, less what it quotes of replies, of notes and of these references."""
    count, *parts = _EXCERPT.split(look_up)
    quoted = (text for ref, text in zip(parts[::2], parts[1::2], strict=True) if ref and ref not in but)
    return "\n".join([count, *quoted])
