"""A run's code as cells for the user's own notebook, where they can be run in any order.

So one cell that halts before the others would not do. If the code does anything that the user should agree to, a first
cell lists that and holds their agreement, and every other cell halts without it. That includes the cells that were
harmless in the run: one that found its file in place may write it the next time.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

from jazz_nb.core.changes import RunChanges
from jazz_nb.core.formatting import one_line, printable
from jazz_nb.core.hazards import Hazard
from jazz_nb.core.summaries import is_users
from jazz_nb.views.transcript import Step, Transcript
from jazz_nb.views.wire import Wire

AGREEMENT = """\
# The cells below are the code of run {run}. Running them will again do these things:
{consequences}

{agreed} = False  # Set this to True if you want that, and run this cell.
{halt}"""
HALT = 'if not globals().get("{agreed}"): raise RuntimeError("Agree first, in the cell that sets {agreed}.")'


class CodeCell(Wire):
    source: str
    tags: list[str]


def cells_of(transcript: Transcript) -> list[CodeCell]:
    steps = [step for step in transcript.steps if step.code and step.phase in ("ok", "error", "rejected")]
    cells = [CodeCell(source=step.code or "", tags=["raises-exception"] * (step.phase == "error")) for step in steps]
    consequences = [line for step in steps for line in _consequences(step, transcript)]
    if not consequences:
        return cells
    run = transcript.folder.id
    agreed = _name_of_agreement(run, cells)
    halt = HALT.format(agreed=agreed)
    agreement = AGREEMENT.format(run=_as_a_comment(run), consequences="\n".join(consequences), agreed=agreed, halt=halt)
    guarded = [CodeCell(source=f"{halt}\n{_movable(cell.source)}", tags=cell.tags) for cell in cells]
    return [CodeCell(source=agreement, tags=[]), *guarded]


def _consequences(step: Step, transcript: Transcript) -> Iterator[str]:
    """Yield a comment for each thing that the step did, or was foreseen to and may do the next time."""
    number = step.call.step
    effects = [effect.hazard for effect in transcript.state.effects if effect.step == number]
    hazards = [*_changed_variables(step, transcript.state.run_changes), *step.hazards, *effects]
    distinct = {(hazard.kind, hazard.subject or hazard.reason): hazard.reason for hazard in hazards}
    for reason in distinct.values():
        yield f"#   - {_as_a_comment(reason)} (step {number})"


def _changed_variables(step: Step, run_changes: RunChanges) -> Iterator[Hazard]:
    changes = step.result and step.result.changes
    for name in (*changes.bound, *changes.deleted) if changes else ():
        if name in run_changes.before and is_users(run_changes, name):
            yield Hazard(kind="variable", subject=name, reason=f"changes your variable {name}")


def _as_a_comment(text: str) -> str:
    """Put it on one line, or a path could break out of the comment."""
    return printable(one_line(text, 200))


def _name_of_agreement(run: str, cells: list[CodeCell]) -> str:
    """Return a variable for this very code, so that agreeing to it agrees to no other in the same kernel."""
    return f"AGREED_{hashlib.blake2b(ascii((run, cells)).encode(), digest_size=3).hexdigest()}"


def _movable(source: str) -> str:
    """Return the code without what IPython understands only at the top of a cell, such as `%%bash` or an indent."""
    from IPython.core.inputtransformer2 import TransformerManager  # nothing else in the server needs IPython

    manager = TransformerManager()
    transforms: list[Any] = [*manager.cleanup_transforms, *manager.line_transforms]
    lines = source.splitlines(keepends=True)
    for transform in transforms:
        lines = transform(lines)
    return "".join(lines)
