"""The edits that are proposed for the user's cells, each with what its code did if the agent tried it.

An edit reaches the user twice. Every view draws it as a diff. It is also in an output's metadata, from which
`labextension/src/lab/proposals.ts` takes it into its cell, with Accept and Reject.
"""

import ast
import difflib
from dataclasses import replace

from jazz_nb.analysis.python import read
from jazz_nb.common.formatting import digest, listed, one_line, printable
from jazz_nb.record.changes import Lineage, RunChanges, StepChanges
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
    undoes: str = ""  # the run to undo once the user has chosen, if it changed only what it tried its edits on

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
    undo = transcript.state.undo
    return isinstance(undo, Undone) and not undo.remaining and _has_only_tried(transcript)


def _notice(edit: CellEdit, transcript: Transcript) -> Notice:
    proposal = _proposal(edit, transcript)
    text = f"For {f'cell {edit.number}' if edit.number else 'the cell above'}. {proposal.note.replace('`', '')}"
    if are_settled(transcript):
        text = f"{text.rstrip('.')}. What the run changed has been undone."
        return Notice.of("proposed_edit", text, "info", proposal.diff)
    return Notice.of("proposed_edit", text, diff=proposal.diff)


def _proposal(edit: CellEdit, transcript: Transcript) -> Proposal:
    run = transcript.folder.id
    note, undoes = _outcome_of_trying(edit.source, transcript), _has_only_tried(transcript)
    if not (undoes or transcript.state.undo) and (names := [f"`{each.name}`" for each in transcript.changes]):
        note = f"{note.rstrip('.')}. What the run did to {listed(names, most=MOST_CHANGES)} stays, unless you undo it."
    return Proposal(
        id=f"{run}/{edit.number}/{digest(edit.source)}",
        cell_id=edit.cell_id,
        was=edit.was,
        source=edit.source,
        note=note,
        undoes=run if undoes else "",
    )


def _has_only_tried(transcript: Transcript) -> bool:
    """Whether the run changed something, and only what its edits' statements changed, as their cells will again."""
    sources = [edit.source for edit in transcript.state.edits]
    proposed = {each for source in sources for each in _statements(source)}
    tried: set[str] = set()
    for step in transcript.ran_steps if sources else ():
        if any(_is_a_try(step, source) for source in sources):
            tried.update(each.name for each in changes_of(_by_itself(step, [], transcript.state.run_changes)))
        ran = zip(_statements(step.call.code or ""), (step.result.lineage or Lineage()).statements, strict=False)
        tried.update(name for each, did in ran if each in proposed for name in (*did.bound, *did.changed))
    return bool(transcript.changes) and all(each.name in tried for each in transcript.changes)


def _outcome_of_trying(source: str, transcript: Transcript) -> str:
    """Return what the latest try of this code did, in words."""
    steps = transcript.ran_steps
    tries = [place for place, step in enumerate(steps) if _is_a_try(step, source)]
    if not tries:
        return "Not tried."
    *earlier, tried = steps[: tries[-1] + 1]
    if tried.result.outcome != "ok":
        return "Tried: fails; " + one_line(tried.result.text.strip().rpartition("\n")[2], 200)
    alone = _by_itself(tried, earlier, transcript.state.run_changes)
    changes = changes_of(alone)
    said = ["runs", *(f"`{each.name}` {each.summary}" for each in changes[:MOST_CHANGES])]
    if more := [f"`{each.name}`" for each in changes[MOST_CHANGES:]]:
        said.append(f"also changes {listed(more)}")
    if made := [f"`{name}`" for name in alone.made if not name.startswith("_")]:
        said.append(f"makes {listed(made, most=MOST_CHANGES)}")
    return f"Tried: {'; '.join(said)}"


def _statements(source: str) -> list[str]:
    return [ast.dump(each.node) for each in read(source).statements]


def _is_a_try(step: RanStep, source: str) -> bool:
    """Whether a step ran this very code. It may have gone on to look at the result."""
    proposed, ran = _statements(source), _statements(step.call.code or "")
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
