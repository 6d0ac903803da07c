"""All that jazz_nb remembers in a kernel from one cell to the next. A restart forgets it; the store does not."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from jazz_nb.handle import RunHandle

if TYPE_CHECKING:
    from jazz_nb.kernel.ownership import Ownership


@dataclass(frozen=True, slots=True)
class CellRun:
    run: RunHandle
    cell_id: str


@dataclass
class KernelState:
    defaults: dict[str, object] = field(default_factory=dict)  # what `%agent config` has set
    rules: set[str] = field(default_factory=set)  # what the user has chosen to always allow
    past: list[CellRun] = field(default_factory=list)  # what a follow-up is told of, oldest first
    claims: list[CellRun] = field(default_factory=list)  # so that a second cell with the same text gets its own run
    ownership: "Ownership | None" = None  # of IPython's user namespace, which all agents in the kernel share


current = KernelState()


def ownership_of(namespace: dict[str, Any]) -> "Ownership":
    """Return whose its variables are. Only for IPython's user namespace does that outlast the caller."""
    # Not at the top, because Jupyter's server reads the settings here, and must never load what unpickles.
    from jazz_nb.kernel.ownership import Ownership
    from jazz_nb.kernel.shell import users_shell

    shell = users_shell()
    if shell is None or namespace is not shell.user_ns:
        return Ownership(namespace)
    current.ownership = current.ownership or Ownership(namespace)
    current.ownership.namespace = namespace
    return current.ownership
