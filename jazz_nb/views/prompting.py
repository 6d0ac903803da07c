"""Asks by typing, in a terminal and wherever no panel is drawn. What is typed goes to the inbox, as a click would."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from jazz_nb.core.errors import UsageError
from jazz_nb.core.events import Inquired
from jazz_nb.core.formatting import listed, printable
from jazz_nb.core.guards.inquiry import with_options
from jazz_nb.kernel.interrupt import Interrupts, interruptibly
from jazz_nb.runtime.control import Control
from jazz_nb.views.controls import ApprovalQuestion, question_of


def ask_by_typing(
    control: Control, interrupts: Interrupts, has_news: Callable[[], bool], read: Callable[[str], str]
) -> bool:
    """Put the run's question at a prompt, and post what is typed. Return False if nobody can type.

    An answer or a stop from elsewhere interrupts the prompt.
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
