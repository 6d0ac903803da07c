"""The gallery: those of a run's displays that stay under its cell, and the names of those that do not.

What the model and the user are told of displays comes from here, so both know which ones are not shown.
"""

import base64
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from jazz_nb.common.formatting import listed, plural
from jazz_nb.output import displays
from jazz_nb.record.events import CallFinished, Json, Output
from jazz_nb.store.folder import RunFolder

MOST = 12
MEGABYTES = 5
OF_THE_ANSWER = 0  # in place of a step's number, for what an expression shows

NO_ROOM = f"only the latest {MOST} displays are shown, within {MEGABYTES} MB"
GONE = "no longer stored"


@dataclass(frozen=True, slots=True)
class Exhibit:
    """A display that is more than text. `obstacle` is why it is not shown, if it is not."""

    step: int
    output: Output
    noun: str
    obstacle: str
    lacks_room: bool = False  # nothing else keeps it from being shown
    expression: str = ""  # of the answer, which showed it

    @property
    def caption(self) -> str:
        return f"{self.noun[0].upper()}{self.noun[1:]} from step {self.step}"

    @property
    def is_a_table_or_a_chart(self) -> bool:
        return self.noun in ("table", "figure") or self.noun.endswith("chart")

    @property
    def as_text(self) -> str:
        return str(self.output.node["data"]["text/plain"]) if self.noun == "table" else f"[A {self.noun}]"


@dataclass(slots=True)
class Gallery:
    shown: list[Exhibit] = field(default_factory=list)  # both in the order of the run
    left_out: list[Exhibit] = field(default_factory=list)
    is_folded: bool = False  # the answer has its own tables or charts, so these are only the work behind it


def gallery_of(results: Sequence[CallFinished], folder: RunFolder, has_ended: bool) -> Gallery:
    """Choose from the newest back. The same display is shown once.

    A DataFrame or a fitted model as a step's value is the agent looking at its work. Of those, only a table from the
    run's last step is shown.
    """
    gallery = Gallery()
    room = MEGABYTES * 1_000_000
    seen = set()
    last_step = max((result.step for result in results if result.outputs), default=0) if has_ended else 0
    last_table = None
    for result in reversed(results):
        for output in reversed(result.outputs):
            identity = json.dumps([output.node.get("data"), output.files])
            if identity in seen or not _is_more_than_text(output):
                continue
            exhibit, is_inspection = _examined(result.step, output, folder)
            if is_inspection:
                last_table = exhibit if result.step == last_step and exhibit.noun == "table" else last_table
                continue
            seen.add(identity)
            if not exhibit.obstacle and (len(gallery.shown) == MOST or _size(output, folder) > room):
                exhibit = replace(exhibit, obstacle=NO_ROOM, lacks_room=True)
            if exhibit.obstacle:
                gallery.left_out.insert(0, exhibit)
            else:
                gallery.shown.insert(0, exhibit)
                room -= _size(output, folder)
    if last_table and len(gallery.shown) < MOST and _size(last_table.output, folder) <= room:
        repeats = any(each.output.node["data"] == last_table.output.node["data"] for each in gallery.shown)
        gallery.shown += [] if repeats else [last_table]
    return gallery


def exhibits(outputs: Iterable[Output], folder: RunFolder) -> list[Exhibit]:
    """Return the displays among the outputs of an answer's expression."""
    return [_examined(OF_THE_ANSWER, output, folder)[0] for output in outputs if _is_more_than_text(output)]


def named(exhibits: Iterable[Exhibit]) -> list[str]:
    """Return a phrase for each kind, such as "2 figures of steps 1, 3 (no longer stored)"."""
    kinds: dict[tuple[str, str], Counter[str]] = {}
    for each in exhibits:
        kinds.setdefault((each.noun, each.obstacle), Counter())[str(each.step)] += 1
    return [
        f"{plural(steps.total(), noun)} of step{'s' * (len(steps) > 1)} {listed(list(steps))} ({obstacle})"
        for (noun, obstacle), steps in kinds.items()
    ]


def formats_of(output: Output, folder: RunFolder) -> Json:
    """Return a display's data, with what is in files. A missing file leaves the plain text."""
    data = dict(output.node["data"])
    for mime, name in output.files.items():
        with suppress(OSError, ValueError):
            content = folder.output(name).read_bytes()
            data[mime] = base64.b64encode(content).decode() if mime in displays.IMAGES else json.loads(content)
    return data


def _is_more_than_text(output: Output) -> bool:
    return bool(output.files or output.node.get("data", {}).keys() - {"text/plain"})


def _examined(step: int, output: Output, folder: RunFolder) -> tuple[Exhibit, bool]:
    """Return the exhibit, and whether it is only the agent's look at a value."""
    if output.files.keys() & displays.IMAGES:  # a run can have thousands, and they need no reading
        is_stored = all(folder.output(name).exists() for name in output.files.values())
        return Exhibit(step, output, "figure", "" if is_stored else GONE), False
    data = formats_of(output, folder)
    obstacle = GONE if output.files.keys() - data.keys() else displays.obstacle(data)
    is_inspection = output.node["output_type"] == "execute_result" and displays.is_a_repr(data)
    return Exhibit(step, output, displays.noun(data), obstacle), is_inspection


def _size(output: Output, folder: RunFolder) -> int:
    """Return the bytes of the formats that are shown, as a notebook holds them."""
    data = formats_of(output, folder)
    return len(json.dumps(displays.drawable(data)))
