"""A run's journal: one SQLite file of records, appended to by the run's owner and read by anyone.

It uses a rollback journal, not WAL. When the agent's code opens and closes this file (by reading its folder, say),
the process loses SQLite's POSIX locks, and under WAL a reader can then discard commits. WAL is also unsafe on NFS.

Each record is stored with a signature of itself and of all the records before it. So a journal is the user's own if its
last signature is right, and whoever signs a record vouches for the whole run. Records that are added to somebody
else's journal are not signed, unless the user has adopted that run by resuming it.
"""

import hmac
import json
import re
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field, TypeAdapter, ValidationError

from jazz_nb.common import platforms
from jazz_nb.common.errors import StoreError
from jazz_nb.masking.secrets import masked
from jazz_nb.record.events import Event, Opened, Record
from jazz_nb.store import signing
from jazz_nb.store.folder import NO_LOCKS
from jazz_nb.store.writer import sync_folder

FORMAT = 3  # raised by each release that adds an event or a field, so that older ones say why they cannot read it

_Columns = tuple[int, float, str]
_Signed = tuple[int, float, str, bytes | None]

_PAGE = 4096
_SIGNATURE = 16  # bytes
_INSERT = "INSERT INTO records VALUES (?, ?, ?, ?)"
_BATCH = 1000
_EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])
_UNKNOWN_NAME = ("extra_forbidden", "union_tag_invalid", "literal_error")  # of a field, an event or a value
_INCOMPLETE = "some of its records are missing"
_SURROGATE = re.compile(r"[\ud800-\udfff]")


class JournalStamp(NamedTuple):
    """What changes whenever a journal's file does."""

    modified: int
    touched: int
    size: int


def stamp(path: Path) -> JournalStamp:
    status = path.stat()
    return JournalStamp(status.st_mtime_ns, status.st_ctime_ns, status.st_size)


def create(path: Path, *events: Event) -> None:
    """Create a journal. It appears whole, with its first records, or not at all."""
    draft = path.with_suffix(".new")
    with _writing(path), closing(sqlite3.connect(draft)) as db, db:
        db.executescript(f"PRAGMA page_size = {_PAGE}; PRAGMA journal_mode = OFF; PRAGMA user_version = {FORMAT};")
        db.execute(
            "CREATE TABLE records (seq INTEGER PRIMARY KEY, at REAL NOT NULL, event TEXT NOT NULL, signature BLOB)"
        )
        signer = signing.signer("journal")
        db.executemany(_INSERT, [(*row, _sign(signer, row)) for row in _rows(events, 1)])
    draft.rename(path)
    sync_folder(path.parent)
    sync_folder(path.parent.parent)


class Journal:
    """The owner's end. With `adopts`, it signs for the records that are there, whoever wrote them."""

    def __init__(self, path: Path, adopts: bool = False) -> None:
        self._path = path
        self._unsynced: list[_Signed] = []
        with _writing(path):
            self._db = sqlite3.connect(path, timeout=60)
            self._db.executescript("PRAGMA journal_mode = PERSIST; PRAGMA synchronous = FULL;")
            _upgrade(self._db)
            self._signer, is_signed = _verified(self._db)
            self._signs = is_signed or adopts
            (self._next,) = self._db.execute("SELECT max(seq) + 1 FROM records").fetchone()

    @contextmanager
    def appending(self, event: Event) -> Iterator[Record]:
        """Yields the record as a reader will find it. Unless the block raises, the next `sync` puts it on disk."""
        (row,) = _rows([event], self._next)
        yield _decode(*row)
        self._unsynced.append((*row, _sign(self._signer, row) if self._signs else None))
        self._next += 1

    def sync(self) -> None:
        with _writing(self._path), self._db:
            self._db.executemany(_INSERT, self._unsynced)
        self._unsynced.clear()

    def close(self) -> None:
        with closing(self._db), suppress(StoreError):  # anything is left only if another error is on its way
            self.sync()


def is_signed(path: Path) -> bool:
    """Whether this user's key signed all of the journal."""
    with _reading(path) as db:
        return _verified(db)[1]


def _verified(db: sqlite3.Connection) -> tuple[hmac.HMAC, bool]:
    """Return a signer that has taken in every record, and whether the last one bears its signature."""
    signer = signing.signer("journal")
    is_right = False
    for seq, at, event, *stored in db.execute("SELECT * FROM records ORDER BY seq"):
        is_right = stored == [_sign(signer, (seq, at, event))]  # before format 3 there is no such column
    return signer, is_right


