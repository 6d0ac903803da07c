"""What a command line runs, which files it names, and whether it only looks.

Theory of operation
-------------------
tree-sitter parses the line. The line is *plain* if running its commands is all that the shell does: it substitutes no
output, redirects into no file, leaves nothing in the background, and sets no variable that steers a program. Syntax
that is not listed here is not plain. A plain line only looks if each of its commands does, by `analysis.programs`.

A wrapper such as `sh -c`, `timeout` or `xargs` stands for what it runs. A variable stands for each value that the line
gives it anywhere, so `for f in a b; do sort $f; done` has the commands `sort a` and `sort b`. Whatever else the shell
would expand becomes `EXPANDED`. Globs are kept.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import islice, product
from typing import TYPE_CHECKING

from jazz_nb.analysis import programs, web
from jazz_nb.analysis.programs import EXPANDED, Argv

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MOST_READINGS = 200  # of one command, whose variables have several values

_WORDS = frozenset(
    {"word", "number", "raw_string", "string", "concatenation", "ansi_c_string", "brace_expression"}
    | {"expansion", "simple_expansion"}
)
_PLAIN_SYNTAX = _WORDS | frozenset(
    {"program", "list", "pipeline", "subshell", "compound_statement", "negated_command", "comment"}
    | {"for_statement", "do_group", "if_statement", "elif_clause", "else_clause"}
    | {"command", "command_name", "test_command", "unary_expression", "test_operator"}
    | {"redirected_statement", "file_redirect", "file_descriptor", "herestring_redirect"}
    | {"variable_assignment", "variable_name", "special_variable_name", "string_content", "regex"}
)
_LOCALE = re.compile(r"LC_\w+|LANG|TZ|COLUMNS|NO_COLOR")
_STEERS_PROGRAMS = re.compile(r"\w*(PATH|PAGER|OPTS?|OPTIONS|CONFIG|ENV)|IFS|HOME|(BASH|GIT|LD|DYLD|PYTHON)\w*")
_DISCARDS = ("/dev/null", "/dev/stdout", "/dev/stderr")
_SPLITS_A_WORD = re.compile(r"\S\\\n\S")  # tree-sitter sees two words there, and a shell sees one


@dataclass
class ShellLine:
    commands: list[Argv] = field(default_factory=list)
    redirected: list[str] = field(default_factory=list)  # the files that its redirections name
    written: list[str] = field(default_factory=list)  # those of them that get its output
    is_plain: bool = True


def only_looks(line: str) -> bool:
    """Whether the line changes nothing, and reaches no other machine."""
    read = _read(line)
    return read.is_plain and all(map(programs.only_looks, read.commands))


def commands(line: str) -> list[Argv]:
    """Return the commands of a plain line, and none for any other."""
    read = _read(line)
    return list(read.commands) if read.is_plain else []


def hosts_read(line: str) -> list[str]:
    """Return the hosts that the line fetches from, if it otherwise only looks."""
    if "curl" not in line:
        return []  # a journal's every command comes here, and importing the parser is slow
    fetched = [web.fetched_by(command) for command in commands(line) if not programs.only_looks(command)]
    return list(dict.fromkeys(host for hosts in fetched for host in hosts)) if all(fetched) else []


def words(line: str) -> list[str]:
    """Return the arguments and the targets of redirections, without quotes. Those that are not known are left out."""
    read = _read(line)
    arguments = [word for command in read.commands for word in command[1:]]
    return [word for word in dict.fromkeys([*arguments, *read.redirected]) if programs.is_known(word)]


def destinations(line: str) -> set[str]:
    """Return those of its words that name what it is known to change."""
    read = _read(line)
    return set(read.written).union(*map(programs.destinations, read.commands))


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


@lru_cache(maxsize=256)
def _read(line: str) -> ShellLine:
    from tree_sitter import Parser

    root = Parser(_bash()).parse(line.encode(errors="replace")).root_node
    nodes = list(_descendants(root))
    values = _values(nodes)
    read = ShellLine(is_plain=not root.has_error and not _SPLITS_A_WORD.search(line) and all(map(_is_plain, nodes)))
    for node in nodes:
        if node.type == "command":
            parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
            for command in _combinations([_readings(part, values) for part in parts]):
                _add(read, command)
        elif node.type == "test_command":
            tested = (part for part in _descendants(node) if part.type in _WORDS)
            read.commands.append(("test", *(word for part in tested for word in _readings(part, values))))
        elif node.type == "file_redirect" and not _names_no_file(node):
            for target in node.children_by_field_name("destination"):
                read.redirected += _readings(target, values)
                read.written += _readings(target, values) if ">" in _operator(node) else []
    return read


def _add(read: ShellLine, command: Argv) -> None:
    command = programs.unwrapped(command)
    script = programs.script_of(command)
    if script is None:
        read.commands.append(command)
        return
    inner = _read(script)
    read.commands += inner.commands
    read.redirected += inner.redirected
    read.written += inner.written
    read.is_plain &= inner.is_plain


def _descendants(root: "Node") -> Iterator["Node"]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += reversed(node.children)


def _source(node: "Node | None") -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


# What the shell does by itself


def _is_plain(node: "Node") -> bool:
    match node.type:
        case "&" | "``" | "((":
            return False
        case "word":
            return not re.search("[\r\n]", _source(node))  # tree-sitter takes a line that starts with `\` for a word
        case "expansion":
            return not re.search("[=@!]", _source(node))  # these assign, or evaluate
        case "herestring_redirect":
            return node.named_child_count == 1
        case "file_redirect":
            targets = node.children_by_field_name("destination")
            only_reads = _operator(node) == "<" and not re.search("/dev/(tcp|udp)/", _source(node))
            return len(targets) <= 1 and (only_reads or _names_no_file(node))  # a second is the command's argument
        case "variable_assignment" if node.parent and node.parent.type == "command":
            return bool(_LOCALE.fullmatch(_variable(node)))
        case "variable_assignment" | "for_statement":
            return not _STEERS_PROGRAMS.fullmatch(_variable(node))
    return not node.is_named or node.type in _PLAIN_SYNTAX


def _operator(redirection: "Node") -> str:
    return next((child.type for child in redirection.children if not child.is_named), "")


def _names_no_file(redirection: "Node") -> bool:
    target = _source(redirection.child_by_field_name("destination"))
    return target in _DISCARDS or (_operator(redirection) in (">&", "<&") and target.isdecimal())


def _variable(binding: "Node") -> str:
    return _source(binding.child_by_field_name("name") or binding.child_by_field_name("variable"))


# Words


def _values(nodes: list["Node"]) -> dict[str, list[str]]:
    """Return every value that the line gives to each of its variables."""
    values: dict[str, list[str]] = {}
    for node in nodes:
        if node.type in ("variable_assignment", "for_statement"):
            given = [word for value in node.children_by_field_name("value") for word in _readings(value, {})]
            values.setdefault(_variable(node), []).extend(given or [EXPANDED])
    return values


def _readings(node: "Node", values: dict[str, list[str]]) -> list[str]:
    """Return each text that a word may reach its program as."""
    source = _source(node)
    match node.type:
        case "concatenation" if _expands_braces(node):
            return [EXPANDED]
        case "command_name" | "concatenation" | "string":
            return ["".join(pieces) for pieces in _combinations(list(_pieces(node, values)))]
        case "simple_expansion" | "expansion":
            known = values.get(source.strip("${}"), [EXPANDED])
            return [EXPANDED if re.search(r"\s", value) else value for value in known]
        case "string_content":
            return [re.sub(r'\\([$`"\\])', r"\1", source)]
        case "word" | "number" | "$":
            return [re.sub(r"\\(.)", r"\1", source)]
        case "raw_string":
            return [source[1:-1]]
        case "ansi_c_string" if source == r"$'\t'":
            return ["\t"]
    return [EXPANDED]


def _expands_braces(word: "Node") -> bool:
    unquoted = "".join(_source(part) for part in word.children if part.type == "word")
    return bool(re.search(r",|\.\.", unquoted.partition("{")[2]))


def _pieces(word: "Node", values: dict[str, list[str]]) -> Iterator[list[str]]:
    """Yield the readings of each part of a word. Within quotes, white space may belong to no part."""
    text = word.text or b""
    done = 0
    for part in word.children:
        yield [text[done : part.start_byte - word.start_byte].decode()]
        done = part.end_byte - word.start_byte
        if part.type == '"':
            yield [_source(part).removesuffix('"')]
        else:
            yield _readings(part, values)


def _combinations(parts: list[list[str]]) -> list[Argv]:
    found = list(islice(product(*parts), MOST_READINGS + 1))
    if len(found) <= MOST_READINGS:
        return found
    return [tuple(part[0] if len(part) == 1 else EXPANDED for part in parts)]
