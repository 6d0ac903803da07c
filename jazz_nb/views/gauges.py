"""Gauges: how near a run is to each of its limits.

A gauge is data. To add one, write a function that returns a `BarGauge`, give `Gauges` a field for it, and fill that in
`gauges_of`. Every view draws the gauges that `Gauges` has, in the order of its fields.
"""

from collections.abc import Sequence
from typing import Literal, Self

from jazz_nb.guards.budget import ITERATION_STAGES
from jazz_nb.loop import plans
from jazz_nb.record import meltdown_detector
from jazz_nb.record.events import PlanStatus
from jazz_nb.record.state import State
from jazz_nb.views import wire, words
from jazz_nb.views.transcript import Point, Transcript
from jazz_nb.views.wire import Text, Wire

CHART_COLUMNS = 120


class BarGauge(Wire):
    """A value out of a maximum. Each mark is a share of the maximum, and has its meaning at the same index."""

    shape: Literal["bar"] = "bar"
    name: str
    text: str
    alert: bool
    value: int | float
    max: int | float
    marks: list[float]
    meanings: list[str]

    @classmethod
    def of(cls, name: str, text: str, value: float, most: float, marks: dict[float, str]) -> Self:
        """Return a bar that alerts from its first mark on. `marks` maps a share to what happens there."""
        return cls(
            name=name,
            text=text,
            alert=any(value / most >= share for share in marks),
            value=value,
            max=most,
            marks=list(marks),
            meanings=list(marks.values()),
        )


class Slot(Wire):
    """A call in the meltdown window. Calls with one key share a letter, and a colour by that letter."""

    letter: str
    title: Text
    repeated: bool


class WindowGauge(Wire):
    """The latest calls, as the meltdown detector holds them."""

    shape: Literal["window"] = "window"
    name: str
    text: str
    alert: bool
    slots: list[Slot]
    size: int
    distinct: float
    threshold: float


class PlanLine(Wire):
    text: str
    status: PlanStatus


class PlanGauge(Wire):
    """The agent's to-do list, as it last set it."""

    shape: Literal["plan"] = "plan"
    name: str
    text: str
    alert: bool
    lines: list[PlanLine]


Gauge = BarGauge | WindowGauge | PlanGauge


class Gauges(Wire):
    """What a run is doing and has spent, which guards have fired, and then a field for each gauge."""

    activity: str
    facts: list[str]
    guards: str
    budget: BarGauge
    pressure: BarGauge
    window: WindowGauge
    plan: PlanGauge | None

    @property
    def each(self) -> list[Gauge]:
        return [value for _, value in self if isinstance(value, Gauge)]


class PressureChart(Wire):
    """Token pressure over `count` requests, thinned to what can be drawn. `marks` are requests after a compaction."""

    count: int
    pressure: list[float]
    compactions: int
    marks: list[int]


def gauges_of(transcript: Transcript) -> Gauges:
    state = transcript.state
    whose = "These gauges are a sub-agent's" if state.parent else ""
    return Gauges(
        activity=words.activity(transcript),
        facts=words.spending(transcript),
        guards=" · ".join(filter(None, [whose, words.guards(transcript)])),
        budget=iteration_budget(state),
        pressure=token_pressure(state),
        window=meltdown_window(transcript),
        plan=plan(state.root),
    )


def iteration_budget(state: State) -> BarGauge:
    most = state.limits.max_iterations
    consolidate, finish = ITERATION_STAGES
    return BarGauge.of(
        name="Iteration budget",
        text=f"{state.iterations:,} of {most:,}",
        value=state.iterations,
        most=most,
        marks={consolidate / 100: "Told to consolidate", finish / 100: "Told to finish"},
    )


def token_pressure(state: State) -> BarGauge:
    limits = state.limits
    return BarGauge.of(
        name="Token pressure",
        text=f"{state.token_pressure:.0%} of {words.amount(limits.window)}",
        value=min(state.prompt_tokens, limits.window),
        most=limits.window,
        marks={limits.warn_at: "Told to take notes", limits.compact_at: "History is compacted"},
    )


def meltdown_window(transcript: Transcript) -> WindowGauge:
    """Return the meltdown detector's window. It alerts exactly when the detector's rule for the window is broken."""
    detector = transcript.state.detector
    slots = []
    for key in detector.keys:
        letter, title = transcript.labels[key]
        slots.append(Slot(letter=letter, title=title, repeated=detector.keys.count(key) > 1))
    return WindowGauge(
        name="Meltdown window",
        text=f"{detector.distinct:.0%} distinct" if slots else "no calls",
        alert=meltdown_detector.Alarm.WINDOW in detector.broken,
        slots=slots,
        size=meltdown_detector.WINDOW,
        distinct=detector.distinct,
        threshold=meltdown_detector.MIN_DISTINCT,
    )


def plan(state: State) -> PlanGauge | None:
    """Return the plan, which alerts if the run ended with some of it left.

    A run that is done has none: models seldom tick off the last items, and the answer says what was done.
    """
    if not state.plan or (state.ended and state.ended.status == "done"):
        return None
    return PlanGauge(
        name="Plan",
        text=plans.progress(state.plan),
        alert=bool(state.ended and plans.what_is_left(state.plan)),
        lines=[PlanLine(text=item.text, status=item.status) for item in state.plan],
    )


def pressure_chart(points: Sequence[Point]) -> PressureChart:
    compactions = [number for number, point in enumerate(points, 1) if point.compacted]
    return PressureChart(
        count=len(points),
        pressure=wire.peaks([point.pressure for point in points], CHART_COLUMNS),
        compactions=len(compactions),
        marks=wire.spaced(compactions, len(points), CHART_COLUMNS),
    )
