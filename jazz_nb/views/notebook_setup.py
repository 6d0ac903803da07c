"""What comes before a run in an exported notebook: the agreement, what it needs, and the code that sets it up."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from jazz_nb import risk
from jazz_nb.common.errors import StoreError
from jazz_nb.common.formatting import listed, printable
from jazz_nb.keep.slicing import steps
from jazz_nb.keep.slicing.setup import SetupCell, setup_for
from jazz_nb.masking.write_back import mask_in_code
from jazz_nb.observe.audit.files import ABSENT, Files
from jazz_nb.record.cells import PastCell
from jazz_nb.record.events import RanStep
from jazz_nb.record.hazards import Hazard
from jazz_nb.record.state import State
from jazz_nb.store import past_cells
from jazz_nb.views.code_cells import UNSIGNED, Agreement, code_cells, consequences_of, hazards_of
from jazz_nb.views.inert import code_span, literal
from jazz_nb.views.transcript import Transcript

PREAMBLE = "This notebook has outside effects."
NEEDS = """\
# The run had these variables, which no cell here makes. Define them at the top of this cell.
missing = [name for name in {names} if name not in globals()]
if missing:
    raise NameError(f"Define {{', '.join(missing)}} in this cell, and run the notebook again.")
del missing"""
MASKED = """\
raise RuntimeError("A secret in this cell was masked. Put it back, and delete this line.")
{source}"""


@dataclass
class Prelude:
    """What comes before one run's request."""

    cells: list[str] = field(default_factory=list)  # their sources
    missing: list[str] = field(default_factory=list)  # variables that the reader has to supply
    runs: list[Transcript] = field(default_factory=list)  # the earlier ones from which it has code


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
    for transcript, past, prelude in zip(transcripts, pasts, found, strict=True):
        cells = [needed.pop(cell) for cell in past if cell in needed]
        prelude.runs = [Transcript.read(transcript.folder.sibling(each.cell.run)) for each in cells if each.cell.run]
        prelude.cells += (source for cell in cells for source in _sources(cell, cell.cell.run in exported))
    return found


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


def halting_if_masked(source: str) -> str:
    """Make a cell with a masked secret halt. Otherwise it would use the mask in place of the real secret."""
    return MASKED.format(source=source) if mask_in_code(source) else source


def agreement_to(transcripts: Sequence[Transcript], preludes: Sequence[Prelude]) -> Agreement | None:
    """Return what the reader has to agree to, if anything. Variables need none: the notebook has its own kernel."""
    consequences = list(_effects_of_setup([source for prelude in preludes for source in prelude.cells]))
    for transcript in transcripts:
        hazards = hazards_of(transcript)
        for step in code_cells(transcript):
            consequences += consequences_of((each for each in hazards[step] if each.outside), f"step {step}")
    runs = [*(earlier for prelude in preludes for earlier in prelude.runs), *transcripts]
    if any(not run.is_own for run in runs):
        return Agreement("AGREED", UNSIGNED, consequences)
    return Agreement("AGREED", PREAMBLE, consequences) if consequences else None


def _effects_of_setup(sources: Sequence[str]) -> Iterator[str]:
    """These cells were not observed, so their effects are guessed from their code."""
    known: list[Hazard] = []
    imports = [line for source in sources for line in source.splitlines() if line.startswith(("import ", "from "))]
    whole_imports = [line for line in imports if line.count("(") == line.count(")")]
    for source in sources:
        known += risk.assess(source if source.startswith("%%") else "\n".join([*whole_imports, source]), {}, ())
    effects = (each for each in known if each.outside and each.kind not in ("unknown", "escape"))
    return consequences_of(effects, "the set-up")


def other_needs(transcripts: Sequence[Transcript], setup: Sequence[str]) -> Iterator[str]:
    """Yield, as Markdown, each thing besides variables that the code may need and the notebook does not hold."""
    for transcript in transcripts:
        run_changes = transcript.state.run_changes
        files = Files(transcript.folder.store)
        read = [key for key, found in sorted(run_changes.files.items()) if found != ABSENT]
        if inputs := [*map(files.describe, read), *run_changes.unchecked]:
            yield f"The run read {literal(listed(inputs, '; ', most=20))}."
        for step in transcript.ran_steps:
            if step.call.code is None and step.result.changes and (names := list(step.result.changes.bound)):
                yield f"The tool {code_span(step.call.name)} set {code_span(listed(names))}, and is not called here."
    if setup:
        yield "The set-up comes from the cells that ran before. It needs their files, from the folder that they ran in."
    if any(map(mask_in_code, setup)):
        yield "A secret in the set-up was replaced by `[masked]`. Put it back before you run this."
