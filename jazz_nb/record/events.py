"""The facts that a journal holds.

These classes are the store's format, and journals that a release wrote must open in every later one. So an event may be
added, and a field with a default; each release that does so raises `store.journal.FORMAT`. Anything else would need a
migration. That includes changing a default, because a record leaves out the fields that have theirs.
"""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from jazz_nb.common.formatting import rough_tokens
from jazz_nb.record.changes import Lineage, Saved, StepChanges
from jazz_nb.record.hazards import Hazard
from jazz_nb.record.meltdown_detector import call_key

Json = dict[str, Any]
PlanStatus = Literal["todo", "doing", "done"]
Risk = Literal["read_only", "low", "high"]

CODE_ARGUMENTS = {"python": "code", "submit": "expression"}  # the tools that run code
FIGURE_TOKENS = 800  # providers charge 250 to 1,600 for a plot; the reported usage corrects this

Status = Literal[
    "done",
    "iteration_capped",
    "cost_capped",
    "token_capped",
    "duration_capped",
    "stalled",
    "empty",
    "stopped",
    "timed_out",
    "failed",
    "awaiting_approval",  # parked: nobody could be asked
]
Outcome = Literal[
    "ok",
    "error",  # it ran, and raised
    "interactive",  # it ran until it asked for input or tried to exit
    "invalid",  # an unknown tool or unusable arguments: it never ran
    "rejected",  # it submitted a value of the wrong type
    "denied",
    "blocked",  # it ran until it came to an outside effect that had not been approved
    "skipped",  # the run halted first: it never ran
    "stopped",
    "timed_out",
    "flooded",  # cut off for printing too much
    "unknown",  # it started, and nobody saw it end
]
DataNoteKind = Literal["dropped", "join", "no_match", "converted", "nan", "name"]
NoteSource = Literal[
    "request",
    "earlier_request",
    "steering",
    "resumed",
    "empty",
    "cut_off",
    "prose",
    "meltdown",
    "context",
    "no_compression",
    "unsubmitted",
    "untraced",
    "failed_expression",
    "ran_again",
]
Mishap = Literal["failure", "guard", "new_effect", "denied", "no_longer_fails"]  # of a step that runs again


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Usage(Frozen):
    """Tokens as the provider counted them. Those read from its cache, or written to it, are part of the input."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: count + getattr(other, name) for name, count in self})


class Limits(Frozen):
    """The settings that `decide` reads, with every default worked out."""

    window: int
    warn_at: float
    compact_at: float
    offload_tokens: int
    max_iterations: int
    max_cost: float | None
    max_total_tokens: int | None
    max_duration: float | None
    hard_timeout: float | None
    tool_timeout: float | None
    stall_after: int
    approval: str
    allow: tuple[str, ...]
    check_answer: str = "mark"
    question_timeout: float = 0.0
    outage_timeout: float = 0.0


class Demands(Frozen):
    """What a provider asks of a run's requests, as its documents or its refusals have it."""

    keeps_pressure: bool = False  # each request has to begin with the whole of the last one
    binds_thinking: bool = False  # to all that came before it
    most_figures: int = 50  # in a request
    workarounds: tuple[str, ...] = ()  # other ways to ask, by names that only the model's adapter reads

    def __or__(self, other: Self) -> Self:
        """Return the demands that meet both."""
        return type(self)(
            keeps_pressure=self.keeps_pressure or other.keeps_pressure,
            binds_thinking=self.binds_thinking or other.binds_thinking,
            most_figures=min(self.most_figures, other.most_figures),
            workarounds=tuple(dict.fromkeys(self.workarounds + other.workarounds)),
        )


class Repair(Frozen):
    """How to change a request that was refused for its shape."""

    how: str  # in a sentence, for the user
    demands: Demands = Demands()  # that hold from now on
    unsigns: bool = False  # the thinking so far is not sent again


class Traits(Frozen):
    """What a tool may do: whether its call needs approval, and whether one that was cut off can be made again."""

    risk: Risk
    idempotent: bool = False


RISKY = Traits(risk="high")  # of any tool that does not say otherwise
READ_ONLY = Traits(risk="read_only")


