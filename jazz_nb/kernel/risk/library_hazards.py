"""The hazards of a call into a library, given what the tables say that it does."""

import re
import shlex
from itertools import islice, product

from jazz_nb.core.hazards import UNKNOWN_ARGUMENT, HazardKind
from jazz_nb.kernel.risk import items, objects
from jazz_nb.kernel.risk.findings import Judge
from jazz_nb.kernel.risk.libraries import Behaviour
from jazz_nb.kernel.risk.refs import (
    HOLE,
    MOST_TEXTS,
    NONE,
    TEXT,
    Args,
    Constant,
    Data,
    Named,
    Refs,
    Str,
    may_be_true,
    only,
    spellings,
)

_PATHS = (
    *("path", "path_or_buf", "path_or_buffer", "filepath_or_buffer", "file", "filename", "file_name", "filepath"),
    *("fname", "fp", "f", "fid", "buf", "io", "source", "excel_writer", "where", "out_file", "outfile", "store"),
    *("stream", "sink", "root_path", "base_dir", "name", "url", "uri", "target", "filename_or_obj"),
)
_URL = re.compile(rf"(?!file:)[\w+:{HOLE}]+://")


def note(judge: Judge, name: str, behaviour: Behaviour, arguments: Args) -> None:
    add = judge.findings.add
    subject = arguments.get(behaviour.at, "dst", *_PATHS)
    match behaviour.operation:
        case "read":
            _read(judge, subject)
        case "open":
            opened(judge, subject, arguments.get(2 if "memmap" in name else 1, "mode"), name.endswith("memmap"))
        case "write":
            written(judge, subject or (TEXT if name.endswith(".save") else ()))
        case "store" if name.endswith((".mkdir", ".makedirs")):
            each(judge, "write", subject, "makes the folder {}")
        case "store":
            written(judge, subject or TEXT)
        case "delete":
            each(judge, "delete", subject, "deletes {}")
        case "move":
            each(judge, "delete", arguments.get(0, "src"), "moves {}")
            written(judge, arguments.get(1, "dst", "target") or TEXT)
        case "command":
            # Position 1 marks the functions that take a list and a `shell` argument.
            through_shell = behaviour.at == 0 or may_be_true(arguments.get(None, "shell"))
            command = TEXT if "executable" in arguments.keywords else arguments.get(0, "args", "cmd", "command")
            _command(judge, command, through_shell)
        case "program":
            for line in _line([*arguments.positional, *([TEXT] if arguments.spread else [])]):
                add("command", line, "runs {}")
        case "process":
            add("command", "", f"starts or stops a process with {name}")
        case "sql":
            query = arguments.get(0, "sql", "query", "statement", "operation", "sqlQuery")
            each(judge, "sql", TEXT if name.endswith("_table") else query, "runs the SQL {}")
        case "connect" | "database":
            add("sql", "", f"uses a database through {name}")
        case "network":
            urls = [url for url in spellings(tuple(arguments)) if _URL.match(url)]
            add("network", name, f"uses the network through {{}}{_towards(urls)}")
        case "unpickle":
            add("escape", name, "loads a pickle with {}, which can run any code")
        case "evaluate":
            add("escape", name.removeprefix("builtins."), "runs code that cannot be seen, through {}")
        case "configure":
            add("escape", name, "changes the whole kernel with {}")
        case "unknown":
            add("unknown", name, "calls {}, which cannot be judged")
    _options(judge, name, arguments)
    if behaviour.operation not in ("inspect", "read", "copy"):
        written(judge, tuple(file for file in only(tuple(arguments), "file") if objects.is_writable(file.live)))


def _towards(urls: list[str]) -> str:
    host = re.search(r"://([\w.-]+)", _public(urls[0])) if urls else None
    return f" ({host[1]})" if host else ""


def _public(url: str) -> str:
    """Without the parts that hold passwords and tokens, since a hazard is stored."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", url)


def _options(judge: Judge, name: str, arguments: Args) -> None:
    """Keywords that mean the same in every library."""
    for keyword, value in arguments.keywords.items():
        if keyword == "out":
            judge.findings.change(value + items.contents(judge, only(value, "tuple")))
        elif _overwrites(name, keyword, value):
            judge.findings.change(arguments.get(0))
        elif keyword == "allow_pickle" and name.endswith("load") and may_be_true(value):
            note(judge, name, Behaviour("unpickle"), Args())
        elif keyword == "mmap_mode":
            opened(judge, arguments.get(0), value)
        elif (name, keyword) in (("builtins.print", "file"), ("logging.basicConfig", "filename")) or keyword == "buf":
            written(judge, value)


def _overwrites(name: str, keyword: str, value: Refs) -> bool:
    if keyword == "copy":
        return name.endswith("nan_to_num") and not may_be_true(value)
    return keyword.startswith("overwrite_") and may_be_true(value)


def each(judge: Judge, kind: HazardKind, subject: Refs, reason: str) -> None:
    for spelling in spellings(subject):
        judge.findings.add(kind, spelling, reason)


def _read(judge: Judge, source: Refs) -> None:
    for spelling in spellings(source + items.contents(judge, only(source, "list"))):
        if _URL.match(spelling):
            judge.findings.add("network", _public(spelling), "reads {} over the network")


def opened(judge: Judge, path: Refs, mode: Refs, writes_by_default: bool = False) -> None:
    modes = [spelling.partition(":")[0] for spelling in spellings(mode)] if mode and mode != NONE else []
    if any(set(mode) & {*"wax+", HOLE} for mode in modes) or (writes_by_default and not modes):
        written(judge, path or TEXT)


def written(judge: Judge, target: Refs) -> None:
    for ref in target:
        match ref:
            case Constant(None) | Named("sys.stdout" | "sys.stderr"):
                pass
            case Data(family="buffer" | "archive"):
                judge.findings.change((ref,))
            case Str(path) if _URL.match(path):
                judge.findings.add("network", _public(path), "writes {} over the network")
            case Data(family="file") if type(path := objects.static(ref.live, "name")) is str:
                judge.findings.add("write", path, "writes the file {}")
            case _:
                each(judge, "write", (ref,), "writes the file {}")


def _command(judge: Judge, command: Refs, through_shell: bool) -> None:
    for ref in command or TEXT:
        words = items.parts(judge, ref)
        # Of a list, a shell takes only the first item for its command.
        lines = _line(words) if words and not through_shell else spellings(words[0] if words else (ref,))
        for line in lines:
            judge.findings.add("command", line, "runs {}")


def _line(words: list[Refs]) -> list[str]:
    """Arguments that reach a program as they are, quoted so that they mean the same to a shell."""
    choices = list(islice(product(*map(spellings, words)), MOST_TEXTS + 1))
    lines = [
        " ".join(UNKNOWN_ARGUMENT if HOLE in word else shlex.quote(word) for word in choice)
        for choice in choices
        if choice and HOLE not in choice[0]
    ]
    return lines if len(lines) == len(choices) <= MOST_TEXTS else [HOLE, *lines]
