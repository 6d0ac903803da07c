"""A sub-agent's state, and its parent's. They share the run's journal, spending and steps, and nothing else."""

from collections.abc import Callable, Collection
from dataclasses import fields, replace
from typing import Any

from jazz_nb.common import prompts
from jazz_nb.record.events import CallFinished, Configured, Delegated
from jazz_nb.record.state import SharedState, State

SHARED = [field.name for field in fields(SharedState)]


def entered(parent: State, event: Delegated) -> State:
    return State(
        **_shared(parent),
        task=event.request.text,
        config=_narrowed(parent.config, event.max_iterations, event.without),
        history=(event.request,),
        counted=event.request.tokens,
        steering=parent.steering,
        parent=parent,
    )


def left(child: State, parent: State) -> State:
    return replace(parent, **_shared(child))


def everywhere(state: State, change: Callable[[State], State]) -> State:
    """Change the working agent, and each that waits for it."""
    return replace(change(state), parent=state.parent and everywhere(state.parent, change))


def reconfigured(state: State, config: Configured) -> State:
    """Give each agent the new configuration.

    A sub-agent keeps its own iteration limit, and still lacks what it lacked.
    """
    if state.parent is None:
        return replace(state, config=config)
    parent = reconfigured(state.parent, config)
    lacked = set(state.parent.tools) - set(state.tools)
    return replace(state, config=_narrowed(parent.config, state.limits.max_iterations, lacked), parent=parent)


def as_the_root_saw_it(state: State) -> State:
    """Return the root agent's state, with a stand-in for each result that a sub-agent is holding up."""
    root = state.root
    if root is state or root.turn is None:
        return root
    pending = (CallFinished.saying(call.step, "unknown", prompts.PENDING) for call in root.waiting)
    return replace(root, history=(*root.history[:-1], root.turn.with_results(*pending)))


def _shared(state: State) -> dict[str, Any]:
    return {name: getattr(state, name) for name in SHARED}


def _narrowed(config: Configured, max_iterations: int, without: Collection[str]) -> Configured:
    tools = tuple(tool for tool in config.tools if tool["function"]["name"] not in without)
    limits = config.limits.model_copy(update={"max_iterations": max_iterations})
    return config.model_copy(update={"tools": tools, "limits": limits})
