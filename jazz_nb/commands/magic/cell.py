"""`%%agent`: a cell's flags and text become a run, and this kernel's earlier runs become its memory."""

import keyword
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import takewhile
from typing import Any

from jazz_nb import kernel_state
from jazz_nb.commands import table
from jazz_nb.commands.magic import keeping, line, new_cells, references
from jazz_nb.commands.magic.kept_cell import CellBody
from jazz_nb.common import template
from jazz_nb.common.errors import RunNotDone, UsageError
from jazz_nb.common.formatting import digest, one_line, printable
from jazz_nb.execution.interrupt import in_agent_code
from jazz_nb.handle import RunHandle
from jazz_nb.kernel_state import CellRun
from jazz_nb.launch import Launch
from jazz_nb.loop.first_request import Exchange
from jazz_nb.loop.request import RunRequest, Wording
from jazz_nb.loop.stop import STOPPED
from jazz_nb.models.model import Model
from jazz_nb.notebook import belonging, clicks, origin
from jazz_nb.notebook.cell_log import log_of
from jazz_nb.observe.ownership import ownership_of
from jazz_nb.run import Run
from jazz_nb.settings import config
from jazz_nb.settings.definitions import DEFINITIONS, Settings, flag
from jazz_nb.settings.precedence import SettingsSource
from jazz_nb.settings.syntax import MAGIC
from jazz_nb.values import variables
from jazz_nb.views.live import view_for
from jazz_nb.views.transcript import Transcript

Flags = Mapping[str, str]


def run_cell(shell: Any, flag_line: str, body: str) -> None:
    parsed = line.parse(flag_line, line.CELL_OPTIONS)
    if parsed.rest:
        raise UsageError(
            f"{parsed.rest[0]!r} is not a flag. Put the request below %%agent, and quote a value with spaces."
        )
    if origin.is_vs_code():
        _reclaim_its_runs(shell)
    order = kernel_state.current.take_order(origin.cell_id())
    flags = {**parsed.flags, **order.flags}
    settings = config.load(source(flags, shell))
    cell = CellBody.of(body)
    revises = cell.is_outdated(shell)
    if cell.code:
        settings = keeping.with_a_writable_store(settings)
    launched = launch(shell, flags, keeping.for_a_revision(settings) if revises else settings)
    run_request = _run_request(shell, flags, cell.request, settings.store)
    run_request = replace(run_request, to_revise=cell.code) if revises else replace(run_request, kept=cell.code)
    if "dry_run" in flags:
        print(launched.dry_run(run_request))
        return
    run = launched.resume(order.run) if order.run else launched.start(run_request)
    # Without ids, the same text after a run that halted is taken for the same cell, tried again.
    if run_request.origin.cell_id or run.status == "done":
        kernel_state.current.claims.append(CellRun(run, run_request.origin.cell_id))
    conclude(shell, run, flags)
    if run_request.kept and run.state.taken_back:
        raise keeping.propose_the_repair(shell, run, cell.request)
    if revises or ("keep" in flags and not cell.code):
        keeping.put_in_its_cell(shell, run, cell.request)


def launch(shell: Any, flags: Flags, settings: Settings, usual_tools: Iterable[str] = ()) -> Launch:
    if in_agent_code():
        raise UsageError("The agent's own code cannot start or resume a run. Do the work directly, or call delegate.")
    if "into" in flags and (not flags["into"].isidentifier() or keyword.iskeyword(flags["into"])):
        raise UsageError(f"--into takes a variable's name, and {flags['into']!r} cannot be one.")
    namespace = shell.user_ns
    usual = ",".join(name for name in usual_tools if callable(namespace.get(name)))
    tools = references.tools(flags.get("tools", usual), namespace)
    ownership = ownership_of(namespace)
    view = view_for(settings, with_answer=True)
    return Launch(
        settings, ownership, view, tools, syntax=MAGIC, tells_of_runs="new" not in flags, into=flags.get("into")
    )


def conclude(shell: Any, run: RunHandle, flags: Flags) -> None:
    """Remember the run for follow-ups, set `_agent`, and raise unless it is done."""
    remembered = kernel_state.current
    claimed_by = next((item.cell_id for item in remembered.claims if item.run.folder == run.folder), None)
    others = [item for item in remembered.past if item.run.folder != run.folder]
    repeated = (item for item in remembered.past if item.run.folder == run.folder and run.latest is not run)
    before = tuple(number for item in repeated for number in (*item.numbers_before, item.number))
    latest = CellRun(run, claimed_by or origin.cell_id(), flags.get("into"), log_of(shell).running.number, before)
    remembered.past[:] = [*others, latest]
    shell.push({"_agent": Run(run)}, interactive=False)
    if error := _error_of_its_code(run):
        raise error
    if run.status != "done":
        said = [f"The run ended as {run.status}.", one_line(_reason(run), 600), MAGIC.to_go_on(run.id, run.status)]
        is_watched = bool(origin.cell_id()) and clicks.is_attended(getattr(shell, "kernel", None))
        raise RunNotDone(printable(" ".join(filter(None, said))), is_shown=is_watched)
    if run.was_driven:
        new_cells.hand_over(shell, new_cells.added_by(run))


