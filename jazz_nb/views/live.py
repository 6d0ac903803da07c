"""The views of a run that is under way in this process, and the choice among them."""

import logging
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Self

from jazz_nb.core.events import Record, Retrying, Warned
from jazz_nb.core.formatting import printable
from jazz_nb.core.settings.definitions import Settings
from jazz_nb.core.state import State
from jazz_nb.kernel.interrupt import Interrupts
from jazz_nb.kernel.shell import users_shell
from jazz_nb.runtime.control import Control
from jazz_nb.runtime.ports import Observer
from jazz_nb.views import text, words
from jazz_nb.views.notices import Notice
from jazz_nb.views.prompting import ask_by_typing
from jazz_nb.views.transcript import Remark, Step, Transcript

log = logging.getLogger("jazz_nb")


class View(Observer, AbstractContextManager["View"]):
    """An observer that shows a run to a person. This base class only logs the warnings.

    A view is entered before there is a run to show, and left when the run is over.
    """

    attended = False  # whether a person is watching

    def __enter__(self) -> Self:
        return self

    def begin(self, transcript: Transcript, interrupts: Interrupts) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        pass

    def show(self, transcript: Transcript) -> None:
        """Show a run that is not under way."""
        for notice in transcript.preface:
            log.warning("Run %s. %s: %s", transcript.folder.id, notice.title, printable(notice.text))

    def recorded(self, record: Record, state: State) -> None:
        match record.event:
            case Warned(text=warning) | Retrying(text=warning, outage=True):
                log.warning("%s", printable(warning))


class Unseen(View):
    """A view that shows nothing, for one run among hundreds."""

    def show(self, transcript: Transcript) -> None:
        pass

    def recorded(self, record: Record, state: State) -> None:
        pass


class Terminal(View):
    """A view that prints a line on stderr for each thing that happens."""

    def __init__(self, with_answer: bool) -> None:
        self._with_answer = with_answer
        self._transcript: Transcript | None = None
        self._said: set[Notice] = set()
        self.attended = all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))

    def begin(self, transcript: Transcript, interrupts: Interrupts) -> None:
        self._transcript = transcript
        self._interrupts = interrupts
        _say(printable(f"{transcript.state.config.model} · run {transcript.folder.id}"))

    def recorded(self, record: Record, state: State) -> None:
        assert self._transcript is not None
        for index in self._transcript.feed(record, state):
            item = self._transcript.items[index]
            match item:
                case Remark() if not state.waiting:  # it may be the answer, which comes whole at the end
                    pass
                case Step() if item.phase != "running" and not (item.result and words.tags(item)):
                    pass
                case _:
                    _say(text.line(item))
            if isinstance(item, Notice):
                self._said.add(item)

    def ask(self, state: State, has_news: Callable[[], bool]) -> bool:
        assert self._transcript is not None

        def read(prompt: str) -> str:
            _say(prompt, end="")  # `input` would write it to stdout, which may have to hold only JSON
            return input()

        control = Control(self._transcript.folder, lambda: state)
        return self.attended and ask_by_typing(control, self._interrupts, has_news, read)

    def __exit__(self, *error: object) -> None:
        if self._transcript and self._transcript.state.ended:
            self.show(self._transcript)

    def show(self, transcript: Transcript) -> None:
        _say(text.footer(transcript, self._said))
        if self._with_answer:
            print(printable(transcript.answer))


def view_for(settings: Settings, with_answer: bool) -> View:
    """Return the panel in a kernel, text in a terminal, and only a log for a program whose stderr is a file."""
    shell = users_shell()
    if hasattr(shell, "kernel"):
        from jazz_nb.views.panel import Panel  # only a kernel needs ipywidgets

        return Panel(shell, with_steps=settings.transcript == "steps")
    if with_answer or (sys.stderr and sys.stderr.isatty()):
        return Terminal(with_answer)
    return View()


def _say(line: str, end: str = "\n") -> None:
    with suppress(OSError, ValueError):  # a closed terminal must not end the run
        if line:
            print(line, end=end, file=sys.stderr, flush=True)
