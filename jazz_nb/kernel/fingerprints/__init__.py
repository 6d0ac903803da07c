"""Fingerprints: digests of a value's content, by which a run tells whether a variable has changed.

Theory of operation
-------------------
Hashing a pickle will not do, because equal sets and frames can have different pickles. The invariant is that a
fingerprint depends on content alone: not on the process, the hash seed, the order of a set, the layout of a frame in
memory, or the line on which a function was written.

Some values have parts that cannot be read, such as a connection or a generator. Their fingerprint is *partial*, and
says so. So a comparison has three verdicts:

    the fingerprints differ         changed
    equal, and whole                same
    equal, but partial              unknown: it never passes for the same

Journals hold fingerprints, so a fingerprint names its scheme, and a live value is compared by the scheme of the record.

Some objects come out of a pickle with other inner state than they went in with: a masked array gains a fill value.
So the fingerprint of a value that was loaded counts as equal to the one that it was saved with.

    walk            today's scheme, and what it notices in a value on the way
    first_scheme    the walk through a value's parts, as store format 1 has it
    arrow           columns, by their buffers
    incidental      what libraries keep in an object that is no part of its content
"""

from typing import Any, Literal

from jazz_nb.core.changes import PARTIAL
from jazz_nb.kernel.fingerprints.first_scheme import FirstWalk
from jazz_nb.kernel.fingerprints.walk import WHOLE, ValueReading, Walk

__all__ = ["Reader", "ValueReading", "fingerprint", "is_partial"]

Verdict = Literal["same", "changed", "unknown"]

_copies: set[tuple[str, str]] = set()  # a fingerprint, and the other one that loading its snapshot gave


def fingerprint(value: object, namespace: dict[str, Any] | None = None) -> str:
    return Reader(namespace).read(value).fingerprint


def is_partial(fingerprint: str) -> bool:
    return fingerprint.startswith(PARTIAL)


class Reader:
    """Reads each value once, so it serves only for as long as no value changes."""

    def __init__(self, namespace: dict[str, Any] | None) -> None:
        self._namespace = namespace
        self._readings: dict[int, tuple[object, ValueReading]] = {}  # holds the value, so that its id is not reused

    def read(self, value: object) -> ValueReading:
        if id(value) not in self._readings:
            self._readings[id(value)] = value, Walk(self._namespace, self._readings).read(value)
        return self._readings[id(value)][1]

    def compare(self, value: object, recorded: str | None) -> Verdict:
        if not recorded:
            return "changed"
        found, is_whole = self._take(value, recorded)
        if found != recorded and (recorded, found) not in _copies:
            return "changed"
        return "same" if is_whole else "unknown"

    def note_copy(self, value: object, recorded: str) -> None:
        """Let a value that was just loaded pass for the one that was saved."""
        if recorded and (found := self._take(value, recorded)[0]) != recorded:
            _copies.add((recorded, found))

    def differs(self, value: object, *recorded: str | None) -> bool:
        """Whether the value is known to be none of those that were recorded."""
        return all(self.compare(value, each) == "changed" for each in recorded)

    def _take(self, value: object, recorded: str) -> tuple[str, bool]:
        """Return a value's fingerprint in the scheme of the record, and whether it is whole."""
        if recorded.startswith((WHOLE, PARTIAL)):
            found = self.read(value).fingerprint
            return found, not is_partial(found)
        walk = FirstWalk(self._namespace)
        return walk.fingerprint(value), walk.complete
