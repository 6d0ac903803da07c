"""Signed snapshot files. Unpickling runs code, so only what this user's own runs wrote is ever loaded.

    magic line | key id (8 bytes) | pickle | versions (JSON) | their length (4 bytes) | HMAC-SHA256 of all before it

A file is named after its signature, so an equal snapshot is stored once and none can stand in for another.
"""

import hashlib
import hmac
import importlib
import io
import json
import math
import os
import re
import secrets
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from pickle import PickleBuffer
from typing import IO

import platformdirs

from jazz_nb.core.errors import StoreError
from jazz_nb.core.formatting import one_line
from jazz_nb.core.masking import key_formats
from jazz_nb.runtime.secrets import mask, unsavable
from jazz_nb.store.folder import sync_folder, writing

MAGIC = b"jazz_nb snapshot 1\n"
CHUNK = 1 << 20
SCREENED = 1 << 20  # bytes that are searched for key formats too, which is slow
_SIGNATURE = 32  # bytes
_LENGTH = 4  # bytes that give the length of the versions
_NAME = re.compile(r"[0-9a-f]{32}\.snapshot")
_DAMAGED = "its snapshot is damaged"
_FOREIGN = "was signed by another user or on another machine"


class Refused(Exception):
    """Why a value is not saved or not loaded, as a clause about the variable."""

    @classmethod
    def because(cls, what: str, error: BaseException) -> "Refused":
        detail = mask(f"{type(error).__name__}: {error}")
        return cls(f"{what} ({one_line(detail, 150)})")


class HoldsASecret(Refused):
    """The store may be shared or committed, so no secret is written to it."""


class SignedFiles:
    """A folder of snapshots, signed with this user's key."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.failure: StoreError | None = None  # the step that met it keeps its result, and then the run stops

    def save(self, fill: Callable[["Draft"], Iterable[str] | None], room: float = math.inf) -> tuple[str, int]:
        """Write a snapshot, and return its file's name and size. Raises `Refused`.

        `fill` writes a pickle and returns the packages that it uses, or writes plain bytes. It may take `room` bytes.
        """
        draft = Draft(self.folder, self._key, room)
        try:
            draft.write(self._header)
            used = fill(draft)
            packages = () if used is None else _packages_to_stamp(used)
            versions = json.dumps({name: _version(name) for name in sorted(packages)}).encode()
            draft.write(versions + len(versions).to_bytes(_LENGTH))
            return draft.publish(), draft.size
        except StoreError as error:
            self.failure = error
            raise Refused("the store could not be written") from None
        finally:
            draft.discard()

    @contextmanager
    def opened(self, name: str) -> Iterator[IO[bytes]]:
        """Check a snapshot, and yield its file at the start of the pickle. Raises `Refused`."""
        if not _NAME.fullmatch(name) or not (self.folder / name).is_file():
            raise Refused("its snapshot is missing")
        with (self.folder / name).open("rb") as file:
            end = self._check_signature(file, name)
            file.seek(end - _LENGTH)
            length = int.from_bytes(file.read(_LENGTH))
            file.seek(end - _LENGTH - length)
            for package, version in json.loads(file.read(length)).items():
                current = _version(package)
                if current != version:
                    raise Refused(f"it was saved with {package} {version}, and this kernel has {current or 'none'}")
            file.seek(len(self._header))
            yield file

    def keep_only(self, names: Collection[str]) -> None:
        with suppress(OSError):  # a leftover only takes space
            for path in self.folder.iterdir():
                if (
                    path.name not in names
                    and path.suffix in (".snapshot", ".draft", ".trail")
                    and not self.folder.is_symlink()
                ):
                    path.unlink()

    def sign(self, text: str) -> str:
        """Return the text with its signature. It is for a module's name, since importing runs code too."""
        return f"{text} {self.signature(text)}".rstrip()

    def signature(self, text: str) -> str:
        """Return nothing if there is no key to sign with."""
        with suppress(Refused):
            return hmac.digest(self._key, text.encode(), "sha256")[:16].hex()
        return ""

    def verify(self, signed: str) -> str:
        """Return the text that `sign` was given. Raises `Refused`."""
        text = signed.rpartition(" ")[0]
        if not hmac.compare_digest(self.sign(text).encode(), signed.encode()):
            raise Refused(f"its record {_FOREIGN}")
        return text

    def _check_signature(self, file: IO[bytes], name: str) -> int:
        """Check the whole file against its signature and its name, and return where the signature starts."""
        end = os.fstat(file.fileno()).st_size - _SIGNATURE
        header = file.read(len(self._header))
        if not header.startswith(MAGIC) or end < len(self._header):
            raise Refused(_DAMAGED)
        if header != self._header:
            raise Refused(f"its snapshot {_FOREIGN}")
        mac = hmac.new(self._key, header, "sha256")
        while chunk := file.read(min(CHUNK, end - file.tell())):
            mac.update(chunk)
        if not hmac.compare_digest(mac.digest(), file.read()) or name != _name(mac.digest()):
            raise Refused(_DAMAGED)
        return end

    @cached_property
    def _header(self) -> bytes:
        return MAGIC + hashlib.sha256(self._key).digest()[:8]

    @cached_property
    def _key(self) -> bytes:
        path = platformdirs.user_state_path("jazz_nb") / "snapshot.key"
        try:
            key = path.read_bytes() if path.exists() else _new_key(path)
        except OSError as error:
            raise Refused(f"the signing key {path} cannot be used ({error.strerror}); set XDG_STATE_HOME") from None
        if len(key) < 32:
            raise Refused(f"the signing key {path} is damaged; delete it, and a new one is made")
        return key


