"""Adds a run's statements to a program, each with what it was observed to read and change."""

import ast
import os
import textwrap
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import accumulate
from pathlib import PurePath

from jazz_nb.analysis import intent
from jazz_nb.analysis.programs import any_of
from jazz_nb.analysis.python import Statement, read
from jazz_nb.keep.slicing.backward import Program
from jazz_nb.keep.slicing.statements import ANYTHING, CHANCE, FILE, SETTINGS, Executed, top_level, unwrapped
from jazz_nb.loop.report import source
from jazz_nb.record.changes import Lineage, RunChanges, StatementRecord, StepChanges
from jazz_nb.record.events import Output, RanStep
from jazz_nb.record.state import State
from jazz_nb.values.adapters import all_adapters

RAN_TO_ITS_END = ("ok", "rejected")
CUT_SHORT = ("error", "interactive", "blocked", "stopped", "timed_out", "flooded")
FAILED_PART_WAY = "# This failed part-way in the run, and what it had done by then is used below.\n"

_REPLACING = any_of(r"to_(csv|json|parquet|pickle|excel|feather) write_(csv|parquet|text|bytes) savefig")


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


def value_shown(step: RanStep) -> Output | None:
    return next((each for each in step.result.outputs if each.node["output_type"] == "execute_result"), None)


def add_run(program: Program, state: State, steps: Sequence[RanStep]) -> None:
    run_changes, result = state.run_changes, result_name(state, steps)
    fingerprints = dict(run_changes.before)
    program.definitions.modules |= imports_of(run_changes).keys()
    for step in steps:
        changes = step.result.changes or StepChanges()
        lineage = step.result.lineage or Lineage()
        changed = _changed_variables(changes, fingerprints)
        statements = list(_observed(step, lineage, result) if lineage.statements else _whole(step, changed, result))
        for each in statements:
            named = {FILE + key for key in run_changes.left_files if _names(each, key)}
            each.defers |= named
            each.reads |= named if each.called else set()
            program.add(each)
        _blame_for_the_rest(statements, changed | _changed_state(changes))
        _note_files(statements, changes, lineage, run_changes)


def _observed(step: RanStep, lineage: Lineage, result: str) -> Iterator[Executed]:
    """Yield the statements that ran, each with its record."""
    code, statements = read(step.call.code or ""), top_level(step.call.code or "")
    for statement, record, output in zip(statements, lineage.statements, _outputs(step, lineage), strict=False):
        is_last = statement is statements[-1]
        if record.was_cut_short:
            kept = _part_way(statement, record) if step.result.outcome == "error" else ()
        else:
            kept = _with_its_result(statement, result) if is_last and step.result.value else (*unwrapped(statement),)
        for inner in kept:
            executed = Executed(inner, step.call.step)
            executed.is_shown = is_last and inner is kept[-1] and record.gave_a_value and not code.hides_its_value
            executed.output = output if len(kept) == 1 or executed.shows or executed.is_shown else ""
            _take_in(executed, record, is_alone=len(kept) == 1)
            yield executed


def _outputs(step: RanStep, lineage: Lineage) -> list[str]:
    """Return each statement's own output. If the step's was cut, any that printed may have printed all of it."""
    text = "".join(each.node["text"] for each in step.result.outputs if each.node.get("name") == "stdout")
    lines, records = text.split("\n"), lineage.statements
    starts = [0, *accumulate(record.lines for record in records)]
    outputs = [
        "" if not record.printed else "\n".join(lines[start : start + max(record.lines, 1)]) or "\n"
        for record, start in zip(records, starts, strict=False)
    ]
    if starts[-1] != len(lines) - 1:
        outputs = [text if record.printed else "" for record in records]
    outputs[-1] += f"\n{value.node['data']['text/plain']}" if (value := value_shown(step)) else ""
    return outputs


def _take_in(executed: Executed, record: StatementRecord, is_alone: bool) -> None:
    """Add what the record says. The statements under one magic share a record, so each is only a suspect."""
    seen = {*record.changed, *record.bound}
    suspected = set(record.perhaps_changed) if is_alone else seen.union(record.perhaps_changed)
    executed.record = record if is_alone else record.model_copy(update={"gave_a_value": False, "printed": False})
    executed.reads.update(record.read)
    executed.alters |= seen - executed.binds if is_alone else set()
    executed.alters |= set() if intent.only_looks(executed.statement) else suspected - executed.binds


