"""Writing runs to a file, in the format that its suffix names."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from jazz_nb.core import messages, nesting
from jazz_nb.core.errors import FileTaken, StoreError, UsageError
from jazz_nb.core.events import Json
from jazz_nb.store import journal
from jazz_nb.views import html, marks, wire
from jazz_nb.views.outputs import Attach, attach_result
from jazz_nb.views.transcript import Transcript

SUFFIXES = (".ipynb", ".html", ".md", ".json")


def export(transcripts: Sequence[Transcript], path: Path, overwrite: bool) -> None:
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise UsageError(f"{path.name} does not name a format. End it in {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}.")
    beside = path.with_name(f"{path.name}.files")
    files: dict[Path, Path | bytes] = {}

    def attach(source: Path | bytes, name: str) -> str | None:
        if isinstance(source, Path) and not source.is_file():
            return None
        files[beside / name] = source
        return quote(f"{beside.name}/{name}")

    files[path] = _render(suffix, transcripts, attach).encode()
    if not overwrite and (taken := next((target for target in reversed(files) if target.exists()), None)):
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


def _render(suffix: str, transcripts: Sequence[Transcript], attach: Attach) -> str:
    if suffix == ".html":
        return html.page(transcripts, attach)
    if suffix == ".json":
        *earlier, last = (_as_json(transcript, attach) for transcript in transcripts)
        return json.dumps(last | {"earlier": earlier}, indent=1, ensure_ascii=False) + "\n"
    from jazz_nb.views import notebook  # nbformat takes seconds to import

    return (notebook.ipynb if suffix == ".ipynb" else notebook.markdown)(transcripts, attach)


def attributes(transcript: Transcript) -> Json:
    """Keyed as a `Run` is."""
    state = transcript.state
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
        "caveats": transcript.caveats,
        "approval": wire.question(state),
        "messages": messages.messages(nesting.as_the_root_saw_it(state), transcript.folder.figure_url),
    }


def _value(transcript: Transcript) -> object:
    """As JSON if that can hold it, and otherwise as text."""
    if (value := transcript.state.value) is None or transcript.status != "done":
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
