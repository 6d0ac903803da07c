"""A step's outputs, read back from the store and made safe to show."""

import base64
import io
import json
import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from jazz_nb.core.events import Json, Offload, Output
from jazz_nb.runtime.output.collector import IMAGES
from jazz_nb.store.folder import RunFolder, data_url
from jazz_nb.views import markup
from jazz_nb.views.transcript import Step, Transcript

Attach = Callable[[Path | bytes, str], str | None]  # puts a file beside an export, and returns a link to it


def nodes(step: Step, folder: RunFolder) -> list[Json]:
    """Return a step's nbformat outputs. Without code, or if it never ran, that is what the model was told."""
    if step.result is None:
        return []
    if step.code is None or step.phase in ("invalid", "rejected"):
        return [{"output_type": "stream", "name": "stdout", "text": step.result.text}]
    return [_node(output, folder) for output in step.result.outputs]


def _node(output: Output, folder: RunFolder) -> Json:
    if "data" not in output.node:
        return output.node
    data = dict(output.node["data"])
    for mime, name in output.files.items():
        with suppress(OSError, ValueError):  # a missing file leaves the plain text
            content = folder.output(name).read_bytes()
            data[mime] = base64.b64encode(content).decode() if mime in IMAGES else json.loads(content)
    safe = {mime: value for mime, value in data.items() if "javascript" not in mime}
    for mime, defuse in (("text/html", markup.sanitized), ("text/markdown", markup.inert)):
        text = defuse(str(safe.pop(mime, ""))).strip()
        if text:
            safe[mime] = text
    return output.node | {"data": safe}


def is_figure(output: Output) -> bool:
    return any(mime.startswith("image/") for mime in [*output.files, *output.node.get("data", ())])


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


def image_of(node: Json, largest: float = math.inf) -> str | None:
    """Return an output's image as a data URL, shrunk to `largest` characters if that can be managed.

    The URL is for an <img>, in which an SVG cannot run or fetch.
    """
    image = image_file(node)
    if image is None:
        return None
    url = data_url(*image)
    return url if len(url) <= largest else _shrunk(image[0], largest) or url


def _shrunk(content: bytes, largest: float) -> str | None:
    with suppress(ImportError, OSError, ValueError):
        from PIL import Image  # where there are figures there is matplotlib, which needs Pillow

        picture = Image.open(io.BytesIO(content)).convert("RGBA")
        for side in (1000, 700, 500, 350):
            picture.thumbnail((side, side))
            buffer = io.BytesIO()
            picture.quantize(64).save(buffer, "png")
            url = data_url(buffer.getvalue(), "png")
            if len(url) <= largest:
                return url
    return None


def rich_html(node: Json, largest: int) -> str | None:
    """Return an output's table or other markup, if it has one of at most `largest` characters."""
    data = node.get("data", {})
    rich = data.get("text/html") or (markup.from_markdown(data["text/markdown"]) if "text/markdown" in data else None)
    return rich if rich and len(rich) <= largest else None


def attach_result(transcript: Transcript, offload: Offload, attach: Attach) -> str | None:
    """Put an offloaded result beside an export, and return the link to it."""
    path = transcript.folder.result(offload.ref)  # its name is a plain one, whatever the journal holds
    return attach(path, f"{transcript.folder.id}-{path.name}")
