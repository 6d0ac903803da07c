"""The agent's plan: its own to-do list, and so its word on what is done, never an observation."""

from collections.abc import Sequence

from jazz_nb.common.formatting import quoted
from jazz_nb.record.events import PlanItem


def written(plan: Sequence[PlanItem]) -> str:
    return "\n".join(f"- ({item.status}) {item.text}" for item in plan)


def progress(plan: Sequence[PlanItem]) -> str:
    return f"{sum(item.status == 'done' for item in plan)} of {len(plan)} done"


def what_is_left(plan: Sequence[PlanItem]) -> str:
    """Return the paragraph that a report ends with, or nothing if no item is left."""
    left = [item for item in plan if item.status != "done"]
    return f"**Left of the agent's plan:**\n\n{quoted(written(left))}" if left else ""
