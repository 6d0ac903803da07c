"""The widget that carries the front end's questions to a handler, and its answers back."""

import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anywidget

from jazz_nb.common.errors import JazzError
from jazz_nb.notebook import clicks
from jazz_nb.views.inspector.handler import InspectorHandler, InspectorReply

ASSETS = Path(__file__).parents[1] / "static"

log = logging.getLogger("jazz_nb")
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
        match question:
            case {"ticket": str(ticket)}:
                _thread.submit(self._answer, question, ticket)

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
