"""The `jazz-nb` command. It exits with 0 on success, 1 for a run that is not done or a fault, and 2 for misuse."""

import argparse
import json
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

from jazz_nb import config, doctor
from jazz_nb.core.errors import FileTaken, JazzError, StoreError, UnknownRun, UsageError, closest
from jazz_nb.core.formatting import plural, printable
from jazz_nb.core.settings import parse
from jazz_nb.core.settings.definitions import DEFINITIONS, SettingsSource, flag
from jazz_nb.handle import RunHandle
from jazz_nb.kernel.ownership import Ownership
from jazz_nb.launch import Launch
from jazz_nb.run import Run, handle_of, transcripts
from jazz_nb.runtime.request import RunRequest, Wording
from jazz_nb.store.gc import collect
from jazz_nb.views import export, text
from jazz_nb.views.live import Terminal
from jazz_nb.views.transcript import Transcript

TOUR = "jazz_nb_tour.ipynb"
Arguments = argparse.Namespace


def run(options: Arguments) -> int:
    """Start a run."""
    request = sys.stdin.read() if options.prompt == "-" else options.prompt
    return _verdict(_launch(options).start(RunRequest(Wording.of(request), options.name)), options)


def resume(options: Arguments) -> int:
    """Go on with a run that did not finish."""
    return _verdict(_launch(options).resume(_find(options)), options)


def runs(options: Arguments) -> None:
    """List the runs, newest first."""
    found = transcripts(options.store)
    brief = ({key: value for key, value in export.attributes(each).items() if key != "messages"} for each in found)
    print(json.dumps(list(brief)) if options.json else text.runs(found))


def show(options: Arguments) -> None:
    """Show a run's steps, and its answer or what it is waiting for."""
    transcript = Transcript.read(_find(options).folder)
    print(json.dumps(export.attributes(transcript)) if options.json else text.whole(transcript))


def steer(options: Arguments) -> None:
    """Tell the agent something, before its next request."""
    (found := _find(options)).control.steer(options.text)
    _confirm(found, options, "The agent will be told.")


def stop(options: Arguments) -> None:
    """Stop a run."""
    (found := _find(options)).control.stop()
    _confirm(found, options, "It is stopping." if found.status in ("running", "awaiting_approval") else "It has ended.")


def approve(options: Arguments) -> None:
    """Approve the step that a run is waiting on."""
    (found := _find(options)).control.approve(options.step, "rest" if options.rest else "once")
    _confirm(found, options, "Approved.")


def deny(options: Arguments) -> None:
    """Deny the step that a run is waiting on."""
    (found := _find(options)).control.deny(options.step, options.note)
    _confirm(found, options, "Denied.")


def export_(options: Arguments) -> None:
    """Write a run as .ipynb, .html, .md or .json."""
    path = Run(_find(options)).export(options.file, chain=options.chain, overwrite=options.overwrite)
    print(json.dumps({"path": str(path)}) if options.json else f"Wrote {path}")


def gc(options: Arguments) -> None:
    """Delete the saved variables, large results and figures of old runs. Journals and answers stay."""
    try:
        older_than = parse.duration(options.older_than)
    except ValueError as error:
        raise UsageError(f"--older-than cannot be {options.older_than!r}: {error}.") from None
    freed = collect(config.find_store(options.store), older_than, options.dry_run)
    for reason in freed.skipped:
        print(f"jazz-nb: {printable(reason)}", file=sys.stderr)
    verb = "Would free" if options.dry_run else "Freed"
    said = f"{verb} {freed.bytes / 1e6:,.1f} MB from {plural(len(freed.runs), 'run')}."
    print(json.dumps(asdict(freed)) if options.json else said)


def doctor_(options: Arguments) -> int:
    """Check the set-up, and say how to fix it."""
    checks = doctor.examine(_given(options))
    print(json.dumps(list(map(asdict, checks))) if options.json else doctor.table(checks))
    return any(check.verdict == "problem" for check in checks)


def lab(arguments: Sequence[str]) -> None:
    """Open JupyterLab on a copy of the tour. Its options go to JupyterLab."""
    packaged = Path(__file__).with_name("tour.ipynb")
    try:
        if not Path(TOUR).exists():  # an earlier copy may hold the user's work
            shutil.copyfile(packaged if packaged.exists() else Path(__file__).parents[1] / "notebooks/tour.ipynb", TOUR)
    except OSError as error:
        raise StoreError(
            f"The tour cannot be copied here ({error.strerror}). Go to a folder that you can write to."
        ) from None
    from jupyterlab.labapp import main as jupyterlab

    jupyterlab([f"--LabApp.default_url=/lab/tree/{TOUR}", *arguments])  # type: ignore[no-untyped-call]


