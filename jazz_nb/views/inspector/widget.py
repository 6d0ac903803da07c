"""The widget that carries the front end's questions to a handler, and its answers back."""

import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anywidget
from pydantic import TypeAdapter

from jazz_nb.core.errors import JazzError
from jazz_nb.kernel import clicks
from jazz_nb.views import wire
from jazz_nb.views.inspector.handler import InspectorHandler, InspectorReply
from jazz_nb.views.inspector.questions import Ticket

ASSETS = Path(__file__).parents[1] / "static"

log = logging.getLogger("jazz_nb")
_TICKET = TypeAdapter(Ticket)
_thread = ThreadPoolExecutor(1, "jazz_nb inspector")  # one, because the handlers share their timelines


class InspectorWidget(anywidget.AnyWidget):
    _esm = (ASSETS / "inspector.js").read_text(encoding="utf-8")
    _css = (ASSETS / "inspector.css").read_text(encoding="utf-8")

    def __init__(self, handler: InspectorHandler) -> None:
        super().__init__()
        self._handler = handler
        self.on_msg(lambda _, content, buffers: self._heard(content))
        clicks.overhear(self.model_id, self._heard)

    def _heard(self, question: object) -> None:
        carried = wire.parsed(_TICKET, question)
        if carried:
            _thread.submit(self._answer, question, carried.ticket)

    def _answer(self, question: object, ticket: str) -> None:
        try:
            reply = InspectorReply(ticket=ticket, answer=self._handler.answer(question))
        except JazzError as error:
            reply = InspectorReply(ticket=ticket, error=str(error))
        except Exception as error:
            log.debug("The inspector could not answer %r", question, exc_info=True)
            why = f"This part of the run cannot be shown ({error!r}). An export to .json has its records."
            reply = InspectorReply(ticket=ticket, error=why)
        self.send(reply.to_json())
