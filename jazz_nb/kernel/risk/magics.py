"""IPython's syntax, which becomes calls on `get_ipython()`, and what those calls do."""

import ast
import builtins
import keyword
import re
from collections.abc import Callable
from contextlib import suppress

from IPython.core.inputtransformer2 import TransformerManager
from IPython.utils.text import DollarFormatter

from jazz_nb.core import sql
from jazz_nb.kernel.risk import library_hazards
from jazz_nb.kernel.risk.findings import Findings, TooMuch
from jazz_nb.kernel.risk.values import Args, Guess, concatenated, text
from jazz_nb.kernel.shell import Namespace, users_shell

Fill = Callable[[ast.expr], Guess | None]  # gives the value of a field, or None if it names no variable


def words(names: str) -> frozenset[str]:
    return frozenset(names.split())


_HARMLESS = words(
    """dhist dirs hist history html HTML latex ldir lf lk ll lsmagic lx magic markdown matplotlib page pdef pdoc pfile
    pinfo pinfo2 pprint precision psearch psource pwd pycat quickref svg SVG tb who who_ls whos xmode"""
)
_RUN_THEIR_BODY = words("capture prun time timeit")
_SHELLS = words("! bash sh sx system zsh")
_PROGRAMS = words("cat conda cp ls mamba micromamba mkdir mv pip rm rmdir uv")
_INTERPRETERS = words("perl pypy python python2 python3 ruby sc script")
_ESCAPES = words(
    """alias alias_magic autocall automagic bookmark cd code_wrap config debug ed edit env javascript js killbgscripts
    load load_ext loadpy logstart macro notebook pastebin pdb popd pushd pylab reload_ext rerun reset reset_selective
    run save set_env store unalias unload_ext xdel"""
)
_LINE_MAGICS = _HARMLESS | _RUN_THEIR_BODY | _PROGRAMS | _ESCAPES | {"sc", "sx", "system"}
_OPTIONS = re.compile(r"\s*(?:(?:-[nrpslv]\s*\w+|-[tcqo]+|--[\w-]+)\s+)*")

# IPython reads the whole cell again for each magic in it, and takes quadratic time over a magic's line.
MOST_REREAD, LONGEST_LINE = 300_000, 4_000  # characters


class _Transformer(TransformerManager):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._read = 0

    def do_one_token_transform(self, lines: list[str]) -> tuple[bool, list[str]]:
        self._read += sum(map(len, lines))
        if self._read > MOST_REREAD:
            raise TooMuch
        return super().do_one_token_transform(lines)  # type: ignore[no-any-return, no-untyped-call]


def parsed(code: str, namespace: Namespace) -> list[ast.stmt]:
    """Nothing, if it is a syntax error."""
    if not _is_automagic(code, namespace):
        with suppress(SyntaxError, ValueError):
            if tree := ast.parse(code).body:
                return tree
    try:
        source = _Transformer().transform_cell(code)
        if _is_automagic(source, namespace):
            source = _Transformer().transform_cell(f"%{source.strip()}")
        return ast.parse(source).body
    except (SyntaxError, ValueError):
        return []


def _is_automagic(code: str, namespace: Namespace) -> bool:
    """A cell of one line needs no `%`: `rm /tmp/x` is no division."""
    start = re.match(r"(\w++)(?!\.|\s*[=,])", code.strip())
    if not start or "\n" in code.strip():
        return False
    name, shell = start[1], users_shell()
    is_magic = name in _LINE_MAGICS or (shell is not None and name in shell.magics_manager.magics["line"])
    return is_magic and not (name in namespace or name in vars(builtins) or keyword.iskeyword(name))


def call(findings: Findings, method: str, arguments: Args, fill: Fill) -> list[ast.stmt]:
    """Note the hazards of a method of the shell, and return the Python that it runs."""
    match method, [value.constant for value in arguments.positional]:
        case "system" | "getoutput", [str(line)]:
            library_hazards.run(findings, *_expanded(line, fill))
        case "system" | "getoutput", _:
            library_hazards.run(findings, *arguments.first.spellings)
        case "run_line_magic" | "run_cell_magic", [str(name), str(line), *body] if name in _RUN_THEIR_BODY:
            return _timed(findings, name, line, "".join(map(str, body)))
        case "run_line_magic", [str(name), str(line)]:
            _magic(findings, name, line, None, fill)
        case "run_cell_magic", [str(name), str(line), str(body)]:
            _magic(findings, name, line, body, fill)
        case _:
            findings.add("escape", f"get_ipython().{method}", "controls the kernel through {}")
    return []


def _magic(findings: Findings, name: str, line: str, body: str | None, fill: Fill) -> None:
    given = _expanded(line, fill)
    if name in ("!", "sx", "system"):
        library_hazards.run(findings, *(given if body is None else _expanded(body, fill)))
    elif name in _SHELLS:
        library_hazards.run(findings, body or "")
    elif name in _PROGRAMS:
        library_hazards.run(findings, *(f"{name} {rest}" for rest in given))
    elif name in _INTERPRETERS:
        findings.add("command", "", f"runs a script with %{name}")
    elif name in ("writefile", "file"):
        paths = (re.sub(r"(^|\s)(-a|--append)(\s|$)", "", rest).strip().strip("'\"") for rest in given)
        library_hazards.written(findings, text(*paths))
    elif name == "sql":
        for query in given if body is None else [f"{line} {body}".strip()]:
            findings.add("sql", query, "runs the SQL {}", unseen=not sql.only_reads(query))
    elif _only_shows(name, line):
        return
    elif name in _ESCAPES:
        findings.add("escape", f"%{name}", "changes the kernel or runs unseen code with {}")
    else:
        findings.add("unknown", f"%{name}", "uses the magic {}, which cannot be judged")


def _only_shows(name: str, line: str) -> bool:
    match name:
        case "env":
            return bool(re.fullmatch(r"\w*", line))
        case "config":
            return line.startswith("InlineBackend.")
        case "hist" | "history":
            return "-f" not in line
    return name in _HARMLESS


def _timed(findings: Findings, name: str, line: str, body: str) -> list[ast.stmt]:
    if name == "capture":
        line = "; ".join(f"{word} = None" for word in line.split() if word.isidentifier())
    else:
        line = _OPTIONS.sub("", f"{line} ", count=1).strip()
    return [*parsed(line, findings.namespace), *parsed(body, findings.namespace)]


def _expanded(line: str, fill: Fill) -> tuple[str, ...]:
    """IPython fills in `{expression}` and `$name`, unless one of them fails, as `{}` does: then it fills in none."""
    if len(line) > LONGEST_LINE:
        raise TooMuch
    pieces: list[Guess] = []
    try:
        for before, field, specification, conversion in DollarFormatter().parse(line):
            value = fill(ast.parse(field.strip(), mode="eval").body) if field is not None else text("")
            if value is None:
                return (line,)
            pieces += [text(before), text() if specification or conversion else value]
    except (SyntaxError, ValueError):
        return (line,)
    return concatenated(pieces).texts
