"""The two tools that ask someone else: `ask_user` asks the user, and `delegate` a sub-agent.

The loop decides when they run and what answers them. Here the request is worded, and the user is waited for.
"""

import time
from collections.abc import Callable, Iterator
from typing import Annotated

from pydantic import ConfigDict, Field

from jazz_nb.common import prompts
from jazz_nb.common.formatting import printable, quoted
from jazz_nb.guards import delegation, inquiry
from jazz_nb.loop import first_request
from jazz_nb.loop.actions import Delegate
from jazz_nb.loop.ports import Notebook
from jazz_nb.loop.stop import POLL
from jazz_nb.models import tokens
from jazz_nb.record.events import CallFinished, Delegated, Event, Inquired, Note
from jazz_nb.tools import schemas
from jazz_nb.tools.define import Invocation, Parameters

LONGEST_QUESTION = 2_000
LONGEST_OPTION = 300
MOST_OPTIONS = 12


class AskParameters(Parameters):
    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

    question: str = Field(min_length=1, max_length=LONGEST_QUESTION)
    options: list[Annotated[str, Field(max_length=LONGEST_OPTION)]] | None = Field(
        None, max_length=MOST_OPTIONS, description=prompts.ASK_OPTIONS
    )


ASK_USER = schemas.of_tool(inquiry.TOOL, prompts.ASK_USER, AskParameters.model_json_schema())


def pose(invocation: Invocation) -> Event:
    try:
        asked = schemas.read(AskParameters, invocation.call.arguments)
    except ValueError as error:
        return invocation.finished(str(error), "invalid")
    options = dict.fromkeys(printable(" ".join(option.split())) for option in asked.options or () if option)
    return Inquired(step=invocation.call.step, text=printable(asked.question), options=tuple(options))


def await_steering(invocation: Invocation, until: float, has_news: Callable[[], bool]) -> Iterator[CallFinished]:
    """Wait until something arrives. Yield a result only if nothing has by `until`."""

    def is_over() -> bool:
        return has_news() or time.time() >= until

    can_answer_here = True
    while can_answer_here and not is_over():
        can_answer_here = invocation.observer.ask(invocation.state, is_over)
    while not is_over():  # the sidebar, the command line and `on_event` still can
        time.sleep(POLL)
    if not has_news():
        yield invocation.finished(prompts.NO_ANSWER)


TASK_SHARE = 0.25  # of the window
REQUEST_SHARE = 0.1


class DelegateParameters(Parameters):
    task: str = Field(min_length=1, description=prompts.DELEGATE_TASK)


DELEGATE = schemas.of_tool(delegation.TOOL, prompts.DELEGATE, DelegateParameters.model_json_schema())


def delegate(action: Delegate, invocation: Invocation, notebook: Notebook | None) -> Event:
    window = invocation.state.limits.window
    try:
        task = schemas.read(DelegateParameters, action.call.arguments).task
    except ValueError as error:
        return invocation.finished(str(error), "invalid")
    if not tokens.fits(task, int(window * TASK_SHARE)):
        return invocation.finished(prompts.TASK_TOO_LONG, "invalid")
    users_request = tokens.shortened(invocation.state.root.task, int(window * REQUEST_SHARE))
    task = prompts.PART_OF.format(task=task, request=quoted(users_request))
    request = first_request.compose(task, invocation.state.limits, invocation.workspace.scene(task), notebook)
    text = prompts.SUB_AGENT.format(text=request)
    note = Note(source="request", text=text, tokens=tokens.message(text))
    return Delegated(step=action.call.step, request=note, max_iterations=action.max_iterations, without=action.without)
