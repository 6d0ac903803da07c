"""The process in which a script is tried. It ends with its parent, which holds its stdin.

python -m jazz_nb.keep.trial FOLDER
"""

import json
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from jazz_nb import answers
from jazz_nb.common.shell import Namespace
from jazz_nb.execution import execute
from jazz_nb.execution.interrupt import Interrupts
from jazz_nb.guards.approval import Permit
from jazz_nb.loop.stop import StopSignal
from jazz_nb.observe.audit import listener
from jazz_nb.observe.audit.files import Files
from jazz_nb.observe.audit.step import Audit, Site
from jazz_nb.output import displays
from jazz_nb.record.changes import RunChanges
from jazz_nb.record.events import Json
from jazz_nb.store.signed_files import SignedFiles
from jazz_nb.undo.file_copies import FileCopies
from jazz_nb.values.display import UsersOptions
from jazz_nb.values.fingerprints import Reader, Verdict
from jazz_nb.values.snapshots import pickling

TASK = "task.json"
FINDINGS = "findings.json"
MOST_PRINTED = 10_000_000  # characters that are searched for the answer's figures


class TrialTask(BaseModel):
    code: str
    inputs: str  # the name of their snapshot
    import_path: list[str]
    fingerprints: dict[str, str | None]  # None for a variable that should be gone
    as_json: dict[str, str]  # a typed result, which the run converted to its type
    rules: tuple[str, ...]  # to read again from the databases and servers that the run read
    answer: str
    figures: list[str]  # of the answer, as they are written


class TrialFindings(BaseModel):
    failure: str = ""  # a clause
    verdicts: dict[str, Verdict] = {}
    unprinted: list[str] = []
    displays: int = 0


class _Outputs:
    """Implements `loop.ports.Sink`."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.displays = 0
        self.raised = ""
        self._room = MOST_PRINTED

    def stream(self, name: str, text: str) -> None:
        if self._room > 0:
            self.texts.append(text)
            self._room -= len(text)

    def before_masking(self, look: Callable[[], None]) -> None:
        """A trial's outputs are compared, and are neither stored nor sent."""

    def value(self, data: Json, metadata: Json) -> None:
        self.stream("stdout", f"\n{displays.as_text(data)}\n")

    def display(self, data: Json, metadata: Json, display_id: str | None = None, update: bool = False) -> None:
        self.displays += 1
        self.value(data, metadata)

    def error(self, name: str, message: str, traceback: str, is_a_guard: bool = False) -> None:
        self.raised = f"{name}: {message}"

    def remark(self, text: str) -> None:
        pass

    def clear(self, wait: bool) -> None:
        pass


def _try(task: TrialTask, folder: Path) -> TrialFindings:
    namespace: Namespace = {"__name__": "__main__"}
    files = SignedFiles(folder)
    with files.opened(task.inputs) as file:
        namespace.update(pickling.load(file, namespace, lambda _: None))  # type: ignore[call-overload]
    outputs = _Outputs()
    audit = Audit(Site(Files(folder), FileCopies(files, 0, ())), RunChanges(), Permit(rules=task.rules))
    execute.execute(
        task.code,
        namespace,
        outputs,
        lambda: audit.blocked is not None,
        Interrupts(StopSignal()),
        UsersOptions(),
        watched=listener.listening(audit, namespace),
    )
    if audit.blocked:
        return TrialFindings(failure=f"it was stopped, because it {audit.blocked.reason}")
    if outputs.raised:
        return TrialFindings(failure=f"it raised {outputs.raised}")
    return TrialFindings(
        verdicts=dict(_verdicts(task, namespace)),
        unprinted=_unprinted(task, "".join(outputs.texts)),
        displays=outputs.displays,
    )


def _verdicts(task: TrialTask, namespace: Namespace) -> Iterator[tuple[str, Verdict]]:
    reader = Reader(namespace)
    for name, fingerprint in task.fingerprints.items():
        if name not in namespace:
            yield name, "changed" if fingerprint else "same"
        elif name in task.as_json and _has_json(namespace[name], task.as_json[name]):
            yield name, "same"
        else:
            yield name, reader.compare(namespace[name], fingerprint)


def _has_json(value: object, expected: str) -> bool:
    with suppress(Exception):  # any object can be a result
        return bool(to_jsonable_python(value, fallback=lambda part: part.tolist()) == json.loads(expected))
    return False


def _unprinted(task: TrialTask, printed: str) -> list[str]:
    """A figure is read in its sentence, which may give its unit. A word of the data must be there as it is."""
    seen = set(answers.unseen(task.answer, "")) - set(answers.unseen(task.answer, printed))
    absent = (each for each in task.figures if each not in seen and each.lower() not in printed.lower())
    return [each for each in absent if answers.unseen(each, printed) or not any(map(str.isdigit, each))]


def _end_with_the_parent(pipe: int) -> None:
    os.read(pipe, 1)
    os._exit(1)


def main(folder: Path) -> None:
    threading.Thread(target=_end_with_the_parent, args=[os.dup(0)], daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    task = TrialTask.model_validate_json((folder / TASK).read_bytes())
    sys.path[:] = task.import_path
    try:
        findings = _try(task, folder)
    except Exception as error:  # loading an input runs its class's code
        findings = TrialFindings(failure=f"its inputs could not be loaded ({type(error).__name__}: {error})")
    (folder / FINDINGS).write_text(json.dumps(findings.model_dump()))
    os._exit(0)  # without waiting for the script's threads


if __name__ == "__main__":
    main(Path(sys.argv[1]))
