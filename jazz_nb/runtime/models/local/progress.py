"""What the user sees of a download. It is plain text, which shows in a terminal, a log and a saved notebook alike."""

import sys
from typing import Any, TextIO

from IPython.core.getipython import get_ipython
from tqdm import tqdm

REDRAW_EVERY = 0.5  # seconds


def say(line: str) -> None:
    print(line, file=_console(), flush=True)


class Bar(tqdm):  # type: ignore[type-arg]
    """One file's progress, for the hub's client, whose own bar is hidden wherever stderr is no terminal.

    The client counts the bytes that have arrived and those that it has written. Either can lag, so the larger shows.
    """

    def __init__(self, total: int | None = None, initial: int = 0, **_: Any) -> None:
        from huggingface_hub.utils.tqdm import are_progress_bars_disabled

        self._arrived = self._written = initial
        super().__init__(
            total=total,
            initial=initial,
            unit="B",
            unit_scale=True,
            file=_console(),
            mininterval=REDRAW_EVERY,
            disable=are_progress_bars_disabled(),
        )

    def update(self, n: Any = 1) -> None:
        self._written += n
        self._catch_up()

    def update_transfer(self, n: int) -> None:
        """Without this method, the client draws a second bar, which a notebook garbles."""
        self._arrived += n
        self._catch_up()

    def set_transfer_postfix_str(self, *_: Any, **__: Any) -> None:
        """The client's own figure for the speed, which the bar already shows."""

    set_postfix_str = set_transfer_postfix_str

    def _catch_up(self) -> None:
        done = max(self._arrived, self._written)
        super().update(min(done, self.total or done) - self.n)  # what arrives twice is counted twice


def _console() -> TextIO:
    """Return the stream to write to. A notebook paints stderr red. Elsewhere stdout is for the answer."""
    return sys.stdout if hasattr(get_ipython(), "kernel") else sys.stderr
