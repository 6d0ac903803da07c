"""Keeps what a run is about to change, and puts it back. No recorded code is run.

Theory of operation
-------------------
Undo needs each variable and each file as the run first found it: its *former* state. It is written once, to the run's
`former/` folder, and named in the journal.

    a file                       is copied when a write to it is seen coming (`observe.audit`)
    a variable that a step       is pickled before the step
      binds or stores into
    any other that it reaches    is held in memory as a *memento*. Should it change after all, it is rewound for a
                                 moment, and pickled then
    what memory cannot hold      is pickled once a run, before the first step that can reach it. If that fails, the
                                 step asks first

The invariant is that nothing counts as kept unless it has the fingerprint that the run first saw. Whatever could not be
kept has a reason instead, which undo reports.

In the kernel that made the run, small mementos outlast it. Undo then rewinds the very objects, so all that refers
to them sees the old value. Otherwise it loads the snapshots and binds the names anew. Aliases and containers are among
a run's changes, so they are bound anew too.

    undoing         one undo of a run. Start here
    taking_back     the same, for code that is about to run again
    holding         the former state of variables
    mementos        a value's state in memory, part by part
    file_copies     the former state of files
    assignment      the former state of the variable that `--into` replaces
    reversal        putting variables back
    file_reversal   putting files back
    replaced        what an undo puts aside
    outlines        what a person can check of a value
    summaries       the list of changes, in words

The observer knows what a step can reach, so it says when to keep what: `observe.step_variables` for variables, and
`observe.audit.records` for files. The mementos that outlast a run, of up to 16 MB each, stay with `observe.ownership`.
`reuse.executions` puts a change in place back before its cell runs again, and `observe.looking` what an expression did.
"""
