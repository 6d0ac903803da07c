"""The order of the blocks in a reply of Claude's, which has to go back as it came.

Claude may think, call, think and call again. A chat message has one field for thinking, one for text and one for
calls, and litellm writes them out in that order. So a reply is recorded as *groups*, each of which has that order, and
goes back as one message a group. litellm joins those into one, block by block.

A note that Claude writes before a call is a thinking block too. The run keeps it as what the agent said, so the
reply's text is no longer what Claude has to get back. That is the other reason to record the groups.
"""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Literal

from jazz_nb.record.events import Json

LAYOUT = "layout"  # in a reply's extra fields


@dataclass(frozen=True, slots=True)
class ReplyPiece:
    kind: Literal["thought", "text", "call"]
    text: str = ""


@dataclass(slots=True)
class BlockGroup:
    thoughts: int = 0
    text: str = ""
    calls: int = 0


def pieces_of_delta(delta: Json) -> Iterator[ReplyPiece]:
    """A thought counts once it is signed, and a call where it is named."""
    for block in delta.get("thinking_blocks") or ():
        if block.get("signature") or block.get("data"):
            yield ReplyPiece("thought")
    if delta.get("content"):
        yield ReplyPiece("text", delta["content"])
    yield from (ReplyPiece("call") for call in delta.get("tool_calls") or () if call["function"].get("name"))


def pieces_of_blocks(blocks: Iterable[Json]) -> Iterator[ReplyPiece]:
    for block in blocks:
        match block.get("type"):
            case "thinking" | "redacted_thinking":
                yield ReplyPiece("thought")
            case "text":
                yield ReplyPiece("text", block["text"])
            case "tool_use":
                yield ReplyPiece("call")


def grouped(pieces: Iterable[ReplyPiece]) -> list[BlockGroup]:
    groups = [BlockGroup()]
    for piece in pieces:
        last = groups[-1]
        if (piece.kind != "call" and last.calls) or (piece.kind == "thought" and last.text):
            groups.append(last := BlockGroup())
        last.thoughts += piece.kind == "thought"
        last.text += piece.text
        last.calls += piece.kind == "call"
    return groups


def recorded(groups: Iterable[BlockGroup]) -> Json:
    return {LAYOUT: [asdict(group) for group in groups]}


def with_notes(groups: Iterable[BlockGroup], thoughts: Iterable[Json]) -> str:
    """Return all that a reply says, in its notes and in its text."""
    left = iter(thoughts)
    said = []
    for group in groups:
        said += [next(left).get("thinking", "") for _ in range(group.thoughts)]
        said.append(group.text)
    return "\n\n".join(part.strip() for part in said if part.strip())


def restored(message: Json, in_order: bool) -> Iterator[Json]:
    """Yield a recorded reply as its model wrote it: one message a group or, where those would not be joined, one."""
    groups = [BlockGroup(**group) for group in message[LAYOUT]]
    plain = {key: value for key, value in message.items() if key != LAYOUT}
    if not in_order or len(groups) == 1:
        yield plain | {"content": "".join(group.text for group in groups) or None}
        return
    # With the offset, litellm would place a thought within the text of its own message.
    thoughts = [
        {key: block[key] for key in block if key != "text_offset"} for block in plain.get("thinking_blocks", ())
    ]
    calls = list(plain.get("tool_calls", ()))
    for group in groups:
        count = len(calls) if group is groups[-1] else group.calls  # the loop may have added or dropped some
        fields = {"thinking_blocks": thoughts[: group.thoughts], "tool_calls": calls[:count]}
        del thoughts[: group.thoughts], calls[:count]
        yield {"role": "assistant", "content": group.text or None} | {key: got for key, got in fields.items() if got}
