"""What a person can do to a run, for the panel and the sidebar alike."""

import pprint
from typing import Literal, assert_never

from jazz_nb.common.formatting import one_line
from jazz_nb.guards import approval
from jazz_nb.loop.control import Control
from jazz_nb.loop.report import source
from jazz_nb.record import hazards
from jazz_nb.record.events import Call, Inquired
from jazz_nb.record.state import State
from jazz_nb.store.folder import RunFolder
from jazz_nb.store.inbox import Inbox, Scope
from jazz_nb.views import markup
from jazz_nb.views.wire import Html, Text, Wire

MOST_QUEUED = 3
NOT_A_CONTROL = "That is not a stop, a steer, an approval or a denial. Reload the page."


class ApprovalQuestion(Wire):
    """A step that needs approval. `rules` are what "always allow" would allow.

    Changes to its `variables` can be approved for the run. Then "always allow" is offered only if it covers more.
    """

    step: int
    code: Text  # whole, however long: nobody can approve what they were not shown
    reasons: list[Text]
    rules: list[str]
    variables: list[str]
    offers_rules: bool


class CallPart(Wire):
    """A step's code or a tool's name, which has no heading, or one of that tool's arguments."""

    heading: Text
    html: Html


class InquiryOption(Wire):
    text: Text
    html: Html


class OpenInquiry(Wire):
    """What the agent asks with `ask_user`. Any steering answers it."""

    step: int
    text: Text
    html: Html
    options: list[InquiryOption]


class UnreadAnswer(Wire):
    """An approval or a denial that the run has yet to read."""

    step: int
    kind: Literal["approve", "deny"]


class Asking(Wire):
    """What a run waits for a person to answer."""

    question: ApprovalQuestion | None = None
    call: tuple[CallPart, ...] = ()  # what `question` is about
    inquiry: OpenInquiry | None = None
    asked: float = 0  # when. It tells a question from the lapsed one before it


class Controls(Asking):
    """What a run asks, and what waits in its inbox."""

    interactive: bool  # whether a click would be heard
    queued: list[str]
    answer: UnreadAnswer | None
    stopping: bool


class StopRequest(Wire):
    type: Literal["stop"]


class SteerRequest(Wire):
    type: Literal["steer"]
    text: str


class ApproveRequest(Wire):
    type: Literal["approve"]
    step: int
    scope: Scope


class DenyRequest(Wire):
    type: Literal["deny"]
    step: int
    note: str


ControlRequest = StopRequest | SteerRequest | ApproveRequest | DenyRequest


def question_of(state: State) -> ApprovalQuestion | None:
    asked = state.question
    if asked is None or state.undo:
        return None
    call = next(call for call in state.waiting if call.step == asked.step)
    found = approval.asked_about(state, call) if asked.repeats is None else ()
    rules = hazards.rules_for(found)
    return ApprovalQuestion(
        step=asked.step,
        code=source(call),
        reasons=list(asked.reasons),
        rules=list(rules),
        variables=list(approval.variables(found)),
        offers_rules=bool(rules) and any(hazard.kind != "variable" for hazard in found),
    )


def asking_of(state: State) -> Asking:
    question = question_of(state)
    asked = None if state.ended or state.undo else state.inquiry
    return Asking(
        question=question,
        call=_parts(next(call for call in state.waiting if call.step == question.step)) if question else (),
        inquiry=_typeset(asked) if asked else None,
        asked=state.at if question or asked else 0,
    )


def _parts(call: Call) -> tuple[CallPart, ...]:
    if call.code is not None:
        return (CallPart(heading="", html=markup.highlighted(call.code)),)
    arguments = (CallPart(heading=name, html=_argument(value)) for name, value in call.arguments.items())
    return CallPart(heading="", html=markup.escape(call.name)), *arguments


def _argument(value: object) -> str:
    """A text keeps its lines, since it may be a query."""
    if isinstance(value, str):
        return markup.escape(value)
    return markup.highlighted(pprint.pformat(value, width=100, sort_dicts=False))


def _typeset(asked: Inquired) -> OpenInquiry:
    # Behind its number an option is one paragraph, whatever it starts with.
    numbered = (rf"{number}\. {option}" for number, option in enumerate(asked.options, 1))
    labels = [markup.from_markdown(label, typeset=True) for label in numbered]
    options = [InquiryOption(text=text, html=label) for text, label in zip(asked.options, labels, strict=True)]
    html = markup.from_markdown(asked.text, typeset=True)
    return OpenInquiry(step=asked.step, text=asked.text, html=html, options=options)


def from_the_inbox(folder: RunFolder, interactive: bool) -> Controls:
    """Return a run's controls, without its question."""
    inbox = Inbox(folder)
    queued = []
    answers = []
    for _, letter in inbox.letters():
        if not inbox.is_signed(letter):
            continue
        if letter.kind == "steer":
            queued.append(one_line(letter.text, 300))
        else:
            answers.append(UnreadAnswer(step=letter.step, kind=letter.kind))
    return Controls(
        interactive=interactive,
        queued=queued[-MOST_QUEUED:],
        answer=answers[0] if answers else None,
        stopping=inbox.says_stop,
    )


def obey(control: Control, request: ControlRequest) -> None:
    match request:
        case StopRequest():
            control.stop()
        case SteerRequest():
            control.steer(request.text)
        case ApproveRequest():
            control.approve(request.step, request.scope)
        case DenyRequest():
            control.deny(request.step, request.note)
        case _:
            assert_never(request)
