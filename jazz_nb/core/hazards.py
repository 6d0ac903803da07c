"""Why a call needs approval, and the `allow` rules that waive it.

A rule covers only what can be read plainly. Whatever a shell or a database might read in another way is not covered.
"""

import posixpath
import re
import shlex
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, ConfigDict

HazardKind = Literal["command", "sql", "write", "delete", "network", "escape", "unknown", "variable", "tool"]

TOOL_REASON = "calls the high-risk tool {}"
UNKNOWN_ARGUMENT = "…"  # stands in a command for a whole argument that no shell will see


class Hazard(BaseModel):
    """Journals hold these, so a field may be added with a default, and none may go."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: HazardKind
    subject: str = ""  # the command, SQL, path, variable, tool or callable; empty if it cannot be known
    reason: str

    @property
    def outside(self) -> bool:
        return self.kind != "variable"


def allows(rule: str, hazard: Hazard) -> bool:
    scope, target = _parsed(rule)
    if not (target and hazard.subject):
        return False
    match scope, hazard.kind:
        case None, "command":
            prefix = _words(target)
            return bool(prefix) and _words(hazard.subject)[: len(prefix)] == prefix
        case "sql", "sql":
            return _verb(hazard.subject) == target.lower()
        case "write", "write":
            return _covers(target, hazard.subject)
        case ("var", "variable") | ("tool", "tool"):
            return target == hazard.subject
    return False


def check_rule(rule: str) -> str:
    """Return the rule without stray spaces. Raises a ValueError if it is none."""
    scope, target = _parsed(rule)
    match scope:
        case None if _words(target):
            return target
        case None:
            wanted = "the start of one plain command, such as 'kubectl get', with no chaining, pipe or substitution"
        case "sql" if not re.fullmatch("[A-Za-z]+", target):
            wanted = "one SQL verb, such as 'sql:select'"
        case "write" if not target or "*" in target:
            wanted = "a file, or a folder with a slash at its end, such as 'write:out/', with no wildcard"
        case "var" if not target.isidentifier():
            wanted = "the name of one variable, such as 'var:df'"
        case "tool" if not re.fullmatch(r"[\w.-]+", target):
            wanted = "the name of one tool, such as 'tool:restart'"
        case "sql" | "write" | "var" | "tool":
            return f"{scope}:{target}"
        case _:
            wanted = "a command prefix such as 'kubectl get', or 'sql:select', 'write:out/', 'var:df' or 'tool:name'"
    raise ValueError(f"{rule!r} is not an allow rule. It takes {wanted}.")


def rule_for(hazard: Hazard) -> str | None:
    """Return the narrowest rule that allows this and the like, if there is a safe one."""
    match hazard.kind:
        case "command":
            rule = shlex.join(_safe_prefix(_words(hazard.subject)))
        case "sql" if (verb := _verb(hazard.subject)) in _READING_SQL:
            rule = f"sql:{verb}"
        case "write" if hazard.subject:
            path = posixpath.normpath(hazard.subject)
            folder = posixpath.dirname(path)
            rule = f"write:{folder}/" if folder.strip("./~") else f"write:{path}"
        case "variable":
            rule = f"var:{hazard.subject}"
        case "tool":
            rule = f"tool:{hazard.subject}"
        case _:
            return None
    try:
        return rule if allows(check_rule(rule), hazard) else None
    except ValueError:
        return None


def rules_for(hazards: Iterable[Hazard]) -> tuple[str, ...]:
    """Return rules that allow all of these, or none if any one has no safe rule."""
    rules = [rule_for(hazard) for hazard in hazards]
    return tuple(dict.fromkeys(filter(None, rules))) if all(rules) else ()


def _parsed(rule: str) -> tuple[str | None, str]:
    scoped = re.fullmatch(r"(\w+):(.*)", rule.strip(), re.DOTALL)
    return (scoped[1], scoped[2].strip()) if scoped else (None, rule.strip())


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile("|".join(words.split()))


# Commands

_PLAIN_COMMAND = re.compile(r"""(?: [^;&|<>()$`'"\\] | \\. | '[^']*' | "(?:[^"$`\\]|\\.)*" )*+""", re.VERBOSE)
_READING_PROGRAM = _any_of("cat df du free grep head id ls lsof nproc ps pwd stat tail uname uptime wc which whoami")
_READING_VERB = _any_of(r"(describe|get|list)(-[\w-]+)? diff freeze inspect logs? ls ps show status top version")
_RUNS_ANYTHING = _any_of(
    r""".*=.* (ba|da|fi|k|z|c|tc)?sh [gm]?awk builtin cmd command doas env eval find i?python[\d.]* make nice node
    nohup npx perl php powershell pwsh Rscript ruby sed setsid source ssh su sudo time timeout uvx watch xargs \."""
)
_DESTROYS = _any_of(
    r"""(delete|terminate)(-[\w-]+)? chmod chown clean cp curl dd destroy drain drop exec halt kill killall mkfs.* mv
    mysql pkill poweroff prune psql purge reboot redis-cli remove reset rm rmdir rmi rsync run scp shred shutdown
    sqlite3 tee truncate uninstall unlink wget"""
)


def _words(command: str) -> list[str]:
    """Return the words of one plain command, and none if a shell would run, redirect or substitute anything."""
    command = command.strip()
    return shlex.split(command) if not re.search("[\r\n]", command) and _PLAIN_COMMAND.fullmatch(command) else []


def _safe_prefix(words: list[str]) -> list[str]:
    if not words or _RUNS_ANYTHING.fullmatch(program := posixpath.basename(words[0])):
        return []
    if _READING_PROGRAM.fullmatch(program):
        return words[:1]
    for count, word in enumerate([program, *words[1:]], 1):
        if word == UNKNOWN_ARGUMENT or _DESTROYS.fullmatch(word):
            return []
        # After an option, a word may be its value and no verb.
        if count > 1 and _READING_VERB.fullmatch(word) and not words[count - 2].startswith("-"):
            return words[:count]
    return words if len(words) > 1 else []  # a bare program would allow all its subcommands


# SQL

_READING_SQL = {"select", "show", "describe", "explain"}
_INERT_SQL = re.compile(r"""'[^']*' | "[^"]*" | `[^`]*` | --[^\r\n]* | /\*.*?\*/""", re.VERBOSE | re.DOTALL)
_DIALECTS_DISAGREE = re.compile(r"""\\['"] | /\*M?! | \$\w*\$ | --\S.*; | /\*(?:(?!\*/).)*/\*""", re.VERBOSE)
_WRITING_SQL = _any_of(
    r"""alter call copy create delete drop exec execute grant insert into merge revoke truncate update
    dblink\w* lo_(export|import|unlink) load_extension nextval pg_(cancel|terminate)_backend set_config setval"""
)


def _verb(sql: str) -> str | None:
    """Return what a text does, if it is one statement that does one thing."""
    bare = _INERT_SQL.sub(" ", sql).strip().rstrip("; \t\r\n").lower()
    words: list[str] = re.findall(r"\w+", bare)
    if not words or _DIALECTS_DISAGREE.search(sql) or re.search("[;#'\"`]", bare):
        return None
    writing = set(filter(_WRITING_SQL.fullmatch, words))
    verb = words[0] if words[0] != "with" else min(writing - {"into"}, default="select")
    own = {verb, "into"} if verb in ("insert", "merge", "replace") else {verb}
    return verb if writing <= own else None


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
