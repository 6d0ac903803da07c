"""Code to keep: a run's slice, written as a script and verified in another process.

Theory of operation
-------------------
    goal ------> slice ------> script ------> trial ------> verdict
    what is      of the run's   plain Python   in another    the script's first line
    wanted       statements                    process

A slice rests in part on what the text of a statement seems to do, so it may be wrong. The *trial* runs it on copies of
the run's inputs, and compares what it leaves with the fingerprints that the run recorded. If they differ, the steps
that it draws on are tried whole. Only a trial that held is called verified.

The invariant is that a trial changes nothing of the user's. It has a process of its own. It is not started for code
that was seen, or is foreseen, to have an outside effect, and it runs with no permit, so that any other is stopped.

    goals           what a run's code should make
    script          a slice as text
    verifying       whether to start a trial, and what came of it
    trial           the other process
    kept_code       all of it, for one run
"""
