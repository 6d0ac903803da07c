"""What a provider's refusals have taught a run. It is kept in the configuration, and outlasts a resume."""

from jazz_nb.record.events import Configured, Demands
from jazz_nb.record.state import RESERVE, State


def with_demands(config: Configured, demands: Demands) -> Configured:
    return config.model_copy(update={"demands": config.demands | demands})


def with_window(config: Configured, window: int) -> Configured:
    lowered = {"window": window, "offload_tokens": min(config.limits.offload_tokens, window // 8)}
    assumed = config.assumed_window or config.limits.window
    return config.model_copy(update={"limits": config.limits.model_copy(update=lowered), "assumed_window": assumed})


def remembered(state: State, config: Configured) -> Configured:
    """Return a resume's configuration, with what the run has learned of the same model.

    A learned window is forgotten if the user has set another, or if the run ended because nothing fitted it: then only
    a server with a larger one can help, and the user may have seen to that.
    """
    if config.model != state.config.model:
        return config
    config = with_demands(config, state.config.demands)
    was_too_small = state.ended is not None and state.prompt_tokens + RESERVE >= state.limits.window
    if state.config.assumed_window != config.limits.window or was_too_small:
        return config
    return with_window(config, state.limits.window)
