"""What a process brings to a run: its models and its tools, and the configuration that they make."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from jazz_nb.common.errors import UsageError
from jazz_nb.loop import opening
from jazz_nb.loop.stop import StopSignal
from jazz_nb.models import choice
from jazz_nb.models.choice import Models
from jazz_nb.record.events import Configured
from jazz_nb.settings import config
from jazz_nb.settings.definitions import Settings
from jazz_nb.tools import mcp, skills
from jazz_nb.tools.built_in import Skill
from jazz_nb.tools.functions import GivenTool
from jazz_nb.tools.toolbox import Toolbox


@dataclass(frozen=True)
class Equipment:
    settings: Settings
    models: Models
    stand_in: Models | None  # while a recipe runs. The real ones are connected only if it calls for them
    tools: Toolbox
    of_servers: Sequence[str]  # their instructions
    of_tools: Sequence[str]  # warnings

    @cached_property
    def config(self) -> Configured:
        return self._configured(self.stand_in or self.models)

    @cached_property
    def warnings(self) -> list[str]:
        return [*opening.warnings(self.settings, self.stand_in or self.models), *self.of_tools]

    def consult(self) -> tuple[Configured, list[str]]:
        """Return the configuration for the real models, and what more there is to warn of. Raises if there are none."""
        if self.settings.reuse == "only":
            raise UsageError("reuse is set to only.")
        self.models.require_at_hand()
        self.models.prepare()
        news = [each for each in opening.warnings(self.settings, self.models) if each not in self.warnings]
        return self._configured(self.models), news

    def _configured(self, models: Models) -> Configured:
        return opening.configure(self.settings, models, self.tools, config.agents_file(), self.of_servers)


@contextmanager
def equipped(
    settings: Settings,
    toolbox: Callable[[Sequence[GivenTool], Sequence[Skill]], Toolbox],
    stop_signal: StopSignal,
    stand_in: Models | None = None,
    prepared: bool = True,
) -> Iterator[Equipment]:
    models = Models(settings) if stand_in else choice.connect(settings)
    if prepared and not stand_in:
        models.prepare()
    with mcp.connected(mcp.addresses(settings.mcp), stop_signal) as served:
        found = skills.find()
        warnings = [*served.warnings, *found.warnings]
        tools = toolbox(served.tools, list(found.skills.values()))
        yield Equipment(settings, models, stand_in, tools, served.instructions, warnings)
