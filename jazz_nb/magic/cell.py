"""`%%agent`: a cell's flags and text become a run, and this kernel's earlier runs become its memory."""

import keyword
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from jazz_nb import config
from jazz_nb.core import template
from jazz_nb.core.errors import RunNotDone, UsageError
from jazz_nb.core.model import Model
from jazz_nb.core.settings import DEFINITIONS, Settings, Source, flag
from jazz_nb.core.text import one_line, printable
from jazz_nb.kernel import place, variables
from jazz_nb.kernel.interrupt import in_agent_code
from jazz_nb.kernel.workspace import Variables
from jazz_nb.launch import Launch
from jazz_nb.magic import line, references
from jazz_nb.run import Run
from jazz_nb.runtime.brief import Brief, Wording
from jazz_nb.runtime.surroundings import Exchange
from jazz_nb.views.choice import view_for

Flags = Mapping[str, str]
SHORTHANDS = {"fresh": ("reuse", "never"), "no_stream": ("stream", "off")}


@dataclass(frozen=True, slots=True)
class Past:
    run: Run
    cell_id: str


past: list[Past] = []
claims: list[Past] = []  # which cell each run is the record of, so that another with the same text gets its own


def run_cell(shell: Any, flag_line: str, body: str) -> None:
    parsed = line.parse(flag_line, line.CELL_OPTIONS | line.SETTING_OPTIONS)
    if parsed.rest:
        raise UsageError(
            f"{parsed.rest[0]!r} is not a flag. Put the request below %%agent, and quote a value with spaces."
        )
    flags, settings = parsed.flags, config.load(source(parsed.flags, shell))
    launched, brief = launch(shell, flags, settings), _brief(shell, flags, body.strip(), settings.store)
    if "dry_run" in flags:
        print(launched.dry_run(brief))
        return
    run = launched.start(brief)
    # Without ids, the same text after a run that halted is taken for the same cell, tried again.
    if brief.origin.cell_id or run.status == "done":
        claims.append(Past(run, brief.origin.cell_id))
    conclude(shell, run, flags)


def launch(shell: Any, flags: Flags, settings: Settings, usual_tools: Iterable[str] = ()) -> Launch:
    if in_agent_code():
        raise UsageError("The agent's own code cannot start or resume a run. Do the work directly, or call delegate.")
    if "into" in flags and (not flags["into"].isidentifier() or keyword.iskeyword(flags["into"])):
        raise UsageError(f"--into takes a variable's name, and {flags['into']!r} cannot be one.")
    namespace = shell.user_ns
    if "tools" in flags:
        tools = references.tools(flags["tools"], namespace)
    else:
        tools = references.tools(",".join(name for name in usual_tools if callable(namespace.get(name))), namespace)
    return Launch(settings, Variables.of(namespace), view_for(settings, with_answer=True), tools)


def conclude(shell: Any, run: Run, flags: Flags) -> None:
    cell_id = next((item.cell_id for item in claims if item.run == run), None) or place.cell_id()
    past[:] = [*(item for item in past if item.run != run), Past(run, cell_id)]
    shell.push({"_agent": run}, interactive=False)
    if run.status != "done":
        raise RunNotDone(printable(f"The run ended as {run.status}. {one_line(_reason(run), 600)}"))
    if "into" in flags:
        shell.push({flags["into"]: run.value if run._state.value else run.answer})


def source(flags: Flags, shell: Any) -> Source:
    given = {name: value for name, value in flags.items() if name in DEFINITIONS}
    given |= dict(setting for name, setting in SHORTHANDS.items() if name in flags)
    return Source(evaluated(given, shell), spell=flag)


def evaluated(given: Flags, shell: Any) -> dict[str, object]:
    """`{name}` in a value is that variable's text, or the variable itself if it is a model or a table."""
    found = variables.visible(shell.user_ns)
    objects = {f"{{{name}}}": value for name, value in found.items() if issubclass(type(value), Model | dict | list)}
    return {key: objects[text] if text in objects else expanded(text, shell) for key, text in given.items()}


def expanded(text: str, shell: Any) -> str:
    return template.expand(text, lambda path: variables.spelled(shell.user_ns, path))


def wording(text: str, shell: Any) -> Wording:
    return Wording.of(text, lambda path: variables.spelled(shell.user_ns, path))


def _brief(shell: Any, flags: Flags, body: str, store: str) -> Brief:
    if "continue" in flags and "new" in flags:
        raise UsageError("--continue and --new are opposites. Keep one of them.")
    # A cell that is run again wants a new answer, not a reminder of its last one.
    cell_id = place.cell_id()
    earlier = [item.run for item in past if item.run._state.all_replies and not (cell_id and item.cell_id == cell_id)]
    if "continue" in flags and not earlier:
        raise UsageError("--continue has no earlier run in this kernel to continue. Leave it out.")
    told = [] if flags.keys() & {"new", "continue"} else earlier
    brief = Brief(
        wording(body, shell),
        name=expanded(flags["name"], shell) if "name" in flags else None,
        returns=references.shape(flags["returns"], shell.user_ns) if "returns" in flags else None,
        in_cell=True,
        into=flags.get("into"),
        follows=earlier[-1]._folder if earlier and "new" not in flags else None,
        exchanges=[Exchange(run._state.opened.prompt, run.status, run.answer, run.untraced) for run in told],
        carries="continue" in flags,
    )
    others = [item for item in claims if not (cell_id and item.cell_id == cell_id)]
    twins = [] if brief.name else [item for item in others if item.run._state.opened.key == brief.key]
    origin = place.origin(store, twin=len({item.cell_id or item.run.id for item in twins}))
    return replace(brief, origin=origin, claimed=[item.run._folder for item in twins])


def _reason(run: Run) -> str:
    verdict = run._state.halted or run._state.closing
    return verdict.reason if verdict else run.answer.partition("\n")[0]
