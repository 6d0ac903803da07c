"""What each audit event means for a step.

Python raises no event for three things that matter, so while a step runs they are *tapped* to raise one. `os.stat` is
behind every question of whether a file exists, or how large it is. `os.path.expanduser` is what a library calls on a
path before it hands that to native code. And the environment is an input like any file.
"""

import os
import re
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from jazz_nb.analysis import shell_lines, sql, web
from jazz_nb.common import platforms
from jazz_nb.common.formatting import one_line, printable
from jazz_nb.common.swap import SharedSwaps
from jazz_nb.masking import in_files, in_tables
from jazz_nb.masking.secrets import mask, masker
from jazz_nb.observe.audit import clients, files
from jazz_nb.observe.audit.callers import Callers
from jazz_nb.observe.audit.files import entry_at, target_of
from jazz_nb.observe.audit.records import could_be_a_path, is_pattern, paths_in, paths_matching
from jazz_nb.observe.audit.step import Audit
from jazz_nb.record.changes import NETWORK, PROCESS
from jazz_nb.record.hazards import Hazard, read_of
from jazz_nb.values import handles

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

_NATIVE = ("polars", "pyarrow")  # they open files themselves, and say in a function's name whether they write
_WRITER = re.compile(r"(^|\.)_?(write_|sink_|to_(parquet|feather|orc))|Writer\.")
_OTHER_WRITER = re.compile(r"(^|\.)_?(save|to_(file|hdf|netcdf))")
_SERVER = re.compile(r"(?!file:)\w+://(?:[^/]*@)?([^/?]+)")

LONGEST_QUOTE = 100

_SHELL = re.compile(r"(\S*/)?(ba|da|z)?sh")

STAT = "jazz_nb.stat"
PATH = "jazz_nb.path"
ENVIRONMENT = "jazz_nb.environment"

_stat = os.stat
_expanduser = os.path.expanduser
_get_variable = type(os.environ).__getitem__


# Files, folders and the environment


def _on_open(audit: Audit, callers: Callers, path: Any, mode: str | None, flags: int) -> None:
    if isinstance(path, int):
        return
    is_read = not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL)
    if is_read and (mode or os.path.isfile(path)) and not audit.is_scratch(path):  # `os.open` may start at any folder
        audit.reads.note(path, place=callers.place)
        in_files.notice(path)
    if flags & WRITING:
        audit.change(callers, target_of(path))


def _on_list(audit: Audit, callers: Callers, path: Any) -> None:
    if not (isinstance(path, int) or callers.is_library_cache or callers.include("glob")):  # a glob has its own event
        audit.reads.note(path or os.curdir, suffix=os.sep, place=callers.place)


def _on_scan(audit: Audit, callers: Callers, path: Any) -> None:
    if callers.modules[:1] != ["pathlib"] or sys.version_info >= (3, 13):  # before, pathlib scans only to glob
        _on_list(audit, callers, path)
    if callers.origin and not callers.frames and not isinstance(path, int):  # the code itself gets the entries
        audit.reads.note(path or os.curdir, files.TIME, os.sep)  # an entry's own `stat` raises no event


def _on_glob(audit: Audit, callers: Callers, pattern: Any, recursive: bool, root: Any, *_: object) -> None:
    audit.reads.note(Path(root or "", os.fsdecode(pattern)), files.GLOB, place=callers.place)


def _on_path_glob(audit: Audit, callers: Callers, root: Path, pattern: str) -> None:
    _on_glob(audit, callers, pattern, True, root)


def _on_path_rglob(audit: Audit, callers: Callers, root: Path, pattern: str) -> None:
    _on_glob(audit, callers, f"**/{pattern}", True, root)


def _on_stat(audit: Audit, callers: Callers, path: Any) -> None:
    if isinstance(path, int) or not callers.are_only("genericpath", "pathlib") or callers.origin is None:
        return
    asked = " ".join(callers.functions)
    if re.search("exists|is_?(file|dir)", asked):
        audit.reads.note(path, files.PRESENCE, place=callers.place)
    elif not re.search("glob|resolve|same", asked):
        audit.reads.note(path, files.TIME, place=callers.place)


