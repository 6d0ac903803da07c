"""Readers for values as people type them. Each raises a ValueError that says what it takes."""

import json
import math
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import TypeVar

T = TypeVar("T")

_NUMBER = r"(?:[1-9]\d{0,2}(?:[,_\s]\d{3})+|\d+)(?:\.\d*)?(?:e-?\d{1,2})?|\.\d+"
_SECONDS = {
    word: Decimal(seconds)
    for words, seconds in {
        "ms millisecond milliseconds": "0.001",
        "s sec secs second seconds": "1",
        "m min mins minute minutes": "60",
        "h hr hrs hour hours": "3600",
        "d day days": "86400",
    }.items()
    for word in words.split()
}
_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}


def is_none(value: object) -> bool:
    return value is None or (isinstance(value, str) and value.strip().lower() in ("none", "null", "off", "unlimited"))


def optional(read: Callable[[object], T], otherwise: T | None = None) -> Callable[[object], T | None]:
    return lambda value: otherwise if is_none(value) else read(value)


def positive(read: Callable[[object], float]) -> Callable[[object], float]:
    def checked(value: object) -> float:
        if (number := read(value)) <= 0:
            raise ValueError("it must be more than 0")
        return number

    return checked


def count(value: object) -> int:
    takes = "it takes a whole number, such as 500 or 200k"
    number = _quantity(value, {"": 1, "k": 10**3, "m": 10**6}, takes)
    if number != int(number):
        raise ValueError(takes)
    return int(number)


def duration(value: object) -> float:
    if hasattr(value, "total_seconds"):
        value = value.total_seconds()
    parts = re.split(r"(?<=[a-df-z])\s*(?=\d)", value.strip().lower()) if isinstance(value, str) else [value]
    units = _SECONDS if len(parts) > 1 else _SECONDS | {"": Decimal(1)}  # "1h30" could mean either
    return float(sum(_quantity(part, units, "it takes a duration, such as 90, 30m or 1.5h") for part in parts))


def dollars(value: object) -> float:
    if isinstance(value, str):
        value = value.strip().removeprefix("$")
    return float(_quantity(value, {"": 1, "$": 1, "usd": 1}, "it takes US dollars, such as 2 or $0.50"))


def share(value: object) -> float:
    takes = "it takes a share between 0 and 1, such as 0.65 or 65%"
    number = _quantity(value, {"": 1, "%": Decimal("0.01")}, takes)
    if not 0 < number < 1:
        raise ValueError(takes)
    return float(number)


def size(value: object) -> int:
    return int(_quantity(value, _BYTES, "it takes a size, such as 500MB or 1GB"))


def switch(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("yes", "y", "true", "on", "1", "no", "n", "false", "off", "0"):
        raise ValueError("it takes yes or no")
    return word in ("yes", "y", "true", "on", "1")


def choice(*words: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        if (word := str(value).strip().lower()) not in words:
            raise ValueError(f"it takes {', '.join(words[:-1])} or {words[-1]}")
        return word

    return read


def remarks(value: object) -> str | None:
    return None if isinstance(value, str) and not value.strip() else text(value)


def text(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("it takes some text")
    return value.strip()


def url(value: object) -> str:
    if not re.match(r"(?i)https?://\S+$", address := text(value)):
        raise ValueError("it takes a URL, such as http://localhost:8000/v1")
    return address


def names(value: object) -> tuple[str, ...]:
    if isinstance(value, str):
        value = _json(value) if value.lstrip().startswith("[") else value.split(",")
    if not isinstance(value, list | tuple | set) or not all(isinstance(item, str) for item in value):
        raise ValueError("it takes a list, or names with commas between them")
    return tuple(item.replace("\N{NO-BREAK SPACE}", " ").strip() for item in value if item.strip())


def table(value: object) -> dict[str, object]:
    if isinstance(value, str):
        value = _json(value)
    if not isinstance(value, Mapping):
        raise ValueError("it takes a dict, or a JSON object")
    return {str(key): item for key, item in value.items()}


def _json(source: str) -> object:
    try:
        return json.loads(source)
    except (ValueError, RecursionError):
        raise ValueError("it is not valid JSON, which wants double quotes around each name") from None


def _quantity(value: object, units: Mapping[str, Decimal | int], takes: str) -> Decimal:
    if isinstance(value, float) and math.isfinite(value):
        value = f"{Decimal(str(value)):f}"
    match = re.fullmatch(rf"({_NUMBER})\s*([a-z%$]*)", str(value).strip().lower())
    if not match or match[2] not in units:
        raise ValueError(takes)
    return Decimal(re.sub(r"[,_\s]", "", match[1])) * units[match[2]]
