"""`%agent` and its subcommands."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from IPython.display import display

from jazz_nb import kernel_state
from jazz_nb.commands import doctor
from jazz_nb.commands.magic import cell, keeping, kept_cell, line, new_cells
from jazz_nb.commands.magic.help import LINE_HELP
from jazz_nb.commands.magic.line import Parsed
from jazz_nb.commands.table import commands_in
from jazz_nb.common.errors import UnknownRun, UsageError, closest
from jazz_nb.common.formatting import one_line, printable
from jazz_nb.execution.interrupt import in_agent_code
from jazz_nb.handle import RunHandle
from jazz_nb.keep.kept_code import KeptCode
from jazz_nb.kernel_state import CellRun
from jazz_nb.loop.request import RunRequest, Wording
from jazz_nb.masking.secrets import mask
from jazz_nb.models.model import Model
from jazz_nb.notebook import belonging
from jazz_nb.observe.ownership import ownership_of
from jazz_nb.reuse import executions
from jazz_nb.reuse.recorded import RecordedRun
from jazz_nb.run import Run, handle_of
from jazz_nb.settings import config
from jazz_nb.settings.definitions import DEFINITIONS, Settings, canonical
from jazz_nb.settings.precedence import SettingsSource, resolve
from jazz_nb.settings.syntax import MAGIC, Syntax
from jazz_nb.tools.built_in import NewCell
from jazz_nb.undo import undoing
from jazz_nb.values.fingerprints import Reader
from jazz_nb.views import cell_outputs, text
from jazz_nb.views.inspector import RunTable


def run_command(shell: Any, command_line: str) -> None:
    name, _, rest = command_line.strip().partition(" ")
    commands = commands_in("magic")
    if name in ("", "help", "--help", "-h"):
        print(LINE_HELP)
    elif name in commands:
        _HANDLERS[name](shell, line.parse(rest, commands[name].options_in("magic")))
    else:
        raise UsageError(
            f"%agent has no command {name!r}. Did you mean {closest(name, commands)}? "
            "A request needs %%agent, with two signs."
        )


def _runs(shell: Any, parsed: Parsed) -> None:
    display(RunTable(config.find_store(parsed.flags.get("store"))))


def _show(shell: Any, parsed: Parsed) -> None:
    display(Run(_find(shell, parsed.rest, parsed.flags)).inspect())


def _resume(shell: Any, parsed: Parsed) -> None:
    run = _find(shell, parsed.rest, parsed.flags)
    flags = _with_into(run, parsed.flags)
    settings = config.load(cell.source(flags, shell))
    launched = cell.launch(shell, flags, settings, run.state.config.traits)
    cell.conclude(shell, launched.resume(run), flags)


def _rerun(shell: Any, parsed: Parsed) -> None:
    """Make a run's request again. The new run takes the old one's place, as the record of its name or its cell."""
    run = _find(shell, parsed.rest, parsed.flags)
    flags = _with_into(run, parsed.flags)
    settings = config.load(cell.source(flags, shell))
    opened = run.state.opened
    wording = cell.wording(opened.template, shell) if opened.terms.spelled else Wording.of(opened.prompt)
    record = RecordedRun(run, ownership_of(shell.user_ns), MAGIC, Reader(shell.user_ns))
    run_request = RunRequest(
        wording,
        opened.name,
        run.result_type or record.result_type(),
        opened.origin,
        in_cell=bool(opened.key),
        into=flags.get("into"),
    )
    launched = cell.launch(shell, flags, replace(settings, reuse="never"), run.state.config.traits)
    again = launched.start(run_request)
    kernel_state.current.claims += [
        CellRun(again, item.cell_id)
        for item in kernel_state.current.claims
        if item.run.folder == run.folder and item.cell_id
    ]
    cell.conclude(shell, again, flags)


def _with_into(run: RunHandle, flags: cell.Flags) -> cell.Flags:
    """Add the `--into` that the run was last given, unless there is a new one."""
    in_this_kernel = (item.into for item in kernel_state.current.past if item.run.folder == run.folder)
    into = next(in_this_kernel, None) or run.state.into
    return {"into": into, **flags} if into else flags


def undo(shell: Any, parsed: Parsed, syntax: Syntax = MAGIC) -> None:
    if in_agent_code():
        raise UsageError("The agent's own code cannot undo a run. Ask the user to.")
    run = _find(shell, parsed.rest, parsed.flags)
    ownership = ownership_of(shell.user_ns)
    folder = executions.latest(run.folder, ownership)
    undone = undoing.undo(folder, ownership, "force" in parsed.flags, syntax)
    cell_outputs.redraw_after_undo(folder)
    print(text.undone(run.id, undone))


def _keep(shell: Any, parsed: Parsed) -> None:
    if in_agent_code():
        raise UsageError("The agent's own code cannot keep a run's code. Call add_cell, or ask the user to.")
    run, names = _run_and_names(shell, parsed)
    if belonging.is_foreign(run.folder):
        raise UsageError(f"Run {run.id} belongs to the notebook {belonging.name_of(run.folder)}, so keep it there.")
    if "in_place" in parsed.flags:
        request = run.opened.template
        new_cells.offer_in_place(shell, request, kept_cell.block(request, keeping.code_of(run), shell))
        return
    kept = KeptCode(run.latest, names)
    if not kept.unverified:
        raise UsageError(f"Run {run.id} has no code to keep. %agent show {run.id} has what it did.")
    receipt = new_cells.Receipt(shell, run.folder.store, kept.unverified)
    if receipt.exists:
        print(f"This cell has handed over that code before, so no cell was added.\n\n{printable(kept.unverified)}")
        return
    code = kept.verified()
    print(code.partition("\n")[0].removeprefix("# "))
    new_cells.hand_over(shell, [NewCell(source=code.rstrip())])
    receipt.write()


def _run_and_names(shell: Any, parsed: Parsed) -> tuple[RunHandle, list[str]]:
    """The first word is a run, unless it is a variable of the last one."""
    first = parsed.rest[0] if parsed.rest else ""
    if first and not first.isidentifier():
        return _find(shell, [first], parsed.flags), parsed.rest[1:]
    last = _find(shell, [], parsed.flags)
    if first and first not in {*last.state.run_changes.latest, last.state.into}:
        with suppress(UnknownRun):
            return _find(shell, [first], parsed.flags), parsed.rest[1:]
    return last, parsed.rest


def _export(shell: Any, parsed: Parsed) -> None:
    if not parsed.rest:
        raise UsageError("Say which file to write, as in %agent export triage.ipynb.")
    *which, path = parsed.rest
    run = Run(_find(shell, which, parsed.flags))
    path, transcript = cell.expanded(path, shell), parsed.flags.get("transcript", "steps")
    chain, overwrite = "chain" in parsed.flags, "overwrite" in parsed.flags
    print("Wrote", run.export(path, chain=chain, overwrite=overwrite, transcript=transcript))


def _doctor(shell: Any, parsed: Parsed) -> None:
    print(doctor.table(doctor.examine(cell.source(parsed.flags, shell), "ask" in parsed.flags)))


def _config(shell: Any, parsed: Parsed) -> None:
    if not parsed.rest:
        settings = config.load()
        table = text.table(["setting", "value", "from"], [_provenance(name, settings) for name in DEFINITIONS])
        print(table, *settings.warnings, sep="\n")
        return
    if wrong := next((word for word in parsed.rest if "=" not in word[1:]), None):
        raise UsageError(f"{wrong!r} is not key=value. Write it as in %agent config max_cost=2, with no spaces.")
    given = {canonical(key): value for key, _, value in (word.partition("=") for word in parsed.rest)}
    changed = kernel_state.current.defaults | cell.evaluated(given, shell)
    defaults = {name: value for name, value in changed.items() if value != "" or name not in DEFINITIONS}
    resolve(SettingsSource(defaults), *config.sources()[1:])  # refuses all of them if one is wrong
    kernel_state.current.defaults.clear()
    kernel_state.current.defaults.update(defaults)


def _provenance(name: str, settings: Settings) -> list[str]:
    for source in config.sources():
        for key, value in source.raw.items():
            if canonical(key) == name and (source.trusted or name in settings.from_the_folder):
                shown = value.facts().name if isinstance(value, Model) else one_line(mask(str(value)), 60)
                return [name, DEFINITIONS[name].shown(shown), source.place.removeprefix(" in ") or source.spell(name)]
    return [name, DEFINITIONS[name].default, ""]


def _find(shell: Any, words: list[str], flags: Mapping[str, str]) -> RunHandle:
    """Return the run that is named: by default this kernel's last run or, after a restart, this notebook's newest."""
    if len(words) > 1:
        raise UsageError(f"{words[1]!r} is one word too many. Put quotes around a name with spaces.")
    if words:
        return handle_of(cell.expanded(words[0], shell), flags.get("store"))
    if kernel_state.current.past and "store" not in flags:
        return kernel_state.current.past[-1].run
    own = (folder for folder in config.find_store(flags.get("store")).runs() if not belonging.is_foreign(folder))
    if (folder := next(own, None)) is None:
        raise UsageError("This notebook has no runs yet. Start one with %%agent.")
    return RunHandle(folder)


_HANDLERS: dict[str, Callable[[Any, Parsed], None]] = {
    handler.__name__.lstrip("_"): handler
    for handler in (_runs, _show, _resume, _rerun, undo, _keep, _export, _config, _doctor)
}