def _on_path(audit: Audit, callers: Callers, path: Any) -> None:
    """A library is about to use a path, perhaps in native code."""
    path = os.fsdecode(path)
    is_native = callers.include(*_NATIVE)
    if is_native and (server := _SERVER.match(path)):
        _use_network(audit, callers, server[1])
    if not could_be_a_path(path) or audit.is_scratch(path):
        return
    if (is_native or callers.include("pandas")) and any(map(_WRITER.search, callers.functions)):
        audit.change(callers, target_of(path), deep=True)
        return
    audit.records.watch(path, is_target=any(map(_OTHER_WRITER.search, callers.functions)))
    if is_native:
        audit.reads.note_source(path)
        in_files.notice(path)


def _on_sqlite(audit: Audit, callers: Callers, database: Any) -> None:
    path = os.fsdecode(database)
    options = ""
    if path.startswith("file:"):
        _, _, path, options, _ = urlsplit(path)
        path = unquote(path)
    if path in ("", ":memory:") or "mode=memory" in options or not audit.files.key(path):
        return
    if os.path.exists(path):
        audit.use_database(path)
        in_tables.notice_sqlite(path)
    elif "mode=r" not in options or "mode=rwc" in options:
        audit.change(callers, target_of(path))


def _on_variable(audit: Audit, callers: Callers, name: Any) -> None:
    is_asked_for = callers.origin and callers.are_only("os", "collections", "_collections_abc")
    if is_asked_for and name not in audit.variables_set and name not in masker().known.values():
        audit.reads.note_key(files.ENVIRONMENT + name)


def _on_set_variable(audit: Audit, callers: Callers, name: Any, *_: object) -> None:
    audit.variables_set.add(os.fsdecode(name))


def _on_chdir(audit: Audit, callers: Callers, path: Any) -> None:
    audit.reads.catch_up()


def _on_write(audit: Audit, callers: Callers, path: Any, *_: object) -> None:
    if not isinstance(path, int):
        audit.change(callers, target_of(path))


def _on_mkdir(audit: Audit, callers: Callers, path: Any, mode: int, folder: int) -> None:
    if not os.path.lexists(entry := entry_at(path, folder)):
        audit.change(callers, entry, into="folder")


def _on_remove(audit: Audit, callers: Callers, path: Any, folder: int | None = None) -> None:
    is_within_rmtree = callers.modules[:1] == ["shutil"] and folder not in (None, -1)  # which has an event of its own
    if not is_within_rmtree and os.path.lexists(entry := entry_at(path, folder)):
        audit.change(callers, entry, into="absent", deep=True)


def _on_rename(
    audit: Audit, callers: Callers, source: Any, target: Any, source_folder: int, target_folder: int
) -> None:
    old, new = entry_at(source, source_folder), entry_at(target, target_folder)
    if (
        old != new
        and old.casefold() == new.casefold()
        and (listed := platforms.as_listed(old)) == platforms.as_listed(new)
    ):
        audit.change(callers, listed)
        audit.records.mark_respelled(listed)
    elif os.path.lexists(old):
        audit.change(callers, old, into="absent", deep=True)
        audit.change(callers, new, deep=True)


def _on_copy(audit: Audit, callers: Callers, source: Any, target: Any, *_: object) -> None:
    """Windows copies a file without opening it in Python."""
    _on_open(audit, callers, source, "rb", os.O_RDONLY)
    _on_write(audit, callers, target)


def _on_symlink(audit: Audit, callers: Callers, source: Any, target: Any, folder: int) -> None:
    audit.change(callers, entry_at(target, folder))


def _on_link(audit: Audit, callers: Callers, source: Any, target: Any, source_folder: int, target_folder: int) -> None:
    audit.change(callers, entry_at(target, target_folder))
    audit.change(callers, entry_at(source, source_folder))  # it can be written under the new name from now on


def _on_temporary(audit: Audit, callers: Callers, path: Any) -> None:
    audit.site.scratch.add(entry := entry_at(path))
    if audit.files.is_at_home(entry) and not audit.files.home.samefile(tempfile.gettempdir()):
        copies = audit.records.back_up(entry)  # so that it is named, if it is left behind
        audit.records.mark_written(entry, copies, deep=True)


# Processes and sockets


