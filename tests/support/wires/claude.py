"""The rules of Claude itself, whoever hosts it."""

import base64
import io
from dataclasses import dataclass

from PIL import Image

from support.wires.server import Refusal, Refused, require

STALE = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
TOO_WIDE = "At least one of the image dimensions exceed max allowed size{}: {} pixels"


@dataclass(frozen=True)
class Thought:
    """What a signature vouches for."""

    text: str
    conversation: int  # all that came before its reply, other than thinking
    previous: str | None  # the signature before it
    order: tuple = ()  # the kinds of its reply's blocks


def sign(wire, heard, texts, order=()):
    """Return a signature for each thinking block of a reply."""
    signatures = heard.all("signature")[-1:] or [None]
    for text in texts:
        signatures.append(wire.sign(Thought(text, heard.conversation, signatures[-1], order)))
    return signatures[1:]


def check_thought(wire, heard, text, signature, conversation):
    """A block is valid while all before it is unchanged. Thinking may be left out at the start, but not in between.

    https://platform.claude.com/docs/build-with-claude/preserved-thinking
    """
    thought = wire.signed.get(signature)
    require(isinstance(thought, Thought) and thought.text == text, "a thinking block was changed, or is not Claude's")
    earlier = heard.all("signature")
    if thought.conversation != conversation or (earlier and earlier[-1] != thought.previous):
        raise Refused(Refusal(400, STALE))
    heard.add("signature", signature)


def check_images(images):
    """A side may have 8,000 pixels, and only 2,000 once a request has over 20 images.

    https://docs.claude.com/en/docs/vision
    https://github.com/earendil-works/pi/issues/401
    """
    longest, when = (2_000, " for many-image requests") if len(images) > 20 else (8_000, "")
    sizes = (Image.open(io.BytesIO(base64.b64decode(image.rpartition(",")[2]))).size for image in images)
    if any(max(size) > longest for size in sizes):
        raise Refused(Refusal(400, TOO_WIDE.format(when, longest)))
