"""Evaluates one expression of an answer.

An expression may only look, and a step's own machinery holds it to that:

    what would need approval     the early warning foresees it, and the expression is not run
    an outside effect            its permit is empty, so the audit stops it
    a change in the kernel       the observer sees it, and it is put back

In each case the expression fails, whatever the settings would have allowed a step.
"""

import ast
import time
from collections.abc import Iterator
from dataclasses import dataclass

from jazz_nb.answers import evidence
from jazz_nb.common import prompts
from jazz_nb.common.formatting import excerpt, listed, printable
from jazz_nb.data_notes.findings import Findings
from jazz_nb.loop.ports import Workspace
from jazz_nb.loop.stop import StopSignal
from jazz_nb.masking.secrets import mask
from jazz_nb.output import displays, gallery
from jazz_nb.output.collector import Collector
from jazz_nb.output.spool import Spool
from jazz_nb.record.events import Evaluated, EvaluationStarted, Event, Output
from jazz_nb.record.hazards import Hazard
from jazz_nb.record.state import State
from jazz_nb.store.folder import RunFolder, writing

LONGEST_VALUE = 20_000  # characters


@dataclass(frozen=True, slots=True)
class Evaluation:
    source: str
    state: State
    folder: RunFolder
    workspace: Workspace
    stop_signal: StopSignal

    def events(self) -> Iterator[Event]:
        if evidence.is_quoted(self.folder, self.state, self.source):
            yield Evaluated(source=self.source, is_quoted=True)
            return
        if problem := self._objection():
            yield Evaluated(source=self.source, problem=problem)
            return
        foreseen = self.workspace.assess(self.source, self.state.run_changes)
        look = self.workspace.look(self.source, self.state.run_changes)
        if hazards := foreseen or look.hazards:
            yield Evaluated(source=self.source, problem=prompts.ONLY_LOOKS.format(hazards[0].reason))
            return
        first_seen = look.start()
        self.workspace.check_store()
        yield EvaluationStarted(source=self.source, changes=first_seen or None)
        evaluated = self._executed()
        changed, changes = look.put_back()
        if changed:
            evaluated = Evaluated(source=self.source, problem=prompts.ONLY_LOOKS.format(f"changed {listed(changed)}"))
        yield evaluated.model_copy(update={"reads": look.reads, "changes": changes or None})
        self.workspace.check_store()

    def _objection(self) -> str:
        if self.state.limits.approval == "always" and not self.state.approves_rest:
            return prompts.NEEDS_APPROVAL
        try:
            ast.parse(self.source, mode="eval")
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return prompts.NOT_AN_EXPRESSION.format(why=error)
        return ""

    def _executed(self) -> Evaluated:
        collector = Collector(Spool(self.folder.result("answer")), self.folder, gallery.OF_THE_ANSWER, vision=False)
        timeout = self.state.limits.tool_timeout
        deadline = time.monotonic() + timeout if timeout else float("inf")
        findings = Findings()
        texts: list[str] = []

        def must_stop() -> bool:
            return bool(self.stop_signal.halt or collector.flooded or collector.failure or time.monotonic() > deadline)

        def accept(value: object) -> None:
            texts.extend([] if value is None else [str(value)])

        execution = self.workspace.execute(self.source, collector, must_stop, accept, findings)
        collector.flush()
        with writing(self.folder.path):
            outputs = collector.outputs(LONGEST_VALUE * 10)
            collector.spool.close(keep=False)
            if collector.failure:
                raise collector.failure
        if isinstance(execution, Hazard):
            return Evaluated(source=self.source, problem=prompts.ONLY_LOOKS.format(execution.reason))
        if execution != "ok":
            error = prompts.NO_VALUE if execution == "interrupted" else collector.last_error
            return Evaluated(source=self.source, problem="; ".join([error, *(note.text for note in findings.notes)]))
        return self._with_value(texts[0] if texts else None, outputs).model_copy(update={"notes": findings.notes})

    def _with_value(self, value: str | None, outputs: tuple[Output, ...]) -> Evaluated:
        """Its value is the tables and charts that it shows, or else its text, or else what it prints."""
        exhibits = [each for each in gallery.exhibits(outputs, self.folder) if each.is_a_table_or_a_chart]
        if obstacle := next(filter(None, (each.obstacle for each in exhibits)), ""):
            return Evaluated(source=self.source, problem=prompts.NOT_DRAWN.format(why=obstacle))
        if exhibits:
            text = "\n".join(each.as_text for each in exhibits)
        elif value is None:
            text = "".join(each.node["text"] for each in outputs if each.node.get("name") == "stdout") or "None"
        else:
            shown = gallery.formats_of(outputs[-1], self.folder) if outputs and "data" in outputs[-1].node else {}
            text = displays.as_text(shown | {"text/plain": value}) if value else ""
        text = excerpt(mask(printable(text.strip("\n"))), LONGEST_VALUE)
        return Evaluated(source=self.source, text=text, outputs=tuple(each.output for each in exhibits))
