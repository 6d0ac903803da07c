"""What a display says to a model, what to call it, and which of its formats a front end may draw."""

import html
import json
import re

import nh3

from jazz_nb.common.formatting import printable
from jazz_nb.record.events import Json

IMAGES = {"image/png": "png", "image/jpeg": "jpg", "image/gif": "gif", "image/webp": "webp"}
SVG = "image/svg+xml"
WIDGET = "application/vnd.jupyter.widget-view+json"
METADATA = "application/vnd.jazz-nb.metadata+json"  # of an output whose real metadata must not change
PLOTLY = "application/vnd.plotly.v1+json"
VEGA_LITE = "application/vnd.vegalite.v5+json"  # the newest that JupyterLab takes. It draws version 6 all the same
VEGA = "application/vnd.vega.v5+json"
CHARTS = (PLOTLY, VEGA_LITE, VEGA)

NEEDS_A_SCRIPT = "it needs a script or a live widget"
FETCHES = "it would load something from the network"

_STATIC = {*IMAGES, SVG, "text/markdown", "text/latex", "application/json"}
_NOUNS = {"jupyter.widget": "widget", "plotly": "plotly chart", "vega": "Vega-Lite chart", "image/": "figure"}
_VEGA = re.compile(r"application/vnd\.vega(lite)?\.v\d+[+.]json")
_EMBEDDED = re.compile(r"(?i)<(script|iframe|video|audio|canvas|svg)\b")  # the views strip these
_ADDRESS_KEYS = {"url", "source", "geojson", "topojsonURL", "style", "tiles", "sprite", "glyphs"}
_ROWS_KEYS = {"datasets", "values", "customdata"}  # the user's data, in which an address is only text
_LOCAL = re.compile(r"data:|(?!\s*/\s*/)[^:\\]*$")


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


def noun(data: Json) -> str:
    markup = str(data.get("text/html", ""))
    clues = " ".join([*data, markup[:2_000] if _EMBEDDED.search(markup) else ""]).lower()
    other = "table" if "<table" in markup else "text" if "text/markdown" in data else "display"
    return next((name for clue, name in _NOUNS.items() if clue in clues), other)


def is_a_chart(data: Json) -> bool:
    return any(mime == PLOTLY or _VEGA.fullmatch(mime) for mime in data)


def is_a_repr(data: Json) -> bool:
    """Whether it is how a library shows any of its objects, unlike a styled table or HTML written to be read."""
    markup = str(data.get("text/html", ""))
    is_styled_by_the_agent = 'id="T_' in markup
    is_of_a_library = 'class="dataframe"' in markup or ("<style" in markup and not is_styled_by_the_agent)
    return is_of_a_library and noun(data) in ("table", "display")


def drawable(data: Json) -> Json:
    """Return the formats that need no script and fetch nothing. Their HTML and Markdown are yet to be made safe."""
    found = {}
    for mime, value in data.items():
        if vega := _VEGA.fullmatch(mime):
            mime = VEGA_LITE if vega[1] else VEGA
        if mime in CHARTS and isinstance(value, dict) and not _fetches(value):
            found[mime] = {key: part for key, part in value.items() if key != "usermeta"}  # it can name a loader
        elif mime in _STATIC or (mime == "text/html" and _stands_without_scripts(str(value))):
            found[mime] = value
    if found.keys() & CHARTS:  # a front end would prefer that to the chart
        found.pop("text/html", None)
    return found


def obstacle(data: Json) -> str:
    """Return why a display that is more than text cannot be shown, or nothing if it can."""
    if drawable(data):
        return ""
    return FETCHES if is_a_chart(data) or "<img" in str(data.get("text/html", ""))[:100] else NEEDS_A_SCRIPT


def _stands_without_scripts(markup: str) -> bool:
    has_an_image = re.search(r"""<img[^>]*src=["']?data:""", markup)
    return "<iframe" not in markup and bool(has_an_image or _without_tags(markup))


def _fetches(part: object, key: str = "") -> bool:
    """Whether a chart's specification names an address elsewhere, or makes one from its data."""
    if isinstance(part, dict):
        is_made = key == "url"
        return is_made or any(_fetches(value, name) for name, value in part.items() if name not in _ROWS_KEYS)
    if isinstance(part, list):
        return any(_fetches(item, key) for item in part)
    return key in _ADDRESS_KEYS and isinstance(part, str) and not _LOCAL.match(part)


def _without_tags(markup: str) -> str:
    """Return the text of some HTML, with each row of a table on one line."""
    markup = re.sub(r"(?i)</t[dh]>\s*(?=<t[dh]\b)", " | ", markup)
    markup = re.sub(r"(?i)</tr>", "\n", markup)
    text = html.unescape(nh3.clean(printable(markup), tags=set()))
    return "\n".join(filter(None, map(str.strip, text.split("\n"))))


def metadata_of(output: Json) -> Json:
    """Return the metadata of a cell's output, with what a panel has put among its formats."""
    carried = output.get("data", {}).get(METADATA)
    return {**output.get("metadata", {}), **(carried if isinstance(carried, dict) else {})}
