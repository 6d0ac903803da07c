"""Whose each variable is. It is an agent's while it is the very object that one left, with the same content."""

from collections import OrderedDict
from collections.abc import Mapping

from jazz_nb.core.settings.definitions import Settings
from jazz_nb.kernel import kinds, scene, secret_variables, variables
from jazz_nb.kernel.fingerprints import Reader
from jazz_nb.kernel.shell import Namespace
from jazz_nb.kernel.undo.mementos import Memento
from jazz_nb.runtime.ports import Scene

MOST_REMEMBERED = 1 << 26  # bytes of former values


class Ownership:
    """A namespace, and what is known of it from one run to the next."""

    def __init__(self, namespace: Namespace) -> None:
        self.namespace = namespace
        self._agents: dict[str, tuple[int, str]] = {}  # a name -> its value's id and fingerprint
        self._mementos: OrderedDict[tuple[str, str], Memento] = OrderedDict()  # by run and name, oldest first
        self._weight = 0

    @property
    def users(self) -> set[str]:
        """The names of the variables that the user made, rebound or had edited by the last `review`."""
        return {name for name, value in variables.visible(self.namespace).items() if not self.is_agents(name, value)}

    def is_agents(self, name: str, value: object) -> bool:
        return (name in self._agents and self._agents[name][0] == id(value)) or kinds.is_closed_file(value)

    def credit_agent(self, fingerprints: Mapping[str, str]) -> None:
        """Count these variables as an agent's, for as long as they stay as they are."""
        present = (name for name in fingerprints if name in self.namespace)
        self._agents |= {name: (id(self.namespace[name]), fingerprints[name]) for name in present}

    def review(self, reader: Reader) -> None:
        """Give the user the variables that they have edited, and notice their secrets.

        It is due whenever they have had the kernel.
        """
        secret_variables.notice(variables.visible(self.namespace))
        self._agents = {
            name: (key, fingerprint)
            for name, (key, fingerprint) in self._agents.items()
            if id(self.namespace.get(name)) == key and not reader.differs(self.namespace.get(name), fingerprint)
        }

    def remember(self, run: str, name: str, memento: Memento) -> None:
        """Hold a variable's former value for an undo, if it is small. The oldest make room for it."""
        if memento.weight <= MOST_REMEMBERED // 4 and (run, name) not in self._mementos:
            self._mementos[run, name] = memento
            self._weight += memento.weight
            while self._weight > MOST_REMEMBERED:
                self._weight -= self._mementos.popitem(last=False)[1].weight

    def memento(self, run: str, name: str) -> Memento | None:
        return self._mementos.get((run, name))

    def scene(self, request: str, settings: Settings) -> Scene | None:
        return None if settings.context == "none" else scene.survey(self.namespace, self.users, request)
