"""The table of commands and their options. `jazz-nb` and the magics parse by it, and write their help from it.

A command line has no kernel, and a notebook has a panel, so each lacks a few: `only` says which has them.
"""

from dataclasses import dataclass
from typing import Literal

from jazz_nb.settings.definitions import DEFINITIONS, flag

Interface = Literal["cli", "magic"]


@dataclass(frozen=True, slots=True)
class Option:
    name: str
    takes: str  # a word for its value in the help; nothing for a switch
    meaning: str
    only: Interface | None = None

    @property
    def usage(self) -> str:
        return f"{flag(self.name)} {self.takes}".rstrip()


@dataclass(frozen=True, slots=True)
class Command:
    summary: str
    arguments: tuple[str, ...] = ()
    options: tuple[Option, ...] = ()
    only: Interface | None = None

    def options_in(self, interface: Interface) -> dict[str, Option]:
        return {option.name: option for option in self.options if option.only in (None, interface)}


ARGUMENTS = {
    "prompt": "The request, or - to read it from stdin.",
    "run": "A run's id or name.",
    "names": "Variables that the run made or changed.",
    "text": "What to tell the agent.",
    "note": "The reason, which the agent is told.",
    "file": "Its ending chooses the format.",
    "key=value": "A setting and its new default. `key=` takes one back.",
}
GC_AGE = "30d"
SHORTHANDS = {"fresh": ("reuse", "never"), "no_stream": ("stream", "off")}


def _shorthand(name: str) -> Option:
    setting, value = SHORTHANDS[name]
    return Option(name, "", f"Short for {flag(setting)} {value}.")


def _setting(name: str) -> Option:
    definition = DEFINITIONS[name]
    return Option(name, "VALUE", f"{definition.meaning} Default: {definition.default}.")


_SETTINGS = tuple(map(_setting, DEFINITIONS))
_STORE = _setting("store")
_STEP = Option("step", "N", "Refuse unless this is the step that is waiting.")
_DRIVING = (
    Option("into", "VAR", "The variable that gets the answer, or the typed result.", "magic"),
    Option("tools", "F,G", "Functions in the notebook that the agent may call.", "magic"),
    _shorthand("no_stream"),
    *_SETTINGS,
)

COMMANDS = {
    "run": Command(  # in a notebook this is `%%agent`, and the cell is the prompt
        "Start a run.",
        ("prompt",),
        (
            Option("name", "NAME", "A name to find the run by, in place of its text."),
            Option("returns", "TYPE", "The type of the result, such as list[str] or pd.DataFrame.", "magic"),
            Option("continue", "", "Carry the previous run's whole history.", "magic"),
            Option("new", "", "Tell the model nothing of earlier requests.", "magic"),
            Option("keep", "", "Put the run's code into this cell, below the request.", "magic"),
            Option("dry_run", "", "Show the first request, and send nothing.", "magic"),
            _shorthand("fresh"),
            *_DRIVING,
        ),
        only="cli",
    ),
    "runs": Command("List the runs, newest first.", (), (_STORE,)),
    "show": Command("Show a run's steps, and its answer or what it is waiting for.", ("run",), (_STORE,)),
    "resume": Command("Go on with a run that did not finish.", ("run",), _DRIVING),
    "rerun": Command(
        "Make a run's request again, as a new run. Its outside effects happen again.", ("run",), _DRIVING, only="magic"
    ),
    "undo": Command(
        "Put back the variables and files that a run changed, and remove those that it made.",
        ("run",),
        (Option("force", "", "Also replace what you have changed since."), _STORE),
        only="magic",
    ),
    "keep": Command(
        "Put the code that makes a run's results, or these variables, in a cell below. It is verified, and not run.",
        ("run", "names"),
        (Option("in_place", "", "Hand it to JupyterLab for the run's own cell, as the Keep code button does."), _STORE),
        only="magic",
    ),
    "steer": Command("Tell the agent something, before its next request.", ("run", "text"), (_STORE,), only="cli"),
    "stop": Command("Stop a run.", ("run",), (_STORE,), only="cli"),
    "approve": Command(
        "Approve the step that a run is waiting on.",
        ("run",),
        (
            _STEP,
            Option("variables", "", "Also approve changes to the step's variables, for the rest of the run."),
            Option("rest", "", "Also approve all that follows, until the run next halts."),
            _STORE,
        ),
        only="cli",
    ),
    "deny": Command("Deny the step that a run is waiting on.", ("run", "note"), (_STEP, _STORE), only="cli"),
    "export": Command(
        "Write a run as .ipynb, .html, .md or .json.",
        ("run", "file"),
        (
            Option("transcript", "WHAT", "steps, or answer for a report with no steps. Default: steps."),
            Option("chain", "", "Include the runs that it follows."),
            Option("overwrite", "", "Replace the file if it exists."),
            _STORE,
        ),
    ),
    "gc": Command(
        "Delete the saved variables, large results and figures of old runs. Journals and answers stay.",
        (),
        (
            Option("older_than", "AGE", f"Since the run ended. Default: {GC_AGE}."),
            Option("dry_run", "", "Only say how much that would free."),
            _STORE,
        ),
        only="cli",
    ),
    "config": Command("Show the settings, or set defaults for this kernel.", ("key=value",), only="magic"),
    "doctor": Command(
        "Check the set-up, and say how to fix it.",
        (),
        (Option("ask", "", "Also send the model three small requests, which cost a little."), *_SETTINGS),
    ),
    "lab": Command("Open JupyterLab on a copy of the tour. Its options go to JupyterLab.", only="cli"),
}


def commands_in(interface: Interface) -> dict[str, Command]:
    return {name: command for name, command in COMMANDS.items() if command.only in (None, interface)}