def note_script(audit: Audit, script: str) -> None:
    """Note the body of a `%%bash` cell, which has passed the gate. Its event will show only a shell being started."""
    audit.has_script = True
    _note_command(audit, script)


def _on_popen(audit: Audit, callers: Callers, program: Any, arguments: Any, folder: Any, *_: object) -> None:
    words = platforms.as_bash_words(arguments) if isinstance(arguments, str) else arguments  # one text on Windows
    _on_command(audit, callers, _line_of(words), folder)


def _on_spawn(audit: Audit, callers: Callers, *arguments: Any) -> None:
    if not callers.include("subprocess"):  # which has an event of its own
        _on_command(audit, callers, _line_of(next((each for each in arguments if isinstance(each, list | tuple)), ())))


def _on_fork(audit: Audit, callers: Callers) -> None:
    words = callers.local("ptyprocess.ptyprocess", "argv")  # that is how IPython runs `!command`
    _on_command(audit, callers, _line_of(words or ()))


def _on_kill(audit: Audit, callers: Callers, process: int, signal: int) -> None:
    if signal and not callers.include("subprocess", "ptyprocess", "multiprocessing", "asyncio"):  # their own children
        _on_command(audit, callers, f"kill -{int(signal)} {process}")


def _on_command(audit: Audit, callers: Callers, line: Any, folder: Any = None) -> None:
    line = os.fsdecode(line)
    if callers.is_library_helper or (audit.has_script and _SHELL.fullmatch(line)):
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
    return Hazard(kind="command", subject=line, reason=f"runs {_quoted(line)}" if line else "starts a process")


def _quoted(text: str) -> str:
    return printable(one_line(text, LONGEST_QUOTE))


def _note_command(audit: Audit, line: str, folder: str = os.curdir) -> None:
    in_files.notice_command(line, folder)
    words = [os.path.expanduser(word) for word in shell_lines.words(line) if could_be_a_path(word)]
    paths = [os.path.normpath(os.path.join(folder, word)) for word in words if not word.startswith("-")]
    audit.sources |= dict.fromkeys(hosts := shell_lines.hosts_read(line))
    audit.reads.note_unchecked(PROCESS)
    if hosts or (line and shell_lines.only_looks(line)):
        _note_look(audit, line, paths, folder)
        return
    audit.records.ran_a_command = True
    for path in {*paths, *(os.path.join(folder, quoted) for quoted in paths_in(words))}:
        audit.records.watch(path, is_given=True)
    for word in filter(could_be_a_path, shell_lines.destinations(line)):
        audit.records.watch(os.path.join(folder, os.path.expanduser(word)), is_target=True)
    audit.note_effect(_hazard_of(line))


def _note_look(audit: Audit, line: str, paths: list[str], folder: str) -> None:
    """Note the files that a look names. If that is the whole working folder, only its listing is fingerprinted."""
    present = {path for path in paths if os.path.exists(path) or (is_pattern(path) and any(paths_matching(path)))}
    around = {path for path in present if audit.files.home.is_relative_to(os.path.abspath(path))}
    for path in (present | paths_in(paths)) - around:
        audit.reads.note_source(path)
    audit.reads.catch_up()
    if around or (not present and re.match(r"\s*(ls|find)\b", line)):
        audit.reads.note(folder, suffix=os.sep)


def _on_resolve(audit: Audit, callers: Callers, host: Any, *_: object) -> None:
    audit.host = os.fsdecode(host)


def _on_connect(audit: Audit, callers: Callers, socket: object, address: Any) -> None:
    if callers.modules[:1] == ["socket"] and callers.functions[0] in platforms.SOCKET_PAIRS:
        return
    is_internet = isinstance(address, tuple)
    _use_network(audit, callers, f"{audit.host or address[0]}:{address[1]}" if is_internet else os.fsdecode(address))


def _on_send(audit: Audit, callers: Callers, connection: Any, data: object) -> None:
    _use_network(audit, callers, f"{connection.host}:{connection.port}")


def _use_network(audit: Audit, callers: Callers, address: str) -> None:
    """A socket is an effect of its own, unless it carries a request or a statement that has been judged."""
    is_sending_a_request = "HTTPConnection._send_output" in callers.functions
    if not (
        clients.is_judged() or is_sending_a_request or callers.is_library_helper or _is_database_traffic(audit, callers)
    ):
        _reach(audit, callers, address, "connects to")


