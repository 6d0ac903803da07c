"""Finds a request's recorded runs, and restores what one of them made."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from jazz_nb.common import prompts
from jazz_nb.common.errors import Refusal, StoreError
from jazz_nb.common.formatting import listed
from jazz_nb.execution.typed_result import TypedResult
from jazz_nb.handle import RunHandle
from jazz_nb.loop.request import RunRequest
from jazz_nb.notebook import belonging
from jazz_nb.observe.ownership import Ownership
from jazz_nb.record.changes import CLOSED_FILE, StepChanges
from jazz_nb.record.events import Configured, Event, Origin, Resumed, Warned
from jazz_nb.reuse import policy
from jazz_nb.reuse.inputs import Asking, Inputs
from jazz_nb.reuse.recipes import Work
from jazz_nb.settings.syntax import Syntax
from jazz_nb.store import journal
from jazz_nb.store.folder import RunFolder
from jazz_nb.store.signed_files import Refused, SignedFiles
from jazz_nb.tools.result_type import ResultType
from jazz_nb.values.fingerprints import Reader
from jazz_nb.values.snapshots.process_state import ProcessState
from jazz_nb.values.snapshots.restoring import Restored, Restorer
from jazz_nb.values.variables import visible
from jazz_nb.views import words
from jazz_nb.views.notices import Notice

MOST_NAMED = 30
MOST_COMPARED = 20  # records of one request


def find(candidates: Sequence[RunFolder], run_request: RunRequest, syntax: Syntax) -> Iterator[RunHandle]:
    """Yield the runs that came from the nearest place, newest first.

    If the newest is damaged, that stops the search, because it may be the one that had effects.
    """
    by_distance: dict[int, list[RunFolder]] = {}
    try:
        for folder in candidates:
            if folder not in run_request.claimed and len(by_distance.get(0, ())) < MOST_COMPARED:
                with suppress(*([StoreError] if 0 in by_distance else [])):
                    origin = journal.opening(folder.journal).origin
                    is_foreign = belonging.is_foreign(folder)
                    distance = 0 if run_request.name else policy.distance(origin, run_request.origin, is_foreign)
                    if distance is not None:
                        by_distance.setdefault(distance, []).append(folder)
        nearest = by_distance[min(by_distance)] if by_distance else []
        yield from map(RunHandle.read, nearest[:1])
    except StoreError as error:
        raise StoreError(
            f"This request is on record, but {error} For a fresh run, which repeats whatever it did, "
            f"pass {syntax.fresh}."
        ) from None
    for folder in nearest[1:MOST_COMPARED]:
        with suppress(StoreError):
            yield RunHandle.read(folder)


def standing_for(run: RunHandle) -> RunHandle:
    """Return the run whose answer stands: this one, unless it reproduced another."""
    if (reproduced := run.state.reproduced) is None:
        return run
    standing = RunHandle.read(run.folder.earlier(reproduced.run))
    standing.latest = run
    standing.namespace = run.namespace
    standing.result_type = run.result_type
    standing.live_value = run.live_value
    return standing


def replace_earlier_reproductions(latest: RunFolder, original: RunFolder) -> None:
    """Only a notebook's latest execution can be undone, so the store does not grow with each Run All."""
    for earlier in latest.sibling(original.id).reproductions():
        with suppress(StoreError, OSError):
            if not (belonging.is_foreign(earlier) or earlier.has_owner):
                shutil.rmtree(earlier.path)
    latest.mark_as_reproduction(original)


