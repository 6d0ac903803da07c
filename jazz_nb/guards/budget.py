"""Budgets. An agent with no sense of time spends every step on research, so it is warned as each cap comes near."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from jazz_nb.common import prompts
from jazz_nb.common.formatting import duration, money, rough_tokens
from jazz_nb.loop.actions import Ask, Choice, Summarize
from jazz_nb.record import prefix
from jazz_nb.record.events import Asked, Closing, Halted, Status
from jazz_nb.record.state import State
from jazz_nb.settings.syntax import CAPS

ITERATION_STAGES = {70: prompts.CONSOLIDATE, 90: prompts.FINISH}  # by the percentage used
OTHER_STAGES = {50: prompts.PACE, 80: prompts.CONSOLIDATE, 90: prompts.FINISH}


@dataclass(frozen=True, slots=True)
class Budget:
    name: str
    status: Status
    used: float
    limit: float
    spell: Callable[[float], str]
    stages: Mapping[int, str]

    @property
    def stage(self) -> int:
        return max((percent for percent in self.stages if 100 * self.used >= percent * self.limit), default=0)


def budgets(state: State) -> Iterator[Budget]:
    """Yield each budget that has a limit. The coming request counts, and an unknown cost is never guessed."""
    limits = state.limits
    whole = "{:,.0f}".format
    if limits.max_cost and state.cost is not None:
        yield Budget("cost", "cost_capped", state.cost, limits.max_cost, money, OTHER_STAGES)
    if tokens := limits.max_total_tokens:
        yield Budget("token", "token_capped", state.usage.total_tokens, tokens, whole, OTHER_STAGES)
    if limits.max_duration:
        yield Budget("time", "duration_capped", state.elapsed, limits.max_duration, duration, OTHER_STAGES)
    yield Budget(
        "iteration",
        "iteration_capped",
        state.replies + 1,
        limits.max_iterations,
        whole,
        ITERATION_STAGES,
    )


def close(state: State) -> Closing | Halted | None:
    spent = next((budget for budget in budgets(state) if budget.used >= budget.limit), None)
    if spent is None or state.closing:
        return None
    reason = f"The run reached {CAPS[spent.status]} ({spent.spell(spent.limit)})."
    if state.parent is None:
        return Closing(status=spent.status, reason=reason)
    if spent.name == "iteration":
        return Closing(status=spent.status, reason=f"The sub-agent used its {spent.spell(spent.limit)} iterations.")
    return Halted(status=spent.status, reason=reason)  # the run has one closing turn, and that is the root's


def consolidating(state: State) -> bool:
    """Whether the request that was just answered came too late for a sub-agent."""
    is_late = 100 * state.replies >= min(ITERATION_STAGES) * state.limits.max_iterations
    return is_late or any(budget.used >= budget.limit for budget in _spending(state))


def has_room_for_a_step(state: State) -> bool:
    """Whether one more step and an answer would fit, so that asking for them cannot turn `done` into a cap."""
    has_iterations = state.replies + 2 < state.limits.max_iterations
    return has_iterations and all(budget.stage <= min(OTHER_STAGES) for budget in _spending(state))


def ask(state: State) -> Ask:
    """Ask for the next reply, with the pressure that is due, unless that still stands in the prompt."""
    iteration = state.replies + 1
    if state.closing:
        closing = prompts.CLOSING.format(reason=state.closing.reason)
        return Ask(Asked(iteration=iteration, pressure=closing, may_call_tools=False))
    if state.context.just_compacted:  # a model that has just lost its history takes any nudge for the end
        return Ask(Asked(iteration=iteration, pressure=None if state.context.gave_up else prompts.CONTINUE))
    pressed = [budget for budget in budgets(state) if budget.stage]
    stages = tuple(f"{budget.name} {budget.stage}%" for budget in pressed)
    if not stages or prefix.stages_heard(state.history).issuperset(stages):
        return Ask(Asked(iteration=iteration))
    worst = max(pressed, key=lambda budget: budget.stage)
    spent = [prompts.SPENT.format(name=b.name, used=b.spell(b.used), limit=b.spell(b.limit)) for b in pressed]
    return Ask(Asked(iteration=iteration, pressure=" ".join([*spent, worst.stages[worst.stage]]), stages=stages))


def if_affordable(state: State, choice: Choice) -> Choice:
    """Halt in place of a request whose input alone costs more than the whole cap. A closing turn is no exception."""
    match choice:
        case Ask():
            cost = _cost_of_asking(state)
        case Summarize(text=text, window=window):
            cost = min(rough_tokens(text), window) * (state.config.summary_input_price or 0.0)
        case _:
            return choice
    cap = state.limits.max_cost
    if not cap or cost <= cap:
        return choice
    reason = f"A request was not sent, because its input alone costs {money(cost)}, and max_cost is {money(cap)}."
    return Halted(status="cost_capped", reason=reason)


def _cost_of_asking(state: State) -> float:
    return state.prompt_tokens * (state.config.input_price or 0.0)


def exhausted(state: State) -> bool:
    """Whether a run that ended at a cap would, under the limits that it has now, have nothing left to spend."""
    has_no_iteration = state.replies >= state.limits.max_iterations
    return has_no_iteration or any(budget.used >= budget.limit for budget in _spending(state))


def _spending(state: State) -> list[Budget]:
    """Return the budgets of cost, tokens and time, which count only what has been spent."""
    return [budget for budget in budgets(state) if budget.name != "iteration"]
