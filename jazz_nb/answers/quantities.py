"""Numbers as people write them: with separators, exponents, magnitudes and units, and rounded."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from jazz_nb.answers.readings import Interval

Hedge = Literal["", "about", "over", "under"]

NUMERAL = r"""(?:
      \d{1,3} (?: (?:,|\{,\}) \d\d ){0,4} (?: (?:,|\{,\}) \d{3} ){1,8} (?!\d) (?:\.\d++)?     # 1,234.5 and 1,23,456
    | \d{1,3} (?: (?:\.\d{3}){1,8} ,\d++ | (?:\.\d{3}){2,8} (?!\d) )                          # 1.234,5
    | \d{1,3} (?: [\u00a0\u202f\u2009'’] \d{3} ){1,8} (?!\d) (?:[.,]\d++)?                    # 1'234.5
    | \d{1,3} (?: [ ]\d{3} ){1,8} (?: ,\d++ | (?=\s€) )                                       # 1 234,5
    | (?<!\[) (?<!\d,) \d++ ,\d++ (?!,\d|\.\d)                                                # 29,2 but not [12,15]
    | \d++ (?:\.\d++)? | \.\d++
)"""
EXPONENT = r"""(?:
      [eE] [-+−]? \d{1,3} (?!\w)
    | \s? (?:[×x*·]|\\times|\\cdot) \s? 10 (?: (?:\^|\*\*) [{(]? [-+−]? \d{1,3} [})]? | ⁻? [⁰¹²³⁴⁵⁶⁷⁸⁹]{1,3} )
)"""

MAGNITUDES = {
    **dict.fromkeys(("k", "K", "thousand"), 1e3),
    **dict.fromkeys(("M", "mn", "MM", "Mio", "million"), 1e6),
    **dict.fromkeys(("B", "bn", "Mrd", "billion"), 1e9),
    **dict.fromkeys(("T", "trillion"), 1e12),
}
PERCENT = ("%", "\\%", "percent", "per cent")
# For each unit, how many of the units that data is often kept in make one of it.
CONVERSIONS: dict[str, tuple[float, ...]] = {
    **dict.fromkeys((*PERCENT, "percentage", "pp", "points"), (1e-2,)),
    **dict.fromkeys(("bp", "bps", "basis"), (1e-4, 1e-2)),
    **dict.fromkeys(("µs", "μs", "microseconds"), (1e-6, 1e-3)),
    **dict.fromkeys(("ms", "milliseconds"), (1e-3, 1e3)),
    **dict.fromkeys(("s", "sec", "secs", "seconds"), (1e3,)),
    **dict.fromkeys(("min", "mins", "minutes"), (60, 6e4)),
    **dict.fromkeys(("h", "hrs", "hours"), (60, 3600, 3.6e6)),
    **dict.fromkeys(("days",), (24, 86400)),
    **dict.fromkeys(("kB", "KB", "KiB"), (1e3, 2**10)),
    **dict.fromkeys(("MB", "MiB"), (1e6, 2**20, 1e3, 2**10)),
    **dict.fromkeys(("GB", "GiB"), (1e9, 2**30, 1e3, 2**10)),
    **dict.fromkeys(("TB", "TiB"), (1e12, 2**40, 1e3, 2**10)),
    **dict.fromkeys(("kg", "km"), (1e3,)),
    "m": (1e6,),  # metres or millions
}
UNIT = rf"(?:{'|'.join(map(re.escape, sorted(MAGNITUDES | CONVERSIONS, key=len, reverse=True)))})(?![^\W\d])"

WIDEST_ROUNDING = 0.1  # "about 100" is not 149
_FLOAT_ERROR = 1e-13
_AS_ASCII = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−", "0123456789--")


class Numeral(NamedTuple):
    value: float
    place: float  # what its last digit is worth
    zeros: int  # at the end of a whole number, where they may stand for digits that were rounded away


def numerals(written: str, exponent: str = "") -> Iterator[Numeral]:
    """Yield what the digits can mean. Only 1.234 is in doubt, because much of the world writes thousands so."""
    digits = re.sub(r"[^\d.,]", "", written)
    power = re.search(r"-?\d+(?=\D*$)", re.sub(r"^\D*10(?=\D)", "", exponent).translate(_AS_ASCII))
    scale = float(f"1e{power[0]}") if power else 1.0
    is_grouped = re.fullmatch(r"[1-9]\d{0,2}(?:(?:,\d\d)*(?:,\d{3})+|(?:\.\d{3})+)", digits)
    if not is_grouped or digits.count(".") == 1:
        whole, *decimals = re.split(r"[.,](?=\d+$)", digits)
        yield _numeral(whole, "".join(decimals), scale)
    if is_grouped:
        yield _numeral(digits, "", scale)


def _numeral(whole: str, decimals: str, scale: float) -> Numeral:
    whole = re.sub(r"\D", "", whole)
    zeros = 0 if decimals else len(whole) - len(whole.rstrip("0"))
    return Numeral(float(f"0{whole}.{decimals}") * scale, float(f"1e-{len(decimals)}") * scale, min(zeros, 300))


def scales(unit: str) -> tuple[float, ...]:
    """Return the factors that lead from a number with this unit to the number that a result may hold."""
    return (MAGNITUDES[unit],) if unit in MAGNITUDES else (1.0, *CONVERSIONS.get(unit, ()))


def intervals(numeral: Numeral, hedge: Hedge, factors: tuple[float, ...]) -> list[Interval]:
    """Return the numbers that a person may have written so, the closest first."""
    value = numeral.value
    place = numeral.place
    coarse = place * 10.0**numeral.zeros
    if hedge or (value >= 1000 * place and value >= 10 * coarse):  # 49,500 looks rounded, but 200 may be a count
        place = max(place, min(coarse, 2 * WIDEST_ROUNDING * value))
    low = value - (place if hedge == "under" else place / 2)
    high = value + (place if hedge == "over" else place / 2)
    bounds = [(value * factors[0], value * factors[0]), *((low * factor, high * factor) for factor in factors)]
    return [Interval(low * (1 - _FLOAT_ERROR), high * (1 + _FLOAT_ERROR)) for low, high in bounds]
