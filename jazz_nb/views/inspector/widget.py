"""Carries the front end's questions to a desk, and its answers back."""

import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anywidget

from jazz_nb.core.errors import JazzError
from jazz_nb.core.events import Json
from jazz_nb.kernel import clicks
from jazz_nb.views.inspector.handler import Handler

ASSETS = Path(__file__).parents[1] / "static"

log = logging.getLogger("jazz_nb")
_clerk = ThreadPoolExecutor(1, "jazz_nb inspector")  # one, because the desks share their timelines


class InspectorWidget(anywidget.AnyWidget):
    _esm = (ASSETS / "inspector.js").read_text(encoding="utf-8")
    _css = (ASSETS / "inspector.css").read_text(encoding="utf-8")

    def __init__(self, handler: Handler) -> None:
        super().__init__()
        self._handler = handler
        self.on_msg(lambda _, content, buffers: self._heard(content))
        clicks.overhear(self.model_id, self._heard)

    def _heard(self, request: object) -> None:
        if isinstance(request, dict):
            _clerk.submit(self._answer, request)

    def _answer(self, request: Json) -> None:
        try:
            reply: Json = {"answer": self._handler.answer(request)}
        except JazzError as error:
            reply = {"error": str(error)}
        except Exception as error:
            log.debug("The inspector could not answer %r", request, exc_info=True)
            reply = {"error": f"This part of the run cannot be shown ({error!r}). An export to .json has its records."}
        self.send(reply | {"ticket": request.get("ticket")})
