"""What jazz_nb remembers of its runs from one cell to the next. A restart forgets it; the store does not."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from jazz_nb.handle import RunHandle

if TYPE_CHECKING:
    from jazz_nb.kernel.ownership import Ownership


@dataclass(frozen=True, slots=True)
class CellRun:
    run: RunHandle
    cell_id: str
    into: str | None = None  # as that cell last said, which a run that was only shown has not recorded
    number: int = 0  # that cell's execution number


@dataclass
class KernelState:
    defaults: dict[str, object] = field(default_factory=dict)  # what `%agent config` has set
    rules: set[str] = field(default_factory=set)  # what the user has chosen to always allow
    past: list[CellRun] = field(default_factory=list)  # what a follow-up is told of, oldest first
    claims: list[CellRun] = field(default_factory=list)  # so that a second cell with the same text gets its own run
    ownership: "Ownership | None" = None  # of IPython's user namespace, which all agents in the kernel share
    other_ownership: "Ownership | None" = None  # of the other namespace that an agent was last given


current = KernelState()


def ownership_of(namespace: dict[str, Any]) -> "Ownership":
    """Return whose its variables are. Agents that work on one namespace share that."""
    # Not at the top, because Jupyter's server reads the settings here, and must never load what unpickles.
    from jazz_nb.kernel.ownership import Ownership
    from jazz_nb.kernel.shell import users_shell

    shell = users_shell()
    if shell is None or namespace is not shell.user_ns:
        if current.other_ownership is None or current.other_ownership.namespace is not namespace:
            current.other_ownership = Ownership(namespace)
        return current.other_ownership
    current.ownership = current.ownership or Ownership(namespace)
    current.ownership.namespace = namespace
    return current.ownership
