"""Numbers as people write them: with separators, exponents and magnitudes, and rounded."""

import re
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple

from babel.numbers import get_decimal_symbol, parse_decimal

from jazz_nb.answers import languages

EXPONENT = r"""(?:
      [eE] [-+−]? \d{1,3} (?!\w)
    | \s? (?:[×x*·]|\\times|\\cdot) \s? 10 (?: (?:\^|\*\*) [{(]? [-+−]? \d{1,3} [})]? | ⁻? [⁰¹²³⁴⁵⁶⁷⁸⁹]{1,3} )
)"""
PERCENT = (1.0, 0.01)  # a result may hold the percentage, or the share

_FLOAT_ERROR = 1e-13
_AS_ASCII = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−", "0123456789--")


class Interval(NamedTuple):
    """Any number between two bounds, whatever its sign: "fell 28%" is a fair way to write -0.28."""

    low: float
    high: float


class Numeral(NamedTuple):
    value: float
    place: float  # what its last digit is worth

    def times(self, factor: float) -> list[Interval]:
        """Return the number itself, and then all that a person may have rounded to it."""
        bounds = (self.value, self.value), (self.value - self.place / 2, self.value + self.place / 2)
        return [Interval(low * factor * (1 - _FLOAT_ERROR), high * factor * (1 + _FLOAT_ERROR)) for low, high in bounds]


@cache
def numeral_pattern() -> str:
    return rf"""(?:
          \d{{1,3}} (?: (?:,|\{{,\}}) \d\d ){{0,4}} (?: (?:,|\{{,\}}) \d{{3}} ){{1,8}} (?!\d) (?:\.\d++)?   # 1,23,456
        | \d{{1,3}} (?: (?:\.\d{{3}}){{1,8}} ,\d++ | (?:\.\d{{3}}){{2,8}} (?!\d) )                           # 1.234,5
        | \d{{1,3}} (?: [{languages.spacers()}] \d{{3}} ){{1,8}} (?!\d) (?:[.,]\d++)?                        # 1'234.5
        | \d{{1,3}} (?: [ ]\d{{3}} ){{1,8}} (?: ,\d++ | (?=\s€) )                                            # 1 234,5
        | (?<!\[) (?<!\d,) \d++ ,\d++ (?!,\d|\.\d)                                            # 29,2 but not [12,15]
        | \d++ (?:\.\d++)? | \.\d++
    )"""


@cache
def unit_pattern() -> str:
    """Return the pattern of a magnitude or a percentage. Scripts that have no spaces need none after one."""
    words = sorted([*languages.magnitudes(), *languages.percent_words()], key=len, reverse=True)
    spelled = (re.escape(word).replace(r"\ ", r"\s") for word in words)
    any_case = (f"(?i:{pattern}s?)" if len(word) > 2 else pattern for word, pattern in zip(words, spelled, strict=True))
    return rf"(?:{'|'.join(any_case)})(?:(?![^\W\d])|(?<=[%\uff05\u0e00-\u0e7f\u3000-\ud7af]))"


def factors(unit: str) -> tuple[float, ...]:
    """Return what leads from a number with this unit to the number that a result may hold."""
    word = " ".join(unit.split())
    known = (languages.magnitudes().get(each) for each in (word, word.lower(), word.lower().removesuffix("s")))
    return next(filter(None, known), PERCENT) if unit else (1.0,)


@lru_cache(maxsize=4096)
def numerals(written: str, exponent: str = "") -> tuple[Numeral, ...]:
    """Return what the digits mean by each convention that allows them. Much of the world reads 1,234 as 1.234."""
    digits = re.sub(r"[^\d.,]", "", written)[:100]
    power = re.search(r"-?\d+(?=\D*$)", re.sub(r"^\D*10(?=\D)", "", exponent).translate(_AS_ASCII))
    scale = float(f"1e{power[0]}") if power else 1.0
    found = []
    for locale in languages.conventions():
        with suppress(ValueError, ArithmeticError):
            whole, _, decimals = digits.partition(get_decimal_symbol(locale))
            units = parse_decimal(whole or "0", locale, strict=True)
            found.append(Numeral(float(f"{units}.{decimals}") * scale, _place(str(units), decimals) * scale))
    return tuple(dict.fromkeys(found))


def is_round(number: float) -> bool:
    """People choose 30, 0.25 and 1,500, but not 812.44."""
    return abs(number) < 1e15 and float(f"{number:.2g}") == number


def _place(whole: str, decimals: str) -> float:
    """The zeros of 49,500 stand for digits that were rounded away. 200 and 5,000 may as well be counts."""
    significant = whole.rstrip("0")
    looks_rounded = not decimals and len(whole) > 3 and len(significant) > 1
    return float(f"1e{len(whole) - len(significant) if looks_rounded else -len(decimals)}")
