"""What each audit event about a process or a socket means for a step."""

import os
import re
import shlex
from collections.abc import Callable, Iterable
from typing import Any

from jazz_nb.core import shell_lines
from jazz_nb.core.changes import NETWORK, PROCESS
from jazz_nb.core.formatting import one_line, printable
from jazz_nb.core.hazards import Hazard
from jazz_nb.kernel.audit import named
from jazz_nb.kernel.audit.hook import Callers
from jazz_nb.kernel.audit.step import Audit
from jazz_nb.runtime.secrets import mask

LONGEST_QUOTE = 100

_SHELL = re.compile(r"(\S*/)?(ba|da|z)?sh")


def note_script(audit: Audit, script: str) -> None:
    """Note the body of a `%%bash` cell, which has passed the gate. Its event will show only a shell being started."""
    audit.has_script = True
    _note_command(audit, script)


def _on_popen(audit: Audit, callers: Callers, program: Any, arguments: Any, folder: Any, *_: object) -> None:
    words = [arguments] if isinstance(arguments, str | bytes | os.PathLike) else arguments
    _on_command(audit, callers, _line_of(words), folder)


def _on_spawn(audit: Audit, callers: Callers, *arguments: Any) -> None:
    if not callers.include("subprocess"):  # which has an event of its own
        _on_command(audit, callers, _line_of(next((each for each in arguments if isinstance(each, list | tuple)), ())))


def _on_fork(audit: Audit, callers: Callers) -> None:
    words = callers.local("ptyprocess.ptyprocess", "argv")  # that is how IPython runs `!command`
    _on_command(audit, callers, _line_of(words or ()))


def _on_kill(audit: Audit, callers: Callers, process: int, signal: int) -> None:
    if signal and not callers.include("subprocess", "ptyprocess", "multiprocessing", "asyncio"):  # ending their own
        _on_command(audit, callers, f"kill -{int(signal)} {process}")


def _on_command(audit: Audit, callers: Callers, line: Any, folder: Any = None) -> None:
    line = os.fsdecode(line)
    if callers.are_housekeeping or (audit.has_script and _SHELL.fullmatch(line)):
        return
    if not (line and shell_lines.only_looks(line)):
        audit.require(callers, _hazard_of(line))
    _note_command(audit, line, os.fsdecode(folder or os.curdir))


def _line_of(arguments: Iterable[Any]) -> str:
    match [os.fsdecode(argument) for argument in arguments]:
        case [shell, "-c", line] if _SHELL.fullmatch(shell):
            return line
        case words:
            return shlex.join(words)


def _hazard_of(line: str) -> Hazard:
    line = mask(line).encode(errors="replace").decode()
    reason = f"runs {printable(one_line(line, LONGEST_QUOTE))}" if line else "starts a process"
    return Hazard(kind="command", subject=line, reason=reason)


def _note_command(audit: Audit, line: str, folder: str = os.curdir) -> None:
    words = [os.path.expanduser(word) for word in shell_lines.words(line) if named.is_plausible(word)]
    paths = [os.path.normpath(os.path.join(folder, word)) for word in words if not word.startswith("-")]
    if line and shell_lines.only_looks(line):
        _note_look(audit, line, paths, folder)
        return
    audit.may_write_unseen = True
    audit.reads.note_unchecked(PROCESS)
    for path in paths:
        audit.suspect(path)
    audit.note_effect(_hazard_of(line))


def _note_look(audit: Audit, line: str, paths: list[str], folder: str) -> None:
    """Note what a command reads. All of the working folder is too much to fingerprint for a look around."""
    present = {path for path in paths if os.path.exists(path) or (named.is_pattern(path) and any(named.matches(path)))}
    around = {path for path in present if audit.files.home.is_relative_to(os.path.abspath(path))}
    for path in (present | named.paths_in(paths)) - around:
        audit.reads.note_source(path)
    audit.reads.catch_up()
    if around or (not present and re.match(r"\s*(ls|find)\b", line)):
        audit.reads.note(folder, suffix=os.sep)
    names_its_inputs = present and not around and all(map(audit.files.key, present))
    if not (line.strip() == "ls" or (names_its_inputs and shell_lines.reads_only_what_it_names(line))):
        audit.reads.note_unchecked(PROCESS)


def _on_resolve(audit: Audit, callers: Callers, host: Any, *_: object) -> None:
    audit.host = os.fsdecode(host)


def _on_connect(audit: Audit, callers: Callers, socket: object, address: Any) -> None:
    is_internet = isinstance(address, tuple)
    use_network(audit, callers, f"{audit.host or address[0]}:{address[1]}" if is_internet else os.fsdecode(address))


def _on_send(audit: Audit, callers: Callers, connection: Any, data: object) -> None:
    use_network(audit, callers, f"{connection.host}:{connection.port}")


def use_network(audit: Audit, callers: Callers, address: str) -> None:
    if not callers.are_housekeeping:
        hazard = Hazard(kind="network", subject=printable(address), reason=f"connects to {printable(address)}")
        audit.require(callers, hazard)
        audit.reads.note_unchecked(NETWORK)
        audit.note_effect(hazard)


HANDLERS: dict[str, Callable[..., None]] = {
    "subprocess.Popen": _on_popen,
    "os.system": _on_command,
    **dict.fromkeys(("os.posix_spawn", "os.spawn", "os.exec"), _on_spawn),
    **dict.fromkeys(("os.fork", "os.forkpty"), _on_fork),
    **dict.fromkeys(("os.kill", "os.killpg"), _on_kill),
    "socket.getaddrinfo": _on_resolve,
    **dict.fromkeys(("socket.connect", "socket.sendto"), _on_connect),
    "http.client.send": _on_send,
}