def main() -> None:
    try:
        if sys.argv[1:2] == ["lab"]:
            return lab(sys.argv[2:])
        options, unknown = _parser().parse_known_args()
        if unknown and unknown[0].startswith("-"):
            typed = unknown[0].partition("=")[0]
            raise UsageError(f"{typed} is not a flag. Did you mean {closest(typed, options.flags)}?")
        if unknown:
            raise UsageError(f"{unknown[0]!r} is one argument too many. Put quotes around a text with spaces.")
        sys.exit(int(options.command(options) or 0))
    except JazzError as error:
        print(f"jazz-nb: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError | UnknownRun | FileTaken) else 1)
    except (KeyboardInterrupt, BrokenPipeError):
        sys.exit(1)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="jazz-nb", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(command: Callable[[Arguments], int | None], *arguments: str, settings: Iterable[str] = ("store",)) -> None:
        own = commands.add_parser(
            command.__name__.rstrip("_"), help=command.__doc__, description=command.__doc__, allow_abbrev=False
        )
        for name in (*arguments, "--json"):
            own.add_argument(name, **_ARGUMENTS[name])
        for name in settings:
            meaning = f"{DEFINITIONS[name].meaning} Default: {DEFINITIONS[name].default}.".replace("%", "%%")
            own.add_argument(flag(name), help=meaning, metavar="VALUE", **_SETTINGS.get(name, {}))
        own.set_defaults(command=command, flags=[*arguments, "--json", *map(flag, settings)])

    add(run, "prompt", "--name", "--fresh", "--no-stream", settings=DEFINITIONS)
    add(runs)
    add(show, "run")
    add(resume, "run", "--no-stream", settings=DEFINITIONS)
    add(steer, "run", "text")
    add(stop, "run")
    add(approve, "run", "--step", "--rest")
    add(deny, "run", "note", "--step")
    add(export_, "run", "file", "--chain", "--overwrite")
    add(gc, "--older-than", "--dry-run")
    add(doctor_, settings=DEFINITIONS)
    commands.add_parser("lab", help=lab.__doc__)
    return parser


_ARGUMENTS: dict[str, dict[str, Any]] = {
    "prompt": {"help": "The request, or - to read it from stdin."},
    "run": {"help": "A run's id or name."},
    "text": {},
    "note": {"nargs": "?", "default": "", "help": "The reason, which the agent is told."},
    "file": {},
    "--name": {"help": "A name to find the run by."},
    "--fresh": {"dest": "reuse", "action": "store_const", "const": "never", "help": "Short for --reuse never."},
    "--no-stream": {"dest": "stream", "action": "store_const", "const": "off", "help": "Short for --stream off."},
    "--step": {"type": int, "help": "Refuse unless this is the step that is waiting."},
    "--rest": {"action": "store_true", "help": "Also approve all that follows, until the run next halts."},
    "--chain": {"action": "store_true", "help": "Include the runs that it follows."},
    "--overwrite": {"action": "store_true", "help": "Replace the file if it exists."},
    "--older-than": {"default": "30d", "metavar": "AGE", "help": "Since the run ended. Default: 30d."},
    "--dry-run": {"action": "store_true", "help": "Only say how much that would free."},
    "--json": {"action": "store_true", "help": "Write only JSON to stdout."},
}
_SETTINGS: dict[str, dict[str, Any]] = {"stream": {"nargs": "?", "const": "on"}, "allow": {"action": "append"}}


def _given(options: Arguments) -> SettingsSource:
    given = {name: value for name in DEFINITIONS if (value := getattr(options, name, None)) is not None}
    return SettingsSource(
        {name: ",".join(value) if isinstance(value, list) else value for name, value in given.items()}, spell=flag
    )


def _launch(options: Arguments) -> Launch:
    return Launch(config.load(_given(options)), Ownership({}), Terminal(with_answer=not options.json), restores=False)


def _find(options: Arguments) -> RunHandle:
    return handle_of(options.run, options.store)


def _verdict(found: RunHandle, options: Arguments) -> int:
    if options.json:
        print(json.dumps(export.attributes(Transcript.read(found.folder))))
    return found.status != "done"


def _confirm(found: RunHandle, options: Arguments, what: str) -> None:
    is_idle = not found.folder.has_owner and options.command is not stop
    advice = f" Nothing drives the run now; to go on: jazz-nb resume {found.id}" if is_idle else ""
    print(json.dumps({"id": found.id, "status": found.status}) if options.json else what + advice)
