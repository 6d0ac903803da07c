"""The rules that decide what gets a note, and the notes' words. A library's own module only measures."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from jazz_nb.data_notes.nearest import MOST_QUOTED, SAMPLE, nearest, quoted, twins
from jazz_nb.record.events import DataNote, DataNoteKind

MOST_NOTES = 5  # of a step, on its data. It may get as many again on names
MANY = 0.1  # of a column's values

LABEL = "column or label"

_NAN = re.compile(r"\bnan\b")  # a table prints NaN in any cell that is blank

Shares = Mapping[object, float]  # of each column's values that are missing


@dataclass(frozen=True, slots=True)
class Column:
    """A column's name and length, and those values in its sample that are not missing."""

    name: object
    rows: int
    values: Sequence[object]

    @property
    def title(self) -> str:
        return _title(self.name)

    def quote(self, values: Sequence[object]) -> str:
        return quoted(values, self.name)


class Findings:
    """The notes of one step. A later note of the same subject takes an earlier one's place."""

    def __init__(self) -> None:
        self.statement = -1  # the one that began last
        self._notes: dict[object, DataNote] = {}
        self._compared_in: int | None = None  # the latest statement to compare values since the last filter
        self._misses: list[tuple[Column, object]] = []  # those comparisons that no row met, with the value sought
        self._gaps: dict[str, str] = {}  # how many values were missing in each column that NumPy was given

    @property
    def notes(self) -> tuple[DataNote, ...]:
        return tuple(self._notes.values())

    def dropped(self, before: int, after: int, shares: Callable[[], Shares]) -> None:
        """Rows with missing values were dropped."""
        if 2 * after < before and (gaps := [each for each in shares().items() if each[1]]):
            gaps.sort(key=lambda gap: -gap[1])
            causes = [f"{quoted([name])} ({share:.0%})" for name, share in gaps[:MOST_QUOTED]]
            text = (
                f"Dropping missing values kept {after:,} of {before:,} rows. Most often missing: {', '.join(causes)}."
            )
            self._add("dropped", text, (before, after))

    def compared(self, wanted: Sequence[object] = (), column: Column | None = None) -> None:
        """Values were compared with those wanted. `column` is given if no row met the comparison."""
        self._compared_in = self.statement
        if column is None:
            return
        for value in wanted[:MOST_QUOTED]:
            self._misses = [*self._misses, (column, value)][-MOST_QUOTED:]
            if isinstance(value, str) and (found := twins(value, column.values)):
                text = f"Nothing in {column.title} matches {column.quote([value])}. Nearest: {column.quote(found)}."
                self._add("no_match", text, (column.name, value))

    def checked(self) -> None:
        """A mask was made that compares nothing. The next filter is by that, and not by an earlier statement's."""
        if self._compared_in != self.statement:
            self._compared_in, self._misses = None, []

    def filtered(self, before: int, after: int, shares: Callable[[], Shares]) -> None:
        """Rows were picked by a mask. `shares` are of the columns whose missing values explain it, if any do.

        A filter that compares nothing is a check, as for duplicates, and it is ordinary for that to find nothing.
        """
        has_compared, misses = self._compared_in is not None, self._misses
        self._compared_in, self._misses = None, []
        if after and not has_compared:
            self.dropped(before, after, shares)
        elif before and has_compared and not after:
            text = f"A filter matched none of {before:,} rows."
            for column, value in misses:
                self._notes.pop((column.name, value), None)
                if value not in column.values and (found := nearest(value, column.values)):
                    where = f"a sample of {column.title}" if column.rows > SAMPLE else column.title
                    text += f" Nearest to {column.quote([value])} in {where}: {column.quote(found)}."
            self._add("no_match", text)

    def joined(
        self, how: str, rows: tuple[int, int, int], keys: Callable[[], list[Column]], unmatched: Callable[[], float]
    ) -> None:
        """Two tables were joined. `rows` are of the left, the right and the result, and `keys` are of the first two.

        `unmatched` is the share of the result that has nothing from the right. One row that meets many is ordinary.
        """
        left, right, result = rows
        if how not in ("inner", "left", "right", "outer", "full") or not (left and right):
            return
        text = f"A join of {left:,} rows with {right:,} gave {result:,}"
        # That one side has grown proves that the other's keys repeat, which a sample might not show.
        kept = 1 if how == "right" else 0
        sides = (0, 1) if how in ("outer", "full") else (kept,)
        samples = (keys()[side].values for side in sides)
        if result > left + right or (result > rows[kept] and all(len(set(each)) < len(each) for each in samples)):
            self._add("join", f"{text}: keys repeat on both sides.")
            return
        if how == "inner" and 2 * result < left:
            text += ": most rows on the left found no match."
        elif how == "left" and (share := unmatched()) > 0.5:
            text += f", of which {share:.0%} have no values from the right."
        else:
            return
        ours, theirs = keys()
        known = set(theirs.values)
        lone = [value for value in ours.values if value not in known]
        if how == "left" and 2 * (len(ours.values) - len(lone)) >= min(left, SAMPLE):  # they matched rows with gaps
            return
        if known and lone:
            where = "in a sample of the right" if right > SAMPLE else "on the right"
            text += f" Nearest to {ours.quote(lone[:1])} {where}: {theirs.quote(nearest(lone[0], theirs.values))}."
        self._add("join", text)

    def converted(self, column: Column, lost: Sequence[object]) -> None:
        """A column was converted, and these of its sampled values became missing."""
        if len(lost) >= max(2, MANY * len(column.values)):
            count = f"{len(lost):,} of {len(column.values):,}"
            count = f"about {len(lost) / len(column.values):.0%} of the" if column.rows > SAMPLE else count
            examples = column.quote(list(dict.fromkeys(lost)))
            self._add("converted", f"A conversion made {count} values in {column.title} missing, such as {examples}.")

    def passed_on(self, name: object, missing: int, rows: int) -> None:
        """A column was handed to NumPy, as by scipy. There one missing value is enough to make a result nan."""
        if missing:
            self._gaps[_title(name)] = f"{missing:,} of {rows:,}"

    def showed(self, text: str) -> None:
        if self._gaps and _NAN.search(text):
            causes = [f"{title} ({count})" for title, count in list(self._gaps.items())[-MOST_QUOTED:]]
            self._add("nan", f"A result is nan. Missing values were not dropped from {', '.join(causes)}.", "nan")

    def missed(self, noun: str, wanted: object, found: Sequence[object], module: str = "") -> None:
        """The code asked for a name that is not there. `found` are the nearest real ones, and `module` has that one."""
        hint = f" Nearest: {quoted(found)}." if found else ""
        if module:
            hint += f" The module {quoted([module])} has one."
        if noun == LABEL and type(wanted) is int and all(isinstance(each, str) for each in found):
            hint += f" For a position, write .iloc[{wanted}]."  # before pandas 3, `[0]` fell back to that
        self._add("name", f"There is no {noun} {quoted([wanted])}.{hint}")

    def _add(self, kind: DataNoteKind, text: str, subject: object = None) -> None:
        if sum((note.kind == "name") == (kind == "name") for note in self.notes) < MOST_NOTES:
            self._notes[subject or text] = DataNote(kind=kind, text=text, statement=self.statement)


def _title(name: object) -> str:
    return "the column" if name in (None, "") else quoted([name])
