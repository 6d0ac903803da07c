"""The columns of the data files that a request names. Only the start of a file is read, or its own index.

Prose does not say where a name with spaces starts. So each known suffix ends a name, and the file system says which
of the possible starts is the real one.

A file does not say whether it has a header, and a row of data must never be sent as one. Libraries' sniffers
guess where they cannot tell, and text that merely differs from the text below proves nothing: a password does too.
So a row is the header only if none of its cells looks like data, and enough of them are surely names: texts above
a column of values, or words that people name columns with.
"""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import re
import zipfile
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import cache, partial
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import regex

from jazz_nb.common import platforms, prompts
from jazz_nb.common.decoding import decode
from jazz_nb.common.formatting import plural
from jazz_nb.common.template import UNSPACED
from jazz_nb.scene.deadline import Deadline
from jazz_nb.values import databases
from jazz_nb.values.variables import column_list

MOST_FILES = 8
MOST_SHEETS = 5
HEAD_BYTES = 1 << 20
SAMPLE = 100  # rows
LARGEST_INDEX = 2 << 20  # bytes of a workbook's strings and styles, which are loaded whole

USUAL_DELIMITERS = "\x01\x1f\t;|,"  # the first wins a tie, since names and decimals have commas
RARE_DELIMITERS = "^~: "  # these also occur in ordinary values

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def descriptions(request: str, deadline: Deadline) -> Iterator[str]:
    """A line for each file that could be read."""
    paths = deadline.attempt(partial(data_files, request)) or []
    for path in paths[:MOST_FILES]:
        if text := deadline.attempt(partial(describe, path.expanduser())):
            yield f"- {path.as_posix()}: {text}"


def describe(path: Path) -> str:
    """Return a phrase on a file's columns. If the file is broken, it raises whatever its reader does."""
    plain = path.with_suffix("") if path.suffix.lower() in _OPENERS else path
    match plain.suffix.lower():
        case ".parquet" | ".pq" | ".feather":
            return _describe_arrow(path)
        case ".xlsx" | ".xlsm":
            return _describe_workbook(path)
        case ".sqlite" | ".sqlite3" | ".db" | ".db3":
            return _describe_sqlite(path)
        case ".jsonl" | ".ndjson":
            return _describe_text(path, _of_json_lines)
    return _describe_text(path, _of_delimited)


def _describe_text(path: Path, phrases_of: Callable[[str], list[str]]) -> str:
    with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        data = file.read(HEAD_BYTES)
    head = decode(data, is_whole=(is_whole := len(data) < HEAD_BYTES))
    lines = head.text if is_whole else head.text[: max(0, head.text.rfind("\n"), head.text.rfind("\r"))]
    phrases = phrases_of(lines) if lines.strip() else []
    if "\x1b$" in lines:  # ISO 2022 spells Japanese and Korean in ASCII's own bytes
        phrases = [prompts.DOUBTFUL_ENCODING]
    elif not head.is_certain:  # only names in plain ASCII are the same in every code page
        phrases = [prompts.DOUBTFUL_ENCODING, *filter(str.isascii, phrases)]
    elif not head.encoding.startswith("utf-8"):
        phrases = [prompts.ENCODING.format(encoding=head.encoding), *phrases]
    return ", ".join(phrases)


def _of_delimited(text: str) -> list[str]:
    delimiter = _find_delimiter(text)
    phrases = _of_rows(_parse_rows(text, delimiter))
    return phrases if delimiter == "," else [prompts.DELIMITER.format(delimiter=delimiter), *phrases]


def _of_json_lines(text: str) -> list[str]:
    keys: dict[str, None] = {}
    for line in text.split("\n")[:SAMPLE]:
        with suppress(ValueError):
            record = json.loads(line)
            keys |= dict.fromkeys(record if isinstance(record, dict) else ())
    return [prompts.COLUMNS.format(names=column_list(list(keys)))] if keys else []


def _of_rows(rows: list[list[str]]) -> list[str]:
    if (start := _find_header(rows)) is None:
        return [prompts.NO_HEADER.format(columns=plural(_usual_width(rows), "column"))]
    title = [prompts.TITLE.format(lines=plural(start, "row"))] if start else []
    return [*title, prompts.COLUMNS.format(names=column_list(rows[start]))]


def _find_delimiter(text: str) -> str:
    """Return the delimiter that splits the most rows alike. `csv.Sniffer` is misled by a title or by decimal commas."""

    def agreement(delimiter: str, fewest_columns: int = 2) -> float:
        rows = list(filter(None, _parse_rows(text, delimiter)))
        width = _usual_width(rows)
        return sum(len(row) == width for row in rows) / len(rows) if width >= fewest_columns else 0

    if agreement(best := max(USUAL_DELIMITERS, key=agreement)):
        return best
    return next((delimiter for delimiter in RARE_DELIMITERS if agreement(delimiter, 3) == 1), ",")


