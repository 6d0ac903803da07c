"""What comes before the runs in an exported notebook: the agreement, what they need, and the code that sets them up."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile
from pathlib import Path

from jazz_nb import risk
from jazz_nb.common.formatting import listed, one_line, printable
from jazz_nb.keep.slicing import steps
from jazz_nb.keep.slicing.setup import SetupCell, setup_for
from jazz_nb.masking.write_back import mask_in_code
from jazz_nb.observe.audit.files import ABSENT, Files
from jazz_nb.record.cells import PastCell
from jazz_nb.views.export import code
from jazz_nb.views.export.history import Past, past_of, put_back
from jazz_nb.views.transcript import Transcript

AGREED = "AGREED"
EFFECTS = "This notebook has outside effects."
NEEDS = """\
# The run had these variables, which no cell here makes. Define them at the top of this cell.
missing = [name for name in {names} if name not in globals()]
if missing:
    raise NameError(f"Define {{', '.join(missing)}} in this cell, and run the notebook again.")
del missing"""
FOLDER = """\
# This notebook was written to another folder than the one in which its code finds its files.
import os
if os.path.isdir({there_and_back!r}) and os.path.samefile({there_and_back!r}, "."):
    os.chdir({there!r})"""
MASKED = 'raise RuntimeError("A secret in this cell was masked. Put it back, and delete this line.")\n'


@dataclass
class Prelude:
    """What comes before one run's request."""

    run: Transcript
    cells: list[str] = field(default_factory=list)  # their sources
    missing: list[str] = field(default_factory=list)  # variables that the reader has to supply
    earlier: dict[PastCell, Transcript] = field(default_factory=dict)  # the runs from which it has code
    writes: set[str] = field(default_factory=set)  # the files that this code was seen to write


def preludes(runs: Sequence[Transcript]) -> list[Prelude]:
    """Return one for each run. A cell stands once, before the first of the runs that came after it."""
    found = [Prelude(run) for run in runs]
    pasts = list(map(_past, runs))
    needed: dict[PastCell, SetupCell] = {}
    made: set[str] = set()
    for prelude, past in zip(found, pasts, strict=True):
        run_changes = prelude.run.state.run_changes
        setup = setup_for({*run_changes.read, *run_changes.perhaps_read}, past)
        for each in setup.cells:
            needed.setdefault(each.cell, each).needed.update(each.needed)
        imports = steps.imports_of(run_changes)
        lacking = sorted(((setup.missing & run_changes.read) | setup.unmet) - made)
        prelude.cells += filter(None, ["\n".join(imports[name] for name in lacking if name in imports)])
        prelude.missing = [name for name in lacking if name not in imports]
        made |= {*run_changes.latest, *lacking, *code.result_variables(prelude.run)}
    exported: set[str] = set()  # so far
    borrowed: dict[PastCell, Transcript] = {}  # the other runs of which the notebook has executed some code by then
    for prelude, past in zip(found, pasts, strict=True):
        # If such a run has been undone since, the variables that it changed are made again as it found them.
        for gone in [borrowed.pop(cell) for cell in list(borrowed)[::-1] if cell not in past]:
            prelude.cells += map(_source, setup_for({*gone.state.run_changes.changed}, _past(gone)).cells)
        # The exported runs have their own cells. After a cell that may load their data anew, their code is repeated.
        cells = [needed.pop(cell) for cell in past if cell in needed]
        cells = list(dropwhile(lambda each: each.cell.run in exported, cells))
        prelude.cells += map(_source, cells)
        prelude.earlier = {each.cell: run for each in cells if (run := past[each.cell])}
        statements = (each.statements[place] for each in cells for place in each.needed)
        prelude.writes = {key for statement in statements if statement.record for key in statement.record.wrote}
        borrowed |= prelude.earlier
        exported.add(prelude.run.folder.id)
    return found


