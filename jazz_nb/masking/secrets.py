"""What this process knows to be secret, and masking by it.

Theory of operation
-------------------
A secret could get out in three ways, and each has one guard:

    the journal         `journal` passes every event through `masked`
    the model           its requests are built from the journal
    the store's files   `writer` writes them all

Other code calls `mask` only before it cuts a text, or for a text that takes none of these ways.

To find a secret that is printed bare, its value has to be known. There are two kinds:

    held   by the environment, a variable, a cell or a file of settings. These are few, and each is searched for
    seen   in a table's column, or as a setting in a masked text. These are many, so each word of a text is looked up

Any thread may use them. No lock is needed, since each is changed by single calls and read through a copy.
"""

import os
from collections import deque
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from jazz_nb import masking
from jazz_nb.masking import Masker, Secret, key_formats, labels, records, shapes, tables

MOST_HELD = 400  # spellings. The oldest make room
MOST_REPLIES = 1_000  # texts
LABELS_REACH = 300  # characters

_WIDE = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")


class KnownSecrets:
    def __init__(self) -> None:
        self.held: dict[str, str] = {}  # their masks show no name: that would depend on what has run
        self.seen = tables.Seen()
        self.replies: deque[str] = deque(maxlen=MOST_REPLIES)


_known = KnownSecrets()


def masker() -> Masker:
    # The environment is read anew, since a step may load a `.env` file and print it. `_data` spares the decoding.
    environment = getattr(os.environ, "_data", os.environ).copy()
    return Masker(_known.held | _in_environment(tuple(environment.items())))


@lru_cache(maxsize=1)
def _in_environment(items: tuple[tuple[Any, Any], ...]) -> dict[str, str]:
    return dict(Masker.of({os.fsdecode(name): os.fsdecode(value) for name, value in items}).known)


def hold(found: Iterable[Secret], cells: Iterable[object] = ()) -> None:
    """From now on, mask these wherever they stand."""
    _known.held.update({spelling: "" for each in found for spelling in each.spellings})
    for oldest in list(_known.held)[:-MOST_HELD]:
        _known.held.pop(oldest, None)
    _known.seen.add(cells)


def learned() -> tuple[list[str], list[str]]:
    """Return what is held, but not by the environment, and what has been seen. `recall` takes them."""
    return list(_known.held), list(_known.seen.values)


def recall(held: list[str], seen: list[str]) -> None:
    _known.held = dict.fromkeys(held, "") | _known.held
    _known.seen.add(seen)


def version() -> tuple[object, ...]:
    """Return what changes whenever more is learned, and is empty while nothing is."""
    return (*_known.held, *([len(_known.seen.values)] if _known.seen.values else []))


def mask(text: str, after: str = "") -> str:
    """`after` is the text just before this one, which may hold the label of a value in it."""
    whole, shift = after + text, len(after)
    labelled, cells = list(labels.find(whole)), tables.secret_cells(whole)
    last_line = whole.rfind("\n")  # a value in it may go on in the next text
    settings = (each for each in labelled if each.is_a_setting and each.end <= last_line)
    _known.seen.add(spelling for each in masking.distinctive(whole, settings) for spelling in each.spellings)
    _known.seen.add(tables.to_learn(whole, (cell for cell in cells if cell[1] <= last_line)))
    spans = [*(each[:2] for each in labelled), *(cell[:2] for cell in cells)]
    found = [(max(0, start - shift), end - shift) for start, end in spans if end > shift]
    return masker().masked(text, [*found, *key_formats.find(text), *_known.seen.find(text)])


def context(text: str) -> str:
    """Return what may label a value in the text after this one: the heading of its last table, or else its end."""
    unfinished = [table.heading for table in tables.find(text) if table.end == len(text)]
    return f"{unfinished[0]}\n" if unfinished else text[-LABELS_REACH:]


def are_in(data: bytes) -> bool:
    """Whether a known secret or a key is in these bytes, in UTF-8, UTF-16 or UTF-32. A label there would be chance."""
    text = data.replace(b"\0", b"").decode(errors="replace")  # which leaves ASCII the same in all three
    found = [*key_formats.find(text, key_formats.KEYS), *_known.seen.find(text)]
    wide = (secret.encode(each, "replace") for secret in masker().known if not secret.isascii() for each in _WIDE)
    return masker().masked(text, found) != text or any(each in data for each in wide)


def masked(model: records.T) -> records.T:
    """Return an event, or another model, with every text masked."""
    return records.Masks(text=mask, name=_mask_name, reply=_mask_reply)(model)


def _mask_name(text: str) -> str:
    """A name may equal a password by chance, but not a random key."""
    return Masker({each: "" for each in masker().present(text) if shapes.is_random(each)}).masked(text)


def _mask_reply(text: str) -> str:
    """The model can think of a common password by itself, and may go on using one that it made up."""
    seen = filter(shapes.is_random, (text[start:end] for start, end in _known.seen.find(text)))
    present, replies = dict.fromkeys(seen, "") | masker().present(text), tuple(_known.replies)
    unsaid = {each: name for each, name in present.items() if not any(each in old for old in replies)}
    text = Masker(unsaid).masked(text)
    _known.replies.append(text)
    return text
