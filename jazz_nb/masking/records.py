"""Masks every text of an event, or of any other model that is stored. A field that is added later is masked too.

Two kinds of text would stop working under a false mask, so only a value that is surely a secret is masked in them:

    names and ids        undo finds a file by its name, and a provider wants its ids back
    the model's words    its code runs as the journal has it, and `Traced` counts the characters of its answer
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel

from jazz_nb.common import prompts
from jazz_nb.masking.shapes import SHORTEST
from jazz_nb.record.changes import Stored
from jazz_nb.record.events import Call, Ended, Origin, Replied, Terms
from jazz_nb.record.hazards import Hazard

T = TypeVar("T")
Mask = Callable[[str], str]

_MODELS_OF_NAMES = (Stored, Origin, Terms, Hazard)
_FIELDS_OF_NAMES = frozenset(
    {"name", "key", "folder", "follows", "earlier_runs", "into", "model", "files", "figures", "variables", "changed"}
    | {"reasons"}  # an approval holds for the hazards that have these very reasons
)


@dataclass(frozen=True, slots=True)
class Masks:
    text: Mask
    name: Mask
    reply: Mask

    def __call__(self, model: T) -> T:
        masked: T = self._masked(model, self.text)
        return masked

    def _masked(self, value: Any, mask: Mask) -> Any:
        if isinstance(value, str):
            return mask(value) if len(value) >= SHORTEST else value
        if isinstance(value, BaseModel):
            return self._model(value, mask)
        if isinstance(value, dict):
            return {self._masked(key, self.name): self._masked(item, mask) for key, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(self._masked(item, mask) for item in value)
        return value

    def _model(self, model: BaseModel, mask: Mask) -> BaseModel:
        if isinstance(model, _MODELS_OF_NAMES):
            mask = self.name
        elif isinstance(model, Replied | Call | Ended):
            mask = self.reply
        fields = {name: getattr(model, name) for name in type(model).model_fields}
        masked = {
            name: value and self._masked(value, self.name if name in _FIELDS_OF_NAMES else mask)
            for name, value in fields.items()
        }
        if masked == fields:
            return model
        if isinstance(model, Replied | Call) and masked["extra"] != model.extra:
            masked["extra"] = {}  # a provider signs it, and would refuse it with a mask
        if isinstance(model, Call) and masked["arguments"] != model.arguments:
            masked["problem"] = model.problem or prompts.HOLDS_A_MASK.format(mask=prompts.MASKED)
        return type(model)(**masked)
