"""Notes the first passage in which each reading is seen."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from math import inf, nextafter

from jazz_nb.answers import moments, quantities
from jazz_nb.answers.readings import DateOrTime, Identifier, Interval, Reading

SHORT_HASH = 7  # characters, as git shortens one

# A date, a time or a UUID, whose parts are no numbers.
_STAMP = re.compile(r"\d(?:\d{3}-\d\d-\d\d|\d:\d\d(?::\d\d(?:\.\d++)?)?)|-(?:[\da-f]{4}-){3}[\da-f]{12}")
_PLAIN = re.compile(r"(?<![A-Za-z\d.])(?:\d++(?:\.\d++)?|\.\d++)(?:[eE][-+]?\d{1,3}\b)?", re.ASCII)
_SEPARATED = re.compile(r"(?<![\d.,])\d{1,3}(?:(?:,\d{3})++(?:\.\d++)?|(?:\.\d{3})*+,\d++)(?!\d)", re.ASCII)
_SCALED = re.compile(r"(?<![\w.])(\d++(?:\.\d++)?) ?(%|[kKMB]\b)", re.ASCII)
_DURATION = re.compile(r"(?<![\d:])(?:(\d{1,5}) days?,? \+?|(?=00?:))(\d\d?):(\d\d):(\d\d(?:\.\d++)?)")
_ATOM = re.compile(r"(?:v(?=\d))?([a-z\d]++)")
_GOES_ON = re.compile(r"[a-z\d]|\.\d")
_ENDS_IN_HASH = re.compile(rf"(?!\d++$)[\da-f]{{{SHORT_HASH}}}$")


class Sightings:
    """The bounds of all intervals cut the number line into cells. A number is seen by noting the cell that it is in."""

    def __init__(self, wanted: Iterable[Reading]) -> None:
        edges: set[float] = set()
        self._moments: set[DateOrTime] = set()
        self._words: set[str] = set()
        self._lengths: dict[str, set[int]] = defaultdict(set)  # of the words, by how they start
        for reading in wanted:
            match reading:
                case Interval(low, high):
                    edges |= {low, nextafter(high, inf)}
                case DateOrTime():
                    self._moments.add(reading)
                case Identifier(text):
                    self._words.add(text)
                    self._lengths[_head(text)].add(len(text))
        self._edges = sorted(edges)
        self._first_in_cell = [inf] * (len(edges) + 1)
        self._first: dict[str, int] = {}  # of a moment or a word

    def note(self, piece: str, passage: int) -> None:
        if self._edges:
            for cell in set(map(partial(bisect_right, self._edges), _numbers(piece))):
                self._first_in_cell[cell] = min(self._first_in_cell[cell], passage)
        if self._moments:
            for moment in self._moments.intersection(moments.seen_in(piece)):
                self._first[moment.pattern] = passage
                self._moments.remove(moment)
        if self._words:
            self._note_words(piece.lower(), passage)

    def first(self, reading: Reading) -> int | None:
        if not isinstance(reading, Interval):
            return self._first.get(reading[0])
        lowest = bisect_right(self._edges, reading.low)
        highest = bisect_left(self._edges, nextafter(reading.high, inf))
        first = min(self._first_in_cell[lowest : highest + 1], default=inf)
        return None if first == inf else int(first)

    def _note_words(self, piece: str, passage: int) -> None:
        for atom in _ATOM.finditer(piece):
            start = atom.start(1)
            for length in self._lengths.get(atom[1][:SHORT_HASH], ()):
                word = piece[start : start + length]
                if word in self._words and (_ENDS_IN_HASH.search(word) or not _GOES_ON.match(piece, start + length)):
                    self._first[word] = passage
                    self._words.remove(word)


def _head(word: str) -> str:
    atom = _ATOM.search(word)
    return atom[1][:SHORT_HASH] if atom else ""


def _numbers(piece: str) -> Iterator[float]:
    """Yield each number, without its sign. "1,234" may be two columns of a CSV file, so it is read in both ways."""
    for days, hours, minutes, seconds in _DURATION.findall(piece) if " day" in piece or "0:" in piece else ():
        whole_minutes = (int(days or 0) * 24 + int(hours)) * 60 + int(minutes)
        yield from (int(hours), int(minutes), float(seconds), whole_minutes * 60 + float(seconds))
    if ":" in piece or "-" in piece:  # a search for one character is many times as quick as a pattern
        piece = _STAMP.sub(" ", piece)
    yield from map(float, _PLAIN.findall(piece))
    for written in set(_SEPARATED.findall(piece)) if "," in piece else ():
        yield from (numeral.value for numeral in quantities.numerals(written))
    for digits, unit in set(_SCALED.findall(piece)) if any(sign in piece for sign in "%kKMB") else ():
        yield float(digits) * quantities.scales(unit)[-1]
