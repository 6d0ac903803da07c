"""What jazz_nb remembers of its runs from one cell to the next. A restart forgets it; the store does not."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jazz_nb.handle import RunHandle
    from jazz_nb.observe.ownership import Ownership


@dataclass(frozen=True, slots=True)
class CellRun:
    run: "RunHandle"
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
