"""The `wait` tool, with which an agent can poll without looking stuck."""

import time

from pydantic import Field

from jazz_nb.core import meltdown_detector, prompts
from jazz_nb.core.events import READ_ONLY, CallFinished
from jazz_nb.runtime.tools.define import Invocation, Parameters, Tool

LONGEST = 3_600


class WaitParameters(Parameters):
    seconds: float = Field(ge=0, le=LONGEST)


def _wait(arguments: WaitParameters, invocation: Invocation) -> CallFinished:
    """Wait. `tool_timeout` does not apply, but the wait ends with the run's time, so that the run can still report."""
    limit = invocation.state.limits.max_duration
    began = time.monotonic()
    finished = invocation.stop_signal.sleep(
        min(arguments.seconds, limit - invocation.state.elapsed) if limit else arguments.seconds
    )
    return invocation.finished(prompts.WAITED.format(seconds=time.monotonic() - began), "ok" if finished else "stopped")


WAIT = Tool(meltdown_detector.WAIT, prompts.WAIT, WaitParameters, _wait, READ_ONLY)
