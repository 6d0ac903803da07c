"""What a run's code is for: the variables that were named or, by default, the whole work.

A goal *wants* variables, files and settings, and the slice finds the statements that make those. It also *pins* the
statements that are there for their own sake:

    a guard                 `assert`, `raise`, or a call of a function that has one. Also when variables are named
    an act                  a call for no result, or a statement of a step with an outside effect
    a branch                any `if`, also in a loop, and any other block that had nothing to do on this data
    a display               with all that may have drawn it
    a part of the answer    the `print` that showed one of its figures or words

What is neither wanted nor pinned was a probe or a wrong turn.
"""

import ast
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import groupby, takewhile

from jazz_nb import answers
from jazz_nb.answers import expressions
from jazz_nb.common.errors import UsageError, closest
from jazz_nb.common.formatting import listed
from jazz_nb.common.template import names_in
from jazz_nb.keep.slicing.statements import FILE, SETTINGS, Executed
from jazz_nb.keep.slicing.steps import value_shown
from jazz_nb.output.gallery import gallery_of
from jazz_nb.record.changes import RunChanges
from jazz_nb.record.effects import ON_FILES
from jazz_nb.record.events import Output, RanStep
from jazz_nb.undo.summaries import is_users
from jazz_nb.views.transcript import Transcript

FEW_DIGITS = 2  # a figure that is this short turns up in any table by chance

_DIGITS = re.compile(r"\d+(?:[.,]\d+)*")
_PEEKS = {"head", "tail", "sample", "info", "describe"}


@dataclass(slots=True)
class Goal:
    variables: list[str]  # a trial compares these
    pinned: set[Executed]  # kept for their own sake
    is_whole: bool = False
    things: set[str] = field(default_factory=set)  # wanted besides the variables
    figures: list[str] = field(default_factory=list)  # of the answer, as they are written
    displays: int = 0
    plotting: set[int | None] = field(default_factory=set)  # the steps whose figure pyplot shows
    showing: dict[Executed, str] = field(default_factory=dict)  # a step's last expression -> `print` or `display`


def named(names: Sequence[str], transcript: Transcript, statements: Sequence[Executed], result: str) -> Goal:
    run_changes, run_id = transcript.state.run_changes, transcript.folder.id
    made = {*run_changes.latest, *_open_to_change(run_changes, statements), result} - {""}
    for name in names:
        if not isinstance(name, str):
            raise UsageError(f'Give a variable by its name, as in code("df"), and not a {type(name).__name__}.')
        if name not in made:
            others = f"Did you mean {closest(name, made)}? It has {listed(sorted(made))}." if made else "It has none."
            raise UsageError(f"Run {run_id} did not make or change a variable {name!r}. {others}")
    return Goal(list(dict.fromkeys(names)), {each for each in statements if each.intent.guards})


def whole_work(transcript: Transcript, statements: Sequence[Executed], result: str, used: Collection[str]) -> Goal:
    """`result` is the variable of a typed result, if there is one. `used` are those that later code reads."""
    state, run_changes = transcript.state, transcript.state.run_changes
    imported = {name for each in statements if each.is_an_import for name in each.may_bind} | run_changes.modules.keys()
    spoken_of = set() if result else names_in(f"{state.opened.prompt}\n{transcript.answer}") - imported
    # Overwriting an earlier run's leftover, such as a loop's variable, does not count as a change.
    changed = [name for name in run_changes.changed if is_users(run_changes, name) or name in run_changes.read]
    idle = sorted(_open_to_change(run_changes, statements) - imported)
    made = [name for name in run_changes.saved if name in used or name in spoken_of]
    goal = Goal(list(dict.fromkeys(filter(None, [*changed, *idle, *made, result]))), set(), is_whole=True)
    goal.things = {FILE + key for key in run_changes.left_files}
    by_step = {step: list(own) for step, own in groupby(statements, lambda each: each.step)}
    steps = [step for step in transcript.ran_steps if step.call.step in by_step]
    exhibits = gallery_of([step.result for step in steps], transcript.folder, has_ended=False).shown
    acting = {effect.step for effect in state.effects if effect.hazard.kind not in ON_FILES}
    last_steps = {each.text: each.step for each in statements}
    for step in steps:
        number, has_failed = step.call.step, step.result.outcome != "ok"
        own = [each for each in by_step[number] if not has_failed or last_steps[each.text] == number]  # not redone
        is_a_draft = has_failed and any(map(_is_an_image, step.result.outputs))
        goal.pinned.update(each for each in own if _is_work(each, is_a_draft, number in acting))
        if own and not is_a_draft:
            _add_displays(goal, own, step, [each.output for each in exhibits if each.step == number])
    printing = set() if result else _add_answer(goal, transcript, statements)
    if not (printing or result or expressions.values(state)):
        worked = [by_step[step.call.step] for step in steps if step.result.outcome == "ok"]
        printing = _add_conclusion(goal, worked, transcript.answer)
    goal.pinned |= printing
    goal.showing |= {each: "print" for each in printing - goal.showing.keys() if each.is_shown}
    goal.things.add(SETTINGS)
    return goal


