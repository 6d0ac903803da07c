"""States for tests of the core, made without any I/O."""

from jazz_nb.record.events import Call, Configured, Note, Opened, Record, Replied
from jazz_nb.record.transitions import apply, begin
from jazz_nb.settings.precedence import SettingsSource, resolve

TOOL = {
    "type": "function",
    "function": {"name": "python", "parameters": {"type": "object", "properties": {"code": {"type": "string"}}}},
}


def new_state(**settings):
    opened = Opened(prompt="Go.", template="Go.", history=(Note(source="request", text="Go.", tokens=10),))
    limits = resolve(SettingsSource(settings)).limits(None)
    config = Configured(model="mock", vision=False, limits=limits, system="Work.", tools=(TOOL,), tokens=490)
    return begin(Record(1, 0.0, opened), Record(2, 0.0, config))


def after(state, *events, seconds=0.0):
    for event in events:
        state = apply(state, Record(0, state.at + seconds, event))
    return state


def calling(*steps, text=""):
    calls = [Call(step=step, wire_id=f"id{step}", name="python", arguments={"code": str(step)}) for step in steps]
    return Replied(text=text, calls=calls, tokens=10)
