"""All that a run has seen, each text under the reference by which a model can search it or read it again."""

import re

from jazz_nb.core import history, prompts
from jazz_nb.core.errors import StoreError
from jazz_nb.core.events import Delegated, Extracted, Note, Replied, Summary
from jazz_nb.core.guards import delegation
from jazz_nb.store import replay
from jazz_nb.store.folder import RunFolder
from jazz_nb.store.results import TextSource

LOOK_UPS = ("read_result", "search_result")  # left out, or each search would find the last

# The start of a match or of a page, as `prompts` has them. The group is set if it is from an earlier run's result.
_EXCERPT = re.compile(r"^\[(?:([\w-]+/r\d+)|[\w/-]+)(?: offset=\d+|: characters .*)\]", re.MULTILINE)


def of_run(folder: RunFolder, prefix: str = "", left_out: tuple[str, ...] = LOOK_UPS) -> dict[str, TextSource]:
    """Return the notes, replies and results, oldest first, but for the calls of the tools that are left out."""
    seen: dict[str, TextSource] = {}
    refs: dict[int, str] = {}
    stored = set(folder.results())
    for number, item in enumerate(replay.said(folder), 1):
        if isinstance(item, Note | Summary):
            seen[f"{prefix}note{number}"] = item.text
        elif isinstance(item, Delegated):
            seen[f"{prefix}note{number}"] = item.request.text
        elif isinstance(item, Replied | Extracted):
            made = [call for call in item.calls if call.name not in left_out]
            refs |= {call.step: call.ref for call in made}
            if isinstance(item, Replied):
                seen[f"{prefix}reply{number}"] = "\n".join([item.text, *map(history.spelled_out, made)])
        elif (ref := refs.get(item.step)) in stored:
            seen[prefix + ref] = folder.result(ref)
        elif ref:
            seen[prefix + ref] = gone(prefix + ref) if item.offload else item.text
    return seen


def of_earlier_run(folder: RunFolder) -> dict[str, TextSource]:
    """Return the replies and results, each reference with the run's id before it. Its notes repeat other runs."""
    try:
        seen = of_run(folder, f"{folder.id}/", left_out=(*LOOK_UPS, delegation.TOOL))  # that result is a reply too
    except StoreError:  # it has been deleted
        return {}
    return {ref: text for ref, text in seen.items() if "/note" not in ref}


def from_earlier_results(look_up: str) -> list[str]:
    """Return the parts of a look-up's result that quote the results of earlier runs."""
    parts = _EXCERPT.split(look_up)[1:]
    return [text for ref, text in zip(parts[::2], parts[1::2], strict=True) if ref]


def gone(ref: str) -> str:
    return prompts.RESULT_GONE.format(ref=ref)
