"""The tests' chat server, set up for the benchmarks: it notes when it was asked, and checks and keeps nothing."""

import statistics
import sys
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.provider import Answer, Provider, Seen, call, code

__all__ = ["Answer", "Script", "Seen", "Server", "call", "code", "printing"]

Script = Callable[[Seen], Answer | str]


class _SizedRequest(Seen):
    @property
    def tokens(self) -> int:
        """By the size of the request, which saves writing its JSON again."""
        return int(self.headers["content-length"]) // 3


class Server(Provider):
    """Its own work lies outside the gaps, so it is no part of what is measured."""

    keeps_alive = True
    request_type = _SizedRequest

    def __init__(self, script: Script) -> None:
        super().__init__()
        self.play(script)
        self.gaps: list[float] = []  # milliseconds from each answer until the next request has arrived
        self._answered: float | None = None

    def respond(self, path: str, headers: dict[str, str], body: bytes) -> Any:
        if self._answered:
            self.gaps.append(1000 * (time.perf_counter() - self._answered))
        reply = super().respond(path, headers, body)
        self.seen.clear()  # ten thousand histories would fill the memory
        self._answered = time.perf_counter()
        return reply

    def read(self, seen: Seen) -> None:
        """Accept any history, since the peers' need not keep the tests' rules."""

    def _new_id(self, position: int) -> str:
        return f"call_{time.time_ns()}_{position}"

    def mean_step(self, steps: int) -> float:
        """Return the milliseconds a step, with summaries, but without the first gap, in which a loop still imports."""
        return sum(self.gaps[1:]) / (steps - 1)

    def late_over_early(self) -> float:
        fifth = len(self.gaps) // 5
        return statistics.median(self.gaps[-fifth:]) / statistics.median(self.gaps[1:fifth])


def printing(steps: int, on_step: Callable[[int], None] = lambda step: None) -> Script:
    """Return a script in which each step gives some 450 characters that no other step does."""
    numbers = count(1)

    def script(seen: Seen) -> Answer | str:
        tools = [tool["function"]["name"] for tool in seen.body.get("tools", ())]
        if not tools:
            return "Batches were listed, and none stood out."
        step = next(numbers)
        on_step(step)
        if step <= steps:
            return code(f"'batch {step} ' * 45")
        return call("final_answer", answer="Done.") if "final_answer" in tools else "Done."

    return script
