"""What a built-in tool is: a name, a description, typed parameters, something to run, and its traits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict

from jazz_nb.loop.ports import Observer, Workspace
from jazz_nb.loop.stop import StopSignal
from jazz_nb.models import tokens
from jazz_nb.record.events import RISKY, Call, CallFinished, Json, Outcome, Traits
from jazz_nb.record.state import State
from jazz_nb.store.folder import RunFolder
from jazz_nb.tools import schemas


@dataclass(frozen=True, slots=True)
class Invocation:
    call: Call
    allowance: int  # tokens
    state: State
    folder: RunFolder
    stop_signal: StopSignal
    observer: Observer
    workspace: Workspace

    def finished(self, text: str, outcome: Outcome = "ok") -> CallFinished:
        """Return a result that is short by construction, and so is never offloaded."""
        return CallFinished(step=self.call.step, outcome=outcome, text=text, tokens=tokens.message(text))


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid")


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: type[Parameters]
    run: Callable[[Any, Invocation], CallFinished]
    traits: Traits = RISKY  # it asks for approval, and is never repeated after a crash

    @property
    def schema(self) -> Json:
        return schemas.of_tool(self.name, self.description, self.parameters.model_json_schema())

    def read(self, arguments: Json) -> Any:
        """Raises a ValueError, worded for the model, if they do not fit."""
        return schemas.read(self.parameters, arguments)
