"""A step's outputs, read back from the store and made safe to show."""

import base64
import io
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from jazz_nb.common.formatting import one_line, printable
from jazz_nb.output import displays
from jazz_nb.output.displays import IMAGES, WIDGET
from jazz_nb.output.gallery import formats_of
from jazz_nb.record.events import Json, Offload, Output
from jazz_nb.store.folder import RunFolder, data_url
from jazz_nb.views import markup
from jazz_nb.views.transcript import Step, Transcript

Attach = Callable[[Path | bytes, str], str | None]  # puts a file beside an export, and returns a link to it
_READ_AS_TEXT = {"text/plain", "text/html", "text/markdown", "text/latex", "application/json"}


def nodes(step: Step, folder: RunFolder) -> list[Json]:
    """Return a step's nbformat outputs. Without code, or if it never ran, that is what the model was told."""
    if step.result is None:
        return []
    if step.code is None or step.phase in ("invalid", "rejected"):
        return [{"output_type": "stream", "name": "stdout", "text": step.result.text}]
    return [node_of(output, folder) for output in step.result.outputs]


def node_of(output: Output, folder: RunFolder) -> Json:
    if "data" not in output.node:
        return output.node
    data = formats_of(output, folder)
    safe = {mime: value for mime, value in data.items() if "javascript" not in mime and mime != WIDGET}
    page = str(safe.pop("text/html", ""))
    if "text/html" in displays.drawable(data) and (table := markup.sanitized(page).strip()):
        safe["text/html"] = table
    elif (page or safe.keys() < data.keys()) and not displays.drawable(safe):  # or it would be a blank
        lack = f"[A {displays.noun(data)} is not shown: {displays.obstacle(data) or displays.NEEDS_A_SCRIPT}.]"
        safe["text/plain"] = f"{lack}\n{safe.get('text/plain', '')}"
    return output.node | {"data": safe}


def text_of(node: Json) -> str:
    if node["output_type"] == "error":
        return "\n".join(node["traceback"])
    return str(node["text"] if "text" in node else node["data"].get("text/plain", "")).rstrip("\n")


def image_file(node: Json) -> tuple[bytes, str] | None:
    """Return the content and the suffix of an output's image, if it has one."""
    data = node.get("data", {})
    for mime, suffix in IMAGES.items():
        if mime in data:
            return base64.b64decode(data[mime]), suffix
    return (str(data["image/svg+xml"]).encode(), "svg") if "image/svg+xml" in data else None


def image_of(node: Json) -> str | None:
    """Return an output's image as a data URL. That is for an <img>, in which an SVG cannot run or fetch."""
    return data_url(*image) if (image := image_file(node)) else None


def shrunk(content: bytes, largest: int) -> str | None:
    """Return an image as a data URL of at most `largest` characters, if that can be managed."""
    from PIL import Image  # it is slow to import, and seldom needed

    with suppress(OSError, ValueError):
        picture = Image.open(io.BytesIO(content)).convert("RGBA")
        for side in (1000, 700, 500, 350):
            picture.thumbnail((side, side))
            buffer = io.BytesIO()
            picture.quantize(64).save(buffer, "png")
            url = data_url(buffer.getvalue(), "png")
            if len(url) <= largest:
                return url
    return None


def attach_result(transcript: Transcript, offload: Offload, attach: Attach) -> str | None:
    """Put an offloaded result beside an export, and return the link to it."""
    path = transcript.folder.result(offload.ref)  # its name is a plain one, whatever the journal holds
    return attach(path, f"{transcript.folder.id}-{path.name}")


def captioned(node: Json) -> str:
    """Return an output's text, with a caption for any part that a row cannot draw, such as a chart."""
    data = node.get("data", {})
    text = text_of(node)
    others = [mime for mime in data if mime not in _READ_AS_TEXT and not mime.startswith("image/")]
    if not others:
        return text
    caption = _chart(data) if displays.is_a_chart(data) else f"A display of the type {one_line(others[0], 100)}"
    says_more = not (text.startswith("[") and text.endswith("]"))  # more than the kind of display
    return printable(f"[{caption}, which is not drawn here. An exported notebook has it.]") + f"\n{text}" * says_more


def _chart(data: Json) -> str:
    chart = next(value for mime, value in data.items() if displays.is_a_chart({mime: value}))
    title = _member(_member(chart, "layout") or chart, "title")  # plotly has a layout, and Vega has none
    words = _member(title, "text") or title
    titled = f' titled "{one_line(words, 100)}"' if isinstance(words, str) else ""
    return f"A {displays.noun(data)}{titled}"


def _member(part: object, key: str) -> object:
    return part.get(key) if isinstance(part, dict) else None
