"""Traces each figure of an answer to where the run first saw it.

Theory of operation
-------------------
A *figure* is a number, a date, a time or an identifier in an answer. It can stand for several things, its *readings*:
"66.7%" is about 66.7 or about 0.667, and "4 March" is any date that ends in 03-04. `figures` finds them.

A *passage* is a text that the run has seen or written. Passages are read once, in the order in which they came, and
`sightings` notes the first that holds each reading. The earliest sighting of a figure decides:

    in a result         traced to that step
    in the request      traced, with no step to lead to
    in the model's own  untraced: it typed the figure before anything had shown it, so that what came
    code or arguments   later may be an echo
    none                untraced

A round number that code only works with, such as the 30 of `df[df.age > 30]`, is a choice and claims nothing. It needs
no source; see `typed`.

Time is linear in the passages and memory does not grow with them, since a passage comes in pieces and each number in it
costs one binary search.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from jazz_nb.answers.figures import Figure, figures_in
from jazz_nb.answers.readings import DateOrTime
from jazz_nb.answers.sightings import Sightings
from jazz_nb.record.events import TracedFigure

__all__ = ["Figure", "Passage", "figures_in", "trace", "unseen"]


@dataclass(frozen=True, slots=True)
class Passage:
    pieces: Iterable[str]  # cut between words
    step: int | None = None
    typed: bool = False  # by the model
    choices: frozenset[float | DateOrTime] = frozenset()


def trace(figures: Sequence[Figure], passages: Iterable[Passage]) -> list[TracedFigure]:
    """Return the verdict on each figure, in order. Those that turn out to need no source are left out."""
    sightings = Sightings(reading for figure in figures for reading in figure.readings)
    read: list[Passage] = []
    choices: set[float | DateOrTime] = set()
    for passage in passages:
        for piece in passage.pieces:
            sightings.note(piece, len(read))
        read.append(passage)
        choices |= passage.choices
    verdicts = (_verdict(figure, sightings, read, choices) for figure in figures)
    return [verdict for verdict in verdicts if verdict]


def unseen(text: str, printed: str) -> list[str]:
    """Return the figures of a text that another does not show."""
    return [text[each.start : each.end] for each in trace(figures_in(text), [Passage([printed])]) if not each.seen]


def _verdict(
    figure: Figure, sightings: Sightings, read: Sequence[Passage], choices: set[float | DateOrTime]
) -> TracedFigure | None:
    firsts = [first for first in map(sightings.first, figure.readings) if first is not None]
    if firsts and not read[min(firsts)].typed:
        closest = next(read[first] for first in firsts if not read[first].typed)
        return TracedFigure(start=figure.start, end=figure.end, seen=True, step=closest.step)
    if (figure.is_name and firsts) or choices.intersection(figure.exactly or figure.readings):
        return None
    return TracedFigure(start=figure.start, end=figure.end, seen=False)
