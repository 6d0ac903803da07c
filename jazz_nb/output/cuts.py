"""Shortens an output for people, so that nobody misreads what is left.

Lines are cut only at their ends, so a table's values stay under their headings. The gap counts all that is missing,
also where the text had been cut before.
"""

import re

from jazz_nb.common.formatting import clip, gap

LONGEST_LINE = 200

_GAP = re.compile(r"\n\[… ([\d,]+) characters left out …\]\n")


def shortened(text: str, limit: int) -> str:
    """Return the first and the last lines, in about `limit` characters."""
    if len(text) <= limit:
        return text
    parts = _GAP.split(text)
    total = sum(map(len, parts[::2])) + sum(int(count.replace(",", "")) for count in parts[1::2])
    if "\n" not in parts[0] + parts[-1]:
        return joined(parts[0][: limit // 2], parts[-1][-limit // 2 :], total)
    lines = parts[0].split("\n")
    head = _leading(lines, limit // 2)
    rest = lines[len(head) :] if len(parts) == 1 else parts[-1].split("\n")
    tail = _leading(rest[::-1], limit // 2)[::-1]
    shown = "\n".join(head), "\n".join(tail)
    marks = sum(len(line) == LONGEST_LINE and line.endswith("…") for line in head + tail)
    return shown[0] + gap(total - sum(map(len, shown)) + marks) + shown[1]


def joined(head: str, tail: str, total: int) -> str:
    """Return the two ends of a text of `total` characters. A line that has lost its start is dropped, or says so."""
    head = head.rpartition("\n")[0] or head
    whole_tail = tail.partition("\n")[2]
    if whole_tail.strip():
        return head + gap(total - len(head) - len(whole_tail)) + whole_tail
    return f"{head}{gap(total - len(head) - len(tail))}…{tail}"


def _leading(lines: list[str], room: int) -> list[str]:
    found = []
    for line in lines:
        line = clip(line, LONGEST_LINE)
        room -= len(line) + 1
        if room < 0:
            break
        found.append(line)
    return found
