"""The user's signing key, which tells what they stored from what came with a folder.

A store may be copied, cloned or shared, and anyone can write one. So journals, the letters in an inbox and snapshots
are signed, with a key that is kept outside every store.
"""

import hmac
import os
import secrets
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock

from jazz_nb.common.errors import StoreError
from jazz_nb.store.writer import sync_folder

KEY_SIZE = 32  # bytes

_KEY_OF_THIS_PROCESS = secrets.token_bytes(KEY_SIZE)


def key() -> bytes:
    """Return the key, which is made on first use. A `StoreError` says why there is none, as a clause."""
    path = platformdirs.user_state_path("jazz_nb") / "snapshot.key"
    try:
        if not path.exists():
            _make_key(path)
        found = path.read_bytes()
    except OSError as error:
        raise StoreError(f"the signing key {path} cannot be used ({error.strerror}); set XDG_STATE_HOME") from None
    if len(found) < KEY_SIZE:
        raise StoreError(f"the signing key {path} is damaged; delete it, and a new one is made")
    return found


def signer(purpose: str) -> hmac.HMAC:
    """Begin a signature. One that was made for another purpose never matches it.

    A user who has no key can still make a run and control it, but only this process knows that run as theirs.
    """
    try:
        secret = key()
    except StoreError:
        secret = _KEY_OF_THIS_PROCESS
    return hmac.new(secret, f"{purpose}\n".encode(), "sha256")


def _make_key(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        with suppress(OSError):  # a home folder on a share may have no locks
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        if path.exists():  # another process came first
            return
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:  # readable by its owner alone
            draft.write(secrets.token_bytes(KEY_SIZE))
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(path)
    sync_folder(path.parent)
