"""One undo of a run's files.

All that can fail comes first, and changes nothing of the user's: each former file is *staged* beside its place, and
what is there now is put aside in the store. That leaves renames and removals. If a kill cuts those short, each path is
either as the run left it or as it found it, so the same undo can be made again.

A rename would leave a file's other hard links with the run's content, and give it to whoever undoes. So a file that has
such links, or another owner, is *rewritten* in place. If a kill cuts that short, it holds the start of its former
content, which the next undo does not take for later work of the user's.
"""

import os
import shutil
import stat
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

import xxhash

from jazz_nb.common import platforms
from jazz_nb.masking import in_files
from jazz_nb.masking.write_back import MASK
from jazz_nb.observe.audit.files import Files, state_of
from jazz_nb.record.changes import FormerFile, RunChanges
from jazz_nb.store.encryption import CHUNK
from jazz_nb.store.folder import RunFolder
from jazz_nb.store.signed_files import Refused, SignedFiles
from jazz_nb.store.writer import sync_folder
from jazz_nb.undo import replaced
from jazz_nb.undo.file_copies import is_sealed


class FileReversal:
    def __init__(self, files: Files, folder: RunFolder, run_changes: RunChanges, force: bool) -> None:
        self.conflicts: list[str] = []  # as for variables, but by the files' names
        self.damaged: dict[str, str] = {}
        self.unkept: dict[str, str] = {}
        self.aside: list[Path] = []  # where the files are that it replaces
        self._files = files
        self._folder = folder
        self._run_changes = run_changes
        self._copies = SignedFiles(folder.former)
        self._due: dict[str, FormerFile] = {}
        self._staged: dict[str, Path] = {}
        self._rewritten: set[str] = set()
        self._now = {
            key: state_of(files.path(key), with_spelling=bool(run_changes.left_files[key].spelling))
            for key in run_changes.changed_files
        }
        for key in self._now:
            self._plan(key, run_changes.former_files[key], force)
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
        paths = {key: os.path.realpath(self._files.path(key)) for key in self._due}
        opened = platforms.open_among(paths.values())
        return [self._files.name(key) for key in self._due if paths[key] in opened]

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
                else:
                    self._plan_rewriting(key)

    def put_aside(self) -> None:
        """Copy what is about to be replaced. A hard link would be overwritten with the file itself."""
        for key in self._due:
            if self._now[key].kind == "file" and state_of(self._aside(key)).fingerprint != self._now[key].fingerprint:
                in_files.notice(self._files.path(key))
                with self._files.path(key).open("rb") as file:
                    self.aside.append(replaced.put_aside(file, self._aside(key)))

    def carry_out(self) -> None:
        for key in sorted(self._due, reverse=True):  # what is in a folder comes before the folder
            if self._now[key].kind not in ("absent", self._due[key].state.kind) or self._now[key].kind == "link":
                self._files.path(key).rmdir() if self._now[key].kind == "folder" else self._files.path(key).unlink()
        for key, former in sorted(self._due.items()):
            path = self._files.path(key)
            if former.state.kind != "absent":
                path.parent.mkdir(parents=True, exist_ok=True)
            if key in self._rewritten:
                self._rewrite(key)
            elif former.state.kind == "file":
                self._staged[key].replace(path)
            elif former.state.kind == "link":
                path.symlink_to(former.state.fingerprint)
            elif former.state.kind == "folder":
                path.mkdir(exist_ok=True)
                path.chmod(former.state.mode)
        for path in (self._files.path(key) for key in self._due if self._now[key].spelling):
            with suppress(FileNotFoundError):  # the run had made it
                Path(platforms.as_listed(os.fspath(path))).rename(path)
        for parent in {self._files.path(key).parent for key in self._due}:
            sync_folder(parent)

    def discard_staged(self) -> None:
        for path in self._staged.values():
            with suppress(OSError):
                path.unlink(missing_ok=True)

    def _plan(self, key: str, former: FormerFile, force: bool) -> None:
        name = self._files.name(key)
        if MASK.search(key) and not is_sealed(self._copies, key, former):
            self.unkept[name] = "its name holds a secret, and is not on record"
        elif self._now[key].essence == former.state.essence:
            return
        elif self._run_changes.left_files[key].is_unclear and not force:
            self.unkept[name] = "another program may have changed it"
        elif not is_sealed(self._copies, key, former):
            self.damaged[name] = "its record was signed by another user or on another machine"
        elif former.why and not self._moved_to(former):
            self.unkept[name] = former.why
        else:
            self._due[key] = former
            if self._now[key].essence != self._run_changes.left_files[key].essence and self._now[key].kind != "absent":
                self.conflicts.append(name)

    def _plan_rewriting(self, key: str) -> None:
        """Rewrite only the very file that the run found. If the run linked the path to another, that one must stay."""
        path, staged, found = self._files.path(key), self._staged[key], self._due[key].state
        if self._now[key].kind != "file" or self._now[key].inode != found.inode:
            return
        now, new = path.stat(), staged.stat()
        if now.st_nlink == 1 and (now.st_uid, now.st_gid) == (new.st_uid, new.st_gid):
            return
        if not os.access(path, os.W_OK):
            raise PermissionError(f"{path} cannot be written")
        self._rewritten.add(key)
        if self._files.name(key) in self.conflicts and _starts_with(staged, path):
            self.conflicts.remove(self._files.name(key))

    def _rewrite(self, key: str) -> None:
        """If the run wrote a file under several names, only the first copy is from before the run."""
        path, found = self._files.path(key), self._due[key].state
        names = (each for each in self._run_changes.former_files if each in self._rewritten)
        first = next(each for each in names if path.samefile(self._files.path(each)))
        with self._staged[first].open("rb") as source, path.open("wb") as file:
            _copy(source, file)
        if self._now[key].mode != found.mode:
            path.chmod(found.mode)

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
        for key in self._now:
            if left[key].kind != "file" or left[key].fingerprint != former.state.fingerprint:
                continue
            if self._now[key].fingerprint == former.state.fingerprint:
                return self._files.path(key)
            if self._aside(key).is_file() or replaced.encrypted(self._aside(key)).is_file():  # by an undo cut short
                return self._aside(key)
        return None

    def _write(self, former: FormerFile, staged: Path) -> None:
        staged.unlink(missing_ok=True)
        moved_to = self._moved_to(former) if former.why else None
        content = replaced.opened(moved_to) if moved_to else self._copies.opened(former.snapshot)
        with content as source, open(staged, "xb", opener=partial(os.open, mode=0o600)) as file:
            _copy(source, file)
        if former.why and state_of(staged).fingerprint != former.state.fingerprint:
            raise Refused(former.why)
        if former.state.owner and hasattr(os, "chown"):
            with suppress(PermissionError):  # only root can give a file away
                os.chown(staged, *former.state.owner)
        if stat.S_IMODE(staged.stat().st_mode) != former.state.mode:  # some mounts have one mode, and refuse to set it
            staged.chmod(former.state.mode)

    def _aside(self, key: str) -> Path:
        path = Path(key)
        return self._folder.replaced.joinpath(*(part for part in path.parts if part not in (path.anchor, "..")))

    def _done(self, made: bool) -> list[str]:
        former = self._run_changes.former_files
        names = (self._files.name(key) for key in self._now if (former[key].state.kind == "absent") == made)
        return [name for name in names if name not in self.unkept and name not in self.damaged]


def _copy(source: IO[bytes], target: IO[bytes]) -> None:
    shutil.copyfileobj(source, target, CHUNK)
    target.flush()
    os.fsync(target.fileno())


def _starts_with(whole: Path, start: Path) -> bool:
    with whole.open("rb") as first, start.open("rb") as second:
        return all(chunk == first.read(len(chunk)) for chunk in iter(lambda: second.read(CHUNK), b""))
