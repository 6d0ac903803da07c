"""A figure as every provider takes it: not too large, and of the type that it says."""

import base64
import io
from functools import lru_cache

from jazz_nb.core import prompts
from jazz_nb.core.events import Demands, Json
from jazz_nb.runtime.models.peculiarities import LONGEST_SIDE

SENT_AS_THEY_ARE = ("PNG", "JPEG", "WEBP")  # Gemini takes no GIF


def fitted(part: Json) -> Json:
    """Return a part of a message. An image is shrunk, converted or replaced by a remark, if it has to be."""
    if part["type"] != "image_url":
        return part
    if url := _fitted_url(part["image_url"]["url"]):
        return part | {"image_url": {"url": url}}
    return {"type": "text", "text": prompts.FIGURE_UNREADABLE}


@lru_cache(maxsize=Demands().most_figures)  # each request sends all of them again
def _fitted_url(url: str) -> str | None:
    from PIL import Image  # only a run with figures needs it

    encoded = url.partition(",")[2]
    try:
        picture = Image.open(io.BytesIO(base64.b64decode(encoded)))
        picture.load()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    kind = str(picture.format) if picture.format in SENT_AS_THEY_ARE else "PNG"
    if kind != picture.format or max(picture.size) > LONGEST_SIDE:
        smaller = picture.convert("RGB" if kind == "JPEG" else "RGBA")
        smaller.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        smaller.save(file := io.BytesIO(), kind)
        encoded = base64.b64encode(file.getvalue()).decode()
    return f"data:image/{kind.lower()};base64,{encoded}"
