"""Which programs only look, and with which arguments.

Most of those listed cannot write, whatever they are given. The others have a test of their arguments, and fail it if
any argument is not known. A program that is not listed, or that reaches another machine, never counts as a look.

A program is known by its name, so a changed `PATH` is not noticed.
"""

import getopt
import posixpath
import re
from collections.abc import Callable
from itertools import pairwise, takewhile

Argv = tuple[str, ...]  # a program and its arguments

UNKNOWN_ARGUMENT = "…"  # stands in a command for a whole argument that no shell will see
EXPANDED = "\ufffc"  # stands in a word for what a shell puts there


def any_of(words: str) -> re.Pattern[str]:
    return re.compile("|".join(words.split()))


def is_known(word: str) -> bool:
    return word != UNKNOWN_ARGUMENT and EXPANDED not in word


def only_looks(command: Argv) -> bool:
    program, arguments = command[0], command[1:]
    if _NEVER_WRITES.fullmatch(program):
        return True
    test = _TESTS.get(re.sub(r"(?<=^pip)[\d.]+|(?<=^python)[\d.]+|^[gmn](?=awk$)", "", program))
    try:
        return test is not None and all(map(is_known, arguments)) and test(arguments)
    except getopt.GetoptError:  # an option that is not listed
        return False


def destinations(command: Argv) -> list[str]:
    """Return the arguments that it is known to change. It may only read the others, as `cp` reads its source."""
    program, arguments = command[0], command[1:]
    operands = [word for word in arguments if not word.startswith("-")]
    if _COPIES.fullmatch(program):
        return [] if _has(r"-\w*t.* --target.*")(arguments) else operands[-1:]
    if program in _CHANGES_ITS_OPERANDS and _CHANGES_ITS_OPERANDS[program](arguments):
        return operands
    options = () if _NEVER_WRITES.fullmatch(program) else pairwise(arguments)
    return [word for option, word in options if option in ("-o", "--output")]


def unwrapped(command: Argv) -> Argv:
    """Return the command that does the work, with its program named as it is on the `PATH`."""
    folder, program = posixpath.split(command[0])
    if not re.fullmatch(r"(/.*)?/s?bin|", folder):
        return command
    inner: list[str] = []
    if program in _WRAPPERS:
        try:
            inner = getopt.getopt(list(command[1:]), _WRAPPERS[program])[1]
        except getopt.GetoptError:
            return command
    if program == "timeout":
        inner = inner[1:]
    if program == "xargs" and inner:
        inner.append(UNKNOWN_ARGUMENT)
    return unwrapped(tuple(inner)) if inner else (program, *command[1:])


def script_of(command: Argv) -> str | None:
    """Return the line that the command hands to a shell, as `sh -c` does."""
    match command:
        case ("sh" | "bash" | "dash" | "zsh", option, script) if re.fullmatch("-[eulx]*c", option) and is_known(script):
            return script
    return None


_WRAPPERS = {"nice": "n:", "time": "p", "timeout": "k:s:", "xargs": "0d:I:L:n:P:rt"}  # with their options, for getopt

_NEVER_WRITES = any_of(
    r"""arch b2sum base64 basename cal (bz|xz|z|zstd)?cat cd cksum cmp column comm cut df z?diff dir dirname du echo
    expand false findstr fold free getconf (bz|xz|z)?[ef]?grep groups head hexdump id iostat join jq locale ls lsblk
    lscpu lsof md5sum mpstat netstat nl nproc numfmt od paste pgrep pidof printenv ps pstree pwd readlink realpath rev
    seq sha\d+sum sleep stat strings tac tail test top tr true type uname uptime ver vmstat w wc where whereis which
    who whoami"""
)
_COPIES = any_of("cp install ln rsync scp")


# The tests of arguments

ArgumentTest = Callable[[Argv], bool]


def _has(options: str) -> ArgumentTest:
    return lambda arguments: any(map(any_of(options).fullmatch, arguments))


def _without(options: str) -> ArgumentTest:
    return lambda arguments: not _has(options)(arguments)


def _only(options: str) -> ArgumentTest:
    return lambda arguments: all(map(any_of(options).fullmatch, arguments))


def _subcommands(tests: dict[str, ArgumentTest]) -> ArgumentTest:
    def test(arguments: Argv) -> bool:
        fitting = (test for names, test in tests.items() if arguments and any_of(names).fullmatch(arguments[0]))
        return any(test(arguments[1:]) for test in fitting)

    return test


def _uniq(arguments: Argv) -> bool:
    """Its second operand is its output, and a glob may be two."""
    _, operands = getopt.gnu_getopt(list(arguments), "cdDf:is:uw:z", ["count", "ignore-case", "repeated", "unique"])
    return len(operands) <= 1 and _without(r".*[*?\[].*")(tuple(operands))


def _find(arguments: Argv) -> bool:
    """What `-exec` runs has to be a look too, whichever files it is given."""
    words = iter(arguments)
    for word in words:
        if word in ("-exec", "-execdir"):
            command = tuple(takewhile(lambda each: each not in (";", "+"), words))
            if not (command and only_looks((*command, UNKNOWN_ARGUMENT))):
                return False
        elif re.fullmatch(r"-delete|-ok(dir)?|-fls|-fprint\w*", word):
            return False
    return True


