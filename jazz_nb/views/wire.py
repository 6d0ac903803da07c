"""The projection as the JSON that the front end draws. `labextension/src/protocol.ts` has the same shapes."""

from collections.abc import Sequence

from jazz_nb.core import hazards, meltdown_detector
from jazz_nb.core.events import Json
from jazz_nb.core.formatting import duration, excerpt, printable
from jazz_nb.core.guards import budget
from jazz_nb.core.report import source
from jazz_nb.core.state import State
from jazz_nb.store.folder import RunFolder
from jazz_nb.views import markup, outputs, series, words
from jazz_nb.views.notices import Notice
from jazz_nb.views.transcript import Item, Point, Remark, Step, Transcript

TEXT = 6_000  # characters
FIGURE = 300_000
MOST_OUTPUTS = 12
COLUMNS = 120  # of the panel's chart


def gauges(transcript: Transcript) -> Json:
    state, limits = transcript.state, transcript.state.limits
    whose = "These gauges are a sub-agent's" if state.parent else ""
    return {
        "activity": words.activity(transcript),
        "guards": " · ".join(filter(None, [whose, words.guards(transcript)])),
        "facts": words.spending(transcript),
        "budget": {
            "value": state.iterations,
            "max": limits.max_iterations,
            "text": words.budget(transcript),
            "marks": [percent / 100 for percent in budget.ITERATION_STAGES],
        },
        "pressure": {
            "value": min(state.prompt_tokens, limits.window),
            "max": limits.window,
            "text": words.pressure(transcript),
            "marks": (limits.warn_at, limits.compact_at),
        },
        "window": window(transcript),
    }


def window(transcript: Transcript) -> Json:
    return {
        "slots": [
            {"letter": slot.letter, "title": printable(slot.title), "repeated": slot.repeated}
            for slot in transcript.window
        ],
        "size": meltdown_detector.WINDOW,
        "text": words.distinct(transcript),
        "distinct": transcript.state.detector.distinct,
        "threshold": meltdown_detector.MIN_DISTINCT,
    }


def chart(points: Sequence[Point]) -> Json:
    compactions = [number for number, point in enumerate(points, 1) if point.compacted]
    return {
        "count": len(points),
        "pressure": series.peaks([point.pressure for point in points], COLUMNS),
        "compactions": len(compactions),
        "marks": series.spaced(compactions, len(points), COLUMNS),
    }


def question(state: State) -> Json | None:
    """The code is whole, however long: nobody can approve what they were not shown."""
    if state.question is None:
        return None
    call = next(call for call in state.waiting if call.step == state.question.step)
    return {
        "step": state.question.step,
        "code": printable(source(call)),
        "reasons": list(map(printable, state.question.reasons)),
        "rules": hazards.rules_for(state.gate.hazards or ()) if state.question.repeats is None else (),
    }


def row(transcript: Transcript, index: int) -> Json:
    item = transcript.items[index]
    return {"index": index, "depth": item.depth, **_item(item, transcript.folder)}


def _item(item: Item, folder: RunFolder) -> Json:
    match item:
        case Remark():
            html, reasoning = markup.from_markdown(excerpt(item.text, TEXT)), printable(excerpt(item.reasoning, TEXT))
            return {"kind": "remark", "html": html, "reasoning": reasoning}
        case Step():
            return {"kind": "step", **_step(item, folder)}
        case Notice():
            text = printable(excerpt(item.text, TEXT))
            return {"kind": "notice", "tone": item.tone, "title": item.title, "text": text}


def _step(step: Step, folder: RunFolder) -> Json:
    nodes = outputs.nodes(step, folder)
    if len(nodes) > MOST_OUTPUTS:
        nodes[MOST_OUTPUTS // 2 : -MOST_OUTPUTS // 2] = [{"output_type": "stream", "text": "[…]"}]
    return {
        "step": step.call.step,
        "title": printable(step.title),
        "code": None if step.code is None else markup.highlighted(excerpt(step.code, TEXT)),
        "phase": step.phase,
        "verdict": step.verdict,
        "took": "" if step.seconds is None or step.seconds < 0.1 else duration(step.seconds),
        "outputs": list(map(_output, nodes)),
        "offload": {"ref": step.offload.ref, "label": words.offloaded(step.offload)} if step.offload else None,
    }


def _output(node: Json) -> Json:
    if (url := outputs.image_of(node, FIGURE)) and len(url) <= FIGURE:
        return {"kind": "image", "content": url}
    if rich := outputs.rich_html(node):
        return {"kind": "html", "content": rich}
    return {
        "kind": "error" if node["output_type"] == "error" else "text",
        "content": excerpt(outputs.text_of(node), TEXT),
    }
