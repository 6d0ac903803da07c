"""Writing runs to a file, in the format that its suffix names."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from urllib.parse import quote

from jazz_nb.common.errors import FileTaken, StoreError, UsageError
from jazz_nb.loop import messages
from jazz_nb.record import nesting
from jazz_nb.record.events import Json, Undone
from jazz_nb.store import journal
from jazz_nb.views import html, marks
from jazz_nb.views.controls import question_of
from jazz_nb.views.outputs import Attach, attach_result
from jazz_nb.views.transcript import Transcript
from jazz_nb.views.wire import Wire

SUFFIXES = (".ipynb", ".html", ".md", ".json")


class ExportedFile(Wire):
    name: str


def export(transcripts: Sequence[Transcript], path: Path, overwrite: bool) -> None:
    """Write the runs to `path`, and their offloaded results into a folder beside it."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise UsageError(f"{path.name} does not name a format. End it in {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}.")
    beside = path.with_name(f"{path.name}.files")
    files: dict[Path, Path | bytes] = {}

    def attach(source: Path | bytes, name: str) -> str | None:
        if isinstance(source, Path) and not source.is_file():
            return None
        files[beside / name] = source
        return quote(f"{beside.name}/{name}")

    files[path] = _render(suffix, transcripts, attach).encode()
    taken = next((target for target in reversed(files) if target.exists()), None)
    if taken and not overwrite:
        raise FileTaken(f"{taken} exists. Choose another name, or ask to overwrite it (overwrite=True, --overwrite).")
    try:
        for target, source in files.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(source, Path):
                shutil.copyfile(source, target)
            else:
                target.write_bytes(source)
    except OSError as error:
        raise StoreError(f"{path} cannot be written ({error.strerror}). Choose another place.") from None


def export_under_a_free_name(transcript: Transcript, folder: Path, suffix: str) -> ExportedFile:
    """Write the run into `folder`, for a button that does not ask for a name."""
    if suffix not in SUFFIXES:
        raise UsageError(f"{suffix!r} does not name a format. Choose one of {', '.join(SUFFIXES)}.")
    name = transcript.state.opened.name or f"run-{transcript.folder.id}"
    stem = re.sub(r"[^\w-]+", "-", name).strip("-")[:50] or "run"
    try:
        path = _reserve(folder, stem, suffix)
    except OSError as error:
        raise StoreError(f"No file can be made in {folder} ({error.strerror}). Fix its permissions.") from None
    try:
        export([transcript], path, overwrite=True)
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    return ExportedFile(name=path.name)


def _reserve(folder: Path, stem: str, suffix: str) -> Path:
    """Make an empty file under the first free name.

    A link takes a name too, even a broken one, since writing to that would write somewhere else.
    """
    path = folder / f"{stem}{suffix}"
    number = 1
    while True:
        if not os.path.lexists(f"{path}.files"):
            with suppress(FileExistsError):
                path.touch(exist_ok=False)
                return path
        number += 1
        path = folder / f"{stem}-{number}{suffix}"


def _render(suffix: str, transcripts: Sequence[Transcript], attach: Attach) -> str:
    if suffix == ".html":
        return html.page(transcripts, attach)
    if suffix == ".json":
        *earlier, last = (_as_json(transcript, attach) for transcript in transcripts)
        return _strict_json(last | {"earlier": earlier})
    import nbformat  # it takes seconds

    from jazz_nb.views.notebook import as_markdown, notebook_of

    written = notebook_of(transcripts, attach, is_runnable=suffix == ".ipynb")
    return _strict_json(json.loads(nbformat.writes(written))) if suffix == ".ipynb" else as_markdown(written, attach)


def _strict_json(value: object) -> str:
    """Return JSON with null for NaN and the infinities, which only Python's parser accepts."""
    finite = json.loads(json.dumps(value), parse_constant=lambda _: None)
    return json.dumps(finite, indent=1, ensure_ascii=False) + "\n"


def attributes(transcript: Transcript) -> Json:
    """Return the run as JSON, under the names that a `Run` has for its attributes."""
    state = transcript.state
    question = question_of(state)
    return {
        "id": transcript.folder.id,
        "name": state.opened.name,
        "prompt": state.opened.prompt,
        "model": state.config.model,
        "status": transcript.status,
        "answer": transcript.answer,
        "untraced": transcript.untraced,
        "answer_notes": [f"{notice.title}: {notice.text}" for notice in marks.notices(transcript)],
        "value": _value(transcript),
        "iterations": state.root.iterations,
        "usage": state.usage.model_dump() | {"total_tokens": state.usage.total_tokens},
        "cost_usd": state.cost,
        "changes": list(map(asdict, transcript.changes)),
        "undo": _undo(transcript),
        "caveats": transcript.caveats,
        "approval": question.to_json() if question else None,
        "messages": messages.messages(nesting.as_the_root_saw_it(state), transcript.folder.figure_url),
    }


def _undo(transcript: Transcript) -> Json | None:
    undo = transcript.state.undo
    if undo is None:
        return None
    outcome = undo if isinstance(undo, Undone) else Undone()
    return {"finished": outcome is undo} | outcome.model_dump(mode="json", exclude={"kind"})


def _value(transcript: Transcript) -> object:
    """Return the typed result as JSON if that can hold it, and otherwise as text."""
    value = transcript.state.value
    if value is None or transcript.status != "done":
        return None
    return value.shown if value.as_json is None else json.loads(value.as_json)


def _as_json(transcript: Transcript, attach: Attach) -> Json:
    offloads = [step.offload for step in transcript.steps if step.offload]
    records = journal.read(transcript.folder.journal)
    return attributes(transcript) | {
        "results": {offload.ref: attach_result(transcript, offload, attach) for offload in offloads},
        "format": journal.FORMAT,
        "records": [{"seq": record.seq, "at": record.at, **record.event.model_dump(mode="json")} for record in records],
    }
