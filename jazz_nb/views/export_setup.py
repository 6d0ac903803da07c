"""The code that an exported notebook needs besides its runs' finished steps, and the variables that no code gives."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

from jazz_nb.core.cells import PastCell
from jazz_nb.core.errors import StoreError
from jazz_nb.core.events import RanStep
from jazz_nb.core.formatting import printable
from jazz_nb.core.state import State
from jazz_nb.slicing import steps
from jazz_nb.slicing.backward import Program
from jazz_nb.slicing.setup import SetupCell, setup_for
from jazz_nb.store import past_cells
from jazz_nb.views.transcript import Transcript

RAN_AS_A_CELL = ("ok", "error", "rejected")  # running any other again could hang, or do what it never did


@dataclass
class Prelude:
    """What comes before one run's request."""

    cells: list[str] = field(default_factory=list)  # their sources
    missing: list[str] = field(default_factory=list)  # variables that the reader has to supply


def preludes(transcripts: Sequence[Transcript]) -> list[Prelude]:
    """Return one for each run. A cell stands once, before the first of the runs that came after it."""
    exported = {transcript.folder.id for transcript in transcripts}
    found = [Prelude() for _ in transcripts]
    pasts = [past_cells.read(transcript.folder) for transcript in transcripts]
    needed: dict[PastCell, SetupCell] = {}
    made: set[str] = set()
    for transcript, past, prelude in zip(transcripts, pasts, found, strict=True):
        run_changes = transcript.state.run_changes
        wanted = {*run_changes.read, *run_changes.perhaps_read}
        setup = setup_for(wanted, past, partial(_read_run, transcript))
        for each in setup.cells:
            needed.setdefault(each.cell, each).needed.update(each.needed)
        imports = steps.imports_of(run_changes)
        lacking = sorted(((setup.missing & run_changes.read) | setup.unmet) - made)
        prelude.cells += filter(None, ["\n".join(imports[name] for name in lacking if name in imports)])
        prelude.missing = [name for name in lacking if name not in imports]
        made |= {*run_changes.latest, *lacking, transcript.state.into or ""}
    for past, prelude in zip(pasts, found, strict=True):
        cells = (needed.pop(cell) for cell in past if cell in needed)
        prelude.cells += (source for cell in cells for source in _sources(cell, cell.cell.run in exported))
    return found


def leftovers(transcript: Transcript) -> dict[int, str]:
    """Return, for each step that was cut off, those of its finished statements that later steps need."""
    ran = [step for step in transcript.ran_steps if step.call.code is not None]
    cut_off = {step.call.step for step in ran if step.result.outcome not in RAN_AS_A_CELL}
    if not cut_off:
        return {}
    program = Program()
    steps.add_run(program, ran, transcript.state.run_changes, steps.result_name(transcript.state, ran))
    found = program.slice((), pinned={each for each in program.statements if each.step not in cut_off})
    by_step = groupby(found.statements, lambda each: each.step or 0)
    return {step: "\n".join(each.text for each in own) for step, own in by_step if step in cut_off}


def _read_run(later: Transcript, reference: str) -> tuple[State, Sequence[RanStep]] | None:
    with suppress(StoreError):
        transcript = Transcript.read(later.folder.sibling(reference))
        return transcript.state, transcript.ran_steps
    return None


def _sources(setup: SetupCell, is_exported: bool) -> Iterator[str]:
    """Yield the cell as it was typed if all of it is needed, and otherwise the statements that are."""
    cell = setup.cell
    needed = [setup.statements[place] for place in sorted(setup.needed)]
    texts = [each.text for each in needed if not (is_exported and each.step)]
    if cell.run and texts:
        yield "\n".join([f"# From the earlier run {printable(' '.join(cell.run.split()))}", *texts])
    elif texts:
        is_whole = len(needed) == len(setup.statements) and cell.failed_at is None
        yield cell.source if is_whole and "jazz_nb" not in cell.source else "\n".join(texts)
