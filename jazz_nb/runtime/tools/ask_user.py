"""The `ask_user` tool. The core decides when it asks and what answers it; here it is worded and waited for."""

import time
from collections.abc import Callable, Iterator
from typing import Annotated

from pydantic import ConfigDict, Field

from jazz_nb.core import prompts
from jazz_nb.core.events import CallFinished, Event, Inquired
from jazz_nb.core.formatting import printable
from jazz_nb.core.guards import inquiry
from jazz_nb.runtime.secrets import mask
from jazz_nb.runtime.stop import POLL
from jazz_nb.runtime.tools import schemas
from jazz_nb.runtime.tools.define import Invocation, Parameters

LONGEST_QUESTION = 2_000
LONGEST_OPTION = 300
MOST_OPTIONS = 12


class AskParameters(Parameters):
    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

    question: str = Field(min_length=1, max_length=LONGEST_QUESTION)
    options: list[Annotated[str, Field(max_length=LONGEST_OPTION)]] | None = Field(
        None, max_length=MOST_OPTIONS, description=prompts.ASK_OPTIONS
    )


SCHEMA = schemas.of_tool(inquiry.TOOL, prompts.ASK_USER, AskParameters.model_json_schema())


def pose(invocation: Invocation) -> Event:
    try:
        asked = schemas.read(AskParameters, invocation.call.arguments)
    except ValueError as error:
        return invocation.finished(str(error), "invalid")
    options = dict.fromkeys(printable(mask(" ".join(option.split()))) for option in asked.options or () if option)
    return Inquired(step=invocation.call.step, text=printable(mask(asked.question)), options=tuple(options))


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
