"""What a text that the model was sent shows, and which of that only echoes what the model had typed."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from jazz_nb.answers import moments, quantities
from jazz_nb.answers.figures import Figure, Reading
from jazz_nb.answers.moments import DateOrTime
from jazz_nb.answers.quantities import Interval
from jazz_nb.common.formatting import clip
from jazz_nb.record.events import TracedFigure

LONGEST_LINE = 120  # characters that are kept of a line that matched
NUMBERED_ROWS = 5  # so many lines that count up are rows of a table
CROWD = 120  # different numbers in one passage
NEIGHBOURS = 10  # the figures on each side of one, such as 27 to 47 for 37

Value = float | Reading

_NO_NUMBERS = re.compile(
    r""" \d{4}-\d\d-\d\d | (?<![\d.]) \d\d:\d\d (?: :\d\d (?:\.\d++)? )? (?!\d)     # a date and a time
       | (?<![\d.]) \d++ (?:\.\d++){2,}+ (?!,\d)                                    # an address or a version
       | - (?:[\da-f]{4}-){3} [\da-f]{12} | _\d{1,3}(?=_)                           # a UUID, and the middle of a name
    """,
    re.VERBOSE,
)
_PLAIN = re.compile(r"(?<![A-Za-z\d.])((?:\d++(?:\.\d++)?|\.\d++)(?:[eE][-+]?\d{1,3}\b)?)(?: ?(%|[kKMB]\b))?", re.ASCII)
_SEPARATED = re.compile(r"(?<![\d.,])\d{1,3}(?:(?:,\d{3})++(?:\.\d++)?|(?:\.\d{3})*+,\d++)(?!\d)", re.ASCII)
_DURATION = re.compile(r"(?:(?<=day |ays )|(?<![\d: ])(?=00?:))(\d\d?):(\d\d):(\d\d(?:\.\d++)?)")
_HASH = re.compile(r"(?!\d++$)[\da-f]{7}$")  # git shortens one to seven characters
_ROW_NUMBER = re.compile(r"\d{1,9}(?=  )")


class Echoes:
    """What the model typed, by the age of each call: its place in the history."""

    def __init__(self, spelled: Mapping[int, str]) -> None:
        self._texts = {age: text.lower() for age, text in spelled.items()}
        self._first = {value: age for age in sorted(spelled, reverse=True) for value in _as_printed(spelled[age])}

    def were_typed(self, value: Value, before: int) -> bool:
        if isinstance(value, str):
            return any(age < before and value in text for age, text in self._texts.items())
        return self._first.get(value, before) < before


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    step: int | None = None

    def sightings(
        self, figures: Sequence[Figure], is_an_echo: Callable[[Value], bool] = lambda _: False
    ) -> dict[Figure, TracedFigure]:
        """Return a verdict on each figure that it shows, with the last line that has its closest reading."""
        places = {
            number: place for number, place in _numbers(_without_row_numbers(self.text)) if not is_an_echo(number)
        }
        numbers = sorted(places)
        dates = {each: at for told, at in moments.seen_in(self.text) if not is_an_echo(told[0]) for each in told}

        def find(reading: Reading) -> int | None:
            if isinstance(reading, Interval):
                return max(map(places.__getitem__, _matching(reading, numbers)), default=None)
            if isinstance(reading, DateOrTime):
                return dates.get(reading)
            place = _place_of_word(reading, self.text)
            return None if place is None or is_an_echo(reading) else place

        found = {each: next((at for at in map(find, each.readings) if at is not None), None) for each in figures}
        return {
            each: TracedFigure(start=each.start, end=each.end, seen=True, step=self.step, line=self._line_at(place))
            for each, place in found.items()
            if place is not None
        }

    def _line_at(self, place: int) -> str:
        """A long line keeps its start, which names its row, and what is around the place."""
        before = re.sub(r"\s+", " ", self.text[self.text.rfind("\n", 0, place) + 1 : place]).lstrip()
        rest = " ".join(self.text[place : place + 10 * LONGEST_LINE].partition("\n")[0].split())
        third = LONGEST_LINE // 3
        if len(before + rest) > LONGEST_LINE and len(before) > 2 * third:
            before = f"{before[:third]} … {before[-third:]}"
        return clip(before + rest, LONGEST_LINE)


def _matching(interval: Interval, numbers: Sequence[float]) -> Sequence[float]:
    """Return the numbers within it, which are sorted. In a crowd, some number rounds to any figure, so none counts."""

    def within(margin: float) -> Sequence[float]:
        return numbers[bisect_left(numbers, interval.low - margin) : bisect_right(numbers, interval.high + margin)]

    found = within(0)
    has_neighbours = len(within(NEIGHBOURS * (interval.high - interval.low))) > len(found) + 1
    return () if len(numbers) > CROWD and has_neighbours else found


def _place_of_word(word: str, text: str) -> int | None:
    end = "" if _HASH.search(word) else r"(?![a-z\d]|\.\d)"
    spelled = re.escape(word)
    found = re.finditer(rf"{spelled}(?:(?<![a-z\d]{spelled})|(?<=\bv{spelled})){end}", text, re.IGNORECASE)
    return max((each.start() for each in found), default=None)


def _numbers(text: str) -> Iterator[tuple[float, int]]:
    """Yield each number without its sign, and its place. "1,234" may be two columns of a CSV file, so it is both."""
    for duration in _DURATION.finditer(text):
        yield from ((float(part), duration.start()) for part in duration.groups())
    text = _NO_NUMBERS.sub(lambda found: " " * len(found[0]), text)
    for each in _PLAIN.finditer(text):
        yield float(each[1]), each.start()
        if each[2]:
            yield round(float(each[1]) * quantities.factors(each[2])[-1], 12), each.start()
    for each in _SEPARATED.finditer(text):
        yield from ((numeral.value, each.start()) for numeral in quantities.numerals(each[0]))


def _as_printed(spelled: str) -> Iterator[Value]:
    """Yield what typed text may come back as. Code can round a number, or make a percentage of it."""
    yield from (told[0] for told, _ in moments.seen_in(spelled))
    for number, _ in _numbers(spelled):
        yield number
        for each in (number, number * 100) if number % 1 else ():
            yield from (rounded for places in range(7) if abs((rounded := round(each, places)) - each) < each / 100)


def _without_row_numbers(text: str) -> str:
    """Blank the numbers that count a table's rows. An index that has a name, on a line of its own, is data."""
    lines = text.split("\n")
    numbers = [int(found[0]) if (found := _ROW_NUMBER.match(line)) else -2 for line in lines]
    starts = [at for at, number in enumerate(numbers) if not at or number != numbers[at - 1] + 1]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        is_named = start and re.fullmatch(r"[^\W\d]\S*(?: \S+)*\s*", lines[start - 1])
        is_years = re.fullmatch(moments.YEAR, str(numbers[start]), re.VERBOSE)
        if end - start >= NUMBERED_ROWS and not (is_named or is_years):
            lines[start:end] = (
                _ROW_NUMBER.sub(lambda at: " " * len(at[0]), line, count=1) for line in lines[start:end]
            )
    return "\n".join(lines)
