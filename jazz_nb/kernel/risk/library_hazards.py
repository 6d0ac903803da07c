"""The hazards of a call into a library, given what the tables say that it does."""

import posixpath
import re
import shlex
import tempfile
from itertools import islice, product
from pathlib import Path

from jazz_nb.core import shell_lines, sql
from jazz_nb.core.hazards import TOOL_REASON, HazardKind
from jazz_nb.core.programs import UNKNOWN_ARGUMENT
from jazz_nb.kernel.risk import containers, objects
from jazz_nb.kernel.risk.findings import Findings
from jazz_nb.kernel.risk.libraries import Behaviour
from jazz_nb.kernel.risk.values import CONTAINERS, HOLE, MOST_TEXTS, Args, Guess, settled, text

_PATHS = (
    *("path", "path_or_buf", "path_or_buffer", "filepath_or_buffer", "file", "filename", "file_name", "filepath"),
    *("fname", "fp", "f", "fid", "buf", "io", "source", "excel_writer", "where", "out_file", "outfile", "store"),
    *("dst", "sink", "root_path", "base_dir", "location", "name", "url", "uri", "target", "filename_or_obj"),
)
_URL = re.compile(rf"(?!file:)[\w+:{HOLE}]+://")
_IN_PROCESS_URL = re.compile(r"(sqlite|duckdb)(\+\w+)?://(?!/md:)")
_SPARES_A_FILE = re.compile(r"\.(close|flush|load\w*|read\w*|seek|tell)$")
_ADDED_SUFFIXES = {"numpy.save": ".npy", "numpy.savez": ".npz", "numpy.savez_compressed": ".npz"}


def note(findings: Findings, name: str, behaviour: Behaviour, arguments: Args) -> None:
    add = findings.add
    subject = arguments.get(behaviour.at, *_PATHS)
    match behaviour.operation:
        case "change" if changed := arguments.get(behaviour.at, "x", "a", "dst"):
            findings.change(changed)
        case "read" if subject:
            _read(findings, *(containers.contents(subject) if subject.family == "list" else subject).spellings)
        case "open" if _opens_to_write(arguments.get(behaviour.at, "mode"), by_default=name.endswith("memmap")):
            written(findings, arguments.get(0, *_PATHS) or text(), behaviour.unseen)
        case "write" | "store" if name.endswith((".mkdir", ".makedirs")):
            _each_path(findings, subject or text(), "write", "makes the folder {}")
        case "write" if subject:
            written(findings, _with_suffix(subject, name, arguments), behaviour.unseen)
        case "store":
            written(findings, _in_folder(subject or text(), name, arguments), behaviour.unseen)
        case "delete":
            _each_path(findings, subject or text(), "delete", "deletes {}", behaviour.unseen)
        case "move":
            _each_path(findings, arguments.get(0, "src") or text(), "delete", "moves {}")
            written(findings, _in_folder(arguments.get(1, "dst", "target") or text(), name, arguments))
        case "command":
            command = arguments.get(0, "args", "cmd", "command") or text()
            run(findings, *_lines(command, through_shell=behaviour.at is None or arguments.is_set("shell")))
        case "process":
            add("command", "", f"starts or stops a process with {name}")
        case "connect" if connects_to_server(name, behaviour, arguments):
            add("sql", "", f"uses a database through {name}")
        case "connect" if name.startswith("duckdb.") and not arguments.is_set("read_only"):
            _created(findings, arguments.get(0, "database"))
        case "sql":
            _query(findings, name, arguments)
        case "database":
            add("sql", "", f"may change a database through {name}", unseen=True)
        case "network":
            urls = [url for value in arguments for url in value.texts if _URL.match(url)]
            host = re.search(r"://([\w.-]+)", _public(urls[0])) if urls else None
            add("network", name, "uses the network through {}" + (f" ({host[1]})" if host else ""))
        case "unpickle":
            add("escape", name, "loads a pickle with {}, which can run any code")
        case "evaluate":
            add("escape", name.removeprefix("builtins."), "runs code that cannot be seen, through {}")
        case "configure":
            add("escape", name, "changes the whole kernel with {}")
        case "tool":
            add("tool", name.partition(".")[2], TOOL_REASON)
        case "unknown":
            _unknown(findings, name, arguments)
    if behaviour.operation not in ("inspect", "copy"):
        _options(findings, name, arguments)


def _options(findings: Findings, name: str, arguments: Args) -> None:
    """Note the arguments that mean the same in every library."""
    for value in arguments:
        if value.family == "file" and objects.is_writable(value.live) and not _SPARES_A_FILE.search(name):
            written(findings, value)
    for keyword, value in arguments.keywords.items():
        if keyword == "out":
            findings.change(containers.contents(value) if value.family == "tuple" else value)
        elif keyword == "buf" or (name, keyword) == ("logging.basicConfig", "filename"):
            written(findings, value)
        elif (name, keyword) == ("numpy.load", "allow_pickle") and value.may_be_true:
            note(findings, name, Behaviour("unpickle"), Args())


def _unknown(findings: Findings, name: str, arguments: Args) -> None:
    """Observation sees what pure Python does outside, and sees a variable change only when it is too late to ask."""
    inner = [containers.contents(value) for value in arguments if value.family in CONTAINERS]
    mutable = [value for value in (*arguments, *inner) if value.family != "tuple"]
    if handed := findings.users_among(mutable):
        findings.add("unknown", name, f"hands your variable {handed[0]} to {{}}, which cannot be judged")
    elif objects.is_native(name.partition(".")[0]):
        findings.add("unknown", name, "calls {}, whose native code cannot be judged")