class RecordedRun:
    """`reader` has read the namespace as it is now. `into` is the variable that gets the answer."""

    def __init__(
        self,
        run: RunHandle,
        ownership: Ownership,
        syntax: Syntax,
        reader: Reader,
        into: str | None = None,
        asking: Asking | None = None,
    ) -> None:
        self.run = run
        self.inputs = Inputs(run, ownership, reader, into, asking)
        self._state = run.state
        self._run_changes = run.state.run_changes
        self._ownership = ownership
        self._namespace = ownership.namespace
        self._syntax = syntax
        self._afresh = f"For a fresh run, pass {syntax.fresh}."
        self._reader = reader
        self._into = into

    @property
    def work(self) -> Work:
        return self.inputs.work

    @property
    def has_no_answer(self) -> bool:
        """Whether it ran a recipe, and left nothing for the next execution to go by.

        No model wrote of its outputs, be it for a crash, or its code failed and was not mended, or what it reproduced
        has been deleted.
        """
        state = self._state
        if state.reproduced:
            return not self.run.folder.earlier(state.reproduced.run).journal.exists()
        if not state.opened.recipe or state.parked or (state.effects and state.opened.recipe.source):
            return False
        return not state.all_replies or bool(state.ended and state.taken_back and not self.work.calls)

    @property
    def has_its_snapshots(self) -> bool:
        return self.run.folder.variables.is_dir() or not any(saved.file for saved in self._run_changes.saved.values())

    def result_type(self) -> ResultType | None:
        if (saved := self._state.opened.returns) is None:
            return None
        try:
            return TypedResult(self.run.folder, self._namespace).load_type(saved)
        except Refused as why:
            raise Refusal(
                f"Run {self.run.id} has to return a type that cannot be brought back: {why}. Define it, or make the "
                "original request again under the same name."
            ) from None

    def require(self, tools: Sequence[str] | None = None) -> None:
        """Refuse to go on without a variable or a tool that the run used. `tools` is None until all are known."""
        lacking = [f"the variable {name}" for name in self.inputs.missing()]
        lacking += [f"the tool {name}" for name in sorted(self._state.used - set(tools))] if tools is not None else []
        if lacking:
            raise Refusal(
                f"Run {self.run.id} cannot go on without {listed(lacking, most=MOST_NAMED)}. Resume it where they are "
                f"defined, such as in its notebook after the cells above it. {self._afresh}"
            )

    def resumed(self, config: Configured, here: Origin) -> list[Event]:
        """Restore the run's variables, and return the events that tell the model and the user how that went."""
        stale = self.inputs.changed_variables()
        changed_files = self.inputs.changed_files()
        retaken = self._retaken(stale)
        restored = self._restore()
        changed = [*(f"the variable {name}" for name in stale if name not in restored.conflicts), *changed_files]
        said = [prompts.RESUMED]
        warnings = _troubles(restored)
        if restored.lost:
            said.append(prompts.LOST.format(text=_lost_lines(restored)))
        if restored.unshared:
            said.append(prompts.UNSHARED.format(names=listed(restored.unshared, "; ", MOST_NAMED)))
        if restored.conflicts:
            said.append(prompts.CONFLICTS.format(names=listed(restored.conflicts, most=MOST_NAMED)))
        if changed:
            said.append(prompts.STALE.format(names=listed(changed)))
            warnings.append(f"Changed since the run read them: {listed(changed)}.")
        retaken |= {name: self._reader.read(self._namespace[name]).fingerprint for name in restored.conflicts}
        changes = self.inputs.recovered | StepChanges(retaken=retaken)
        resumed = Resumed(
            config=config,
            text="\n\n".join(said),
            changes=changes or None,
            into=self._into,
            origin=here,
            adopts=not self.run.is_signed,
        )
        return [resumed, *(Warned(text=warning) for warning in warnings)]

    def replayed(self, restores: bool) -> tuple[list[Notice], Refusal | None]:
        """Return what to say above the recorded run, and why it will not do as an answer, if it will not."""
        unknown = self.inputs.unknown()
        not_as_left = self.inputs.comparison.files_not_as_left()
        restored = self._restore() if restores else Restored()
        restored = replace(restored, lost={name: why for name, why in restored.lost.items() if why != CLOSED_FILE})
        is_done = self.run.status == "done"
        said = [f"From {words.date(self._state.at)}. No model or tool was called."]
        if restored.restored:
            said.append(f"Restored {listed(restored.restored)}.")
        if restored.unshared:
            said.append(f"These are now separate copies: {listed(restored.unshared, '; ')}.")
        if unknown:
            said.append(f"It read {listed(unknown)}, which could not be checked for changes.")
        elif self.work.calls:
            said.append("Its variables and files are the same. Whatever else its code used could not be checked.")
        if not is_done:
            said.append(f"To go on, use {self._syntax.resume.format(self.run.id)}.")
        said.append(self._afresh)
        notices = [Notice.of("recorded_answer" if is_done else "recorded_report", " ".join(said))]
        notices += [Notice.of("warning", trouble) for trouble in _troubles(restored)]
        if not_as_left:
            notices.append(Notice.of("warning", f"No longer as the run left it: {listed(not_as_left)}. {self._afresh}"))
        return notices, self._refusal(restored) if is_done and restores else None

    def _refusal(self, restored: Restored) -> Refusal | None:
        """Refuse a recorded answer that lacks its result, or what it left in the user's variables."""
        vital = [
            f"what it left in your variable {name} ({why})"
            for name, why in restored.lost.items()
            if name in self._run_changes.changed
        ]
        try:
            self.run.value(self._namespace)
        except Refused as why:
            vital.insert(0, f"its result for {self._into} ({why})" if self._into else f"its result ({why})")
        if not vital:
            return None
        return Refusal(
            f"Run {self.run.id} is on record, but this cannot be restored: {listed(vital, '; ')}. {self._afresh}"
        )

    def _retaken(self, stale: list[str]) -> dict[str, str]:
        """Return the variables that the user changed while the run was halted. It must not take that for its work."""
        run_changes = self._run_changes
        seen = (name for name in run_changes.before.keys() & self._namespace.keys() if name not in run_changes.latest)
        edited = [name for name in seen if self._reader.differs(self._namespace[name], run_changes.before[name])]
        return {name: self._reader.read(self._namespace[name]).fingerprint for name in sorted({*stale, *edited})}

    def _restore(self) -> Restored:
        run_changes = self._run_changes
        signed_files = SignedFiles(self.run.folder.variables)
        agents = self._ownership.left_by_agents | (self._namespace.keys() - visible(self._namespace).keys())
        facets, lost = ProcessState(self._namespace, signed_files, self.run.folder.store.parent).restore(
            run_changes.process
        )
        former = SignedFiles(self.run.folder.former)
        restored = Restorer(self._namespace, run_changes, signed_files, self._reader, agents, former).run()
        own = agents.union(run_changes.made).difference(restored.conflicts, restored.lost)
        self._ownership.credit_agent(
            {name: saved.fingerprint for name, saved in run_changes.saved.items() if name in own}
        )
        return replace(
            restored,
            restored=[*restored.restored, *facets],
            conflicts=[name for name in restored.conflicts if name != self._into],
            lost=restored.lost | lost,
        )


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
