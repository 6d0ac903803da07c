"""What a figure can stand for."""

from typing import NamedTuple


class Interval(NamedTuple):
    """Any number between two bounds, whatever its sign: "fell 28%" is a fair way to write -0.28."""

    low: float
    high: float


class DateOrTime(NamedTuple):
    """A date or a time, with `*` for each part that is left open, such as `*-3-4` or `14:5:*`."""

    pattern: str


class Identifier(NamedTuple):
    """An identifier, in lower case."""

    text: str


Reading = Interval | DateOrTime | Identifier
