"""Adds a run's steps to a program, each corrected by what it was observed to read and change."""

import ast
import builtins
import os
import re
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from jazz_nb.core.changes import PARTIAL, Lineage, RunChanges, StepChanges
from jazz_nb.core.events import RanStep
from jazz_nb.core.programs import any_of
from jazz_nb.core.report import source
from jazz_nb.core.state import State
from jazz_nb.slicing.alterations import CHANCE, FOLDERS, SETTINGS, only_shows
from jazz_nb.slicing.backward import Program
from jazz_nb.slicing.handles import OPENS_FOR_WRITING
from jazz_nb.slicing.statements import ANYTHING, Statement, statements_of

RAN_TO_ITS_END = ("ok", "rejected")
CUT_SHORT = ("error", "interactive", "blocked", "stopped", "timed_out", "flooded")
FAILED_PART_WAY = "# This failed part-way in the run, and what it had done by then is used below.\n"

_FILE = "<the file {}>"
_A_FILES_NAME = re.compile(r"""\w\.[a-z]\w{1,7}["']""")
_WRITING = re.compile(
    r"""(?x) \b (?: to_(?!datetime|numeric|dict|list|frame|numpy|pandas|period)\w+ | \w*[wW]rite\w* | save\w* | sink_\w+
                  | dump | mkdir | makedirs | copy(?:file|tree|2) | move | unlink | rmtree | touch | system ) \(
           | \b (?: os | shutil ) \. (?: copy | remove | rename | replace ) \(
           | """
    + OPENS_FOR_WRITING.pattern.removeprefix("(?x)")
)
_REPLACING = any_of(r"to_(csv|json|parquet|pickle|excel|feather) write_(csv|parquet|text|bytes) savefig")
_READING = re.compile(r"\b(\w*read\w*|scan_\w+|load\w*|open|sql|execute|connect|i?glob|getoutput)\(")


def file_thing(key: str) -> str:
    return _FILE.format(key)


def writes_a_file(statement: Statement) -> bool:
    return any(thing.startswith(_FILE.partition("{")[0]) for thing in statement.binds | statement.alters)


def result_name(state: State, steps: Sequence[RanStep]) -> str:
    """Return the variable that holds a run's typed result in its code, if it has one."""
    submitted = next(((step.call.code or "").strip() for step in steps if step.result.value), None)
    if submitted is None or state.into:
        return "" if submitted is None else state.into or ""
    if submitted.isidentifier() and submitted in state.run_changes.latest:
        return submitted
    return "submitted" if state.run_changes.fingerprint("result") else "result"


def imports_of(run_changes: RunChanges) -> dict[str, str]:
    """Return the statement that gives each module that the run had from the user."""
    modules = {name: signed.partition(" ")[0] for name, signed in run_changes.modules.items() if name.isidentifier()}
    return {
        name: f"import {module}" if name == module else f"import {module} as {name}"
        for name, module in modules.items()
        if all(map(str.isidentifier, module.split(".")))
    }


def add_run(program: Program, steps: Iterable[RanStep], run_changes: RunChanges, result: str) -> None:
    """`result` is the variable that gets a typed result."""
    fingerprints = dict(run_changes.before)
    program.learn(statements_of("\n".join(imports_of(run_changes).values())))
    for step in steps:
        changes = step.result.changes or StepChanges()
        lineage = step.result.lineage or Lineage()
        changed = _changed_variables(changes, fingerprints) | _changed_state(changes, step.call.code or "")
        statements = _finished_statements(step, changed, result)
        program.observe_functions(lineage.through)
        for statement in statements:
            statement.step = step.call.step
            program.add(statement)
        _correct_unknown_calls(statements, step, lineage)
        _correct_variables(statements, changed, fingerprints)
        _correct_files(statements, changes, lineage, run_changes)
        if step.result.lineage:
            program.forget_functions(name for each in statements if each.calls for name in each.assigns | each.alters)


def _changed_variables(changes: StepChanges, fingerprints: dict[str, str]) -> set[str]:
    """Return what the step was seen to change, and bring the fingerprints up to date."""
    changed = {name for name, saved in changes.bound.items() if saved.fingerprint != fingerprints.get(name)}
    fingerprints |= {name: saved.fingerprint for name, saved in changes.bound.items()}
    return changed.union(changes.deleted)


def _changed_state(changes: StepChanges, code: str) -> set[str]:
    """How pandas displays a table is no part of a result."""
    facets = {facet for facet, saved in changes.process.items() if not saved.why}
    facets -= {"pandas' options"} if "display." in code else set()
    return {CHANCE if "seed" in facet else SETTINGS for facet in facets}


