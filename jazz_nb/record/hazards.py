"""Why a call needs approval, and the `allow` rules that waive it.

A rule covers only what can be read plainly. Whatever a shell or a database might read in another way is not covered.
"""

import posixpath
import re
import shlex
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, ConfigDict

from jazz_nb.analysis import programs, shell_lines, sql
from jazz_nb.analysis.programs import Argv, any_of

HazardKind = Literal["command", "sql", "write", "delete", "network", "escape", "unknown", "variable", "tool"]

TOOL_REASON = "calls the high-risk tool {}"


class Hazard(BaseModel):
    """Journals hold these, so a field may be added with a default, and none may go."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: HazardKind
    subject: str = ""  # the command, SQL, path, variable, tool or callable; empty if it cannot be known
    reason: str
    unseen: bool = False  # of a write: native code does it, so Python does not see it coming
    kept: bool = False  # what it changes has been kept, so undo can take it back

    @property
    def outside(self) -> bool:
        return self.kind != "variable"

    def judged(self, why_not: str) -> "Hazard":
        """Return it as one that undo can take back or, given a reason, as one that it cannot."""
        update = {"reason": f"{self.reason} (undo could not take that back: {why_not})"} if why_not else {"kept": True}
        return self.model_copy(update=update)


def is_waived(hazard: Hazard, rules: Iterable[str]) -> bool:
    """Whether these rules, between them, cover the hazard."""
    if hazard.kind != "command":
        return any(_allows(rule, hazard) for rule in rules)
    prefixes = [_prefix(target) for scope, target in map(_parsed, rules) if scope is None]
    commands = shell_lines.commands(hazard.subject)
    return bool(commands) and all(
        programs.only_looks(command) or any(_starts_with(command, prefix) for prefix in prefixes)
        for command in commands
    )


def _allows(rule: str, hazard: Hazard) -> bool:
    scope, target = _parsed(rule)
    if not (target and hazard.subject):
        return False
    match scope, hazard.kind:
        case "sql", "sql":
            return sql.verb(hazard.subject) == target.lower()
        case "write", "write":
            return _covers(target, hazard.subject)
        case ("var", "variable") | ("tool", "tool"):
            return target == hazard.subject
    return False


def check_rule(rule: str) -> str:
    """Return the rule without stray spaces. Raises a ValueError if it is none."""
    scope, target = _parsed(rule)
    match scope:
        case None if _prefix(target):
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


def rules_for(hazards: Iterable[Hazard]) -> tuple[str, ...]:
    """Return the narrowest rules that allow all of these and the like, or none if any one has no safe rule."""
    rules: list[str] = []
    for hazard in hazards:
        try:
            own = [check_rule(rule) for rule in _narrowest(hazard)]
        except ValueError:
            return ()
        if not is_waived(hazard, own):
            return ()
        rules += own
    return tuple(dict.fromkeys(rules))


def _narrowest(hazard: Hazard) -> list[str]:
    match hazard.kind:
        case "command":
            commands = shell_lines.commands(hazard.subject)
            return [shlex.join(_safe_prefix(command)) for command in commands if not programs.only_looks(command)]
        case "sql" if (verb := sql.verb(hazard.subject)) in sql.READING_VERBS:
            return [f"sql:{verb}"]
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
