"""Whose each variable is.

A variable is *as an agent left it* while it is the very object that one bound, with the same content. A restore may
replace such a value, since nobody's own work is lost.

It is also *an agent's*, which any run may change unasked, until the user takes it over. They do so by using it in
their own code or by naming it in a request. That counts from the end of the run that made it.

A number counts as named only if it is written as code, such as `{total}`, since "total" is also a word. Outside IPython
the user's code is not seen, so there a variable is taken over only by editing it or naming it.
"""

from collections import OrderedDict
from collections.abc import Collection, Mapping
from numbers import Number

from jazz_nb import kernel_state, scene
from jazz_nb.analysis.python import read
from jazz_nb.common.shell import Namespace, users_shell
from jazz_nb.common.template import names_as_code_in, words_in
from jazz_nb.guards.approval import Permit
from jazz_nb.loop.ports import Scene
from jazz_nb.masking import in_variables
from jazz_nb.settings.definitions import Settings
from jazz_nb.undo.mementos import Memento
from jazz_nb.values import kinds, variables
from jazz_nb.values.fingerprints import Reader

MOST_REMEMBERED = 1 << 26  # bytes of former values


class Ownership:
    """A namespace, and what is known of it from one run to the next."""

    def __init__(self, namespace: Namespace) -> None:
        self.namespace = namespace
        self._agents: dict[str, tuple[int, str]] = {}  # a name -> its value's id and fingerprint
        self._taken_over: set[str] = set()  # of those names
        self._wanted: set[str] = set()  # the names that the user's cells have read, or their requests wrote as code
        self._mentioned: set[str] = set()  # all the words of their requests
        self._cells_read: set[str] = set()
        self._mementos: OrderedDict[tuple[str, str], Memento] = OrderedDict()  # by run and name, oldest first
        self._weight = 0

    @property
    def users(self) -> set[str]:
        """The names of the variables that the user made, rebound, edited or took over."""
        return {name for name, value in variables.visible(self.namespace).items() if not self.is_agents(name, value)}

    @property
    def left_by_agents(self) -> set[str]:
        """The names of the variables that were as an agent left them at the last `review`."""
        return {name for name, value in self.namespace.copy().items() if self._is_as_left(name, value)}

    def is_agents(self, name: str, value: object) -> bool:
        return kinds.is_closed_file(value) or (self._is_as_left(name, value) and name not in self._taken_over)

    def _is_as_left(self, name: str, value: object) -> bool:
        return (name in self._agents and self._agents[name][0] == id(value)) or kinds.is_closed_file(value)

    def hand_over(self, request: str, except_for: Collection[str] = ()) -> None:
        """Give the user what earlier runs made, and they have asked for or used. It is due before each run.

        `except_for` is what the coming run has made itself, if it is being resumed.
        """
        for source in set(variables.cells(self.namespace)) - self._cells_read:
            self._cells_read.add(source)
            self._wanted |= read(source).loads | read(source).unread_words
        self._wanted |= names_as_code_in(request)
        self._mentioned |= words_in(request)
        data = {name for name in self._mentioned & self._agents.keys() if not self._is_a_number(name)}
        self._taken_over = (data | (self._wanted & self._agents.keys())).difference(except_for)

    def _is_a_number(self, name: str) -> bool:
        """Runs call their numbers `mean` or `total`, and a request for the mean does not speak of that variable."""
        return issubclass(type(self.namespace.get(name)), Number)

    def credit_agent(self, fingerprints: Mapping[str, str]) -> None:
        """Note that an agent left these variables as they are now."""
        present = (name for name in fingerprints if name in self.namespace)
        self._agents |= {name: (id(self.namespace[name]), fingerprints[name]) for name in present}

    def review(self, reader: Reader) -> None:
        """Give the user the variables that they have edited, and notice their secrets.

        It is due whenever they have had the kernel.
        """
        in_variables.notice(variables.visible(self.namespace))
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

    def scene(self, request: str, settings: Settings, without: Collection[str] = ()) -> Scene | None:
        shown = {name: value for name, value in self.namespace.copy().items() if name not in without}
        permit = Permit(everything=settings.approval == "never", rules=settings.allow)
        return None if settings.context == "none" else scene.survey(shown, self.users, request, permit)


def ownership_of(namespace: Namespace) -> Ownership:
    """Return whose its variables are. Agents that work on one namespace share that."""
    remembered = kernel_state.current
    shell = users_shell()
    if shell is None or namespace is not shell.user_ns:
        if remembered.other_ownership is None or remembered.other_ownership.namespace is not namespace:
            remembered.other_ownership = Ownership(namespace)
        return remembered.other_ownership
    remembered.ownership = remembered.ownership or Ownership(namespace)
    remembered.ownership.namespace = namespace
    return remembered.ownership
