"""One long run against a provider's mock, with all that a real one meets.

It has reasoning, notes, parallel calls, figures (the first of them very wide), pressure, steering, compactions and a
kill. The command line drives it, so that the kill is a real one.
"""

import os
from dataclasses import dataclass, field
from subprocess import DEVNULL, Popen

from jazz_nb import list_runs

from support.command import PROGRAM
from support.insides import state_of
from support.script import fired
from support.wires.server import KEY, Answer

PLOT = "import matplotlib.pyplot as plt; plt.figure(figsize={size}, dpi=100); plt.plot([0, {step}]);"
NOTE = "Step {step} is next. The last one held. Order ORD-{step:05} is a duplicate. I go on."
STEERING = "Look at the north too."


@dataclass
class Scenario:
    steps: int
    figures: int
    window: int  # that makes for two compactions or more
    done: int = 0  # steps that have been asked for
    replies: int = 0
    passed: set = field(default_factory=set)  # of the things that happen once
    driver: Popen | None = None

    def play(self, wire):
        """Run it to its end, and return the run."""
        wire.play(self._answer)
        iterations = self.steps * 2 // 3  # every other reply has two calls
        flags = ["--model", wire.model, "--api-base", wire.url, "--approval", "never", "--reasoning-effort", "high"]
        flags += ["--context-window", self.window, "--max-iterations", iterations * 21 // 20 + 4, "--max-cost", 100]
        flags += ["--summary-model", wire.model]  # whatever the settings of whoever runs this, only the mock is asked
        environment = {name: value for name, value in os.environ.items() if not name.endswith(("_KEY", "_TOKEN"))}
        environment[wire.key_variable] = KEY
        for command in (["run", "Find the duplicates.", "--name", "long"], ["resume", "long"]):
            arguments = [*PROGRAM, *command, *map(str, flags)]
            with Popen(arguments, env=environment, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL) as self.driver:
                self.driver.wait()
        return list_runs()[0]

    def _answer(self, heard):
        if heard.is_summary:
            return "Some orders are duplicates."
        if self._reaches("steering", 0.3):
            list_runs()[0].steer(STEERING)
        if self._reaches("kill", 0.8):
            self.driver.kill()
            return "Nobody hears this."
        if self.done >= self.steps:
            return Answer("All the duplicates are found.", reasoning="That is all.")
        self.replies += 1
        note = NOTE.format(step=self.done + 1) if self.replies % 5 == 0 else ""
        calls = [self._call() for _ in range(min(1 + self.replies % 2, self.steps - self.done))]
        return Answer(note, calls, reasoning="" if self.replies % 7 == 0 else f"Reply {self.replies} needs thought.")

    def _reaches(self, what, share):
        is_due = self.done >= share * self.steps and what not in self.passed
        self.passed |= {what} if is_due else set()
        return is_due

    def _call(self):
        self.done += 1
        if self.done <= 2 * self.figures and self.done % 2:
            code = PLOT.format(size=(28, 4) if self.done == 1 else (2, 2), step=self.done)
        else:
            code = f"print({self.done}, 'lorem ipsum dolor sit ' * 60)"
        return "python", {"code": code}


@dataclass
class Findings:
    status: str
    steps: int
    compactions: int
    pressed: bool
    resumed: bool
    steered: bool
    most_images: int  # in one request
    refusals: list
    cached: float  # the share of all input tokens, summaries included

    @classmethod
    def of(cls, run, wire):
        notices = fired(run)
        return cls(
            run.status,
            state_of(run).steps,
            notices.count("compaction"),
            "budget_pressure" in notices,
            "resumed" in notices,
            any(STEERING in text for text in wire.heard[-1].all("user")),
            max(len(heard.all("image")) for heard in wire.heard),
            [refusal.message for refusal in wire.refused] + wire.broken,
            run.usage.cached_tokens / max(1, run.usage.input_tokens),
        )
