"""Checks an answer, and the prose that its run wrote to files, against what the model was sent."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from jazz_nb import answers
from jazz_nb.answers import Figure, Passage, Typed, expressions, typed
from jazz_nb.answers.expressions import Placed
from jazz_nb.answers.passages import Echoes
from jazz_nb.answers.quantities import is_round
from jazz_nb.common import prompts
from jazz_nb.guards import delegation
from jazz_nb.loop.report import own_words
from jazz_nb.output import results
from jazz_nb.record.events import (
    Call,
    CallFinished,
    Extracted,
    FigureInFile,
    Note,
    Recalled,
    Replied,
    Traced,
    TracedFigure,
)
from jazz_nb.record.state import State
from jazz_nb.store import replay
from jazz_nb.store.folder import RunFolder

FROM_THE_USER = ("request", "earlier_request", "steering", "ran_again")
PROSE_FILES = (".md", ".markdown", ".qmd", ".rst", ".txt")
LONGEST_FILE = 500_000  # characters that are checked
BESIDE = 6  # characters next to a file's figure, by which it is recognized in the code
CONVERSIONS = {12, 24, 60, 100, 365, 1000, 1024, 3600, 86400, 1e6, 1e9}  # anyone knows these without seeing them

# The scene's versions and its folder's path are no data. By them, any 1.9 or 22 might be seen.
_VERSIONS, _FOLDER = prompts.LIBRARIES.format(libraries=".*"), prompts.FOLDER.format(path=".*?", names="")
_OF_THE_MACHINE = re.compile(f"(?m)^(?:{_VERSIONS}|{_FOLDER})")

History = Sequence[Passage | Typed]


def check(folder: RunFolder, state: State, answer: str, status: str) -> Traced:
    places = expressions.places_in(answer, state)
    prose = answer
    for each in places:
        prose = prose[: each.start] + " " * (each.end - each.start) + prose[each.end :]
    figures = answers.figures_in(prose)
    files = {} if state.ended or status == "crashed" else dict(_prose_files(folder, state))
    if not (figures or places or files):
        return Traced(figures=())
    history = [*_given(folder, state, status), *_said(folder)]
    verdicts = [*answers.trace(figures, history), *(_of_values(answer, places, history) if places else ())]
    in_files = (
        FigureInFile(path=path, written=written)
        for path, text in files.items()
        for written in _untraced_in_file(text, history)
    )
    return Traced(figures=tuple(sorted(verdicts, key=lambda each: each.start)), in_files=tuple(in_files))


def is_quoted(folder: RunFolder, state: State, source: str) -> bool:
    """Whether the model was sent this very expression as data. Whoever wrote that data may not have it run."""
    written = re.compile(r"\{python\}\s+" + r"\s+".join(map(re.escape, source.split())) + r"\s*`")
    sent = (each for each in replay.said(folder) if isinstance(each, CallFinished | Note))
    data = (each.text for each in sent if isinstance(each, CallFinished) or each.source == "request")
    return not written.search(state.opened.prompt) and any(map(written.search, data))


# What the model was sent


def _given(folder: RunFolder, state: State, status: str) -> Iterator[Passage | Typed]:
    """Of the system prompt, only what the user added counts."""
    yield Typed(text="", spelled=" ; ".join(state.opened.doubted))
    ours = "\n".join([prompts.SYSTEM, f"- {prompts.EXPRESSIONS}", f"- {prompts.TYPED_FIGURES}"])
    yield Passage(_without_lines_of(ours, state.config.system))
    if status != "done":
        yield Passage(f"{own_words(state)}\n{folder.id}")


def _said(folder: RunFolder) -> Iterator[Passage | Typed]:
    """A sub-agent's answer is a model's word, and a look-up may find that, or the model's own replies."""
    calls: dict[int, Call] = {}
    hearsay: set[str] = set()
    for item in replay.said(folder):
        match item:
            case Note() if item.source in FROM_THE_USER:
                yield Passage(_OF_THE_MACHINE.sub("", item.text))
            case Replied() | Extracted() | Recalled():
                calls |= {call.step: call for call in item.calls}
            case CallFinished():
                call = calls.pop(item.step)
                if call.name == delegation.TOOL:
                    hearsay.add(call.ref)
                elif call.name in results.LOOK_UPS:
                    yield Passage(results.from_results(item.text, but=hearsay), call.step)
                else:
                    yield Typed.of_call(call)
                    shown = f"{item.text}\n{item.value.shown}" if item.value else item.text
                    yield Passage(_without_lines_of(call.code or "", shown), call.step)  # a traceback quotes them


