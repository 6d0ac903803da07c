"""Finds the figures of an answer, and what each can stand for."""

import re
from dataclasses import dataclass
from functools import cache

from jazz_nb.answers import exempt, moments, quantities
from jazz_nb.answers.moments import TIME, YEAR, DateOrTime
from jazz_nb.answers.quantities import EXPONENT, PERCENT, Interval

SMALL = 10  # anyone can count this far by looking

Reading = Interval | DateOrTime | str  # the last is an identifier, in lower case

_TERM = re.compile(
    r"(?:u?int|float|complex|datetime|timedelta|utf|sha|aes|iso|rfc|covid|latin|cp|base|log|top|last|pm?)-?[\d.-]+"
    r"|(?:mid|early|late|pre|post)-\d+s?|x86(?:_64)?|(?:amd|arm|aarch)64"
)
_REST_OF_A_BAND = re.compile(r"[-–]\d|\+")
# Of a variable, a column or a file. With many digits in a row it is an id.
_NAME = re.compile(r"(?!.*\d{5})(?:[a-z][a-z\d]*(?:_[a-z\d]+)+|[a-z]+\d+)|.*\.[a-z][a-z\d]{1,7}")


@dataclass(frozen=True, slots=True)
class Figure:
    start: int
    end: int
    readings: tuple[Reading, ...]  # the closest first
    exactly: tuple[float, ...] = ()  # the numbers that it is, without rounding
    is_name: bool = False  # the model may have made it up in its code, as it does for a file that it writes

    @property
    def value(self) -> float | Reading:
        return (self.exactly or self.readings)[0]


def figures_in(text: str) -> list[Figure]:
    """Return the figures that need a source, in order."""
    text, proposals = exempt.blanked(text)
    if not re.search(r"\d|/.*/", text):  # which spares reading CLDR
        return []
    headings = re.findall(rf"\([$€£]?({quantities.unit_pattern()})\)", text)  # as in "Revenue ($k)"
    in_tables = tuple(dict.fromkeys(factor for unit in headings for factor in quantities.factors(unit)))
    found = filter(None, (_figure(match, in_tables) for match in _pattern().finditer(text)))
    return [each for each in found if not (each.start in proposals and exempt.is_a_setting(each.exactly))]


@cache
def _pattern() -> re.Pattern[str]:
    numeral, unit = quantities.numeral_pattern(), quantities.unit_pattern()
    return re.compile(
        rf"""(?: (?<![A-Za-z\d]) | (?<=\dT) ) (?<![A-Za-z\d]_) (?<!\d\.) (?:
              (?P<place> https?://[^\s<>()\[\]`*"']++ | (?<![\w/.])~?(?:/[A-Za-z.][\w.-]*+)(?:/[\w.-]++)++ )
            | (?P<date> {moments.date_pattern()} ) (?:T(?=\d))?
            | (?P<time> {TIME} ) (?: Z | \+\d\d:\d\d )?
            | (?P<quantity>
                  (?:(?<![\w%)])[-+−])? [$€£¥₹]? (?P<numeral>{numeral}) (?P<exponent>{EXPONENT})?
                  (?: \s?(?P<unit>{unit}) | (?P<ending>[A-Za-z]{{1,4}}) )?
                  (?! [A-Za-z] | (?<![^\x00-\x7f])\d | _\w | \.\d | -[\da-f]{{4}}-[\da-f]{{4}} )
              )
              (?= \s?(?:[-–—/±]|→|[^\W\d]{{1,3}}\.?)\s?[$€£]?{numeral}\s?(?P<unit_of_range>{unit}) )?
            | (?P<word> [A-Za-z\d]++ (?: [-_.][A-Za-z\d]++ )*+ )
        )""",
        re.VERBOSE,
    )


def _figure(match: re.Match[str], in_tables: tuple[float, ...]) -> Figure | None:
    if place := match["place"]:
        place = place.rstrip(".,;:!?")
        return Figure(match.start(), match.start() + len(place), (place.lower().lstrip("~/."),), is_name=True)
    if match["date"]:
        return Figure(*match.span("date"), _date(match["date"]))
    if match["time"]:
        return Figure(*match.span("time"), _time(match))
    if match["quantity"]:
        return _quantity(match, in_tables)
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


def _quantity(match: re.Match[str], in_tables: tuple[float, ...]) -> Figure | None:
    numerals = quantities.numerals(match["numeral"], match["exponent"] or "")
    if not numerals or exempt.is_convention(match.string, *match.span()):
        return None
    first = numerals[0]
    is_scaled = match["unit"] not in (None, "m", "point", "points")
    if first.place == 1 and (first.value == 0 or (first.value <= SMALL and not is_scaled)):
        return None
    factors = _factors(match, in_tables, has_decimals=first.place < 1)
    readings: list[Reading] = [each for numeral in numerals for factor in factors for each in numeral.times(factor)]
    if not match["unit"] and re.fullmatch(YEAR, match["numeral"], re.VERBOSE):  # nobody rounds a year
        years = range(10 if match["ending"] == "s" else 1)  # as in "the 1970s"
        readings = [*(DateOrTime(f"{int(match['numeral']) + later}-*-*") for later in years), readings[0]]
    if match["numeral"].count(".") > 1:  # 10.190.173.170 is likelier an address than ten billion
        readings.append(match["numeral"])
    if match["ending"] in ("st", "nd", "rd", "th"):
        readings.append(DateOrTime(f"*-*-{first.value:.0f}"))
    exactly = [round(first.value * factor, 12) for factor in factors]
    if first.place == 1 and _REST_OF_A_BAND.match(match.string, match.end()):  # 31–60 is what a cut at 30 leaves
        exactly.append(first.value - 1)
    return Figure(*match.span(), tuple(readings), tuple(exactly))


def _factors(match: re.Match[str], in_tables: tuple[float, ...], has_decimals: bool) -> tuple[float, ...]:
    """Return what the number may have to be multiplied by. A range or a table may state its unit once."""
    if match["unit"]:
        return quantities.factors(match["unit"])
    factors = (1.0, *quantities.factors(match["unit_of_range"] or ""))
    if match.string.startswith("|", match.string.rfind("\n", 0, match.start()) + 1):
        factors += in_tables + (PERCENT if has_decimals else ())  # a whole number would match too many shares
    return tuple(dict.fromkeys(factors))


def _identifier(match: re.Match[str]) -> Figure | None:
    """Take a word with several digits for an identifier, unless it is a term such as float64 or p95."""
    word = match["word"].lower()
    if sum(map(str.isdigit, word)) < 2 or _TERM.fullmatch(word):
        return None
    without_v = re.sub(r"^v(?=\d)", "", word)
    return Figure(*match.span(), (without_v,), is_name=bool(_NAME.fullmatch(match["word"])))