# Files


def temporary_path() -> str:
    return posixpath.join(tempfile.gettempdir(), "tmp________")


def _is_temporary(path: str) -> bool:
    """Whether `tempfile` made it, or a folder that it is in, other than the one that the user works in."""
    made = re.match(re.escape(tempfile.gettempdir()) + r"/tmp\w{8}", posixpath.normpath(path))
    return bool(made and not str(Path.cwd()).startswith(made[0]))


def _each_path(findings: Findings, paths: Guess, kind: HazardKind, reason: str, unseen: bool = False) -> None:
    for path in paths.spellings:
        if _URL.match(path):
            findings.add("network", _public(path), "changes {} over the network")
        elif path != "/dev/null" and not _is_temporary(path):
            findings.add(kind, path, reason, unseen)


def written(findings: Findings, target: Guess, unseen: bool = False) -> None:
    if target.family == "file":
        path = objects.static(target.live, "name")
        _each_path(findings, text(path) if type(path) is str else text(), "write", "writes the file {}", unseen=True)
    elif target.family in ("buffer", "archive"):
        findings.change(target)
    elif target.constant is not None and not target.names:  # such as `sys.stdout`
        _each_path(findings, target, "write", "writes the file {}", unseen)


def _opens_to_write(mode: Guess | None, by_default: bool) -> bool:
    if mode is None:
        return by_default
    return any(set(spelling.partition(":")[0]) & set("wax+") for spelling in mode.spellings)


def _with_suffix(target: Guess, name: str, arguments: Args) -> Guess:
    """Return the file that is written by a function that completes its name."""
    if not target.texts:
        return target
    if suffix := _ADDED_SUFFIXES.get(name):
        return text(*(path.removesuffix(suffix) + suffix for path in target.texts))
    if name.endswith(".savefig") and "format" not in arguments.keywords:
        return text(*(path if posixpath.splitext(path)[1] else f"{path}.png" for path in target.texts))
    return target


def _in_folder(target: Guess, name: str, arguments: Args) -> Guess:
    """Return the file that is written by a function that may be given its folder."""
    if name not in ("shutil.copy", "shutil.copy2", "shutil.move"):
        return target
    pairs = product(target.spellings, map(posixpath.basename, arguments.first.spellings))
    return text(*(posixpath.join(path, file) if posixpath.isdir(path) else path for path, file in pairs))


def _read(findings: Findings, *sources: str) -> None:
    for url in filter(_URL.match, sources):
        findings.add("network", _public(url), "reads {} over the network")


def _public(url: str) -> str:
    """Return it without the parts that hold passwords and tokens, since a hazard is stored."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", url)


# Commands


def run(findings: Findings, *lines: str) -> None:
    """A hole in a look is taken to be harmless, since the whole line is seen before it starts."""
    for line in lines:
        if not shell_lines.only_looks(line.replace(HOLE, "1").replace(UNKNOWN_ARGUMENT, "1")):
            findings.add("command", line.strip(), "runs {}")


def _lines(command: Guess, through_shell: bool) -> tuple[str, ...]:
    if command.family not in ("list", "tuple") or not command.entries:
        return command.spellings
    words = [*map(settled, command.entries.values()), *([text()] if command.held else [])]
    if through_shell:  # which takes only the first item of a list for its command
        return words[0].spellings
    choices = list(islice(product(*(word.spellings for word in words)), MOST_TEXTS + 1))
    if len(choices) > MOST_TEXTS:
        choices = [tuple(word.texts[0] if len(word.texts) == 1 else HOLE for word in words)]
    return tuple(HOLE if HOLE in choice[0] else " ".join(map(_quoted, choice)) for choice in choices)


def _quoted(argument: str) -> str:
    return UNKNOWN_ARGUMENT if HOLE in argument else shlex.quote(argument)


# Databases


def connects_to_server(name: str, behaviour: Behaviour, arguments: Args) -> bool:
    address = arguments.get(0, "url", "database") or text()
    if name.endswith(".create_engine"):
        return not _is_in_process(address)
    return behaviour.makes == "server" or any(each.startswith(("md:", "motherduck:")) for each in address.texts)


def _is_in_process(database: Guess) -> bool:
    return database.family == "database" or all(map(_IN_PROCESS_URL.match, database.spellings))


def _created(findings: Findings, database: Guess | None) -> None:
    for path in database.texts if database else ():
        if path and HOLE not in path and not path.startswith(":") and not posixpath.exists(posixpath.expanduser(path)):
            _each_path(findings, text(path), "write", "creates the database {}", unseen=True)


def _query(findings: Findings, name: str, arguments: Args) -> None:
    """A reader takes the query and then the database. A method's first argument is the database itself."""
    is_reader = ".read_" in name
    database = (arguments.get(1, "con", "connection", "uri") if is_reader else arguments.first) or Guess()
    given = arguments.get(0 if is_reader else 1, "sql", "query", "statement", "operation", "sqlQuery", "table_name")
    for query in (given or text()).spellings:
        if given and given.family == "query":
            query = f"SELECT {HOLE}"
        elif is_reader and re.fullmatch(r"[\w.]+", query):
            query = f"SELECT * FROM {query}"
        if not sql.only_reads(query):
            findings.add("sql", query, "runs the SQL {}", unseen=True)
            for path in sql.files_written(query):
                written(findings, text(path), unseen=True)
        elif not _is_in_process(database):
            findings.add("sql", query, "runs the SQL {}")
        _read(findings, *sql.files_read(query))
