"""What `decide` can ask `perform` to do."""

from dataclasses import dataclass

from jazz_nb.record.events import ApprovalRequested, Asked, Call, Event, Mishap, Outcome, Status


@dataclass(frozen=True, slots=True)
class Ask:
    request: Asked


@dataclass(frozen=True, slots=True)
class Assess:
    call: Call


@dataclass(frozen=True, slots=True)
class RequestApproval:
    call: Call
    reasons: tuple[str, ...]
    repeats: int | None = None
    variables_only: bool = False


@dataclass(frozen=True, slots=True)
class AwaitAnswer:
    """Wait for something to arrive, or park the run if nobody can be asked."""

    request: ApprovalRequested


@dataclass(frozen=True, slots=True)
class Inquire:
    call: Call


@dataclass(frozen=True, slots=True)
class AwaitSteering:
    """Wait for the answer to an inquiry, or tell the model that none came."""

    call: Call
    until: float  # seconds since the epoch


@dataclass(frozen=True, slots=True)
class RunCalls:
    """Several only if they may run at once."""

    calls: tuple[Call, ...]
    allowance: int  # the most tokens that each result may take up


@dataclass(frozen=True, slots=True)
class Delegate:
    call: Call
    max_iterations: int
    without: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class HandBack:
    """Give a sub-agent's last words to its parent, as the result of `call`."""

    call: Call
    outcome: Outcome
    text: str
    allowance: int


@dataclass(frozen=True, slots=True)
class Summarize:
    """Merge as much of the start of `text` as fits into the summary so far."""

    cut: int
    so_far: str
    text: str
    window: int  # the most tokens that the request may have, by tiktoken's count
    length: int  # and the summary


@dataclass(frozen=True, slots=True)
class Compact:
    """Replace the history before `cut`. It is an action only because measuring the replacement takes a tokenizer."""

    cut: int
    summary: str
    trimmed: bool


@dataclass(frozen=True, slots=True)
class Evaluate:
    """Evaluate an expression of the answer."""

    source: str


@dataclass(frozen=True, slots=True)
class Trace:
    """Look for the figures of an answer in what the model was sent."""

    answer: str
    status: Status


@dataclass(frozen=True, slots=True)
class TakeBack:
    """Put back all that the recipe's steps have changed."""

    mishap: Mishap


@dataclass(frozen=True, slots=True)
class Judge:
    """Find the record that has the recipe's results or, failing that, turn to the model."""


Action = (
    Ask
    | Assess
    | RequestApproval
    | AwaitAnswer
    | Inquire
    | AwaitSteering
    | RunCalls
    | Delegate
    | HandBack
    | Summarize
    | Compact
    | Evaluate
    | TakeBack
    | Judge
    | Trace
)
Choice = Action | Event  # something to perform, or a verdict to record