class Call(Frozen):
    """A tool call that the model requested."""

    step: int
    wire_id: str
    name: str
    arguments: Json
    problem: str | None = None  # why it may not run
    extra: Json = Field(default_factory=dict)  # what the provider wants back

    @property
    def code(self) -> str | None:
        code = self.arguments.get(CODE_ARGUMENTS[self.name]) if self.name in CODE_ARGUMENTS else None
        return code if isinstance(code, str) else None

    @cached_property
    def wire_arguments(self) -> str:
        return json.dumps(self.arguments, ensure_ascii=False)

    @property
    def gist(self) -> Json | str:
        """What it asks for, without the time that it allows."""
        return self.arguments if self.code is None else self.code.strip()

    @property
    def key(self) -> str:
        """Equal for calls that do the same."""
        return call_key(self.name, self.gist)

    @property
    def ref(self) -> str:
        """The name by which the model can read its result again."""
        return f"r{self.step}"


class Output(Frozen):
    """One of a call's outputs, as nbformat has it, less the values that were large enough to get a file."""

    node: Json
    files: dict[str, str] = Field(default_factory=dict)  # MIME type -> file name


class Offload(Frozen):
    ref: str
    characters: int
    lines: int


class Value(Frozen):
    """A typed result. JSON outlives library versions, so it is kept wherever it can hold the value exactly."""

    shown: str
    as_json: str | None = None
    plain: bool = False  # the JSON needs no type to give the value back
    saved: Saved = Saved()


class Note(Frozen):
    """A user message in the history: the request, or what a guard has to say."""

    kind: Literal["note"] = "note"
    source: NoteSource
    text: str
    tokens: int

    @classmethod
    def saying(cls, source: NoteSource, text: str) -> Self:
        return cls(source=source, text=text, tokens=rough_tokens(text))


class Asked(Frozen):
    """A request is about to leave. It holds the history as it stands, which is why that is not repeated here."""

    kind: Literal["asked"] = "asked"
    iteration: int
    pressure: str | None = None
    stages: tuple[str, ...] = ()  # the thresholds behind the pressure, such as "cost 80%"
    may_call_tools: bool = True

    @property
    def tokens(self) -> int:
        """Of the pressure."""
        return rough_tokens(self.pressure) if self.pressure else 0


class Replied(Frozen):
    kind: Literal["replied"] = "replied"
    text: str = ""
    reasoning: str = ""
    calls: tuple[Call, ...] = ()
    extra: Json = Field(default_factory=dict)  # what the provider wants back
    cut_off: bool = False
    tokens: int = 0
    usage: Usage = Usage()
    cost: float | None = None


class SeenCell(Frozen):
    """A cell of the user's, as a run saw it."""

    title: str
    source: str  # a digest
    cell_id: str = ""
    shown: str = ""  # a digest of its outputs or its error, if they were all known
    error: str = ""  # the name of the exception, if it failed


class CellEdit(Frozen):
    """New text that a run proposed for a cell of the user's."""

    number: int
    cell_id: str = ""
    was: str
    source: str


class PlanItem(Frozen):
    text: str
    status: PlanStatus


class DataNote(Frozen):
    """One line on what a step did to its data, or on a name that it missed."""

    kind: DataNoteKind
    text: str
    statement: int = 0  # the place, among the step's top-level statements, of the one that it is about


class CallFinished(Frozen):
    kind: Literal["call_finished"] = "call_finished"
    step: int
    outcome: Outcome
    text: str  # what the model is told
    tokens: int
    digest: str = ""  # of the whole result, where `text` is not all of it
    timeless_digest: str = ""  # the same, without its timestamps, ages and durations
    steady_digest: str = ""  # of what it has to give again, if its run is to be reproduced
    tripped_a_guard: bool = False  # its error is an assertion's, or one that the code raised itself
    offload: Offload | None = None
    outputs: tuple[Output, ...] = ()
    figures: tuple[str, ...] = ()  # the image files that the model is shown
    changes: StepChanges | None = None
    watched: bool = False  # so the effects among its changes are all that Python could see
    lineage: Lineage | None = None
    notes: tuple[DataNote, ...] = ()  # `text` starts with them
    blocked: Hazard | None = None  # what it was about to do
    value: Value | None = None
    cell: SeenCell | None = None  # that it read
    edit: CellEdit | None = None  # that it proposed
    plan: tuple[PlanItem, ...] | None = None  # that it set
    skill: str = ""  # whose instructions `text` is

    @classmethod
    def saying(cls, step: int, outcome: Outcome, text: str) -> Self:
        return cls(step=step, outcome=outcome, text=text, tokens=rough_tokens(text))


