"""How a fingerprint is written.

    =9f86d081....3                  whole: its digest, and the scheme that took it
    ~9f86d081....3                  partial
    ~9f86d081....3 5be1... 07c4...  partial, with this process's mark and one for the opaque objects in the value

An *opaque* object has data that cannot be read, as a matrix in a native library's memory has. All such objects of one
type have the same digest. Their marks tell them apart, for as long as the process lasts.
"""

import secrets
import weakref
from contextlib import suppress

import xxhash

from jazz_nb.record.changes import PARTIAL

WHOLE = "="
SCHEME = "3"  # raise it with any change to a digest. The fingerprints of store formats 1 and 2 name none

_PROCESS = secrets.token_hex(8)
_marks: dict[int, str] = {}  # by id


def written(digest: bytes, is_whole: bool, opaque: list[str]) -> str:
    content = f"{WHOLE if is_whole else PARTIAL}{digest.hex()}.{SCHEME}"
    return f"{content} {_PROCESS} {xxhash.xxh3_64_hexdigest(' '.join(opaque).encode())}" if opaque else content


def of_object(value: object) -> str:
    key = id(value)
    if key not in _marks:
        with suppress(TypeError):  # without a weak reference, nothing shows when the id is used again
            weakref.finalize(value, _marks.pop, key)
            _marks[key] = secrets.token_hex(8)
    return _marks.get(key, str(key))


def is_partial(fingerprint: str) -> bool:
    return fingerprint.startswith(PARTIAL)


def is_older(fingerprint: str) -> bool:
    """Whether it was taken by a scheme that this version no longer has."""
    return fingerprint.partition(" ")[0].partition(".")[2] != SCHEME


def digest_of(fingerprint: str) -> str:
    return fingerprint.lstrip(WHOLE + PARTIAL).partition(".")[0]


def are_of_other_objects(one: str, other: str) -> bool:
    ours = f" {_PROCESS} "
    return ours in one and ours in other and one != other
