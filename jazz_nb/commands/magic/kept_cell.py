"""An agent cell that keeps its code, below the request and one line of comment.

    %%agent
    Drop the rows without a price.

    # Kept code [3f9a1c]: edit it as you like, or edit the request to have it revised.
    clean = orders.dropna(subset="price")

The cell is all that travels with the notebook. So the brackets hold a digest of the request that the code was written
for, which tells an edit of the request without a store.
"""

import re
from dataclasses import dataclass
from typing import Any, Self

from jazz_nb.analysis.python import read
from jazz_nb.common import template
from jazz_nb.common.formatting import digest
from jazz_nb.values import variables

COMMENT = "# Kept code [{}]: edit it as you like, or edit the request to have it revised."

_COMMENT = re.compile(r"^# Kept code\b(?: \[(\w+)\])?.*$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class CellBody:
    request: str
    code: str = ""
    written_for: str = ""  # the digest. Without one, the code is taken to be for the request as it stands

    @classmethod
    def of(cls, text: str) -> Self:
        if comment := _COMMENT.search(text):
            return cls(text[: comment.start()].strip(), text[comment.end() :].strip(), comment[1] or "")
        return cls(text.strip())

    def is_outdated(self, shell: Any) -> bool:
        return bool(self.code and self.written_for) and self.written_for != _digest(self.request, self.code, shell)


def block(request: str, code: str, shell: Any) -> str:
    """Return what stands below the request."""
    return f"{COMMENT.format(_digest(request, code, shell))}\n{code.strip()}"


def with_code(cell: str, request: str, code: str, shell: Any) -> str:
    """Return a whole cell, with this code in place of any that it had."""
    return f"{_COMMENT.split(cell, maxsplit=1)[0].rstrip()}\n\n{block(request, code, shell)}"


def _digest(request: str, code: str, shell: Any) -> str:
    """A `{name}` counts by its value if that is plain and the code does not read it: the code may have a copy."""

    def copied(path: str) -> str | None:
        is_read = path.partition(".")[0] in read(code).uses
        is_copied = not is_read and variables.is_plain(shell.user_ns, path)
        return variables.value_as_text(shell.user_ns, path) if is_copied else None

    return digest(" ".join(template.expand(request, copied).split()))[:6]
