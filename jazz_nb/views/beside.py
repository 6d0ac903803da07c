"""What stands beside an answer, in every view and every export.

To add something, write a function of the transcript that returns notices, and list it in `_SOURCES`. A notice's tone
gives it its place. A warning needs the user, so it stays open under the answer. Any other puts its title into the one
line under the answer, and its text into what that line unfolds.
"""

from collections.abc import Callable

from jazz_nb.views import edits, marks
from jazz_nb.views.notices import Notice
from jazz_nb.views.transcript import Transcript
from jazz_nb.views.wire import WHOLE

_SOURCES: list[Callable[[Transcript], list[Notice]]] = [
    lambda transcript: transcript.preface,
    lambda transcript: transcript.warnings,
    edits.notices,
]


def notices(transcript: Transcript, is_whole: bool = False) -> list[Notice]:
    """Return them in order. Unless `is_whole`, long lists are cut short."""
    on_figures = marks.notices(transcript, WHOLE if is_whole else marks.MOST_NAMED)
    others = [notice for source in _SOURCES for notice in source(transcript)]
    return [*on_figures, *others, *marks.caveats(transcript, is_whole)]