def _without_lines_of(other: str, text: str) -> str:
    known = {line.strip() for line in other.splitlines() if re.search("[A-Za-z]", line)}
    return "\n".join(line for line in text.split("\n") if line.strip() not in known)


# The values of expressions


def _of_values(answer: str, places: Sequence[Placed], history: History) -> Iterator[TracedFigure]:
    """Yield a verdict on each value that was not really computed. What an expression only repeats is still typed."""
    constants = typed.constants(each.text for each in history if isinstance(each, Typed))
    in_steps = Echoes({0: _spelled_in(history)})
    for place in places:
        figures = answers.figures_in(answer[place.start : place.end])
        numbers = typed.made_of(place.source, place.evaluated.reads, constants)
        operands = answers.figures_in(" ; ".join(str(each) for each in numbers or () if each not in CONVERSIONS))
        are_seen = all(each.seen for each in answers.trace(operands, history))
        if numbers is None:
            own = Echoes({0: Typed.of_code(place.source).spelled})
            figures = [each for each in figures if own.were_typed(each.value, 1) or _is_an_echo(each, in_steps)]
        if place.evaluated.problem or not (are_seen or (figures and place.evaluated.reads)):
            yield TracedFigure(start=place.start, end=place.end, seen=False)
        elif not (numbers and numbers[1:] and operands and are_seen):  # arithmetic on what was seen is computed
            yield from _in_place(answers.trace(figures, history), place)


def _spelled_in(history: History) -> str:
    return "\n".join(each.spelled for each in history if isinstance(each, Typed))


def _is_an_echo(figure: Figure, in_steps: Echoes) -> bool:
    """Whether the model had typed it into a step. A round number may equal one of those by chance."""
    return not any(map(is_round, figure.exactly[:1])) and in_steps.were_typed(figure.value, 1)


def _in_place(verdicts: Sequence[TracedFigure], place: Placed) -> Iterator[TracedFigure]:
    """A value in a sentence has one mark, which is that of its weakest figure. A table has one for each doubt."""
    if place.is_a_block:
        for each in (each for each in verdicts if not each.seen):
            yield TracedFigure(start=place.start + each.start, end=place.start + each.end, seen=False)
    elif verdicts:
        yield min(verdicts, key=lambda each: each.seen).model_copy(update={"start": place.start, "end": place.end})


# Files


def _prose_files(folder: RunFolder, state: State) -> Iterator[tuple[str, str]]:
    for key in state.run_changes.changed_files:
        if key.lower().endswith(PROSE_FILES) and state.run_changes.left_files[key].kind == "file":
            with suppress(OSError), (folder.store.parent / key).open(encoding="utf-8", errors="replace") as file:
                yield key, file.read(LONGEST_FILE)


def _untraced_in_file(text: str, history: History) -> list[str]:
    """Only what the model typed is checked. The rest of a file was computed, or was there before."""
    spelled = _spelled_in(history)
    in_steps = Echoes({0: spelled})

    def was_typed(figure: Figure) -> bool:
        written = text[figure.start : figure.end]
        before = text[max(0, figure.start - BESIDE) : figure.start].rpartition("\n")[2]
        after = text[figure.end : figure.end + BESIDE].partition("\n")[0]
        is_in_context = (before and before + written in spelled) or (after and written + after in spelled)
        return bool(is_in_context) or _is_an_echo(figure, in_steps)

    verdicts = answers.trace(list(filter(was_typed, answers.figures_in(text))), history)
    return list(dict.fromkeys(text[each.start : each.end] for each in verdicts if not each.seen))
