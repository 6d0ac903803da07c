"""An early warning: guesses, before a step runs, what the user would want to be asked about.

Every step is observed while it runs, so nothing rests on this guess. It only lets the question come first.

Theory of operation
-------------------
The code is walked in the order in which it would run, through every branch, and into the functions of the user's and
the agent's that have a source. None of it is run. In place of an object, each expression has a `Guess`: the texts that
it may spell, the library functions that it may be, and the live objects that would change with it.

    walker --> calls --> library_hazards --> findings       statements and expressions, calls, their hazards
                 |
               libraries                                    what each library function and method does, by name

For example, with the user's `hosts` being `["a", "b"]`:

    for host in hosts:                  host spells a or b
        df.to_csv(f"out/{host}.csv")    `to_csv` writes its first argument: out/a.csv and out/b.csv, two hazards

A doubt is left to observation. It asks only where observation would come too late: native code, SQL, and an unknown
library that is handed the user's data.
"""

import warnings
from collections.abc import Collection
from dataclasses import dataclass

from jazz_nb.core.hazards import Hazard
from jazz_nb.kernel.risk import magics
from jazz_nb.kernel.risk.findings import Findings, TooMuch
from jazz_nb.kernel.risk.walker import Walker
from jazz_nb.kernel.shell import Namespace

__all__ = ["Assessment", "assess"]

LONGEST_CODE = 200_000  # characters


@dataclass(frozen=True)
class Assessment:
    hazards: tuple[Hazard, ...]  # none means low risk
    binds: frozenset[str]  # the globals that it is expected to bind, delete or change in place, whoever made them


def assess(code: str, namespace: Namespace, users: Collection[str]) -> Assessment:
    """Return what `code` may do. `users` are the names that the user made. Runs no code, and never raises."""
    findings = Findings(namespace, users)
    try:
        if len(code) > LONGEST_CODE:
            raise TooMuch
        with warnings.catch_warnings(action="ignore"):  # the parser's are shown when the code runs
            Walker(findings).walk(magics.parsed(code, namespace))
    except (TooMuch, RecursionError, MemoryError):
        findings.add("unknown", "", "is too large or too deep to judge")
    except Exception as error:  # any object can be in a namespace
        findings.add("unknown", "", f"could not be judged ({type(error).__name__})")
    return Assessment(tuple(findings.hazards.values()), frozenset(findings.binds))
