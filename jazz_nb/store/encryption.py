"""AES-256 in counter mode, which keeps a file's length and can be read from any place.

It hides content, and does not show that a file was altered: a snapshot's signature does that.
"""

import hmac
import io
import os
from typing import IO, Any

from cryptography.hazmat.primitives.ciphers import Cipher, CipherContext, algorithms, modes

BLOCK = 16  # bytes, also of a nonce
CHUNK = 1 << 20


def cipher(key: bytes, nonce: bytes, position: int = 0) -> CipherContext:
    """Return what encrypts, or decrypts, from this position on. `key` is the user's signing key."""
    counter = (int.from_bytes(nonce) + position // BLOCK) % (1 << 8 * BLOCK)
    own_key = hmac.digest(key, b"\0encryption", "sha256")
    context = Cipher(algorithms.AES(own_key), modes.CTR(counter.to_bytes(BLOCK))).encryptor()
    context.update(bytes(position % BLOCK))
    return context


class Decrypted(io.RawIOBase):
    """The rest of an open file, which starts with its nonce. Without a key, the rest as it is."""

    def __init__(self, file: IO[bytes], key: bytes | None) -> None:
        self._file = file
        self._key = key
        self._nonce = file.read(BLOCK) if key else b""
        self._start = file.tell()
        self.size = os.fstat(file.fileno()).st_size - self._start  # lower it to hide the end

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: self._start, os.SEEK_CUR: self._file.tell(), os.SEEK_END: self._start + self.size}
        return self._file.seek(origin[whence] + offset) - self._start

    def readinto(self, buffer: Any) -> int:
        position = self.tell()
        data = self._file.read(max(0, min(len(buffer), CHUNK, self.size - position)))
        buffer[: len(data)] = cipher(self._key, self._nonce, position).update(data) if self._key else data
        return len(data)