def _past(run: Transcript) -> Past:
    """Return the earlier cells. Where an agent cell ran again on restored variables, add one that remakes them."""
    past: Past = {}
    unrepeated: dict[PastCell, tuple[Transcript, Past]] = {}  # each run so far, with what came before it
    for cell, later in [*past_of(run).items(), (None, run)]:
        for first, (earlier, before) in list(unrepeated.items()):
            if later and (names := put_back(earlier, later)):
                del unrepeated[first]
                if again := setup_for(names, before).cells:
                    past[PastCell(number=first.number, source="\n".join(map(code.movable, map(_source, again))))] = None
                else:  # the reader supplies them, so the change can be made only once
                    del past[first]
        if cell:
            unrepeated |= {cell: (later, dict(past))} if later else {}
            past[cell] = later
    return past


def _source(setup: SetupCell) -> str:
    """Return the cell as it was typed if all of it is needed, and otherwise the statements that are.

    A cell with a masked secret halts. Otherwise it would use the mask in place of the real secret.
    """
    cell = setup.cell
    texts = [setup.statements[place].text for place in sorted(setup.needed)]
    is_whole = len(texts) == len(setup.statements) and cell.failed_at is None and "jazz_nb" not in cell.source
    heading = [f"# From the earlier run {printable(one_line(cell.run, 100))}"] if cell.run else []
    source = cell.source if is_whole and not cell.run else "\n".join([*heading, *texts])
    return MASKED + source if mask_in_code(source) else source


def first_cells(preludes: Sequence[Prelude], folder: Path) -> Iterator[str]:
    """Yield the code that takes a notebook in `folder` to its files, and that halts it if it lacks a variable."""
    first = preludes[0].run
    files, opened = Files(first.folder.store), first.state.opened
    start = files.path(opened.folder)
    if any(re.search(r"\bchdir\(|%cd\b", source) for prelude in preludes for source in prelude.cells):
        start = files.path(opened.origin.notebook).parent if opened.origin.notebook else folder  # as the kernel did
    start, folder = start.resolve(), folder.resolve()
    if start != folder and start.anchor == folder.anchor:
        there, back = (Path(os.path.relpath(*pair)).as_posix() for pair in ((start, folder), (folder, start)))
        yield FOLDER.format(there=there, there_and_back=f"{there}/{back}")
    if missing := [name for prelude in preludes for name in prelude.missing]:
        yield NEEDS.format(names=missing)


def other_needs(preludes: Sequence[Prelude]) -> Iterator[str]:
    """Yield each thing besides variables that the code may need and the notebook does not hold."""
    for prelude in preludes:
        run_changes = prelude.run.state.run_changes
        read = [key for key, found in sorted(run_changes.files.items()) if found != ABSENT]
        if inputs := [*map(Files(prelude.run.folder.store).describe, read), *run_changes.unchecked]:
            yield f"The run read {listed(inputs, '; ', most=20)}."
        for step in prelude.run.ran_steps:
            if step.call.code is None and step.result.changes and (names := list(step.result.changes.bound)):
                yield f"The tool {step.call.name} set {listed(names)}, and is not called here."
        if prelude.cells:
            yield "The set-up comes from the cells that ran before, and needs their files."
        if any(source.startswith(MASKED) for source in prelude.cells):
            yield "A secret in the set-up was masked. Put it back before you run this."


def agreement(preludes: Sequence[Prelude]) -> str | None:
    """Return the cell in which the reader agrees, if need be. Variables need none: the notebook has its own kernel.

    Steps were observed. The user's own cells were not, so only the effects of the set-up are guessed from its code.
    """
    setup = "\n".join(code.movable(source) for prelude in preludes for source in prelude.cells)
    guessed = [each for each in risk.assess(setup, {}, ()) if each.outside and each.kind != "escape"]
    # The user trusts a call that is merely unknown. One with no subject stands for code that could not be judged.
    does = list(code.in_words((each for each in guessed if each.kind != "unknown" or not each.subject), "the set-up"))
    for prelude in preludes:
        does += (f"writes the file {key} (an earlier run)" for key in sorted(prelude.writes))
        does += code.consequences(prelude.run, code.cells_of(prelude.run), with_variables=False)
    if not all(run.is_own for prelude in preludes for run in (prelude.run, *prelude.earlier.values())):
        return code.agreement(AGREED, code.UNSIGNED, does)
    return code.agreement(AGREED, EFFECTS, does) if does else None
