"""A recorded run, held against the live namespace: whether its inputs still hold, and bringing back what it made."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from jazz_nb.core import prompts, reuse
from jazz_nb.core.changes import CLOSED_FILE, StepChanges
from jazz_nb.core.errors import Refusal, StoreError
from jazz_nb.core.events import Configured, Event, Resumed, Terms, Warned
from jazz_nb.core.formatting import listed
from jazz_nb.handle import RunHandle
from jazz_nb.kernel.ownership import Ownership
from jazz_nb.kernel.snapshots import Recorder, Restored, fingerprint
from jazz_nb.kernel.snapshots.signed_files import Refused
from jazz_nb.kernel.snapshots.typed_result import TypedResult
from jazz_nb.runtime.request import RunRequest
from jazz_nb.runtime.tools.result_type import ResultType
from jazz_nb.store import journal
from jazz_nb.store.folder import RunFolder
from jazz_nb.views import words
from jazz_nb.views.notices import Notice

AFRESH = "To run it again, pass --fresh (in Python, reuse='never')."


def find(candidates: Sequence[RunFolder], run_request: RunRequest) -> RunHandle | None:
    """The newest of the nearest. A damaged one stops the search, because it may be the one that had effects."""
    found: dict[int, RunFolder] = {}
    try:
        for folder in candidates:
            if folder not in run_request.claimed and 0 not in found:
                origin = journal.opening(folder.journal).origin
                if (distance := 0 if run_request.name else reuse.distance(origin, run_request.origin)) is not None:
                    found.setdefault(distance, folder)
        return RunHandle.read(found[min(found)]) if found else None
    except StoreError as error:
        raise StoreError(
            f"This request is on record, but {error} Or, to repeat whatever it did, pass --fresh."
        ) from None


class RecordedRun:
    def __init__(self, run: RunHandle, ownership: Ownership, into: str | None = None) -> None:
        self._run, self._state, self._run_changes = run, run.state, run.state.run_changes
        self._ownership, self._namespace, self._into = ownership, ownership.namespace, into
        self._recorder = Recorder(ownership.namespace, run.folder.variables, 0)

    def changed(self, run_request: RunRequest, terms: Terms) -> list[str]:
        wording = run_request.wording
        stated = reuse.changed_terms(self._state.opened, wording.prompt, wording.template, terms, self._is_own)
        return stated + self._stale(self._stale_variables())

    def missing(self) -> list[str]:
        """The user's variables that the run read, or that a step was approved to read."""
        approved = self._state.gate.request.inputs if self._state.gate.request else {}
        absent = (
            approved.keys()
            - self._namespace.keys()
            - self._run_changes.latest.keys()
            - self._run_changes.modules.keys()
        )
        return sorted(absent.union(self._recorder.missing_inputs(self._run_changes)))

    def result_type(self) -> ResultType | None:
        if (saved := self._state.opened.returns) is None:
            return None
        try:
            return TypedResult(self._run.folder, self._namespace).load_type(saved)
        except Refused as why:
            raise Refusal(
                f"Run {self._run.id} has to return a type that cannot be brought back: {why}. Define it, or make the "
                "original request again under the same name."
            ) from None

    def require(self, tools: Sequence[str] | None = None) -> None:
        """`tools` are all that there are, once that is known."""
        lacking = [f"the variable {name}" for name in self.missing()]
        lacking += [f"the tool {name}" for name in sorted(self._state.used - set(tools))] if tools is not None else []
        if lacking:
            raise Refusal(
                f"Run {self._run.id} cannot go on without {listed(lacking, most=30)}. Resume it where they are "
                "defined, such as in its notebook after the cells above it. To start over, pass --fresh."
            )

    def resumed(self, config: Configured) -> list[Event]:
        stale = self._stale_variables()
        restored = self._restore()
        lost = "\n".join(f"- {name}: {why}" for name, why in list(restored.lost.items())[:30])
        lost += f"\n- and {', '.join(list(restored.lost)[30:200])}" if len(restored.lost) > 30 else ""
        changed = self._stale([name for name in stale if name not in restored.conflicts])
        said = [
            prompts.RESUMED,
            lost and prompts.LOST.format(text=lost),
            restored.conflicts and prompts.CONFLICTS.format(names=listed(restored.conflicts, most=30)),
            changed and prompts.STALE.format(names=listed(changed)),
        ]
        # From here on these are the user's. Otherwise the run would take their new values for its own work.
        retaken = {name: self._fingerprint(name) for name in [*restored.conflicts, *stale] if name in self._namespace}
        text = "\n\n".join(part for part in said if isinstance(part, str) and part)
        warnings = [
            *_troubles(restored),
            *([f"Changed since the run read them: {listed(changed)}."] if changed else []),
        ]
        resumed = Resumed(config=config, text=text, changes=StepChanges(retaken=retaken) or None)
        return [resumed, *(Warned(text=warning) for warning in warnings)]

    def replayed(self, restores: bool) -> tuple[list[Notice], Refusal | None]:
        """What to say above the record, and why it will not do as an answer, if it will not."""
        restored, is_done = self._restore() if restores else Restored(), self._run.status == "done"
        restored = replace(restored, lost={name: why for name, why in restored.lost.items() if why != CLOSED_FILE})
        said = [
            f"From {words.date(self._state.at)}. No model or tool was called.",
            f"Restored {listed(restored.restored)}." if restored.restored else "",
            f"It read {listed(self._run_changes.unchecked)}, which could not be checked for changes."
            * bool(self._run_changes.unchecked),
            AFRESH if is_done else f"To go on, use %agent resume. {AFRESH}",
        ]
        notices = [Notice.of("recorded_answer" if is_done else "recorded_report", " ".join(filter(None, said)))]
        notices += [Notice.of("warning", trouble) for trouble in _troubles(restored)]
        vital = [
            f"what it left in your variable {name} ({why})"
            for name, why in restored.lost.items()
            if name in self._run_changes.changed
        ]
        try:
            if restores:
                self._run.value(self._namespace)
        except Refused as why:
            vital.insert(0, f"its result{f' for {self._into}' * bool(self._into)} ({why})")
        refusal = Refusal(
            f"Run {self._run.id} is on record, but this cannot be restored: {listed(vital, '; ')}. {AFRESH}"
        )
        return notices, refusal if vital and is_done else None

    def _restore(self) -> Restored:
        earlier_runs = (self._run_changes.latest.keys() & self._namespace.keys()) - self._ownership.users
        restored = self._recorder.restore(self._run_changes)
        self._ownership.credit_agent(earlier_runs.union(self._run_changes.made) - {*restored.conflicts})
        return Restored(restored.restored, [name for name in restored.conflicts if name != self._into], restored.lost)

    def _stale_variables(self) -> list[str]:
        return [name for name in self._recorder.stale_variables(self._run_changes) if not self._holds_the_result(name)]

    def _stale(self, variables: list[str]) -> list[str]:
        in_flux: list[str] = []
        if self._state.started:  # a step that was killed had no time to record what it wrote
            written = (
                hazard.subject for hazard in self._state.gate.hazards or () if hazard.kind in ("write", "delete")
            )
            in_flux = [*self._run_changes.written, *filter(None, map(self._recorder.files.key, filter(None, written)))]
        return [f"the variable {name}" for name in variables] + self._recorder.stale_files(self._run_changes, in_flux)

    def _is_own(self, name: str) -> bool:
        if name in self._run_changes.latest and self._fingerprint(name) == (self._run_changes.fingerprint(name) or ""):
            return True
        return self._holds_the_result(name)

    def _holds_the_result(self, name: str) -> bool:
        with suppress(Refused):
            if name == self._into and self._run.status == "done":
                result = self._run.value(self._namespace) if self._state.value else self._run.answer
                return self._fingerprint(name) == fingerprint(result, self._namespace)
        return False

    def _fingerprint(self, name: str) -> str:
        return fingerprint(self._namespace[name], self._namespace) if name in self._namespace else ""


def _troubles(restored: Restored) -> list[str]:
    lost = listed([f"{name} ({why})" for name, why in restored.lost.items()], "; ", 30)
    return [
        *([f"Not restored: {lost}."] if lost else []),
        *(
            [f"Conflict: your own values were kept in {listed(restored.conflicts, most=30)}."]
            if restored.conflicts
            else []
        ),
    ]