def source(flags: Flags, shell: Any) -> SettingsSource:
    given = {name: value for name, value in flags.items() if name in DEFINITIONS}
    given |= dict(setting for name, setting in table.SHORTHANDS.items() if name in flags)
    return SettingsSource(evaluated(given, shell), spell=flag)


def evaluated(given: Flags, shell: Any) -> dict[str, object]:
    """Return the values of flags.

    `{name}` in a value is that variable's text, or the variable itself if it is a model or a table.
    """
    found = variables.visible(shell.user_ns)
    objects = {f"{{{name}}}": value for name, value in found.items() if issubclass(type(value), Model | dict | list)}
    return {key: objects[text] if text in objects else expanded(text, shell) for key, text in given.items()}


def expanded(text: str, shell: Any) -> str:
    return template.expand(text, lambda path: variables.value_as_text(shell.user_ns, path))


def wording(text: str, shell: Any) -> Wording:
    return Wording.of(text, lambda path: variables.value_as_text(shell.user_ns, path))


def _reclaim_its_runs(shell: Any) -> None:
    """VS Code makes its ids from the cells' positions whenever it opens a notebook, and a kernel may outlive that."""
    remembered, numbers = kernel_state.current, log_of(shell).same_before_a_reload()
    own = {item.run.id for item in remembered.past if item.number in numbers}
    for items in (remembered.past, remembered.claims):
        items[:] = [replace(item, cell_id=origin.cell_id()) if item.run.id in own else item for item in items]


def _run_request(shell: Any, flags: Flags, body: str, store: str) -> RunRequest:
    if "continue" in flags and "new" in flags:
        raise UsageError("--continue and --new are opposites. Keep one of them.")
    # A cell that is run again wants a new answer, not a reminder of its last one.
    cell_id, past = origin.cell_id(), kernel_state.current.past
    worked = (item for item in _latest_of_each_cell(past) if item.run.state.all_replies or item.run.state.recalled)
    earlier = [item for item in worked if not (cell_id and item.cell_id == cell_id)]
    if "continue" in flags and not earlier:
        raise UsageError("--continue has no earlier run in this kernel to continue. Leave it out.")
    told = [] if flags.keys() & {"new", "continue"} else earlier
    run_request = RunRequest(
        wording(body, shell),
        name=expanded(flags["name"], shell) if "name" in flags else None,
        returns=references.result_type(flags["returns"], shell.user_ns) if "returns" in flags else None,
        in_cell=True,
        into=flags.get("into"),
        follows=earlier[-1].run.folder if earlier and "new" not in flags else None,
        exchanges=list(map(_exchange, told)),
        elsewhere=[] if "store" in flags else [*belonging.runs_here(), *(item.run.folder for item in past)],
        carries="continue" in flags,
    )
    others = [item for item in kernel_state.current.claims if not (cell_id and item.cell_id == cell_id)]
    twins = [] if run_request.name else [item for item in others if item.run.state.opened.key == run_request.key]
    place = origin.here(store, shell.user_ns, twin=len({item.cell_id or item.run.id for item in twins}))
    answers = {} if "new" in flags else _earlier_answers([item.run for item in earlier], cell_id or run_request.key)
    return replace(run_request, origin=place, claimed=[item.run.folder for item in twins], earlier=answers)


def _latest_of_each_cell(past: list[CellRun]) -> list[CellRun]:
    """An answer that its cell has since replaced is out of date."""
    latest = {item.run.opened.name or item.cell_id or item.run.id: item for item in past}
    return [item for item in past if item in latest.values()]


def _exchange(item: CellRun) -> Exchange:
    run = item.run
    state = run.state
    return Exchange(
        run.folder, state.opened.prompt, run.status, run.answer, run.untraced, item.number, bool(state.undo)
    )


def _earlier_answers(told: list[RunHandle], cell: str) -> dict[str, str]:
    """Return the answers that are inputs of this cell: those of the cells that first ran before it did.

    A cell that is run again is told of later ones too. Were they inputs, two cells would keep each other stale.
    """
    before = takewhile(lambda item: (item.cell_id or item.run.state.opened.key) != cell, kernel_state.current.claims)
    keys = {item.run.state.opened.key for item in before}
    opened = ((run.state.opened, run.answer) for run in told if run.status == "done")
    return {f"{each.key[:12]}/{each.origin.twin}": digest(answer)[:12] for each, answer in opened if each.key in keys}


def _error_of_its_code(run: RunHandle) -> RunNotDone | None:
    """Return the error at which recorded or kept code stopped for good. It has its own name, as in any cell."""
    state = run.state
    if not (state.taken_back and run.status == "failed") or (state.all_replies and state.taken_back.mishap != "guard"):
        return None
    results = (step.result for step in Transcript.read(run.folder).steps if step.call.step == state.taken_back.step)
    nodes = (output.node for result in results if result for output in result.outputs)
    node = next((node for node in nodes if node["output_type"] == "error"), None)
    error: type[RunNotDone] = type(node["ename"], (RunNotDone,), {}) if node else RunNotDone
    return error(printable(node["evalue"].removeprefix(f"{node['ename']}: "))) if node else None


def _reason(run: RunHandle) -> str:
    """Return why a run is not done, unless its status says it all."""
    verdict = run.state.halted or run.state.closing
    if verdict and verdict.reason == STOPPED.reason:
        return ""
    return verdict.reason if verdict else run.answer.partition("\n")[0]
