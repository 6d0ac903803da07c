"""How much of the window one result may take up before it goes to disk."""

from jazz_nb.common.formatting import rough_tokens
from jazz_nb.record.state import State

TURN_SHARE = 0.25
SKILLS_SHARE = 0.20  # for all that an agent has read, since no compaction frees their room


def allowance(state: State) -> int:
    """Return the tokens that one result may take.

    Ten results, each just under `offload_tokens`, would overflow a turn: they split what is left of its share.
    """
    return max(0, min(state.limits.offload_tokens, int(_left_of_the_turn(state) / len(state.waiting))))


def for_a_skill(state: State, name: str) -> int:
    """Return the tokens that a skill may take. It is meant to be read whole, so `offload_tokens` does not apply."""
    others = sum(rough_tokens(text) for other, text in state.skills.items() if other != name)
    return max(0, int(min(state.room(SKILLS_SHARE) - others, _left_of_the_turn(state))))


def _left_of_the_turn(state: State) -> float:
    spent = sum(result.tokens for result in state.turn.results) if state.turn else 0
    return min(TURN_SHARE * state.limits.window, state.room(TURN_SHARE)) - spent
