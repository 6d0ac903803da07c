"""The cells with which an exported notebook opens: what running it would do, and what it needs."""

from collections.abc import Iterator, Sequence, Set

from jazz_nb.core.formatting import listed, one_line, printable
from jazz_nb.core.hazards import Hazard
from jazz_nb.core.masking.write_back import mask_in_code
from jazz_nb.kernel import risk
from jazz_nb.kernel.audit.files import ABSENT, Files
from jazz_nb.views.markup import code_span, literal
from jazz_nb.views.transcript import Transcript

GUARD = """\
# Running this notebook will again do these things outside the kernel:
{effects}

AGREED = False  # Set this to True if you want that.
if not AGREED:
    raise RuntimeError("This notebook has outside effects. Read this cell, and set AGREED = True to go on.")"""
NEEDS = """\
# The run had these variables, which no cell here makes. Define them at the top of this cell.
missing = [name for name in {names} if name not in globals()]
if missing:
    raise NameError(f"Define {{', '.join(missing)}} in this cell, and run the notebook again.")
del missing"""
MASKED = """\
raise RuntimeError("A secret in this cell was masked. Put it back, and delete this line.")
{source}"""


def halting_if_masked(source: str) -> str:
    """Return a cell of the set-up. As it is, one with a mask would put that where the real secret is."""
    return MASKED.format(source=source) if mask_in_code(source) else source


def effects_of_steps(transcript: Transcript, steps: Set[int]) -> Iterator[str]:
    """Yield a line of the guard cell for each outside effect of these steps.

    One that was foreseen and did not happen is listed too, since it may happen the next time.
    """
    found = {step.call.step: list(step.hazards) for step in transcript.steps if step.call.step in steps}
    for effect in transcript.state.effects:
        if effect.step in found:
            found[effect.step].append(effect.hazard)
    for number, hazards in found.items():
        yield from _lines(hazards, f"step {number}")


def effects_of_setup(sources: Sequence[str]) -> Iterator[str]:
    """Nobody watched these cells, so their effects are those that can be foreseen."""
    known: list[Hazard] = []
    imports = [line for source in sources for line in source.splitlines() if line.startswith(("import ", "from "))]
    whole_imports = [line for line in imports if line.count("(") == line.count(")")]
    for source in sources:
        known += risk.assess(source if source.startswith("%%") else "\n".join([*whole_imports, source]), {}, ()).hazards
    return _lines([hazard for hazard in known if hazard.kind not in ("unknown", "escape")], "the set-up")


def _lines(hazards: Sequence[Hazard], where: str) -> Iterator[str]:
    distinct = {(each.kind, each.subject or each.reason): each.reason for each in hazards if each.outside}
    for reason in distinct.values():  # on one line, or a path could break out of the comment
        yield f"#   - {printable(one_line(reason, 200))} ({where})"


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
