"""Builds a call's result from its output. What is too large to send is offloaded."""

from jazz_nb.common import prompts
from jazz_nb.common.formatting import digest as digest_of
from jazz_nb.common.formatting import ends, gap, plural
from jazz_nb.models import tokens
from jazz_nb.output import gallery
from jazz_nb.output.collector import Collector
from jazz_nb.output.spool import LIMIT_MB, Spool
from jazz_nb.record import times
from jazz_nb.record.events import FIGURE_TOKENS, CallFinished, DataNote, Offload, Outcome, Turn
from jazz_nb.record.meltdown_detector import result_key
from jazz_nb.record.steady import steady
from jazz_nb.store.folder import writing
from jazz_nb.tools.define import Invocation

PREVIEW_TOKENS = 500
PREVIEW_BYTES = 2_000  # of an offloaded result, in the outputs that people see
REFERENCE_LINES = 2  # an offloaded result starts with its id, and its size and path
MOST_FIGURES = 4
LARGEST_FIGURE = 3_500_000  # bytes. Providers refuse more than 5 MB of base64


def collector_for(invocation: Invocation) -> Collector:
    return Collector(
        Spool(invocation.folder.result(invocation.call.ref)),
        invocation.folder,
        invocation.call.step,
        invocation.state.config.vision,
    )


def cut_off(invocation: Invocation, if_timed_out: str) -> tuple[Outcome, str]:
    """Return the outcome of a call that was interrupted, and what to tell the model of it."""
    halt = invocation.stop_signal.halt
    if not halt:
        return "timed_out", if_timed_out
    return "stopped", prompts.RUN_TIMED_OUT if halt.status == "timed_out" else prompts.STOPPED


def of_text(invocation: Invocation, text: str, outcome: Outcome) -> CallFinished:
    """Return the result of a call whose whole output is this text."""
    collector = collector_for(invocation)
    collector.stream("stdout", text)
    remark = prompts.TOO_LONG.format(megabytes=LIMIT_MB) if collector.flooded else ""
    return for_the_model(invocation, collector, outcome, remark)


def for_the_model(invocation: Invocation, collector: Collector, outcome: Outcome, remark: str) -> CallFinished:
    """Return the result of a call that displays nothing to the user."""
    return _closed(invocation, collector, outcome, remark).model_copy(update={"outputs": ()})


def of_output(invocation: Invocation, collector: Collector, outcome: Outcome, remark: str) -> CallFinished:
    """Return the result of a call, with `remark` after its output. Closes the collector's spool."""
    finished = _closed(invocation, collector, outcome, remark)
    unseen = _unseen_displays(invocation, finished)
    return prefaced(finished, prompts.UNSEEN.format(displays="; ".join(unseen))) if unseen else finished


def _unseen_displays(invocation: Invocation, finished: CallFinished) -> list[str]:
    """Name this step's displays that the user will not see, and the earlier ones whose place its own have taken."""
    own = gallery.gallery_of([finished], invocation.folder, has_ended=False)
    if not own.shown:
        return gallery.named(own.left_out)
    state = invocation.state
    turns = [entry for entry in state.history if isinstance(entry, Turn)]
    earlier = [result for turn in turns for result in turn.results if result.step > state.opened.steps_before]
    before = gallery.gallery_of(earlier, invocation.folder, has_ended=False)
    now = gallery.gallery_of([*earlier, finished], invocation.folder, has_ended=False)
    return gallery.named(each for each in now.left_out if each not in before.left_out)


def with_notes(finished: CallFinished, notes: tuple[DataNote, ...]) -> CallFinished:
    for note in reversed(notes):
        finished = prefaced(finished, f"[{note.text}]")
    return finished.model_copy(update={"notes": notes})


