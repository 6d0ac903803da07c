"""What jazz_nb remembers of its runs from one cell to the next. A restart forgets it; the store does not."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jazz_nb.handle import RunHandle
    from jazz_nb.keep.consecutive import HandedOver
    from jazz_nb.observe.ownership import Ownership


@dataclass(frozen=True, slots=True)
class CellRun:
    run: "RunHandle"
    cell_id: str
    into: str | None = None  # as that cell last said, which a run that was only shown has not recorded
    number: int = 0  # that cell's execution number
    numbers_before: tuple[int, ...] = ()  # of the earlier executions of a run that has since been reproduced


@dataclass(frozen=True, slots=True)
class Order:
    """What a button wants of the next execution of a cell: flags over its own, and perhaps a run to resume."""

    cell_id: str
    flags: dict[str, str] = field(default_factory=dict)
    run: "RunHandle | None" = None


@dataclass
class KernelState:
    defaults: dict[str, object] = field(default_factory=dict)  # what `%agent config` has set
    rules: set[str] = field(default_factory=set)  # what the user has chosen to always allow
    past: list[CellRun] = field(default_factory=list)  # what a follow-up is told of, oldest first
    claims: list[CellRun] = field(default_factory=list)  # so that a second cell with the same text gets its own run
    handed_over: "dict[str, HandedOver]" = field(default_factory=dict)  # the code that was last kept, by its run's id
    ownership: "Ownership | None" = None  # of IPython's user namespace, which all agents in the kernel share
    other_ownership: "Ownership | None" = None  # of the other namespace that an agent was last given
    order: Order | None = None

    def take_order(self, cell_id: str) -> Order:
        """Return the order for this cell, or an empty one. No order outlasts the next cell that asks."""
        order, self.order = self.order, None
        return order if order and order.cell_id == cell_id else Order(cell_id)


current = KernelState()