@dataclass(frozen=True, slots=True)
class RanStep:
    call: Call
    result: CallFinished


class Turn(Frozen):
    """A reply with its results. History is cut only between turns, so a call never loses its result."""

    kind: Literal["turn"] = "turn"
    reply: Replied
    results: tuple[CallFinished, ...] = ()
    # How it is sent. `prefix` explains these three.
    pressure: Asked | None = None  # the request whose pressure stays before the reply
    hidden_figures: int = 0  # its first so many
    unsigned: bool = False

    @property
    def tokens(self) -> int:
        whole = self.reply.tokens + sum(result.tokens for result in self.results)
        return whole + (self.pressure.tokens if self.pressure else 0) - FIGURE_TOKENS * self.hidden_figures

    @property
    def figures_shown(self) -> int:
        return sum(len(result.figures) for result in self.results) - self.hidden_figures

    def with_fields(self, **changes: Any) -> "Turn":
        """Use this, not `model_copy`, which would keep what is cached of the old fields."""
        fields: Json = {name: getattr(self, name) for name in Turn.model_fields}
        return Turn(**fields | changes)

    def with_results(self, *more: CallFinished) -> "Turn":
        return self.with_fields(results=self.results + more)

    @property
    def waiting(self) -> tuple[Call, ...]:
        finished = {result.step for result in self.results}
        return tuple(call for call in self.reply.calls if call.step not in finished)

    @cached_property  # every request goes over every turn
    def finished(self) -> list[tuple[Call, CallFinished]]:
        """The calls that have a result, each with it, in the order of the calls."""
        results = {result.step: result for result in self.results}
        return [(call, results[call.step]) for call in self.reply.calls if call.step in results]

    @cached_property
    def written(self) -> list[Json]:
        """Where `messages.as_calls` keeps this turn's messages, once it has written them."""
        return []


class Summary(Frozen):
    """The user message that stands in for compacted history."""

    kind: Literal["summary"] = "summary"
    text: str
    tokens: int
    summary: str  # the part of `text` that the summarizer wrote
    mentions: tuple[str, ...]  # the lines with identifiers that the agent wrote in that history, newest first


Entry = Annotated[Note | Turn | Summary, Field(discriminator="kind")]


class Origin(Frozen):
    """Where a request was made, as far as the front end says."""

    notebook: str = ""
    cell_id: str = ""
    twin: int = 0  # how many other cells with the same text had run in that kernel
    kernel: str = ""  # Jupyter's id of it, which outlasts a restart and a new name for the notebook
    process: str = ""  # that kernel's process: its id, and when it started
    is_apart: bool = False  # the run works on a dict of its own, and not on that kernel's variables


class Terms(Frozen):
    """The inputs that are known before a run starts, besides its prompt."""

    spelled: dict[str, str] = Field(default_factory=dict)  # each `{name}` in the prompt -> a digest of its text
    returns: str = ""
    tools: tuple[str, ...] = ()
    instructions: str = ""  # a digest
    earlier: dict[str, str] = Field(
        default_factory=dict
    )  # each earlier request that it is told of -> its answer's digest


class RecipeStep(Frozen):
    call: Call
    fails_after: int | None = None  # it failed before, in the last of so many statements


class Recipe(Frozen):
    """The code that a run takes its first steps from, and what the user decided when that was written."""

    steps: tuple[RecipeStep, ...]
    source: str = ""  # the run that they are from. Without one, they are the code that the user's cell keeps
    is_a_try: bool = False  # unless it reproduces a record it is taken back, so that a script can play from its start
    records: tuple[str, ...] = ()  # the runs whose answers stand if the results are theirs, newest first
    kept_from: str = ""  # the run that the cell's code was kept from, if all its inputs are the same
    allowed: tuple[str, ...] = ()  # what was approved, as rules
    left: tuple[str, ...] = ()  # the variables that the code made before, which it may bind again
    was_approved: bool = False  # step by step, under `approval=always`
    said: tuple[str, ...] = ()  # the user's steering, and their answers
    cells_read: tuple[SeenCell, ...] = ()


