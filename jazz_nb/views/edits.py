"""The edits that are proposed for the user's cells, each with what its code did if the agent tried it.

An edit reaches the user twice. Every view draws it as a diff. It is also in an output's metadata, from which
`labextension/src/lab/proposals.ts` takes it into its cell, with Accept and Reject.
"""

import ast
import difflib
from dataclasses import replace

from jazz_nb.analysis.python import read
from jazz_nb.common.formatting import digest, listed, one_line, printable
from jazz_nb.record.changes import RunChanges, StepChanges
from jazz_nb.record.events import CellEdit, Json, RanStep, Undone
from jazz_nb.undo.summaries import changes_of
from jazz_nb.views.notices import Notice
from jazz_nb.views.transcript import Transcript
from jazz_nb.views.wire import Text, Wire

MOST_CHANGES = 6


class Proposal(Wire):
    """New text for a cell that holds `was`. Secrets are masked in both. Saved notebooks hold it: rename no field."""

    id: str
    cell_id: str
    was: str
    source: str
    note: Text = ""  # with the names of variables and columns in backticks
    undoes: str = ""  # the run to undo once the user has chosen, if its try is all that changed anything of theirs

    @property
    def diff(self) -> str:
        return diff(self.was, self.source)


class EditsMetadata(Wire):
    """The metadata of an output that proposes edits."""

    jazz_nb_edits: list[Proposal]


def diff(old: str, new: str) -> str:
    lines = list(difflib.unified_diff(old.split("\n"), new.split("\n"), lineterm="", n=2))[3:]  # without its headings
    return printable("\n".join("…" if line.startswith("@@") else line for line in lines))


def metadata(transcript: Transcript) -> Json:
    proposals = [_proposal(edit, transcript) for edit in transcript.state.edits]
    return EditsMetadata(jazz_nb_edits=proposals).to_json() if proposals else {}


def notices(transcript: Transcript) -> list[Notice]:
    return [_notice(edit, transcript) for edit in transcript.state.edits]


def are_settled(transcript: Transcript) -> bool:
    """Whether the run only tried its edits, and that try is undone. To say "undone" would seem to mean the edit."""
    undo, edits = transcript.state.undo, transcript.state.edits
    return isinstance(undo, Undone) and not undo.remaining and any(_proposal(each, transcript).undoes for each in edits)


def _notice(edit: CellEdit, transcript: Transcript) -> Notice:
    proposal = _proposal(edit, transcript)
    text = f"For {f'cell {edit.number}' if edit.number else 'the cell above'}. {proposal.note.replace('`', '')}"
    if are_settled(transcript):
        return Notice.of("proposed_edit", f"{text}. That try has been undone.", "info", proposal.diff)
    return Notice.of("proposed_edit", text, diff=proposal.diff)


def _proposal(edit: CellEdit, transcript: Transcript) -> Proposal:
    run = transcript.folder.id
    note, is_all_that_changed = _outcome_of_trying(edit.source, transcript)
    return Proposal(
        id=f"{run}/{edit.number}/{digest(edit.source)}",
        cell_id=edit.cell_id,
        was=edit.was,
        source=edit.source,
        note=note,
        undoes=run if is_all_that_changed else "",
    )


def _outcome_of_trying(source: str, transcript: Transcript) -> tuple[str, bool]:
    """Return what the latest try of this code did, in words, and whether it made all of the run's changes."""
    steps = transcript.ran_steps
    tries = [place for place, step in enumerate(steps) if _is_a_try(step, source)]
    if not tries:
        return "Not tried.", False
    *earlier, tried = steps[: tries[-1] + 1]
    if tried.result.outcome != "ok":
        error = one_line(tried.result.text.strip().rpartition("\n")[2], 200)
        return f"Tried: fails; {error}", False
    alone = _by_itself(tried, earlier, transcript.state.run_changes)
    changes = changes_of(alone)
    said = ["runs", *(f"`{each.name}` {each.summary}" for each in changes[:MOST_CHANGES])]
    if more := [f"`{each.name}`" for each in changes[MOST_CHANGES:]]:
        said.append(f"also changes {listed(more)}")
    if made := [f"`{name}`" for name in alone.made if not name.startswith("_")]:
        said.append(f"makes {listed(made, most=MOST_CHANGES)}")
    is_all = {each.name for each in changes} >= {each.name for each in transcript.changes}
    return f"Tried: {'; '.join(said)}", bool(changes) and is_all


def _is_a_try(step: RanStep, source: str) -> bool:
    """Whether a step ran this very code. It may have gone on to look at the result."""
    proposed = [ast.dump(each.node) for each in read(source).statements]
    ran = [ast.dump(each.node) for each in read(step.call.code or "").statements]
    if not proposed or ran[: len(proposed)] != proposed or not step.result.lineage:
        return False
    rest = step.result.lineage.statements[len(proposed) :]
    return not any(each.bound or each.changed or each.wrote or each.was_cut_short for each in rest)


def _by_itself(step: RanStep, earlier: list[RanStep], whole: RunChanges) -> RunChanges:
    """Return a step's changes as if it had been the only one, and had found what the earlier ones left."""
    left = RunChanges()
    for each in earlier:
        left = left.after(each.result.changes)
    own = RunChanges().after(step.result.changes or StepChanges())
    former = {
        name: found.model_copy(update={"outline": left.outlines.get(name, found.outline)})
        for name, found in whole.former.items()
    }
    return replace(own, before=whole.before, former=former, former_files=whole.former_files)