def _date(arguments: Argv) -> bool:
    """An operand that is no format sets the clock."""
    rest = [word for word in arguments if not word.startswith(("-I", "--iso-8601", "--rfc-"))]
    _, operands = getopt.gnu_getopt(rest, "d:r:Ru", ["date=", "reference=", "utc"])
    return all(word.startswith("+") for word in operands)


_SED_ADDRESS = r"(?: \d+(?:~\d+)? | \$ | \+\d+ | /(?:[^/\\\n]|\\.)*+/I? )"
_SED_SCRIPT = re.compile(
    rf"""(?: [\s;{{}}!,] | {_SED_ADDRESS} | [dDgGhHlnNpPqQx=]
    | [sy](?P<mark>[^\w\s\\]) (?: (?:(?!(?P=mark))[^\\\n]|\\.)* (?P=mark) ){{2}} [gIimMp\d]* )*+""",
    re.VERBOSE,
)


def _sed(arguments: Argv) -> bool:
    options, operands = getopt.gnu_getopt(list(arguments), "e:Enrsuz", ["expression=", "quiet", "regexp-extended"])
    scripts = [value for option, value in options if option in ("-e", "--expression")] or operands[:1]
    return all(map(_SED_SCRIPT.fullmatch, scripts))


# Elsewhere than in a `print`, `>` compares and `|` is part of a pattern.
_AWK_EFFECT = re.compile(
    r"""\bsystem\s*\( | \bgetline\b | @\w+\s*["(] | \bARGV\b | /inet
    | \bprintf?\b (?: "(?:[^"\\]|\\.)*" | [(,~]\s*/(?:[^/\\\n]|\\.)*/ | [^;}>|] )*+ [>|]""",
    re.VERBOSE,
)


def _awk(arguments: Argv) -> bool:
    _, operands = getopt.getopt(list(arguments), "F:v:")
    return bool(operands) and not _AWK_EFFECT.search(operands[0])


_GIT_READS = _without(r"--ou.* --ext-diff --op.* -\w*O.*")
_GIT = _subcommands(
    {
        "blame cat-file count-objects describe diff grep log ls-files ls-tree merge-base": _GIT_READS,
        "rev-list rev-parse shortlog show show-ref status version": _GIT_READS,
        "branch remote tag": _only("-[alrv]+ --all --list --show-current --sort=.* --verbose"),
        "config": _subcommands({"--get --get-all -l --list": _without("-.*")}),
        "reflog": _only(r"show -n -?\d+ --date=.*"),
        "stash worktree": _subcommands({"list": _GIT_READS}),
    }
)


def _git(arguments: Argv) -> bool:
    options, rest = getopt.getopt(list(arguments), "C:P", ["no-pager", "version"])
    return _GIT(tuple(rest)) if rest else bool(options)


_VERSION = _only("-V --version")
_PIP = _subcommands({"check freeze list show -V --version": _without(r"-\w*[ou]\w* --(ou|up|lo|py).*")})
_TESTS: dict[str, ArgumentTest] = {
    "awk": _awk,
    "command": _subcommands({"-[vV]": _without("-.*")}),
    "conda": _subcommands({"list": _without("-.*")}),
    "date": _date,
    "dmesg": _only("-[HkTtx]+ --ctime --level=.*"),
    "env": lambda arguments: not arguments,
    "file": _without(r"-\w*C\w* --co.*"),
    "find": _find,
    "git": _git,
    "gunzip": _has(r"-\w*[clt]\w* --stdout"),
    "gzip": _has(r"-\w*[clt]\w* --stdout"),
    "hostname": _only("-[fiIs] --fqdn"),
    "journalctl": _without("--(cursor-|fl|rel|ro|se|sm|sync|up|va).*"),
    "nvidia-smi": _only("-[Lq] --query-.* --format=.*"),
    "pip": _PIP,
    "printf": _without("-v.*"),
    "python": _subcommands({"-V --version": _VERSION, "-m": _subcommands({"pip": _PIP, "json.tool": _only("")})}),
    "rg": _without("--pre(=.*)? --hostname-bin.*"),
    "sed": _sed,
    "set": _only("[-+][euxo]+ pipefail"),
    "sort": _without(r"-[a-zA-Z]*o.* --o.* --co.*"),
    "ss": _without(r"-\w*[DK].* --(diag|k).*"),
    "systemctl": _subcommands({r"cat is-\w+ list-[\w-]+ show status": _without(r"-\w*H.* --host.*")}),
    "tar": _subcommands({"-?[jJvz]*t[jJvz]*f": _without("-.* .*:.*")}),  # with a colon, it is on another machine
    "tree": _without(r"-\w*[oR].*"),
    "uniq": _uniq,
    "unzip": _subcommands({"-[lpt]": _without("-.*")}),
}

_REPLACES_ITS_INPUT = _without(r"-\w*[ck]\w* --keep --(to-)?stdout")
_CHANGES_ITS_OPERANDS: dict[str, ArgumentTest] = {
    **dict.fromkeys(("mv", "rm", "rmdir", "shred", "tee", "unlink"), lambda arguments: True),
    **dict.fromkeys(("chgrp", "chmod", "chown", "touch", "truncate"), _without("-r --reference.*")),
    **dict.fromkeys(("bunzip2", "bzip2", "gunzip", "gzip", "unxz", "xz"), _REPLACES_ITS_INPUT),
    **dict.fromkeys(("perl", "sed"), _has(r"-[a-zE]*i.* --in-place.*")),
}
