"""`dataclasses.replace`, less its checks. With them, a journal takes nearly three times as long to replay.

Users wait for that, because a list of runs replays every one.

To mypy it is the original, so the names and types of the changes are still checked. The class cannot have slots.
"""

from typing import TYPE_CHECKING

__all__ = ["replace"]

if TYPE_CHECKING:
    from dataclasses import replace
else:

    def replace(original, /, **changes):
        copy = object.__new__(type(original))
        object.__setattr__(copy, "__dict__", original.__dict__ | changes)
        return copy
