"""What stands in a row for a display that the row cannot draw, such as a chart."""

from jazz_nb.core.events import Json
from jazz_nb.core.formatting import one_line, printable
from jazz_nb.runtime.output import displays
from jazz_nb.views import outputs

_READ_AS_TEXT = {"text/plain", "text/html", "text/markdown", "text/latex", "application/json"}


def captioned(node: Json) -> str:
    """Return an output's text. Where that is not all there is to it, a caption says what is missing."""
    data = node.get("data", {})
    text = outputs.text_of(node)
    others = [mime for mime in data if mime not in _READ_AS_TEXT and not mime.startswith("image/")]
    if not others:
        return text
    caption = _chart(data) if displays.is_a_chart(data) else f"A display of the type {one_line(others[0], 100)}"
    says_more = not (text.startswith("[") and text.endswith("]"))  # than which kind of display it is
    return printable(f"[{caption}, which is not drawn here. An exported notebook has it.]") + f"\n{text}" * says_more


def _chart(data: Json) -> str:
    chart = next(value for mime, value in data.items() if displays.is_a_chart({mime: value}))
    title = _member(_member(chart, "layout") or chart, "title")  # plotly has a layout, and Vega has none
    words = _member(title, "text") or title
    titled = f' titled "{one_line(words, 100)}"' if isinstance(words, str) else ""
    return f"A {displays.noun(data)}{titled}"


def _member(part: object, key: str) -> object:
    return part.get(key) if isinstance(part, dict) else None