def _parse_rows(text: str, delimiter: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=delimiter == " ")
    rows: list[list[str]] = []
    with suppress(csv.Error):  # a field is too long, as a wide line is under the wrong delimiter
        rows.extend(islice(reader, SAMPLE))
    return rows


def _describe_arrow(path: Path) -> str:
    from pyarrow import ipc, parquet  # type: ignore[import-untyped]

    with path.open("rb") as file:
        schema = ipc.open_file(file).schema if path.suffix.lower() == ".feather" else parquet.read_schema(file)
    return prompts.COLUMNS.format(names=column_list(schema.names, schema.types))


def _describe_workbook(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith(("sharedStrings.xml", "styles.xml"))]
    if sum(part.file_size for part in parts) > LARGEST_INDEX:
        return ""
    import openpyxl  # type: ignore[import-untyped]

    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book:
        sheets = [
            prompts.SHEET.format(name=sheet.title, text=_describe_sheet(sheet))
            for sheet in book.worksheets[:MOST_SHEETS]
        ]
        more = len(book.worksheets) - MOST_SHEETS
    return "; ".join([*sheets, f"and {more} more"] if more > 0 else sheets)


def _describe_sheet(sheet: Any) -> str:
    sheet.reset_dimensions()  # those that a file declares are often wrong
    cells = islice(sheet.iter_rows(values_only=True), SAMPLE)
    rows = [["" if cell is None else str(cell) for cell in row] for row in cells]
    width = max((index + 1 for row in rows for index, cell in enumerate(row) if cell), default=0)
    padded = [[*row, *[""] * width][:width] for row in rows]
    return ", ".join(_of_rows(padded)) if width else prompts.NO_CONTENTS


def _describe_sqlite(path: Path) -> str:
    """Describe the tables of an SQLite file, unless this process has it open.

    Closing a file drops all of the process's locks on it, including those that another engine holds.
    """
    if platforms.open_among([str(path.resolve())]):
        return ""
    return databases.summary(databases.sqlite_file(path))


# Which files a request names

MOST_MENTIONS = 30
LONGEST_PATH = 300
MOST_SEARCHED = 2_000  # entries of subfolders, for a name that is given without its folder

SUFFIX = regex.compile(
    r"(?i)\.(?:(?:csv|tsv|tab|psv|jsonl|ndjson)(?:\.(?:gz|bz2|xz))?|parquet|pq|feather|xls[xm]|sqlite3?|db3?)"
    rf"(?!\.?(?!{UNSPACED})\w)"
)
_START = regex.compile(
    rf"""(?: ^ | (?<=[\s"'`(\[{{<*=,;:]) | (?<=[^\w\p{{ASCII}}])  # after a space or punctuation
           | (?<={UNSPACED}) | (?={UNSPACED})
         ) (?![\s/\\]{{2}}) \S                                    # two slashes begin a URL or a share
    """,
    regex.VERBOSE,
)


def data_files(request: str) -> list[Path]:
    """Return the regular files that the request names, in its order."""
    nearby = cache(_in_subfolders)
    found: list[Path] = []
    for suffix in islice(SUFFIX.finditer(request), MOST_MENTIONS):
        line = request[max(0, suffix.start() - LONGEST_PATH) : suffix.end()].rpartition("\n")[2]
        names = [line[start.start() :] for start in _START.finditer(line)]  # the longest first
        paths = next(([Path(name)] for name in names if _is_file(name)), None)
        found += paths or next((nearby()[name] for name in names if name in nearby()), [])
    return list(dict.fromkeys(found))


def _is_file(name: str) -> bool:
    try:
        return Path(name).expanduser().is_file()
    except (OSError, RuntimeError, ValueError):  # prose that can be no path
        return False


def _in_subfolders() -> dict[str, list[Path]]:
    """The data files nearest to the working folder, by name."""
    found: dict[str, list[Path]] = {}
    for entry in islice(_entries(), MOST_SEARCHED):
        if SUFFIX.search(entry.name) and entry.is_file():
            found.setdefault(entry.name, []).append(Path(entry.path))
    return {name: sorted(paths) for name, paths in found.items()}


def _entries() -> Iterator[os.DirEntry[str]]:
    """Breadth first, without hidden ones."""
    folders = deque([os.curdir])
    while folders:
        with suppress(OSError), os.scandir(folders.popleft()) as scan:
            for entry in scan:
                if entry.name.startswith("."):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                yield entry


# Which row is the header

Cells = Sequence[str]

MANY_VALUES = 20  # in a row, with no text among them

