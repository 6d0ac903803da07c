"""What a display says to a model, and whether the user will see it."""

import html
import json
import re

import nh3

from jazz_nb.core import prompts
from jazz_nb.core.events import Json
from jazz_nb.core.formatting import printable

_EMBEDDED = re.compile(r"(?i)<(script|iframe|video|audio|canvas|svg)\b")  # the views strip these
_TEXTS = ("text/", "application/json")


def as_text(data: Json) -> str:
    """Return a display's text for the model. For many, `text/plain` is only `<IPython.core.display.HTML object>`."""
    text = str(data.get("text/plain", ""))
    if not text or re.fullmatch(r"<[\w.]+( object)?( at 0x\w+)?>", text):
        if "text/html" in data:
            text = _without_tags(str(data["text/html"])) or text
        elif "application/json" in data:
            text = json.dumps(data["application/json"], default=str)
        text = str(data.get("text/markdown") or data.get("text/latex") or text)
    return re.sub(r"(data:[\w/+.-]{1,60});base64,[\w+/=]+", r"\1", text) or f"[{', '.join(data)}]"


def unseen(data: Json) -> str | None:
    """Return what to call a display that the views do not draw, or None if they do.

    They draw images, texts, and HTML that needs no script.
    """
    if any(mime.startswith("image/") for mime in data):
        return None
    markup = str(data.get("text/html", ""))
    embeds = bool(_EMBEDDED.search(markup))
    if not embeds and all(mime.startswith(_TEXTS) for mime in data):
        return None
    if "<iframe" not in markup and ("<img" in markup or _without_tags(markup)):
        return None
    clues = " ".join([*data, markup[:2_000]]).lower()
    return next((name for clue, name in prompts.DISPLAYS.items() if clue in clues), prompts.OTHER_DISPLAY)


def _without_tags(markup: str) -> str:
    """Return the text of some HTML, with each row of a table on one line."""
    markup = re.sub(r"(?i)</t[dh]>\s*(?=<t[dh]\b)", " | ", markup)
    markup = re.sub(r"(?i)</tr>", "\n", markup)
    text = html.unescape(nh3.clean(printable(markup), tags=set()))
    return "\n".join(filter(None, map(str.strip, text.split("\n"))))
