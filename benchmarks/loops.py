"""The agent loops that `overhead.py` compares, each with its stock settings: loops.py NAME URL."""

import sys
from collections.abc import Callable

TASK = "List the batches."
MOST_STEPS = 100_000
MODEL = "scripted"
KEY = "none"


def python(code: str) -> str:
    """Evaluate a Python expression.

    Args:
        code: The expression.
    """
    return repr(eval(code))


def jazz_nb(url: str, window: int = 32_000) -> None:
    from jazz_nb import Agent

    agent = Agent(model=f"openai/{MODEL}", api_base=url, max_iterations=MOST_STEPS, context_window=window)
    assert agent.run(TASK).status == "done"


def langgraph(url: str) -> None:
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.sqlite import SqliteSaver

    with SqliteSaver.from_conn_string("checkpoints.db") as checkpointer:
        graph = create_agent(ChatOpenAI(model=MODEL, base_url=url, api_key=KEY), [python], checkpointer=checkpointer)
        options = {"recursion_limit": MOST_STEPS, "configurable": {"thread_id": "benchmark"}}
        graph.invoke({"messages": [("user", TASK)]}, options, durability="sync")  # as durable as jazz_nb


def openai_agents(url: str) -> None:
    import agents
    import openai

    agents.set_tracing_disabled(True)  # it would upload each step
    model = agents.OpenAIChatCompletionsModel(MODEL, openai.AsyncOpenAI(base_url=url, api_key=KEY))
    agent = agents.Agent("benchmark", model=model, tools=[agents.function_tool(python)])
    agents.Runner.run_sync(agent, TASK, max_turns=MOST_STEPS)


def pydantic_ai(url: str) -> None:
    from pydantic_ai import Agent, UsageLimits
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    agent = Agent(OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=url, api_key=KEY)), tools=[python])
    agent.run_sync(TASK, usage_limits=UsageLimits(request_limit=None))


def smolagents(url: str) -> None:
    import smolagents as smol

    model = smol.OpenAIServerModel(MODEL, api_base=url, api_key=KEY)
    smol.ToolCallingAgent([smol.tool(python)], model, max_steps=MOST_STEPS, verbosity_level=-1).run(TASK)


OURS: dict[str, Callable[[str], None]] = {"jazz_nb": jazz_nb, "jazz_nb-whole": lambda url: jazz_nb(url, 10**7)}
PEERS = {loop.__name__: loop for loop in (langgraph, openai_agents, pydantic_ai, smolagents)}

if __name__ == "__main__":
    (OURS | PEERS)[sys.argv[1]](sys.argv[2])