class Opened(Frozen):
    """The first record: what was asked, and the history that the run starts from."""

    kind: Literal["opened"] = "opened"
    prompt: str
    template: str  # the prompt before its `{names}` were replaced
    name: str | None = None
    follows: str | None = None  # the id of the run that this one is a follow-up to
    history: tuple[Entry, ...]
    steps_before: int = 0  # a run that carries history numbers its steps on, so that old references stay good
    key: str = ""  # what the run is found by, if anything
    origin: Origin = Origin()
    terms: Terms = Terms()
    returns: Saved | None = None  # the result's type, for a resume that is not told it
    doubted: tuple[str, ...] = ()  # the untraced figures of the earlier answers that the request quotes
    described: dict[str, str] | None = None  # a digest of what the scene says of each variable, if there is a scene
    into: str | None = None  # the variable that gets the answer
    failures: tuple[SeenCell, ...] = ()  # the user's cells that had failed. It was told the last one's traceback
    follows_a_failure: bool = False  # that one ran just before the request
    above: SeenCell | None = None  # the code cell above the request's own, if the front end said which that is
    earlier_runs: tuple[str, ...] = ()  # that it can search, newest first: by id, or by path if in another store
    plan: tuple[PlanItem, ...] = ()  # that a fork takes over
    skills: dict[str, str] = Field(default_factory=dict)  # that were read in the history which it starts from
    folder: str = ""  # the key of the user's working folder
    cells: tuple[SeenCell, ...] = ()  # the user's cells that it was told of
    recipe: Recipe | None = None


class Configured(Frozen):
    """A process took the run on, with this model, these limits and these tools."""

    kind: Literal["configured"] = "configured"
    model: str
    vision: bool
    summary_window: int | None = None
    limits: Limits
    system: str
    tools: tuple[Json, ...]
    tokens: int  # of the system prompt and the tools
    traits: dict[str, Traits] = Field(default_factory=dict)  # of the tools that the user gave
    built_in: dict[str, Traits] = Field(default_factory=dict)  # of our own
    protocol: Literal["tools", "code"] = "tools"  # under `code`, the model gets no schemas and writes fenced blocks
    demands: Demands = Demands()
    assumed_window: int | None = None  # what the window was taken to be, until a refusal lowered it
    input_price: float | None = None  # dollars for a token that no cache holds
    summary_input_price: float | None = None
    price: dict[str, float] = Field(default_factory=dict)  # as the user set it
    usual_caps: dict[str, float | None] = Field(default_factory=dict)  # in the configuration, even if overridden

    def traits_of(self, tool: str) -> Traits:
        return self.traits.get(tool) or self.built_in.get(tool, RISKY)


class Resumed(Frozen):
    """A process took the run on again. The model hears `text` before its next request."""

    kind: Literal["resumed"] = "resumed"
    config: Configured
    text: str
    changes: StepChanges | None = None
    into: str | None = None  # the variable that gets the answer from now on, if one was named
    origin: Origin = Origin()
    adopts: bool = False  # the user had not signed the records before this one, so their approvals do not count


class Warned(Frozen):
    """Something that the user should know, and the model need not."""

    kind: Literal["warned"] = "warned"
    text: str


class Faulted(Frozen):
    """A request got no reply, or one that was discarded."""

    kind: Literal["faulted"] = "faulted"
    cause: Literal["transient", "overflow", "shape", "fatal"]
    text: str
    retry_after: float | None = None
    window: int | None = None  # what an overflow error said of the window
    sent: int | None = None  # and of the prompt
    repair: Repair | None = None  # that a refusal of the request's shape calls for
    usage: Usage = Usage()  # a discarded reply is paid for
    cost: float | None = None
    unfinished: bool = False  # the request was accepted, and its reply never ended. The usage is our own count


class Retrying(Frozen):
    kind: Literal["retrying"] = "retrying"
    wait: float
    text: str
    outage: bool = False  # the quick tries are used up
    postpones_summary: bool = False  # the note that gave summaries up, which the model has yet to hear, is withdrawn


class WindowLearned(Frozen):
    kind: Literal["window_learned"] = "window_learned"
    window: int
    text: str


class Repaired(Frozen):
    """The request that was refused is made again in another shape, and so is each one after it."""

    kind: Literal["repaired"] = "repaired"
    repair: Repair
    text: str


