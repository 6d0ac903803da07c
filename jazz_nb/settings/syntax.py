"""How the user gives orders where they started a run, so that advice can be typed as it reads.

A stored answer is read from anywhere, and so holds none of this.
"""

from dataclasses import dataclass

from jazz_nb.settings.definitions import flag

CAPS = {  # a status -> the setting that caused it
    "iteration_capped": "max_iterations",
    "cost_capped": "max_cost",
    "token_capped": "max_total_tokens",
    "duration_capped": "max_duration",
}


@dataclass(frozen=True, slots=True)
class Syntax:
    resume: str  # with a place for the run's id
    fresh: str = "--fresh"
    reuse_only: str = "--reuse only"
    name: str = "--name"
    force: str = "pass --force"

    def to_raise_the_cap(self, run: str, status: str) -> str:
        """Return the command that goes on with a capped run, and nothing for any other."""
        return f"To go on: {self.resume.format(run)} {flag(CAPS[status])} ..." if status in CAPS else ""

    def to_go_on(self, run: str, status: str) -> str:
        return self.to_raise_the_cap(run, status) or f"To go on: {self.resume.format(run)}"


MAGIC = Syntax("%agent resume {}")
CLI = Syntax("jazz-nb resume {}")
PYTHON = Syntax(
    'agent.resume("{}")', fresh='reuse="never"', reuse_only='reuse="only"', name="name=", force="pass force=True"
)