class Draft:
    """A snapshot being written. It stays in memory while it is small, in case an equal one is stored already."""

    def __init__(self, folder: Path, key: bytes, room: float) -> None:
        self.size = _SIGNATURE
        self._folder = folder
        self._room = room
        self._mac = hmac.new(key, digestmod="sha256")
        self._file: IO[bytes] = io.BytesIO()
        self._path: Path | None = None
        self._secrets = {
            secret.encode(encoding, errors="ignore"): name
            for secret, name in unsavable().items()
            for encoding in ("utf-8", "utf-32-le")  # numpy's strings
        }
        self._overlap = max(map(len, self._secrets), default=1)
        self._tail = b""

    def write(self, data: bytes | PickleBuffer) -> None:
        view = PickleBuffer(data).raw()
        self.size += len(view)
        if self.size > self._room:
            raise Refused("it does not fit within the limit on saved variables")
        for start in range(0, len(view), CHUNK):
            chunk = view[start : start + CHUNK]
            self._screen(chunk)
            self._mac.update(chunk)
            with writing(self._folder):
                if self.size > CHUNK:
                    self._spill()
                self._file.write(chunk)

    def publish(self) -> str:
        """Sign the snapshot, put it on disk under its final name, and return that name."""
        signature = self._mac.digest()
        target = self._folder / _name(signature)
        with writing(self._folder):
            self._file.write(signature)
            if not self._is_stored_at(target):
                path = self._spill()
                _sync(self._file)
                self._file.close()
                path.replace(target)
                sync_folder(self._folder)
        return target.name

    def discard(self) -> None:
        with suppress(OSError):
            self._file.close()
        if self._path:
            self._path.unlink(missing_ok=True)

    def _is_stored_at(self, path: Path) -> bool:
        return isinstance(self._file, io.BytesIO) and path.is_file() and path.read_bytes() == self._file.getvalue()

    def _screen(self, chunk: memoryview) -> None:
        """Raise `HoldsASecret` for a known secret or a key. A label is not enough: a log may mention a password."""
        if self._secrets:
            window = self._tail + chunk
            for secret, name in self._secrets.items():
                if secret in window:
                    raise HoldsASecret(f"it holds the secret in {name}")
            self._tail = window[-self._overlap :]
        if self.size <= SCREENED and any(key_formats.find(str(chunk, "latin-1"), key_formats.KEYS)):
            raise HoldsASecret("it holds a key")

    def _spill(self) -> Path:
        """Move the draft from memory to a temporary file, unless it is there already, and return its path."""
        if self._path is None:
            if not self._folder.is_dir():
                self._folder.mkdir(mode=0o700, parents=True)
                sync_folder(self._folder.parent)
            self._file.seek(0)
            start = self._file.read()
            descriptor, name = tempfile.mkstemp(".draft", dir=self._folder)
            self._path = Path(name)
            self._file = os.fdopen(descriptor, "wb")
            self._file.write(start)
        return self._path


def _new_key(path: Path) -> bytes:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent) as file:  # readable by its owner alone
        file.write(secrets.token_bytes(32))
        _sync(file)
        with suppress(FileExistsError):  # unlike a rename, a link lets the first of two processes win
            path.hardlink_to(file.name)
    sync_folder(path.parent)
    return path.read_bytes()


def _name(signature: bytes) -> str:
    return f"{signature[:16].hex()}.snapshot"


def _packages_to_stamp(packages: Iterable[str]) -> set[str]:
    ours = {"__main__", "jazz_nb", "cloudpickle", *sys.stdlib_module_names}
    return {"Python", *(name for name in packages if name not in ours and name in sys.modules)}


def _version(package: str) -> str | None:
    if package == "Python":  # bytecode is stable within a minor version
        return f"{sys.version_info.major}.{sys.version_info.minor}"
    try:
        return str(getattr(importlib.import_module(package), "__version__", "(no version)"))
    except ImportError:
        return None


def _sync(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())
