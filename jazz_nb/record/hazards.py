"""Why a call needs approval, and the `allow` rules that waive it.

A rule covers only what can be read plainly. Whatever a shell or a database might read in another way is not covered.

A *source* is a database server, such as `postgresql://db:5433/shop`, or a host, such as `api.example.com`. Reading one
needs approval, but is no outside effect.
"""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterable
from typing import Literal

from pydantic import BaseModel, ConfigDict

from jazz_nb.analysis import programs, shell_lines, sql, web
from jazz_nb.analysis.programs import Argv, any_of

HazardKind = Literal[
    "command", "sql", "write", "delete", "network", "escape", "unknown", "variable", "tool", "select", "get"
]
READS = ("select", "get")  # of a database server, and of a host

TOOL_REASON = "calls the high-risk tool {}"


class Hazard(BaseModel):
    """Journals hold these, so a field may be added with a default, and none may go."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: HazardKind
    subject: str = ""  # the command, SQL, source, path, variable, tool or callable; empty if it cannot be known
    reason: str
    wording: str = ""  # of a change to a variable: the reason, with a `{}` for "your variable df"
    unseen: bool = False  # native code does it, so Python does not see it coming
    kept: bool = False  # what it changes has been kept, so undo can take it back

    @property
    def is_read(self) -> bool:
        return self.kind in READS or bool(self.sources)

    @property
    def sources(self) -> list[str]:
        """Those that it is known to read, if that is all that it does."""
        if self.kind == "command":
            return shell_lines.hosts_read(self.subject)
        return [self.subject] if self.kind in READS and self.subject else []

    @property
    def outside(self) -> bool:
        """Whether it is an outside effect."""
        return self.kind != "variable" and not self.is_read

    def judged(self, why_not: str) -> "Hazard":
        """Return it as one that undo can take back or, given a reason, as one that it cannot."""
        reason = f"{self.reason} (undo could not take that back: {why_not})"
        return self.model_copy(update={"reason": reason, "wording": ""} if why_not else {"kept": True})


def read_of(kind: HazardKind, source: str, unseen: bool = False) -> Hazard:
    """Return the hazard of reading a source. That is empty if it is not known until the code runs."""
    unknown = "a database server" if kind == "select" else "a host"
    return Hazard(kind=kind, subject=source, reason=f"reads from {source or unknown}", unseen=unseen)


def rules_to_read(sources: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"select:{source}" if "://" in source else f"get:{source}" for source in sources)


def is_waived(hazard: Hazard, rules: Collection[str]) -> bool:
    """Whether these rules, between them, cover the hazard."""
    if hazard.kind != "command":
        return any(_allows(rule, hazard) for rule in rules)
    prefixes = [_prefix(target) for scope, target in map(_parsed, rules) if scope is None]
    commands = shell_lines.commands(hazard.subject)
    return bool(commands) and all(
        programs.only_looks(command)
        or any(_starts_with(command, prefix) for prefix in prefixes)
        or _may_fetch(command, rules)
        for command in commands
    )


def _may_fetch(command: Argv, rules: Collection[str]) -> bool:
    hosts = web.fetched_by(command)
    return bool(hosts) and all(is_waived(read_of("get", host), rules) for host in hosts)


def _allows(rule: str, hazard: Hazard) -> bool:
    scope, target = _parsed(rule)
    is_judged_later = not (hazard.subject or hazard.unseen)  # when the read is sent, and its source is known
    match scope, hazard.kind:
        case "sql", "select":
            return target.lower() in sql.READING_VERBS
        case "select", "select":
            return target == hazard.subject or is_judged_later
        case "get", "get":
            return web.covers(target, hazard.subject) or is_judged_later
        case _ if not (target and hazard.subject):
            return False
        case "sql", "sql":  # what starts as a query does may still write, and is then no read
            return target.lower() not in sql.READING_VERBS and sql.verb(hazard.subject) == target.lower()
        case "write", "write":
            return _covers(target, hazard.subject)
        case ("var", "variable") | ("tool", "tool"):
            return target == hazard.subject
    return False


def check_rule(rule: str) -> str:
    """Return the rule without stray spaces. Raises a ValueError if it is none."""
    scope, target = _parsed(rule)
    match scope:
        case None if _NO_PROGRAM.fullmatch(target):
            wanted = (
                "no Python or SQL. Allow reading a host with 'get:api.example.com', or a database with 'sql:select'"
            )
        case None if _prefix(target):
            return target
        case None:
            wanted = "the start of one plain command, such as 'kubectl get', with no chaining, pipe or substitution"
        case "sql" if not sql.VERB.fullmatch(target.lower()):
            wanted = "one SQL verb, such as 'sql:select'"
        case "select" if not re.fullmatch(r"(?!postgres:|sqlite:|duckdb:|.*:5432/)\w+://[^@]*/[^@]*", target):
            wanted = "a server as a question names it, such as 'select:postgresql://db/shop'. 'sql:select' is for all"
        case "get" if not web.HOST.fullmatch(target):
            wanted = "one host, with or without a port, such as 'get:api.example.com', and no scheme, path or wildcard"
        case "write" if not target or "*" in target:
            wanted = "a file, or a folder with a slash at its end, such as 'write:out/', with no wildcard"
        case "var" if not target.isidentifier():
            wanted = "the name of one variable, such as 'var:df'"
        case "tool" if not re.fullmatch(r"[\w.-]+", target):
            wanted = "the name of one tool, such as 'tool:restart'"
        case "sql" | "select" | "get" | "write" | "var" | "tool":
            return f"{scope}:{target}"
        case _:
            wanted = "a command prefix, or 'sql:select', 'get:example.com', 'write:out/', 'var:df' or 'tool:name'"
    raise ValueError(f"{rule!r} is not an allow rule. It takes {wanted}.")


def rules_for(hazards: Iterable[Hazard]) -> tuple[str, ...]:
    """Return the narrowest rules that allow all of these and the like, or none if any one has no safe rule."""
    hazards = tuple(hazards)
    try:
        rules = tuple(dict.fromkeys(check_rule(rule) for hazard in hazards for rule in _narrowest(hazard)))
    except ValueError:
        return ()
    return rules if all(is_waived(hazard, rules) for hazard in hazards) else ()


def _narrowest(hazard: Hazard) -> Iterable[str]:
    match hazard.kind:
        case _ if hazard.is_read:
            return rules_to_read(hazard.sources)
        case "command":
            commands = shell_lines.commands(hazard.subject)
            return [shlex.join(_safe_prefix(command)) for command in commands if not programs.only_looks(command)]
        case "write" if hazard.subject:
            path = posixpath.normpath(hazard.subject)
            folder = posixpath.dirname(path)
            return [f"write:{folder}/" if folder.strip("./~") else f"write:{path}"]
        case "variable":
            return [f"var:{hazard.subject}"]
        case "tool":
            return [f"tool:{hazard.subject}"]
    return []


def _parsed(rule: str) -> tuple[str | None, str]:
    scoped = re.fullmatch(r"(\w+):(.*)", rule.strip(), re.DOTALL)
    return (scoped[1], scoped[2].strip()) if scoped else (None, rule.strip())


# Commands

# Such as `requests.get`. A script has a dot too, but one of a few endings.
_NO_PROGRAM = any_of(
    r"""(?!.*\.(ba|z)?sh$|.*\.(bat|cmd|exe|js|pl|ps1|py|rb|R)$|mkfs\.)\w[\w.-]*\.[A-Za-z_]+ [\d.]+
    requests urllib3? sqlalchemy (%+sql|get|GET|HEAD|select|SELECT)(\s.*)?"""
)
_READING_VERB = any_of(r"(describe|get|list)(-[\w-]+)? diff freeze inspect logs? ls ps show status top version")
_RUNS_ANYTHING = any_of(
    r""".*=.* (ba|da|fi|k|z|c|tc)?sh [gm]?awk builtin cmd command doas env eval find i?python[\d.]* make nice node
    nohup npx perl php powershell pwsh Rscript ruby sed setsid source ssh su sudo time timeout uvx watch xargs \."""
)
_DESTROYS = any_of(
    r"""(delete|terminate)(-[\w-]+)? chmod chown clean cp curl dd destroy drain drop exec halt kill killall mkfs.* mv
    mysql pkill poweroff prune psql purge reboot redis-cli remove reset rm rmdir rmi rsync run scp shred shutdown
    sqlite3 tee truncate uninstall unlink wget"""
)


def _prefix(rule: str) -> Argv:
    """Return the words of a rule that is one plain command, and none for any other."""
    commands = shell_lines.commands(rule)
    return commands[0] if len(commands) == 1 and all(map(programs.is_known, commands[0])) else ()


def _starts_with(command: Argv, prefix: Argv) -> bool:
    return bool(prefix) and command[: len(prefix)] == prefix and programs.EXPANDED not in "".join(command)


def _safe_prefix(command: Argv) -> Argv:
    program = posixpath.basename(command[0])
    if _RUNS_ANYTHING.fullmatch(program):
        return ()
    for count, word in enumerate([program, *command[1:]], 1):
        if not programs.is_known(word) or _DESTROYS.fullmatch(word):
            return ()
        # After an option, a word may be its value and no verb.
        is_verb = count > 1 and _READING_VERB.fullmatch(word) and not command[count - 2].startswith("-")
        if is_verb and not programs.only_looks(command[:count]):  # or the rule would allow the options that write
            return command[:count]
    return command if len(command) > 1 else ()  # a bare program would allow all its subcommands


# Paths


def _covers(target: str, path: str) -> bool:
    allowed = posixpath.normpath(target)
    path = posixpath.normpath(path)
    if path == allowed or not target.endswith("/"):
        return path == allowed
    if allowed == ".":
        return not re.match(r"[/~]|\.\.(/|$)|\w:", path)
    rest = path.removeprefix(allowed.rstrip("/") + "/")
    return rest != path and ".." not in re.split(r"[/\\]", rest)
