"""Signed and encrypted snapshot files.

Unpickling runs code, so only what this user's own runs wrote is ever loaded. And a value may hold any secret, so only
this user's key can read it.

    magic line | key id (8 bytes) | nonce | pickle | versions (JSON) | their length (4 bytes) | signature

All that follows the nonce is encrypted. The signature is an HMAC-SHA256 of the rest, as it was before encryption and
without the nonce. The first version of the format has no nonce and is not encrypted.

A file is named after its signature, so an equal snapshot is stored once and none can stand in for another.
"""

import hashlib
import hmac
import importlib
import io
import json
import math
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from pickle import PickleBuffer
from typing import IO

from jazz_nb.common.errors import StoreError
from jazz_nb.common.formatting import one_line
from jazz_nb.masking.secrets import mask
from jazz_nb.store import signing, writer
from jazz_nb.store.encryption import BLOCK, CHUNK, Decrypted
from jazz_nb.store.folder import writing

MAGIC = b"jazz_nb snapshot 2\n"
UNENCRYPTED = b"jazz_nb snapshot 1\n"
_SIGNATURE = 32  # bytes
_LENGTH = 4  # bytes that give the length of the versions
_NAME = re.compile(r"[0-9a-f]{32}\.snapshot")
_DAMAGED = "its snapshot is damaged"
_FOREIGN = "was signed by another user or on another machine"


class Refused(Exception):
    """Why a value is not saved or not loaded, as a clause about the variable."""

    @classmethod
    def because(cls, what: str, error: BaseException) -> "Refused":
        """Give an error as the reason for `what`, unless it is a refusal already."""
        if isinstance(error, Refused):
            return error
        detail = mask(f"{type(error).__name__}: {error}")
        return cls(f"{what} ({one_line(detail, 150)})")


class SignedFiles:
    """A folder of snapshots, signed with this user's key."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.failure: StoreError | None = None  # the step that met it keeps its result, and then the run stops

    def save(self, fill: Callable[["Draft"], Iterable[str] | None], room: float = math.inf) -> tuple[str, int]:
        """Write a snapshot, and return its file's name and size. Raises `Refused`.

        `fill` writes a pickle and returns the packages that it uses, or writes plain bytes. It may take `room` bytes.
        """
        try:
            with closing(Draft(self.folder, MAGIC + self._key_id, self._key, room)) as draft:
                versions = json.dumps(_versions(fill(draft))).encode()
                draft.write(versions + len(versions).to_bytes(_LENGTH))
                with writing(self.folder):
                    if not self._is_stored(name := draft.sign()):
                        draft.publish(name)
                return name, draft.size
        except StoreError as error:
            self.failure = error
            raise Refused("the store could not be written") from None

    def opened(self, name: str) -> AbstractContextManager[IO[bytes]]:
        """Check a snapshot, and yield its pickle. Raises `Refused`."""
        if not _NAME.fullmatch(name) or not (self.folder / name).is_file():
            raise Refused("its snapshot is missing")
        return self.opened_at(self.folder / name)

    @contextmanager
    def opened_at(self, path: Path) -> Iterator[IO[bytes]]:
        """Like `opened`, also for a snapshot that has been given a name of another kind."""
        with path.open("rb") as file:
            magic, key_id = file.read(len(MAGIC)), file.read(len(self._key_id))
            content = Decrypted(file, self._key if magic == MAGIC else None)
            if magic not in (MAGIC, UNENCRYPTED) or content.size < _SIGNATURE + _LENGTH:
                raise Refused(_DAMAGED)
            if key_id != self._key_id:
                raise Refused(f"its snapshot {_FOREIGN}")
            signature = _cut_off(content, _SIGNATURE)
            mac = hmac.new(self._key, magic + key_id, "sha256")
            while chunk := content.read(min(CHUNK, content.size)):
                mac.update(chunk)
            is_misnamed = _NAME.fullmatch(path.name) and path.name != _name(signature)
            if is_misnamed or not hmac.compare_digest(mac.digest(), signature):
                raise Refused(_DAMAGED)
            versions = json.loads(_cut_off(content, int.from_bytes(_cut_off(content, _LENGTH))))
            for package, version in versions.items():
                current = _version(package)
                if current != version:
                    raise Refused(f"it was saved with {package} {version}, and this kernel has {current or 'none'}")
            yield io.BufferedReader(content, min(CHUNK, content.size + 1))

    def keep_only(self, names: Collection[str]) -> None:
        with suppress(OSError):  # a leftover only takes space
            for path in () if self.folder.is_symlink() else self.folder.iterdir():
                if path.name not in names and path.suffix in (".snapshot", ".draft", ".trail"):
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

    def _is_stored(self, name: str) -> bool:
        with suppress(Refused, OSError), self.opened(name):
            return True
        return False

    @cached_property
    def _key_id(self) -> bytes:
        return hashlib.sha256(self._key).digest()[:8]

    @cached_property
    def _key(self) -> bytes:
        try:
            return signing.key()
        except StoreError as error:
            raise Refused(str(error)) from None


class Draft(writer.EncryptedFile):
    """A snapshot being written."""

    def __init__(self, folder: Path, header: bytes, key: bytes, room: float) -> None:
        with writing(folder):
            super().__init__(folder, header, key)
        self.size = len(header) + BLOCK + _SIGNATURE
        self._room = room
        self._mac = hmac.new(key, header, "sha256")

    def write(self, data: bytes | memoryview | PickleBuffer) -> None:
        view = PickleBuffer(data).raw()
        self.size += len(view)
        if self.size > self._room:
            raise Refused("it does not fit within the limit on saved variables")
        self._mac.update(view)
        with writing(self.path.parent):
            super().write(view)

    def sign(self) -> str:
        """End the snapshot with its signature, and return the name that it is to have."""
        super().write(self._mac.digest())
        return _name(self._mac.digest())


def _cut_off(content: Decrypted, length: int) -> bytes:
    """Take the last bytes off, return them, and go back to the start."""
    content.seek(content.size - length)
    end = content.readall()
    content.size -= length
    content.seek(0)
    return end


def _name(signature: bytes) -> str:
    return f"{signature[:16].hex()}.snapshot"


def _versions(packages: Iterable[str] | None) -> dict[str, str | None]:
    """Return the versions that a kernel must have to load a pickle. Plain bytes need none."""
    if packages is None:
        return {}
    ours = {"__main__", "jazz_nb", "cloudpickle", *sys.stdlib_module_names}
    return {name: _version(name) for name in sorted({"Python", *(sys.modules.keys() & packages) - ours})}


def _version(package: str) -> str | None:
    if package == "Python":  # bytecode is stable within a minor version
        return f"{sys.version_info.major}.{sys.version_info.minor}"
    try:
        return str(getattr(importlib.import_module(package), "__version__", "(no version)"))
    except ImportError:
        return None
