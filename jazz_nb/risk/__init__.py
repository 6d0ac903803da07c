"""The early warning: decides whether to ask before a step, from a guess at what its code will do.

That is its one job. What a step did is observed while it runs, so a wrong guess costs little: an outside effect is
stopped half-way, and a change of a variable is reported and can be undone. The guess has to be right only where Python
sees nothing coming: in native code, and on a connection that is open already.

Theory of operation
-------------------
The code is walked in the order in which it would run, through every branch, and into the functions of the user's and
the agent's that have a source. None of it is run. In place of an object, each expression has a `Guess`: the texts that
it may spell, the functions that it may be, and the live objects that would change with it.

For example, with the user's `hosts` being `["a", "b"]`:

    for host in hosts:                  host spells a or b
        df.to_csv(f"out/{host}.csv")    `to_csv` writes its first argument: out/a.csv and out/b.csv, two hazards

    walker              statements and expressions
    calls, libraries    what a call into a library gives; the tables that say what it does
    findings            the hazards of such a call, of a magic, and of a change to a variable
    guess               a guess and its items, and how texts and paths are put together
    live, objects       guesses for what exists already; looking at it without running its code
"""

from collections.abc import Collection

from jazz_nb.common.shell import Namespace
from jazz_nb.record.hazards import Hazard
from jazz_nb.risk.findings import Findings, statements_of
from jazz_nb.risk.guess import TooMuch
from jazz_nb.risk.walker import Walker


def assess(code: str, namespace: Namespace, users: Collection[str]) -> tuple[Hazard, ...]:
    """Return the reasons to ask. `users` are the names that the user made. Runs no code, and never raises."""
    findings = Findings(namespace, users)
    try:
        Walker(findings).walk(statements_of(code, namespace))
    except (TooMuch, RecursionError, MemoryError):
        findings.add("unknown", "", "is too large or too deep to judge")
    except Exception as error:  # any object can be in a namespace
        findings.add("unknown", "", f"could not be judged ({type(error).__name__})")
    return tuple(findings.hazards.values())
