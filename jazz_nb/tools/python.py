"""The `python` tool: run the code, and watch the clock."""

import time
from collections.abc import Callable

from pydantic import Field

from jazz_nb.common import prompts
from jazz_nb.data_notes.findings import Findings
from jazz_nb.output import outcomes
from jazz_nb.output.spool import LIMIT_MB
from jazz_nb.record.events import CallFinished
from jazz_nb.record.hazards import Hazard
from jazz_nb.tools.define import Invocation, Parameters, Tool

LIVE_BYTES = 2_000


class PythonParameters(Parameters):
    code: str
    timeout: float | None = Field(None, ge=0, description=prompts.PYTHON_TIMEOUT)


def run(
    arguments: PythonParameters, invocation: Invocation, accept: Callable[[object], None] | None = None
) -> CallFinished:
    findings = Findings()
    return outcomes.with_notes(_run(arguments, invocation, accept, findings), findings.notes)


def _run(
    arguments: PythonParameters, invocation: Invocation, accept: Callable[[object], None] | None, findings: Findings
) -> CallFinished:
    collector = outcomes.collector_for(invocation)
    timeout = arguments.timeout or invocation.state.limits.tool_timeout
    deadline = time.monotonic() + timeout if timeout else float("inf")

    def must_stop() -> bool:
        invocation.observer.printed(collector.tail(LIVE_BYTES))
        return bool(
            invocation.stop_signal.halt or collector.flooded or collector.failure or time.monotonic() > deadline
        )

    execution = invocation.workspace.execute(arguments.code, collector, must_stop, accept, findings)
    if isinstance(execution, Hazard):
        finished = outcomes.of_output(invocation, collector, "blocked", prompts.BLOCKED.format(reason=execution.reason))
        return finished.model_copy(update={"blocked": execution})
    if collector.flooded:
        return outcomes.of_output(invocation, collector, "flooded", prompts.FLOODED.format(megabytes=LIMIT_MB))
    if execution == "interrupted":
        return outcomes.of_output(
            invocation, collector, *outcomes.cut_off(invocation, prompts.TIMED_OUT.format(seconds=timeout or 0))
        )
    return outcomes.of_output(invocation, collector, execution, "")


PYTHON = Tool("python", prompts.PYTHON, PythonParameters, run)
