"""The agents that the quality benchmark compares. Each answers one prompt in the working folder."""

import os
from dataclasses import dataclass
from unittest import mock

PEER_STEPS = 10
PEER_TIMEOUT = 7_200  # seconds. It asks for whole replies, and a CPU takes minutes over its prompt


@dataclass(frozen=True)
class Attempt:
    answer: str
    status: str
    iterations: int
    calls: int
    tokens: int
    cost: float | None = None
    untraced: list[str] | None = None  # None for an agent that does not check its answers
    messages: list[dict] | None = None  # to read where it went wrong


def jazz_nb(prompt: str, model: str) -> Attempt:
    from jazz_nb import Agent

    run = Agent(model=model, namespace={}).run(prompt)
    calls = sum(message["role"] == "tool" for message in run.messages)
    spent = run.usage.total_tokens, run.cost_usd
    return Attempt(run.answer, run.status, run.iterations, calls, *spent, run.untraced, list(run.messages))


def without_notes(prompt: str, model: str) -> Attempt:
    """jazz_nb with no data notes, and so with no nearest names after an error."""
    with mock.patch("jazz_nb.output.outcomes.with_notes", lambda finished, notes: finished):
        return jazz_nb(prompt, model)


def smolagents(prompt: str, model: str) -> Attempt:
    """`CodeAgent` with its own prompts, free to import anything and to open files, as jazz_nb is."""
    import smolagents as smol

    served = smol.LiteLLMModel(model, api_base=os.environ.get("JAZZ_NB_API_BASE"), timeout=PEER_TIMEOUT)
    agent = smol.CodeAgent(
        tools=[],
        model=served,
        additional_authorized_imports=["*"],
        executor_kwargs={"additional_functions": {"open": open}},
        max_steps=PEER_STEPS,
        verbosity_level=-1,
    )
    result = agent.run(prompt, return_full_result=True)
    steps = [step for step in agent.memory.steps if isinstance(step, smol.ActionStep)]
    tokens = sum(step.token_usage.total_tokens for step in steps if step.token_usage)
    return Attempt(str(result.output), result.state, len(steps), sum(bool(step.code_action) for step in steps), tokens)


AGENTS = {agent.__name__: agent for agent in (jazz_nb, without_notes, smolagents)}
