"""Turning a file's bytes into text. This is the only place that does it.

Unicode's encodings show themselves, by a mark at the start or by the pattern of their bytes. The older code pages do
not: the same bytes are `año` in one and `ańo` in another. So text in a code page is a guess, and is labelled as one.
"""

import codecs
from dataclasses import dataclass

import chardet

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# A short file says too little for a choice among all code pages: "naïve" would be read as Baltic.
CODE_PAGES = ("cp1252", "cp1251")


@dataclass(frozen=True, slots=True)
class Decoded:
    text: str
    encoding: str
    is_damaged: bool  # it holds a NUL, as binary data does, or bytes that fit no character. Those became U+FFFD
    is_certain: bool  # it is the text that was saved. If not, only its ASCII characters can be relied on


def decode(data: bytes, *, is_whole: bool = True) -> Decoded:
    """Return the likeliest text. The start of a longer file is not whole, so it may end within a character."""
    found = chardet.detect(data, include_encodings=UNICODE + CODE_PAGES, max_bytes=len(data) + 1, compat_names=False)
    encoding = found["encoding"] or "utf-8"  # chardet takes control characters for a sign of binary data
    if encoding in CODE_PAGES and data.isascii():
        encoding = "utf-8"
    decoder = codecs.getincrementaldecoder(encoding)
    try:
        text = decoder().decode(data, final=is_whole)
    except UnicodeError:
        return Decoded(data.decode(encoding, "replace"), encoding, is_damaged=True, is_certain=False)
    is_binary = "\0" in text.partition("\n")[0]  # a later NUL is more likely the padding of a field
    return Decoded(text, encoding, is_damaged="\0" in text, is_certain=encoding in UNICODE and not is_binary)