_MISSING = {"", "-", "?", ".", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "unknown", "missing", "tbd"}
_VALUE = re.compile(r"[\W_]*+\d[\d\W_eETZ]*+|(?i:true|false)|[^\s@]++@\S{1,200}\.\w+|\w++://\S+")
_CODE_NAME = re.compile(r"[^\W\d]+(_[^\W_]+)+|[a-z]+([A-Z][a-z]+)+")  # such as net_amount or netAmount
_YEAR = re.compile(r"(19|20)\d\d")
_FEW_PINS = re.compile(r"(\d{4,}+ ?){1,4}")  # too few to tell numbers from passwords
_COLUMN_WORDS = """
    id key code ref sku no number name first last full given family surname firstname lastname username login user
    password email e mail phone address street city town state province region country postcode zip location site
    customer client patient employee student author owner manager company supplier department team role job gender sex
    product item order account brand model title description text comment comments note notes message subject summary
    question answer label tag tags category type kind class group status level priority severity source target value
    date time day month year age price amount total count quantity unit currency language diagnosis color colour
    score rating revenue sales cost profit salary balance weight height size length units qty rate latency duration
    url file path host hostname service component version vorname nachname stadt ort land kunde abteilung kategorie
    nom prénom ville pays adresse catégorie nombre apellido ciudad país estado nome cognome città cidade categoria
    имя фамилия город страна адрес название статус 姓名 名称 城市 国家 地址 部门 类别 状态 性别 名前 氏名 住所 이름 주소
"""
_USUAL = frozenset(_COLUMN_WORDS.split())


def _usual_width(rows: Sequence[Cells]) -> int:
    widths = Counter(len(row) for row in rows if row)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _find_header(rows: Sequence[Cells]) -> int | None:
    """Return which row is the header, if that is certain. Only the table's first row can be."""
    width = _usual_width(rows)
    start = next((index for index, row in enumerate(rows) if len(row) == width and not _is_title(row)), len(rows))
    table = [[cell.strip() for cell in row] for row in rows[start:] if len(row) == width]
    columns = [(top, list(filter(_is_given, below))) for top, *below in zip(*table, strict=True) if _is_given(top)]
    return start if columns and _is_header(columns) else None


def _is_title(row: Cells) -> bool:
    """Whether the row is padded with empty cells. A header may leave its first one empty, above an index."""
    filled = [bool(cell.strip()) for cell in row]
    return sum(filled) <= len(row) / 2 and filled != [False, True]


def _is_header(columns: Sequence[tuple[str, Cells]]) -> bool:
    if like_data := [(top, below) for top, below in columns if _VALUE.fullmatch(top) or _recurs(top, below)]:
        return _are_named_by_years(like_data)
    of_values = [below for _, below in columns if below and all(map(_VALUE.fullmatch, below))]
    usual = sum(_is_usual_name(top) and not any(map(_is_usual_name, below)) for top, below in columns)
    if not of_values:
        return usual >= max(min(2, len(columns)), len(columns) / 2)
    # A text above a few values is slight evidence, since a first patient's age may be "declined".
    is_written_as_code = any(_CODE_NAME.fullmatch(top) for top, below in columns if below in of_values)
    are_many = max(map(len, of_values)) >= MANY_VALUES
    most_agree = len(of_values) > len(columns) / 2 and not _are_pins(of_values)
    return bool(usual) or is_written_as_code or are_many or most_agree


def _are_pins(columns: Sequence[Cells]) -> bool:
    return len(columns) == 1 and _FEW_PINS.fullmatch(" ".join(columns[0])) is not None


def _is_given(cell: str) -> bool:
    return cell.lower() not in _MISSING


def _recurs(top: str, below: Cells) -> bool:
    """Whether the cell comes again, with other digits at most, as P001 does in P002."""
    return re.sub(r"\d+", "0", top) in {re.sub(r"\d+", "0", cell) for cell in below}


def _is_usual_name(cell: str) -> bool:
    """Whether it is like `City`, `First name`, `lastName` or `ship_city`, and unlike `Kansas City` or `password1`."""
    words = re.split(r"[\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).lower())
    return _USUAL.issuperset(words[-1:] if "_" in cell and cell.isidentifier() else words)


def _are_named_by_years(columns: Sequence[tuple[str, Cells]]) -> bool:
    """Whether they are three or more, with years at even steps on top and something else below."""
    if len(columns) < 3 or not all(_YEAR.fullmatch(top) for top, _ in columns):
        return False
    steps = {int(later) - int(earlier) for (earlier, _), (later, _) in pairwise(columns)}
    return len(steps) == 1 and steps != {0} and any(not _YEAR.fullmatch(cell) for _, below in columns for cell in below)
