"""`read_result` and `search_result`: the way back to what is no longer in the prompt."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import regex
from pydantic import Field

from jazz_nb.common import prompts
from jazz_nb.common.errors import StoreError
from jazz_nb.common.formatting import clip
from jazz_nb.models import tokens
from jazz_nb.output import results
from jazz_nb.output.results import Texts, TextSource
from jazz_nb.record.events import READ_ONLY, CallFinished
from jazz_nb.tools.define import Invocation, Parameters, Tool

SEARCH_SECONDS = 5.0
LONGEST_PATTERN = 2_000
SURROUNDINGS = 160  # characters on each side
OVERLAP = 10_000  # a longer match may be cut at a chunk's edge
MOST_COUNTED = 10_000
HEADER_TOKENS = 45
LEAST_TOKENS = 30  # a page with nothing on it would be asked for again, for ever


class ReadParameters(Parameters):
    ref: str
    offset: int = Field(0, description=prompts.READ_OFFSET)
    limit: int | None = Field(None, ge=1, description=prompts.READ_LIMIT)


class SearchParameters(Parameters):
    pattern: str = Field(min_length=1, max_length=LONGEST_PATTERN, description=prompts.SEARCH_PATTERN)
    ref: str | None = Field(None, description=prompts.SEARCH_REF)


def _read(arguments: ReadParameters, invocation: Invocation) -> CallFinished:
    ref = _bare(arguments.ref)
    if isinstance(source := _find(ref, invocation), CallFinished):
        return source
    budget = max(LEAST_TOKENS, invocation.allowance - HEADER_TOKENS)
    most = budget * tokens.MOST_CHARACTERS
    page = results.page(source, arguments.offset, min(arguments.limit or most, most))
    if not page.text:
        return invocation.finished(prompts.PAST_THE_END.format(ref=ref, total=page.total, offset=page.start), "error")
    text = tokens.head(page.text, budget)
    end = page.start + len(text)
    more = prompts.PAGE_MORE.format(offset=end) if end < page.total else prompts.PAGE_LAST
    return invocation.finished(
        f"{prompts.PAGE.format(ref=ref, start=page.start, end=end, total=page.total, more=more)}\n{text}"
    )


def _search(arguments: SearchParameters, invocation: Invocation) -> CallFinished:
    if not (ref := _bare(arguments.ref or "")):
        sources = results.of_run(invocation.folder) | _of_earlier_runs(invocation)
    elif isinstance(source := _find(ref, invocation), CallFinished):
        return source
    else:
        sources = {ref: source}
    literal = regex.compile(regex.escape(arguments.pattern))
    pattern = _compiled(arguments.pattern)
    found = _scan(pattern or literal, sources, invocation)
    # `df['a']` and `f(x)` are valid expressions too, but whoever searches for them means the text.
    if pattern and not found.count and not found.timed_out and (as_text := _scan(literal, sources, invocation)).count:
        found = as_text
        pattern = None
    count = f"{found.count:,}+" if found.count >= MOST_COUNTED else f"{found.count:,}"
    header = [
        prompts.MATCHES.format(count=count, shown=len(found.shown)) if found.count else prompts.NO_MATCH,
        "" if pattern else prompts.SEARCHED_LITERALLY,
        prompts.SEARCH_TIMED_OUT.format(seconds=SEARCH_SECONDS) if found.timed_out else "",
    ]
    return invocation.finished("\n".join([" ".join(filter(None, header)), *found.shown]))


READ_RESULT = Tool("read_result", prompts.READ_RESULT, ReadParameters, _read, READ_ONLY)
SEARCH_RESULT = Tool("search_result", prompts.SEARCH_RESULT, SearchParameters, _search, READ_ONLY)


def _compiled(pattern: str) -> regex.Pattern[str] | None:
    # Counted repeats are unrolled when they are compiled, where no time limit applies.
    size = 1
    for least in regex.findall(r"\)\{(\d{1,12})|\{(\d{5,12})", pattern):
        size *= max(1, int("".join(least)))
    try:
        return regex.compile(pattern, regex.MULTILINE) if size <= 100_000 else None
    except (regex.error, RecursionError, OverflowError, ValueError):
        return None


@dataclass(slots=True)
class _Found:
    count: int = 0
    shown: list[str] = field(default_factory=list)
    timed_out: bool = False


def _scan(pattern: regex.Pattern[str], sources: Texts, invocation: Invocation) -> _Found:
    found = _Found()
    deadline = time.monotonic() + SEARCH_SECONDS
    room = max(LEAST_TOKENS, invocation.allowance - HEADER_TOKENS)
    try:
        for ref, source in sources.items():
            for offset, surroundings in _matches(pattern, source or "", deadline):
                found.count += 1
                if room > 0:
                    line = prompts.MATCH.format(ref=ref, offset=offset, text=surroundings)
                    if tokens.fits(line, room) or not found.shown:
                        found.shown.append(tokens.head(line, room))
                    room -= tokens.count(line) + 1
                if found.count >= MOST_COUNTED or invocation.stop_signal.halt:
                    return found
    except TimeoutError:
        found.timed_out = True
    return found


def _matches(pattern: regex.Pattern[str], source: TextSource, deadline: float) -> Iterator[tuple[int, str]]:
    """Yield each match's offset and surroundings. A window slides over the source, so its size is no matter."""
    chunks = results.chunks(source)
    window = next(chunks, "")
    base = 0
    position = 0
    while True:
        following = next(chunks, None)
        edge = len(window) if following is None else max(position, len(window) - OVERLAP)
        if (seconds := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        for match in pattern.finditer(window, position, timeout=seconds):
            if match.start() >= edge:
                break
            if match.end() > match.start():
                position = match.end()
                yield base + match.start(), _surroundings(window, *match.span())
        if following is None:
            return
        position = max(position, edge)
        dropped = max(0, position - OVERLAP)
        window = window[dropped:] + following
        base = base + dropped
        position = position - dropped


def _surroundings(text: str, start: int, end: int) -> str:
    before = text[max(0, start - SURROUNDINGS) : start]
    after = text[end : end + SURROUNDINGS]
    # A neighbouring line is shown whole or not at all.
    before = before.split("\n", 1)[-1] if start > SURROUNDINGS else before
    after = after.rsplit("\n", 1)[0] if len(after) == SURROUNDINGS else after
    return (before + clip(text[start:end], 2 * SURROUNDINGS) + after).strip()


def _bare(ref: str) -> str:
    return ref.strip().removeprefix("ref=")


def _find(ref: str, invocation: Invocation) -> TextSource | CallFinished:
    """Return the text that a reference names, or else the error to give the model."""
    folder = invocation.folder
    if ref in folder.results():
        return folder.result(ref)
    texts = _of_earlier_runs(invocation) if "/" in ref else results.of_run(folder)
    if ref not in texts:
        known = ", ".join(folder.results()[-10:]) or "none"
        return invocation.finished(prompts.UNKNOWN_REF.format(ref=repr(clip(ref, 50)), known=known), "error")
    source = texts[ref]
    return invocation.finished(prompts.RESULT_GONE.format(ref=ref), "error") if source is None else source


def _of_earlier_runs(invocation: Invocation) -> Texts:
    texts: Texts = {}
    for folder in map(invocation.folder.earlier, invocation.state.opened.earlier_runs):
        with suppress(StoreError):  # it has been deleted
            texts |= results.of_run(folder, is_earlier=True)
    return texts
