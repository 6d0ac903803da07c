"""Finds the figures of an answer, and what each can stand for."""

import re
from dataclasses import dataclass
from typing import cast

from jazz_nb.answers import exempt, moments, quantities
from jazz_nb.answers.moments import DATE, TIME, YEAR
from jazz_nb.answers.quantities import EXPONENT, NUMERAL, UNIT, Hedge
from jazz_nb.answers.readings import DateOrTime, Identifier, Interval, Reading

SMALL = 10  # anyone can count this far by looking

_FIGURE = re.compile(
    rf"""(?: (?<![A-Za-z\d]) | (?<=\dT) ) (?<![A-Za-z\d]_) (?<!\d\.) (?:
          (?P<place> https?://[^\s<>()\[\]`*"']++ | (?<![\w/.])~?(?:/[A-Za-z.][\w.-]*+)(?:/[\w.-]++)++ )
        | (?P<date> {DATE} ) (?:T(?=\d))?
        | (?P<time> {TIME} ) (?: Z | \+\d\d:\d\d )?
        | (?P<quantity>
              (?:(?<![\w%)])[-+−])? [$€£¥₹]? (?P<numeral>{NUMERAL}) (?P<exponent>{EXPONENT})?
              (?: \s?(?P<unit>{UNIT}) | (?P<ending>[A-Za-z]{{1,4}}) )?
              (?! [A-Za-z\d] | _\w | \.\d | -[\da-f]{{4}}-[\da-f]{{4}} )
          )
        | (?P<word> [A-Za-z\d]++ (?: [-_.][A-Za-z\d]++ )*+ )
    )""",
    re.VERBOSE,
)
_HEDGE = re.compile(
    r"""(?: (?P<over> \bover | more[ ]than | \babove | at[ ]least | exceed\w* | [>≥] )
          | (?P<under> \bunder | (?:less|fewer)[ ]than | \bbelow | nearly | almost | at[ ]most | up[ ]to | [<≤] )
          | (?P<about> about | around | roughly | approx\w*\.? | \bsome | close[ ]to | [~≈] ) ) [ *]*$""",
    re.VERBOSE | re.IGNORECASE,
)
_REST_OF_RANGE = re.compile(rf"\s?(?:[-–—/±]|to|and|vs\.?|→)\s?[$€£]?{NUMERAL}\s?(?P<unit>{UNIT})", re.VERBOSE)
_IN_PERCENT = re.compile(r"(?<![\d ])%|\D %|percent|pct", re.IGNORECASE)  # as a table's heading says it
_IN_MAGNITUDE = re.compile(r"\bin (thousand|million|billion)s\b")
_HEADING_MAGNITUDE = re.compile(r"\([$€£]?(k|K|M|B|bn|thousand|million|billion)s?\)")  # as in "Revenue ($k)"
_TERM = re.compile(
    r"(?:u?int|float|complex|datetime|timedelta|utf|sha|aes|iso|rfc|covid|latin|cp|base|log|top|last|pm?)-?[\d.-]+"
    r"|(?:mid|early|late|pre|post)-\d+s?|x86(?:_64)?|(?:amd|arm|aarch)64"
)
# Of a variable, a column or a file. With many digits in a row it is an id.
_NAME = re.compile(r"(?!.*\d{5})(?:[a-z][a-z\d]*(?:_[a-z\d]+)+|[a-z]+\d+)|.*\.[a-z][a-z\d]{1,7}")


@dataclass(frozen=True, slots=True)
class Figure:
    start: int
    end: int
    readings: tuple[Reading, ...]  # the closest first
    exactly: tuple[float, ...] = ()  # the numbers that it is, without rounding
    is_name: bool = False  # the model may have made it up in its code, as it does for a file that it writes


@dataclass(frozen=True, slots=True)
class _StatedUnits:
    """Factors that are stated once for many figures."""

    of_data: list[float]  # "the table is in thousands"
    of_headings: list[float]  # "Return (%)"


def figures_in(answer: str, request: str = "") -> list[Figure]:
    """Return the figures that need a source, in order. The request may say what the data is counted in."""
    text = exempt.blanked(answer)
    magnitudes = quantities.MAGNITUDES
    of_data = {1 / magnitudes[name] for name in _IN_MAGNITUDE.findall(f"{request} {answer}")}
    of_headings = {magnitudes[name] for name in _HEADING_MAGNITUDE.findall(text)}
    if _IN_PERCENT.search(text):
        of_headings.add(0.01)
    units = _StatedUnits(sorted(of_data), sorted(of_headings))
    found = (_figure(match, units) for match in _FIGURE.finditer(text))
    return [figure for figure in found if figure]


