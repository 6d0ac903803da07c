"""Brings the saved outputs of a run up to date after an undo.

A display's id does not outlive a reload, or the kernel. So the news goes out as an update of a display that nobody has.
Front ends ignore that, and `labextension/src/lab/undo.ts` puts it into each output that shows the run.
"""

from typing import Literal

from IPython.display import update_display

from jazz_nb.core.events import Undone
from jazz_nb.kernel.shell import users_shell
from jazz_nb.store.folder import RunFolder
from jazz_nb.views import html, text
from jazz_nb.views.transcript import Transcript
from jazz_nb.views.wire import Html, Wire


class UndoNews(Wire):
    """What replaces the list of changes in an output's HTML, and what replaces the offer in its plain text."""

    mime: Literal["application/vnd.jazz-nb.undo+json"] = "application/vnd.jazz-nb.undo+json"
    run: str
    html: Html
    offer: str
    text: str


def after_undo(folder: RunFolder) -> None:
    if not hasattr(users_shell(), "kernel"):
        return
    transcript = Transcript.read(folder)
    if isinstance(undone := transcript.state.undo, Undone):
        news = UndoNews(
            run=folder.id,
            html=html.saved_changes(transcript),
            offer=text.offer(folder.id),
            text=text.undone(folder.id, undone),
        )
        update_display({news.mime: news.to_json()}, display_id=news.mime, raw=True)