def _reach(audit: Audit, callers: Callers, address: str, does: str) -> None:
    hazard = Hazard(kind="network", subject=printable(address), reason=printable(f"{does} {address}"))
    audit.require(callers, hazard)
    audit.reads.note_unchecked(NETWORK)
    audit.note_effect(hazard)


def _is_database_traffic(audit: Audit, callers: Callers) -> bool:
    """Some drivers of databases send their queries, and fetch their rows, by POST."""
    return audit.uses_a_server and any(handles.is_in(module, handles.SERVERS) for module in callers.modules)


# Requests and statements


def _on_request(audit: Audit, callers: Callers, method: str, host: str) -> None:
    if _is_database_traffic(audit, callers):
        return
    if method in web.READING_METHODS:
        audit.read(callers, read_of("get", printable(host)))
    else:
        _reach(audit, callers, host, f"sends a {method} to")


def _on_query(audit: Audit, callers: Callers, source: str, client: object) -> None:
    if source:
        audit.read(callers, read_of("select", source))
        audit.use_server(client)


def _on_statement(audit: Audit, callers: Callers, source: str, client: object, text: str) -> None:
    quote = _quoted(mask(text[: 10 * LONGEST_QUOTE]))
    audit.change_database(callers, Hazard(kind="sql", subject=sql.verb(text) or "", reason=f"runs the SQL {quote}"))
    if source:
        audit.use_server(client)


HANDLERS: dict[str, Callable[..., None]] = {
    "open": _on_open,
    "os.listdir": _on_list,
    "os.scandir": _on_scan,
    "glob.glob/2": _on_glob,
    "pathlib.Path.glob": _on_path_glob,
    "pathlib.Path.rglob": _on_path_rglob,
    STAT: _on_stat,
    PATH: _on_path,
    ENVIRONMENT: _on_variable,
    "sqlite3.connect": _on_sqlite,
    "os.chdir": _on_chdir,
    **dict.fromkeys(("os.putenv", "os.unsetenv"), _on_set_variable),
    **dict.fromkeys(("os.truncate", "os.chmod", "os.chown", "os.utime"), _on_write),
    "os.mkdir": _on_mkdir,
    **dict.fromkeys(("os.remove", "os.rmdir", "shutil.rmtree"), _on_remove),
    "os.rename": _on_rename,
    "_winapi.CopyFile2": _on_copy,
    "os.symlink": _on_symlink,
    "os.link": _on_link,
    **dict.fromkeys(("tempfile.mkstemp", "tempfile.mkdtemp"), _on_temporary),
    "subprocess.Popen": _on_popen,
    "os.system": _on_command,
    **dict.fromkeys(("os.posix_spawn", "os.spawn", "os.exec"), _on_spawn),
    **dict.fromkeys(("os.fork", "os.forkpty"), _on_fork),
    **dict.fromkeys(("os.kill", "os.killpg"), _on_kill),
    "socket.getaddrinfo": _on_resolve,
    **dict.fromkeys(("socket.connect", "socket.sendto"), _on_connect),
    "http.client.send": _on_send,
    clients.REQUEST: _on_request,
    clients.QUERY: _on_query,
    clients.STATEMENT: _on_statement,
}


# The taps. After `from os import stat`, a snapshot refers to one by its name, so the names have to stay.


def stat(path: Any, **options: Any) -> os.stat_result:
    sys.audit(STAT, path)
    return _stat(path, **options)


def expanduser(path: Any) -> Any:
    expanded = _expanduser(path)
    sys.audit(PATH, expanded)
    return expanded


def _tapped_variable(environment: Any, name: str) -> Any:
    sys.audit(ENVIRONMENT, name)
    return _get_variable(environment, name)


TAPS = SharedSwaps(
    (os, "stat", stat),
    *platforms.PORTABLE_CHECKS,
    (os.path, "expanduser", expanduser),
    (type(os.environ), "__getitem__", _tapped_variable),
)

for _abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):  # shutil looks `os.stat` up there
    if _stat in _abilities:
        _abilities.add(stat)
