"""What the tour needs and keeps out of sight: its made-up data, and the script that stands in for a model."""

import json
import random
import re
from typing import Any

import pandas as pd

from jazz_nb import kernel_state
from jazz_nb.common.errors import UsageError
from jazz_nb.models import choice
from jazz_nb.record.events import Json
from jazz_nb.settings import config
from jazz_nb.testing import ScriptedModel

USUAL_MS = {"cart": 40, "catalog": 25, "payments": 120, "search": 70}
INCIDENTS = {"Monday": ("2026-03-02", "payments", "14:05", 2.6), "Tuesday": ("2026-03-03", "search", "13:50", 4.0)}

GUESS = '(logs.message == "timed out").sum()'
COMPARE = """\
minutely = logs.pivot_table("ms", logs.time.dt.floor("min"), "service", "median")
growth = (minutely.tail(10).median() / minutely.head(10).median()).round(1)
minutely.plot(figsize=(8, 2.4), ylabel="median ms", xlabel="");"""
LOCATE = """\
worst = growth.idxmax()
onset = (minutely[worst] > 1.5 * minutely[worst].head(10).median()).idxmax()
waits = logs.message.str.startswith("waited").sum()
print(worst, growth[worst], onset, waits)"""
FINDING = (
    '**`{python} worst`** has been **`{python} f"{growth[worst]}"` times slower** since '
    '**`{python} f"{onset:%H:%M}"`**. In `{python} f"{waits}"` log lines, it waited for a connection.'
)
FIXED = 'slow = logs[logs.ms > 150]\nslow = slow[slow.service == "payments"]\nlen(slow)'


def logs_of(day: str) -> tuple[str, pd.DataFrame]:
    """Return an hour of a web shop's logs, as text and as a table. Part of the way through, a service slows down."""
    date, ill, onset, factor = INCIDENTS[day]
    dice = random.Random(7)
    entries = []
    for time in pd.date_range(f"{date} 13:30", f"{date} 14:30", periods=6_000, inclusive="left"):
        service = dice.choice(list(USUAL_MS))
        is_ill = service == ill and f"{time:%H:%M}" >= onset
        ms = round(USUAL_MS[service] * dice.lognormvariate(0, 0.3) * (factor if is_ill else 1), 1)
        message = "waited for a connection: pool=8 in_use=8" if is_ill and dice.random() < 0.1 else "completed"
        entries.append({"time": f"{time:%Y-%m-%dT%H:%M:%S}", "service": service, "ms": ms, "message": message})
    return "\n".join(map(json.dumps, entries)), pd.DataFrame(entries).astype({"time": "datetime64[s]"})


def stand_in() -> None:
    """Have the script play the model, unless the user has set one, or a key."""
    if _has_a_model():
        print("Your own model is set, and the cells below use it.")
    else:
        kernel_state.current.defaults["model"] = ScriptedModel(_script, delay=0.15)
        print("No model is set, so a script stands in for one.")


def _has_a_model() -> bool:
    try:
        settings = config.load()
        model = choice.choose(settings)
    except UsageError:
        return False
    is_the_fallback = settings.model is None and model == "local"
    return not (is_the_fallback or isinstance(model, ScriptedModel))


def _script(messages: list[Json]) -> Any:
    told = messages[1]["content"]
    request = told.rpartition("The request:")[2]
    if "Checkout feels slow" in request:
        return _investigate(messages)
    if "Fix the cell above" in request:
        return _fix(told, messages)
    if "slowest" in request:
        return 'The slowest service is **`{python} p95.idxmax()`**, at `{python} f"{p95.max():.0f}"` ms.'
    return "I am only the tour's script, and cannot answer that. Set a key or `JAZZ_NB_MODEL` to ask a model."


def _investigate(messages: list[Json]) -> Any:
    results = _results(messages)
    if not results:
        return _step("I will start with the raw log, all of it.", "print(raw)")
    if len(results) == 1:
        search = ("search_result", {"ref": "r1", "pattern": '"message": "(?!completed)[^"]+'})
        return ["That was too large to read, so it went to disk and became a chip. I will search it.", search]
    warned = next((place for place, each in enumerate(messages[2:], 2) if "Stop:" in str(each["content"])), None)
    if warned is None:  # it goes round in circles on purpose, until the meltdown guard tells it so
        return _step("Surely some requests timed out. I will count them once more.", GUESS)
    return [
        _step("I was repeating myself, and the guard caught it. A new plan: plot each service's latency.", COMPARE),
        _step("One of them jumps. Now to find out which it is, by how much, and when.", LOCATE),
        FINDING,
    ][min(len(_results(messages[warned:])), 2)]


def _fix(told: str, messages: list[Json]) -> Any:
    if _results(messages):
        return "The column is called `service`, with a small s."
    if not (failed := re.findall(r"Cell (\d+), which failed with AttributeError", told)):
        return "I see nothing to fix."
    edit = ("edit_cell", {"number": int(failed[-1]), "source": FIXED})
    return [*_step("I will try the fix, and propose it.", FIXED), edit]


def _step(remark: str, code: str) -> list[Any]:
    return [remark, ("python", {"code": code})]


def _results(messages: list[Json]) -> list[str]:
    return [message["content"] for message in messages if message["role"] == "tool"]
