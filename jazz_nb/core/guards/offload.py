"""How much of the window one result may take up before it goes to disk."""

from jazz_nb.core.state import State

TURN_SHARE = 0.25


def allowance(state: State) -> int:
    """Return the tokens that one result may take.

    Ten results, each just under `offload_tokens`, would overflow a turn: they split what is left of its share.
    """
    spent = sum(result.tokens for result in state.turn.results) if state.turn else 0
    left = min(TURN_SHARE * state.limits.window, state.room(TURN_SHARE)) - spent
    return max(0, min(state.limits.offload_tokens, int(left / len(state.waiting))))
