"""The `submit` tool, with which a run delivers a typed result."""

import json
from functools import cached_property

from pydantic import Field

from jazz_nb.core import prompts
from jazz_nb.core.events import CallFinished, Value
from jazz_nb.core.formatting import clip, excerpt, printable
from jazz_nb.runtime.secrets import mask
from jazz_nb.runtime.tools import python, schemas
from jazz_nb.runtime.tools.define import Invocation, Parameters, Tool
from jazz_nb.runtime.tools.result_type import ResultType

NAME = "submit"
LONGEST_SCHEMA = 6_000
SHOWN = 2_000


class SubmitParameters(Parameters):
    expression: str = Field(description=prompts.SUBMIT_EXPRESSION)


class Submit:
    def __init__(self, result_type: ResultType) -> None:
        self.result_type = result_type
        self.accepted: list[object] = []  # the live value, which may be one that cannot be saved

    @cached_property
    def tool(self) -> Tool:
        schema = self.result_type.schema and prompts.SUBMIT_SCHEMA.format(
            schema=clip(self.result_type.schema, LONGEST_SCHEMA)
        )
        description = prompts.SUBMIT.format(name=self.result_type.name, schema=schema)
        return Tool(NAME, description, SubmitParameters, self._run)

    def _run(self, arguments: SubmitParameters, invocation: Invocation) -> CallFinished:
        accepted: list[tuple[object, str]] = []
        objection = prompts.NO_EXPRESSION

        def accept(value: object) -> None:
            nonlocal objection
            try:
                valid = self.result_type.validated(value)
                accepted.append((valid, valid if isinstance(valid, str) else repr(valid)))
            except Exception as error:
                objection = prompts.NOT_THE_TYPE.format(name=self.result_type.name, why=schemas.complaint(error))

        finished = python.run(python.PythonParameters(code=arguments.expression, timeout=None), invocation, accept)
        if finished.outcome != "ok":
            return finished
        if not accepted:
            return invocation.finished(objection, "rejected").model_copy(update={"outputs": finished.outputs})
        value, shown = accepted[0]
        self.accepted = [value]
        return finished.model_copy(update={"value": self._kept(value, shown, invocation)})

    def _kept(self, value: object, shown: str, invocation: Invocation) -> Value:
        text = self.result_type.as_json(value)
        text = text if text and mask(text) == text else None
        plain = text is not None and repr(json.loads(text)) == repr(value)
        kept = Value(shown=printable(excerpt(mask(shown), SHOWN)), as_json=text, plain=plain)
        return kept if plain else kept.model_copy(update={"saved": invocation.workspace.save_value(value)})
