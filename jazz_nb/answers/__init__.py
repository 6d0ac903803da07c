"""Checked answers: each figure of an answer is computed, seen or marked.

Theory of operation
-------------------
A *figure* is a number, a date, a time or an identifier. One that an expression gives is *computed*: `expressions` finds
those, and `evaluation` runs them. One that the model typed is a weaker claim. All that can be said of it is whether the
model had *seen* it, and this module traces that.

A figure can stand for several things, its *readings*: "66.7%" is about 66.7 or about 0.667, and "4 March" is any date
that ends in 03-04. They are sought in the *passages* that the model was sent, the latest first, and the line that
matches is kept, so that a reader can tell a match by chance. Two things are known of the model's own calls:

    an echo     is a value that it typed. From then on, a result that shows that value is no evidence
    a choice    is a round number that its code works with, such as the 30 of `df[df.age > 30]`. It claims nothing

    figures, exempt         the figures of a text, and what needs no source
    quantities, moments     numbers, dates and times, as people write them
    passages, typed         what a result shows, and what a call spells out
    evidence                all of that for one run
"""

from collections.abc import Sequence
from functools import partial

from jazz_nb.answers.figures import Figure, figures_in
from jazz_nb.answers.passages import Echoes, Passage
from jazz_nb.answers.typed import Typed
from jazz_nb.record.events import TracedFigure

__all__ = ["Figure", "Passage", "Typed", "figures_in", "trace", "unseen"]


def trace(figures: Sequence[Figure], history: Sequence[Passage | Typed]) -> list[TracedFigure]:
    """Return the verdict on each figure, in order. `history` is oldest first."""
    if not figures:
        return []
    calls = {age: each for age, each in enumerate(history) if isinstance(each, Typed)}
    echoes = Echoes({age: call.spelled for age, call in calls.items()})
    verdicts: dict[Figure, TracedFigure] = {}
    pending = list(figures)
    for age, passage in reversed(list(enumerate(history))):
        if pending and isinstance(passage, Passage):
            verdicts |= passage.sightings(pending, partial(echoes.were_typed, before=age))
            pending = [figure for figure in pending if figure not in verdicts]
    for call in calls.values():
        verdicts |= call.choices_among(pending)
    return [verdicts.get(each) or TracedFigure(start=each.start, end=each.end, seen=False) for each in figures]


def unseen(text: str, printed: str) -> list[str]:
    """Return the figures of a text that another does not show."""
    return [text[each.start : each.end] for each in trace(figures_in(text), [Passage(printed)]) if not each.seen]
