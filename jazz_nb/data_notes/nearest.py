"""Finds the real names or values that are nearest to a wrong one, and quotes them."""

import difflib
import heapq
import random
from collections.abc import Iterable, Sequence
from datetime import date
from functools import lru_cache, partial
from itertools import pairwise
from numbers import Real
from typing import Any

from jazz_nb import masking
from jazz_nb.common import prompts
from jazz_nb.common.formatting import clip, printable
from jazz_nb.masking.secrets import mask

SAMPLE = 5_000  # rows
MOST_QUOTED = 3
MOST_RANKED = 300  # candidates, by the slow measure of likeness
ALIKE = 0.65  # by difflib's ratio
LONGEST = 80  # characters of a value


@lru_cache(maxsize=16)
def sampled(rows: int) -> list[int]:
    """Return the positions to read of so many rows. Even steps would fall in with data that repeats."""
    return sorted(random.Random(0).sample(range(rows), SAMPLE)) if rows > SAMPLE else list(range(rows))


def twins(wanted: object, real: Iterable[object]) -> list[object]:
    """Return those that differ from it only in letter case, in spacing, in quotes around it, or in being text."""
    plain = _plain(wanted)
    return [each for each in dict.fromkeys(real) if _plain(each) == plain and each != wanted][:MOST_QUOTED]


def nearest(wanted: Any, real: Iterable[Any], only_alike: bool = False) -> list[object]:
    """Rank numbers and times by their distance. Of others, prefer its twins, then those that begin with it.

    Failing those, return the ones whose text is most alike.
    """
    real = list(dict.fromkeys(real))
    if all(_have_a_distance(type(wanted), kind) for kind in set(map(type, real))):
        return heapq.nsmallest(MOST_QUOTED, real, key=lambda each: abs(each - wanted))
    if found := twins(wanted, real):
        return found
    plain, by_text = _plain(wanted), {_plain(each): each for each in real}
    if not only_alike and (longer := [by_text[text] for text in by_text if text.startswith(plain)]):
        return longer[:MOST_QUOTED]
    pairs = set(pairwise(plain))
    likely = heapq.nlargest(MOST_RANKED, by_text, key=lambda text: len(pairs.intersection(pairwise(text))))
    closest = partial(difflib.get_close_matches, plain, likely, MOST_QUOTED)
    return [by_text[text] for text in closest(ALIKE) or ([] if only_alike else closest(0))]


def quoted(values: Sequence[object], column: object = "") -> str:
    """Write the first few as code would, with their spaces. The column's name may say that they are secrets."""

    def quote(value: object) -> str:
        if masking.is_secret(str(column), str(value)):
            return prompts.MASKED
        text = clip(mask(str(value)), LONGEST)
        return repr(text) if isinstance(value, str) else printable(text).replace("\n", " ")

    return ", ".join(map(quote, values[:MOST_QUOTED]))


def _plain(value: object) -> str:
    return "".join(str(value)[:LONGEST].casefold().replace("_", " ").strip("\ufeff '\"").split())


def _have_a_distance(*kinds: type) -> bool:
    return any(all(issubclass(kind, family) for kind in kinds) for family in (Real, date))
