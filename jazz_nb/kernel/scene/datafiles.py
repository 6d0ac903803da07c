"""The columns of the data files that a request names. Only the start of a file is read, or its own index."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import psutil

from jazz_nb.core import prompts
from jazz_nb.kernel.scene import databases, headers, mentions
from jazz_nb.kernel.scene.deadline import Deadline
from jazz_nb.kernel.variables import column_list

MOST_FILES = 8
MOST_SHEETS = 5
HEAD_BYTES = 1 << 20
LARGEST_INDEX = 2 << 20  # bytes of a workbook's strings and styles, which are loaded whole

USUAL_DELIMITERS = "\t;|,"  # the first wins a tie, since names and decimals have commas
RARE_DELIMITERS = "\x01\x1f^~: "  # these also occur in ordinary values

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def descriptions(request: str, deadline: Deadline) -> Iterator[str]:
    """A line for each file that could be read."""
    paths = deadline.attempt(partial(mentions.data_files, request)) or []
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
            return _describe_json_lines(path)
    return _describe_delimited(path)


def _describe_delimited(path: Path) -> str:
    text, encoding = _read_head(path)
    delimiter = _guess_delimiter(text)
    phrases = headers.describe(_parse_rows(text, delimiter))
    if phrases and delimiter != ",":
        phrases.insert(0, prompts.DELIMITER.format(delimiter=delimiter))
    if phrases and encoding not in ("ascii", "utf_8"):
        phrases.insert(0, prompts.ENCODING.format(encoding=encoding))
    return ", ".join(phrases)


def _guess_delimiter(text: str) -> str:
    """Return the delimiter that splits the most rows alike.

    `csv.Sniffer` is misled by a title, and may choose a letter.
    """

    def agreement(delimiter: str) -> float:
        rows = list(filter(None, _parse_rows(text, delimiter)))
        width = headers.usual_width(rows)
        return sum(1 for row in rows if len(row) == width) / len(rows) if width > 1 else 0

    best = max(USUAL_DELIMITERS, key=agreement)
    if agreement(best):
        return best
    return next((delimiter for delimiter in RARE_DELIMITERS if agreement(delimiter) == 1), ",")


def _parse_rows(text: str, delimiter: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=delimiter == " ")
    rows: list[list[str]] = []
    with suppress(csv.Error):  # a field is too long, as a wide line is under the wrong delimiter
        rows.extend(islice(reader, headers.SAMPLE))
    return rows


def _describe_json_lines(path: Path) -> str:
    text, _ = _read_head(path)
    keys: dict[str, None] = {}
    for line in text.split("\n")[: headers.SAMPLE]:
        with suppress(ValueError):
            record = json.loads(line)
            keys |= dict.fromkeys(record if isinstance(record, dict) else ())
    return prompts.COLUMNS.format(names=column_list(list(keys))) if keys else ""


def _read_head(path: Path) -> tuple[str, str]:
    """The first whole lines and their encoding, or nothing if the file is not text."""
    import charset_normalizer

    with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        head = file.read(HEAD_BYTES)
    if len(head) == HEAD_BYTES:
        head = head[: max(0, head.rfind(b"\n"), head.rfind(b"\r"))]
    match = charset_normalizer.from_bytes(head).best()
    return (str(match), match.encoding) if match else ("", "")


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
    cells = islice(sheet.iter_rows(values_only=True), headers.SAMPLE)
    rows = [["" if cell is None else str(cell) for cell in row] for row in cells]
    width = max((index + 1 for row in rows for index, cell in enumerate(row) if cell), default=0)
    padded = [[*row, *[""] * width][:width] for row in rows]
    return ", ".join(headers.describe(padded)) or prompts.NO_CONTENTS


def _describe_sqlite(path: Path) -> str:
    """Describe the tables of an SQLite file, unless this process has it open.

    Closing a file drops all of the process's locks on it, including those that another engine holds.
    """
    if path.resolve() in {Path(file.path) for file in psutil.Process().open_files()}:
        return ""
    return databases.summary(databases.sqlite_file(path))
