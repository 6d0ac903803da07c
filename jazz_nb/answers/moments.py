"""Dates and times, as answers and results write them."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from jazz_nb.answers import languages

_DAY = r"(?:3[01]|[12]\d|0?[1-9]) (?:st|nd|rd|th|er)? \b (?![.,:]\d|\s?%)"
YEAR = r"(?:1[89]|20)\d\d (?!\d|[.,]\d)"
TIME = r"""(?:
    (?:2[0-4]|[01]?\d) :[0-5]\d (?: :[0-5]\d (?:\.\d++)? )? (?!\d) (?: [ ]?[AaPp]\.?[Mm]\b )?
    | 1[12] [ ]?[AaPp]\.?[Mm]\b
)"""

_PYTHON_DATE = r"(?<=date\(|time\() \d{4},[ ]\d\d?,[ ]\d\d?"


class DateOrTime(NamedTuple):
    """A date or a time, with `*` for each part that is left open, such as `*-3-4` or `14:5:*`."""

    pattern: str


@cache
def date_pattern(only_english: bool = False) -> str:
    month = rf"(?:{'|'.join(map(re.escape, languages.months(only_english)))}) (?!\w)"
    return rf"""(?:
          {YEAR} [-/] (?:1[0-2]|0[1-9]) (?: [-/]\d\d )? (?!\d)                    # 2015-03-15 and 2015-03
        | \d\d? [-/.] \d\d? [-/.] {YEAR} | \d\d?/\d\d?/\d\d (?![\d/])             # 3/15/2015 and 15.03.2015
        | {YEAR} [ ]?[年년][ ]? \d\d? [ ]?[月월] (?: [ ]? \d\d? [ ]?[日号일] )?
        | \d\d? [ ]?[月월][ ]? \d\d? [ ]?[日号일]
        | {_DAY} (?:[ ](?:of|de)[ ]|\.[ ]|[-/ ]) {month} (?: (?:,?[ ]|[ ]de[ ]|[-/]) (?:{YEAR}|\d\d\b(?<=-\d\d)) )?
        | (?=[^\W\d]++\.?[ ]{{1,2}}\d) {month} \.? [ ]{{1,2}} (?: {YEAR} | {_DAY} (?: ,?[ ]{YEAR} )? )
    )"""


def of_date(written: str) -> list[DateOrTime]:
    """Return the dates that this can be. Whether 3/4/2015 starts with the day or the month is anyone's guess."""
    return [DateOrTime("-".join(map(str, parts))) for parts in _dates(written)]


def of_time(written: str) -> DateOrTime:
    return DateOrTime(":".join(map(str, _clock(written))))


def seen_in(text: str) -> Iterator[tuple[list[DateOrTime], int]]:
    """Yield each date and time of a result, and its place. It is told exactly, and then ever less so."""
    last = {(match[0], bool(match["date"])): match.start() for match in _in_a_result().finditer(text)}
    for (written, is_date), start in last.items():
        yield list(map(DateOrTime, _rough_dates(written) if is_date else _rough_times(written))), start


@cache
def _in_a_result() -> re.Pattern[str]:
    return re.compile(rf"(?<!\d)(?:(?P<date>{date_pattern(only_english=True)}|{_PYTHON_DATE})|{TIME})", re.VERBOSE)


def _rough_dates(written: str) -> Iterator[str]:
    for year, month, day in _dates(written):
        yield from (f"{year}-{month}-{day}", f"{year}-{month}-*", f"{year}-*-*", f"*-{month}-{day}", f"*-*-{day}")


def _rough_times(written: str) -> Iterator[str]:
    hour, minute, second = _clock(written)
    yield from (f"{hour}:{minute}:{second}", f"{hour}:{minute}:*", f"{hour}:*:*")
    if isinstance(minute, int) and isinstance(second, int) and second >= 30:
        yield f"{(hour + (minute + 1) // 60) % 24}:{(minute + 1) % 60}:*"


def _dates(written: str) -> list[tuple[int | str, int | str, int | str]]:
    numbers = [int(digits) for digits in re.findall(r"\d+", written)]
    if month := next(filter(None, map(languages.months().get, re.split(r"[-/., ]+", written))), None):
        if numbers[0] > 31:
            return [(numbers[0], month, "*")]
        return [(_year(numbers[1]) if numbers[1:] else "*", month, numbers[0])]
    if numbers[0] > 99:
        return [(numbers[0], numbers[1], numbers[2] if numbers[2:] else "*")]
    if len(numbers) == 2:
        return [("*", numbers[0], numbers[1])]
    first, second, year = numbers
    return [(_year(year), first, second), (_year(year), second, first)]


def _year(number: int) -> int:
    """Return the year in full. Two digits are read as POSIX reads them."""
    return number if number > 99 else number + (1900 if number >= 69 else 2000)


def _clock(written: str) -> tuple[int, int | str, int | str]:
    hour, *rest = (int(digits) for digits in re.findall(r"\d+", written)[:3])
    if half := re.search("[ap]", written.lower()):
        hour = hour % 12 + (12 if half[0] == "p" else 0)
    return hour, rest[0] if rest else "*", rest[1] if rest[1:] else "*"