def _sign(signer: hmac.HMAC, row: _Columns) -> bytes:
    """Return the signature of this record, and of all that the signer has taken in before."""
    seq, at, event = row
    signer.update(f"{seq} {at!r} {event}\0".encode())
    return signer.digest()[:_SIGNATURE]


def _upgrade(db: sqlite3.Connection) -> None:
    """Make an older journal ready for the records of this format."""
    if db.execute("PRAGMA user_version").fetchone() < (FORMAT,):
        db.executescript(f"BEGIN; ALTER TABLE records ADD signature BLOB; PRAGMA user_version = {FORMAT}; COMMIT;")


def read(path: Path, after: int = 0, limit: int = -1) -> list[Record]:
    with _reading(path) as db:
        query = "SELECT seq, at, event FROM records WHERE seq > ? ORDER BY seq LIMIT ?"
        rows = db.execute(query, (after, limit)).fetchall()
        if rows and rows[-1][0] != after + len(rows):
            raise damaged(path, _INCOMPLETE)
        return [_decode(*row) for row in rows]


def ends(path: Path) -> tuple[Opened, Record]:
    """Return the first record's event and the last record, which is all that a list of runs needs."""
    with _reading(path) as db:
        if db.execute("SELECT sum(json_valid(event)) != max(seq) FROM records").fetchone()[0]:
            raise damaged(path, "a record is missing or malformed")
        query = "SELECT seq, at, event FROM records WHERE seq IN (1, (SELECT max(seq) FROM records)) ORDER BY seq"
        match [_decode(*row) for row in db.execute(query)]:
            case [Record(event=Opened() as opened), last]:
                return opened, last
    raise damaged(path, "its first records are missing")


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        # Not read-only: after a kill, the first reader has to roll the last transaction back.
        with closing(sqlite3.connect(platforms.sqlite_address(path, "mode=rw"), uri=True, timeout=60)) as db:
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise StoreError(
                    f"{path} has format {version}, and this release reads up to {FORMAT}. Upgrade jazz-nb."
                )
            # SQLite takes the rest of a last page that was cut short for zeros, and may then see no records on it.
            if path.stat().st_size % _PAGE:
                raise damaged(path, _INCOMPLETE)
            yield db
    except (sqlite3.Error, FileNotFoundError) as error:
        if _is_about_locks(error):
            raise StoreError(f"{path} cannot be read ({error}). {NO_LOCKS}") from None
        raise damaged(path, str(error)) from None
    except (ValidationError, TypeError) as error:
        if isinstance(error, ValidationError) and all(each["type"] in _UNKNOWN_NAME for each in error.errors()):
            raise StoreError(f"{path} has a record that a later release wrote. Upgrade jazz-nb.") from None
        raise damaged(path, "a record is malformed") from None


def scan(path: Path, after: int = 0) -> Iterator[Record]:
    """Yield what `read` returns, in bounded memory."""
    while True:
        yield from (batch := read(path, after, _BATCH))
        if len(batch) < _BATCH:
            return
        after += _BATCH


def opening(path: Path) -> Opened:
    records = read(path, limit=1)
    if not (records and isinstance(opened := records[0].event, Opened)):
        raise damaged(path, "its first records are missing")
    return opened


def damaged(path: Path, why: str) -> StoreError:
    return StoreError(f"{path} cannot be read ({why}). Restore it from a backup, or delete that run's folder.")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        advice = NO_LOCKS if _is_about_locks(error) else "Make room, or set store to another folder, on a local disk."
        raise StoreError(f"{path} cannot be written ({error}). {advice}") from None


def _is_about_locks(error: Exception) -> bool:
    return bool(re.search("BUSY|LOCK", getattr(error, "sqlite_errorname", "")))


def _rows(events: Iterable[Event], first: int) -> list[_Columns]:
    return [(seq, time.time(), _encode(event)) for seq, event in enumerate(events, first)]


def _encode(event: Event) -> str:
    event = masked(event)  # the model and the views get only what has passed here
    fields = {"kind": event.kind, **event.model_dump(exclude_defaults=True)}
    if isinstance(event, Opened):
        fields["history"] = [{"kind": entry.kind, **entry.model_dump(exclude_defaults=True)} for entry in event.history]
    text = json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
    return _SURROGATE.sub(lambda match: "\\" + ascii(match[0])[1:-1], text)  # no encoding can hold a lone one


def _decode(seq: int, at: float, text: str) -> Record:
    return Record(seq, at, _EVENT.validate_json(text))
