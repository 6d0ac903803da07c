"""Running again: a run that has a *recipe* takes its first steps from there, and asks no model for them.

Theory of operation
-------------------
The recipe is an earlier run's calls, or the code that a cell keeps. Each call is `Recalled` in its turn, and is then a
step like any other: assessed, observed, and open to undo.

    Recalled ─► the step went as it should ─► Recalled … ─► `Judge` ─┬─ a record has these results ─► Reproduced
       ▲           │                                          ▲     ├─ otherwise ─► Consulted: the model goes on
       │           └─ a mishap ─► TakenBack ──────────────────┘     └─ there is no model ─► the outputs, or the error
       └─────────────────────────────┘ if the mishap was a new outside effect, which is now asked about first

A step that failed in the earlier run is there too, since what it did until then may be needed. It is expected to fail
in the same statement.
"""

from collections.abc import Sequence

from jazz_nb.common.formatting import rough_tokens
from jazz_nb.loop.actions import Choice, Judge, TakeBack
from jazz_nb.record import effects
from jazz_nb.record.events import CallFinished, Ended, Mishap, Recalled, Recipe, RecipeStep, TakenBack
from jazz_nb.record.state import State


def pursue(state: State) -> Choice | None:
    if (recipe := state.recipe) is None:
        return None
    if state.reproduced:
        return Ended(status="done", answer=state.reproduced.answer)
    if state.setback:
        return Judge()
    if state.turn and state.recalled and (mishap := _mishap(state, recipe, state.turn.results[0])):
        return Judge() if mishap == "denied" else TakeBack(mishap)
    if state.recalled < len(recipe.steps):
        return _recall(state, recipe, recipe.steps[state.recalled])
    return Judge()


def taken_back(state: State, mishap: Mishap, remaining: Sequence[str]) -> TakenBack:
    """The recipe starts over to ask about a new effect, unless that would repeat one."""
    lasting = effects.outlasting_undo(state.effects, state.run_changes)
    starts_over = mishap == "new_effect" and not (remaining or any(effect.observed for effect in lasting))
    return TakenBack(step=state.steps, mishap=mishap, remaining=tuple(remaining), starts_over=starts_over)


def _recall(state: State, recipe: Recipe, step: RecipeStep) -> Recalled:
    """A step keeps its number if it can, so that a later one still finds its result by its reference."""
    number = max(step.call.step, state.steps + 1)
    problem = step.call.problem if recipe.source else None  # kept code runs as it was typed, with no mask in it
    call = step.call.model_copy(update={"step": number, "wire_id": f"j{number:08}", "problem": problem})
    return Recalled(calls=(call,), tokens=rough_tokens(call.wire_arguments))


def _mishap(state: State, recipe: Recipe, result: CallFinished) -> Mishap | None:
    step = recipe.steps[state.recalled - 1]
    statements = result.lineage.statements if result.lineage else ()
    if step.call.code is None and step.call.name not in state.config.traits:  # it only looks something up
        return None
    if result.outcome in ("blocked", "denied"):
        return "new_effect" if result.outcome == "blocked" else "denied"
    if step.fails_after is None and result.outcome == "ok":
        return None
    if step.fails_after is None or len(statements) < step.fails_after:
        return "guard" if result.tripped_a_guard else "failure"
    # The steps after it made up for its failure, so what more it has done now would be done twice.
    completed = (each for each in statements[step.fails_after - 1 :] if not each.was_cut_short)
    return "no_longer_fails" if any(each.bound or each.changed or each.wrote for each in completed) else None
