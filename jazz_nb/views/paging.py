"""The pager: a text of any size, a page at a time, and the search in it. A reference says which text."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Literal

from pydantic import Field

from jazz_nb.common.errors import UsageError
from jazz_nb.output import results
from jazz_nb.output.results import TextSource
from jazz_nb.store.folder import RunFolder
from jazz_nb.views.wire import Wire

PAGE = 20_000  # characters
LEAD = 2_000  # characters that a page shows before its match
MOST_MATCHES = 5_000
LONGEST_QUERY = 1_000


class ResultReference(Wire):
    """An offloaded result, by the name that the model knows it by."""

    kind: Literal["result"] = "result"
    name: str


class RunReference(Wire):
    """What the user asked for, or the run's answer."""

    kind: Literal["prompt", "answer"]


class RequestReference(Wire):
    """A request to the model, whole or only its tools."""

    kind: Literal["request", "tools"]
    request: int


class MessageReference(Wire):
    """One message of a request to the model. Both count from 1."""

    kind: Literal["message"]
    request: int
    message: int


class SummaryReference(Wire):
    """A summary, or the history that it replaced."""

    kind: Literal["summary", "replaced"]
    summary: int


Reference = ResultReference | RunReference | RequestReference | MessageReference | SummaryReference


class ReadRequest(Wire):
    """Asks for the page at an offset. A negative one counts from the end."""

    type: Literal["read"]
    reference: Reference
    offset: int


class FindRequest(Wire):
    """Asks for the page with a match. Numbers wrap around, in both directions."""

    type: Literal["find"]
    reference: Reference
    query: str = Field(min_length=1)
    number: int


PageRequest = ReadRequest | FindRequest


class SearchMatch(Wire):
    """Match `number` of `count`, at an offset. `more` says that the counting stopped early."""

    query: str
    number: int
    count: int
    more: bool
    at: int


class TextPage(Wire):
    """A page of a text. Offsets count code points, as Python does."""

    reference: Reference
    title: str
    text: str
    start: int
    size: int
    total: int
    search: SearchMatch | None


def page_for(request: PageRequest, look_up: Callable[[Reference], TextSource]) -> TextPage:
    """Return the page that was asked for. If its file cannot be read, the page says why."""
    reference = request.reference
    try:
        source = look_up(reference)
        if isinstance(request, ReadRequest):
            return _page(reference, source, request.offset)
        search = _search(source, request.query[:LONGEST_QUERY], request.number)
        return _page(reference, source, max(0, search.at - LEAD), search)
    except FileNotFoundError:
        why = "`jazz-nb gc` may have deleted it"
    except OSError as error:
        why = error.strerror or str(error)
    return _page(reference, f"{_title(reference)} cannot be read: {why}.", 0)


def page_of_result(request: PageRequest, folder: RunFolder) -> TextPage:
    """Return the page behind a chip."""
    reference = request.reference
    if not isinstance(reference, ResultReference):
        raise UsageError("A chip opens only offloaded results. Use %agent show for a run's other texts.")
    return page_for(request, lambda _: folder.result(reference.name))


def _title(reference: Reference) -> str:
    match reference:
        case ResultReference():
            return reference.name
        case RunReference():
            return "your request" if reference.kind == "prompt" else "the answer"
        case RequestReference(request=number):
            return f"request {number}" if reference.kind == "request" else f"request {number}, tools"
        case MessageReference():
            return f"request {reference.request}, message {reference.message}"
        case SummaryReference(summary=number):
            return f"summary {number}" if reference.kind == "summary" else f"before summary {number}"


def _page(reference: Reference, source: TextSource, offset: int, search: SearchMatch | None = None) -> TextPage:
    page = results.page(source, offset, PAGE)
    return TextPage(
        reference=reference,
        title=_title(reference),
        text=page.text,
        start=page.start,
        size=PAGE,
        total=page.total,
        search=search,
    )


def _search(source: TextSource, query: str, number: int) -> SearchMatch:
    offsets = list(islice(_matches(source, query), MOST_MATCHES))
    count = len(offsets)
    if not offsets:
        return SearchMatch(query=query, number=0, count=0, more=False, at=0)
    index = (number - 1) % count
    return SearchMatch(query=query, number=index + 1, count=count, more=count == MOST_MATCHES, at=offsets[index])


def _matches(source: TextSource, query: str) -> Iterator[int]:
    """Yield the offset of each match, reading a chunk at a time."""
    pattern = re.compile(re.escape(query), re.IGNORECASE)
    window = ""
    base = 0  # the offset of `window` in the text
    for chunk in results.chunks(source):
        window += chunk
        end = 0
        for match in pattern.finditer(window):
            yield base + match.start()
            end = match.end()
        done = max(end, len(window) - len(query) + 1)  # the rest may be the start of a match
        window = window[done:]
        base += done
