"""Errors that are meant for the user: one line that names the cause and the fix."""

import difflib
from collections.abc import Iterable


class JazzError(Exception):
    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback, whose frames would all be ours."""
        return [f"{type(self).__name__}: {self}"]


class UsageError(JazzError, ValueError):
    """A wrong setting, flag, prompt or argument."""


class StoreError(JazzError, OSError):
    """The store cannot be read or written."""


class FileTaken(JazzError, FileExistsError):
    """An export would overwrite a file."""


class UnknownRun(JazzError, LookupError):
    """No run has that id or name."""


class RunBusy(JazzError, RuntimeError):
    """Another process drives the run."""


class Refusal(JazzError, RuntimeError):
    """To go on might repeat an effect or give a wrong result, so the user has to choose."""


class UndoConflict(Refusal):
    """An undo was refused, and would go ahead if it were forced."""


class RunNotDone(JazzError):
    """Raised by the magic, so that Run All halts. `is_shown` says that a person has just read why, above the error."""

    def __init__(self, message: str, is_shown: bool = False) -> None:
        super().__init__(message)
        self._is_shown = is_shown

    def _render_traceback_(self) -> list[str]:
        return ["RunNotDone: Run All goes no further."] if self._is_shown else super()._render_traceback_()


def closest(wrong: str, valid: Iterable[str]) -> str:
    return difflib.get_close_matches(wrong, list(valid), n=1, cutoff=0)[0]
