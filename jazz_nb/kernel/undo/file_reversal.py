"""One undo of a run's files.

All that can fail comes first, and changes nothing of the user's: each former file is *staged* beside its place, and
what is there now is put aside in the store. That leaves renames and removals. If a kill cuts those short, each path is
either as the run left it or as it found it, so the same undo can be made again.

What is put aside has a mask for each secret that the restored file holds too. Any other may be the only copy.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import psutil
import xxhash

from jazz_nb.core import prompts
from jazz_nb.core.changes import FormerFile, RunChanges
from jazz_nb.kernel import secret_variables
from jazz_nb.kernel.audit.files import Files, state_of
from jazz_nb.kernel.snapshots.signed_files import Refused, SignedFiles
from jazz_nb.kernel.undo.file_copies import FileCopies
from jazz_nb.kernel.undo.reversal import unused
from jazz_nb.runtime import secrets
from jazz_nb.store.folder import RunFolder, sync_folder


class FileReversal:
    def __init__(self, files: Files, folder: RunFolder, run_changes: RunChanges) -> None:
        self.conflicts: list[str] = []  # as for variables, but by the files' names
        self.damaged: dict[str, str] = {}
        self.unkept: dict[str, str] = {}
        self._files = files
        self._folder = folder
        self._run_changes = run_changes
        self._copies = FileCopies(SignedFiles(folder.former), 0)
        self._due: dict[str, FormerFile] = {}
        self._staged: dict[str, Path] = {}
        self._now = {key: state_of(files.path(key)) for key in run_changes.changed_files}
        for key in self._now:
            self._plan(key, run_changes.former_files[key])
        self._plan_folders()

    @property
    def restored(self) -> list[str]:
        return self._done(made=False)

    @property
    def removed(self) -> list[str]:
        return self._done(made=True)

    @property
    def in_use(self) -> list[str]:
        """The files that this process has open. It would go on with the replaced ones, and not know."""
        opened = {file.path for file in psutil.Process().open_files()} if self._due else set()
        return [self._files.name(key) for key in self._due if os.path.realpath(self._files.path(key)) in opened]

    def stage(self) -> None:
        """Write each former file beside its place. Raises an OSError."""
        for key, former in list(self._due.items()):
            parent = next(folder for folder in self._files.path(key).parents if folder.is_dir())
            if not os.access(parent, os.W_OK):
                raise PermissionError(f"{parent} cannot be written")
            if former.state.kind == "file":
                self._staged[key] = parent / f".undo-{xxhash.xxh3_64_hexdigest(ascii(key).encode())}"
                try:
                    self._write(former, self._staged[key])
                except Refused as refusal:
                    (self.unkept if former.why else self.damaged)[self._files.name(key)] = str(refusal)
                    self._staged.pop(key).unlink(missing_ok=True)
                    del self._due[key]

    def put_aside(self) -> None:
        for key in self._due:
            if self._now[key].kind == "file" and state_of(self._aside(key)).essence != self._now[key].essence:
                target = unused(self._aside(key))
                if masked := self._without_restored_secrets(key):
                    target.touch(mode=0o600)
                    target.write_bytes(masked)
                else:
                    _link_or_copy(self._files.path(key), target)

    def carry_out(self) -> None:
        for key in sorted(self._due, reverse=True):  # what is in a folder comes before the folder
            if self._now[key].kind not in ("absent", self._due[key].state.kind) or self._now[key].kind == "link":
                self._files.path(key).rmdir() if self._now[key].kind == "folder" else self._files.path(key).unlink()
        for key, former in sorted(self._due.items()):
            path = self._files.path(key)
            if former.state.kind != "absent":
                path.parent.mkdir(parents=True, exist_ok=True)
            if former.state.kind == "file":
                self._staged[key].replace(path)
            elif former.state.kind == "link":
                path.symlink_to(former.state.fingerprint)
            elif former.state.kind == "folder":
                path.mkdir(exist_ok=True)
                path.chmod(former.state.mode)
        for parent in {self._files.path(key).parent for key in self._due}:
            sync_folder(parent)

    def discard_staged(self) -> None:
        for path in self._staged.values():
            with suppress(OSError):
                path.unlink(missing_ok=True)

    def _plan(self, key: str, former: FormerFile) -> None:
        name = self._files.name(key)
        if self._now[key].essence == former.state.essence:
            return
        if not self._copies.is_sealed(key, former):
            self.damaged[name] = "its record was signed by another user or on another machine"
        elif former.why and not (self._copies.is_in_memory(former) or self._moved_to(former)):
            self.unkept[name] = former.why
        else:
            self._due[key] = former
            if self._now[key].essence != self._run_changes.left_files[key].essence and self._now[key].kind != "absent":
                self.conflicts.append(name)

    def _plan_folders(self) -> None:
        """A folder goes only if all that is in it does."""
        for key in sorted(self._due, reverse=True):
            if self._now[key].kind == "folder" and self._due[key].state.kind != "folder":
                inside = (self._files.key_of(os.fspath(path)) for path in self._files.path(key).iterdir())
                if any(each not in self._due for each in inside):
                    self.unkept[self._files.name(key)] = "it holds other files"
                    del self._due[key]

    def _moved_to(self, former: FormerFile) -> Path | None:
        """Return where the content of a file that was not kept is now, if the run only moved it."""
        left = self._run_changes.left_files
        same = (
            key for key in self._now if left[key].kind == "file" and left[key].fingerprint == former.state.fingerprint
        )
        places = (path for key in same for path in (self._files.path(key), self._aside(key)))
        return next((path for path in places if state_of(path).fingerprint == former.state.fingerprint), None)

    def _write(self, former: FormerFile, staged: Path) -> None:
        staged.unlink(missing_ok=True)
        if former.why and (source := self._moved_to(former)):
            shutil.copy2(source, staged)
        else:
            with staged.open("xb", buffering=0) as file:
                staged.chmod(0o600)
                self._copies.write_out(former, file)
                os.fsync(file.fileno())
        staged.chmod(former.state.mode)

    def _without_restored_secrets(self, key: str) -> bytes | None:
        """Return a file of settings with masks, or None if it has to be put aside as it is."""
        now = self._now[key]
        if key not in self._staged or max(now.size, self._due[key].state.size) > secret_variables.LONGEST_TEXT:
            return None
        if any(former.state.fingerprint == now.fingerprint for former in self._due.values()):
            return None  # it was moved here, so an undo that is cut short will need it
        restored, content = self._staged[key].read_bytes(), self._files.path(key).read_bytes()
        secret_variables.notice_file(self._files.name(key), restored)
        restored_text, text = (each.decode(errors="surrogateescape") for each in (restored, content))
        masked = text
        for secret in sorted(secrets.unsavable(), key=len, reverse=True):
            if secret in restored_text:
                masked = masked.replace(secret, prompts.MASKED)
        return None if masked == text or "\0" in text else masked.encode(errors="surrogateescape")

    def _aside(self, key: str) -> Path:
        return self._folder.replaced.joinpath(
            *(part for part in Path(key).parts if part not in (Path(key).anchor, ".."))
        )

    def _done(self, made: bool) -> list[str]:
        former = self._run_changes.former_files
        names = (self._files.name(key) for key in self._now if (former[key].state.kind == "absent") == made)
        return [name for name in names if name not in self.unkept and name not in self.damaged]


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copy2(source, target)
