"""What stays under a cell: the answer as Markdown, each display in its own MIME types, and the footer.

Until the run ends, one output stands in for them. It says where the run is, so that a page which has lost track of the
cell, or the server as it saves the notebook, can put them in its place.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Literal

from jazz_nb.common.formatting import fenced
from jazz_nb.models import text_calls
from jazz_nb.output import displays, gallery
from jazz_nb.output.gallery import Exhibit
from jazz_nb.record.events import Json
from jazz_nb.settings.syntax import CAPS
from jazz_nb.store.folder import RunFolder, data_url
from jazz_nb.views import edits, formulas, html, marks, markup, text
from jazz_nb.views.cards import OutputMetadata
from jazz_nb.views.footer import InACell
from jazz_nb.views.inert import inert
from jazz_nb.views.marks import Prose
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


def of_run(transcript: Transcript, with_steps: bool, cell: InACell | None = None) -> list[Json]:
    """Return the nbformat outputs."""
    cell = cell or InACell()
    others = marks.other_displays(transcript)
    shown, folded = ([], others.shown) if others.is_folded else (others.shown, [])
    said = worth_saying(transcript, shown)
    parts = marks.parts(transcript, end=len(said)) if said else []
    left_out = [part for part in parts if isinstance(part, Exhibit) and part.obstacle]
    left_out += [] if others.is_folded else others.left_out
    notices = [
        *reason_for_its_end(transcript),
        *_unfinished_reply(transcript),
        *cell.notices,
        *_not_shown(transcript, left_out),
    ]
    cell = replace(cell, notices=notices, displays=folded)
    footer = {
        "text/html": html.under_the_answer(transcript, with_steps=with_steps, cell=cell),
        "text/plain": text.footer(transcript, cell=cell),
    }
    folder = transcript.folder
    outputs = [*_answer(parts, folder), *_captioned(shown, folder), _output(footer, {})]
    for output in (outputs[0], outputs[-1]):
        output["metadata"] |= OutputMetadata(jazz_nb_run=folder.id).to_json()
    outputs[0]["metadata"] |= edits.metadata(transcript)
    return outputs


def _answer(parts: list[Prose | Exhibit], folder: RunFolder) -> Iterator[Json]:
    """Where the prose is too long, its longest stretches are cut."""
    prose = [part for part in parts if isinstance(part, Prose)]
    typeset = html.fitting(lambda limit: "".join(each.markdown(limit) for each in prose), html.SAVED_ANSWER)
    plain = html.fitting(lambda limit: "".join(text.cut(each.text, limit) for each in prose), text.SAVED_ANSWER)
    for part in parts:
        if isinstance(part, Prose):
            yield _output({"text/markdown": part.markdown(typeset), "text/plain": text.cut(part.text, plain)}, {})
        elif not part.obstacle:
            yield _exhibited(part, folder)


def _captioned(exhibits: list[Exhibit], folder: RunFolder) -> Iterator[Json]:
    """Yield the displays of each step under one caption."""
    for step, (first, *more) in groupby(exhibits, key=lambda exhibit: exhibit.step):
        caption = f"From step {step}" if more else first.caption
        yield _output({"text/html": html.render("caption.html", caption=caption), "text/plain": caption}, {})
        yield from (_exhibited(each, folder) for each in (first, *more))


def worth_saying(transcript: Transcript, shown: list[Exhibit]) -> str:
    """Return the start of the answer, up to where it would repeat another output.

    The footer says how a run ended and has its steps, which is all that the loop adds to a report. A typed result needs
    no text where it is drawn.
    """
    state, answer = transcript.state, transcript.answer
    if transcript.status == "awaiting_approval":
        return answer
    if transcript.status != "done":
        report = text_calls.spoken(state.reply.text) if state.closing and state.reply else ""
        return report if answer.startswith(report) else ""
    submitted = [step.result for step in transcript.steps if step.result and step.result.value and not step.depth]
    displays = [output.node.get("data") for result in submitted for output in result.outputs[-1:]]
    if state.value and any(exhibit.output.node["data"] in displays for exhibit in shown):
        return answer.removesuffix(fenced(state.value.shown)).rstrip()
    return answer


def reason_for_its_end(transcript: Transcript) -> list[Notice]:
    """Return why the run ended, unless its status says it all."""
    status = transcript.status
    is_used_up = status in CAPS and transcript.state.halted is None
    is_plain = is_used_up or status in ("done", "stopped", "crashed", "awaiting_approval")
    return [] if is_plain else [Notice.of("reason", transcript.reason)]


def _unfinished_reply(transcript: Transcript) -> list[Notice]:
    halted = transcript.state.halted
    return [Notice.of("unfinished_reply", halted.partial)] if halted and halted.partial.strip() else []


def _not_shown(transcript: Transcript, left_out: list[Exhibit]) -> list[Notice]:
    export = f"%agent export {transcript.folder.id} run.ipynb"
    hint = f" {export} writes them all." if any(each.lacks_room for each in left_out) else ""
    return [Notice.of("not_shown", f"{'; '.join(gallery.named(left_out))}.{hint}")] if left_out else []


def _exhibited(exhibit: Exhibit, folder: RunFolder) -> Json:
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
    """The footer of a run that has been undone, without its steps."""

    mime: Literal["application/vnd.jazz-nb.undo+json"] = "application/vnd.jazz-nb.undo+json"
    run: str
    html: Html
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
    news = UndoNews(run=folder.id, html=html.under_the_answer(transcript), text=text.footer(transcript))
    update_display({news.mime: news.to_json()}, display_id=news.mime, raw=True)