class FiguresHidden(Frozen):
    """Only the newest `kept` figures of the history are sent from now on. The others are named."""

    kind: Literal["figures_hidden"] = "figures_hidden"
    kept: int


class Extracted(Frozen):
    """The newest reply wrote these calls as text. They count as if it had made them."""

    kind: Literal["extracted"] = "extracted"
    calls: tuple[Call, ...]


class Recalled(Frozen):
    """The recipe's next call. It counts as a turn of its own, which no model was asked for."""

    kind: Literal["recalled"] = "recalled"
    calls: tuple[Call, ...]
    tokens: int


class TakenBack(Frozen):
    """What the steps so far changed has been put back, because the newest met with a mishap."""

    kind: Literal["taken_back"] = "taken_back"
    step: int
    mishap: Mishap
    remaining: tuple[str, ...] = ()  # the variables and files that could not be put back
    starts_over: bool = False  # from the recipe's first step


class Consulted(Frozen):
    """The recipe has run as far as it goes, and this model goes on from there."""

    kind: Literal["consulted"] = "consulted"
    config: Configured


class Inquired(Frozen):
    """The agent put a question to the user, with `ask_user`."""

    kind: Literal["inquired"] = "inquired"
    step: int
    text: str
    options: tuple[str, ...] = ()


class Steered(Frozen):
    """The user said something. It waits for the turn to end, and then enters the history as a note."""

    kind: Literal["steered"] = "steered"
    text: str
    tokens: int
    letter: str = ""  # its name in the inbox
    answers: Inquired | None = None


class SummaryAsked(Frozen):
    kind: Literal["summary_asked"] = "summary_asked"


class Summarized(Frozen):
    """The summary of the history before `cut` now takes in another `covered` characters of it."""

    kind: Literal["summarized"] = "summarized"
    cut: int
    covered: int
    text: str
    usage: Usage = Usage()
    cost: float | None = None


class SummaryFailed(Frozen):
    kind: Literal["summary_failed"] = "summary_failed"
    fault: Faulted
    usage: Usage = Usage()
    cost: float | None = None


class Compacted(Frozen):
    """The history before `cut` is replaced by `text`, except for what has to stay verbatim."""

    kind: Literal["compacted"] = "compacted"
    cut: int
    turns: int
    trimmed: bool  # they were dropped, not summarized
    summary: str
    restored: int  # identifiers that were put back
    lost: int  # and those that there was no room for
    text: str
    tokens: int


class Assessed(Frozen):
    kind: Literal["assessed"] = "assessed"
    step: int
    hazards: tuple[Hazard, ...]


class ApprovalRequested(Frozen):
    kind: Literal["approval_requested"] = "approval_requested"
    step: int
    reasons: tuple[str, ...]
    inputs: dict[str, str]  # a fingerprint of each variable that the step reads
    repeats: int | None = None  # the step, cut off, that this one does again
    variables_only: bool = False  # it asks about no outside effect, but only about variables and reads


class Answered(Frozen):
    kind: Literal["answered"] = "answered"
    step: int
    approved: bool
    note: str = ""
    rules: tuple[str, ...] = ()  # what is allowed from now on
    variables: tuple[str, ...] = ()  # that the run may change from now on
    rest: bool = False  # all is approved until the run next halts
    letter: str = ""


class ApprovalLapsed(Frozen):
    kind: Literal["approval_lapsed"] = "approval_lapsed"
    step: int
    changed: tuple[str, ...]


class CallStarted(Frozen):
    kind: Literal["call_started"] = "call_started"
    step: int
    changes: StepChanges | None = None


class Delegated(Frozen):
    """A sub-agent takes this step on. The records that follow are its own, until the step is finished."""

    kind: Literal["delegated"] = "delegated"
    step: int
    request: Note
    max_iterations: int
    without: tuple[str, ...]  # the parent's tools that it does not get


class EvaluationStarted(Frozen):
    """An expression of the answer is about to be evaluated. Whatever happens next, it is not evaluated again."""

    kind: Literal["evaluation_started"] = "evaluation_started"
    source: str
    changes: StepChanges | None = None