def prefaced(finished: CallFinished, remark: str) -> CallFinished:
    """Return the result with a remark before its output.

    It goes first so that the result still ends with its value or its error. The meltdown detector reads an error from
    its last frame on, and would take a remark there for news.
    """
    lines = finished.text.split("\n")
    lines.insert(REFERENCE_LINES if finished.offload else 0, remark)
    text = "\n".join(lines)
    added = tokens.count(text) - tokens.count(finished.text)
    return finished.model_copy(update={"text": text, "tokens": finished.tokens + added})


def _closed(invocation: Invocation, collector: Collector, outcome: Outcome, remark: str) -> CallFinished:
    collector.flush()
    with writing(invocation.folder.path):
        if collector.failure:
            raise collector.failure
        return _build_result(invocation, collector, outcome, remark)


def _build_result(invocation: Invocation, collector: Collector, outcome: Outcome, remark: str) -> CallFinished:
    spool = collector.spool
    characters, lines, digest = spool.measure()
    timeless = steadied = digest
    if spool.size <= times.LONGEST_TEXT:
        whole = spool.read(0, spool.size)
        timeless = result_key(whole)
        if invocation.state.opened.key:
            whole = whole.replace(prompts.FIGURE_UNSEEN, prompts.FIGURE_SEEN)
            whole = steady(whole, invocation.call.code or "")
            steadied = digest_of(whole) if whole.strip() else ""
    drawn = collector.drawn()
    text = spool.read(0, spool.size) if characters <= invocation.allowance * tokens.MOST_CHARACTERS else None
    offload = None
    if text is None or not tokens.fits(text, invocation.allowance):
        offload = Offload(ref=spool.path.stem, characters=characters, lines=lines)
        text = _write_reference(collector, offload, min(invocation.allowance, PREVIEW_TOKENS))
    text = "\n".join(filter(None, [text.rstrip(), remark])) or prompts.NO_OUTPUT
    outputs = collector.outputs(PREVIEW_BYTES if offload else None)
    spool.close(keep=offload is not None)
    figures = _choose_figures(invocation, collector, invocation.allowance - tokens.count(text))
    return CallFinished(
        step=invocation.call.step,
        outcome=outcome,
        text=text,
        tokens=tokens.message(text) + FIGURE_TOKENS * len(figures),
        digest=digest + drawn,
        timeless_digest=timeless + drawn,
        steady_digest=steadied[:16] + drawn if invocation.state.opened.key else "",
        tripped_a_guard=collector.tripped_a_guard,
        offload=offload,
        outputs=outputs,
        figures=figures,
    )


def _choose_figures(invocation: Invocation, collector: Collector, room: int) -> tuple[str, ...]:
    if not invocation.state.config.vision:
        return ()
    sendable = [name for name in collector.figures() if invocation.folder.output(name).stat().st_size <= LARGEST_FIGURE]
    return tuple(sendable[-min(MOST_FIGURES, max(1, room // FIGURE_TOKENS)) :])


def _write_reference(collector: Collector, offload: Offload, budget: int) -> str:
    """Return what the model gets of an offloaded result: its id, size and path, and then its head and its tail.

    A part is left out only if it cannot fit.
    """
    spool = collector.spool
    mark = prompts.OFFLOADED.format(ref=offload.ref)
    size = prompts.OFFLOADED_SIZE.format(
        characters=offload.characters, lines=plural(offload.lines, "line"), path=spool.path
    )
    header = f"{mark}\n{size}\n{prompts.OFFLOADED_HINT.format(ref=offload.ref)}\n"
    error = tokens.head(collector.last_error, max(20, budget // 4))
    half = (budget - tokens.count(header + gap(offload.characters) + error)) // 2
    if half <= 0:
        return "\n".join([mark, size, error] if tokens.fits(mark + size + error, budget) else [mark, error])
    reach = min(half * tokens.MOST_CHARACTERS, spool.size // 2)
    head = tokens.head(spool.read(0, reach), half)
    tail = tokens.tail(spool.read(spool.size - reach, spool.size), half)
    head, tail = ends(head, tail)
    reference = header + head + gap(offload.characters - len(head) - len(tail)) + tail
    return reference if error in tail else reference + error
