"""What the buttons of the JupyterLab extension call in a notebook's kernel: see `call` in its `magics.ts`.

Resume and Run anew execute the run's own cell again, and first leave an *order* for that one execution. So the cell's
flags hold, the answer lands under its request, and no command stays in the notebook for Run All to repeat.

Any notebook can hold a button. So a button only names a run, and all else is read from the store.
"""

from dataclasses import replace

from jazz_nb import kernel_state
from jazz_nb.commands.magic import subcommands
from jazz_nb.commands.magic.line import Parsed
from jazz_nb.common.errors import Refusal
from jazz_nb.common.shell import users_shell
from jazz_nb.handle import RunHandle
from jazz_nb.kernel_state import Order
from jazz_nb.run import handle_of
from jazz_nb.settings.syntax import MAGIC
from jazz_nb.views import resuming

DIALOG = replace(MAGIC, force="use the button below")


def undo(run_id: str, force: bool) -> None:
    subcommands.undo(users_shell(), Parsed(flags={"force": ""} if force else {}, rest=[run_id]), DIALOG)


def undo_a_try(run_id: str) -> None:
    """Undo the run that tried an edit. No dialog comes first, so it has to be such a run, and the user's own."""
    if _own(run_id).state.edits:
        undo(run_id, force=False)


def resume(run_id: str, cell_id: str) -> None:
    """Have the cell go on with the run, under the higher cap that the button named."""
    run = _own(run_id)
    cap = resuming.higher_cap(run.state)
    kernel_state.current.order = Order(cell_id, {cap.setting: cap.value} if cap else {}, run)


def offer_resume_cell(run_id: str) -> None:
    """Offer the cell that goes on with a run which has no agent cell."""
    run = _own(run_id)
    users_shell().set_next_input(resuming.command(run.id, run.state))


def run_anew(run_id: str, cell_id: str) -> None:
    """Have the cell make its request afresh, in place of the recorded run."""
    handle_of(run_id)  # a button that names no run of this store executes no cell
    kernel_state.current.order = Order(cell_id, {"fresh": ""})


def _own(run_id: str) -> RunHandle:
    run = handle_of(run_id)
    if not run.is_signed:
        typed = MAGIC.resume.format(run.id)
        raise Refusal(f"Run {run.id} may be another user's. If you trust its code, type {typed}.")
    return run
