"""Code to keep: a run's slice, written as a script and verified in another process.

Theory of operation
-------------------
    goal ------> slice ------> script ------> trial ------> verdict
    what is      of the run's   plain Python   in another    the script's first line
    wanted       statements                    process

The goal errs towards keeping: a spare line costs little, and a missing one gives a wrong result with no error. Still, a
slice may be wrong. The *trial* runs it on copies of the run's inputs, and compares what it leaves and prints with the
run's record and answer. If they differ, the steps that it draws on are tried whole. Only a trial that held is called
verified.

The invariant is that a trial changes nothing of the user's. It has a process of its own. It is not started for a step
that has an outside effect on record, and it has no permit for one, so that any other is stopped.

    goals           what a run's code is for
    slicing         the statements that serve that
    consecutive     what the code of other runs needs of it, and it of theirs
    script          a slice as text
    verifying       whether to start a trial, and what came of it
    trial           the other process
    kept_code       all of it, for one run
"""