def _figure(match: re.Match[str], units: _StatedUnits) -> Figure | None:
    if place := match["place"]:
        place = place.rstrip(".,;:!?")
        return Figure(
            match.start(), match.start() + len(place), (Identifier(place.lower().lstrip("~/.")),), is_name=True
        )
    if match["date"]:
        return Figure(*match.span("date"), _date(match["date"]))
    if match["time"]:
        return Figure(*match.span("time"), _time(match))
    if match["quantity"]:
        return _quantity(match, units)
    return _identifier(match)


def _date(written: str) -> tuple[Reading, ...]:
    """Return a date's readings.

    A month and its year are often two columns, and then only the year can be recognized.
    """
    dates = moments.of_date(written)
    year, _, day = dates[0].pattern.split("-")
    return (*dates, Interval(int(year), int(year))) if day == "*" else tuple(dates)


def _time(match: re.Match[str]) -> tuple[Reading, ...]:
    """Return a time's readings.

    A full hour may stand for all of that hour, for the end of the one before, or for a column of hours.
    """
    time = moments.of_time(match["time"])
    hour, minute, second = time.pattern.split(":")
    if minute not in ("0", "*") or second != "*":
        return (time,)
    ends_a_range = match.string.endswith((":00–", ":00-", ":00 to ", ":00 and "), 0, match.start())
    hours = [int(hour), int(hour) - 1] if ends_a_range else [int(hour)]
    return time, *(reading for each in hours for reading in (DateOrTime(f"{each}:*:*"), Interval(each, each)))


def _quantity(match: re.Match[str], units: _StatedUnits) -> Figure | None:
    text = match.string
    start = match.start()
    is_scaled = match["unit"] in quantities.MAGNITUDES or match["unit"] in quantities.PERCENT
    end = _end(match, is_scaled)
    numerals = list(quantities.numerals(match["numeral"], match["exponent"] or ""))
    first = numerals[0]
    is_small = first.place == 1 and (first.value == 0 or (first.value <= SMALL and not is_scaled))
    if is_small or exempt.is_convention(text, start, end):
        return None

    factors = _factors(match, units, has_decimals=first.place < 1)
    hedge = _hedge(text, start, end)
    readings: list[Reading] = [each for numeral in numerals for each in quantities.intervals(numeral, hedge, factors)]
    if re.fullmatch(YEAR, match["numeral"], re.VERBOSE):
        as_number = readings if hedge else readings[:1]  # nobody rounds a year
        readings = _year(int(match["numeral"]), is_decade=match["unit"] == "s") + as_number
    if match["ending"] in ("st", "nd", "rd", "th"):
        readings.append(DateOrTime(f"*-*-{first.value:.0f}"))
    exactly = tuple(round(first.value * factor, 12) for factor in factors)
    return Figure(start, end, tuple(readings), exactly)


def _end(match: re.Match[str], is_scaled: bool) -> int:
    """Return where the figure ends. It takes in "1.2 million" and "12ms", but not the unit of "12 ms"."""
    number_end = max(match.end("numeral"), match.end("exponent"))
    unit_is_apart = match.string[number_end : number_end + 1].isspace()
    return number_end if unit_is_apart and not is_scaled else match.end()


def _factors(match: re.Match[str], units: _StatedUnits, has_decimals: bool) -> tuple[float, ...]:
    """Return what the number may have to be multiplied by, to give the one that a result holds."""
    rest_of_range = None if match["unit"] else _REST_OF_RANGE.match(match.string, match.end())
    unit = (rest_of_range or match)["unit"] or ""
    factors = quantities.scales(unit)
    if rest_of_range and unit in quantities.MAGNITUDES:  # "from 900 to 1.2k"
        factors += (1.0,)
    if not unit:  # a whole number is seldom a percentage, and would match too many fractions
        factors += tuple(factor for factor in units.of_headings if factor > 1 or has_decimals)
    return factors + tuple(factors[0] * factor for factor in units.of_data)


def _hedge(text: str, start: int, end: int) -> Hedge:
    if text[end : end + 1] == "+":
        return "over"
    hedge = _HEDGE.search(text, max(0, start - exempt.NEARBY), start)
    return cast(Hedge, hedge.lastgroup) if hedge else ""


def _year(year: int, is_decade: bool) -> list[Reading]:
    return [DateOrTime(f"{year + later}-*-*") for later in range(10 if is_decade else 1)]


def _identifier(match: re.Match[str]) -> Figure | None:
    """Take a word with several digits for an identifier, unless it is a term such as float64 or p95."""
    word = match["word"].lower()
    if sum(map(str.isdigit, word)) < 2 or _TERM.fullmatch(word):
        return None
    without_v = re.sub(r"^v(?=\d)", "", word)
    return Figure(*match.span(), (Identifier(without_v),), is_name=bool(_NAME.fullmatch(match["word"])))