def _is_work(each: Executed, is_a_draft: bool, step_has_effects: bool) -> bool:
    """Whether it guards, acts, or is a block that had nothing to do. A write is kept only if its file is wanted."""
    has_a_branch = any(isinstance(part, ast.If) for part in each.statement.parts)
    if each.intent.guards or has_a_branch or (step_has_effects and not each.only_looks):
        return True
    if isinstance(each.node, ast.Expr):
        return each.intent.acts and not (each.writes_a_file or is_a_draft)
    is_a_block = isinstance(each.node, ast.For | ast.While | ast.With | ast.Try | ast.Match)
    was_idle = each.record and not (each.output or each.binds or each.record.changed or each.record.was_cut_short)
    return (each.intent.acts and not is_a_draft) or bool(is_a_block and was_idle)


def _add_displays(goal: Goal, own: Sequence[Executed], step: RanStep, displays: Sequence[Output]) -> None:
    """Pin what made a step's displays. pyplot's figure is in no variable, so any call may have drawn on it."""
    value = value_shown(step)
    names = {name for each in own for name in each.statement.names}
    is_plotting = any(_is_an_image(each) and each != value for each in displays) and "Image" not in names
    goal.displays += len(displays)
    goal.plotting |= {step.call.step} if is_plotting else set()
    if is_plotting or "savefig" in names:
        for each in (each for each in own if each.called and not (each.record and each.record.printed)):
            if each.is_shown or not each.only_looks or any(word.endswith(("plot", "hist")) for word in each.called):
                goal.pinned.add(each)
    goal.pinned.update(each for each in own if displays and (each.record.displayed if each.record else each.shows))
    if displays and own[-1].is_shown and (value is None or value in displays):  # a chart displays itself
        goal.pinned.add(own[-1])
        goal.showing[own[-1]] = "display"


def _add_answer(goal: Goal, transcript: Transcript, statements: Sequence[Executed]) -> set[Executed]:
    """Add the answer's figures, and return the statements that showed them, or showed its words."""
    answer = transcript.answer
    printed = (each for each in transcript.traced.figures if each.step and not each.is_chosen)
    sources = {answer[each.start : each.end]: each.step for each in printed}
    printing = [each for each in statements if each.output]
    if transcript.state.limits.check_answer == "off":  # nothing was traced
        unseen = answers.unseen(answer, "\n".join(each.output for each in printing))
        sources = {figure: 0 for figure in answers.unseen(answer, "") if figure not in unseen}
    goal.figures = list(sources)
    lacking = {each: set(answers.unseen(answer, each.output)) for each in printing} if sources else {}
    found: set[Executed] = set()
    for figure, step in sources.items():
        shown = [each for each in printing if figure not in lacking[each]]
        if not shown:  # it is in a part that was offloaded
            cut = {step, *(each.call.step for each in transcript.ran_steps if each.result.offload)}
            found.update(each for each in printing if each.step in cut)
        elif sum(map(str.isdigit, figure)) > FEW_DIGITS:
            found.update(each for each in shown if each.step == shown[-1].step)
        else:
            found.add(min(reversed(shown), key=lambda each: len(_DIGITS.findall(each.output))))
    # A small count is not traced, yet "0 rows were skipped" is what next month's reader most needs to see.
    counts = set(_DIGITS.findall(answer))
    found.update(each for each in printing if each.has_one_line and set() < set(_DIGITS.findall(each.output)) <= counts)
    concluding = {each.step for each in (*found, *printing[-1:])}
    typed = "\n".join([transcript.state.opened.prompt, *(each.text for each in statements)])
    from_data = _words(answer, answer) - _words(answer, typed)
    for each in (each for each in printing if each.step in concluding):
        words = _words(each.output, answer)
        if words if each.has_one_line else words & from_data:  # any table has the names of the columns
            found.add(each)
            goal.figures += sorted(words & from_data) if each.has_one_line else []
    return found


def _add_conclusion(goal: Goal, steps: Sequence[Sequence[Executed]], answer: str) -> set[Executed]:
    """An answer such as "Yes." rests on the last steps. Return those of their statements whose output it may need."""
    if goal.variables or goal.things or goal.displays:
        ending = takewhile(lambda each: each.output, reversed(steps[-1] if steps else ()))
        last = (each for each in ending if each.statement.loads - {"print"})
        return {
            each for each in last if each.has_one_line or (_words(each.output, answer) and not each.called & _PEEKS)
        }
    bound = ([name for each in own if not each.is_an_import for name in sorted(each.binds)] for own in reversed(steps))
    goal.variables = list(dict.fromkeys(next(filter(None, bound), [])))
    return next(filter(None, ({each for each in own if each.output} for own in reversed(steps))), set())


def _open_to_change(run_changes: RunChanges, statements: Sequence[Executed]) -> set[str]:
    """Return the variables from before the run that its code may change, on this data or on other data."""
    updated = {name for each in statements for name in each.intent.stores | (each.may_bind & each.reads)}
    overwritten = {name for each in statements for name in each.may_bind - each.binds if is_users(run_changes, name)}
    return (updated & run_changes.read) | (overwritten & (run_changes.before.keys() - run_changes.latest.keys()))


def _words(first: str, second: str) -> set[str]:
    """Return the words that two texts share."""
    return set(filter(str.isalpha, names_in(first.lower()) & names_in(second.lower())))


def _is_an_image(output: Output) -> bool:
    return any(kind.startswith("image/") for kind in output.files)