class Evaluated(Frozen):
    """What came of the answer's next expression."""

    kind: Literal["evaluated"] = "evaluated"
    source: str
    text: str = ""  # its value
    outputs: tuple[Output, ...] = ()  # the table or the chart that it is
    problem: str = ""  # why it failed
    is_quoted: bool = False  # it was copied from a result, so it is only shown
    reads: tuple[str, ...] = ()  # the variables that it names, less what was imported
    notes: tuple[DataNote, ...] = ()
    changes: StepChanges | None = None  # what it read, and any change that could not be put back


class TracedFigure(Frozen):
    """A figure, by its place in the answer."""

    start: int
    end: int
    seen: bool
    step: int | None = None  # whose result showed it. Without one, the user or the first request said it
    line: str = ""  # that it matched there
    is_chosen: bool = False  # the line is of the step's code, which works with this number


class FigureInFile(Frozen):
    """A figure with no source, which the model typed into a file."""

    path: str
    written: str


class Traced(Frozen):
    """The figures of the answer that the run is about to give were looked for in what the model was sent."""

    kind: Literal["traced"] = "traced"
    figures: tuple[TracedFigure, ...]
    in_files: tuple[FigureInFile, ...] = ()
    gone: tuple[int, ...] = ()  # store format 2 has this: the steps whose offloaded results could not be searched

    def untraced(self, answer: str) -> list[str]:
        """Return the figures that have no source, as they are written, in order and once each."""
        in_answer = (answer[figure.start : figure.end] for figure in self.figures if not figure.seen)
        return list(dict.fromkeys([*in_answer, *(figure.written for figure in self.in_files)]))


class Reproduced(Frozen):
    """The recipe gave the results of that run, so its answer stands."""

    kind: Literal["reproduced"] = "reproduced"
    run: str
    since: float  # when the model wrote it
    answer: str
    written: str  # before its expressions were evaluated
    evaluated: tuple[Evaluated, ...] = ()
    traced: Traced | None = None


class Closing(Frozen):
    """The run gets one more request, for a report, and then ends with this status."""

    kind: Literal["closing"] = "closing"
    status: Status
    reason: str


class Halted(Frozen):
    """The run ends with this status as soon as every call has a result. The model is not asked again."""

    kind: Literal["halted"] = "halted"
    status: Status
    reason: str
    partial: str = ""  # what the model had written of a reply
    usage: Usage = Usage()  # of the request that was out, by our own count
    cost: float | None = None


class KernelClosed(Frozen):
    """The kernel was told to restart or shut down. The run is left as a kill leaves it, but nothing went wrong."""

    kind: Literal["kernel_closed"] = "kernel_closed"


class Ended(Frozen):
    kind: Literal["ended"] = "ended"
    status: Status
    answer: str
    changes: StepChanges | None = None


class Assigned(Frozen):
    """The result of a run that is done was put into the variable that `--into` names."""

    kind: Literal["assigned"] = "assigned"
    changes: StepChanges


class UndoStarted(Frozen):
    """The run's changes are about to be taken back. From here on it is no recorded answer, and cannot be resumed."""

    kind: Literal["undo_started"] = "undo_started"
    changes: StepChanges | None = None  # what a step that was killed had no time to record


class Undone(Frozen):
    kind: Literal["undone"] = "undone"
    restored: tuple[str, ...] = ()  # variables and files that are as they were
    removed: tuple[str, ...] = ()  # those that the run had made
    remaining: tuple[str, ...] = ()  # what could not be taken back, in words
    effects_remain: bool = False  # some of that is outside the kernel
    encrypted: tuple[str, ...] = ()  # the paths of what was put aside, and may hold a secret


Event = (
    Opened
    | Configured
    | Warned
    | KernelClosed
    | Note
    | Asked
    | Replied
    | Faulted
    | Resumed
    | Assessed
    | ApprovalRequested
    | Answered
    | ApprovalLapsed
    | Retrying
    | WindowLearned
    | Repaired
    | FiguresHidden
    | Extracted
    | Recalled
    | TakenBack
    | Consulted
    | Reproduced
    | Inquired
    | Steered
    | SummaryAsked
    | Summarized
    | SummaryFailed
    | Compacted
    | CallStarted
    | Delegated
    | CallFinished
    | EvaluationStarted
    | Evaluated
    | Traced
    | Closing
    | Halted
    | Ended
    | Assigned
    | UndoStarted
    | Undone
)


@dataclass(frozen=True, slots=True)
class Record:
    seq: int
    at: float  # seconds since the epoch
    event: Event
