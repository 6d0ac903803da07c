"""Writing runs to a file, in the format that its suffix names: with their steps, or as a report of their answers.

history.py  the runs and cells that came before a run
code.py     a run's code as cells, and the reader's agreement to it. "Insert code" has the same cells
setup.py    what has to come before that code in a new kernel
report.py   what a report has of a run
notebook.py these as the cells of an .ipynb file, and the same cells as .md
page.py     .html
"""

import copy
import json
import math
import os
import re
import shutil
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import count, pairwise
from pathlib import Path
from urllib.parse import quote

from jazz_nb.common.errors import FileTaken, StoreError, UsageError
from jazz_nb.common.formatting import one_line
from jazz_nb.loop import messages
from jazz_nb.loop.report import caveats
from jazz_nb.output.gallery import Exhibit
from jazz_nb.record import nesting
from jazz_nb.record.events import Json, Undone
from jazz_nb.store import journal
from jazz_nb.views.cell_outputs import worth_saying
from jazz_nb.views.controls import question_of
from jazz_nb.views.export import history, report
from jazz_nb.views.export.page import Page
from jazz_nb.views.notices import Notice
from jazz_nb.views.outputs import Attach, attach_result, node_of
from jazz_nb.views.transcript import Remark, Transcript
from jazz_nb.views.wire import Wire

SUFFIXES = (".ipynb", ".html", ".md", ".json")
_OF_THE_STEPS = ("messages", "approval", "caveats", "changes", "undo", "iterations", "usage", "cost_usd")


class ExportedFile(Wire):
    name: str


def export(run: Transcript, path: Path, overwrite: bool, chain: bool = False, transcript: str = "steps") -> None:
    """Write the run to `path`, and what the format cannot hold into a folder beside it."""
    if path.suffix.lower() not in SUFFIXES:
        raise UsageError(f"{path.name} does not name a format. End it in {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}.")
    if transcript not in ("steps", "answer"):
        raise UsageError(f"transcript cannot be {transcript!r}. Give steps for the whole run, or answer for a report.")
    beside = path.with_name(f"{path.name}.files")
    files: dict[Path, Path | bytes] = {}

    def attach(source: Path | bytes, name: str) -> str | None:
        if isinstance(source, Path) and not source.is_file():
            return None
        files[beside / name] = source
        return quote(f"{beside.name}/{name}")

    files[path] = _render(run, path, chain, transcript == "steps", attach).encode()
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
        export(transcript, path, overwrite=True)
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    return ExportedFile(name=path.name)


def _reserve(folder: Path, stem: str, suffix: str) -> Path:
    """Make an empty file under the first free name.

    A link takes a name too, even a broken one, since writing to that would write somewhere else.
    """
    for path in (folder / f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1)):
        if not os.path.lexists(f"{path}.files"):
            with suppress(FileExistsError):
                path.touch(exist_ok=False)
                break
    return path


def _render(run: Transcript, path: Path, chain: bool, with_steps: bool, attach: Attach) -> str:
    runs = list(map(_with_short_drafts, history.chain_to(run) if chain else [run]))
    standing = [each for each in runs if not chain or history.undone_at(each) == math.inf]  # as the user left things
    if not with_steps:
        runs = standing or [run]
    suffix = path.suffix.lower()
    if suffix == ".html":
        return Page(with_steps, attach).of(runs)
    if suffix == ".json":
        *before, last = (_as_json(each, attach) if with_steps else _report_as_json(each) for each in runs)
        return _strict_json(last | {"earlier": before})
    from jazz_nb.views.export import notebook  # nbformat takes seconds

    cells = notebook.whole(runs, standing, path, attach) if with_steps else list(notebook.of_a_report(runs))
    return notebook.as_markdown(cells, attach) if suffix == ".md" else _strict_json(notebook.as_notebook(cells, runs))


def _with_short_drafts(run: Transcript) -> Transcript:
    """Cut each answer that was sent back to its first words, or the file would hold the same document twice."""
    short = copy.copy(run)
    short.items = list(run.items)
    for index, (item, after) in enumerate(pairwise(run.items)):
        if isinstance(item, Remark) and isinstance(after, Notice) and after.kind == "asked_to_compute":
            short.items[index] = replace(item, text=f"Draft: {one_line(item.text, 200)}")
    return short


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
        "answer_notes": [f"{each.title}: {each.text}" for each in report.notices(transcript, with_steps=False)],
        "value": _value(transcript),
        "iterations": state.root.iterations,
        "usage": state.usage.model_dump() | {"total_tokens": state.usage.total_tokens},
        "cost_usd": state.cost,
        "changes": list(map(asdict, transcript.changes)),
        "undo": _undo(transcript),
        "caveats": caveats(state, transcript.crashed),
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


def _report_as_json(run: Transcript) -> Json:
    exhibits = [part for part in report.parts(run) if isinstance(part, Exhibit)]
    return {name: value for name, value in attributes(run).items() if name not in _OF_THE_STEPS} | {
        "prompt": run.state.opened.template,
        "answer": worth_saying(run, shown=[]),
        "displays": [node_of(each.output, run.folder)["data"] for each in exhibits],
    }


def _as_json(transcript: Transcript, attach: Attach) -> Json:
    offloads = [step.offload for step in transcript.steps if step.offload]
    records = journal.read(transcript.folder.journal)
    return attributes(transcript) | {
        "results": {offload.ref: attach_result(transcript, offload, attach) for offload in offloads},
        "format": journal.FORMAT,
        "records": [{"seq": record.seq, "at": record.at, **record.event.model_dump(mode="json")} for record in records],
    }
