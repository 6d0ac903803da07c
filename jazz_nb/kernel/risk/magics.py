"""IPython's syntax, which becomes calls on `get_ipython()`, and what those calls do."""

import ast
import builtins
import keyword
import re
from contextlib import suppress

from IPython.core.inputtransformer2 import TransformerManager
from IPython.utils.text import DollarFormatter

from jazz_nb.kernel.risk import library_hazards
from jazz_nb.kernel.risk.findings import Judge, TooMuch
from jazz_nb.kernel.risk.libraries import words
from jazz_nb.kernel.risk.refs import ABSENT, TEXT, Args, Refs, Str, concatenated, fresh, literal, spellings
from jazz_nb.kernel.shell import Namespace, users_shell

_HARMLESS = words(
    """dhist dirs hist history html HTML latex lsmagic magic markdown matplotlib page pdef pdoc pfile pinfo pinfo2
    pprint precision psearch psource pwd pycat quickref svg SVG tb who who_ls whos xmode"""
)
_RUN_THEIR_BODY = words("capture prun time timeit")
_SHELLS = words("! bash sh sx system zsh")
_PROGRAMS = words("cat conda cp ldir lf lk ll ls lx mamba micromamba mkdir mv pip rm rmdir uv")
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


def call(judge: Judge, method: str, arguments: Args) -> Refs:
    name, line, body = (literal(arguments.get(position)) for position in range(3))
    if method in ("system", "getoutput"):
        library_hazards.each(judge, "command", _expanded(judge, name) if isinstance(name, str) else TEXT, "runs {}")
    elif method == "run_line_magic" and isinstance(name, str) and isinstance(line, str):
        return _magic(judge, name, line, None)
    elif method == "run_cell_magic" and all(isinstance(part, str) for part in (name, line, body)):
        return _magic(judge, name, line, body)
    else:
        judge.findings.add("escape", f"get_ipython().{method}", "controls the kernel through {}")
    return fresh()


def _magic(judge: Judge, name: str, line: str, body: str | None) -> Refs:
    add = judge.findings.add
    if name in _RUN_THEIR_BODY:
        return _timed(judge, name, line, body or "")
    given = _expanded(judge, line)
    if _only_shows(name, line):
        return fresh()
    if name in _SHELLS:
        for output in re.findall(r"--(?:out|err|proc)[ =](\w+)", line):
            judge.assign(output, TEXT)
        script = given if body is None else _expanded(judge, body) if name in ("!", "sx", "system") else (Str(body),)
        for command in spellings(script):
            add("command", command.strip(), "runs {}")
    elif name in _PROGRAMS:
        for rest in spellings(given):
            add("command", f"{name} {rest}".strip(), "runs {}")
    elif name in _INTERPRETERS:
        add("command", "", f"runs a script with %{name}")
    elif name in ("writefile", "file"):
        for rest in spellings(given):
            library_hazards.written(judge, (Str(re.sub(r"(^|\s)(-a|--append)(\s|$)", "", rest).strip().strip("'\"")),))
    elif name == "sql":
        library_hazards.each(judge, "sql", given if body is None else TEXT if line else (Str(body),), "runs the SQL {}")
    elif name in _ESCAPES:
        add("escape", f"%{name}", "changes the kernel or runs unseen code with {}")
    else:
        add("unknown", f"%{name}", "uses the magic {}, which cannot be judged")
    return fresh()


def _only_shows(name: str, line: str) -> bool:
    match name:
        case "env":
            return bool(re.fullmatch(r"\w*", line))
        case "config":
            return line.startswith("InlineBackend.")
        case "hist" | "history":
            return "-f" not in line
    return name in _HARMLESS


def _timed(judge: Judge, name: str, line: str, body: str) -> Refs:
    if name == "capture":
        outputs, line = [word for word in line.split() if word.isidentifier()], ""
    else:
        outputs = re.findall(r"(?:^|\s)-v\s*(\w+)", line) if name == "timeit" else []
        if name == "prun" and re.search(r"(^|\s)-[TD]", line):
            library_hazards.written(judge, TEXT)
        line = _OPTIONS.sub("", f"{line} ", count=1).strip()
    for output in outputs:
        judge.assign(output, fresh())
    live = judge.findings.top.live
    statements = [*parsed(line, live), *parsed(body, live)]
    last = statements.pop() if statements and isinstance(statements[-1], ast.Expr) else None
    judge.walk(statements, judge.scope)
    return judge.evaluate(last.value) if isinstance(last, ast.Expr) else fresh()


def _expanded(judge: Judge, line: str) -> Refs:
    """IPython fills in `{expression}` and `$name`, unless one of them fails: then it fills in none."""
    if len(line) > LONGEST_LINE:
        raise TooMuch
    try:
        fields = [
            (before, field and ast.parse(field.strip(), mode="eval").body, bool(specification or conversion))
            for before, field, specification, conversion in DollarFormatter().parse(line)
        ]
    except (SyntaxError, ValueError):
        return (Str(line),)
    pieces: list[Refs] = []
    for before, field, is_formatted in fields:
        pieces.append((Str(before),))
        if isinstance(field, ast.Name) and not _is_defined(judge, field.id):
            return (Str(line),)
        if isinstance(field, ast.expr):
            value = judge.evaluate(field)
            pieces.append(TEXT if is_formatted else value)
    return concatenated(pieces)


def _is_defined(judge: Judge, name: str) -> bool:
    holder = judge.scope.holder(name)
    return name in holder.names or holder.live.get(name, ABSENT) is not ABSENT
