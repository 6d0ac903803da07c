"""What stays under a cell: the answer as Markdown, the gallery in its own MIME types, and the card.

Until the run ends, one output stands in for them. It says where the run is, so that a page which has lost track of the
cell, or the server as it saves the notebook, can put them in its place.
"""

from functools import partial
from typing import Literal

from jazz_nb.output import displays, gallery
from jazz_nb.record.events import Json, Undone
from jazz_nb.store.folder import RunFolder, data_url
from jazz_nb.views import formulas, html, marks, markup, text
from jazz_nb.views.cards import OutputMetadata
from jazz_nb.views.inert import inert
from jazz_nb.views.notices import Notice
from jazz_nb.views.transcript import Transcript
from jazz_nb.views.wire import Html, Wire

AT_WORK = "The agent is at work."


class Underway(Wire):
    """Where a run is, and how it is to be shown. Saved notebooks hold it, so its fields are never renamed."""

    store: str
    run: str
    with_steps: bool


class StandInMetadata(OutputMetadata):
    """The metadata of the output that stands in for a run's own."""

    jazz_nb_underway: Underway


def stand_in(folder: RunFolder, with_steps: bool, widget: Json) -> Json:
    underway = Underway(store=str(folder.path.parents[1].absolute()), run=folder.id, with_steps=with_steps)
    plain = f"{AT_WORK} If this is all that you see, %agent show {folder.id} has the run."
    metadata = StandInMetadata(jazz_nb_run=folder.id, jazz_nb_underway=underway)
    return _output({displays.WIDGET: widget, "text/plain": plain}, metadata.to_json())


def of_run(transcript: Transcript, with_steps: bool, unsent: str = "") -> list[Json]:
    """Return the nbformat outputs. `unsent` is steering that was being typed as the run ended."""
    results = [step.result for step in transcript.steps if step.result]
    chosen = gallery.gallery_of(results, transcript.folder, has_ended=True)
    notices = marks.how_to_go_on(transcript)
    if unsent:
        notices.append(Notice.of("not_sent", f"The run ended while you were typing this:\n{unsent}"))
    if chosen.left_out:
        notices.append(marks.not_shown(transcript, chosen.left_out))
    answer = {
        "text/markdown": html.fitted(partial(marks.markdown, transcript), html.SAVED_ANSWER),
        "text/plain": text.saved_answer(transcript),
    }
    card = {
        "text/html": html.card(transcript, with_steps, notices, with_answer=False),
        "text/plain": text.card(transcript, with_steps, notices),
    }
    metadata = OutputMetadata(jazz_nb_run=transcript.folder.id).to_json()
    shown = [_exhibited(each, transcript.folder) for each in chosen.shown]
    return [_output(answer, metadata), *shown, _output(card, metadata)]


def _exhibited(exhibit: gallery.Exhibit, folder: RunFolder) -> Json:
    data = for_jupyter(gallery.formats_of(exhibit.output, folder), exhibit.step)
    return _output(data, _sizes(exhibit.output.node.get("metadata", {})))


def for_jupyter(formats: Json, step: int) -> Json:
    """Return the formats of a display that a front end may draw, each made safe."""
    data = displays.drawable(formats) | {"text/plain": formats.get("text/plain", "")}
    if displays.is_a_chart(data):
        data["text/plain"] = f"[A {displays.noun(data)} of step {step}. JupyterLab draws it.]"
    if "text/html" in data:
        data["text/html"] = html.untypeset(markup.sanitized(str(data["text/html"])))
    elif displays.SVG in data:  # front ends prefer HTML, and in an <img> an SVG can neither run nor fetch
        data["text/html"] = f'<img alt="A figure" src="{data_url(str(data[displays.SVG]).encode(), "svg")}">'
    if "text/markdown" in data:
        data["text/markdown"] = inert(str(data["text/markdown"]))
    if "text/latex" in data and not formulas.is_safe(str(data["text/latex"])):
        data["text/plain"] = str(data.pop("text/latex"))
    return data


def _sizes(metadata: Json) -> Json:
    """Return only the images' widths and heights, since other metadata can tell a renderer what to load."""
    given = {mime: metadata[mime] for mime in displays.IMAGES if isinstance(metadata.get(mime), dict)}
    return {
        mime: {key: value for key in ("width", "height") if isinstance(value := sizes.get(key), int | float)}
        for mime, sizes in given.items()
    }


def _output(data: Json, metadata: Json) -> Json:
    return {"output_type": "display_data", "data": data, "metadata": metadata}


class UndoNews(Wire):
    """What replaces the list of changes in an output's HTML, and what replaces the offer in its plain text."""

    mime: Literal["application/vnd.jazz-nb.undo+json"] = "application/vnd.jazz-nb.undo+json"
    run: str
    html: Html
    offer: str
    text: str


def redraw_after_undo(folder: RunFolder) -> None:
    """Bring the saved outputs of a run up to date.

    A display's id does not outlive a reload or the kernel, so the news is sent as an update of a display that nobody
    has. Front ends ignore that, and `labextension/src/lab/undo.ts` puts it into each output that shows the run.
    """
    from IPython.core.getipython import get_ipython  # the server starts without IPython
    from IPython.display import update_display

    if not hasattr(get_ipython(), "kernel"):
        return
    transcript = Transcript.read(folder)
    if isinstance(undone := transcript.state.undo, Undone):
        changes = html.saved_changes(transcript)
        news = UndoNews(run=folder.id, html=changes, offer=text.offer(folder.id), text=text.undone(folder.id, undone))
        update_display({news.mime: news.to_json()}, display_id=news.mime, raw=True)
