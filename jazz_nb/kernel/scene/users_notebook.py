"""The notebook as it stands when a request is made."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from jazz_nb.core.cells import CellOutput, ExecutedCell, PastCell
from jazz_nb.kernel import tracebacks
from jazz_nb.kernel.cell_log import log_of
from jazz_nb.kernel.scene import SECONDS, prose
from jazz_nb.kernel.scene.deadline import Deadline
from jazz_nb.kernel.shell import Namespace, users_shell


class KernelNotebook:
    """Implements `runtime.ports.Notebook`, whose members are described there."""

    def __init__(self, shell: Any, with_agent_cells: bool) -> None:
        self._shell = shell
        self._log = log_of(shell)
        self._log.notice_secrets()
        self._with_agent_cells = with_agent_cells

    @cached_property
    def cells(self) -> list[ExecutedCell]:
        real = (cell for cell in self._log.cells() if not cell.is_a_dry_run)
        return [cell for cell in real if self._with_agent_cells or not cell.is_agents]

    @property
    def has_ids(self) -> bool:
        return bool(self._log.running.cell_id)

    def outputs(self, cell: ExecutedCell) -> list[CellOutput]:
        return self._log.outputs(cell.number)

    def traceback(self, cell: ExecutedCell) -> str:
        errors = [output.data["text/plain"] for output in self.outputs(cell) if output.kind == "error"]
        return tracebacks.shown_without_libraries(errors[-1]) if errors else cell.error

    def past_cells(self, runs: Mapping[int, str]) -> list[PastCell]:
        """Return all that has been executed. `runs` has the run that each cell made, by the cell's number."""
        values = self._shell.history_manager.output_hist
        return [
            PastCell(number=cell.number, run=runs[cell.number])
            if cell.number in runs
            else cell.model_copy(update={"gave_a_value": cell.number in values})
            for cell in self._log.executions()
            if cell.number in runs or (cell.source.strip() and not ExecutedCell(cell.number, cell.source).is_agents)
        ]

    def markdown(self) -> list[str]:
        running = self._log.running
        return Deadline(SECONDS).attempt(lambda: prose.markdown_near(self._shell, running, self.cells)) or []


def notebook_of(namespace: Namespace, with_agent_cells: bool = True) -> KernelNotebook | None:
    """Return the notebook, if these are its variables. An agent that was given others has no business with it."""
    shell = users_shell()
    return KernelNotebook(shell, with_agent_cells) if shell and namespace is shell.user_ns else None
