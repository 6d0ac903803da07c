"""Whose each variable is: the user's, or an agent's."""

from collections.abc import Collection

from jazz_nb.core.settings.definitions import Settings
from jazz_nb.kernel import scene, variables
from jazz_nb.kernel.shell import Namespace
from jazz_nb.kernel.snapshots import kinds
from jazz_nb.runtime.ports import Scene


class Ownership:
    """A namespace, and which of its variables an agent made. It outlasts a run, for the sake of follow-ups."""

    def __init__(self, namespace: Namespace) -> None:
        self.namespace = namespace
        self._agents: dict[str, int] = {}  # a name that is bound to anything else is the user's again

    @property
    def users(self) -> set[str]:
        """The names of the variables that no agent made."""
        live = variables.visible(self.namespace).items()
        return {name for name, value in live if self._agents.get(name) != id(value) and not kinds.is_closed_file(value)}

    def credit_agent(self, names: Collection[str]) -> None:
        """Count these variables as an agent's, for as long as they keep their present values."""
        self._agents |= {name: id(self.namespace[name]) for name in names if name in self.namespace}

    def scene(self, request: str, settings: Settings) -> Scene | None:
        return None if settings.context == "none" else scene.survey(self.namespace, self.users, request)
