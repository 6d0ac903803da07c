"""Fingerprints: digests of a value's content, by which a run tells whether a variable has changed.

Theory of operation
-------------------
Hashing a pickle will not do, because equal sets and frames can have different pickles. The invariant is that a
digest depends on content alone: not on the process, the hash seed, the order of a set, the layout of a frame in
memory, a cache, or the line on which a function was written.

Some values have parts that cannot be read, such as a connection or a generator. Their fingerprint is *partial*, and
says so. So a comparison has three verdicts:

    the fingerprints differ         changed
    equal, and whole                same
    equal, but partial              unknown: it never passes for the same

Some objects come out of a pickle with other inner state than they went in with. So the fingerprint of a value that was
loaded counts as equal to the one that it was saved with.

Journals hold fingerprints, and those of an older scheme cannot be taken again. Against one, the verdict is unknown,
unless its snapshot has been loaded or the value is plain data, whose digests every scheme has in common.

    walk        takes one, and notices what the value can reach
    streams     long containers
    marks       how a fingerprint is written
"""

from collections import defaultdict
from typing import Any, Literal

from jazz_nb.values import kinds
from jazz_nb.values.fingerprints.marks import are_of_other_objects, digest_of, is_older, is_partial
from jazz_nb.values.fingerprints.walk import ValueReading, Walk

__all__ = ["Reader", "ValueReading", "digest_of", "fingerprint", "is_older", "is_partial"]

Verdict = Literal["same", "changed", "unknown"]

_copies: dict[str, set[str]] = defaultdict(set)  # a fingerprint -> the other ones that loading its snapshot gave


def fingerprint(value: object, namespace: dict[str, Any] | None = None) -> str:
    return Reader(namespace).read(value).fingerprint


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
        if self._matches(value, recorded):
            return "unknown" if is_partial(self.read(value).fingerprint) else "same"
        cannot_be_checked = is_older(recorded) and recorded not in _copies and type(value) not in kinds.ATOMS
        return "unknown" if cannot_be_checked else "changed"

    def differs(self, value: object, *recorded: str | None) -> bool:
        """Whether the value matches none of those that were recorded. One that cannot be checked matches nothing."""
        return not any(each and self._matches(value, each) for each in recorded)

    def note_copy(self, value: object, recorded: str) -> None:
        """Let a value that was just loaded pass for the one that was saved."""
        if recorded and (found := self.read(value).fingerprint) != recorded:
            _copies[recorded].add(found)

    def _matches(self, value: object, recorded: str) -> bool:
        found = self.read(value).fingerprint
        if found in _copies.get(recorded, ()):
            return True
        return digest_of(found) == digest_of(recorded) and not are_of_other_objects(found, recorded)
