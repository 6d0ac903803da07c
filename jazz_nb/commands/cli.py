"""The `jazz-nb` command. It exits with 0 on success, 1 for a run that is not done or a fault, and 2 for misuse."""

import argparse
import io
import json
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

from jazz_nb.commands import doctor, table
from jazz_nb.commands.table import Option
from jazz_nb.common.decoding import decode
from jazz_nb.common.errors import FileTaken, JazzError, StoreError, UnknownRun, UsageError, closest
from jazz_nb.common.formatting import plural, printable
from jazz_nb.handle import RunHandle
from jazz_nb.launch import Launch
from jazz_nb.loop.request import RunRequest, Wording
from jazz_nb.observe.ownership import Ownership
from jazz_nb.run import Run, handle_of, transcripts
from jazz_nb.settings import config, parse
from jazz_nb.settings.definitions import DEFINITIONS, flag
from jazz_nb.settings.precedence import SettingsSource
from jazz_nb.settings.syntax import CLI
from jazz_nb.store.gc import collect
from jazz_nb.store.inbox import Scope
from jazz_nb.views import export, text
from jazz_nb.views.controls import question_of
from jazz_nb.views.live import Terminal
from jazz_nb.views.transcript import Transcript

TOUR = "jazz_nb_tour.ipynb"
Arguments = argparse.Namespace


def run(options: Arguments) -> int:
    request = _read_stdin() if options.prompt == "-" else options.prompt
    return _verdict(_launch(options).start(RunRequest(Wording.of(request), options.name)), options)


def resume(options: Arguments) -> int:
    return _verdict(_launch(options).resume(_find(options)), options)


def runs(options: Arguments) -> None:
    found = transcripts(options.store)
    brief = ({key: value for key, value in export.attributes(each).items() if key != "messages"} for each in found)
    print(json.dumps(list(brief)) if options.json else text.runs(found))


def show(options: Arguments) -> None:
    transcript = Transcript.read(_find(options).folder)
    print(json.dumps(export.attributes(transcript)) if options.json else text.whole(transcript))


def steer(options: Arguments) -> None:
    found = _find(options)
    found.control.steer(options.text)
    _confirm(found, options, "The agent will be told.")


def stop(options: Arguments) -> None:
    found = _find(options)
    found.control.stop()
    _confirm(found, options, "It is stopping." if found.status in ("running", "awaiting_approval") else "It has ended.")


def approve(options: Arguments) -> None:
    found = _find(options)
    found.control.approve(options.step, _scope(found, options))
    _confirm(found, options, "Approved.")


def deny(options: Arguments) -> None:
    found = _find(options)
    found.control.deny(options.step, options.note)
    _confirm(found, options, "Denied.")


def export_(options: Arguments) -> None:
    run, transcript = Run(_find(options)), "steps" if options.transcript is None else options.transcript
    path = run.export(options.file, chain=options.chain, overwrite=options.overwrite, transcript=transcript)
    print(json.dumps({"path": str(path)}) if options.json else f"Wrote {path}")


def gc(options: Arguments) -> None:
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
    checks = doctor.examine(_given(options), options.ask, lambda text: print(text, file=sys.stderr, flush=True))
    print(json.dumps(list(map(asdict, checks))) if options.json else doctor.table(checks))
    return any(check.verdict == "problem" for check in checks)


def lab(arguments: Sequence[str]) -> None:
    packaged = Path(__file__).parents[1] / "tour.ipynb"
    try:
        if not Path(TOUR).exists():  # an earlier copy may hold the user's work
            shutil.copyfile(packaged if packaged.exists() else packaged.parents[1] / "notebooks/tour.ipynb", TOUR)
    except OSError as error:
        raise StoreError(
            f"The tour cannot be copied here ({error.strerror}). Go to a folder that you can write to."
        ) from None
    from jupyterlab.labapp import main as jupyterlab

    jupyterlab([f"--LabApp.default_url=/lab/tree/{TOUR}", *arguments])  # type: ignore[no-untyped-call]


def _read_stdin() -> str:
    """On Windows, Python would take any file for one in the system's code page."""
    found = decode(data := sys.stdin.buffer.read())
    has_code_page = not found.is_certain and sys.stdin.encoding != "utf-8"
    return (data.decode(sys.stdin.encoding, "replace") if has_code_page else found.text).replace("\r\n", "\n")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # redirected on Windows, it has a code page that lacks most characters
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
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


_HANDLERS: dict[str, Callable[[Arguments], int | None]] = {
    handler.__name__.rstrip("_"): handler
    for handler in (run, runs, show, resume, steer, stop, approve, deny, export_, gc, doctor_)
}
# What argparse has to know beyond the table of commands.
_PARSING: dict[str, dict[str, Any]] = {
    "note": {"nargs": "?", "default": ""},
    "step": {"type": int},
    "older_than": {"default": table.GC_AGE},
    "stream": {"nargs": "?", "const": "on"},
    "allow": {"action": "append"},
}
_JSON = Option("json", "", "Write only JSON to stdout.")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="jazz-nb", description=__doc__)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, command in table.commands_in("cli").items():
        own = subparsers.add_parser(name, help=command.summary, description=command.summary, allow_abbrev=False)
        for argument in command.arguments:
            own.add_argument(argument, help=table.ARGUMENTS[argument], **_PARSING.get(argument, {}))
        options = [_JSON, *command.options_in("cli").values()]
        for option in options:
            own.add_argument(flag(option.name), help=option.meaning.replace("%", "%%"), **_parsing(option))
        own.set_defaults(command=_HANDLERS.get(name), flags=[flag(option.name) for option in options])
    return parser


def _parsing(option: Option) -> dict[str, Any]:
    if option.name in table.SHORTHANDS:  # it and its setting share a place, so the later one wins
        setting, value = table.SHORTHANDS[option.name]
        return {"action": "store_const", "dest": setting, "const": value}
    if not option.takes:
        return {"action": "store_true"}
    return {"metavar": option.takes, **_PARSING.get(option.name, {})}


def _given(options: Arguments) -> SettingsSource:
    values = {name: value for name, value in vars(options).items() if name in DEFINITIONS and value is not None}
    given = {name: ",".join(value) if isinstance(value, list) else value for name, value in values.items()}
    return SettingsSource(given, spell=flag)


def _launch(options: Arguments) -> Launch:
    terminal = Terminal(with_answer=not options.json)
    return Launch(config.load(_given(options)), Ownership({}), terminal, restores=False, syntax=CLI)


def _find(options: Arguments) -> RunHandle:
    return handle_of(options.run, options.store)


def _scope(found: RunHandle, options: Arguments) -> Scope:
    if not options.variables:
        return "rest" if options.rest else "once"
    if options.rest:
        raise UsageError("--variables and --rest are two answers. Give one of them.")
    question = question_of(found.state)
    if question and not question.variables:
        raise UsageError(f"Step {question.step} does not ask about variables. Approve it without --variables.")
    return "variables"


def _verdict(found: RunHandle, options: Arguments) -> int:
    if options.json:
        print(json.dumps(export.attributes(Transcript.read(found.folder))))
    if advice := CLI.to_raise_the_cap(found.id, found.status):
        print(advice, file=sys.stderr)
    return found.status != "done"


def _confirm(found: RunHandle, options: Arguments, what: str) -> None:
    is_idle = not found.folder.has_owner and options.command is not stop
    advice = f" Nothing drives the run now; to go on: {CLI.resume.format(found.id)}" if is_idle else ""
    print(json.dumps({"id": found.id, "status": found.status}) if options.json else what + advice)
