"""A text of any size, a page at a time, and the search in it."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from jazz_nb.core.events import Json
from jazz_nb.store import results

PAGE = 20_000  # characters
LEAD = 2_000  # of a page, before its match
MOST_MATCHES = 5_000
LONGEST_QUERY = 1_000

Find = Callable[[str], results.TextSource]  # a reference -> its text, or the file that holds it


def answer(request: Json, find: Find) -> Json | None:
    """None if the request is not a pager's."""
    try:
        match request:
            case {"type": "read", "ref": str(ref), "offset": int(offset)}:
                return _page(ref, find(ref), offset)
            case {"type": "find", "ref": str(ref), "query": str(query), "number": int(number)} if query:
                return _found(ref, find(ref), query[:LONGEST_QUERY], number)
    except OSError as error:
        why = "`jazz-nb gc` may have deleted it" if isinstance(error, FileNotFoundError) else error.strerror or error
        return _page(request["ref"], f"{request['ref']} cannot be read: {why}.", 0)
    return None


def _page(ref: str, source: results.TextSource, offset: int) -> Json:
    page = results.page(source, offset, PAGE)
    return {"ref": ref, "size": PAGE, "text": page.text, "start": page.start, "total": page.total, "search": None}


def _found(ref: str, source: results.TextSource, query: str, number: int) -> Json:
    """The page with that match. Numbers wrap around, in both directions."""
    offsets = list(islice(_matches(source, query), MOST_MATCHES))
    index = (number - 1) % len(offsets) if offsets else -1
    at = offsets[index] if offsets else 0
    search = {
        "query": query,
        "number": index + 1,
        "count": len(offsets),
        "more": len(offsets) == MOST_MATCHES,
        "at": at,
    }
    return _page(ref, source, max(0, at - LEAD)) | {"search": search}


def _matches(source: results.TextSource, query: str) -> Iterator[int]:
    pattern, window, base = re.compile(re.escape(query), re.IGNORECASE), "", 0
    for chunk in results.chunks(source):
        window, end = window + chunk, 0
        for match in pattern.finditer(window):
            yield base + match.start()
            end = match.end()
        done = max(end, len(window) - len(query) + 1)  # the rest may be the start of a match
        window, base = window[done:], base + done
