"""The notebook that "Open as notebook" opens. It is written once for as long as its run stands still."""

import threading
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from jazz_nb.views.export import ExportedFile, export_under_a_free_name
from jazz_nb.views.transcript import Transcript

_lock = threading.Lock()  # a double click is two requests


class _LastExport(BaseModel):
    """The file that a run was last written to, and how far the run had come."""

    name: str
    at: float
    status: str


def notebook_for(transcript: Transcript, folder: Path) -> ExportedFile:
    with _lock:
        return _written_before(transcript, folder) or _write(transcript, folder)


def _written_before(transcript: Transcript, folder: Path) -> ExportedFile | None:
    with suppress(OSError, ValidationError, ValueError):
        receipt = _LastExport.model_validate_json(transcript.folder.receipt.read_bytes())
        path = folder / Path(receipt.name).name
        is_there = receipt == _receipt(transcript, path.name) and not path.is_symlink() and path.is_file()
        if is_there and transcript.folder.id.encode() in path.read_bytes():  # another run may have taken the name
            return ExportedFile(name=path.name)
    return None


def _write(transcript: Transcript, folder: Path) -> ExportedFile:
    exported = export_under_a_free_name(transcript, folder, ".ipynb")
    with suppress(OSError):  # a read-only store
        transcript.folder.receipt.write_bytes(_receipt(transcript, exported.name).model_dump_json().encode())
    return exported


def _receipt(transcript: Transcript, name: str) -> _LastExport:
    return _LastExport(name=name, at=transcript.state.at, status=transcript.status)
