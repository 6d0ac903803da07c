"""Compares a recorded run's inputs with the live namespace, and restores what it made."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from jazz_nb.core import prompts, reuse
from jazz_nb.core.changes import CLOSED_FILE, StepChanges
from jazz_nb.core.errors import Refusal, StoreError
from jazz_nb.core.events import Configured, Event, Resumed, Terms, Warned
from jazz_nb.core.formatting import listed
from jazz_nb.core.syntax import Syntax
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

AFRESH = "For a fresh run, pass {0.fresh}."
MOST_NAMED = 30


def find(candidates: Sequence[RunFolder], run_request: RunRequest, syntax: Syntax) -> RunHandle | None:
    """Return the newest of the runs that came from the nearest place.

    A damaged one stops the search, because it may be the one that had effects.
    """
    by_distance: dict[int, RunFolder] = {}
    try:
        for folder in candidates:
            if folder not in run_request.claimed and 0 not in by_distance:
                origin = journal.opening(folder.journal).origin
                distance = 0 if run_request.name else reuse.distance(origin, run_request.origin)
                if distance is not None:
                    by_distance.setdefault(distance, folder)
        return RunHandle.read(by_distance[min(by_distance)]) if by_distance else None
    except StoreError as error:
        raise StoreError(
            f"This request is on record, but {error} For a fresh run, which repeats whatever it did, "
            f"pass {syntax.fresh}."
        ) from None


class RecordedRun:
    def __init__(self, run: RunHandle, ownership: Ownership, syntax: Syntax, into: str | None = None) -> None:
        self._run = run
        self._state = run.state
        self._run_changes = run.state.run_changes
        self._ownership = ownership
        self._namespace = ownership.namespace
        self._syntax = syntax
        self._afresh = AFRESH.format(syntax)
        self._into = into
        self._recorder = Recorder(ownership.namespace, run.folder.variables, 0)

    def changed(self, run_request: RunRequest, terms: Terms) -> list[str]:
        """Return, in words, each input that is no longer what the run had."""
        wording = run_request.wording
        stated = reuse.changed_terms(self._state.opened, wording.prompt, wording.template, terms, self._is_own)
        return stated + self._stale(self._stale_variables())

    def missing(self) -> list[str]:
        """Return the user's variables that are gone, of those that the run read or was approved to read."""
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
        """Refuse to go on without a variable or a tool that the run used. `tools` is None until all are known."""
        lacking = [f"the variable {name}" for name in self.missing()]
        lacking += [f"the tool {name}" for name in sorted(self._state.used - set(tools))] if tools is not None else []
        if lacking:
            raise Refusal(
                f"Run {self._run.id} cannot go on without {listed(lacking, most=MOST_NAMED)}. Resume it where they are "
                f"defined, such as in its notebook after the cells above it. {self._afresh}"
            )

    def resumed(self, config: Configured) -> list[Event]:
        """Restore the run's variables, and return the events that tell the model and the user how that went."""
        stale = self._stale_variables()
        restored = self._restore()
        changed = self._stale([name for name in stale if name not in restored.conflicts])
        said = [prompts.RESUMED]
        warnings = _troubles(restored)
        if restored.lost:
            said.append(prompts.LOST.format(text=_lost_lines(restored)))
        if restored.conflicts:
            said.append(prompts.CONFLICTS.format(names=listed(restored.conflicts, most=MOST_NAMED)))
        if changed:
            said.append(prompts.STALE.format(names=listed(changed)))
            warnings.append(f"Changed since the run read them: {listed(changed)}.")
        # From here on these are the user's. Otherwise the run would take their new values for its own work.
        retaken = {name: self._fingerprint(name) for name in [*restored.conflicts, *stale] if name in self._namespace}
        resumed = Resumed(config=config, text="\n\n".join(said), changes=StepChanges(retaken=retaken) or None)
        return [resumed, *(Warned(text=warning) for warning in warnings)]

    def replayed(self, restores: bool) -> tuple[list[Notice], Refusal | None]:
        """Return what to say above the recorded run, and why it will not do as an answer, if it will not."""
        restored = self._restore() if restores else Restored()
        restored = replace(restored, lost={name: why for name, why in restored.lost.items() if why != CLOSED_FILE})
        is_done = self._run.status == "done"
        said = [f"From {words.date(self._state.at)}. No model or tool was called."]
        if restored.restored:
            said.append(f"Restored {listed(restored.restored)}.")
        if self._run_changes.unchecked:
            said.append(f"It read {listed(self._run_changes.unchecked)}, which could not be checked for changes.")
        if not is_done:
            said.append(f"To go on, use {self._syntax.resume.format(self._run.id)}.")
        said.append(self._afresh)
        notices = [Notice.of("recorded_answer" if is_done else "recorded_report", " ".join(said))]
        notices += [Notice.of("warning", trouble) for trouble in _troubles(restored)]
        return notices, self._refusal(restored) if is_done and restores else None

    def _refusal(self, restored: Restored) -> Refusal | None:
        """Refuse a recorded answer that lacks its result, or what it left in the user's variables."""
        vital = [
            f"what it left in your variable {name} ({why})"
            for name, why in restored.lost.items()
            if name in self._run_changes.changed
        ]
        try:
            self._run.value(self._namespace)
        except Refused as why:
            vital.insert(0, f"its result for {self._into} ({why})" if self._into else f"its result ({why})")
        if not vital:
            return None
        return Refusal(
            f"Run {self._run.id} is on record, but this cannot be restored: {listed(vital, '; ')}. {self._afresh}"
        )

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


def _lost_lines(restored: Restored) -> str:
    names = list(restored.lost)
    lines = [f"- {name}: {restored.lost[name]}" for name in names[:MOST_NAMED]]
    if len(names) > MOST_NAMED:
        lines.append(f"- and {', '.join(names[MOST_NAMED:200])}")
    return "\n".join(lines)


def _troubles(restored: Restored) -> list[str]:
    troubles = []
    if restored.lost:
        lost = [f"{name} ({why})" for name, why in restored.lost.items()]
        troubles.append(f"Not restored: {listed(lost, '; ', MOST_NAMED)}.")
    if restored.conflicts:
        troubles.append(f"Conflict: your own values were kept in {listed(restored.conflicts, most=MOST_NAMED)}.")
    return troubles
