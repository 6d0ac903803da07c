"""The views of a run that is under way in this process, the choice among them, and asking where no panel is drawn."""

import logging
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial

from jazz_nb.common.errors import UsageError
from jazz_nb.common.formatting import listed, printable
from jazz_nb.common.shell import users_shell
from jazz_nb.execution.interrupt import Interrupts, interruptibly
from jazz_nb.guards.inquiry import with_options
from jazz_nb.loop.control import Control
from jazz_nb.loop.ports import Observer
from jazz_nb.record.events import Inquired, Record, Retrying, Warned
from jazz_nb.record.state import State
from jazz_nb.settings.definitions import Settings
from jazz_nb.views import text, words
from jazz_nb.views.controls import ApprovalQuestion, question_of
from jazz_nb.views.notices import ANOTHERS, Notice
from jazz_nb.views.transcript import Remark, Step, Transcript

log = logging.getLogger("jazz_nb")


class View(Observer, AbstractContextManager["View"]):
    """An observer that shows a run to a person. This base class only logs the warnings.

    A view is entered before there is a run to show, and left when the run is over.
    """

    attended = False  # whether a person is watching

    def begin(self, transcript: Transcript, interrupts: Interrupts) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        pass

    def show(self, transcript: Transcript) -> None:
        """Show a run that is not under way."""
        for notice in transcript.preface if transcript.is_own else [ANOTHERS, *transcript.preface]:
            log.warning("Run %s. %s: %s", transcript.folder.id, notice.title, printable(notice.text))

    def halted(self, transcript: Transcript, can_run_anew: bool) -> None:
        """Show the recorded run over which a refusal is about to be raised, where that keeps its buttons in reach."""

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


def ask_by_typing(
    control: Control, interrupts: Interrupts, has_news: Callable[[], bool], read: Callable[[str], str]
) -> bool:
    """Put the run's question at a prompt, and post what is typed. Return False if nobody can type.

    It goes to the inbox, as a click would. An answer or a stop from elsewhere interrupts the prompt.
    """
    state = control.look()
    if threading.current_thread() is not threading.main_thread():
        return False
    if question := question_of(state):
        prompt, post = _approval_prompt(question), partial(_post_approval, control, question)
    elif inquiry := state.inquiry:
        prompt, post = _inquiry_prompt(inquiry), partial(_post_answer, control, inquiry)
    else:
        return False
    typed: list[str] = []
    try:
        with interrupts.interrupting_when(has_news):
            interruptibly(lambda: typed.append(read(printable(prompt))))
    except KeyboardInterrupt:
        return True
    except (EOFError, OSError, NotImplementedError):
        return False
    with suppress(UsageError):  # anything but a clear answer is asked again
        post(typed[0].strip())
    return True


def _approval_prompt(question: ApprovalQuestion) -> str:
    variables = f", approve changes to these [v]ariables for this run ({listed(question.variables)})"
    always = f", [a]lways allow {', '.join(question.rules)}"
    offers = (variables if question.variables else "") + (always if question.offers_rules else "")
    return (
        f"\n{question.code}\n\nStep {question.step} {'; '.join(question.reasons)}.\n"
        f"Run it? [y]es, [n]o (add a note after it){offers}, approve the [r]est, [s]top: "
    )


def _post_approval(control: Control, question: ApprovalQuestion, typed: str) -> None:
    word, _, note = typed.partition(" ")
    match word.lower().rstrip(",:."), note:
        case "n" | "no", _:
            control.deny(question.step, note)
        case "y" | "yes", "":
            control.approve(question.step)
        case "v" | "variables", "" if question.variables:
            control.approve(question.step, "variables")
        case "a" | "always", "" if question.rules:
            control.approve(question.step, "like")
        case "r" | "rest", "":
            control.approve(question.step, "rest")
        case "s" | "stop", "":
            control.stop()


def _inquiry_prompt(inquiry: Inquired) -> str:
    how = "An option's number, or your own answer" if inquiry.options else "Your answer"
    return f"\nThe agent asks: {with_options(inquiry)}\n{how}: "


def _post_answer(control: Control, inquiry: Inquired, typed: str) -> None:
    numbered = {str(number): option for number, option in enumerate(inquiry.options, 1)}
    control.steer(typed if typed in inquiry.options else numbered.get(typed, typed))
