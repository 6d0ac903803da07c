"""Tells an OpenTelemetry exporter's work from a step's.

An exporter runs whenever a span ends or a batch is due, and so also in the middle of a step. Its connections and its
files belong to the process's telemetry, and not to the agent's code.
"""

import sys
from types import FrameType

SDK = "opentelemetry.sdk"


def is_exporting() -> bool:
    """Whether the code that runs now was called by the SDK. The user may have written the exporter itself."""
    frame: FrameType | None = sys._getframe() if SDK in sys.modules else None
    while frame and not str(frame.f_globals.get("__name__")).startswith(f"{SDK}."):
        frame = frame.f_back
    return frame is not None
