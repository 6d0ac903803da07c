"""The syntax tree of a live function: from its source or, failing that, sketched from its bytecode."""

import ast
import dis
import inspect
import linecache
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise, takewhile
from types import CodeType

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_LOADS_NAME = re.compile("LOAD_(FAST|GLOBAL|DEREF|NAME|FROM_DICT_OR)")
_STORES_NAME = re.compile("(STORE|DELETE)_(FAST|GLOBAL|DEREF)")
_STORES_PART = re.compile("(STORE|DELETE)_(SUBSCR|SLICE|ATTR)")
_MAKES_VALUE = re.compile("BUILD_|CALL|LOAD_(CONST|SMALL_INT)|LIST_EXTEND|BINARY_OP|COMPARE_OP|FORMAT_")
_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")


def of(code: CodeType) -> list[FunctionNode]:
    """More than one where lambdas share a line."""
    source = "".join(linecache.getlines(code.co_filename))
    parameters = code.co_varnames[: code.co_argcount]
    found = _definitions(source).get((code.co_name, code.co_firstlineno, parameters))
    return found or [_sketch(code)]


@lru_cache(maxsize=256)
def _definitions(source: str) -> dict[tuple[str, int, tuple[str, ...]], list[FunctionNode]]:
    found: dict[tuple[str, int, tuple[str, ...]], list[FunctionNode]] = {}
    try:
        nodes = ast.walk(ast.parse(source))
    except SyntaxError:
        return found
    for node in nodes:
        if isinstance(node, FunctionNode):
            name, decorators = ("<lambda>", []) if isinstance(node, ast.Lambda) else (node.name, node.decorator_list)
            line = decorators[0].lineno if decorators else node.lineno
            parameters = tuple(parameter.arg for parameter in (*node.args.posonlyargs, *node.args.args))
            found.setdefault((name, line, parameters), []).append(node)
    return found


@lru_cache(maxsize=256)
def _sketch(code: CodeType) -> FunctionNode:
    """A function that does at least what `code` does: it calls all that `code` names, with all that it was given."""
    names, star, double_star = inspect.getargs(code)
    signature = [*names, *([f"*{star}"] if star else []), *([f"**{double_star}"] if double_star else [])]
    given = [*names, *filter(None, (star, double_star))]
    body = [f"_any = [{''.join(f'{name}, ' for name in given)}]", "_ = len(_any)", *_statements(code)]
    tree = ast.parse(f"def sketch({', '.join(signature)}):\n    " + "\n    ".join(body))
    return next(node for node in tree.body if isinstance(node, ast.FunctionDef))


def _statements(code: CodeType) -> Iterator[str]:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    starts: dict[object, str] = {}  # an expression starts where the name at its root does
    constants = [part for each in code.co_consts for part in (each if isinstance(each, tuple) else (each,))]
    in_place = ", inplace=True" if "inplace" in constants else ", out=_any[_]" if "out" in constants else ""
    module = ""
    for index, (before, step) in enumerate(pairwise(steps), 1):
        names = [name for name in _names(step) if name.isidentifier()]
        place = step.positions and (step.positions.lineno, step.positions.col_offset)
        root = starts.get(place, "_any[_]")
        if _STORES_NAME.match(step.opname) and names:
            if step.opname.endswith("GLOBAL"):
                yield f"global {names[0]}"
            if before.opname == "IMPORT_FROM":
                yield f"from {module} import {before.argval} as {names[0]}"
            elif before.opname == "IMPORT_NAME":
                yield f"import {module.partition('.')[0]} as {names[0]}"
            elif before.opname == "BINARY_OP" and before.argrepr.endswith("="):
                yield f"{names[0]} += _"
            elif _MAKES_VALUE.match(before.opname) and before.argrepr != "[]":
                yield f"{names[0]} = _.result()"
            else:
                yield f"{names[0]} = _any[_] or _any[_][_]"
        elif _LOADS_NAME.match(step.opname) and names:
            starts.setdefault(place, names[-1])
            chain = takewhile(lambda following: following.opname in _ATTRIBUTE, steps[index + 1 :])
            attributes = "".join(f".{attribute.argval}" for attribute in chain)
            if step.opname == "LOAD_GLOBAL":
                yield f"_any.append({names[-1]})"
            yield f"{names[-1]}{attributes}(*_any{in_place if attributes else ''})"
        elif step.opname in _ATTRIBUTE and not (before.opname in _ATTRIBUTE or _LOADS_NAME.match(before.opname)):
            yield f"{'_.result()' if before.opname.startswith('CALL') else root + '[_]'}.{step.argval}(*_any{in_place})"
        elif _STORES_PART.match(step.opname):
            yield f"{root}.part = _"
        elif step.opname in ("RETURN_VALUE", "YIELD_VALUE"):
            if _LOADS_NAME.match(before.opname):
                yield f"return {_names(before)[-1]}" if _names(before)[-1].isidentifier() else "pass"
            else:
                yield (
                    "return _.result()"
                    if before.opname.startswith(("CALL", "LOAD_CONST", "COMPARE"))
                    else "return _any[_]"
                )
        elif step.opname == "IMPORT_NAME":
            module = step.argval or "_"
        elif isinstance(step.argval, CodeType):
            yield from (f"{name} = _any[_][_]" for name in step.argval.co_varnames if name.isidentifier())
            yield from _statements(step.argval)


def _names(step: dis.Instruction) -> list[str]:
    """From Python 3.13, one instruction can name two locals."""
    return [name for name in (step.argval if type(step.argval) is tuple else [step.argval]) if type(name) is str]
