"""What the running step has kept and done so far, in a file beside the journal.

A step's record is written when it ends, and a kill may come first. The trail is not synced: it is there for a dead
process, and a power cut may lose it. Its time is kept current, so it also says when the step was last alive.
"""

from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from jazz_nb.core.changes import RunChanges, StepChanges
from jazz_nb.kernel.audit.files import Files, stamp_of, state_of
from jazz_nb.kernel.audit.writes import effects_of

SLACK = 1.0  # seconds by which a step may have outlived its last sign of life


class Trail:
    def __init__(self, folder: Path, step: int) -> None:
        self._path = folder / f"step-{step}.trail"
        self._is_begun = False

    def add(self, changes: StepChanges) -> None:
        with suppress(OSError):  # a full disk will stop the run at its next record
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            with self._path.open("a", encoding="utf-8") as file:
                print(changes.model_dump_json(exclude_defaults=True), file=file)
            self._is_begun = True

    def show_life(self) -> None:
        if self._is_begun:
            with suppress(OSError):
                self._path.touch()

    def recover(self, files: Files, run_changes: RunChanges) -> StepChanges:
        """Return what the step did before it was killed. A file that changed later is not taken for its work."""
        try:
            lines = self._path.read_text(encoding="utf-8").splitlines()
            last_alive = self._path.stat().st_mtime_ns + SLACK * 1e9
        except (OSError, UnicodeError):
            return StepChanges()
        entries = []
        for line in lines:
            with suppress(ValidationError):  # the last may be cut short
                entries.append(StepChanges.model_validate_json(line))
        former = {key: kept for entry in entries for key, kept in entry.former_files.items()}
        left = {}
        for key, kept in former.items():
            stamp = stamp_of(files.path(key))
            state = state_of(files.path(key))
            if state != run_changes.left_files.get(key, kept.state):
                is_later = stamp and stamp[1] > last_alive
                left[key] = state.model_copy(update={"fingerprint": "unknown"}) if is_later else state
        effects = tuple(effect for entry in entries for effect in entry.effects)
        return StepChanges(former_files=former, left_files=left, effects=effects + effects_of(left, files.name))