def _whole(step: RanStep, changed: set[str], result: str) -> list[Executed]:
    """Return the statements of a step that has no records. They are mates, so it is kept or dropped whole."""
    call, outcome, lineage = step.call, step.result.outcome, step.result.lineage or Lineage()
    statements = list(top_level(source(call)))
    if step.result.value and statements:
        statements[-1:] = _with_its_result(statements[-1], result)
    elif outcome in CUT_SHORT and lineage.last_line:
        statements = [each for each in statements if each.last_line < lineage.last_line]
    elif outcome in CUT_SHORT:  # only its bindings say how far it got
        del statements[max((place for place, each in enumerate(statements, 1) if each.binds & changed), default=0) :]
    elif outcome not in RAN_TO_ITS_END:
        return []
    whole = [Executed(inner, call.step) for each in statements for inner in unwrapped(each)]
    for each in whole:
        each.is_shown = each is whole[-1] and (call.code is None or bool(value_shown(step)))
        each.output = step.result.text if each.shows or each.is_shown else ""
        each.mates.update(whole)
        each.reads.update(name for loaded in each.statement.loads for name in lineage.through.get(loaded, ()))
    return whole


def _with_its_result(last: Statement, name: str) -> Sequence[Statement]:
    """Return the last statement of a step that submitted its value, as one that binds it."""
    if not isinstance(last.node, ast.Expr):
        return [last]
    expression = ast.unparse(last.node.value)
    return top_level(f"{name} = {expression}" if expression != name else "")


def _part_way(failed: Statement, record: StatementRecord) -> Sequence[Statement]:
    """Return the failed statement in a form that goes on, if it may have changed something before it failed."""
    if not (record.bound or record.changed or record.perhaps_changed or record.wrote):
        return ()
    body = textwrap.indent(ast.unparse(failed.node), "    ")
    return top_level(f"{FAILED_PART_WAY}try:\n{body}\nexcept Exception:\n    pass")


def _changed_variables(changes: StepChanges, fingerprints: dict[str, str]) -> set[str]:
    """Return what the step was seen to change, and bring the fingerprints up to date."""
    changed = {name for name, saved in changes.bound.items() if saved.fingerprint != fingerprints.get(name)}
    fingerprints |= {name: saved.fingerprint for name, saved in changes.bound.items()}
    return changed.union(changes.deleted)


def _changed_state(changes: StepChanges) -> set[str]:
    facets = {facet for facet, saved in changes.process.items() if not saved.why}
    generators = {facet.name for adapter in all_adapters() for facet in adapter.facets if facet.is_a_generator}
    return {CHANCE if facet in generators else SETTINGS for facet in facets}


def _blame_for_the_rest(statements: Sequence[Executed], changed: set[str]) -> None:
    """If no statement explains a change, blame every statement that could have caused it."""
    suspects = [each for each in statements if ANYTHING in each.alters or not intent.only_looks(each.statement)]
    for thing in changed.difference(*(each.binds | each.alters for each in statements)):
        for each in suspects or statements:
            each.changes(thing)


def _note_files(
    statements: Sequence[Executed], changes: StepChanges, lineage: Lineage, run_changes: RunChanges
) -> None:
    """Note who read and wrote each file. Native code is not seen, so blame those that name it, or else every call."""
    calling = [each for each in statements if each.called - {"print"}]

    def suspects(key: str) -> list[Executed]:
        return [each for each in calling if FILE + key in each.reads] or calling

    for key in lineage.reread:
        inside = [other for other in run_changes.left_files if other.startswith(key + os.sep)]
        for each in [each for each in statements if each.record and key in each.record.reread] or suspects(key):
            each.reads.update(FILE + read for read in (key, *inside))
    for key in changes.left_files:
        seen = [each for each in statements if each.record and key in each.record.wrote]
        for each in seen or [each for each in suspects(key) if each.intent.acts] or suspects(key):
            each.reads.update(FILE + str(folder) for folder in PurePath(key).parents)
            if _replaces(each, key):
                each.binds.add(FILE + key)
                each.reads.discard(FILE + key)
            else:
                each.changes(FILE + key)


def _names(executed: Executed, key: str) -> bool:
    """Whether one of its strings may name the file. A string has a `*` for each part that is computed."""
    endings = (text.rpartition("/")[2].strip("'\" ;)") for text in executed.statement.strings if "." in text)
    name = PurePath(key).name
    return any(name in ending or fnmatchcase(name, ending.strip("*") and ending) for ending in endings)


def _replaces(executed: Executed, key: str) -> bool:
    match executed.node:
        case ast.Expr(ast.Call(ast.Attribute(attr=method), [ast.Constant(str(path)), *_], keywords)):
            appends = any(keyword.arg in ("mode", None) for keyword in keywords)
            return bool(_REPLACING.fullmatch(method)) and PurePath(path).name == PurePath(key).name and not appends
    return False
