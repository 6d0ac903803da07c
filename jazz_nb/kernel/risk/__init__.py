"""Judges, before the agent's code runs, whether the user must be asked. It guards against mistakes, and is no sandbox.

Theory of operation
-------------------
The code is walked in the order in which it would run, but none of it is run, and none of the user's. In place of a
value, each expression has `Refs`: all that it may refer to. A ref is a string that is known in part, a constant, a
dotted name in a library, or an object. An object is a live one from the namespace, or is known by where it came from.

    magics --> walker --> expressions --> callees --> libraries, library_hazards --> findings
                 ^                           |
                 +---------------------------+
                 the body of a function of the user's or the agent's

`magics` turns IPython's syntax into calls. `walker` takes each branch, unless an argument decides its test, and joins
the results. A call into a library is looked up by name, and its arguments give the hazard its subject. `findings` has
the only state that outlasts the walk: hazards, names read, names bound and paths.

The parts call each other in a circle, through the protocol `findings.Judge`. For example, with the user's `hosts`
being `["a", "b"]`:

    for host in hosts:                  host is Str("a") or Str("b")
        df.to_csv(f"out/{host}.csv")    `to_csv` writes its first argument: out/a.csv and out/b.csv, two hazards

The rule is that a doubt asks. A library that is in no table, code that is too large to judge and an error in the walk
each give a hazard. Even so the result is a guess, and docs/control.md lists what it misses.
"""

import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from jazz_nb.core.hazards import Hazard
from jazz_nb.kernel.risk import magics
from jazz_nb.kernel.risk.findings import Findings, TooMuch
from jazz_nb.kernel.risk.walker import Walker

__all__ = ["Assessment", "assess"]

LONGEST_CODE = 200_000  # characters


@dataclass(frozen=True)
class Assessment:
    hazards: tuple[Hazard, ...]  # none means low risk
    reads: frozenset[str]  # the namespace's names that the code may read, itself or through what it calls
    binds: frozenset[str]  # the globals that it may bind, delete or change in place, whoever made them
    paths: frozenset[str]  # those that it gives to libraries' readers, as far as they can be known


def assess(code: str, namespace: dict[str, Any], users: Collection[str]) -> Assessment:
    """Return what `code` may do. `users` are the names that the user made. Runs no code, and never raises."""
    findings = Findings(namespace, users)
    try:
        if len(code) > LONGEST_CODE:
            raise TooMuch
        with warnings.catch_warnings(action="ignore"):  # the parser's are shown when the code runs
            walker = Walker(findings)
            walker.walk(magics.parsed(code, namespace), findings.top)
            walker.finish()
    except (TooMuch, RecursionError, MemoryError):
        findings.add("unknown", "", "is too large or too deep to judge")
    except Exception as error:  # any object can be in a namespace, and a doubt must ask
        findings.add("unknown", "", f"could not be judged ({type(error).__name__})")
    if findings.has("escape") or findings.has("unknown"):  # it may read whatever it so much as mentions
        findings.reads |= namespace.keys() & re.findall(r"\w+", code)
    return Assessment(
        hazards=tuple(findings.hazards.values()),
        reads=frozenset(findings.reads),
        binds=frozenset(findings.binds),
        paths=frozenset(findings.paths),
    )
