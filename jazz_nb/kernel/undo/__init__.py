"""Keeps what a run is about to change, and puts it back. No recorded code is run.

Theory of operation
-------------------
Undo needs each variable and each file as the run first found it: its *former* state. It is written once, to the run's
`former/` folder, and named in the journal.

    a file                       is copied when a write to it is seen coming (`kernel.audit`)
    a variable that a step       is pickled before the step
      is expected to change
    one that it only reads       is held in memory as a *memento*, if that is cheap. Should it change after all, it is
                                 rewound for a moment, and pickled then

The invariant is that nothing counts as kept unless it has the fingerprint that the run first saw. Whatever could not be
kept has a reason instead, which undo reports.

In the kernel that made the run, small mementos outlast it. Undo then rewinds the very objects, so all that refers
to them sees the old value. Otherwise it loads the snapshots and binds the names anew. Aliases and containers are among
a run's changes, so they are bound anew too.

    keeper          the former state of variables
    mementos        a value's state in memory, part by part
    outlines        what a person can check of a value
    file_copies     the former state of files
    reversal        one undo of variables
    file_reversal   one undo of files
"""
