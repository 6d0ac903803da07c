"""Decides whether a script may be tried, starts its trial, and words what came of it."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from jazz_nb.common.errors import StoreError
from jazz_nb.common.formatting import duration, listed, plural
from jazz_nb.common.shell import Namespace
from jazz_nb.handle import RunHandle
from jazz_nb.keep import trial
from jazz_nb.keep.consecutive import Loan
from jazz_nb.keep.goals import Goal
from jazz_nb.keep.slicing.backward import Slice
from jazz_nb.keep.slicing.statements import CHANCE
from jazz_nb.keep.trial import TrialFindings, TrialTask
from jazz_nb.masking.secrets import mask
from jazz_nb.observe.audit.files import Files
from jazz_nb.record.changes import RunChanges
from jazz_nb.record.effects import ON_FILES
from jazz_nb.record.hazards import rules_to_read
from jazz_nb.reuse.comparison import Comparison
from jazz_nb.store import home
from jazz_nb.store.signed_files import Refused, SignedFiles
from jazz_nb.values import servers
from jazz_nb.values.fingerprints import Reader, fingerprint
from jazz_nb.values.snapshots import pickling
from jazz_nb.values.snapshots.restoring import Loader
from jazz_nb.values.variables import visible
from jazz_nb.views.transcript import Step, Transcript

LONGEST_STEPS = 120.0  # seconds that the steps of a script may have taken in the run
SPARE_TIME = 45.0  # seconds that a trial gets, besides twice what its steps took
LARGEST_INPUTS = 2 << 30  # bytes


class Draft(NamedTuple):
    """A slice as code, with what that borrows from earlier runs."""

    found: Slice
    code: str
    loan: Loan


@dataclass(frozen=True, slots=True)
class Verification:
    line: str
    has_held: bool = False
    was_wrong: bool = False  # it ran, and gave something else


@dataclass(frozen=True, slots=True)
class Verifier:
    """`result` is the variable that a script gives the typed result. `others` are runs that may hold an input."""

    run: RunHandle
    transcript: Transcript
    goal: Goal
    result: str
    namespace: Namespace
    others: Sequence[RunHandle]

    def verify(self, draft: Draft) -> Verification:
        found, code, loan = draft
        numbers = {each.step for each in found.statements}
        steps = [step for step in self.transcript.steps if step.call.step in numbers]
        seconds = sum(step.seconds or 0 for step in steps if step.phase in ("ok", "error"))
        if obstacle := next(self._obstacles(found, steps, seconds), ""):
            return _not_tried(obstacle)
        values = _as_found(loan.inputs, self.run, self.namespace, self.others)
        if missing := sorted(loan.inputs.keys() - values.keys()):
            return _not_tried(f"this process does not have {listed(missing)} as in the run")
        try:
            findings = self._try(code, values, SPARE_TIME + 2 * seconds)
        except Refused as refusal:
            return _not_tried(f"its inputs ({listed(sorted(values))}) cannot be copied: {refusal}")
        except OSError as error:
            return _not_tried(f"no other process could be set up ({error})")
        except subprocess.TimeoutExpired as expired:
            return Verification(f"Not verified: in another process it did not end within {duration(expired.timeout)}.")
        return self._judge(findings, found)

    def _obstacles(self, found: Slice, steps: Sequence[Step], seconds: float) -> Iterator[str]:
        """Yield the reasons that the record gives against a trial.

        The trial's lack of a permit stops what Python sees coming. What native code does, or would do in a branch that
        was idle, is among the run's effects.
        """
        calling = {each.step for each in found.statements if each.called}
        writing = {each.step for each in found.statements if each.writes_a_file}
        native = {step.call.step for step in steps if any(hazard.unseen for hazard in step.hazards)}
        text = "\n".join(each.text for each in found.statements)
        for effect in sorted(self.transcript.state.effects, key=lambda effect: effect.hazard.subject not in text):
            if effect.step in (writing if effect.hazard.kind in ON_FILES and effect.step not in native else calling):
                yield f"its step {effect.step} {effect.reason}"
        yield from (f"it calls the tool {step.call.name}" for step in steps if step.code is None)
        if not self.transcript.is_own:
            yield "the run may be another user's, or from an earlier release"
        if seconds > LONGEST_STEPS:
            yield f"its steps took {duration(seconds)}"

    def _try(self, code: str, values: Namespace, limit: float) -> TrialFindings:
        with tempfile.TemporaryDirectory(prefix="jazz_nb-trial-", ignore_cleanup_errors=True) as name:
            folder = Path(name, "trial")
            folder.mkdir()
            portable = {name: servers.for_another_process(value) for name, value in values.items()}
            inputs, _ = SignedFiles(folder).save(
                lambda draft: pickling.dump(portable, draft, self.namespace, lambda _: None), LARGEST_INPUTS
            )
            (folder / trial.TASK).write_text(json.dumps(self._task(code, inputs).model_dump()))
            exit_code = _run_trial(folder, limit)
            if not (folder / trial.FINDINGS).exists():
                return TrialFindings(failure=f"it ended the process, with the code {exit_code}")
            return TrialFindings(**json.loads((folder / trial.FINDINGS).read_text()))

    def _task(self, code: str, inputs: str) -> TrialTask:
        state = self.transcript.state
        fingerprints = {name: state.run_changes.fingerprint(name) for name in self.goal.variables}
        as_json = {}
        if state.value and self.result in fingerprints and self.result not in state.run_changes.latest:
            as_json = {self.result: state.value.as_json} if state.value.as_json else {}
            with suppress(Refused, StoreError):
                fingerprints[self.result] = fingerprint(self.run.value(self.namespace), self.namespace)
        return TrialTask(
            code=code,
            inputs=inputs,
            import_path=[os.fspath(path) for path in sys.path],
            fingerprints=fingerprints,
            as_json=as_json,
            rules=rules_to_read(state.run_changes.sources),
            answer=self.transcript.answer,
            figures=self.goal.figures,
        )

    def _judge(self, findings: TrialFindings, found: Slice) -> Verification:
        verdicts = findings.verdicts
        if wrong := next(self._faults(findings), ""):
            causes = "".join(f" {cause}." for cause in self._likely_causes(found))
            return Verification(f"Not verified: in another process {mask(wrong).rstrip('.')}.{causes}", was_wrong=True)
        if unknown := [name for name in verdicts if verdicts[name] == "unknown"]:
            return Verification(f"Not verified: it ran in another process, but {listed(unknown)} cannot be compared.")
        held = [f"gave the same {listed(list(verdicts))}"] if verdicts else []
        held += ["printed the answer's figures"] if self.goal.figures else []
        drawn = f" Its {plural(self.goal.displays, 'display')} came, and cannot be compared." * bool(self.goal.displays)
        if not held:
            return Verification(f"Not verified: it ran in another process, but leaves nothing to compare.{drawn}")
        return Verification(f"Verified: run again in another process, it {' and '.join(held)}.{drawn}", has_held=True)

    def _faults(self, findings: TrialFindings) -> Iterator[str]:
        if findings.failure:
            yield findings.failure
        if changed := [name for name, verdict in findings.verdicts.items() if verdict == "changed"]:
            yield f"it gave a different {listed(changed)}"
        if findings.unprinted:
            yield f"it did not print {listed(findings.unprinted, '; ')}"
        if findings.displays < self.goal.displays:
            yield f"it made {findings.displays} of the run's {plural(self.goal.displays, 'display')}"

    def _likely_causes(self, found: Slice) -> Iterator[str]:
        run_changes = self.transcript.state.run_changes
        comparison = Comparison({}, run_changes, Files(self.run.folder.store), Reader(None))
        if changed := comparison.changed_files((), tuple):
            yield f"Changed since the run: {listed(changed)}"
        if any(CHANCE in each.alters for each in found.statements):
            yield "The run used random numbers"


def _as_found(names: Mapping[str, str], run: RunHandle, namespace: Namespace, others: Sequence[RunHandle]) -> Namespace:
    """Return the inputs that can be had as the run found them: live if they still are, and otherwise from a snapshot.

    One of the `others` may have made a value, or kept it before it changed it.
    """
    run_changes = run.state.run_changes
    before = {**run_changes.before, **names}
    reader = Reader(namespace)
    live = visible(namespace)

    def is_live(name: str) -> bool:
        verdict = reader.compare(live[name], before[name])
        return verdict == "same" or (verdict == "unknown" and name not in run_changes.latest)

    values = {name: live[name] for name in before.keys() & live.keys() if is_live(name)}
    for records, files in _snapshots([run, *others]) if not values.keys() >= set(names) else ():
        present = {name: values[name] for name in values if records.fingerprint(name) in (None, before[name])}
        loader = Loader(namespace, records, files, present)
        for name in set(names) - values.keys():
            with suppress(Refused):
                if records.fingerprint(name) == before[name]:
                    values[name] = loader.value(name)
    return {name: values[name] for name in names if name in values}


def _snapshots(runs: Sequence[RunHandle]) -> Iterator[tuple[RunChanges, SignedFiles]]:
    for run in runs:
        with suppress(StoreError):
            run_changes = run.state.run_changes
            former = {name: kept.saved for name, kept in run_changes.former.items()}
            yield RunChanges(latest=former), SignedFiles(run.folder.former)
            yield RunChanges(latest=run_changes.latest), SignedFiles(run.folder.variables)


def _not_tried(reason: str) -> Verification:
    return Verification(f"Not verified: it was not run again, because {reason}.")


def _run_trial(folder: Path, limit: float) -> int:
    """Return the exit code. However the wait ends, neither the process nor any that it started is left."""
    command = [sys.executable, "-B", "-P", "-m", trial.__name__, os.fspath(folder)]
    environment = os.environ | {"MPLBACKEND": "agg"}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, cwd=home.folder(), env=environment, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet
    ) as process:
        try:
            return process.wait(limit)
        finally:
            with suppress(psutil.Error):
                for child in psutil.Process(process.pid).children(recursive=True) if process.poll() is None else ():
                    child.kill()
            process.kill()
