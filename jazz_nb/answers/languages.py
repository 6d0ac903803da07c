"""How the world's languages write numbers and months, from Unicode's CLDR. It is read when it is first needed."""

import re
from functools import cache

from babel import Locale
from babel.numbers import get_decimal_symbol, get_group_symbol
from babel.units import format_unit

# Where two have a word in common, the first decides what it means. To read all that CLDR has would take seconds.
LANGUAGES = (
    *("en", "en_IN", "de", "de_CH", "fr", "es", "pt", "it", "nl", "sv", "da", "nb", "fi", "pl", "cs", "ro", "hu", "el"),
    *("ru", "uk", "tr", "ar", "he", "fa", "hi", "bn", "th", "vi", "id", "ko", "ja", "zh", "zh_Hant"),
)
# CLDR lacks these. Two are other words as well, so they may also leave the number as it is.
_INFORMAL = {"k": (1e3,), "mn": (1e6,), "MM": (1e6,), "bn": (1e9,), "Cr": (1e7,), "m": (1.0, 1e6), "bin": (1.0, 1e3)}


@cache
def magnitudes() -> dict[str, tuple[float, ...]]:
    """Return what each word after a number multiplies it by. A word of three letters or more is in lower case."""
    found: dict[str, tuple[float, ...]] = dict(_INFORMAL)
    for locale in _locales():
        for plurals in locale.compact_decimal_formats.values():
            for size, written in (pair for patterns in plurals.values() for pair in patterns.items()):
                word = " ".join(re.sub("[0'.]", "", written.pattern).split())
                is_distinct = len(word) > 2 or not word.isascii() or str(locale) == "en"  # "L" may be litres
                if word and is_distinct and written.pattern.count("0") == 1:
                    found.setdefault(word.lower() if len(word) > 2 else word, (float(size),))
    return found


@cache
def percent_words() -> set[str]:
    formal = {format_unit("", "concentr-percent", locale=locale).strip() for locale in _locales()} - {""}
    return formal | {"%", "\uff05", "\\%", "per cent", "percentage", "pp", "point"}


@cache
def conventions() -> list[Locale]:
    """Return one language for each way to write a number with points and commas."""
    ways = {
        (get_group_symbol(each), get_decimal_symbol(each), each.decimal_formats[None].grouping): each
        for each in reversed(_locales())
    }
    return [locale for locale in _locales() if locale in ways.values() and get_group_symbol(locale) in ",."]


@cache
def spacers() -> str:
    """Return the separators that can only part groups of digits, such as a narrow space."""
    return "".join(sorted({*map(get_group_symbol, _locales()), "'", "’", "\u2009"} - {",", "."}))


@cache
def months(only_english: bool = False) -> dict[str, int]:
    """Return the number of each month, by its names. Only English has short ones, since others are often words too."""
    locales = _locales()[:1] if only_english else _locales()
    tables = [locale.months[context]["wide"] for locale in locales for context in ("format", "stand-alone")]
    tables += [locales[0].months["format"]["abbreviated"], {9: "Sept"}]
    return {
        name: number for table in reversed(tables) for number, name in table.items() if not re.search(r"[\d ]", name)
    }


@cache
def _locales() -> list[Locale]:
    return [Locale.parse(language) for language in LANGUAGES]
