"""All that is known of a run after some of its records. `transitions` makes one state from another."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce

from jazz_nb.record.changes import RunChanges, StepChanges
from jazz_nb.record.effects import Effect
from jazz_nb.record.events import (
    Answered,
    ApprovalRequested,
    Asked,
    Call,
    CellEdit,
    Closing,
    Configured,
    Ended,
    Entry,
    Evaluated,
    Faulted,
    Halted,
    Inquired,
    Limits,
    NoteSource,
    Opened,
    Origin,
    Outcome,
    PlanItem,
    Recipe,
    Replied,
    Reproduced,
    SeenCell,
    Steered,
    Summarized,
    TakenBack,
    Traced,
    Turn,
    Undone,
    UndoStarted,
    Usage,
    Value,
)
from jazz_nb.record.hazards import Hazard
from jazz_nb.record.meltdown_detector import MeltdownDetector

RESERVE = 100  # tokens of the window that are kept free for the pressure message


@dataclass(frozen=True)
class Context:
    """Where the run is in the cycle from one compaction to the next."""

    warned: bool = False
    summarizing: bool = False
    draft: Summarized | None = None  # the summary so far, with all that it has covered
    fault: Faulted | None = None  # the summarizer's, until it has been answered
    failures: int = 0
    overflows: int = 0
    just_compacted: bool = False  # and no reply has come since
    gave_up: bool = False  # on summaries, for the rest of the run
    postponed: bool = False  # until the next reply


@dataclass(frozen=True)
class Streak:
    """The requests that have failed since the last reply."""

    since: float = 0.0  # the run's elapsed time at the first of them
    tries: int = 0
    answered: int = 0  # those that the provider refused, or whose replies were paid for. They are no outage
    is_outage: bool = False


@dataclass(frozen=True)
class Gate:
    """How far the first waiting call has come on its way to being allowed."""

    hazards: tuple[Hazard, ...] | None = None
    request: ApprovalRequested | None = None
    answer: Answered | None = None


@dataclass(frozen=True)
class SharedState:
    """What belongs to the run as a whole. It passes to a sub-agent, and back."""

    opened: Opened
    steps: int  # the number of the newest step
    at: float
    elapsed: float = 0.0
    scale: float = 1.0  # the provider's tokens for each of tiktoken's
    all_replies: int = 0
    last_heard: str = ""  # the model that gave the newest reply
    summaries: int = 0  # requests for one
    usage: Usage = field(default_factory=Usage)
    cost: float | None = None
    rules: tuple[str, ...] = ()  # allowed in answers
    approved_variables: frozenset[str] = frozenset()  # unlike the rules, these outlast a halt
    approved_sources: frozenset[str] = frozenset()  # of the approved steps. These outlast a halt too
    approves_rest: bool = False
    interrupted: Mapping[str, int] = field(default_factory=dict)  # the key of a call -> the step that was cut off
    blocked: Mapping[str, Hazard] = field(default_factory=dict)  # the key of a call -> what it was about to do
    effects: tuple[Effect, ...] = ()
    uncertain: tuple[tuple[int, Outcome], ...] = ()  # the steps that were cut off
    run_changes: RunChanges = field(default_factory=RunChanges)
    used: frozenset[str] = frozenset()  # the user's tools that were called
    cells_read: tuple[SeenCell, ...] = ()
    edits: tuple[CellEdit, ...] = ()  # the last one that was proposed for each cell
    into: str | None = None  # the variable that was last named to get the answer
    assignments: tuple[StepChanges, ...] = ()  # of the result, to such variables
    origin: Origin = field(default_factory=Origin)  # the notebook that last drove it
    is_adopted: bool = False  # it was resumed from records that the user had not signed
    last_letter: str = ""
    dry_resumes: int = 0  # since a call last ran to its end
    recipe: Recipe | None = None  # while the run takes its steps from one
    recalled: int = 0  # how many of them it has taken
    last_recalled: int = 0  # the number of the newest
    taken_back: TakenBack | None = None
    reproduced: Reproduced | None = None
    undo: UndoStarted | Undone | None = None

    @property
    def setback(self) -> TakenBack | None:
        """What ended the recipe early. There is none if the recipe starts over."""
        return self.taken_back if self.taken_back and not self.taken_back.starts_over else None

    @property
    def all_changes(self) -> RunChanges:
        """What its steps and `--into` changed. That is listed and undone, but only `run_changes` is ever restored."""
        return reduce(RunChanges.after, self.assignments, self.run_changes)


@dataclass(frozen=True, kw_only=True)
class State(SharedState):
    """The run as its working agent sees it. While that is a sub-agent, the one that waits for it is `parent`."""

    task: str
    config: Configured
    history: tuple[Entry, ...]
    counted: int  # tiktoken's count of the history
    iterations: int = 0
    replies: int = 0
    asked: Asked | None = None  # the request that is out
    fault: Faulted | None = None  # until it has been answered
    streak: Streak = field(default_factory=Streak)
    pause: float = 0.0  # seconds to wait before the next request
    context: Context = field(default_factory=Context)
    steering: tuple[Steered, ...] = ()
    asked_again: NoteSource | None = None  # why the reply before the newest was not accepted
    reply: Replied | None = None  # the newest, until something has been said to it
    started: frozenset[int] = frozenset()  # steps that are running
    orphans: frozenset[int] = frozenset()  # those of them whose process is gone
    gate: Gate = field(default_factory=Gate)
    inquiry: Inquired | None = None  # what the agent has asked the user, until that is answered or given up
    greeting: str | None = None  # what a resumed run has yet to tell the model
    detector: MeltdownDetector = field(default_factory=MeltdownDetector)
    plan: tuple[PlanItem, ...] = ()
    skills: Mapping[str, str] = field(default_factory=dict)  # each that it has read -> what it was told
    value: Value | None = None
    evaluating: bool = False  # an expression has started, and has no result
    evaluated: tuple[Evaluated, ...] = ()  # the expressions of the newest reply, in order and once each
    traced: Traced | None = None  # of the newest reply
    asked_to_compute: bool = False
    asked_to_mend: bool = False  # an expression that failed
    closing: Closing | None = None
    halted: Halted | None = None
    ended: Ended | None = None
    parent: "State | None" = None

    @property
    def root(self) -> "State":
        return self.parent.root if self.parent else self

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 0

    @property
    def limits(self) -> Limits:
        return self.config.limits

    @property
    def prompt_tokens(self) -> int:
        """The size of the next request, as the provider will count it."""
        return round((self.config.tokens + self.counted) * self.scale)

    def counted_with(self, asked: Asked) -> int:
        return self.config.tokens + self.counted + asked.tokens

    @property
    def token_pressure(self) -> float:
        return self.prompt_tokens / self.limits.window

    def room(self, share: float) -> float:
        """Return a share of the window, by tiktoken's count."""
        return share * self.limits.window / self.scale

    @property
    def turn(self) -> Turn | None:
        """The turn that the history ends with."""
        last = self.history[-1]
        return last if isinstance(last, Turn) else None

    @property
    def waiting(self) -> tuple[Call, ...]:
        return self.turn.waiting if self.turn else ()

    @property
    def settled(self) -> tuple[Entry, ...]:
        """The history, less a last turn that lacks results."""
        return self.history[:-1] if self.waiting else self.history

    @property
    def tools(self) -> list[str]:
        return [tool["function"]["name"] for tool in self.config.tools]

    @property
    def question(self) -> ApprovalRequested | None:
        """The approval that a person has yet to give or refuse."""
        return None if self.gate.answer else self.gate.request

    @property
    def waits_for_a_person(self) -> bool:
        """While it does, the run's clock stands."""
        return self.question is not None or self.inquiry is not None

    @property
    def parked(self) -> bool:
        return self.ended is not None and self.ended.status == "awaiting_approval"
