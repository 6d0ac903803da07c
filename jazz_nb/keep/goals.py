"""What a run's code should make: the variables that were named or, by default, what the run was for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from jazz_nb.common.errors import UsageError, closest
from jazz_nb.common.formatting import listed
from jazz_nb.common.template import names_in
from jazz_nb.keep.slicing.statements import Executed
from jazz_nb.output.gallery import Exhibit, gallery_of
from jazz_nb.record.changes import RunChanges
from jazz_nb.record.events import RanStep
from jazz_nb.undo.summaries import is_users
from jazz_nb.views.transcript import Transcript


@dataclass(frozen=True, slots=True)
class Goal:
    variables: Sequence[str] = ()
    files: Sequence[str] = ()  # by key
    displays: Sequence[Exhibit] = ()
    printing: Collection[int] = ()  # the steps whose text is the result


def named(names: Sequence[str], made: Collection[str], run_id: str) -> Goal:
    for name in names:
        if not isinstance(name, str):
            raise UsageError(f'Give a variable by its name, as in code("df"), and not a {type(name).__name__}.')
        if name not in made:
            others = f"Did you mean {closest(name, made)}? It has {listed(sorted(made))}." if made else "It has none."
            raise UsageError(f"Run {run_id} did not make or change a variable {name!r}. {others}")
    return Goal(variables=list(dict.fromkeys(names)))


def by_default(
    transcript: Transcript,
    steps: Sequence[RanStep],
    result: str,
    statements: Sequence[Executed],
    used_later: Collection[str],
) -> Goal:
    """Return its result, its changes and its displays. `result` is the name of a typed one, if there is one.

    Otherwise its result is the variables that it made and spoke of, and what it printed for its answer.
    """
    state = transcript.state
    run_changes = state.run_changes
    imported = {name for each in statements if each.is_an_import for name in each.may_bind}
    spoken_of = names_in(f"{state.opened.prompt}\n{transcript.answer}") - imported
    changed = _changed(run_changes)
    idle = sorted(open_to_change(run_changes, statements) - imported - run_changes.modules.keys())
    made = [name for name in run_changes.saved if name in used_later or (name in spoken_of and not result)]
    variables = list(dict.fromkeys(filter(None, [*changed, *idle, *made, result])))
    rewritten = (key for key, left in run_changes.left_files.items() if left.kind == "file")
    files = sorted({*run_changes.changed_files, *rewritten})
    displays = gallery_of([step.result for step in steps], transcript.folder, has_ended=False).shown
    if changed or files or result:
        return Goal(variables, files, displays)
    printing = {figure.step for figure in transcript.traced.figures if figure.step}
    if variables or printing or displays:
        return Goal(variables, displays=displays, printing=printing)
    return _of_the_last_step(steps, run_changes.saved.keys() - imported)


def open_to_change(run_changes: RunChanges, statements: Sequence[Executed]) -> set[str]:
    """Return the variables from before the run that its code changes, if the data call for it."""
    updated = {name for each in statements for name in each.stores | (each.may_bind & each.reads)}
    overwritten = {name for each in statements for name in each.may_bind - each.binds if is_users(run_changes, name)}
    return (updated & run_changes.read) | (overwritten & (run_changes.before.keys() - run_changes.latest.keys()))


def _changed(run_changes: RunChanges) -> list[str]:
    # What an earlier run left and this one only overwrote, such as a loop's variable, is no change to anybody.
    return [name for name in run_changes.changed if is_users(run_changes, name) or name in run_changes.read]


def _of_the_last_step(steps: Sequence[RanStep], left: Collection[str]) -> Goal:
    worked = [step.result for step in steps if step.call.code and step.result.outcome == "ok"]
    bound = ([name for name in result.changes.bound if name in left] for result in reversed(worked) if result.changes)
    variables = next(filter(None, bound), [])
    return Goal(variables, printing=[] if variables else [result.step for result in worked[-1:]])