def _finished_statements(step: RanStep, changed: set[str], name: str) -> list[Statement]:
    """Return the statements that ran. The one that ended the step is left out, unless it can end alike."""
    call, result = step.call, step.result
    if call.code is None:
        return statements_of(source(call)) if changed else []
    gave_a_value = result.outcome != "ok" or "execute_result" in _kinds_of_output(step)
    statements = statements_of(call.code, gave_a_value)
    if result.value and statements and isinstance(last := statements[-1].node, ast.Expr):
        expression = ast.unparse(last.value)
        return statements[:-1] + statements_of(f"{name} = {expression}" if expression != name else "")
    if result.outcome not in CUT_SHORT:
        return statements if result.outcome in RAN_TO_ITS_END else []
    line = result.lineage.last_line if result.lineage else None
    if line is None or sum(each.last_line == line for each in statements) > 1:  # only its bindings say how far it got
        count = max((index for index, each in enumerate(statements, 1) if each.binds & changed), default=0)
        return statements[:count]
    finished = [each for each in statements if each.last_line < line]
    failed = statements[len(finished) : len(finished) + 1] if result.outcome == "error" else []
    return finished + [each for statement in failed for each in _part_way(statement, finished, changed)]


def _part_way(failed: Statement, finished: Sequence[Statement], changed: set[str]) -> list[Statement]:
    """Return the failed statement in a form that goes on, if it may have changed something before it failed."""
    unexplained = changed.difference(*(each.assigns | each.alters for each in finished))
    is_compound = isinstance(failed.node, ast.For | ast.While | ast.With | ast.If | ast.Try)
    if not (is_compound or (failed.calls and any(map(str.isidentifier, unexplained)))):
        return []
    body = textwrap.indent(ast.unparse(failed.node), "    ")
    return statements_of(f"{FAILED_PART_WAY}try:\n{body}\nexcept Exception:\n    pass")


def _kinds_of_output(step: RanStep) -> set[str]:
    """What goes to stderr, such as a warning, is not what a step is run for."""
    return {each.node["output_type"] for each in step.result.outputs if each.node.get("name") != "stderr"}


def _correct_unknown_calls(statements: Sequence[Statement], step: RanStep, lineage: Lineage) -> None:
    """Unknown code that is called for no result is there to change something, unless it is what printed or drew."""
    is_explained = any(only_shows(call) for each in statements for call in each.calls)
    has_shown = not is_explained and bool(_kinds_of_output(step) & {"stream", "display_data"})
    for each in statements:
        if (has_shown or each.draws) and not any(isinstance(part, ast.If) for part in ast.walk(each.node)):
            each.acts_on.clear()
        reached = {used for name in each.acts_on for used in lineage.through.get(name, ())}
        each.acts_on |= reached.difference(vars(builtins))
        each.alters |= each.acts_on


def _correct_variables(statements: Sequence[Statement], changed: set[str], fingerprints: dict[str, str]) -> None:
    """A partial fingerprint may miss a change, and not every setting is watched. Of those, the text is believed."""
    for each in statements:
        unwatched = {name for name in each.alters if fingerprints.get(name, "").startswith(PARTIAL)}
        believed = each.stores | each.acts_on | each.assigns
        if each.text.startswith(FAILED_PART_WAY):
            each.stores, believed = set(), set()
        each.alters &= changed | unwatched | believed | {SETTINGS, FOLDERS}
    for thing in changed.difference(*(each.binds | each.alters for each in statements)):
        for each in _suspects(statements, thing):
            each.alters.add(thing)
            each.reads.add(thing)


def _suspects(statements: Sequence[Statement], thing: str) -> list[Statement]:
    """Return the statements that may have made a change which none explains: the likeliest kind that there is."""
    calling = [
        each for each in statements if each.does_more_than_print or ANYTHING in each.reads or "import *" in each.text
    ]
    if not thing.isidentifier():
        return calling
    altering = [each for each in statements if each.alters]  # perhaps under another name
    return [each for each in calling if thing in each.reads] + altering or calling


def _correct_files(
    statements: Sequence[Statement], changes: StepChanges, lineage: Lineage, run_changes: RunChanges
) -> None:
    for key in changes.left_files:
        for each in _about(statements, key, _WRITING) or [each for each in statements if each.does_more_than_print]:
            is_replaced = _names(each, key) and any(map(_REPLACING.fullmatch, each.called)) and "mode" not in each.text
            (each.binds if is_replaced and isinstance(each.node, ast.Expr) else each.alters).add(file_thing(key))
            each.reads.update(file_thing(str(folder)) for folder in PurePath(key).parents)
            each.reads.add(FOLDERS)
            if "savefig" in each.called:  # pyplot's figure is in no variable, and lasts until the step ends
                each.mates.update(other for other in statements if other.may_display and not other.shows)
        for each in _about(statements, key, _READING):  # native code may read it back unseen
            each.reads.add(file_thing(key))
    for key in lineage.reread:
        inside = [other for other in run_changes.left_files if other.startswith(key + os.sep)]
        for each in _about(statements, key, _READING) or [each for each in statements if each.calls]:
            each.reads.update(map(file_thing, [key, *inside]))


def _about(statements: Sequence[Statement], key: str, verbs: re.Pattern[str]) -> list[Statement]:
    """Return the statements that do one of these things to a file: those that name it, and those that name none."""
    doing = (each for each in statements if each.calls and verbs.search(each.text))
    return [each for each in doing if _names(each, key) or not _A_FILES_NAME.search(each.text) or "{" in each.text]


def _names(statement: Statement, key: str) -> bool:
    return PurePath(key).name in statement.text
