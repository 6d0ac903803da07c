"""Turns a small file that a person saved into text.

A short file says too little for a library's choice among all encodings: "naïve" would be read as Baltic, and "Zürich"
as Chinese. So Unicode is known by its form, and only the choice between two of Windows' code pages is a guess.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress

MARKED = ("utf-32", "utf-16")
MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")
UNMARKED = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
CODE_PAGES = ("cp1252", "cp1251")  # the first is taken if both give text that is as tidy


def decoded(data: bytes) -> str | None:
    """Return the text, or None if this is no text, or is Unicode that was cut in a character."""
    if data.startswith(MARKS):
        return next(_readings(data, MARKED), None)
    if b"\0" in data:  # in the wrong byte order, even spaces and line ends turn into other scripts
        return max(_readings(data, UNMARKED), key=lambda text: sum(map(str.isascii, text)), default=None)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        if error.reason == "unexpected end of data" and not error.object[: error.start].isascii():
            return None
    from charset_normalizer.md import mess_ratio  # most files are UTF-8, and need not wait for it

    return min(_readings(data, CODE_PAGES), key=lambda text: mess_ratio(text, float("inf")), default=None)


def _readings(data: bytes, encodings: Iterable[str]) -> Iterator[str]:
    for encoding in encodings:
        with suppress(UnicodeError):
            if "\0" not in (text := data.decode(encoding)):
                yield text
