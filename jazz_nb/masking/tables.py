"""Finds the secrets in a printed table by their heading. A column is printed in one of three ways:

delimited: CSV, Markdown, psql, polars     aligned: pandas, kubectl     by itself: a list, a Series
user,password                                user  password             'password': ['hunter2', …]
ann,hunter2                                0  ann   hunter2
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jazz_nb.masking import names, shapes
from jazz_nb.masking.shapes import HEAD, SHORTEST, Span

Cell = tuple[int, int, str]  # its start, its end and its heading
Column = tuple[int, int]  # a cell's number and how many its line has, or its edge and how long its line is

MOST_SEEN = 500_000
FEW = 100

_LINE = re.compile(r"(?m)^[^\r\n]*")
_DELIMITED = {
    signs: re.compile(rf'(?:^|[{signs}]) *+(?:"((?:[^"]|"")*+)"|([^{signs}]*+))') for signs in ("|│┆", *"\t;,")
}
_HEADINGS = re.compile(r"""(?:[|│┆\t;" ./()#%\\-]|,(?! )|[^\W\d]++\d{0,2}+(?!\w))++""")  # words, unlike data or code
_LIST_IN_CODE = re.compile(r" [^|│┆\t]*|.*,")
_ALIGNED = re.compile(r" ++(?:\w+ \w+|\S.*  \S.*)|[A-Z][A-Z_ -]*  [A-Z_ -]+")  # unlike indented prose or code
_LISTED = re.compile(r""": (?<=['"]: )(?:\[|\{\d+: )(?=['"])[^\]}]*+""")
_QUOTED_WORD = re.compile(r"""(['"])(\S{1,200}?)\1(?=,|$)""")
_SERIES_FOOTER = re.compile(r"\nName: ([^,\n]{1,60}), (?:Length: \d+, )?dtype: ")
_SERIES_ROW = re.compile(r"\S*+ {3,}+(\S.*)")
_COUNT = re.compile(r"-?\d{1,7}|-?\d*\.[\de+-]+")
_WORD_START = re.compile(r"(?:(?<![^\W_])|(?<=\\[nt]))(?=\S)")
_REST_OF_A_VALUE = re.compile(r"""[^\s"',<|]*""")


class Table(NamedTuple):
    heading: str
    secrets: list[Cell]
    end: int


def secret_cells(text: str) -> list[Cell]:
    cells = [span for table in find(text) for span in table.secrets]
    return [*cells, *_lone_columns(text)] if names.in_text(text) else []


def find(text: str) -> Iterator[Table]:
    """Yield each table that has a column of secrets."""
    done = 0
    for at in (end for _, end in names.in_text(text) if end > done):
        start, done = text.rfind("\n", 0, at) + 1, text.find("\n", at) + 1 or len(text)
        heading = text[start:done].rstrip("\r\n")
        cells = _cells(heading, heading) if _HEADINGS.fullmatch(heading) else {}
        named = {column: heading[left:right] for column, (left, right) in cells.items()}
        if columns := {column: name for column, name in named.items() if names.labels_a_column(name)}:
            above = text[text.rfind("\n", 0, max(0, start - 1)) + 1 : start].rstrip("\r\n")
            is_only_a_row = any(map(str.isalnum, above)) and columns.keys() & _cells(heading, above).keys()
            if not is_only_a_row:
                table = _rows_below(text, done, heading, columns)
                done = table.end
                yield table


def to_learn(text: str, cells: Iterable[Cell]) -> list[str]:
    """Return the values of those cells that may be masked wherever they stand."""
    return [text[start:end] for start, end, heading in cells if not names.is_in_doubt(heading, text[start:end])]


def _is_a_secret(heading: str, cell: str) -> bool:
    return names.is_secret(heading, cell) and not (_COUNT.fullmatch(cell) or shapes.is_data(cell))


def _lone_columns(text: str) -> Iterator[Cell]:
    for listed in _LISTED.finditer(text):
        before = text[max(0, listed.start() - names.LONGEST_NAME) : listed.start() - 1]
        if names.labels_a_column(name := re.split("['\"]", before)[-1]):
            items = (item for item in _QUOTED_WORD.finditer(text, *listed.span()) if shapes.is_distinctive(item[2]))
            yield from ((*item.span(2), name) for item in items)
    for footer in (each for each in _SERIES_FOOTER.finditer(text) if names.labels_a_column(each[1])):
        end = footer.start()
        while end > 0 and (row := _SERIES_ROW.fullmatch(text, text.rfind("\n", 0, end) + 1, end)):
            yield from [(*row.span(1), footer[1])] if _is_a_secret(footer[1], row[1]) else []
            end = row.start() - 1


def _cells(heading: str, line: str) -> dict[Column, Span]:
    """Split a line in the way of this heading."""
    pattern = next((pattern for signs, pattern in _DELIMITED.items() if any(map(heading.count, signs))), None)
    if pattern and not _LIST_IN_CODE.fullmatch(heading):
        found = [(cell.start(cell.lastindex or 0), cell[cell.lastindex or 0]) for cell in pattern.finditer(line)]
        return {(number, len(found)): (at, at + len(cell.rstrip())) for number, (at, cell) in enumerate(found)}
    # A single space may part two columns, or two words of a cell. The whole cell comes last, and so wins.
    patterns = (r"\S+", r"(?<!\S)(?<!\S )\S+(?: \S+)*") if _ALIGNED.fullmatch(heading) else ()
    spans = [cell.span() for pattern in patterns for cell in re.finditer(pattern, line)]
    if heading.startswith(" "):  # it is aligned to the right
        return {(end, len(line)): (start, end) for start, end in spans}
    return {(start, 0): (start, end) for start, end in spans if start}


def _rows_below(text: str, start: int, heading: str, columns: dict[Column, str]) -> Table:
    secrets: list[Cell] = []
    for row in _LINE.finditer(text, start):
        at, line = row.start(), row[0]
        cells = [(columns[column], *span) for column, span in _cells(heading, line).items() if column in columns]
        is_a_rule = line and not any(map(str.isalnum, line))
        names_the_index = line.endswith("  ") and len(line) == len(heading)
        if not (cells or is_a_rule or names_the_index):
            return Table(heading, secrets, at)
        secrets += [(at + left, at + end, name) for name, left, end in cells if _is_a_secret(name, line[left:end])]
    return Table(heading, secrets, len(text))


class Seen:
    """Secrets that may be too many to search for one by one. Then each word of a text is looked up by its start."""

    def __init__(self) -> None:
        self.values: dict[str, None] = {}
        self._starts: set[str] = set()
        self._by_head: dict[str, str] = {}  # of several with one head, only the last
        self._lengths: set[int] = set()
        self._last = 0

    def add(self, values: Iterable[object]) -> None:
        texts = tuple(each for each in values if type(each) is str and len(each) >= SHORTEST)
        if not texts or hash(texts) == self._last:  # a step looks at its table several times
            return
        if len(self._by_head) > MOST_SEEN:  # a table is read again when a step next uses it
            self.values, self._starts, self._by_head, self._lengths = {}, set(), {}, set()
        self.values |= dict.fromkeys(texts)
        self._by_head |= {each[:HEAD]: each for each in texts}
        self._lengths.update(map(len, texts))
        self._starts.update([each[:SHORTEST] for each in texts])
        self._last = hash(texts)

    def find(self, text: str) -> Iterator[Span]:
        patterns: list[str | re.Pattern[str]] = [_WORD_START]
        if len(self._starts) <= FEW:
            patterns = [re.escape(each) for each in list(self._starts) if each in text]
        for start in (found.start() for pattern in patterns for found in re.finditer(pattern, text)):
            if text[start : start + SHORTEST] in self._starts and (end := self._end(text, start)):
                yield start, end

    def _end(self, text: str, start: int) -> int | None:
        heads = (text[start : start + length] for length in range(HEAD, SHORTEST - 1, -1))
        for secret in filter(shapes.is_distinctive, filter(None, map(self._by_head.get, heads))):
            is_long = len(secret) >= HEAD
            if is_long and shapes.is_words(secret[:HEAD]) and (end := self._end_of_longest(text, start)):
                return end
            end = start + len(secret)
            if text.startswith(secret, start) and not (secret[-1] + text[end : end + 1] + " ")[:2].isdigit():
                return end
            if is_long and not shapes.is_words(secret[:HEAD]):  # it was cut off, or another starts alike
                return shapes.end_of(_REST_OF_A_VALUE, text, start + HEAD)
        return None

    def _end_of_longest(self, text: str, start: int) -> int | None:
        """Several secrets may start with the same words, and so may ordinary text. Then only a whole one counts."""
        pieces = (text[start : start + length] for length in list(self._lengths) if length >= HEAD)
        return max((start + len(piece) for piece in pieces if piece in self.values), default=None)
