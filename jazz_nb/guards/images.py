"""Figures pile up in a history, and a provider takes only so many images in a request."""

from jazz_nb.record import prefix
from jazz_nb.record.events import FiguresHidden
from jazz_nb.record.state import State


def thin_out(state: State) -> FiguresHidden | None:
    """Hide the older half at once, because each such change costs the provider's cache."""
    most = state.config.demands.most_figures
    if not state.config.vision or prefix.figures_shown(state.history) <= most:
        return None
    *_, newest = prefix.turns(state.history)  # whose figures the model has yet to see
    return FiguresHidden(kept=min(most, max(most // 2, newest.figures_shown)))
